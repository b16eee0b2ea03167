//! Why a function cannot be an instruction, and where its source says so.

use std::path::{Path, PathBuf};

use crate::host::{Error, Source, read_limited};
use crate::llvm::ir::{Inst, Module};

const LARGEST_SOURCE: u64 = 16 << 20;

pub(super) type Outcome<T> = Result<T, Fault>;
/// A file, and a line in it.
pub(super) type Line = (PathBuf, u32);

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub message: String,
    help: String,
    line: Option<Line>,
    /// Whether C leaves it undefined, so that a correct program never gets here.
    pub is_undefined: bool,
}

pub(super) fn line_of(module: &Module, inst: &Inst) -> Option<Line> {
    let frame = module.frames[inst.frame].first();
    Some((frame.filter(|_| inst.line > 0)?.file.clone(), inst.line))
}

impl Fault {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: help.into(),
            line: None,
            is_undefined: false,
        }
    }

    pub fn undefined(message: impl Into<String>, help: &str) -> Self {
        Self {
            is_undefined: true,
            ..Self::new(message, help)
        }
    }

    pub fn float() -> Self {
        Self::new(
            "an instruction has no floating point",
            "use fixed point: `a * 0.75` is `(uint64_t)a * 3 >> 2`",
        )
    }

    pub fn address_as_number() -> Self {
        Self::new(
            "this uses an address as a number, and an instruction's variables have none",
            "use an index",
        )
    }

    /// The first line given stays, so the innermost call that has one is shown.
    pub fn at(mut self, line: Option<Line>) -> Self {
        self.line = self.line.or(line);
        self
    }

    /// With an excerpt of the source. If there is none, `elsewhere` may give the error a place.
    pub fn into_error(self, elsewhere: impl FnOnce(String) -> Error) -> Error {
        let error = match self.line.and_then(|(file, line)| excerpt(&file, line)) {
            Some((source, span)) => Error::new(self.message).at(&source, span),
            None => elsewhere(self.message),
        };
        error.help(self.help)
    }
}

fn excerpt(file: &Path, line: u32) -> Option<(Source, std::ops::Range<usize>)> {
    let bytes = read_limited(file, LARGEST_SOURCE).ok()?;
    let here = std::env::current_dir().unwrap_or_default();
    let name = file.strip_prefix(here).unwrap_or(file).to_string_lossy();
    let source = Source::new(name, String::from_utf8_lossy(&bytes));
    let mut lines = source.text().split_inclusive('\n');
    let before = lines.by_ref().take(line.checked_sub(1)? as usize);
    let (start, text): (usize, _) = (before.map(str::len).sum(), lines.next()?);
    let span = start + text.len() - text.trim_start().len()..start + text.trim_end().len();
    Some((source, span.start.min(span.end)..span.end))
}
