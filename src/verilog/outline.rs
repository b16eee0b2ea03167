//! The modules and packages that a file declares in any `ifdef branch, found without parsing it.

use std::ops::Range;

use bstr::{ByteSlice, ByteVec};
use regex::bytes::{Captures, Regex, regex};

use super::blank_comments;

/// A module or a package.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declaration {
    pub name: String,
    /// From its keyword to the keyword that ends it.
    pub span: Range<usize>,
    pub(crate) is_package: bool,
}

/// Compiles a pattern for ASCII code that has a name of ours or an identifier put into it.
pub fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("a name does not break a pattern")
}

/// The file name of each `include, in any `ifdef branch.
pub(crate) fn included_names(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    let includes = regex!(r#"(?-u)`include\s*"([^"]+)""#).captures_iter(code);
    includes.filter_map(|found| Some(found.get(1)?.as_bytes()))
}

/// The source with its comments and strings turned into spaces. The names of includes stay.
pub(crate) fn bare_code(source: &[u8]) -> String {
    let strings = regex!(r#"(?s-u)(`include\s*)?"(?:[^"\\\r\n]|\\.)*""#);
    let blank = |string: &Captures| match string.get(1) {
        Some(_) => string[0].to_vec(),
        None => vec![b' '; string[0].len()],
    };
    strings
        .replace_all(blank_comments(source).as_bytes(), blank)
        .into_owned()
        .into_string_lossy()
}

/// The modules and packages in `code`, which comes from [`bare_code`].
pub fn declarations(code: &str) -> Vec<Declaration> {
    let keywords = regex!(
        r"(?-u)\b(module|package)\s+(?:(?:automatic|static)\s+)?(\w+)|\bend(?:module|package)\b"
    );
    let mut declared: Vec<Declaration> = vec![];
    for found in keywords.captures_iter(code.as_bytes()) {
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

/// The names of the modules in `code`, which comes from [`bare_code`].
pub(crate) fn declared_modules(code: &str) -> impl Iterator<Item = String> + use<> {
    let modules = declarations(code).into_iter();
    modules.filter_map(|each| (!each.is_package).then_some(each.name))
}
