//! Which programs are compilers, by their names.

use crate::AnyPath;

/// Takes `nvcc`, `nvcc.exe` and `nvcc-12.4`.
pub fn is_nvcc(program: &AnyPath) -> bool {
    let name = program.program_name();
    name == "nvcc"
        || name.strip_prefix("nvcc-").is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
}

/// The folder above nvcc's own `bin`.
pub fn toolkit_root(nvcc: &AnyPath) -> Option<AnyPath> {
    nvcc.parent()?.parent()
}

/// Takes `g++`, `clang++-17` and `x86_64-conda-linux-gnu-c++`.
pub fn is_host_compiler(program: &AnyPath) -> bool {
    const NAMES: [&str; 12] =
        ["cc", "c++", "gcc", "g++", "clang", "clang++", "nvc++", "icpx", "icpc", "mpicc", "mpicxx", "mpic++"];
    let name = program.program_name();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    NAMES.contains(&name.rsplit('-').next().unwrap_or_default())
}

/// The C compiler that belongs to a C++ compiler: `gcc-12` for `g++-12`.
pub fn c_compiler(for_cxx: &AnyPath) -> AnyPath {
    let name = for_cxx.file_name().replace("clang++", "clang").replace("g++", "gcc").replace("c++", "cc");
    for_cxx.parent().map_or_else(|| AnyPath::new(&name), |folder| folder.join(&name))
}
