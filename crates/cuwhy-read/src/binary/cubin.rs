//! Cubins: machine code for one GPU, in an ELF file. The layout changed with ABI version 8 (CUDA 13, and Blackwell).
//!
//! NVIDIA documents neither layout. The tests compare what these fields give with `cuobjdump`.

use cuwhy_model::{Arch, CudaVersion, Reach};
use object::elf::{self, FileHeader64};
use object::{LittleEndian as LE, U16, U32};

use super::elf::Elf;
use super::fatbin::capability;
use super::window::{Result, Window, name_in};

const NEW_ABI: u8 = 8;
const OLD_SPECIFIC: u32 = 0x800;
/// Written by CUDA 12.8 and 12.9. Later ones put it in `.nv.compat`.
const NEW_SPECIFIC: u32 = 0x8;
const COMPAT_SPECIFIC: [u8; 3] = [2, 9, 1];
const COMPAT_SIZED: u8 = 4;
/// In a symbol's `st_other`: it is a kernel.
const ENTRY: u8 = 0x10;

pub(super) struct Cubin<'a> {
    file: Window<'a>,
    elf: Elf<'a>,
}

impl<'a> Cubin<'a> {
    pub fn parse(file: Window<'a>) -> Result<Self> {
        Ok(Self { file, elf: Elf::parse(file)? })
    }

    fn is_new(&self) -> Result<bool> {
        Ok(self.file.get::<elf::FileHeader32<LE>>(0)?.e_ident.abi_version >= NEW_ABI)
    }

    fn section(&self, name: &[u8]) -> Option<Window<'a>> {
        self.elf.sections.iter().find(|section| self.elf.name_of(section) == name).map(|section| section.data)
    }

    pub fn arch(&self) -> Result<Arch> {
        let flags = self.elf.flags;
        let (number, specific) = if self.is_new()? {
            (flags >> 8 & 0xff, flags & NEW_SPECIFIC != 0 || self.compat_says_specific()?)
        } else {
            (flags & 0xff, flags & OLD_SPECIFIC != 0)
        };
        Ok(Arch { capability: capability(number)?, reach: if specific { Reach::Specific } else { Reach::Plain } })
    }

    /// The section is a list of four-byte attributes, of which some are followed by data.
    fn compat_says_specific(&self) -> Result<bool> {
        let bytes = self.section(b".nv.compat").map(Window::bytes).transpose()?.unwrap_or_default();
        let mut rest = bytes.as_slice();
        while let Some((&[format, key, low, high], after)) = rest.split_first_chunk() {
            if [format, key, low] == COMPAT_SPECIFIC {
                return Ok(true);
            }
            let data = if format == COMPAT_SIZED { u16::from_le_bytes([low, high]).into() } else { 0 };
            rest = after.get(data..).unwrap_or_default();
        }
        Ok(false)
    }

    /// The toolkit that assembled it, which both layouts write as 124 for 12.4.
    pub fn toolkit(&self) -> Option<CudaVersion> {
        let number = if self.is_new().ok()? {
            let note = self.section(b".note.nv.cuinfo")?;
            // An ELF note: three words, of which the first is the length of the name that follows them.
            let description = 12 + u64::from(note.get::<U32<LE>>(0).ok()?.get(LE));
            note.get::<U16<LE>>(description + 4).ok()?.get(LE).into()
        } else {
            self.file.get::<FileHeader64<LE>>(0).ok()?.e_version.get(LE)
        };
        (30..1000).contains(&number).then(|| CudaVersion::new(number / 10, number % 10))
    }

    /// The mangled names of its kernels; in code that is still to be linked, of its device functions too.
    pub fn kernels(&self) -> Result<Vec<String>> {
        let (symbols, names) = self.elf.symbol_table(elf::SHT_SYMTAB)?.unwrap_or_default();
        let unlinked = self.elf.kind == elf::ET_REL;
        let functions = symbols.iter().filter(|symbol| symbol.defined && symbol.kind == elf::STT_FUNC);
        let kernels =
            functions.filter(|symbol| symbol.other.0 & ENTRY != 0 || (unlinked && symbol.bind == elf::STB_GLOBAL));
        Ok(kernels.map(|symbol| String::from_utf8_lossy(name_in(&names, symbol.name)).into_owned()).collect())
    }
}
