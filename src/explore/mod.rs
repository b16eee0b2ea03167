//! Finding instructions in a program: enumerate cones, select a set, and cover the program with it.

mod cones;
mod cover;
mod dataflow;
mod enumerate;
mod lift;
mod limits;
pub mod normal;
mod scan;
mod scope;
mod stock;
mod tiling;
pub mod weights;

pub use cover::{Pattern, cover, find_uses};
pub use enumerate::{Enumeration, enumerate};
pub use limits::{Cap, Caps, Limits};
pub use scope::Scope;
