//! From the symbols of the IR to the names of the source, and from those to names in a config.

use regex::regex;

use crate::dfg::Table;
use crate::dfg::c::Scope;
use crate::llvm::demangled;

/// Leaves room for an index and a number within the longest name of a config.
const LONGEST: usize = 48;

/// A symbol as the source spells it, with the types of a C++ function's parameters. It is the same
/// whether or not linking has numbered it, and whichever `char` is `int8_t`.
pub(super) fn spelled(symbol: &str) -> String {
    let name = demangled(&regex!(r"(\.\d+)+$").replace(symbol, ""));
    regex!(r"\bsigned char").replace_all(&name, "char").into()
}

/// Without types, and so the same in C and C++. A function's `static` is `function::name`.
pub(super) fn plain(symbol: &str) -> String {
    let name = spelled(symbol).replace("(anonymous namespace)::", "");
    let name = regex!(r"\((?:[^()]|\([^()]*\))*\)( const)?").replace_all(&name, "");
    name.replace('.', "::")
}

/// The last part of a name, as a name that a config could have.
pub(super) fn identifier(name: &str) -> String {
    let last = name.rsplit("::").next().unwrap_or(name);
    let word = regex!("[^A-Za-z0-9]+").replace_all(last, "_");
    let word = word.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let word = word[..word.len().min(LONGEST)].trim_end_matches('_');
    if word.is_empty() { "data" } else { word }.to_owned()
}

/// `wish`, with a number after it if it is taken.
pub(super) fn fresh_name(scope: &Scope, wish: &str) -> String {
    let is_free = |name: &String| {
        !scope.has(name) && !scope.names().any(|own| own.eq_ignore_ascii_case(name))
    };
    let numbered = (2..).map(|number| format!("{wish}_{number}"));
    let mut names = std::iter::once(wish.to_owned()).chain(numbered);
    names.find(is_free).unwrap_or_default()
}

/// The table of `scope` that has these values. It is added if it is new.
pub(super) fn fresh_table(scope: &mut Scope, table: Table) -> Table {
    if let Some(&(known, _)) = scope.tables.iter().find(|(own, _)| *own == table) {
        return known;
    }
    let values = table.values().iter().copied();
    let table = Table::new(&fresh_name(scope, table.name()), table.width(), values);
    scope.tables.push((table, false));
    table
}
