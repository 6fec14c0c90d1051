//! The images that cuwhy lists are those that cuobjdump lists.

use std::collections::BTreeMap;
use std::process::Command;

use cuwhy_testkit::{Run, Windows, toolchain};
use serde_json::Value;

use crate::workshop::{Answer, FILL, Workshop, gencode, object};

type Counts = BTreeMap<String, u64>;

fn counts(file: &Value) -> Counts {
    let entry = |image: &Value| {
        (
            format!("{} {}", image["kind"].as_str().unwrap(), image["arch"].as_str().unwrap()),
            image["count"].as_u64().unwrap(),
        )
    };
    file["images"].as_array().unwrap().iter().map(entry).collect()
}

fn cuobjdump(shop: &Workshop, file: &str) -> Counts {
    listed(shop.files.command(toolchain("cuda-13.5").join("bin/cuobjdump")), file)
}

/// From lines such as `ELF file 1: k.1.sm_90a.cubin`.
fn listed(mut cuobjdump: Command, file: &str) -> Counts {
    let listing = cuobjdump.args(["-lelf", "-lptx", file]).run().stdout;
    let mut counts = Counts::new();
    for line in listing.lines().filter(|line| line.contains(" file ")) {
        let (arch, extension) = line.rsplit_once("sm_").unwrap().1.split_once('.').unwrap();
        *counts.entry(format!("{} {arch}", if extension == "ptx" { "ptx" } else { "sass" })).or_default() += 1;
    }
    assert!(!counts.is_empty(), "{file}: {listing}");
    counts
}

#[track_caller]
fn agrees(shop: &Workshop, files: &str) {
    let answer = shop.inspect(&format!("{files} --gpu 9.0 --kernels"));
    for file in files.split_whitespace() {
        assert_eq!(counts(answer.file(file)), cuobjdump(shop, file), "{file}");
        assert!(answer.file(file)["kernels"].to_string().contains("fill(int*)"), "{:#}", answer.file(file));
    }
}

fn every_container(cuda: &str, images: &str) {
    let shop = Workshop::default();
    shop.files.write("k.cu", FILL);
    shop.files.write("main.c", "int main(void) { return 0; }");
    shop.files.write("an_object_with_a_long_name.o", object(cuda, "fill", images));
    shop.files.write("other.o", object("13.0", "stale", "75"));
    shop.nvcc(cuda, "main.c an_object_with_a_long_name.o -o app");
    shop.sh("cc -shared -o libk.so an_object_with_a_long_name.o && ar rcs libk.a *.o && strip -o stripped app");
    shop.nvcc(cuda, &format!("-fatbin -Xfatbin -compress-all k.cu -o packed.fatbin {}", gencode("90a")));
    shop.nvcc(cuda, "-cubin -arch=sm_90a k.cu -o k.cubin");
    agrees(&shop, "an_object_with_a_long_name.o app stripped libk.so libk.a packed.fatbin k.cubin");
    assert_eq!(shop.inspect("app --gpu 9.0").file("app")["toolkit"], cuda);
}

#[test]
fn cuda_12_with_lz4_and_the_old_cubin_layout() {
    every_container("12.4", "52 90a ptx80");
}

#[test]
fn cuda_13_with_zstd_and_the_new_cubin_layout() {
    every_container("13.0", "86 100f 120a ptx100f");
}

#[test]
fn relocatable_code_before_and_after_the_device_link() {
    let shop = Workshop::default();
    shop.files.write("k.cu", format!("{FILL}int main() {{}}"));
    shop.nvcc("13.0", "-dc -arch=sm_80 k.cu -o k.o");
    shop.nvcc("13.0", "-arch=sm_80 k.o -o app");
    agrees(&shop, "k.o app");
    assert_eq!(shop.inspect("app --gpu 9.0").verdict(), "jit");
    assert!(shop.cuwhy("inspect app --gpu 9.0").succeeds().stdout.contains("the driver compiles"));
}

#[test]
fn link_time_code_is_listed_as_such() {
    let shop = Workshop::default();
    shop.files.write("k.cu", FILL);
    shop.nvcc("12.8", "-dc -gencode arch=compute_80,code=lto_80 k.cu -o k.o");
    let answer = shop.inspect("k.o --gpu 9.0");
    assert_eq!(counts(answer.file("k.o")), Counts::from([("lto 80".into(), 1)]));
    answer.is_clean();
}

#[test]
fn windows_objects_libraries_and_programs() {
    let mut windows = Windows::new();
    windows.install_cuda();
    let studio = windows.install_visual_studio("17.8.34330.188", &["14.38.33130"]);
    windows.prepend_path(studio.bin("14.38.33130", "Hostx64/x64"));
    windows.files.write("k.cu", format!("{FILL}int main() {{}}"));
    windows.command("nvcc").args(["-c", "k.cu"]).args(gencode("75 90a ptx75").split_whitespace()).succeeds();
    windows.command("nvcc").args(["k.obj", "-o", "app.exe"]).succeeds();
    windows.files.sh("x86_64-w64-mingw32-ar rcs k.lib k.obj").succeeds();
    let on_windows = Answer::of(windows.cuwhy().args(["inspect", ".", "--gpu", "9.0"]));
    let on_linux = Workshop::default().inspect(&format!("{} --gpu 9.0", windows.files.path().display()));
    for file in ["k.obj", "k.lib", "app.exe"] {
        let expected = listed(windows.command("cuobjdump"), file);
        assert_eq!(counts(on_windows.file(&format!("./{file}"))), expected, "{file}");
        assert_eq!(counts(on_linux.file(windows.files.path().join(file).to_str().unwrap())), expected, "{file}");
    }
    on_windows.is_clean();
}

#[test]
fn a_wheel_holds_what_its_files_hold() {
    let shop = Workshop::default();
    shop.files.write("k.o", object("13.0", "fill", "90"));
    shop.link("pkg/libk.so", "-shared k.o");
    shop.files.write("pkg/__init__.py", "");
    shop.sh("python3 -m zipfile -c pkg-1.0-py3-none-any.whl pkg");
    let answer = shop.inspect("pkg-1.0-py3-none-any.whl --gpu 9.0");
    assert_eq!(answer.files().len(), 1);
    assert_eq!(counts(answer.file("pkg-1.0-py3-none-any.whl/pkg/libk.so")), cuobjdump(&shop, "pkg/libk.so"));
    let admits = |path| shop.cuwhy(&format!("inspect {path} --gpu 9.0")).succeeds().stdout.contains("in a wheel");
    assert!(admits("pkg-1.0-py3-none-any.whl") && !admits("pkg"));
}

#[test]
fn ptx_gives_one_answer_however_an_editor_saved_it() {
    let shop = Workshop::default();
    let text = "// A note\r\n.version 8.4\r\n.target sm_80\r\n.visible .entry fill() { ret; }\r\n";
    shop.files.write("plain.ptx", text.replace('\r', ""));
    shop.files.write("marked.ptx", format!("\u{feff}{text}"));
    shop.files
        .write("wide.ptx", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let answer = shop.inspect(". --gpu 9.0 --kernels");
    assert_eq!(answer.files().len(), 3);
    for file in answer.files() {
        assert_eq!((counts(file), file["verdict"].as_str()), (Counts::from([("ptx 80".into(), 1)]), Some("jit")));
        assert_eq!(file["kernels"][0]["names"][0], "fill");
    }
}
