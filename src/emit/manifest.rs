//! What manifest.json says of an extension, and the promise that opcodes do not move.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Design;
use crate::extension::{Extension, Form};
use crate::host::{Error, Problems, Result};

#[derive(Serialize)]
pub struct Manifest {
    pub config: String,
    pub instructions: Vec<Entry>,
    pub staging_opcode: Option<u8>,
    pub lanes: usize,
    pub threads: usize,
}

#[derive(Serialize)]
pub struct Entry {
    pub name: String,
    pub opcode: u8,
    pub unit: String,
    pub latency: u32,
    pub stalls: bool,
    pub inputs: usize,
    pub immediate: bool,
    pub form: Form,
}

impl Manifest {
    pub fn of(design: &Design) -> Self {
        let instructions = design
            .each_instruction()
            .map(|(instruction, unit, built)| Entry {
                name: instruction.name.clone(),
                opcode: instruction.opcode,
                unit: unit.name.clone(),
                latency: built.latency,
                stalls: built.datapath.stalls,
                inputs: instruction.inputs(),
                immediate: instruction.immediate,
                form: instruction.form,
            });
        Self {
            config: design.extension.name.clone(),
            instructions: instructions.collect(),
            staging_opcode: design.extension.staging_opcode(),
            lanes: design.core.lanes,
            threads: design.core.threads,
        }
    }

    pub fn to_facts(&self) -> Map<String, Value> {
        serde_json::json!(self)
            .as_object()
            .cloned()
            .unwrap_or_default()
    }
}

/// The part of an earlier manifest that compiled programs depend on.
#[derive(Deserialize)]
struct Recorded {
    #[serde(default)]
    instructions: Vec<RecordedOpcode>,
    staging_opcode: Option<u8>,
}

#[derive(Deserialize)]
struct RecordedOpcode {
    name: String,
    opcode: u8,
}

/// Refuses to move an opcode that the user has not pinned. `shown` names the manifest in errors.
pub fn check_opcodes_stay(
    extension: &Extension,
    recorded: Map<String, Value>,
    shown: &str,
) -> Result<()> {
    let recorded: Recorded = serde_json::from_value(recorded.into()).map_err(|cause| {
        Error::new(format!("{shown} is damaged: {cause}"))
            .help("restore it, or choose another folder with --out")
    })?;
    let moves = |what: &str, old: u8, new: u8| {
        format!(
            "{what} would move from opcode {old}, which {shown} records, to {new}, and compiled programs would break"
        )
    };
    let mut problems = Problems::default();
    for instruction in extension
        .instructions()
        .filter(|instruction| !instruction.pinned)
    {
        let earlier = recorded
            .instructions
            .iter()
            .find(|earlier| earlier.name.eq_ignore_ascii_case(&instruction.name));
        if let Some(old) = earlier
            .map(|earlier| earlier.opcode)
            .filter(|&old| old != instruction.opcode)
        {
            let error = instruction.place.error(moves(
                &format!("`{}`", instruction.name),
                old,
                instruction.opcode,
            ));
            problems.push(error.help(format!("pin it with the line `opcode = {old}`")));
        }
    }
    let staged = extension
        .instructions()
        .find(|instruction| instruction.is_staged());
    if let (Some(old), Some(new), Some(staged)) =
        (recorded.staging_opcode, extension.staging, staged)
        && !new.pinned
        && new.value != old
    {
        let error = staged
            .place
            .error(moves("the staging instruction", old, new.value));
        problems.push(error.help(format!(
            "pin it with the line `staging_opcode = {old}` under [core]"
        )));
    }
    problems.into_result()
}
