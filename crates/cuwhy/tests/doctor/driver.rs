//! A stand-in driver, loaded as the real one is. tools/gpu/checkup.py does this with a real one.

use std::fs;
use std::os::unix::fs::symlink;

use cuwhy_testkit::toolchain;

use crate::Linux;

fn with_driver(toolkit: &str, settings: &[(&'static str, &str)]) -> Linux {
    let mut machine = Linux::with_toolkit(toolkit);
    machine.install_driver(&[]);
    settings.iter().for_each(|(name, value)| machine.set(name, value));
    machine
}

fn driver_alone() -> Linux {
    let mut machine = Linux::bare();
    machine.install_driver(&["-DLAUNCHES"]);
    machine
}

/// Puts the toolkit's real stub first on the library path, in a folder of this name.
fn add_stub(machine: &mut Linux, folder: &str) {
    let stub = fs::read(toolchain("standard-13.0").join("lib64/stubs/libcuda.so")).unwrap();
    let file = machine.files.write(format!("{folder}/libcuda.so"), stub);
    symlink("libcuda.so", file.with_file_name("libcuda.so.1")).unwrap();
    let old = machine.variables.get("LD_LIBRARY_PATH").cloned().unwrap_or_default();
    machine.set("LD_LIBRARY_PATH", format!("{}:{}", file.parent().unwrap().display(), old.display()));
}

#[test]
fn the_basic_queries_are_enough_for_an_inventory() {
    let answer = with_driver("standard-13.0", &[("MOCK_GPUS", "86 90")]).doctor(&[]);
    assert_eq!(answer.errors(), [""; 0]);
    assert_eq!(answer.0["gpus"][1]["capability"], "9.0");
    assert!(answer.0["command"].as_str().unwrap().contains("code=sm_86 -gencode=arch=compute_90"));
    assert_eq!(answer.check("launch").0, "skipped");
}

#[test]
fn without_a_toolkit_the_driver_is_proved_alone() {
    let mut machine = driver_alone();
    machine.set("MOCK_GPUS", "86 86");
    let answer = machine.doctor(&[]);
    answer.warns("toolkit.missing", &[]);
    assert!(matches!(answer.check("launch"), ("pass", detail) if detail.contains("all 2 GPUs")), "{answer}");
    assert_eq!(machine.doctor(&["--quick"]).check("launch").0, "skipped");
}

#[test]
fn a_launch_that_fails_or_computes_wrongly_is_an_error() {
    let mut machine = driver_alone();
    machine.set("MOCK_LAUNCH", "46");
    machine.doctor(&[]).blames("device.busy", &[]);
    machine.set("MOCK_LAUNCH", "wrong");
    machine.doctor(&[]).blames("unknown", &["wrong result"]);
}

#[test]
fn a_toolkit_that_cannot_target_the_gpu_is_an_error() {
    for options in [&["--quick"][..], &[]] {
        with_driver("standard-13.0", &[("MOCK_GPUS", "61")])
            .doctor(options)
            .blames("arch.dropped-by-toolkit", &["6.1"]);
        with_driver("standard-12.4", &[("MOCK_GPUS", "120")])
            .doctor(options)
            .blames("arch.too-new-for-toolkit", &["12.0"]);
    }
}

#[test]
fn another_installed_toolkit_is_the_verified_fix() {
    let mut machine = with_driver("standard-13.0", &[("MOCK_GPUS", "61")]);
    machine.set("CUDA_PATH", toolchain("standard-12.4"));
    assert!(machine.doctor(&[]).verified_fix().contains("cuda-12.4/bin:\"$PATH\""));
}

#[test]
fn a_driver_of_an_older_generation_is_an_error_and_of_an_older_release_is_not() {
    with_driver("standard-13.0", &[("MOCK_CUDA", "12040")]).doctor(&[]).blames("driver.too-old", &["12.4", "13.0"]);
    with_driver("standard-12.4", &[("MOCK_CUDA", "12020")])
        .doctor(&["--quick"])
        .warns("driver.too-old-for-ptx", &["12.2"]);
}

#[test]
fn hidden_gpus_get_a_verified_fix() {
    for value in ["", "-1", "3"] {
        let mut machine = driver_alone();
        machine.set("CUDA_VISIBLE_DEVICES", value);
        let answer = machine.doctor(&[]);
        answer.blames("device.hidden", &["CUDA_VISIBLE_DEVICES"]);
        assert_eq!((answer.verified_fix(), answer.check("variables").0), ("unset CUDA_VISIBLE_DEVICES", "fail"));
        machine.doctor(&["--quick"]).blames("device.hidden", &[]);
    }
}

#[test]
fn the_variable_is_not_blamed_where_there_is_no_gpu_to_hide() {
    let mut machine = driver_alone();
    machine.set("MOCK_GPUS", "");
    machine.set("CUDA_VISIBLE_DEVICES", "");
    assert_eq!(machine.doctor(&[]).errors(), [""; 0]);
}

#[test]
fn a_stub_is_an_error_only_where_it_hides_a_driver() {
    for folder in ["stubs", "lib"] {
        let mut machine = driver_alone();
        add_stub(&mut machine, folder);
        let answer = machine.doctor(&[]);
        answer.blames("driver.wrong-libcuda", &["stub", "LD_LIBRARY_PATH"]);
        assert!(answer.verified_fix().ends_with("/driver"), "{answer}");
    }
    let mut machine = Linux::bare();
    add_stub(&mut machine, "stubs");
    assert_eq!(machine.doctor(&[]).errors(), [""; 0]);
}

#[test]
fn each_refusal_to_start_has_its_cause() {
    let mut machine = driver_alone();
    for (code, cause) in [
        ("803", "driver.version-mismatch"),
        ("804", "driver.compat-unsupported"),
        ("802", "driver.not-ready"),
        ("999", "driver.not-ready"),
        ("crash", "driver.not-ready"),
    ] {
        machine.set("MOCK_INIT", code);
        machine.doctor(&["--quick"]).blames(cause, &["cuInit"]);
    }
}
