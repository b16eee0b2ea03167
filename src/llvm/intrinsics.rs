//! How the intrinsics of `misoforge.h` and a core's builtins show in the IR.

use super::ir::{Function, Module, Op};

/// How the inline assembly of the header's intrinsics starts. The instruction's name follows, and
/// the operands are its inputs. One with state is `volatile`, and its vector form has one more
/// operand: the lanes that it runs in, one bit each.
pub(crate) const INTRINSIC_PREFIX: &str = "misoforge ";
/// How the name of a function starts that stands for an instruction in rewritten IR.
pub(crate) const CALL_PREFIX: &str = "misoforge.";
/// Added to such a name, as often as needed, if an earlier rewriting has defined it.
pub(crate) const AGAIN: &str = ".again";
/// In real assembly, this comment and the instruction's name end an intrinsic.
pub(crate) const ASSEMBLY_MARK: &str = "# misoforge ";
/// How the inline assembly of a core's own builtins starts.
pub(crate) const CORE_PREFIX: &str = "core ";
/// Empty inline assembly that no memory access may move across.
pub(crate) const FENCE: &str = "core fence";
/// The variable that stands for a thread's lane mask, with one bit for each lane.
pub(crate) const LANE_MASK: &str = "__lane_mask";
/// Followed by the bits of an element, `_` and an address space, the function of a dialect that
/// stores the enabled lanes. It takes the address, the vector, and whether the address is aligned.
pub(crate) const ASSIGN_LANES: &str = "__assign_lanes_";
/// Makes the header's intrinsics the assembly of [`INTRINSIC_PREFIX`].
pub(crate) const INTRINSICS_FLAG: &str = "-DMISOFORGE_EXTERN=2";
/// Makes them portable C.
pub(crate) const PORTABLE_FLAG: &str = "-DMISOFORGE_PORTABLE";

/// The instruction that the `text` of inline assembly stands for, or that it is.
pub(crate) fn instruction_in(text: &str) -> Option<&str> {
    let marked = || Some(text.split_once(ASSEMBLY_MARK)?.1);
    text.strip_prefix(INTRINSIC_PREFIX).or_else(marked)
}

/// The name of an intrinsic of a generated header that the program calls, if it was compiled with
/// [`INTRINSICS_FLAG`].
pub(crate) fn called_intrinsic(module: &Module) -> Option<&str> {
    called_intrinsics(module).next()
}

/// As [`called_intrinsic`], for each call.
pub(crate) fn called_intrinsics(module: &Module) -> impl Iterator<Item = &str> {
    let insts = module.functions.iter().flat_map(Function::body);
    insts.filter_map(|(_, inst)| match &inst.op {
        Op::Intrinsic(name) => name.strip_prefix(INTRINSIC_PREFIX),
        _ => None,
    })
}
