//! The proof of a whole design, unit by unit.

use std::time::Duration;

use itertools::Itertools;
use rayon::prelude::*;

use super::unit::sources;
use super::{Proof, Verdict, prove};
use crate::datapath::operations;
use crate::emit::{BuiltUnit, Design};
use crate::extension::Unit;
use crate::host::{Progress, Result};

/// A verdict for each instruction of each unit, generated or written by hand.
pub fn prove_design(design: &Design, time_limit: Duration) -> Result<Vec<Vec<Verdict>>> {
    let count = design.extension.instructions().count();
    let progress = Progress::counted("Proving with Yosys", count);
    let prove_unit = |(unit, built): (&Unit, &BuiltUnit)| {
        let proof = Proof {
            sources: &sources(design, [(unit, built)])?,
            top: &built.names.datapath,
            operations: &operations(unit),
            lanes: design.core.lanes,
            latency: built.datapath.latency,
            stalls: built.datapath.stalls,
            time_limit,
        };
        prove(&proof, || progress.advance())
    };
    let units = design.each_unit().collect_vec();
    units.into_par_iter().map(prove_unit).collect()
}
