//! What manifest.json says of an extension, and the promise that opcodes do not move.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Design;
use crate::dfg::postfix;
use crate::extension::{Extension, Form, Instruction};
use crate::host::{Error, Problems, Result, digest};

#[derive(Serialize)]
pub struct Manifest {
    pub config: String,
    pub instructions: Vec<Entry>,
    pub staging_opcode: Option<u8>,
    pub lanes: usize,
    pub threads: usize,
    pub reference_core: bool,
    /// Whether there is a toolchain patch.
    pub toolchain: bool,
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
    /// A digest of what it computes.
    pub expression: String,
}

impl Manifest {
    pub fn of(design: &Design, toolchain: bool) -> Self {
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
                expression: expression_digest(instruction),
            });
        Self {
            config: design.extension.name.clone(),
            instructions: instructions.collect(),
            staging_opcode: design.extension.staging_opcode(),
            lanes: design.core.lanes,
            threads: design.core.threads,
            reference_core: design.core.root.is_none(),
            toolchain,
        }
    }

    pub fn to_facts(&self) -> Map<String, Value> {
        serde_json::json!(self)
            .as_object()
            .cloned()
            .unwrap_or_default()
    }
}

fn expression_digest(instruction: &Instruction) -> String {
    digest(postfix::print(&instruction.graph).as_bytes())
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
    expression: String,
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
        // A line's number changes when a comment is added, so a postfix line is known by its meaning.
        let expression = expression_digest(instruction);
        let is_same = |earlier: &&RecordedOpcode| {
            if extension.is_numbered {
                earlier.expression == expression
            } else {
                earlier.name.eq_ignore_ascii_case(&instruction.name)
            }
        };
        let is_kept = |old: u8| {
            let mut holders = extension
                .instructions()
                .filter(|holder| holder.opcode == old);
            holders.any(|holder| {
                holder.name == instruction.name
                    || extension.is_numbered && holder.graph == instruction.graph
            })
        };
        let olds: Vec<_> = recorded
            .instructions
            .iter()
            .filter(is_same)
            .map(|earlier| earlier.opcode)
            .collect();
        if let Some(&old) = olds
            .first()
            .filter(|_| !olds.iter().any(|&old| is_kept(old)))
        {
            let error = instruction.place.error(moves(
                &format!("`{}`", instruction.name),
                old,
                instruction.opcode,
            ));
            problems.push(error.help(if extension.is_numbered {
                "add new lines at the end, or choose another folder with --out".to_owned()
            } else {
                format!("pin it with the line `opcode = {old}`")
            }));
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
