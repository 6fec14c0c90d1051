//! Any bytes, read as a fatbin, ELF or PE file, archive, wheel or ld.so.cache.
#![no_main]

use std::io::Cursor;

use cuwhy_model::{Capability, Supplier};
use cuwhy_read::binary::{self, Kernels, wheel};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = || Cursor::new(bytes);
    if let Ok(contents) = binary::contents(file(), Kernels::All) {
        contents.code.judge(contents.kind, Supplier::Other, Capability::from_number(90).into());
    }
    let _ = (binary::linkage(file()), binary::symbols(file()), binary::check_archive(file()), binary::ld_cache(bytes));
    for member in wheel::members(file()).unwrap_or_default() {
        let _ = member.contents(file(), Kernels::All);
    }
});
