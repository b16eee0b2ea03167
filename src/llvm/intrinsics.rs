//! How a call of an intrinsic of `misoforge.h` shows in the IR.

use super::ir::{Function, Module, Op};

/// How the inline assembly of the header's intrinsics starts.
pub(crate) const INTRINSIC_PREFIX: &str = "misoforge ";
/// Makes the header's intrinsics that assembly; without it they are portable C.
pub(crate) const INTRINSICS_FLAG: &str = "-DMISOFORGE_EXTERN=2";

/// The name of an intrinsic of a generated header that the program calls, if it was compiled with
/// [`INTRINSICS_FLAG`].
pub(crate) fn called_intrinsic(module: &Module) -> Option<&str> {
    let mut insts = module.functions.iter().flat_map(Function::body);
    insts.find_map(|(_, inst)| match &inst.op {
        Op::Intrinsic(name) => name.strip_prefix(INTRINSIC_PREFIX),
        _ => None,
    })
}
