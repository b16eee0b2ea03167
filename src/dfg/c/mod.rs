//! `expr`: C's integer expressions, as gcc reads them with `-fwrapv`.

mod decided;
mod lex;
mod names;
mod parse;
pub mod print;
mod typed;

use serde::{Deserialize, Serialize};

use super::{Builder, Graph, Op, SyntaxError};
use typed::Type;

/// The names of the inputs, in order.
pub(crate) const INPUTS: [&str; 4] = ["a", "b", "c", "d"];
/// The bits of `imm`, which is signed.
pub(crate) const IMMEDIATE_BITS: u8 = 9;

/// The type of the elements that are packed into each 32-bit lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    U8,
    I8,
    U16,
    I16,
}

impl Element {
    fn c_type(self) -> Type {
        match self {
            Self::U8 => Type::new(8, false),
            Self::I8 => Type::new(8, true),
            Self::U16 => Type::new(16, false),
            Self::I16 => Type::new(16, true),
        }
    }

    pub fn c_name(self) -> String {
        self.c_type().to_string()
    }
}

pub struct Expression {
    /// 32 bits in and out, with packed elements expanded.
    pub graph: Graph,
    /// Whether the second input is `imm`.
    pub immediate: bool,
}

pub fn parse(text: &str, element: Option<Element>) -> Result<Expression, SyntaxError> {
    lex::with_lines_joined(text, |joined| parse_joined(joined, element))
}

fn parse_joined(text: &str, element: Option<Element>) -> Result<Expression, SyntaxError> {
    let tokens = lex::tokens(text)?;
    let element = element.map_or(Type::UNSIGNED, Element::c_type);
    let mut builder = Builder::new();
    let mut parts = Vec::new();
    let (mut immediate, mut is_sum) = (false, false);
    for offset in (0..32).step_by(element.bits.into()) {
        let parsed = parse::body(text, &tokens, &mut builder, element, offset)?;
        (immediate, is_sum) = (parsed.immediate, parsed.is_sum);
        let kept = Type::new(if is_sum { 32 } else { element.bits }, false);
        let cut = parsed.value.convert(&mut builder, kept);
        let part = cut.convert(&mut builder, Type::UNSIGNED).node;
        let in_place = is_sum || offset == 0;
        parts.push(if in_place {
            part
        } else {
            builder.with_constant(Op::Shl, part, offset.into())
        });
    }
    let join = if is_sum { Op::Add } else { Op::Or };
    let whole = parts[1..]
        .iter()
        .fold(parts[0], |so_far, &part| builder.binary(join, so_far, part));
    let root = if is_sum {
        builder.unary(Op::Sum, whole)
    } else {
        whole
    };
    Ok(Expression {
        graph: builder.finish(root),
        immediate,
    })
}
