//! `include/misoforge.h`: the intrinsics, and portable C for compilers without them.

use askama::Template;
use itertools::Itertools;

use crate::cores::nuplus::isa::{VECTOR_SUFFIX, control};
use crate::cores::nuplus::tablegen::{OperandKind, Signature, fingerprint};
use crate::dfg::mask;
use crate::extension::{BuiltFor, Extension, Instruction, STAGE_MNEMONIC, Swap, hex};
use crate::header::{Model, Support, unsigned_type};
use crate::host::Result;
use crate::llvm::function::KEEPS_STATE;
use crate::rtl::comment;

#[derive(Template)]
#[template(path = "nuplus/header/misoforge.h", escape = "none")]
struct Header<'a> {
    extension: &'a Extension,
    lanes: usize,
    fingerprint: String,
    core_signature: Option<u32>,
    support: Support,
    entries: Vec<Entry<'a>>,
    swaps: Vec<Saved<'a>>,
}

/// A swap instruction, and so a part of `misoforge_context`.
struct Saved<'a> {
    name: &'a str,
    words: Swap,
    /// Its widest form.
    kind: OperandKind,
}

impl<'a> Saved<'a> {
    fn of(instruction: &'a Instruction) -> Option<Self> {
        Some(Saved {
            name: &instruction.name,
            words: instruction.swap?,
            kind: OperandKind::of(instruction.form != BuiltFor::Scalar),
        })
    }
}

impl Header<'_> {
    const SIGNATURE_REGISTER: u32 = control::SIGNATURE;

    fn mask_type(&self) -> &'static str {
        unsigned_type(if self.lanes > 32 { 64 } else { 32 })
    }

    fn has_effects(&self) -> bool {
        self.extension.instructions().any(Instruction::has_effects)
    }

    fn has_context_in_lanes(&self) -> bool {
        self.swaps.iter().any(|swap| swap.kind.is_vector())
    }

    fn all_lanes(&self) -> String {
        format!("{:#x}u", mask(self.lanes.max(32) as u8))
    }
}

/// `core_signature` is what the patched core reports, if anything.
pub fn render(extension: &Extension, lanes: usize, core_signature: Option<u32>) -> Result<String> {
    let mut support = Support::new(extension);
    let entry = |instruction| Entry {
        instruction,
        signatures: Signature::all(instruction),
        model: Model::new(instruction, &mut support),
    };
    let entries = extension.instructions().map(entry).collect();
    Ok(Header {
        extension,
        lanes,
        fingerprint: fingerprint(extension),
        core_signature,
        support,
        entries,
        swaps: extension.instructions().filter_map(Saved::of).collect(),
    }
    .render()?
        + "\n")
}

/// The name of the intrinsic for one mix of operands.
pub fn specific_name(instruction: &Instruction, signature: &Signature) -> String {
    let tier = if instruction.staged { "misoc" } else { "misoi" };
    format!("{tier}_{}_{}", instruction.name, signature.letters())
}

pub(crate) fn prototype(instruction: &Instruction, signature: &Signature) -> String {
    let name = specific_name(instruction, signature);
    let parameters = parameters(instruction, signature);
    format!("{} {name}({parameters})", signature.c_result())
}

fn parameters(instruction: &Instruction, signature: &Signature) -> String {
    if signature.sources.is_empty() {
        return "void".to_owned();
    }
    let names = instruction.input_names();
    signature
        .sources
        .iter()
        .zip(names)
        .map(|(kind, name)| format!("{} {name}", kind.c_type()))
        .join(", ")
}

/// Bit `n` is set if source `n` is a vector.
fn vector_bits(signature: &Signature) -> usize {
    signature
        .sources
        .iter()
        .positions(|kind| kind.is_vector())
        .map(|input| 1 << input)
        .sum()
}

/// Converts a macro's argument for the form that takes only vectors.
fn widened(input: &str) -> String {
    match input {
        "imm" => format!("MISOFORGE_IMM({input})"),
        _ => format!("misoforge_widen({input})"),
    }
}

struct Entry<'a> {
    instruction: &'a Instruction,
    signatures: Vec<Signature>,
    model: Model,
}

/// The signatures that one builtin serves.
struct Group<'a> {
    signatures: &'a [Signature],
}

impl Group<'_> {
    /// The signature of the builtin itself.
    fn base(&self) -> &Signature {
        &self.signatures[self.signatures.len() - 1]
    }
}

impl Entry<'_> {
    fn groups(&self) -> Vec<Group<'_>> {
        let groups = self
            .signatures
            .chunk_by(|x, y| x.on_vectors() == y.on_vectors());
        groups.map(|signatures| Group { signatures }).collect()
    }

    fn scalar(&self) -> Option<&Signature> {
        self.signatures
            .iter()
            .find(|signature| !signature.on_vectors())
    }

    fn specific(&self, signature: &Signature) -> String {
        specific_name(self.instruction, signature)
    }

    fn inputs(&self) -> Vec<&'static str> {
        self.instruction.input_names()
    }

    fn arguments(&self) -> String {
        self.inputs().join(", ")
    }

    fn parameters(&self, signature: &Signature) -> String {
        parameters(self.instruction, signature)
    }

    /// [`Self::parameters`] after a comma, if there are any.
    fn more_parameters(&self, signature: &Signature) -> String {
        match signature.sources[..] {
            [] => String::new(),
            _ => format!(", {}", self.parameters(signature)),
        }
    }

    /// [`Self::arguments`] after a comma, if there are any.
    fn more_arguments(&self) -> String {
        self.inputs().iter().flat_map(|name| [", ", name]).collect()
    }

    /// `return`, if the instruction has a result.
    fn returning(&self) -> &'static str {
        if self.instruction.writes_register() {
            "return "
        } else {
            ""
        }
    }

    fn broadcast_arguments(&self, signature: &Signature) -> String {
        let argument = |(name, &kind): (&str, &OperandKind)| match kind {
            OperandKind::Scalar if signature.on_vectors() => format!("misovec_splat({name})"),
            _ => name.to_owned(),
        };
        self.inputs()
            .into_iter()
            .zip(&signature.sources)
            .map(argument)
            .join(", ")
    }

    /// A model that works across lanes takes whole vectors.
    fn model_parameters(&self) -> String {
        let across = self.instruction.graph.crosses_lanes();
        let widest = &self.signatures[self.signatures.len() - 1];
        let parameter = |(&kind, name): (&OperandKind, &str)| match kind {
            OperandKind::Vector if !across => format!("uint32_t {name}"),
            _ => format!("{} {name}", kind.c_type()),
        };
        let inputs = widest.sources.iter().zip(self.inputs()).map(parameter);
        self.with_lane(inputs, "uint32_t lane")
    }

    fn lane_arguments(&self) -> String {
        let across = self.instruction.graph.crosses_lanes();
        let in_lane = |name: &str| match name {
            _ if across || name == "imm" => name.to_owned(),
            _ => format!("{name}[lane]"),
        };
        self.with_lane(self.inputs().into_iter().map(in_lane), "lane")
    }

    fn scalar_arguments(&self) -> String {
        self.with_lane(self.inputs().into_iter().map(str::to_owned), "0u")
    }

    fn with_lane(&self, inputs: impl Iterator<Item = String>, lane: &str) -> String {
        let lane = self.model.reads_lane.then(|| lane.to_owned());
        inputs.chain(lane).join(", ")
    }

    /// The vector form as the body of a C string. `%0` keeps the mask register, and `%1` is the
    /// result if there is one. The mask and the sources follow.
    fn masked_assembly(&self) -> String {
        let instruction = self.instruction;
        let mask = 1 + usize::from(instruction.writes_register());
        let operand = |number| format!("%{number}");
        let sources = (mask + 1..).take(instruction.inputs()).map(operand);
        let sources = sources.collect_vec();
        let own = (1..mask)
            .map(operand)
            .chain(sources.iter().take(2).cloned());
        let name = instruction.name.to_lowercase();
        let own = match own.collect_vec().join(", ") {
            operands if operands.is_empty() => name + VECTOR_SUFFIX,
            operands => format!("{name} {operands}"),
        };
        let last = sources.last().zip(sources.get(2));
        let stage = last.map(|(d, c)| format!("{STAGE_MNEMONIC} {c}, {d}"));
        let set = ["move_i32 %0, rm".into(), format!("and_i32 rm, %0, %{mask}")];
        let rest = [own, "move_i32 rm, %0".into()];
        set.into_iter().chain(stage).chain(rest).join("\\n\\t")
    }
}
