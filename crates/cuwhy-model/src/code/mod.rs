//! The GPU code in a file, and whether a GPU and its driver can run it.

mod fit;
mod verdict;

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use fit::{Fit, Target, capabilities, is_known};
pub use verdict::{Judgement, Verdict};

use crate::{Arch, CudaVersion, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImageKind {
    /// Machine code: a cubin.
    Sass,
    /// Code that the driver compiles at the first use.
    Ptx,
    /// Code that the device linker compiles.
    Lto,
    /// A kind that is newer than cuwhy.
    Other,
}

impl Display for ImageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sass => "machine code",
            Self::Ptx => "PTX",
            Self::Lto => "LTO-IR",
            Self::Other => "other code",
        })
    }
}

/// One translation of a source file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    pub kind: ImageKind,
    pub arch: Arch,
    /// The version of the PTX language.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ptx: Option<Version>,
}

impl Image {
    pub fn sass(arch: Arch) -> Self {
        Self { kind: ImageKind::Sass, arch, ptx: None }
    }

    pub fn ptx(arch: Arch, version: Option<Version>) -> Self {
        Self { kind: ImageKind::Ptx, arch, ptx: version }
    }
}

/// "machine code for 7.5, 8.0 and PTX for 8.0"
pub fn describe_images<'a>(images: impl IntoIterator<Item = &'a Image>) -> String {
    let mut pairs: Vec<(ImageKind, Arch)> = images.into_iter().map(|image| (image.kind, image.arch)).collect();
    pairs.sort();
    pairs.dedup();
    let kinds = pairs.chunk_by(|a, b| a.0 == b.0).map(|run| {
        format!("{} for {}", run[0].0, run.iter().map(|(_, arch)| arch.dotted()).collect::<Vec<_>>().join(", "))
    });
    kinds.collect::<Vec<_>>().join(" and ")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ImageCount {
    pub kind: ImageKind,
    pub arch: Arch,
    pub count: usize,
}

/// The fatbins of a file that hold the same images. nvcc makes one fatbin of each source file, and the driver picks
/// from each on its own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Group {
    pub images: Vec<Image>,
    pub fatbins: usize,
    /// None of them holds a kernel. nvcc adds such a fatbin when it links, for its default architecture.
    pub hollow: bool,
    /// The device linker made it, and the driver can make it anew from [`DeviceCode::relocatable`].
    pub prelinked: bool,
    /// Demangled. They are read only where they matter, and then not beyond a limit.
    pub kernels: Vec<String>,
    /// There may be more kernels than those listed.
    pub more_kernels: bool,
    /// In a static library, the first few objects that hold these fatbins.
    pub members: Vec<String>,
}

pub fn count_fatbins<'a>(groups: impl IntoIterator<Item = &'a Group>) -> usize {
    groups.into_iter().map(|group| group.fatbins).sum()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FileKind {
    Program,
    Library,
    Object,
    StaticLibrary,
    /// A fatbin, cubin or PTX file.
    Module,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceCode {
    /// As `cuobjdump` counts them.
    pub counts: Vec<ImageCount>,
    /// In the order of the file, which is that of the link line.
    pub groups: Vec<Group>,
    /// The different image lists of the code that was built with `-rdc`.
    pub relocatable: Vec<Vec<Image>>,
    /// The newest toolkit that made some of it.
    pub toolkit: Option<CudaVersion>,
}

impl DeviceCode {
    /// The groups that hold kernels.
    pub fn solid_groups(&self) -> impl Iterator<Item = &Group> + Clone {
        self.groups.iter().filter(|group| !group.hollow)
    }

    pub fn has_kernels(&self) -> bool {
        self.solid_groups().next().is_some()
    }

    pub fn images(&self) -> impl Iterator<Item = &Image> + Clone {
        self.solid_groups().flat_map(|group| &group.images)
    }
}
