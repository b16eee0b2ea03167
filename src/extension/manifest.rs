//! What manifest.json says of an extension.

use serde::Serialize;
use serde_json::{Map, Value};

use super::BuiltFor;

/// The record of an output folder of `gen`.
pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const HEADER: &str = "include/misoforge.h";
pub(crate) const TOOLCHAIN_PATCH: &str = "toolchain.patch";

#[derive(Serialize)]
pub struct Manifest {
    pub config: String,
    pub instructions: Vec<ManifestEntry>,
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
