//! A file as one tool sees it: macros expanded, and no comment, attribute or inactive branch.
//! Every line keeps its number.

use std::ops::Range;

use regex::{Captures, regex};
use rustc_hash::FxHashMap;

use crate::host::{Error, Result, Source};
use crate::verilog::branches::Branches;

/// A macro that passes either limit is taken to expand without end.
const DEEPEST: usize = 64;
const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Expanded {
    pub text: String,
    /// The error for the first `include, or the first macro that this file does not define.
    pub foreign: Option<Error>,
}

impl Expanded {
    /// The line of `source` that `offset` comes from.
    pub fn line_at(&self, offset: usize, source: &Source) -> Range<usize> {
        let number = self.text[..offset].matches('\n').count();
        let mut lines = source.text().split_inclusive('\n');
        let start: usize = lines.by_ref().take(number).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end();
        start + line.len() - line.trim_start().len()..start + line.len()
    }
}

#[derive(Clone, Default)]
struct Macro {
    /// The name and the default value of each.
    parameters: Option<Vec<(String, String)>>,
    body: String,
}

struct Expander<'a> {
    source: &'a Source,
    macros: FxHashMap<String, Macro>,
    branches: Branches,
    is_synthesis: bool,
    translate_off: bool,
    done: Expanded,
    /// The total size of the macro bodies that were expanded.
    expanded_bytes: usize,
}

pub fn expand(source: &Source, defined: &[&str]) -> Result<Expanded> {
    let mut expander = Expander {
        source,
        macros: defined
            .iter()
            .map(|&name| (name.into(), Macro::default()))
            .collect(),
        branches: Branches::default(),
        is_synthesis: defined.contains(&"SYNTHESIS"),
        translate_off: false,
        done: Expanded::default(),
        expanded_bytes: 0,
    };
    expander.scan(source.text(), 0)?;
    Ok(expander.done)
}

impl Expander<'_> {
    fn is_active(&self) -> bool {
        !self.translate_off && self.branches.is_active()
    }

    fn error(&self, message: String) -> Error {
        let line = self.done.line_at(self.done.text.len(), self.source);
        Error::new(message).at(self.source, line)
    }

    fn keep(&mut self, text: &str) {
        if self.is_active() {
            self.done.text += text;
        } else {
            self.skip(text);
        }
    }

    fn skip(&mut self, text: &str) {
        self.done.text.extend(text.matches('\n'));
    }

    fn scan(&mut self, mut text: &str, depth: usize) -> Result<()> {
        // A string, an escaped name, `@(*)`, a comment, an attribute, or a directive.
        let special = regex!(
            r#""(?:[^"\\\n]|\\(?s:.))*"|\\\S+|\(\s*\*\s*\)|(?<note>//.*|/\*(?s:.*?)\*/|\(\*(?s:.*?)\*\))|`(?<name>\w+)"#
        );
        while let Some(found) = special.captures(text) {
            let whole = found.get_match();
            self.keep(&text[..whole.start()]);
            text = &text[whole.end()..];
            if let Some(name) = found.name("name") {
                let taken = self.directive(name.as_str(), text, depth)?;
                self.skip(&text[..taken]);
                text = &text[taken..];
            } else if found.name("note").is_some() {
                self.pragma(whole.as_str())?;
                self.keep(" ");
                self.skip(whole.as_str());
            } else {
                self.keep(whole.as_str());
            }
        }
        self.keep(text);
        Ok(())
    }

    fn pragma(&mut self, note: &str) -> Result<()> {
        let pragma = regex!(
            r"(?i)^(?:/[/*]\s*(?:synopsys|synthesis|pragma|xilinx|cadence)\s|\(\*)(?s:.*?)\b((?:translate|synthesis)[_ ]o(?:n|ff)|full_case|parallel_case)\b"
        );
        let Some(word) = pragma.captures(note).map(|found| found[1].to_lowercase()) else {
            return Ok(());
        };
        if !word.ends_with("case") {
            self.translate_off = self.is_synthesis && word.ends_with("off");
        } else if self.is_active() {
            let error = self.error(format!("only synthesis obeys `{word}`"));
            return Err(error.help("write `unique case` or `priority case`, or add a `default`"));
        }
        Ok(())
    }

    /// Obeys a directive or expands a macro. Gives how much of `rest` belongs to it.
    fn directive(&mut self, name: &str, rest: &str, depth: usize) -> Result<usize> {
        let argument = regex!(r"^\s*(\w+)").captures(rest);
        let (length, argument) = argument
            .as_ref()
            .map_or((0, ""), |it| (it[0].len(), &it[1]));
        let is_defined = self.macros.contains_key(argument);
        self.branches.follow(name, is_defined);
        match name {
            "ifdef" | "ifndef" | "elsif" => Ok(length),
            "else" | "endif" => Ok(0),
            "define" => Ok(self.define(rest)),
            _ if !self.is_active() => Ok(0),
            "undef" => {
                self.macros.remove(argument);
                Ok(length)
            }
            "default_nettype" if ["none", "wire"].contains(&argument) => Ok(length),
            "timescale" => Ok(rest.find(['\n', '`']).unwrap_or(rest.len())),
            "resetall" | "celldefine" | "endcelldefine" => Ok(0),
            _ => self.call(name, rest, depth),
        }
    }

    /// Records the macro that `rest` starts with, and gives the length of its definition.
    fn define(&mut self, rest: &str) -> usize {
        let Some(found) = regex!(r"^[ \t]*(\w+)(?:\(([^)]*)\))?((?:\\\n|.)*)").captures(rest)
        else {
            return 0;
        };
        let parameter = |text: &str| {
            let (name, default) = text.split_once('=').unwrap_or((text, ""));
            (name.trim().to_owned(), default.trim().to_owned())
        };
        if self.is_active() {
            let parameters = found
                .get(2)
                .map(|list| list.as_str().split(',').map(parameter).collect());
            let body = found[3].to_owned();
            self.macros
                .insert(found[1].to_owned(), Macro { parameters, body });
        }
        found[0].len()
    }

    fn call(&mut self, name: &str, rest: &str, depth: usize) -> Result<usize> {
        let Some(Macro { parameters, body }) = self.macros.get(name).cloned() else {
            let error = self.error(format!(
                "`{name} needs text from outside this file, which cannot be checked"
            ));
            self.done
                .foreign
                .get_or_insert(error.help("a datapath to prove stands in one file"));
            self.keep(&format!("`{name}"));
            return Ok(0);
        };
        let (length, arguments) = match parameters {
            Some(_) => {
                arguments(rest).ok_or_else(|| self.error(format!("`{name} needs its arguments")))?
            }
            None => (0, vec![]),
        };
        let parameters = parameters.unwrap_or_default();
        let replace = |found: &Captures| match &found[0] {
            "``" => String::new(),
            "`\"" => "\"".into(),
            word if word.starts_with("//") || word == "\\\n" => " ".into(),
            word => match parameters.iter().position(|(name, _)| name == word) {
                Some(at) => arguments
                    .get(at)
                    .filter(|it| !it.is_empty())
                    .unwrap_or(&parameters[at].1)
                    .clone(),
                None => word.to_owned(),
            },
        };
        let words = regex!(r#"``|`"|"[^"]*"|[`'$]?\w+|//.*|\\\n"#);
        let body = words.replace_all(body.trim(), replace).replace('\n', " ");
        self.expanded_bytes += body.len();
        if depth > DEEPEST || self.expanded_bytes > MOST_BYTES {
            return Err(self.error(format!("`{name} expands without end")));
        }
        self.scan(&body, depth + 1)?;
        Ok(length)
    }
}

/// The length of the list in parentheses that `text` begins with, and its items.
fn arguments(text: &str) -> Option<(usize, Vec<String>)> {
    let pieces = regex!(r#""(?:[^"\\]|\\.)*"|//.*|/\*(?s:.*?\*/)|(?s:.)"#);
    let inside = text.trim_start().strip_prefix('(')?;
    let (mut depth, mut items, mut item) = (0, vec![], String::new());
    for piece in pieces.find_iter(inside) {
        match piece.as_str() {
            end @ ("," | ")") if depth == 0 => {
                items.push(std::mem::take(&mut item).trim().to_owned());
                if end == ")" {
                    return Some((text.len() - inside.len() + piece.end(), items));
                }
            }
            comment if comment.starts_with("//") => {}
            other => {
                depth += i32::from(["(", "[", "{"].contains(&other))
                    - i32::from([")", "]", "}"].contains(&other));
                item += other;
            }
        }
    }
    None
}
