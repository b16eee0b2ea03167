//! Reading SystemVerilog so that every finding keeps its byte offset.

pub mod handwritten;
pub mod hierarchy;
mod outline;
mod paths;
mod preprocess;
pub mod spot;
mod syntax;

pub use outline::{Declaration, INCLUDE, bare_code, declarations, declared_modules, pattern};
use paths::distance;
pub use paths::{SYSTEMVERILOG, has_extension, is_systemverilog};
pub use preprocess::{Macro, Preprocessor, blank_comments};
pub use spot::{Spot, Word};
pub use syntax::{Assignment, Instance, Parsed, Syntax, identifiers};
