//! Spans of compiler versions.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ParseError, Version};

/// Both ends are included with all their releases: a newest of `13` admits 13.4, one of `4.8` admits 4.8.5.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Range {
    pub oldest: Option<Version>,
    pub newest: Option<Version>,
}

impl Range {
    pub fn up_to(newest: Version) -> Self {
        Self { oldest: None, newest: Some(newest) }
    }

    pub fn too_new(&self, version: Version) -> bool {
        self.newest.is_some_and(|newest| version > newest && !version.starts_with(newest))
    }

    /// A version too vague to tell, such as `3` against 3.3, is not too old.
    pub fn too_old(&self, version: Version) -> bool {
        self.oldest.is_some_and(|oldest| version < oldest && !oldest.starts_with(version))
    }

    pub fn admits(&self, version: Version) -> bool {
        !self.too_new(version) && !self.too_old(version)
    }
}

impl FromStr for Range {
    type Err = ParseError;

    /// Takes `3.3..14`, `..12` and `19.40..`.
    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (oldest, newest) = text.split_once("..").ok_or_else(|| ParseError::new(text, "a range such as 6..13"))?;
        let end = |text: &str| (!text.is_empty()).then(|| text.parse()).transpose();
        Ok(Self { oldest: end(oldest)?, newest: end(newest)? })
    }
}
