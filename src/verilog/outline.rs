//! The modules and packages that a file declares in any `ifdef branch, found without parsing it.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::{ByteSlice, ByteVec};
use regex::bytes::{Captures, Regex};

use super::blank_comments;

pub static INCLUDE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"`include\s*"([^"]+)""#));

/// A module or a package.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declaration {
    pub name: String,
    /// From its keyword to the keyword that ends it.
    pub span: Range<usize>,
    pub is_package: bool,
}

/// A pattern for ASCII code, in which `.` takes line ends too.
pub fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?s-u){text}")).expect("the patterns are fixed")
}

/// The source at the same offsets, without comments, and without strings but the names of includes.
pub fn bare_code(source: &[u8]) -> String {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(`include\s*)?"(?:[^"\\\r\n]|\\.)*""#));
    let blank = |string: &Captures| match string.get(1) {
        Some(_) => string[0].to_vec(),
        None => vec![b' '; string[0].len()],
    };
    STRING
        .replace_all(blank_comments(source).as_bytes(), blank)
        .into_owned()
        .into_string_lossy()
}

/// What [`bare_code`] declares.
pub fn declarations(code: &str) -> Vec<Declaration> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\b(module|package)\s+(?:(?:automatic|static)\s+)?(\w+)|\bend(?:module|package)\b")
    });
    let mut declared: Vec<Declaration> = vec![];
    for found in KEYWORD.captures_iter(code.as_bytes()) {
        let span = found.get_match().range();
        match (found.get(2), declared.last_mut()) {
            (Some(name), _) => declared.push(Declaration {
                name: name.as_bytes().to_str_lossy().into_owned(),
                span: span.start..code.len(),
                is_package: &found[1] == b"package",
            }),
            (None, Some(open)) => open.span.end = span.end,
            (None, None) => {}
        }
    }
    declared
}

/// The names of the modules that [`bare_code`] declares.
pub fn declared_modules(code: &str) -> impl Iterator<Item = String> + use<> {
    let modules = declarations(code).into_iter();
    modules.filter_map(|each| (!each.is_package).then_some(each.name))
}
