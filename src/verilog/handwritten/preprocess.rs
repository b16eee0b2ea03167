//! A file as one tool sees it: macros expanded, and no comment, attribute or inactive branch.
//! Every line keeps its number.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashMap;

use crate::host::{Error, Result, Source};

/// Beyond either, a macro expands for ever.
const DEEPEST: usize = 64;
const MOST_BYTES: usize = 16 << 20;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

/// A string, an escaped name, `@(*)`, a comment, an attribute, or a directive.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#""(?:[^"\\\n]|\\(?s:.))*"|\\\S+|\(\s*\*\s*\)|(?<note>//.*|/\*(?s:.*?)\*/|\(\*(?s:.*?)\*\))|`(?<name>\w+)"#,
    )
});
static PRAGMA: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(?:/[/*]\s*(?:synopsys|synthesis|pragma|xilinx|cadence)\s|\(\*)(?s:.*?)\b((?:translate|synthesis)[_ ]o(?:n|ff)|full_case|parallel_case)\b",
    )
});
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(\w+)"));
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[ \t]*(\w+)(?:\(([^)]*)\))?((?:\\\n|.)*)"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"``|`"|"[^"]*"|[`'$]?\w+|//.*|\\\n"#));

pub struct Expanded {
    pub text: String,
    /// The first use of another file's text.
    pub foreign: Option<Error>,
}

impl Expanded {
    /// The line of `source` that `offset` comes from.
    pub fn line_at(&self, offset: usize, source: &Source) -> Range<usize> {
        let number = self.text.as_bytes()[..offset]
            .iter()
            .filter(|&&byte| byte == b'\n')
            .count();
        let mut lines = source.text().split_inclusive('\n');
        let start: usize = lines.by_ref().take(number).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end();
        start + line.len() - line.trim_start().len()..start + line.len()
    }
}

#[derive(Clone, Default)]
struct Macro {
    /// Each with its default.
    parameters: Option<Vec<(String, String)>>,
    body: String,
}

struct Branch {
    active: bool,
    was_taken: bool,
}

struct Expander<'a> {
    source: &'a Source,
    macros: FxHashMap<String, Macro>,
    branches: Vec<Branch>,
    is_synthesis: bool,
    translate_off: bool,
    done: Expanded,
    /// In bytes of macros' bodies.
    work: usize,
}

pub fn expand(source: &Source, defined: &[&str]) -> Result<Expanded> {
    let mut expander = Expander {
        source,
        macros: defined
            .iter()
            .map(|&name| (name.into(), Macro::default()))
            .collect(),
        branches: vec![],
        is_synthesis: defined.contains(&"SYNTHESIS"),
        translate_off: false,
        done: Expanded {
            text: String::new(),
            foreign: None,
        },
        work: 0,
    };
    expander.scan(source.text(), 0)?;
    Ok(expander.done)
}

impl Expander<'_> {
    fn is_active(&self) -> bool {
        !self.translate_off && self.branches.iter().all(|branch| branch.active)
    }

    fn error(&self, message: String) -> Error {
        Error::new(message).at(
            self.source,
            self.done.line_at(self.done.text.len(), self.source),
        )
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
        while let Some(found) = SPECIAL.captures(text) {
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
        let Some(word) = PRAGMA.captures(note).map(|found| found[1].to_lowercase()) else {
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
        let argument = ARGUMENT.captures(rest);
        let (length, argument) = argument
            .as_ref()
            .map_or((0, ""), |it| (it[0].len(), &it[1]));
        let is_defined = self.macros.contains_key(argument);
        match name {
            "ifdef" | "ifndef" => {
                let active = is_defined == (name == "ifdef");
                self.branches.push(Branch {
                    active,
                    was_taken: active,
                });
                Ok(length)
            }
            "elsif" | "else" => {
                if let Some(branch) = self.branches.last_mut() {
                    branch.active = !branch.was_taken && (name == "else" || is_defined);
                    branch.was_taken |= branch.active;
                }
                Ok(if name == "else" { 0 } else { length })
            }
            "endif" => {
                self.branches.pop();
                Ok(0)
            }
            "define" => Ok(DEFINITION
                .captures(rest)
                .map_or(0, |found| self.define(&found))),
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

    fn define(&mut self, found: &Captures) -> usize {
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
        let body = WORD.replace_all(body.trim(), replace).replace('\n', " ");
        self.work += body.len();
        if depth > DEEPEST || self.work > MOST_BYTES {
            return Err(self.error(format!("`{name} expands without end")));
        }
        self.scan(&body, depth + 1)?;
        Ok(length)
    }
}

/// The length of the list in parentheses that `text` begins with, and its items.
fn arguments(text: &str) -> Option<(usize, Vec<String>)> {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|//.*|/\*(?s:.*?\*/)|(?s:.)"#));
    let inside = text.trim_start().strip_prefix('(')?;
    let (mut depth, mut items, mut item) = (0, vec![], String::new());
    for piece in PIECE.find_iter(inside) {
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
