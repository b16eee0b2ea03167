//! Finds, generates and verifies custom instructions for the nu+ vector core.
//!
//! A module uses only the modules above it. The library exists for the binary, the tests and the
//! benchmarks; the command line is the stable interface.

mod handwritten;
pub mod host;

pub mod dfg;

pub mod target;

pub mod isa;

pub mod extension;

pub mod datapath;

pub mod emit;

pub mod patch;

pub mod sim;

pub mod synth;

pub mod llvm;

pub mod explore;

pub mod codegen;

pub mod flow;

pub mod cli;
