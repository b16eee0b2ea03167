//! The places that the patch edits, each found by syntax. docs/patching.md lists them.

mod decode;
mod defines;
mod instruction_buffer;
mod modelsim;
pub mod repairs;
mod top;
mod writeback;

pub use decode::Decode;
pub use defines::Defines;
pub use instruction_buffer::InstructionBuffer;
pub use modelsim::ModelsimList;
pub use repairs::Repair;
pub use top::Top;
pub use writeback::{FieldSource, Writeback};

use crate::host::Result;
use crate::verilog::Spot;
use crate::verilog::{Syntax, identifiers};

/// After a module's last port.
fn ports_tail(module: Syntax) -> Result<Spot> {
    let sought = "the port declarations in the module's header";
    let ports = module
        .first("list_of_port_declarations")
        .ok_or_else(|| module.missing(sought))?;
    ports.tail("ansi_port_declaration", ")", sought)
}

/// The names of a struct's fields.
fn fields(typedef: Syntax) -> Vec<String> {
    let name = |field: Syntax| identifiers(field.text()).next().map(String::from);
    typedef
        .all("variable_decl_assignment")
        .filter_map(name)
        .collect()
}

/// The text between the first pair of square brackets.
fn index_of(selection: Syntax<'_>) -> Option<&str> {
    Some(
        selection
            .text()
            .split_once('[')?
            .1
            .split_once(']')?
            .0
            .trim(),
    )
}

/// Whether an assignment's target is `name`, or a part of it.
fn is_part_of(target: Syntax, name: &str) -> bool {
    identifiers(target.text()).next() == Some(name)
}
