//! The readers on seeded random input. A failure prints its seed.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cuwhy_model::code::Verdict;
use cuwhy_model::{Capability, Supplier};
use cuwhy_read::binary::{self, Contents, Damage, Kernels, wheel};
use fastrand::Rng;

use crate::workshop::{FILL, Workshop, object};

const ARCHITECTURES: [u32; 7] = [52, 75, 80, 86, 90, 100, 120];

fn for_seeds(count: u64, property: impl Fn(&mut Rng)) {
    for seed in 0..count {
        assert!(catch_unwind(AssertUnwindSafe(|| property(&mut Rng::with_seed(seed)))).is_ok(), "seed {seed}");
    }
}

fn read(bytes: &[u8]) -> Result<Contents, Damage> {
    binary::contents(Cursor::new(bytes), Kernels::All)
}

/// Whether each image is PTX, and its architecture.
fn images(rng: &mut Rng) -> Vec<(bool, u32)> {
    (0..rng.usize(1..5)).map(|_| (rng.bool(), rng.choice(ARCHITECTURES).unwrap())).collect()
}

fn fatbin(rng: &mut Rng, images: &[(bool, u32)]) -> Vec<u8> {
    let mut body = Vec::new();
    for (is_ptx, arch) in images {
        let (mut header, payload) = (vec![0; rng.choice([64, 72, 112]).unwrap()], rng.usize(0..3000));
        (header[0], header[4]) = (if *is_ptx { 1 } else { 2 }, header.len() as u8);
        header[8..16].copy_from_slice(&(payload as u64).to_le_bytes());
        header[28..32].copy_from_slice(&arch.to_le_bytes());
        body.extend(header.into_iter().chain(std::iter::repeat_with(|| rng.u8(..)).take(payload)));
    }
    [b"\x50\xed\x55\xba\x01\x00\x10\x00".as_slice(), &(body.len() as u64).to_le_bytes(), &body].concat()
}

#[test]
fn written_fatbins_are_read_back() {
    for_seeds(200, |rng| {
        let (mut file, mut expected) = (Vec::new(), BTreeMap::new());
        for _ in 0..rng.usize(1..6) {
            let images = images(rng);
            file.extend(fatbin(rng, &images));
            file.resize(file.len() + rng.usize(0..600), 0);
            images.into_iter().for_each(|image| *expected.entry(image).or_insert(0) += 1);
        }
        let counts = read(&file).unwrap().code.counts.into_iter();
        let found = counts
            .map(|own| ((own.kind == cuwhy_model::code::ImageKind::Ptx, own.arch.capability.number()), own.count));
        assert_eq!(found.collect::<BTreeMap<_, _>>(), expected);
    });
}

#[test]
fn a_fatbin_runs_if_and_only_if_one_of_its_images_does() {
    for_seeds(300, |rng| {
        let (images, gpu) = (images(rng), rng.choice(ARCHITECTURES).unwrap());
        let expected = match () {
            () if images.iter().any(|(is_ptx, arch)| !is_ptx && *arch <= gpu && arch / 10 == gpu / 10) => {
                Verdict::Native
            }
            () if images.iter().any(|(is_ptx, arch)| *is_ptx && *arch <= gpu) => Verdict::Jit,
            () => Verdict::NoImage,
        };
        let contents = read(&fatbin(rng, &images)).unwrap();
        assert_eq!(
            contents.code.judge(contents.kind, Supplier::Other, Capability::from_number(gpu).into()).verdict,
            expected
        );
    });
}

fn real_files() -> Vec<Vec<u8>> {
    let shop = Workshop::default();
    shop.files.write("k.cu", FILL);
    shop.files.write("old.o", object("12.4", "fill", "52 90a ptx80"));
    shop.files.write("new.o", object("13.0", "fill", "86 100f 120a ptx100f"));
    shop.files.write("w.c", "__attribute__((section(\".nv_fatb\"))) const char code[32] = \"\\x50\\xed\\x55\\xba\\1\\0\\20\"; int f(void) { return 0; }");
    shop.nvcc("13.0", "-cubin k.cu");
    shop.sh("cc -shared -o k.so new.o && ar rcs k.a old.o new.o && python3 -m zipfile -c k.whl k.so k.cubin");
    shop.sh("x86_64-w64-mingw32-gcc -c w.c -o w.obj && x86_64-w64-mingw32-gcc -s -shared w.obj -o w.dll");
    ["old.o", "new.o", "k.so", "k.a", "k.cubin", "w.obj", "w.dll", "k.whl"].map(|file| shop.read(file)).into()
}

/// Headers lie at either end of a file, and extreme numbers are what breaks readers.
fn spoil(rng: &mut Rng, file: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..6) {
        let (near, last) = (rng.usize(..file.len().min(1500)), file.len() - 1);
        let anywhere = rng.usize(..file.len());
        let at = rng.choice([near, last - near, anywhere]).unwrap();
        let any = rng.u64(..);
        let number = rng.choice([0, 1, 0x7fff_ffff, 0xffff_ffff, u64::MAX, 1 << 63, any]).unwrap().to_le_bytes();
        let length = rng.choice([1, 2, 4, 8]).unwrap().min(file.len() - at);
        file[at..at + length].copy_from_slice(&number[..length]);
    }
    if rng.u8(..) < 32 {
        file.truncate(rng.usize(..file.len()));
    }
}

#[test]
fn damage_never_panics_and_a_cut_never_changes_the_list() {
    let files = real_files();
    for_seeds(4000, |rng| {
        let mut file = rng.choice(&files).unwrap().clone();
        spoil(rng, &mut file);
        let _ = (
            read(&file),
            binary::linkage(Cursor::new(&file)),
            binary::symbols(Cursor::new(&file)),
            binary::ld_cache(&file),
        );
        for member in wheel::members(Cursor::new(&file)).unwrap_or_default() {
            let _ = member.contents(Cursor::new(&file), Kernels::All);
        }
    });
    for_seeds(400, |rng| {
        let whole = rng.choice(&files[..7]).unwrap();
        let cut = read(&whole[..rng.usize(..whole.len())]).map(|contents| contents.code.counts);
        assert!(cut.is_err() || cut == read(whole).map(|contents| contents.code.counts));
    });
}
