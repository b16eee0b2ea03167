//! Turns an extension and its datapaths into text.

pub mod datapath;
mod design;
pub mod file_list;
pub mod header;
pub mod isa_doc;
pub mod manifest;
pub mod tablegen;
pub mod unit;
pub mod vivado;

pub use design::{BuiltUnit, Design, Staging, UnitNames};

/// A user's text on one line, fit to stand in a comment of SystemVerilog, C or TableGen. It must
/// not come first in the comment, where tools look for pragmas.
pub fn comment(text: &str) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let mut line = itertools::join(words, " ")
        .replace("*/", "* /")
        .replace("/*", "/ *")
        .replace("??/", "?? /");
    // In C, a backslash at the end takes the next line into the comment.
    if line.ends_with('\\') {
        line.push('.');
    }
    line
}

/// The width of the port by which a unit tells its datapath which instruction to compute.
fn op_bits(unit: &crate::extension::Unit) -> usize {
    crate::datapath::bits::index_width(unit.instructions.len()).max(1)
}

/// An instruction's label in its unit's `op_e`. The names of instructions differ in more than case.
fn op_label(instruction: &crate::extension::Instruction) -> String {
    format!("OP_{}", instruction.name.to_uppercase())
}

fn aligned_op_labels(unit: &crate::extension::Unit) -> Vec<String> {
    let labels = unit.instructions.iter().map(op_label);
    let width = labels.clone().map(|label| label.len()).max().unwrap_or(0);
    labels.map(|label| format!("{label:width$}")).collect()
}
