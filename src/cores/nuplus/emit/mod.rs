//! The files of an output folder, but for the patches.

pub mod file_list;
pub mod header;
pub mod isa_doc;
pub mod unit;
pub mod vivado;
