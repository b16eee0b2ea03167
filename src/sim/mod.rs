//! The regression: Verilator builds, stimulus and checking.
//!
//! The C++ in testbench/harness only moves words in and out of a model. Everything is chosen and
//! checked here, against the graphs and the instruction-set simulator.

mod build;
mod cache;
mod cases;
mod compare;
mod core_bench;
mod coverage;
mod failure;
mod job;
mod programs;
mod regression;
mod shells;
mod stimulus;
mod unit_bench;
mod values;
mod verilator;

pub use build::check_handwritten;
pub use cases::TestProgram;
pub use core_bench::{CoreBench, Issue, Program, Run, Write};
pub use coverage::{Coverage, Hazard};
pub use failure::{Failure, WrongValue};
pub use job::Ending;
pub use regression::{
    CaseResult, DEFAULT_PROGRAMS, DEFAULT_SEED, MOST_PROGRAMS, Options, Regression, Report,
};
pub use shells::Shell;

/// Fails, naming what is missing, unless the tools that a simulation needs are installed.
pub fn require_tools() -> crate::host::Result<()> {
    verilator::Verilator::find().map(drop)
}
