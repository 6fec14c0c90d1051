//! What a fix changes, apart from how a build system spells it.

use serde::{Deserialize, Serialize};

use crate::{AnyPath, Arch};

/// One change to a build. Rules propose it; experiments try it; `setting` says where a build system takes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// Compile host code with this program (g++, clang++ or cl.exe).
    HostCompiler(AnyPath),
    /// Build with this nvcc.
    Nvcc(AnyPath),
    /// Build for exactly these architectures.
    Architectures(Vec<Arch>),
    /// Use this C++ standard: 14, 17, 20.
    CxxStandard(u32),
    /// Add one option, given as its words.
    AddOption(Vec<String>),
    /// Drop the option that is written so.
    RemoveOption(String),
    /// Write the option `from` as the words `to`.
    ReplaceOption { from: String, to: Vec<String> },
    /// Set a variable, or unset it.
    Variable { name: String, value: Option<String> },
}

impl Change {
    /// Whether a cure by these shows the cause. Another toolkit cures so much that it does not.
    pub fn are_telling(changes: &[Self]) -> bool {
        !changes.iter().any(|change| matches!(change, Self::Nvcc(_)))
    }

    pub fn swaps_a_tool(&self) -> bool {
        matches!(self, Self::Nvcc(_) | Self::HostCompiler(_))
    }

    pub fn are_variables(changes: &[Self]) -> bool {
        !changes.is_empty() && changes.iter().all(|change| matches!(change, Self::Variable { .. }))
    }

    pub fn add(option: &str) -> Self {
        Self::AddOption(vec![option.to_owned()])
    }

    pub fn set(name: &str, value: &str) -> Self {
        Self::Variable { name: name.to_owned(), value: Some(value.to_owned()) }
    }

    pub fn unset(name: &str) -> Self {
        Self::Variable { name: name.to_owned(), value: None }
    }
}
