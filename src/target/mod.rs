//! A core or toolchain tree, read into facts and the anchors for its patch.

pub mod anchors;
pub mod board;
mod core;
pub mod hierarchy;
pub mod marks;
pub mod spot;
pub mod sv;
pub mod toolchain;
pub mod tree;

pub use self::core::Core;
pub use spot::{Spot, Word};
