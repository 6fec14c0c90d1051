//! Text for a terminal.

pub mod checkup;
pub mod compare;
mod finding;
pub mod lint;
mod markdown;
mod page;
pub mod post;
mod snippet;

pub use finding::{findings, headline, is_rival};
pub use markdown::markdown;
pub use page::*;
