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
