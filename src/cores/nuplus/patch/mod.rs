//! Turns anchors into edits, and edits into a diff.

mod core;
mod diff;
mod edits;
pub mod toolchain;

pub(crate) use self::core::patched_core;
pub(crate) use diff::unified_diff;
pub(crate) use edits::Edits;
