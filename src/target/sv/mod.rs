//! Reading SystemVerilog so that every finding keeps its byte offset.

mod preprocess;
mod syntax;

pub use preprocess::{Macro, Preprocessor, blank_comments};
pub use syntax::{Assignment, Instance, Parsed, Syntax, identifiers};
