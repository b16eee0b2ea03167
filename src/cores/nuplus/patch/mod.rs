//! Turns anchors into edits, and edits into a diff.

mod core;
mod diff;
mod edits;
pub mod toolchain;

pub use self::core::patched_core;
pub use diff::unified_diff;
pub use edits::Edits;
