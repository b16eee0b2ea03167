//! Sequences for what nu+ has no instruction for. Each serves words and vectors alike.

use super::builder::{Builder, Src};
use crate::cores::nuplus::isa::AluOp::{self, *};
use crate::dfg::{Expand, Op, Width};
use crate::llvm::ir::FloatOp;

/// The core's instruction for an operator on words, if it has one.
pub(crate) fn instruction_for(op: Op) -> Option<AluOp> {
    Some(match op {
        Op::Add => Add,
        Op::Sub => Sub,
        Op::Mul => MulLow,
        Op::And => And,
        Op::Or => Or,
        Op::Xor => Xor,
        Op::Shl => Shl,
        Op::LShr => Shr,
        Op::AShr => AShr,
        Op::Eq => Eq,
        Op::Ne => Ne,
        Op::ULt => ULt,
        Op::ULe => ULe,
        Op::SLt => Lt,
        Op::SLe => Le,
        Op::Clz => Clz,
        Op::Ctz => Ctz,
        _ => return None,
    })
}

/// Takes only the operations that legalising leaves.
pub(crate) fn float_instruction(op: FloatOp) -> AluOp {
    match op {
        FloatOp::Add => FAdd,
        FloatOp::Sub => FSub,
        FloatOp::Mul => FMul,
        FloatOp::Div => FDiv,
        FloatOp::FromInt { .. } => IntToFloat,
        _ => unreachable!("integer code has replaced it"),
    }
}

impl Expand for Builder {
    type Value = Src;

    fn width_of(&self, _: &Src) -> Width {
        32
    }

    fn constant_like(&mut self, _: &Src, value: u64) -> Src {
        Src::Const(value as u32)
    }

    /// Takes only the operators of [`instruction_for`].
    fn apply(&mut self, op: Op, operands: &[Src]) -> Src {
        let op = instruction_for(op).expect("the core has the operator");
        match *operands {
            [x, y] => self.binary(op, x, y),
            _ => self.unary(op, operands[0]),
        }
    }
}

impl Builder {
    pub(crate) fn zero_extend(&mut self, x: Src, bits: u32) -> Src {
        self.binary(And, x, u32::MAX >> (32 - bits))
    }

    pub(crate) fn sign_extend(&mut self, x: Src, bits: u32) -> Src {
        match bits {
            8 => self.unary(Sext8, x),
            16 => self.unary(Sext16, x),
            _ => {
                let raised = self.binary(Shl, x, 32 - bits);
                self.binary(AShr, raised, 32 - bits)
            }
        }
    }

    /// `condition` is 0 or 1. A multiply is as fast as any other operation, and a branch is not.
    pub fn select(&mut self, condition: Src, then: Src, otherwise: Src) -> Src {
        let difference = self.binary(Sub, then, otherwise);
        let change = self.binary(MulLow, difference, condition);
        self.binary(Add, otherwise, change)
    }

    /// `x` where it compares to `y` as `order` says, and otherwise `y`.
    pub(crate) fn extreme(&mut self, order: AluOp, x: Src, y: Src) -> Src {
        let first = self.binary(order, x, y);
        if x.is_vector() || y.is_vector() {
            self.blend(first, x, y)
        } else {
            self.select(first, x, y)
        }
    }

    /// Reverses the order of the groups of `group` bits within the low `bits`.
    pub(crate) fn reverse(&mut self, mut x: Src, group: u32, bits: u32) -> Src {
        let span = bits.next_power_of_two();
        for step in (group.ilog2()..span.ilog2()).map(|power| 1 << power) {
            let lower_groups = (u32::MAX / ((1 << step) + 1)) & (u32::MAX >> (32 - span));
            let keep = if step == 16 { u32::MAX } else { lower_groups };
            let (low, high) = (self.field(x, 0, keep), self.field(x, step, keep));
            let low = self.binary(Shl, low, step);
            x = self.binary(Or, low, high);
        }
        self.binary(Shr, x, span - bits)
    }

    /// The quotient of an extended value and a constant other than zero, by a multiply.
    pub(crate) fn divide(&mut self, x: Src, divisor: u32, signed: bool, bits: u32) -> Src {
        if signed {
            let quotient = self.divide_signed(x, (divisor as i32).unsigned_abs());
            return if (divisor as i32) < 0 {
                self.binary(Sub, 0, quotient)
            } else {
                quotient
            };
        }
        if divisor.is_power_of_two() {
            return self.binary(Shr, x, divisor.ilog2());
        }
        let (factor, shift) = reciprocal(divisor, bits);
        let high = self.binary(MulHighUnsigned, x, factor as u32);
        if factor >> 32 == 0 {
            return self.binary(Shr, high, shift);
        }
        // The factor's 33rd bit adds `x` once more, in a way that cannot overflow.
        let rest = self.binary(Sub, x, high);
        let half = self.binary(Shr, rest, 1);
        let sum = self.binary(Add, half, high);
        self.binary(Shr, sum, shift - 1)
    }

    fn divide_signed(&mut self, x: Src, divisor: u32) -> Src {
        if divisor.is_power_of_two() {
            let sign = self.binary(AShr, x, 31);
            let rounding = self.binary(Shr, sign, 32 - divisor.ilog2());
            let rounded = self.binary(Add, x, rounding);
            return self.binary(AShr, rounded, divisor.ilog2());
        }
        let (factor, shift) = reciprocal(divisor, 31);
        let mut high = self.binary(MulHighSigned, x, factor as u32);
        if factor >> 31 != 0 {
            high = self.binary(Add, high, x);
        }
        let (floor, negative) = (self.binary(AShr, high, shift), self.binary(Shr, x, 31));
        self.binary(Add, floor, negative)
    }
}

/// The least `shift`, and its factor, for which `x * factor >> (32 + shift)` is `x / divisor` for
/// every `x` of `bits` bits (Granlund and Montgomery). `divisor` is no power of two.
fn reciprocal(divisor: u32, bits: u32) -> (u64, u32) {
    let (divisor, mut shift) = (u128::from(divisor), 0);
    loop {
        let scale = 1u128 << (32 + shift);
        let factor = scale.div_ceil(divisor);
        if factor * divisor - scale <= scale >> bits {
            return (factor as u64, shift);
        }
        shift += 1;
    }
}
