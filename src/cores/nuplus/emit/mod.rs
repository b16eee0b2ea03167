//! The files of an output folder, but for the patches.

pub(crate) mod file_list;
pub mod header;
pub(crate) mod isa_doc;
pub mod unit;
pub mod vivado;
