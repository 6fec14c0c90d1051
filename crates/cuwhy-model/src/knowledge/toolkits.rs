//! What each release of the toolkit accepts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Range;
use super::table::{Table, rows};
use crate::{Arch, CudaVersion, Family, Version};

/// The compilers are those that `host_config.h` lets through, which may be more than NVIDIA's manual lists.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Support {
    pub gcc: Option<Range>,
    pub clang: Option<Range>,
    /// In the compiler's own numbers, such as 19.39.
    pub msvc: Option<Range>,
    /// Ascending, with the `a` and `f` variants.
    pub architectures: Vec<Arch>,
    pub default_architecture: Option<Arch>,
    /// The newest that `-std` takes: 11, 14, 17, 20 or 23.
    pub cxx_standard: Option<u32>,
    /// The version of the PTX that it writes.
    pub ptx: Option<Version>,
}

impl Support {
    pub fn knows(&self, arch: Arch) -> bool {
        self.architectures.contains(&arch)
    }

    pub fn range(&self, family: Family) -> Option<&Range> {
        match family {
            Family::Gcc => self.gcc.as_ref(),
            Family::Clang => self.clang.as_ref(),
            Family::Msvc => self.msvc.as_ref(),
        }
    }
}

static TOOLKITS: Table<(CudaVersion, Support)> = Table::new(|| {
    rows(include_str!("../../data/toolkits.tsv"), |row| {
        let version = row.value();
        let support = Support {
            gcc: row.optional(),
            clang: row.optional(),
            msvc: row.optional(),
            architectures: row.values(),
            default_architecture: row.optional(),
            cxx_standard: row.optional(),
            ptx: row.optional(),
        };
        (version, support)
    })
});

/// Every release, ascending.
pub fn toolkits() -> &'static [(CudaVersion, Support)] {
    &TOOLKITS
}

/// The releases that build for this architecture, ascending.
pub fn toolkits_for(arch: Arch) -> impl DoubleEndedIterator<Item = CudaVersion> {
    TOOLKITS.iter().filter(move |(_, support)| support.knows(arch)).map(|(version, _)| *version)
}

pub fn support(toolkit: CudaVersion) -> Option<&'static Support> {
    TOOLKITS.iter().find(|(version, _)| *version == toolkit).map(|(_, support)| support)
}

/// The first toolkit that writes and reads this version of PTX.
pub fn toolkit_of_ptx(ptx: Version) -> Option<CudaVersion> {
    TOOLKITS.iter().find(|(_, support)| support.ptx == Some(ptx)).map(|(version, _)| *version)
}
