//! LLVM IR in and out, through the C API of a libLLVM that is loaded at run time.
//!
//! This is the only unsafe code. Every `unsafe fn` here has one contract: the references that it is
//! given are live, and belong to the context of one [`Program`]. Nothing public hands one out.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn)]

mod api;
mod assembly;
pub(crate) mod calls;
pub mod cfg;
mod choices;
mod clang;
mod convention;
mod crash;
mod define;
mod edit;
mod emitter;
mod frames;
pub(crate) mod function;
mod handlers;
mod input;
mod install;
pub(crate) mod intrinsics;
pub mod ir;
mod lanes;
mod layout;
mod load;
mod low_bits;
mod operators;
mod optimise;
pub(crate) mod pointers;
mod program;
mod read;
mod rebuild;
mod rewrite;
mod small_structs;

pub(crate) use assembly::Assembly;
pub(crate) use crash::print_on_crash;
pub use function::{StateStart, Substitute};
pub(crate) use input::{BACK_END_PASSES, BackEnd, Language, Options, UNROLLING};
pub use input::{Input, Purpose};
pub use install::Installation;
pub(crate) use load::{CodeGenerator, MAX_IR, preprocess};
pub use program::Program;
pub(crate) use rebuild::can_rebuild;
pub use rewrite::{Detour, Replacement};
pub(crate) use small_structs::{FOREIGN_IR_HELP, refuse_unlike_structs};

/// The hint for IR that a code generator cannot take.
pub(crate) const MAKE_IR: &str = "pass the C file, or make the IR with `clang --target=riscv32`";

/// A C++ symbol as the source spells it. Any other name stays as it is.
pub(crate) fn demangled(name: &str) -> String {
    let symbol = cpp_demangle::Symbol::new(name)
        .ok()
        .filter(|_| name.starts_with("_Z"));
    let text = symbol.and_then(|symbol| symbol.demangle().ok());
    text.unwrap_or_else(|| name.into())
}
