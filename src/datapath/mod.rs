//! From a unit's instructions to its hardware: simplify, share, and cut into stages, all priced by
//! one cost model.

mod arithmetic;
pub mod bits;
mod builder;
mod cost;
mod estimate;
mod lower;
mod mapping;
pub mod netlist;
pub mod pipeline;
mod rewrite;
pub mod share;

pub use cost::{CostModel, Machine, Operator, Positive, Price, Time};
pub use estimate::Estimate;
pub use mapping::WHOLE_DIVISOR_BITS;
