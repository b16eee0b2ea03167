//! Reads a user's core or toolchain: what it holds, and its anchors, the places that a patch edits.

pub mod anchors;
mod facts;
pub mod history;
pub mod marks;
mod read;
mod system;
pub mod toolchain;

pub use facts::Tree;
pub use system::{System, system_top};
