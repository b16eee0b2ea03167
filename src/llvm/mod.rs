//! LLVM IR in and out, through the C API of a libLLVM that is loaded at run time.
//!
//! This is the only unsafe code. Every `unsafe fn` here has one contract: the references that it is
//! given are live, and belong to the context of one [`Program`]. Nothing public hands one out.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

mod api;
pub mod cfg;
mod clang;
mod crash;
mod define;
mod frames;
mod install;
pub(crate) mod intrinsics;
pub mod ir;
mod layout;
mod operators;
mod program;
mod read;
mod rewrite;

pub(crate) use crash::print_on_crash;
pub use install::Installation;
pub use program::{Input, Options, Program, Purpose};
pub use rewrite::Replacement;
