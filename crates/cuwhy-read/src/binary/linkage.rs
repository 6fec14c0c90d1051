//! What the system's loader reads from a program or library.

use std::io::{Read, Seek};

use cuwhy_model::{Cpu, Os, Supplier};

use super::window::{Damage, Input, Result};
use super::{Symbols, elf, pe};

const NOT_LOADABLE: Damage = Damage::Foreign("a Linux or Windows program or library");

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Linkage {
    /// Linux for ELF, Windows for PE.
    pub os: Os,
    /// `None` for a processor that CUDA does not run on.
    pub cpu: Option<Cpu>,
    /// It can be started. A library cannot, and may rely on what its program has loaded.
    pub is_program: bool,
    /// The loader that an ELF program names.
    pub interpreter: Option<String>,
    pub soname: Option<String>,
    /// The libraries without which it does not load. Delay-loaded DLLs are not among them.
    pub needed: Vec<String>,
    pub rpath: Vec<String>,
    /// `Some` switches `rpath` off, even when it is empty.
    pub runpath: Option<Vec<String>>,
}

impl Linkage {
    pub(super) fn new(os: Os, cpu: Option<Cpu>) -> Self {
        let (needed, rpath) = (Vec::new(), Vec::new());
        Self { os, cpu, is_program: false, interpreter: None, soname: None, needed, rpath, runpath: None }
    }

    pub fn needs(&self, supplier: Supplier) -> bool {
        self.needed.iter().any(|name| Supplier::of(name) == supplier)
    }
}

/// Reads the headers of an ELF or PE file. A script gives `Damage::Foreign`, a partial file `Damage::CutShort`.
pub fn linkage(file: impl Read + Seek) -> Result<Linkage> {
    let input = Input::new(file)?;
    let file = input.whole();
    match file.clipped(0, 4).bytes()?.as_slice() {
        b"\x7fELF" => elf::Elf::parse(file)?.linkage(),
        [b'M', b'Z', ..] => pe::Pe::parse(file)?.linkage(),
        [] => Err(Damage::malformed("it is empty")),
        _ => Err(NOT_LOADABLE),
    }
}

/// Reads the dynamic symbols of an ELF or PE file; `None` if it was stripped of the headers that locate them.
pub fn symbols(file: impl Read + Seek) -> Result<Option<Symbols>> {
    let input = Input::new(file)?;
    let file = input.whole();
    match file.clipped(0, 4).bytes()?.as_slice() {
        b"\x7fELF" => elf::Elf::parse(file)?.symbols(),
        [b'M', b'Z', ..] => pe::Pe::parse(file)?.symbols().map(Some),
        _ => Err(NOT_LOADABLE),
    }
}
