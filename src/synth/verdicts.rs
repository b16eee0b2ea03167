//! The proof of a whole design, unit by unit.

use std::time::{Duration, Instant};

use super::unit::sources;
use super::{Proof, Sources, Verdict, prove};
use crate::datapath::operations;
use crate::emit::{BuiltUnit, Design};
use crate::extension::Unit;
use crate::handwritten::Checked;
use crate::host::{Progress, Result, at_once};

/// A verdict for each instruction of each unit, generated or written by hand, within `time_limit`.
pub fn prove_design(design: &Design, time_limit: Duration) -> Result<Vec<Vec<Verdict>>> {
    let deadline = Instant::now() + time_limit;
    let units = design
        .each_unit()
        .map(|(unit, built)| Ok((unit, built, readings(design, unit, built)?)));
    let units = units.collect::<Result<Vec<_>>>()?;
    let count = units
        .iter()
        .map(|(unit, _, readings)| unit.instructions.len() * readings.len());
    let progress = Progress::counted("Proving with Yosys", count.sum());
    at_once(units, |(unit, built, readings)| {
        let verdicts = at_once(&readings, |sources| {
            let proof = Proof {
                sources,
                top: &built.names.datapath,
                operations: &operations(unit),
                lanes: design.core.lanes,
                latency: built.datapath.latency,
                stalls: built.datapath.stalls,
                time_limit: deadline.saturating_duration_since(Instant::now()),
                solver_limit: time_limit,
            };
            prove(&proof, || progress.advance())
        })?;
        let each_worse = |one: Vec<_>, other| one.into_iter().zip(other).map(worse).collect();
        Ok(verdicts.into_iter().reduce(each_worse).unwrap_or_default())
    })
}

/// The forms of a datapath's source that must all be right.
fn readings(design: &Design, unit: &Unit, built: &BuiltUnit) -> Result<Vec<Sources>> {
    let Some(own) = &unit.handwritten else {
        return Ok(vec![sources(design, [(unit, built)])?]);
    };
    let texts = Checked::new(&own.path, &own.text)?.for_proof()?;
    let alone = |text: String| Sources {
        modules: vec![(own.path.display().to_string(), text.into_bytes())],
    };
    Ok(texts.into_iter().map(alone).collect())
}

fn worse(verdicts: (Verdict, Verdict)) -> Verdict {
    match verdicts {
        (Verdict::Proven, worse) | (_, worse @ Verdict::Failed { .. }) | (worse, _) => worse,
    }
}
