//! The places that the patch edits, each found by syntax. docs/patching.md lists them.

mod decode;
mod defines;
mod instruction_buffer;
mod modelsim;
pub(crate) mod repairs;
mod signature;
mod top;
mod writeback;

pub(crate) use decode::Decode;
pub(crate) use defines::Defines;
pub(crate) use instruction_buffer::InstructionBuffer;
pub(crate) use modelsim::ModelsimList;
pub(crate) use repairs::Repair;
pub(crate) use signature::SignatureReads;
pub(crate) use top::Top;
pub(crate) use writeback::{FieldSource, Writeback};
