//! A copy of a source, of the same length, that holds only the code that a compiler would see.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteVec;
use indexmap::IndexSet;
use regex::{Captures, Regex, regex};

use super::branches::Branches;
use super::distance;
use super::spot::{ascii, line_end};
use crate::dfg;
use crate::host::FileSet;

/// Deeper macro expansion than this is a loop.
const MAX_EXPANSIONS: usize = 16;
const LONGEST_CONSTANT: usize = 4096;

#[derive(Clone, Debug)]
pub(crate) struct Macro {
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
pub(crate) struct Preprocessor<'a> {
    files: &'a FileSet,
    pub macros: BTreeMap<String, Macro>,
    /// The files read so far, each once, in order.
    pub read: Vec<String>,
    pub timescale: Option<String>,
    pub conditionals: Vec<Conditional>,
}

/// From an `ifdef or `ifndef to its `endif.
#[derive(Clone)]
pub(crate) struct Conditional {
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

/// Matches a directive: its name, and then either a file name or a word.
fn directive() -> &'static Regex {
    regex!(r#"(?-u)`(\w+)(?:[ \t]*"([ !#-~]*)"|[ \t]+(\w+))?"#)
}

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
        let mut branches = Branches::default();
        // For each open conditional: where its current branch starts, and its finished branches.
        let mut open: Vec<(usize, Vec<Range<usize>>)> = Vec::new();
        let mut position = 0;
        while let Some(found) = directive().captures_at(&text, position) {
            let (whole, name) = (found.get_match(), &found[1]);
            let active = branches.is_active();
            let argument = found
                .get(2)
                .or(found.get(3))
                .map_or("", |argument| argument.as_str());
            let after_name = whole.start() + 1 + name.len();
            branches.follow(name, self.macros.contains_key(argument));
            let end = match name {
                "ifdef" | "ifndef" => {
                    open.push((whole.end(), Vec::new()));
                    whole.end()
                }
                "elsif" | "else" => {
                    let end = if name == "else" {
                        after_name
                    } else {
                        whole.end()
                    };
                    if let Some((start, finished)) = open.last_mut() {
                        finished.push(*start..whole.start());
                        *start = end;
                    }
                    end
                }
                "endif" => {
                    if let Some((start, mut branches)) = open.pop() {
                        branches.push(start..whole.start());
                        let file = path.to_owned();
                        self.conditionals.push(Conditional { file, branches });
                    }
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
                    let file = resolve_include(self.files, argument, path);
                    if let Some(file) = file.filter(|file| !self.read.contains(file)) {
                        self.active_code(file);
                    }
                    whole.end()
                }
                "timescale" => {
                    let end = line_end(text.as_bytes(), after_name);
                    if active {
                        self.timescale = Some(text[whole.start()..end].trim().to_owned());
                    }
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
        if !branches.is_active() {
            blank(&mut code[position..]);
        }
        code.into_string_lossy()
    }

    /// Each definition of a macro, in any branch of the files that were read or that they can
    /// include.
    pub fn definitions(&self, name: &str) -> Vec<Macro> {
        let (mut files, mut next): (IndexSet<&String>, _) = (self.read.iter().collect(), 0);
        let mut definitions = Vec::new();
        while let Some(&path) = files.get_index(next) {
            let text = blank_comments(&self.files[path]);
            for found in directive().captures_iter(&text) {
                match (&found[1], found.get(2), found.get(3)) {
                    ("include", Some(file), _) => {
                        files.extend(resolve_include(self.files, file.as_str(), path))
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

    /// The value of a constant expression of numbers and macros.
    pub fn constant(&self, expression: &str) -> Option<u64> {
        let mut text = expression.to_owned();
        for _ in 0..MAX_EXPANSIONS {
            let body =
                |found: &Captures| self.macros.get(&found[1]).map_or("?", |known| &known.body);
            text = regex!(r"(?-u)`(\w+)").replace_all(&text, body).into_owned();
            if text.len() > LONGEST_CONSTANT {
                return None;
            }
        }
        let decimal = |found: &Captures| {
            let radix = match found.get(1).map(|base| base.as_str()) {
                Some("b" | "B") => 2,
                Some("o" | "O") => 8,
                Some("h" | "H") => 16,
                _ => 10,
            };
            let digits = found.get(2).or(found.get(3));
            let digits = digits.map_or("", |digits| digits.as_str()).replace('_', "");
            u64::from_str_radix(&digits, radix).map_or("?".to_owned(), |value| value.to_string())
        };
        let literals = regex!(r"(?-u)(?:\d+\s*)?'[sS]?([bodhBODH])\s*(\w+)|\b(\d[\d_]*)");
        let as_c = literals.replace_all(&text, decimal);
        let graph = dfg::c::parse(&as_c, None).ok()?.graph;
        (graph.input_count() == 0).then(|| graph.eval(&[]))
    }
}

/// The file that `include "name"` in the file `from` means: the nearest one of that name.
pub(crate) fn resolve_include<'a>(
    files: &'a FileSet,
    name: &str,
    from: &str,
) -> Option<&'a String> {
    let name = name.trim_start_matches(['.', '/']);
    let is_named = |path: &&String| {
        path.strip_suffix(name)
            .is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
    };
    let named = files.keys().filter(is_named);
    named.min_by_key(|path| distance(from, path))
}

/// The end of a macro's body. A backslash continues the body on the next line.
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
    let text = ascii(source);
    let mut blanked = text.clone().into_bytes();
    // Strings are matched too, since `//` in one starts no comment.
    let pieces =
        regex!(r#"(?s)"(?:[^"\\\r\n]|\\.)*"?|//[^\r\n]*|/\*.*?(?:\*/|\z)"#).find_iter(&text);
    for comment in pieces.filter(|piece| piece.as_str().starts_with('/')) {
        blank(&mut blanked[comment.range()]);
    }
    blanked.into_string_lossy()
}
