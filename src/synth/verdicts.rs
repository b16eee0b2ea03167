//! The proof of a whole design, unit by unit.

use std::time::{Duration, Instant};

use super::{Proof, Sources, Verdict, prove};
use crate::datapath::{Design, operations};
use crate::extension::Unit;
use crate::host::{Progress, Result, at_once};
use crate::verilog::handwritten::Checked;
use crate::verilog::{bare_code, declared_modules};

/// A verdict for each instruction of each unit, generated or written by hand, within `time_limit`.
/// `emitted` has the top module and the sources of each datapath.
pub(crate) fn prove_design(
    design: &Design,
    emitted: Vec<(String, Sources)>,
    time_limit: Duration,
) -> Result<Vec<Vec<Verdict>>> {
    let deadline = Instant::now() + time_limit;
    let units = itertools::izip!(&design.extension.units, &design.datapaths, emitted).map(
        |(unit, datapath, (top, sources))| Ok((unit, (datapath, top), readings(unit, sources)?)),
    );
    let units = units.collect::<Result<Vec<_>>>()?;
    let count = units
        .iter()
        .map(|(unit, _, readings)| unit.instructions.len() * readings.len());
    let progress = Progress::counted("Proving with Yosys", count.sum());
    at_once(units, |(unit, (datapath, top), readings)| {
        let verdicts = at_once(&readings, |sources| {
            let proof = Proof {
                sources,
                top: &top,
                operations: &operations(unit),
                lanes: design.lanes,
                latency: datapath.latency,
                stalls: datapath.stalls,
                state_stage: datapath.state_stage,
                time_limit: deadline.saturating_duration_since(Instant::now()),
                solver_limit: time_limit,
            };
            prove(&proof, || progress.advance())
        })?;
        let each_worse = |one: Vec<_>, other| one.into_iter().zip(other).map(worse).collect();
        Ok(verdicts.into_iter().reduce(each_worse).unwrap_or_default())
    })
}

/// The versions of a datapath's source to prove. A hand-written one may have two.
fn readings(unit: &Unit, emitted: Sources) -> Result<Vec<Sources>> {
    let Some(own) = &unit.handwritten else {
        return Ok(vec![emitted]);
    };
    let texts = Checked::new(&own.path, &own.text)?.for_proof()?;
    let module = format!("{}_datapath", unit.name);
    let is_generated =
        |(_, text): &&(_, Vec<u8>)| !declared_modules(&bare_code(text)).any(|it| it == module);
    let in_place = |text: String| {
        let own = (own.path.display().to_string(), text.into_bytes());
        let generated = emitted.modules.iter().filter(is_generated).cloned();
        let modules = std::iter::once(own).chain(generated).collect();
        Sources { modules }
    };
    Ok(texts.into_iter().map(in_place).collect())
}

fn worse(verdicts: (Verdict, Verdict)) -> Verdict {
    match verdicts {
        (Verdict::Proven, worse) | (_, worse @ Verdict::Failed { .. }) | (worse, _) => worse,
    }
}
