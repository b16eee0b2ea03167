//! The core's builtins, and the operations on the stack pointer that legalising made.

use itertools::Itertools;

use super::builder::Src;
use super::{Fill, Lowering};
use crate::cores::nuplus::codegen::mir::{CoreOp, MachineOp};
use crate::cores::nuplus::isa::{AluOp, Reg, control};
use crate::llvm::ir::{Inst, Type};

impl Lowering<'_> {
    /// `name` is without its prefix.
    pub(super) fn builtin(&mut self, name: &str, inst: &Inst) -> Result<(Src, Fill), String> {
        let sources = inst
            .operands
            .iter()
            .map(|&operand| self.any(operand))
            .collect_vec();
        let op = match (name, &sources[..]) {
            ("arguments", []) => return Ok((self.unnamed_arguments(), Fill::ANY)),
            ("shuffle", &[x, lanes]) => {
                return Ok((self.code.binary(AluOp::Shuffle, x, lanes), Fill::ANY));
            }
            ("read_control" | "thread", [Src::Const(..=control::GLOBAL_ID)]) => {
                CoreOp::ReadIdentity
            }
            ("read_control", [_]) => CoreOp::ReadControl,
            ("write_control", [_, _]) => CoreOp::WriteControl,
            ("barrier", [_, _]) => CoreOp::Barrier,
            ("flush", [_]) => CoreOp::Flush,
            ("fence", []) => CoreOp::Fence,
            ("gather", [_]) => CoreOp::Gather,
            ("scatter", [_, _]) => CoreOp::Scatter,
            ("allocate", [_]) => CoreOp::Allocate,
            ("read_stack", []) => CoreOp::Read(Reg::SP),
            ("write_stack", [_]) => CoreOp::Write(Reg::SP),
            _ => return Err("inline assembly".into()),
        };
        Ok((self.core_op(op, inst.ty, &sources), Fill::ANY))
    }

    pub(super) fn core_op(&mut self, op: CoreOp, result: Type, sources: &[Src]) -> Src {
        let register = |&source: &Src| match op {
            CoreOp::Gather | CoreOp::Scatter => self.code.vector_register(source),
            _ => self.code.register(source),
        };
        let uses = sources.iter().map(register).collect_vec();
        if result == Type::Void {
            self.code.push(MachineOp::Core(op), &[], &uses);
            return 0.into();
        }
        Src::Reg(
            self.code
                .define(MachineOp::Core(op), op == CoreOp::Gather, &uses),
        )
    }
}
