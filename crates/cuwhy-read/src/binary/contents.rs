//! Everything that `inspect` wants of one file.

use std::collections::BTreeSet;
use std::io::{Read, Seek};

use cuwhy_model::Supplier;
use cuwhy_model::code::{DeviceCode, FileKind, Target, Verdict, count_fatbins};

use super::census::{Budget, Census};
use super::window::{Input, Result};
use super::{Linkage, container};

const USUAL: Budget = Budget { fatbins: 64, bytes: 16 << 20 };
const UNLIMITED: Budget = Budget { fatbins: 1 << 20, bytes: u64::MAX };
/// When nothing of a file with more fatbins runs, a few of its thousands of names tell nothing.
const FEW_FATBINS: usize = 8;

/// Whose names to read. That means unpacking images, which costs far more than all the headers.
#[derive(Debug, Clone, Copy)]
pub enum Kernels<'a> {
    /// Those that should run on one of these and cannot, up to a limit.
    FailingOn(&'a [Target]),
    All,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contents {
    pub kind: FileKind,
    /// The names of its kernels are mangled.
    pub code: DeviceCode,
    /// For a program or a shared library.
    pub linkage: Option<Linkage>,
}

/// Reads a program, library, object, static library, fatbin, cubin or PTX file. Any other gives `Damage::Foreign`.
pub fn contents(file: impl Read + Seek, kernels: Kernels) -> Result<Contents> {
    let input = Input::new(file)?;
    let mut census = Census::new(if matches!(kernels, Kernels::All) { UNLIMITED } else { USUAL });
    let (kind, linkage) = container::read(input.whole(), &mut census)?;
    let mut code = census.summary();
    let wanted = wanted(&code, kind, kernels);
    census.name_kernels(&mut code, &wanted);
    Ok(Contents { kind, code, linkage })
}

/// The positions of the groups whose kernels are to be named.
fn wanted(code: &DeviceCode, kind: FileKind, kernels: Kernels) -> BTreeSet<usize> {
    let Kernels::FailingOn(targets) = kernels else { return (0..code.groups.len()).collect() };
    let is_large = count_fatbins(code.solid_groups()) > FEW_FATBINS;
    let judgements = targets.iter().map(|target| code.judge(kind, Supplier::Other, *target));
    let failing =
        judgements.filter(|judged| judged.verdict == Verdict::Partial || !is_large).flat_map(|judged| judged.failing);
    failing.filter_map(|(group, _)| code.groups.iter().position(|own| std::ptr::eq(own, group))).collect()
}
