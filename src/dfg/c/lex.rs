//! Splits an expression into tokens.

use std::ops::Range;

use regex::regex;

use super::names;
use super::typed::Type;
use crate::dfg::{SyntaxError, mask};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TokenKind {
    Word,
    Number(u64, Type),
    Symbol,
    End,
}

#[derive(Clone)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub span: Range<usize>,
}

/// Longest first. C reads `++` and `--` as one token, so `a--b` is no subtraction.
const SYMBOLS: [&str; 44] = [
    "<<=", ">>=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "{", "}", "<<", ">>", "<=", ">=",
    "==", "!=", "&&", "||", "++", "--", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">",
    "?", ":", "(", ")", "[", "]", ",", ";", "=", ".",
];

/// C first joins each line that ends in a backslash to the next, also inside a comment or a token.
/// An error of `read` is moved to its place in `text`.
pub(crate) fn with_lines_joined<T>(
    text: &str,
    read: impl FnOnce(&str) -> Result<T, SyntaxError>,
) -> Result<T, SyntaxError> {
    let joints = regex!(r"\\[ \t]*(?:\r\n|\r|\n)");
    read(&joints.replace_all(text, "")).map_err(|mut error| {
        for joint in joints.find_iter(text) {
            let Range { start, end } = &mut error.span;
            *end += joint.len() * usize::from(joint.start() < *end || joint.start() <= *start);
            *start += joint.len() * usize::from(joint.start() <= *start);
        }
        error
    })
}

pub(crate) fn tokens(text: &str) -> Result<Vec<Token>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let error = |length, message: String| SyntaxError::new(start..start + length, message);
        let run = |part: fn(char) -> bool| rest.find(|c| !part(c)).unwrap_or(rest.len());
        let (kind, length) = if first.is_whitespace() {
            (None, first.len_utf8())
        } else if rest.starts_with("//") {
            (None, run(|c| c != '\n' && c != '\r'))
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let unended = || error(2, "this comment has no end".into());
            (None, comment.find("*/").ok_or_else(unended)? + 4)
        } else if first.is_ascii_digit() {
            let length = run(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
            let kind = number(&rest[..length], start..start + length)?;
            (Some(kind), length)
        } else if first.is_ascii_alphabetic() || first == '_' {
            let length = run(|c| c.is_ascii_alphanumeric() || c == '_');
            (Some(TokenKind::Word), length)
        } else if first == '\'' {
            let (value, length) = character(rest).ok_or_else(|| {
                error(1, "this is not a character constant".into())
                    .help("write one ASCII character, as in '0'")
            })?;
            (Some(TokenKind::Number(value.into(), Type::INT)), length)
        } else if let Some(symbol) = SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol)) {
            (Some(TokenKind::Symbol), symbol.len())
        } else if first == '#' {
            return Err(names::beyond_expr("macros", start..start + 1));
        } else {
            let message = format!("{first:?} is no part of a C expression");
            return Err(error(first.len_utf8(), message));
        };
        tokens.extend(kind.map(|kind| Token {
            kind,
            span: start..start + length,
        }));
        start += length;
    }
    let end = tokens.last().map_or(0..0, |last: &Token| last.span.clone());
    tokens.push(Token {
        kind: TokenKind::End,
        span: end,
    });
    Ok(tokens)
}

/// The value and length of a constant such as `'a'` or `'\n'`. Above 127 its sign is not fixed.
fn character(text: &str) -> Option<(u8, usize)> {
    let earliest = if text.starts_with("'\\") { 3 } else { 2 };
    let end = earliest + text.get(earliest..)?.find('\'')?;
    let value = match &text.as_bytes()[1..end] {
        [b'\\', b'x', ..] => u8::from_str_radix(&text[3..end], 16).ok()?,
        [b'\\', b'0'..=b'7', rest @ ..] if rest.len() < 3 => {
            u8::from_str_radix(&text[2..end], 8).ok()?
        }
        [b'\\', escape] => {
            b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[b"abfnrtv\\'\"?".iter().position(|c| c == escape)?]
        }
        &[plain] if plain != b'\'' => plain,
        _ => return None,
    };
    value.is_ascii().then_some((value, end + 1))
}

fn number(text: &str, span: Range<usize>) -> Result<TokenKind, SyntaxError> {
    let error = |message: String| SyntaxError::new(span.clone(), message);
    if regex!(r"^[0-9]+(\.|[eE][0-9]*[fF]?$)").is_match(text) {
        return Err(names::no_floats(span));
    }
    let body = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let suffix = text[body.len()..].replace('U', "u").replace("LL", "ll");
    let (unsigned, long_long) = match suffix.as_str() {
        "" => (false, false),
        "u" => (true, false),
        "ll" => (false, true),
        "ull" | "llu" => (true, true),
        _ => {
            return Err(error(format!("the suffix of `{text}` has no fixed width"))
                .help("use `u` for 32 bits, and `ll` or `ull` for 64"));
        }
    };
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &body[2..]),
        [b'0', b'b' | b'B', ..] => (2, &body[2..]),
        [b'0', _, ..] => (8, &body[1..]),
        _ => (10, body),
    };
    let value = u64::from_str_radix(digits, radix).map_err(|_| {
        error(format!(
            "`{text}` is not an integer of at most 64 bits in base {radix}"
        ))
    })?;
    [Type::INT, Type::UNSIGNED, Type::INT64, Type::UINT64]
        .into_iter()
        .filter(|candidate| {
            if candidate.signed {
                !unsigned
            } else {
                unsigned || radix != 10
            }
        })
        .filter(|candidate| candidate.bits == 64 || !long_long)
        .find(|candidate| value <= mask(candidate.bits - u8::from(candidate.signed)))
        .map(|fitting| TokenKind::Number(value, fitting))
        .ok_or_else(|| {
            error(format!("`{text}` is too large for a signed type")).help("add the suffix `ull`")
        })
}
