//! What manifest.json says of an extension.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{BuiltFor, Extension, Unit};
use crate::dfg::{State, Table};

/// The record of an output folder of `gen`.
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const HEADER: &str = "include/misoforge.h";
pub(crate) const TOOLCHAIN_PATCH: &str = "toolchain.patch";

#[derive(Serialize)]
pub struct Manifest {
    pub config: String,
    pub instructions: Vec<ManifestEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub state: Vec<ManifestState>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<ManifestTable>,
    pub staging_opcode: Option<u8>,
    /// What the patched core reports; `None` if it has no register for that.
    pub signature: Option<u32>,
    pub lanes: usize,
    pub threads: usize,
    pub(crate) reference_core: bool,
    /// Whether there is a toolchain patch.
    pub toolchain: bool,
}

#[derive(Serialize)]
pub struct ManifestEntry {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub opcode: u8,
    pub unit: String,
    pub latency: u32,
    pub stalls: bool,
    pub inputs: usize,
    pub immediate: bool,
    pub writes_register: bool,
    /// The registers that it reads or writes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub state: Vec<&'static str>,
    /// Whether misoforge added it to save and restore state.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub swap: bool,
    pub form: BuiltFor,
    /// A digest of what it computes.
    pub expression: String,
    /// The names of its register forms.
    #[serde(skip)]
    pub forms: Vec<String>,
    /// With a toolchain patch: why plain C does not reach every form.
    #[serde(skip)]
    pub(crate) needs_intrinsic: Option<String>,
    /// Whether plain C reaches none.
    #[serde(skip)]
    pub(crate) is_intrinsic_only: bool,
}

#[derive(Serialize)]
pub struct ManifestState {
    pub name: &'static str,
    pub unit: String,
    pub bits: u8,
    pub signed: bool,
    pub initial: u64,
    /// Whether each lane has its own.
    pub in_lanes: bool,
}

#[derive(Serialize)]
pub struct ManifestTable {
    pub name: &'static str,
    pub entries: usize,
    pub bits: u8,
}

impl ManifestState {
    pub(crate) fn all(extension: &Extension) -> Vec<Self> {
        let entry = |(state, unit): (State, &Unit)| ManifestState {
            name: state.name(),
            unit: unit.name.clone(),
            bits: state.width(),
            signed: state.is_signed(),
            initial: state.initial(),
            in_lanes: unit.has_state_in_lanes(),
        };
        extension.states().map(entry).collect()
    }
}

impl ManifestTable {
    pub(crate) fn all(extension: &Extension) -> Vec<Self> {
        let entry = |table: Table| ManifestTable {
            name: table.name(),
            entries: table.values().len(),
            bits: table.width(),
        };
        extension.tables().into_iter().map(entry).collect()
    }
}

impl Manifest {
    /// That of each instruction's unit.
    pub fn latencies(&self) -> Vec<u32> {
        self.instructions.iter().map(|each| each.latency).collect()
    }

    pub(crate) fn to_facts(&self) -> Map<String, Value> {
        serde_json::json!(self)
            .as_object()
            .cloned()
            .unwrap_or_default()
    }
}
