//! Reading SystemVerilog so that every finding keeps its byte offset.

mod branches;
pub mod handwritten;
pub mod hierarchy;
mod outline;
mod paths;
mod preprocess;
pub mod spot;
mod syntax;
mod walk;

pub use outline::{
    Declaration, bare_code, declarations, declared_modules, included_names, pattern,
};
use paths::distance;
pub use paths::{SYSTEMVERILOG, file_name, has_extension, is_systemverilog};
pub use preprocess::{Macro, Preprocessor, blank_comments};
pub use spot::{Spot, Word};
pub use syntax::{Assignment, Instance, Parsed, Syntax, identifiers};
