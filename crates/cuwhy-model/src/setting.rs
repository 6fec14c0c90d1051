//! The settings through which build systems take a [`Change`]. Advice on a log and a corrected command both use them.

use crate::{AnyPath, Arch, BuildSystem, Change, Shell, c_compiler, toolkit_root};

/// An entry of CMake's cache, or an environment variable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    pub name: &'static str,
    pub value: String,
    /// It is a row of options, so what it held before must stay.
    pub adds: bool,
}

impl Setting {
    pub fn new(name: &'static str, value: impl ToString) -> Self {
        Self { name, value: value.to_string(), adds: false }
    }

    /// More options for a row that a shell will read.
    pub fn options(name: &'static str, words: &[String]) -> Self {
        // Only double quotes work in both sh and cmd.
        let words: Vec<String> = words.iter().map(|word| Shell::Posix.quote(word).replace('\'', "\"")).collect();
        Self { name, value: words.join(" "), adds: true }
    }

    /// The value to give it where it now holds `old`.
    pub fn value_after(&self, old: Option<&str>) -> String {
        match old {
            Some(old) if self.adds && !old.is_empty() => format!("{old} {}", self.value),
            _ => self.value.clone(),
        }
    }

    /// As an argument of cmake.
    pub fn definition(&self) -> String {
        format!("-D{}={}", self.name, self.value)
    }
}

impl Change {
    /// The entry of CMake's cache that makes the change in calls of nvcc. Source: cmake-variables(7).
    pub fn cmake_entry(&self) -> Option<Setting> {
        Some(match self {
            Self::Nvcc(nvcc) => Setting::new("CMAKE_CUDA_COMPILER", nvcc.with_slashes()),
            Self::HostCompiler(compiler) => Setting::new("CMAKE_CUDA_HOST_COMPILER", compiler.with_slashes()),
            Self::Architectures(archs) => Setting::new("CMAKE_CUDA_ARCHITECTURES", listed(archs, Arch::to_string)),
            Self::CxxStandard(year) => Setting::new("CMAKE_CUDA_STANDARD", year),
            Self::AddOption(words) => match words.join(" ").as_str() {
                // The flag alone would leave out the device link.
                "-rdc=true" => Setting::new("CMAKE_CUDA_SEPARABLE_COMPILATION", "ON"),
                "-Xcompiler=-fPIC" => Setting::new("CMAKE_POSITION_INDEPENDENT_CODE", "ON"),
                _ => Setting::options("CMAKE_CUDA_FLAGS", words),
            },
            Self::RemoveOption(_) | Self::ReplaceOption { .. } | Self::Variable { .. } => return None,
        })
    }

    /// The variables that `system` itself reads, and turns into the change. Empty if it has none for it.
    ///
    /// Sources: cmake-env-variables(7), scikit-build-core's "Configuration", and the manuals of
    /// `torch.utils.cpp_extension` and the cc crate.
    pub fn variables_of(&self, system: BuildSystem) -> Vec<Setting> {
        match (self, system) {
            (Self::Nvcc(nvcc), _) if system.is_cmake() => vec![Setting::new("CUDACXX", nvcc)],
            (Self::Nvcc(nvcc), BuildSystem::TorchExtension | BuildSystem::Setuptools) => {
                toolkit_root(nvcc).map(|root| Setting::new("CUDA_HOME", root)).into_iter().collect()
            }
            (Self::HostCompiler(compiler), _) if system.is_cmake() => vec![Setting::new("CUDAHOSTCXX", compiler)],
            // PyTorch checks both before it calls nvcc, and makes -ccbin of the first.
            (Self::HostCompiler(compiler), BuildSystem::TorchExtension) => {
                vec![Setting::new("CC", c_compiler(compiler)), Setting::new("CXX", compiler)]
            }
            (Self::HostCompiler(compiler), BuildSystem::Cargo) => vec![Setting::new("CXX", compiler)],
            // With PTX for the newest, as in `architecture_options`.
            (Self::Architectures(archs), BuildSystem::TorchExtension) => {
                vec![Setting::new("TORCH_CUDA_ARCH_LIST", listed(archs, |arch| arch.dotted()) + "+PTX")]
            }
            (_, BuildSystem::PipCmake) => {
                let passed_on = |entry: Setting| Setting { name: "CMAKE_ARGS", value: entry.definition(), adds: true };
                self.cmake_entry().map(passed_on).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The variables in which build scripts look for the toolkit of `nvcc`, besides PATH. Those that are set must agree.
pub fn toolkit_variables(nvcc: &AnyPath) -> Vec<Setting> {
    let Some(root) = toolkit_root(nvcc) else { return Vec::new() };
    vec![Setting::new("CUDA_HOME", &root), Setting::new("CUDA_PATH", &root), Setting::new("CUDACXX", nvcc)]
}

fn listed(archs: &[Arch], spell: fn(&Arch) -> String) -> String {
    archs.iter().map(spell).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_build_system_gets_architectures_in_its_own_spelling() {
        let change = Change::Architectures(vec!["75".parse().unwrap(), "90a".parse().unwrap()]);
        let value = |system| change.variables_of(system)[0].value_after(Some("OLD"));
        assert_eq!(value(BuildSystem::TorchExtension), "7.5;9.0a+PTX");
        assert_eq!(value(BuildSystem::PipCmake), "OLD -DCMAKE_CUDA_ARCHITECTURES=75;90a");
    }

    #[test]
    fn cmake_gets_no_backslash() {
        let entry = Change::Nvcc(AnyPath::new(r"C:\CUDA\bin\nvcc.exe")).cmake_entry().unwrap();
        assert_eq!(entry.definition(), "-DCMAKE_CUDA_COMPILER=C:/CUDA/bin/nvcc.exe");
    }
}
