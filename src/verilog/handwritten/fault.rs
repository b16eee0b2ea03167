//! A reason to refuse a file.

use tree_sitter::Node;

use super::preprocess::Expanded;
use crate::host::{Error, Source};

pub struct Fault {
    /// An offset in the expanded text.
    pub at: usize,
    pub cause: String,
    help: &'static str,
}

impl Fault {
    pub fn new(node: Node, cause: impl Into<String>, help: &'static str) -> Self {
        Self {
            at: node.start_byte(),
            cause: cause.into(),
            help,
        }
    }

    pub(crate) fn into_error(self, source: &Source, expanded: &Expanded) -> Error {
        Error::new(self.cause)
            .at(source, expanded.line_at(self.at, source))
            .help(self.help)
    }
}
