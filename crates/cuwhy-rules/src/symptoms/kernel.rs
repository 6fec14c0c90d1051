//! What kernels print.

use cuwhy_model::{Facts, Hit, phrases};

/// The first capture is the condition.
pub fn failed_assertion(facts: &Facts) -> Option<Hit<'_>> {
    facts.said(phrases!["thread: [{}] Assertion {t} failed", "thread: [{}] Assertion"])
}
