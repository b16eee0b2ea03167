//! Turns an extension and its datapaths into text.

pub mod datapath;
pub mod header;
pub mod isa_doc;
pub mod tablegen;
pub mod vivado;
