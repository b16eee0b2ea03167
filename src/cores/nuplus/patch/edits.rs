//! Edits that leave every other byte of a file as it is. Each is marked, so that it can be undone.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::cores::nuplus::tree::marks;
use crate::host::FileSet;
use crate::verilog::spot::{indent_at, line_ending};
use crate::verilog::{Spot, Word};

/// Templates indent by this, for each level.
const TEMPLATE_INDENT: &str = "    ";

pub(crate) struct Edits<'a> {
    stock: &'a FileSet,
    by_file: BTreeMap<String, Vec<Splice>>,
}

/// The bytes to take out, and those to put in their place.
type Splice = (Range<usize>, Vec<u8>);

impl<'a> Edits<'a> {
    pub fn new(stock: &'a FileSet) -> Self {
        Self {
            stock,
            by_file: BTreeMap::new(),
        }
    }

    /// Inserts `text` between marks, with the line ends and indentation of its surroundings.
    pub fn insert(&mut self, spot: &Spot, text: &str) {
        let text = text.trim_matches('\n');
        if text.trim().is_empty() {
            return;
        }
        let file = &self.stock[&spot.file];
        let ending = line_ending(file, spot.offset);
        let indent = spot
            .indent
            .clone()
            .unwrap_or_else(|| indent_at(file, spot.offset));
        let level = if indent.contains('\t') {
            "\t"
        } else {
            TEMPLATE_INDENT
        };
        let line = |line: &str| {
            let content = line.trim_start_matches(TEMPLATE_INDENT);
            let levels = level.repeat((line.len() - content.len()) / TEMPLATE_INDENT.len());
            if content.is_empty() {
                ending.to_owned()
            } else {
                format!("{indent}{levels}{content}{ending}")
            }
        };
        let (begin, end) = (marks::BEGIN, marks::end(text.as_bytes()));
        let lines: String = text.lines().map(line).collect();
        let marked = match spot.indent {
            Some(_) => line(begin) + &lines + &line(&end),
            None if text.contains('\n') || text.contains("//") => {
                format!("{begin}{ending}{lines}{indent}{end} ")
            }
            None => format!("{begin} {text} {end} "),
        };
        self.splice(&spot.file, spot.offset..spot.offset, marked.into_bytes());
    }

    /// Replaces one word, and records the old one beside it.
    pub fn replace(&mut self, word: &Word, new: &str) {
        let file = &self.stock[&word.file];
        let old = String::from_utf8_lossy(&file[word.span.clone()]);
        let marked = marks::replaced(&old, new);
        self.splice(&word.file, word.span.clone(), marked.into_bytes());
    }

    /// An edit without marks.
    pub fn splice(&mut self, file: &str, span: Range<usize>, new: Vec<u8>) {
        self.by_file
            .entry(file.to_owned())
            .or_default()
            .push((span, new));
    }

    /// Each edited file, with the offsets of its edits.
    pub fn places(&self) -> Vec<(String, Vec<usize>)> {
        let offsets = |edits: &[Splice]| edits.iter().map(|(span, _)| span.start).collect();
        let files = self.by_file.iter();
        files
            .map(|(file, edits)| (file.clone(), offsets(edits)))
            .collect()
    }

    /// All the files, edited or not. Edits at one place keep their order.
    pub fn apply(self) -> FileSet {
        let mut files = self.stock.clone();
        for (path, mut edits) in self.by_file {
            edits.sort_by_key(|(span, _)| span.start);
            let content = files
                .get_mut(&path)
                .expect("a spot is in a file of the tree");
            for (span, new) in edits.into_iter().rev() {
                content.splice(span, new);
            }
        }
        files
    }
}
