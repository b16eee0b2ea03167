//! `isa.md`: the programmer's reference for an extension.

use askama::Template;
use itertools::Itertools;

use super::header::prototype;
use crate::cores::nuplus::isa::{self, Isa, Operand, Reg};
use crate::cores::nuplus::tablegen::{Reach, Signature};
use crate::cores::nuplus::{BoundDesign, BuiltUnit};
use crate::extension::{Instruction, Unit, hex};
use crate::host::Result;

/// What the core's pipeline adds between an instruction and the next one that reads its result.
const ISSUE_TO_USE: u32 = 6;
const EXAMPLE_IMMEDIATE: i16 = -3;

#[derive(Template)]
#[template(path = "nuplus/isa.md", escape = "none")]
struct Page<'a> {
    design: &'a BoundDesign,
    entries: Vec<Entry<'a>>,
    staging: Vec<Example>,
}

struct Entry<'a> {
    instruction: &'a Instruction,
    unit: &'a Unit,
    built: &'a BuiltUnit,
    examples: Vec<Example>,
}

struct Example {
    form: String,
    assembly: String,
    word: String,
}

impl Example {
    fn new(isa: &Isa, form: String, instruction: isa::Instruction) -> Self {
        Self {
            form,
            assembly: isa.disassemble(instruction),
            word: hex(instruction.encode()),
        }
    }
}

fn register(vector: bool, index: u8) -> Reg {
    Reg { vector, index }
}

pub fn render(design: &BoundDesign) -> Result<String> {
    let isa = Isa::of(&design.extension);
    let example = |instruction: &Instruction, form: isa::RegisterForm| {
        let b = match instruction.inputs() {
            _ if instruction.immediate => Operand::Imm(EXAMPLE_IMMEDIATE),
            1 => Operand::Reg(Reg::s(0)),
            _ => Operand::Reg(register(form.b, 3)),
        };
        let (dst, a) = (register(form.dst, 1), register(form.a, 2));
        let word = isa::Instruction::Custom {
            opcode: instruction.opcode,
            dst,
            a,
            b,
        };
        Example::new(&isa, form.name_in(instruction), word)
    };
    let entries = design
        .each_instruction()
        .map(|(instruction, unit, built)| Entry {
            examples: isa::RegisterForm::all_of(instruction)
                .into_iter()
                .map(|form| example(instruction, form))
                .collect(),
            instruction,
            unit,
            built,
        });
    let staging = [false, true]
        .into_iter()
        .cartesian_product([false, true])
        .filter_map(|(c, d)| {
            let stage = isa.stage(register(c, 4), register(d, 5))?;
            Some(Example::new(&isa, String::new(), stage))
        });
    let page = Page {
        design,
        entries: entries.collect(),
        staging: staging.collect(),
    };
    Ok(page.render()? + "\n")
}

/// A user's text as one line of Markdown without markup.
fn prose(text: &str) -> String {
    let mut escaped = String::new();
    for (index, c) in text.split_whitespace().join(" ").chars().enumerate() {
        if "\\`*_[]<>|&~#$".contains(c) || index == 0 && c.is_ascii_punctuation() {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

impl Entry<'_> {
    fn arguments(&self) -> String {
        self.instruction.input_names().join(", ")
    }

    fn prototypes(&self) -> Vec<String> {
        Signature::all(self.instruction)
            .iter()
            .map(|signature| prototype(self.instruction, signature))
            .collect()
    }

    fn has_vectors(&self) -> bool {
        Signature::all(self.instruction)
            .iter()
            .any(Signature::on_vectors)
    }

    fn reach(&self) -> Reach {
        Reach::of(self.instruction)
    }
}
