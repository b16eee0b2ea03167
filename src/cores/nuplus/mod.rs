//! nu+ (NaplesPU), a vector core with hardware threads.

pub(super) mod area;
pub mod bench;
pub(super) mod board;
pub(crate) mod codegen;
pub mod cost;
mod design;
mod dialect;
pub mod emit;
mod image;
pub mod isa;
pub mod library;
mod object;
pub(super) mod output;
pub mod patch;
pub(super) mod program;
mod room;
pub mod tablegen;
pub mod tree;
mod trees;

pub(crate) use design::BoundDesign;
use design::{BuiltUnit, UnitNames};
pub use trees::Patched;
pub(crate) use trees::Trees;
