//! nu+ (NaplesPU), a vector core with hardware threads.

pub(super) mod area;
pub mod bench;
pub(super) mod board;
pub(crate) mod codegen;
pub mod cost;
mod design;
pub mod emit;
pub mod isa;
pub mod library;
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
