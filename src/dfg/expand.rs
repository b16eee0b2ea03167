//! Operators written in terms of simpler ones, for anything that builds arithmetic.

use super::Op::{self, *};
use super::{Width, mask};

/// A builder of graphs, IR, machine code or patterns. It supplies three methods, and gets the
/// expansions. They rely on a shift by the whole width giving zero.
pub(crate) trait Expand {
    type Value: Clone;

    fn width_of(&self, x: &Self::Value) -> Width;

    /// A constant of the same type as `like`.
    fn constant_like(&mut self, like: &Self::Value, value: u64) -> Self::Value;

    /// Applies a unary or binary operator that is not a cast.
    fn apply(&mut self, op: Op, operands: &[Self::Value]) -> Self::Value;

    fn with_constant(&mut self, op: Op, x: Self::Value, y: u64) -> Self::Value {
        let y = self.constant_like(&x, y);
        self.apply(op, &[x, y])
    }

    /// Computes an operator of `bits` bits in wider words, of which the low `bits` are the result.
    /// The caller has extended each operand as [`Op::extension`] says.
    fn widened(&mut self, op: Op, bits: Width, operands: &[Self::Value]) -> Self::Value {
        let x = operands[0].clone();
        let spare = u64::from(self.width_of(&x) - bits);
        match op {
            _ if spare == 0 => self.apply(op, operands),
            RotL | RotR => self.funnel(op == RotL, [x.clone(), x, operands[1].clone()], bits),
            Clz | BSwap | BitRev => {
                let whole = self.apply(op, operands);
                self.with_constant(if op == Clz { Sub } else { LShr }, whole, spare)
            }
            Ctz => {
                let stopped = self.with_constant(Or, x, !mask(bits));
                self.apply(Ctz, &[stopped])
            }
            _ => self.apply(op, operands),
        }
    }

    /// Shifts `high` and `low` as one value, by `count` modulo `bits`. A shift to the left gives
    /// the upper half, and one to the right the lower. `low` must be zero above its `bits`.
    fn funnel(&mut self, left: bool, operands: [Self::Value; 3], bits: Width) -> Self::Value {
        let ([high, low, count], bits) = (operands, u64::from(bits));
        let count = if bits.is_power_of_two() {
            self.with_constant(And, count, bits - 1)
        } else {
            self.with_constant(URem, count, bits)
        };
        let whole = self.constant_like(&count, bits);
        let rest = self.apply(Sub, &[whole, count.clone()]);
        let (up, down) = if left { (count, rest) } else { (rest, count) };
        let halves = [self.apply(Shl, &[high, up]), self.apply(LShr, &[low, down])];
        self.apply(Or, &halves)
    }

    fn absolute(&mut self, x: Self::Value) -> Self::Value {
        let sign = self.with_constant(AShr, x.clone(), (self.width_of(&x) - 1).into());
        let flipped = self.apply(Xor, &[x, sign.clone()]);
        self.apply(Sub, &[flipped, sign])
    }

    /// Counts the ones of a 32-bit word, by the same steps as LLVM.
    fn popcount(&mut self, x: Self::Value) -> Self::Value {
        let odd = self.field(x.clone(), 1, 0x5555_5555);
        let pairs = self.apply(Sub, &[x, odd]);
        let halves = [0, 2].map(|shift| self.field(pairs.clone(), shift, 0x3333_3333));
        let nibbles = self.apply(Add, &halves);
        let shifted = self.with_constant(LShr, nibbles.clone(), 4);
        let sums = self.apply(Add, &[nibbles, shifted]);
        let bytes = self.with_constant(And, sums, 0x0f0f_0f0f);
        let total = self.with_constant(Mul, bytes, 0x0101_0101);
        self.with_constant(LShr, total, 24)
    }

    /// `(x >> shift) & kept`.
    fn field(&mut self, x: Self::Value, shift: u32, kept: u32) -> Self::Value {
        let shifted = self.with_constant(LShr, x, shift.into());
        self.with_constant(And, shifted, kept.into())
    }
}
