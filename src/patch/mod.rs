//! Turns anchors into edits, and edits into a diff.

mod diff;
mod edits;
pub mod toolchain;

pub use diff::unified_diff;
pub use edits::Edits;
