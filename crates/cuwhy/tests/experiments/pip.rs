//! pip, which builds in a folder that it then deletes.

use cuwhy_testkit::Run;

use crate::workshop::Workshop;

const SETUP: &str = r#"import os
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Nvcc(build_ext):
    def build_extension(self, extension):
        output = self.get_ext_fullpath(extension.name)
        os.makedirs(os.path.dirname(output), exist_ok=True)
        arch = os.environ.get("CUDA_ARCH", "sm_80")
        self.spawn(["nvcc", f"-arch={arch}", "-Xcompiler", "-fPIC", "-c", *extension.sources, "-o", output])

setup(name="ops", version="1", ext_modules=[Extension("ops", ["k.cu"])], cmdclass={"build_ext": Nvcc})
"#;
const INSTALL: &str =
    "pip install --no-index --no-build-isolation --no-cache-dir --disable-pip-version-check --target ~/site";

#[test]
fn a_deleted_source_gets_a_stand_in() {
    let workshop = Workshop::with(&["cuda-12.4", "gcc-14", "build-tools"]).file("setup.py", SETUP);
    workshop.sh("mkdir ops-1 && mv setup.py k.cu ops-1 && tar czf ops-1.tar.gz ops-1 && rm -r ops-1").succeeds();
    let report = workshop.build(&format!("{INSTALL} ops-1.tar.gz"));
    assert!(report.says("stand-in source"), "{:#}", report.0);
    workshop.sh(&report.verified(&["host.too-new"], "stand-in")).succeeds();
}

#[test]
fn the_variable_that_holds_the_architecture_is_changed() {
    let workshop = Workshop::with(&["cuda-13.0", "build-tools"]).file("setup.py", SETUP).variable("CUDA_ARCH", "sm_61");
    let command = workshop.is_cured(&format!("{INSTALL} ."), &["arch.dropped-by-toolkit"], "failed-step");
    assert!(command.starts_with("CUDA_ARCH=sm_75 pip install"), "{command}");
}

/// Stands in for PyTorch's builder, whose wheel is too large for these tests: it makes the same checks.
const BUILDER: &str = r#"import os, subprocess
from torch.version import cuda

home = os.environ.get("CUDA_HOME")
if not home:
    raise OSError("CUDA_HOME environment variable is not set. Please set it to your CUDA install root.")
if not os.path.exists(f"{home}/bin/nvcc"):
    raise SystemExit(f"error: nvcc not found at '{home}/bin/nvcc'")
assert f"release {cuda.split('.')[0]}." in subprocess.check_output([f"{home}/bin/nvcc", "-V"], text=True)
"#;

fn extension(toolkits: &[&str], cuda: &str) -> Workshop {
    Workshop::with(&[toolkits, &["build-tools"]].concat())
        .variable("PYTHONDONTWRITEBYTECODE", "1")
        .file("my site/torch/version.py", &format!("__version__ = '2.9.0'\ncuda = '{cuda}'\n"))
        .file("my site/torch/utils/cpp_extension.py", BUILDER)
        .file(
            "setup.py",
            "import os, sys\nsys.path.insert(0, os.path.abspath('my site'))\nimport torch.utils.cpp_extension\n",
        )
}

#[test]
fn only_a_toolkit_that_pytorch_accepts_is_offered() {
    let workshop = extension(&["cuda-12.0", "cuda-13.0", "cuda-12.4"], "12.4");
    let report = workshop.build("python setup.py");
    assert!(report.says("Use CUDA 12.4") && !report.says("CUDA 13.0"), "{:#}", report.0);
    workshop.sh(report.fixes().next().unwrap()["command"].as_str().unwrap()).succeeds();

    let report = extension(&["cuda-12.4", "cuda-12.0"], "13.0").build("python setup.py");
    assert!(report.says("Install CUDA 13.0") && report.says("with CUDA 13 only"), "{:#}", report.0);
    assert!(!report.says("Use CUDA") && !report.says("verbose"), "{:#}", report.0);
}

#[test]
fn the_toolkit_on_path_is_offered_to_a_build_that_goes_by_cuda_home() {
    for (home, title) in [("", "cannot find a CUDA toolkit"), ("/opt/gone", "CUDA_HOME names a folder")] {
        let workshop = extension(&["cuda-13.0"], "13.0").variable("CUDA_HOME", home);
        let report = workshop.build("python setup.py");
        assert_eq!(report.causes(), ["toolkit.missing"]);
        assert!(report.says(title) && !report.says("Install CUDA"), "{:#}", report.0);
        workshop.sh(report.fixes().next().unwrap()["command"].as_str().unwrap()).succeeds();
    }
}

/// A build that ends as PyTorch's does, with `message`, unless the Python expression `is_fine` holds.
fn refusing(toolchains: &[&str], is_fine: &str, message: &str) -> Workshop {
    let builder = format!("import os\nif not ({is_fine}):\n    raise RuntimeError({message:?})\n");
    extension(toolchains, "12.4").file("my site/torch/utils/cpp_extension.py", &builder)
}

#[test]
fn a_compiler_that_pytorch_refuses_is_replaced_through_its_variables() {
    let message = "The current installed version of g++ (14.3.0) is greater than the maximum required version by CUDA \
        12.4. Please make sure to use an adequate version of g++ (>=6.0.0, <14.0).";
    let is_fine = "os.environ.get('CXX', '').startswith('/usr/')";
    let gcc = cuwhy_testkit::toolchain("gcc-14").join("bin/gcc");
    for workshop in [
        refusing(&["cuda-12.4", "gcc-14"], is_fine, message),
        refusing(&["cuda-12.4"], is_fine, message).variable("CC", gcc),
    ] {
        let report = workshop.build("python setup.py");
        assert!(!report.says("allow-unsupported"), "{:#}", report.0);
        workshop.sh(&report.verified(&["host.too-new"], "stand-in")).succeeds();
    }
}

#[test]
fn a_list_of_architectures_is_spelt_as_pytorch_wants_it() {
    let is_fine = "os.environ['TORCH_CUDA_ARCH_LIST'] == '7.5;8.6+PTX'";
    let workshop = refusing(&["cuda-12.4"], is_fine, "Unknown CUDA arch (sm_86+PTX) or GPU not supported")
        .variable("TORCH_CUDA_ARCH_LIST", "7.5 sm_86+PTX");
    let report = workshop.build("python setup.py");
    assert_eq!(report.causes(), ["arch.misspelt"]);
    workshop.sh(report.fixes().next().unwrap()["command"].as_str().unwrap()).succeeds();
}
