//! From a description to a checked [`Extension`], with its opcodes allocated.

mod check;
mod claims;
mod config;
pub(crate) mod function;
mod history;
mod instruction;
mod manifest;
mod opcodes;
mod request;
mod restate;
mod room;
mod storage;
mod succession;
mod swap;
mod tables;
mod values;

use std::ops::Range;
use std::path::PathBuf;

use itertools::Itertools;

pub use config::Config;
pub use function::Function;
pub(crate) use history::History;
pub(crate) use manifest::{HEADER, MANIFEST, Manifest, ManifestEntry, TOOLCHAIN_PATCH};
pub(crate) use restate::Restated;
pub use room::Room;
pub use swap::Swap;
pub(crate) use tables::Tables;
pub use tables::{BuiltFor, Lanes};
pub(crate) use values::{Operands, Test, state_lanes};
pub use values::{hex, parse_lanes, parse_numbers};

use crate::dfg::c::{Element, INPUTS};
use crate::dfg::{Graph, State, Table, postfix};
use crate::host::{Error, Source, digest};

pub(crate) const MAX_LATENCY: u32 = 64;
/// The instruction that carries the inputs for which another has no register field.
pub(crate) const STAGE_MNEMONIC: &str = "stage";

#[derive(Clone, Debug)]
pub struct Extension {
    /// The config's file name without its extension.
    pub name: String,
    /// Whether the config is postfix lines, whose instructions are named by their line numbers.
    pub(crate) is_numbered: bool,
    /// In the order of their first instructions.
    pub units: Vec<Unit>,
    /// Present if an instruction is staged.
    pub(crate) staging: Option<Opcode>,
    /// What is still free beside it.
    room: Room,
    /// Where the config turns repairs off, if it does.
    pub(crate) repairs_declined: Option<Place>,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub name: String,
    /// Where the unit is first named.
    pub place: Place,
    pub latency: Option<(u32, Place)>,
    pub(crate) clock_budget: Option<(f64, Place)>,
    pub handwritten: Option<Handwritten>,
    pub instructions: Vec<Instruction>,
}

/// The user's own datapath module.
#[derive(Clone, Debug)]
pub struct Handwritten {
    pub path: PathBuf,
    pub text: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub name: String,
    /// Where its name stands.
    pub place: Place,
    /// What stands for it in a history, in place of its name.
    pub id: Option<String>,
    pub description: Option<String>,
    /// The `expr` or `rpn` as the user wrote it, or the signature and place of its function.
    pub text: String,
    pub is_postfix: bool,
    pub function: Option<Function>,
    pub element: Option<Element>,
    /// 32 bits in and out, besides its state.
    pub graph: Graph,
    /// Whether the second input is `imm`.
    pub immediate: bool,
    /// Whether `c`, and perhaps `d`, come from the staging registers.
    pub staged: bool,
    pub form: BuiltFor,
    pub opcode: u8,
    pub pinned: bool,
    /// They run in order, from a reset.
    pub tests: Vec<Test>,
    /// Set for the instruction that misoforge adds to save and restore state.
    pub swap: Option<Swap>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Opcode {
    pub value: u8,
    pub pinned: bool,
}

/// A place in the config, for the errors of later steps.
#[derive(Clone, Debug)]
pub struct Place {
    source: Source,
    span: Range<usize>,
}

impl Place {
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.source, self.span.clone())
    }
}

impl Extension {
    /// Every instruction, in the order of the file, and then the swaps.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> + Clone {
        let mut all: Vec<_> = self
            .units
            .iter()
            .flat_map(|unit| &unit.instructions)
            .collect();
        all.sort_by_key(|each| (each.swap.is_some(), each.place.span.start));
        all.into_iter()
    }

    /// The index of the unit that has one of its instructions.
    pub(crate) fn unit_index(&self, instruction: &Instruction) -> usize {
        let holds = |unit: &Unit| (unit.instructions.iter()).any(|it| it.name == instruction.name);
        (self.units.iter().position(holds)).expect("every instruction is in a unit")
    }

    pub(crate) fn unit_of(&self, instruction: &Instruction) -> &Unit {
        &self.units[self.unit_index(instruction)]
    }

    pub(crate) fn room_left(&self) -> &Room {
        &self.room
    }

    /// Every register, with its unit.
    pub(crate) fn states(&self) -> impl Iterator<Item = (State, &Unit)> {
        let units = self.units.iter();
        units.flat_map(|unit| unit.states().into_iter().map(move |state| (state, unit)))
    }

    pub(crate) fn tables(&self) -> Vec<Table> {
        let all = self.instructions().flat_map(|each| each.graph.tables());
        all.unique().collect()
    }

    pub fn staging_opcode(&self) -> Option<u8> {
        self.staging.map(|opcode| opcode.value)
    }

    /// A digest of what each opcode means. It is never 0, which a stock core reports.
    ///
    /// Built cores and programs hold it, so it must not change between releases.
    pub fn signature(&self) -> u32 {
        let meaning = |each: &Instruction| {
            let form = match each.form {
                BuiltFor::Both => "both",
                BuiltFor::Vector => "vector",
                BuiltFor::Scalar => "scalar",
            };
            let source = if each.immediate { "imm" } else { "reg" };
            format!("{} {form} {source} {}\n", each.opcode, each.digest())
        };
        let staging = self
            .staging_opcode()
            .map(|opcode| format!("{opcode} stage\n"));
        let mut lines: Vec<_> = self.instructions().map(meaning).chain(staging).collect();
        lines.sort();
        (xxhash_rust::xxh3::xxh3_64(lines.concat().as_bytes()) as u32).max(1)
    }
}

impl Unit {
    /// Its registers, in the order of their names.
    pub fn states(&self) -> Vec<State> {
        let all = self.instructions.iter().flat_map(|it| it.graph.states());
        all.sorted().dedup().collect()
    }

    /// Whether each lane has its own state. Otherwise only lane 0 has any.
    pub fn has_state_in_lanes(&self) -> bool {
        let mut instructions = self.instructions.iter();
        instructions.any(|each| each.graph.has_state() && each.form != BuiltFor::Scalar)
    }
}

impl Instruction {
    /// The function whose calls become it. A call is scalar code, so it stays if there is only a vector form.
    pub(crate) fn replaced_function(&self) -> Option<&function::Function> {
        self.function
            .as_ref()
            .filter(|_| self.form != BuiltFor::Vector)
    }

    /// The number of sources that a program gives it, an immediate included. A swap also reads
    /// the staging registers, as they are.
    pub fn inputs(&self) -> usize {
        match self.swap {
            Some(_) => Swap::INPUTS,
            None => self.graph.source_count(self.immediate),
        }
    }

    pub fn writes_register(&self) -> bool {
        self.graph.result().is_some()
    }

    /// Whether a compiler must keep each use, in its order among those of such instructions.
    pub fn has_effects(&self) -> bool {
        self.swap.is_some() || self.graph.has_state()
    }

    /// What each source is called in an expression.
    pub(crate) fn input_names(&self) -> Vec<&'static str> {
        if self.immediate {
            vec![INPUTS[0], "imm"]
        } else {
            INPUTS[..self.inputs()].to_vec()
        }
    }

    /// Tells whether what it computes has changed. Manifests store it.
    pub(crate) fn digest(&self) -> String {
        digest(postfix::print(&self.graph).as_bytes())
    }
}
