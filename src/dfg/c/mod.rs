//! `expr`: C's integer expressions, as gcc reads them with `-fwrapv`.

mod decided;
mod lex;
mod names;
mod parse;
pub mod print;
mod scope;
mod statement;
mod typed;

use serde::{Deserialize, Serialize};

use super::{Builder, Graph, Op, SyntaxError};
pub use scope::Scope;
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

/// What the config says of an expression.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub element: Option<Element>,
    /// Whether only the scalar form is built. `sum` then adds the elements of one register.
    pub scalar: bool,
    pub scope: &'a Scope,
}

impl Context<'_> {
    fn element_type(self) -> Type {
        self.element.map_or(Type::UNSIGNED, Element::c_type)
    }
}

/// An expression without tables or state.
pub fn parse(text: &str, element: Option<Element>) -> Result<Expression, SyntaxError> {
    let context = Context {
        element,
        scalar: false,
        scope: &Scope::default(),
    };
    parse_in(text, context)
}

pub fn parse_in(text: &str, context: Context) -> Result<Expression, SyntaxError> {
    lex::with_lines_joined(text, |joined| parse_joined(joined, context))
}

fn parse_joined(text: &str, context: Context) -> Result<Expression, SyntaxError> {
    let tokens = lex::tokens(text)?;
    let element = context.element_type();
    let mut builder = Builder::new();
    let mut parts = Vec::new();
    let mut body = parse::Body::default();
    for offset in (0..32).step_by(element.bits.into()) {
        body = parse::body(text, &tokens, &mut builder, context, offset, &body)?;
        let Some(value) = body.value else { continue };
        let is_whole = body.is_sum || !body.totals.is_empty();
        let kept = Type::new(if is_whole { 32 } else { element.bits }, false);
        let cut = value.convert(&mut builder, kept);
        let part = cut.convert(&mut builder, Type::UNSIGNED).node;
        // A scalar sum is complete only at the last element.
        if !body.totals.is_empty() {
            parts.clear();
        }
        parts.push(if is_whole || offset == 0 {
            part
        } else {
            builder.with_constant(Op::Shl, part, offset.into())
        });
    }
    let join = if body.is_sum { Op::Add } else { Op::Or };
    let whole = (parts.into_iter()).reduce(|so_far, part| builder.binary(join, so_far, part));
    let result = whole.map(|whole| match body.is_sum {
        true => builder.unary(Op::Sum, whole),
        false => whole,
    });
    let root = builder.with_updates(result, body.state);
    let graph = builder.finish(root);
    let error = |message| SyntaxError::new(0..text.len(), message);
    if body.is_sum && graph.has_state() {
        return Err(error("a sum over the lanes cannot go with state")
            .help("let each lane keep its own total: `acc += a * b;`"));
    }
    if result.is_none() && !graph.has_state() {
        return Err(error("this has no result, and leaves the state as it is")
            .help("end with the value for the destination register"));
    }
    Ok(Expression {
        graph,
        immediate: body.immediate,
    })
}
