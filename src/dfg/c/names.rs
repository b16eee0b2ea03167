//! The names that an expression can use without declaring them.

use std::ops::Range;

use itertools::Itertools;

use super::INPUTS;
use crate::dfg::{Op, SyntaxError};

/// `min` and `max` become unsigned with their operands.
const FUNCTIONS: [(&str, Op); 10] = [
    ("rotl", Op::RotL),
    ("rotr", Op::RotR),
    ("clz", Op::Clz),
    ("ctz", Op::Ctz),
    ("popcount", Op::Popcount),
    ("bswap", Op::BSwap),
    ("bitrev", Op::BitRev),
    ("min", Op::SMin),
    ("max", Op::SMax),
    ("abs", Op::Abs),
];
const KEYWORDS: [&str; 3] = ["sum", "imm", "lane"];

fn besides_inputs<'a>() -> impl Iterator<Item = &'a str> {
    FUNCTIONS.map(|(name, _)| name).into_iter().chain(KEYWORDS)
}

pub(crate) fn is_built_in(name: &str) -> bool {
    INPUTS.contains(&name) || besides_inputs().contains(&name)
}

pub fn function(name: &str) -> Option<Op> {
    let (_, op) = FUNCTIONS.into_iter().find(|&(own, _)| own == name)?;
    Some(op)
}

pub(crate) fn undeclared<'a>(
    name: &str,
    span: Range<usize>,
    variables: impl Iterator<Item = &'a str>,
) -> SyntaxError {
    let is_close = |known: &&str| {
        known.len() > 1 && name.len() < 32 && strsim::damerau_levenshtein(known, name) == 1
    };
    let help = match besides_inputs().chain(variables).filter(is_close).min() {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!(
            "the inputs are a, b, c and d; the other names are {}",
            besides_inputs().join(", ")
        ),
    };
    SyntaxError::new(span, format!("`{name}` is not declared")).help(help)
}
