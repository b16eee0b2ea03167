//! Instructions as assembly text.

use std::fmt;

use super::{Instruction, Operand, Reg};

/// Ends the mnemonic of a load or store that goes to the scratchpad.
pub(super) const SCRATCHPAD_SUFFIX: &str = "_scratchpad";
/// Ends the mnemonic of the vector form of a custom instruction that has no operand to show it.
pub(crate) const VECTOR_SUFFIX: &str = ".v";
pub(super) const GATHER: &str = "loadg32_scratchpad";
pub(super) const SCATTER: &str = "stores32_scratchpad";

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.vector { 'v' } else { 's' }, self.index)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Operand::Reg(reg) => reg.fmt(f),
            Operand::Imm(value) => value.fmt(f),
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = |scratchpad| if scratchpad { SCRATCHPAD_SUFFIX } else { "" };
        match *self {
            Self::Alu { op, dst, a, .. } if op.is_unary() => {
                write!(f, "{} {dst}, {a}", op.mnemonic())
            }
            Self::Alu { op, dst, a, b } => {
                let suffix = if b.register().is_some() { "" } else { "i" };
                write!(f, "{}{suffix} {dst}, {a}, {b}", op.mnemonic())
            }
            Self::Custom { opcode, dst, a, b } => write!(f, "custom{opcode} {dst}, {a}, {b}"),
            Self::MoveImm { half, dst, value } => {
                write!(f, "{} {dst}, {value:#x}", half.mnemonic())
            }
            Self::Load {
                access,
                dst,
                base,
                offset,
                scratchpad,
            } => write!(
                f,
                "{}{} {dst}, {offset}({base})",
                access.load().1,
                suffix(scratchpad)
            ),
            Self::Store {
                access,
                src,
                base,
                offset,
                scratchpad,
            } => write!(
                f,
                "{}{} {src}, {offset}({base})",
                access.store().1,
                suffix(scratchpad)
            ),
            Self::Gather { dst, addresses } => write!(f, "{GATHER} {dst}, ({addresses})"),
            Self::Scatter { src, addresses } => write!(f, "{SCATTER} {src}, ({addresses})"),
            Self::Branch {
                if_zero,
                test,
                offset,
            } => write!(
                f,
                "{} {test}, {offset}",
                if if_zero { "beqz" } else { "bnez" }
            ),
            Self::Jump { offset } => write!(f, "jmp {offset}"),
            Self::Call { offset } => write!(f, "jmpsr {offset}"),
            Self::JumpTo { target } => write!(f, "jmp {target}"),
            Self::CallTo { target } => write!(f, "jmpsr {target}"),
            Self::Barrier { id, count } => write!(f, "barrier_core {id}, {count}"),
            Self::Return => f.write_str("jret"),
            Self::Flush { address } => write!(f, "flush {address}"),
            Self::ReadControl { dst, index } => write!(f, "read_cr {dst}, {index}"),
            Self::WriteControl { value, index } => write!(f, "write_cr {value}, {index}"),
            Self::Nop => f.write_str("nop"),
        }
    }
}
