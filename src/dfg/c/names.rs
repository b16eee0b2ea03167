//! The names that an expression can use without declaring them.

use std::ops::Range;

use itertools::Itertools;
use regex::regex;

use super::INPUTS;
use super::typed::Type;
use crate::dfg::{Op, SyntaxError, Width, mask};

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

/// The value and type of `true`, `false`, or a limit of <stdint.h> or <limits.h>.
pub(super) fn limit(name: &str) -> Option<(u64, Type)> {
    if let Some(truth) = ["false", "true"].iter().position(|&word| word == name) {
        return Some((truth as u64, Type::INT));
    }
    let pattern = regex!("^(U?)(INT(?:8|16|32|64)?|S?CHAR|SHRT|LLONG)_(MIN|MAX|BIT)$");
    let (_, [unsigned, stem, end]) = pattern.captures(name)?.extract();
    let signed = unsigned.is_empty();
    let bits: Width = match (stem, signed, end) {
        ("CHAR", true, "BIT") => return Some((8, Type::INT)),
        ("CHAR", true, _) | ("SCHAR", false, _) | (_, false, "MIN") | (_, _, "BIT") => return None,
        ("CHAR" | "SCHAR", ..) => 8,
        ("SHRT", ..) => 16,
        ("INT", ..) => 32,
        ("LLONG", ..) => 64,
        _ => stem["INT".len()..].parse().ok()?,
    };
    let most = mask(bits - u8::from(signed));
    let value = if end == "MAX" { most } else { !most };
    Some((value, Type::new(bits, signed).promoted()))
}

/// The error for a part of C that only a `function` can have.
pub(super) fn beyond_expr(feature: &str, span: Range<usize>) -> SyntaxError {
    SyntaxError::new(span, format!("`expr` has no {feature}")).help(
        "write a C function, and name it in place of `expr`: source = \"mine.c\", function = \"mine\"",
    )
}

pub(super) fn no_floats(span: Range<usize>) -> SyntaxError {
    SyntaxError::new(span, "an instruction has no floating point")
        .help("use fixed point: `a * 0.75` is `(uint64_t)a * 3 >> 2`")
}

/// The error for a word or symbol that starts what `expr` lacks.
pub(super) fn missing_feature(word: &str, span: Range<usize>) -> Option<SyntaxError> {
    let other_way = |way: &str, error: SyntaxError| {
        let help = format!("{way}; or {}", error.help.as_deref().unwrap_or_default());
        error.help(help)
    };
    Some(match word {
        "for" | "while" | "do" | "goto" => beyond_expr("loops", span),
        "if" | "else" | "switch" => {
            other_way("choose with `x ? y : z`", beyond_expr("branches", span))
        }
        "{" | "}" => other_way(
            "leave them out, and put an array in a [table.NAME]",
            beyond_expr("braces", span),
        ),
        "static" => other_way("declare a [state.NAME]", beyond_expr("`static`", span)),
        "struct" | "union" | "enum" | "typedef" | "void" => beyond_expr("types but integers", span),
        "return" => SyntaxError::new(span, "`expr` has no `return`")
            .help("leave the word out: the last expression is the result"),
        _ => return None,
    })
}

pub(crate) fn undeclared<'a>(
    name: &str,
    span: Range<usize>,
    variables: impl Iterator<Item = &'a str>,
) -> SyntaxError {
    if let Some(error) = missing_feature(name, span.clone()) {
        return error;
    }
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
