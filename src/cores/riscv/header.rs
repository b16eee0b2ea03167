//! `include/misoforge.h`: inline assembly for gcc and clang on RV32, and portable C elsewhere.

use askama::Template;
use itertools::Itertools;

use super::Interface;
use super::encoding::{ENABLE_BIT, Encoding, Encodings, Form, SHORT_IMMEDIATES, enabling};
use crate::extension::{Instruction, Swap, hex};
use crate::header::{Model, Support};
use crate::host::Result;
use crate::llvm::function::KEEPS_STATE;
use crate::rtl::comment;

#[derive(Template)]
#[template(path = "riscv/misoforge.h", escape = "none")]
struct Header<'a> {
    encodings: &'a Encodings<'a>,
    support: Support,
    entries: Vec<(&'a Instruction, Model)>,
}

pub(super) fn render(encodings: &Encodings) -> Result<String> {
    let mut support = Support::new(encodings.extension);
    let all = encodings.extension.instructions();
    let entries = all.map(|each| (each, Model::new(each, &mut support)));
    let header = Header {
        encodings,
        entries: entries.collect(),
        support,
    };
    Ok(header.render()? + "\n")
}

pub(super) fn result_type(instruction: &Instruction) -> &'static str {
    match instruction.writes_register() {
        true => "uint32_t",
        false => "void",
    }
}

pub(super) fn parameters(instruction: &Instruction) -> String {
    let declare = |name| format!("{} {name}", if name == "imm" { "int" } else { "uint32_t" });
    match instruction.inputs() {
        0 => "void".to_owned(),
        _ => instruction
            .input_names()
            .into_iter()
            .map(declare)
            .join(", "),
    }
}

impl Header<'_> {
    /// The `__asm__` statement of one encoding, with the C expression of each input.
    fn statement(&self, encoding: &Encoding, inputs: &[&str]) -> String {
        let writes = encoding.writes_register();
        let (mut places, mut operands) = (Vec::new(), Vec::new());
        for (index, input) in inputs.iter().enumerate() {
            let number = index + usize::from(writes);
            let (place, operand) = match encoding.form {
                Form::Immediate if index == 1 => ("%", format!("\"i\"({input})")),
                Form::ShortImmediate if index == 1 => {
                    let (mark, bits) = (encoding.field(0), SHORT_IMMEDIATES.len() - 1);
                    ("%", format!("\"i\"({mark:#x} | ({input} & {bits:#x}))"))
                }
                _ if encoding.tied_input() == Some(index) => ("%", format!("\"0\"({input})")),
                // `J` and `z` make a zero `x0`.
                _ => ("%z", format!("\"rJ\"({input})")),
            };
            places.push(format!("{place}{number}"));
            operands.push(operand);
        }
        let is_pure = encoding.instruction().is_some_and(|it| !it.has_effects());
        format!(
            "__asm__{}(\"{}\" : {} : {});",
            if is_pure { "" } else { " __volatile__" },
            (self.encodings.assembly(encoding, "%0", &places)).join("\\n\\t"),
            if writes {
                "\"=r\"(misoforge_result)"
            } else {
                ""
            },
            operands.join(", ")
        )
    }

    /// Those of an instruction's encodings. With `imm`, they are part of a macro.
    fn statements(&self, instruction: &Instruction) -> Vec<String> {
        let inputs = match instruction.immediate {
            true => vec!["misoforge_a", "MISOFORGE_IMM(imm)"],
            false => instruction.input_names(),
        };
        let all = self.encodings.of(instruction);
        all.map(|each| self.statement(each, &inputs)).collect()
    }

    /// Each swap, with where its words start in the context.
    fn swaps(&self) -> Vec<(&str, Swap, usize)> {
        let placed = self.encodings.swaps().scan(0, |next, (encoding, swap)| {
            let start = std::mem::replace(next, *next + swap.words + swap.staged);
            Some((encoding.name(), swap, start))
        });
        placed.collect()
    }

    /// The statement that keeps `cc`'s objects from setting the state again, if `instruction` needs one.
    fn keeping(&self, instruction: &Instruction) -> &'static str {
        match self.encodings.extension.uses_variables(instruction) {
            true => "MISOFORGE_KEEP_STATE; ",
            false => "",
        }
    }

    fn signature_statement(&self) -> String {
        self.statement(self.encodings.signature(), &[])
    }

    /// Stages what `swap`, whose words lie from `start`, has saved.
    fn restage(&self, start: &usize, swap: &Swap) -> String {
        let words = (start + swap.words..)
            .take(swap.staged)
            .map(|at| format!("context->words[{at}]"));
        let words = words.collect_vec();
        let words = words.iter().map(String::as_str).collect_vec();
        let stage = self.encodings.stage();
        stage.map_or(String::new(), |stage| self.statement(stage, &words))
    }
}
