//! Decode: the arms for the register and immediate formats.

use crate::host::Result;
use crate::verilog::{Parsed, Spot, Syntax, identifiers};

pub(crate) struct Decode {
    /// The variable that the arms fill in.
    pub decoded: String,
    /// The end of each arm, where an assignment overrides the stock choice of pipe.
    pub register_arm: Spot,
    pub immediate_arm: Spot,
}

impl Decode {
    pub fn find(file: &Parsed) -> Result<Self> {
        let module = file.module("decode")?;
        let arm = |pattern: &str, format: &str| {
            let matches = |item: &Syntax| {
                item.child("case_item_expression")
                    .is_some_and(|label| bits(label.text()) == pattern)
            };
            let sought = format!("the case arm `8'b{pattern}` of the {format} format");
            let item = module.one(module.all("case_item").filter(matches), &sought)?;
            let block = item
                .first("seq_block")
                .filter(|block| block.span().end == item.span().end);
            block.ok_or_else(|| item.missing(&format!("the `begin` and `end` of {sought}")))
        };
        let (register, immediate) = (arm("00??????", "RR")?, arm("010?????", "RI")?);
        let selects_pipe = register
            .assignments()
            .find(|assignment| identifiers(assignment.target.text()).nth(1) == Some("pipe_sel"));
        let decoded =
            selects_pipe.and_then(|assignment| identifiers(assignment.target.text()).next());
        let end_of = |block: Syntax| {
            let parts = block.children();
            let last = parts
                .iter()
                .rfind(|part| part.kind() == "statement_or_null");
            block
                .child("end")
                .zip(last)
                .map(|(end, &last)| end.before(last))
                .ok_or_else(|| block.missing("the statements of this arm"))
        };
        Ok(Self {
            decoded: decoded
                .ok_or_else(|| register.missing("an assignment to `pipe_sel` in the RR arm"))?
                .to_owned(),
            register_arm: end_of(register)?,
            immediate_arm: end_of(immediate)?,
        })
    }
}

/// The digits of a binary literal, with `?` for each wildcard.
fn bits(literal: &str) -> String {
    let digits = literal
        .to_ascii_lowercase()
        .split_once("'b")
        .map(|(_, digits)| digits.replace(['z', 'x'], "?"));
    digits
        .unwrap_or_default()
        .replace(|c: char| c == '_' || c.is_whitespace(), "")
}
