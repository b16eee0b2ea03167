//! A copy of a source, of the same length, that holds only the code that a compiler would see.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use bstr::{ByteSlice, ByteVec};
use indexmap::IndexSet;
use regex::{Captures, Regex};

use super::distance;
use super::spot::{ascii, line_end};
use crate::dfg;
use crate::host::FileSet;

/// Deeper macro expansion than this is a loop.
const MAX_EXPANSIONS: usize = 16;
const LONGEST_CONSTANT: usize = 4096;

#[derive(Clone, Debug)]
pub struct Macro {
    pub file: String,
    /// Where the body stands in that file.
    pub span: Range<usize>,
    pub body: String,
}

impl Macro {
    /// The definition whose name ends at `after_name` in `text`, which has no comments.
    fn at(file: &str, text: &str, after_name: usize) -> Self {
        let rest = &text[after_name..definition_end(text, after_name)];
        let end = after_name + rest.trim_end().len();
        Self {
            file: file.to_owned(),
            span: end - rest.trim().len()..end,
            body: rest.trim().to_owned(),
        }
    }
}

/// Follows `define, `ifdef and `include. It expands no macro, so offsets stay as they are.
#[derive(Clone)]
pub struct Preprocessor<'a> {
    files: &'a FileSet,
    pub macros: BTreeMap<String, Macro>,
    /// The files read so far, each once, in order.
    pub read: Vec<String>,
    pub timescale: Option<String>,
    pub conditionals: Vec<Conditional>,
}

/// From an `ifdef or `ifndef to its `endif.
#[derive(Clone)]
pub struct Conditional {
    pub file: String,
    /// The text of each branch.
    pub branches: Vec<Range<usize>>,
}

impl Conditional {
    /// The branch that holds a place.
    pub fn branch_at(&self, file: &str, offset: usize) -> Option<&Range<usize>> {
        let holds = |branch: &&Range<usize>| (branch.start..=branch.end).contains(&offset);
        self.branches
            .iter()
            .find(holds)
            .filter(|_| self.file == file)
    }
}

/// The current branch of a conditional.
struct Branch {
    start: usize,
    earlier: Vec<Range<usize>>,
    active: bool,
    /// Whether no later branch can be active.
    decided: bool,
}

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)`(\w+)(?:[ \t]*"([ !#-~]*)"|[ \t]+(\w+))?"#).expect("the pattern is fixed")
});

impl<'a> Preprocessor<'a> {
    pub fn new(files: &'a FileSet) -> Self {
        Self {
            files,
            macros: BTreeMap::new(),
            read: Vec::new(),
            timescale: None,
            conditionals: Vec::new(),
        }
    }

    /// The file as ASCII, with comments, directives and inactive branches turned into spaces.
    pub fn active_code(&mut self, path: &str) -> String {
        self.read.push(path.to_owned());
        let text = blank_comments(&self.files[path]);
        let mut code = text.clone().into_bytes();
        let mut branches: Vec<Branch> = Vec::new();
        let mut position = 0;
        while let Some(found) = DIRECTIVE.captures_at(&text, position) {
            let (whole, name) = (found.get_match(), &found[1]);
            let active = branches.last().is_none_or(|branch| branch.active);
            let argument = found
                .get(2)
                .or(found.get(3))
                .map_or("", |argument| argument.as_str());
            let after_name = whole.start() + 1 + name.len();
            let end = match name {
                "ifdef" | "ifndef" => {
                    let taken = self.macros.contains_key(argument) == (name == "ifdef");
                    branches.push(Branch {
                        start: whole.end(),
                        earlier: Vec::new(),
                        active: active && taken,
                        decided: taken || !active,
                    });
                    whole.end()
                }
                "elsif" | "else" => {
                    let end = if name == "else" {
                        after_name
                    } else {
                        whole.end()
                    };
                    if let Some(branch) = branches.last_mut() {
                        branch.earlier.push(branch.start..whole.start());
                        branch.start = end;
                        branch.active = !branch.decided
                            && (name == "else" || self.macros.contains_key(argument));
                        branch.decided |= branch.active;
                    }
                    end
                }
                "endif" => {
                    self.conditionals.extend(branches.pop().map(|mut last| {
                        last.earlier.push(last.start..whole.start());
                        Conditional {
                            file: path.to_owned(),
                            branches: last.earlier,
                        }
                    }));
                    after_name
                }
                "define" => {
                    if active {
                        let definition = Macro::at(path, &text, whole.end());
                        self.macros.insert(argument.to_owned(), definition);
                    }
                    definition_end(&text, whole.end())
                }
                "undef" | "include" if !active => whole.end(),
                "undef" => {
                    self.macros.remove(argument);
                    whole.end()
                }
                "include" => {
                    self.include(argument, path);
                    whole.end()
                }
                "timescale" => {
                    let end = line_end(text.as_bytes(), after_name);
                    self.timescale = active
                        .then(|| text[whole.start()..end].trim().to_owned())
                        .or(self.timescale.take());
                    end
                }
                "default_nettype" => whole.end(),
                _ if active => {
                    position = after_name;
                    continue;
                }
                _ => after_name,
            };
            blank(&mut code[if active { whole.start() } else { position }..end]);
            position = end;
        }
        if branches.last().is_some_and(|branch| !branch.active) {
            blank(&mut code[position..]);
        }
        code.into_string_lossy()
    }

    /// Each definition of a macro, in any branch of the files that were read or that they can include.
    pub fn definitions(&self, name: &str) -> Vec<Macro> {
        let (mut files, mut next): (IndexSet<&String>, _) = (self.read.iter().collect(), 0);
        let mut definitions = Vec::new();
        while let Some(&path) = files.get_index(next) {
            let text = blank_comments(&self.files[path]);
            for found in DIRECTIVE.captures_iter(&text) {
                match (&found[1], found.get(2), found.get(3)) {
                    ("include", Some(file), _) => {
                        files.extend(self.resolve_include(file.as_str(), path))
                    }
                    ("define", _, Some(own)) if own.as_str() == name => {
                        definitions.push(Macro::at(path, &text, own.end()))
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        definitions
    }

    /// The text of a macro's body with its comments.
    pub fn written(&self, definition: &Macro) -> &[u8] {
        &self.files[&definition.file][definition.span.clone()]
    }

    /// The tree's file that `include "name"` in `from` means: the nearest of that name.
    pub fn resolve_include(&self, name: &str, from: &str) -> Option<&'a String> {
        let name = name.trim_start_matches(['.', '/']);
        let named = |path: &&String| {
            path.strip_suffix(name)
                .is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
        };
        self.files
            .keys()
            .filter(named)
            .min_by_key(|path| distance(from, path))
    }

    fn include(&mut self, name: &str, from: &str) {
        if let Some(path) = self
            .resolve_include(name, from)
            .filter(|path| !self.read.contains(path))
        {
            self.active_code(path);
        }
    }

    /// The value of a constant expression of numbers and macros.
    pub fn constant(&self, expression: &str) -> Option<u64> {
        static USE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)`(\w+)").expect("the pattern is fixed"));
        static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)(?:\d+\s*)?'[sS]?([bodhBODH])\s*(\w+)|\b(\d[\d_]*)")
                .expect("the pattern is fixed")
        });
        let mut text = expression.to_owned();
        for _ in 0..MAX_EXPANSIONS {
            let body = |found: &Captures| {
                self.macros
                    .get(&found[1])
                    .map_or("?", |known| &known.body)
                    .to_owned()
            };
            text = USE.replace_all(&text, body).into_owned();
            if text.len() > LONGEST_CONSTANT {
                return None;
            }
        }
        let decimal = |found: &Captures| {
            let radix = match found
                .get(1)
                .map(|base| base.as_str().to_ascii_lowercase())
                .as_deref()
            {
                Some("b") => 2,
                Some("o") => 8,
                Some("h") => 16,
                _ => 10,
            };
            let digits = found
                .get(2)
                .or(found.get(3))
                .map_or("", |digits| digits.as_str())
                .replace('_', "");
            u64::from_str_radix(&digits, radix).map_or("?".to_owned(), |value| value.to_string())
        };
        let graph = dfg::c::parse(&LITERAL.replace_all(&text, decimal), None)
            .ok()?
            .graph;
        (graph.input_count() == 0).then(|| graph.eval(&[]))
    }
}

/// The end of a macro's body, which a backslash carries over a line end.
fn definition_end(text: &str, mut position: usize) -> usize {
    loop {
        let end = line_end(text.as_bytes(), position);
        if !text[position..end].trim_end().ends_with('\\') {
            return end;
        }
        position = end;
    }
}

fn blank(text: &mut [u8]) {
    text.iter_mut()
        .filter(|byte| !b"\r\n".contains(byte))
        .for_each(|byte| *byte = b' ');
}

/// The source as ASCII of the same length, with spaces for comments and for other characters.
pub fn blank_comments(source: &[u8]) -> String {
    let mut text = ascii(source).into_bytes();
    let mut position = 0;
    while let Some(start) = text[position..]
        .find_byteset(b"/\"")
        .map(|skipped| position + skipped)
    {
        let rest = &text[start..];
        position = start
            + match rest {
                [b'/', b'/', ..] => rest.find_byteset(b"\r\n").unwrap_or(rest.len()),
                [b'/', b'*', inside @ ..] => {
                    inside.find(b"*/").map_or(rest.len(), |length| length + 4)
                }
                [b'"', ..] => string_length(rest),
                _ => 1,
            };
        if text[start] == b'/' && position > start + 1 {
            blank(&mut text[start..position]);
        }
    }
    text.into_string_lossy()
}

fn string_length(text: &[u8]) -> usize {
    let mut length = 1;
    while let Some(&byte) = text.get(length).filter(|byte| !b"\r\n".contains(byte)) {
        length += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    length.min(text.len())
}
