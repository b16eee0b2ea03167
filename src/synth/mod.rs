//! What Yosys says about generated hardware: its size and depth, and whether it is right.

mod aig;
mod cells;
mod measure;
mod model;
mod prove;
mod unit;
mod yosys;

pub use cells::Figures;
pub use measure::{Mapping, Subject, measure};
pub use prove::{Counterexample, Proof, Verdict, prove};
pub use unit::{UnitFigures, measure_design, prove_unit};
pub use yosys::Sources;
