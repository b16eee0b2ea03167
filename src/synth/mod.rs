//! What Yosys says about generated hardware: its size and depth, and whether it is right.

mod cells;
mod circuit;
mod formula;
mod measure;
mod model;
mod netlist;
mod prove;
mod sequence;
mod share;
mod solver;
mod variable;
mod verdicts;
mod yosys;

pub use cells::Figures;
pub use measure::{Mapping, Subject, measure};
pub use prove::{Counterexample, Proof, Verdict, prove};
pub use sequence::Earlier;
pub use share::{Part, Share, UnitFigures};
pub use verdicts::prove_design;
pub use yosys::Sources;
