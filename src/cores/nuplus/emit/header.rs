//! `include/misoforge.h`: the intrinsics, and portable C for compilers without them.

use askama::Template;
use itertools::Itertools;

use crate::cores::nuplus::isa::control;
use crate::cores::nuplus::tablegen::{OperandKind, Signature, fingerprint};
use crate::dfg::mask;
use crate::extension::{Extension, Instruction, STAGE_MNEMONIC, hex};
use crate::header::{Model, Support, unsigned_type};
use crate::host::Result;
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
}

impl Header<'_> {
    const SIGNATURE_REGISTER: u32 = control::SIGNATURE;

    fn mask_type(&self) -> &'static str {
        unsigned_type(if self.lanes > 32 { 64 } else { 32 })
    }

    fn all_lanes(&self) -> String {
        format!("{:#x}u", mask(self.lanes.max(32) as u8))
    }
}

/// `core_signature` is what the patched core reports, if anything.
pub fn render(extension: &Extension, lanes: usize, core_signature: Option<u32>) -> Result<String> {
    let mut support = Support::default();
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
    format!("{} {name}({parameters})", signature.result.c_type())
}

fn parameters(instruction: &Instruction, signature: &Signature) -> String {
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

    /// A model that works across lanes takes whole vectors, and the lane to compute.
    fn model_parameters(&self) -> String {
        let widest = &self.signatures[self.signatures.len() - 1];
        if self.instruction.graph.crosses_lanes() {
            return self.parameters(widest) + ", uint32_t lane";
        }
        let lane = |&kind: &OperandKind| match kind {
            OperandKind::Vector => OperandKind::Scalar,
            _ => kind,
        };
        self.parameters(&Signature {
            result: OperandKind::Scalar,
            sources: widest.sources.iter().map(lane).collect(),
        })
    }

    fn lane_arguments(&self) -> String {
        if self.instruction.graph.crosses_lanes() {
            return self.arguments() + ", lane";
        }
        let in_lane = |name: &str| match name {
            "imm" => name.to_owned(),
            _ => format!("{name}[lane]"),
        };
        self.inputs().into_iter().map(in_lane).join(", ")
    }

    /// The body of a C string, with the result as `%0` and the sources from `%3`.
    fn sum_assembly(&self) -> String {
        let sources = (3..3 + self.instruction.inputs())
            .map(|operand| format!("%{operand}"))
            .collect_vec();
        let own = format!(
            "{} %0, {}",
            self.instruction.name.to_lowercase(),
            sources.iter().take(2).join(", ")
        );
        match &sources[..] {
            [_, _, c, ..] => format!(
                "{STAGE_MNEMONIC} {c}, {}\\n\\t{own}",
                sources[sources.len() - 1]
            ),
            _ => own,
        }
    }
}
