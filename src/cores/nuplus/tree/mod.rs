//! A core or toolchain tree, read into facts and the anchors for its patch.

pub mod anchors;
mod facts;
pub mod history;
pub mod marks;
mod read;
mod system;
pub mod toolchain;

pub use facts::Tree;
pub use system::{System, system_top};
