//! What manifest.json says of an extension.

use serde::Serialize;
use serde_json::{Map, Value};

use super::Design;
use crate::extension::Form;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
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
                id: instruction.id.clone(),
                opcode: instruction.opcode,
                unit: unit.name.clone(),
                latency: built.latency,
                stalls: built.datapath.stalls,
                inputs: instruction.inputs(),
                immediate: instruction.immediate,
                form: instruction.form,
                expression: instruction.digest(),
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
