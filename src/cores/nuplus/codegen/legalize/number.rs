//! Arithmetic of any width up to 64 bits, in words.

use smallvec::SmallVec;

use super::{Legalizer, Parts, WORD};
use crate::llvm::ir::{Op, Predicate, Type, Value};

const BIT: Type = Type::Int(1);
const LONG: Type = Type::Int(64);

/// An integer, or a vector that fits a register. An integer of more than 32 bits is zero-extended
/// into two words.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Number {
    pub ty: Type,
    pub low: Value,
    high: Option<Value>,
}

impl Number {
    pub fn from_parts(ty: Type, parts: &[Value]) -> Number {
        Number {
            ty,
            low: parts[0],
            high: parts.get(1).copied(),
        }
    }

    pub fn parts(self) -> Parts {
        std::iter::once(self.low).chain(self.high).collect()
    }

    pub fn bits(self) -> u32 {
        self.ty.bits().unwrap_or(0)
    }

    fn long([low, high]: [Value; 2]) -> Number {
        Number::from_parts(LONG, &[low, high])
    }

    pub fn words(self) -> [Value; 2] {
        [self.low, self.high.unwrap_or(word(0))]
    }
}

fn word(value: u64) -> Value {
    Value::int(32, value)
}

fn with_bits(ty: Type, bits: u32) -> Type {
    ty.lanes()
        .map_or(Type::Int(bits), |lanes| Type::Vector { lanes, bits })
}

impl Legalizer<'_> {
    pub(super) fn constant(&mut self, ty: Type, value: u64) -> Number {
        let bits = ty.bits().unwrap_or(32);
        let element = Value::int(bits.min(32), value);
        Number {
            ty,
            low: ty.lanes().map_or(element, |lanes| {
                self.new.add_constant(ty, vec![element; lanes as usize])
            }),
            high: (bits > 32).then(|| word(value << (64 - bits) >> (96 - bits))),
        }
    }

    pub(super) fn with_constant(&mut self, op: Op, x: Number, y: u64) -> Number {
        let y = self.constant(x.ty, y);
        self.compute(op, &[x, y])
    }

    pub(super) fn resize(&mut self, x: Number, bits: u32, signed: bool) -> Number {
        let (from, ty) = (x.bits(), with_bits(x.ty, bits));
        if bits == from {
            return x;
        }
        if from <= 32 && bits <= 32 {
            let op = if bits < from {
                Op::Trunc
            } else if signed {
                Op::SExt
            } else {
                Op::ZExt
            };
            return Number::from_parts(ty, &[self.emit(op, ty, &[x.low])]);
        }
        if bits <= 32 {
            return self.resize(Number::from_parts(WORD, &[x.low]), bits, false);
        }
        let low = self.resize(x, 32, signed).low;
        let high = match x.high {
            None if signed => self.word_op(Op::AShr, low, word(31)),
            Some(high) if signed => {
                let spare = word((64 - from).into());
                let raised = self.word_op(Op::Shl, high, spare);
                self.word_op(Op::AShr, raised, spare)
            }
            _ => x.words()[1],
        };
        Number::from_parts(
            ty,
            &[
                low,
                self.word_op(Op::And, high, word(u64::MAX >> (96 - bits))),
            ],
        )
    }

    /// Any arithmetic but a cast.
    pub(super) fn compute(&mut self, op: Op, operands: &[Number]) -> Number {
        let last = operands[operands.len() - 1];
        match (&op, operands) {
            (Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat, &[x, y]) => {
                self.saturating(op, x, y)
            }
            (Op::FunnelLeft | Op::FunnelRight, &[high, low, count])
                if !matches!(last.bits(), 8 | 16 | 32 | 64) =>
            {
                self.odd_funnel(op, high, low, count)
            }
            _ if last.bits() <= 32 => {
                let ty = if matches!(op, Op::Compare(_)) {
                    with_bits(last.ty, 1)
                } else {
                    last.ty
                };
                let values: SmallVec<[Value; 3]> =
                    operands.iter().map(|operand| operand.low).collect();
                Number::from_parts(ty, &[self.emit(op, ty, &values)])
            }
            (Op::Select, &[condition, then, otherwise]) => Number::from_parts(
                last.ty,
                &self.select(condition.low, then.words(), otherwise.words()),
            ),
            _ if last.bits() < 64 => self.in_64_bits(op, operands),
            (&Op::Compare(predicate), &[x, y]) => {
                Number::from_parts(BIT, &[self.compare(predicate, x.words(), y.words())])
            }
            (Op::FunnelLeft | Op::FunnelRight, &[high, low, count]) => {
                Number::long(self.funnel(op, high.words(), low.words(), count.low))
            }
            (_, &[x, y]) => self.long_binary(op, x, y),
            _ => self.long_unary(op, last),
        }
    }

    /// The wrapped sum or difference, and whether the signed result overflowed.
    pub(super) fn signed_overflow(&mut self, op: Op, x: Number, y: Number) -> (Number, Number) {
        let lowers = if op == Op::Add {
            Predicate::SLt
        } else {
            Predicate::SGt
        };
        let result = self.compute(op, &[x, y]);
        let should_fall = self.with_constant(Op::Compare(lowers), y, 0);
        let fell = self.compute(Op::Compare(Predicate::SLt), &[result, x]);
        (result, self.compute(Op::Xor, &[should_fall, fell]))
    }

    fn saturating(&mut self, op: Op, x: Number, y: Number) -> Number {
        match op {
            Op::UAddSat => {
                let room = self.with_constant(Op::Xor, y, u64::MAX);
                let limited = self.compute(Op::UMin, &[x, room]);
                self.compute(Op::Add, &[limited, y])
            }
            Op::USubSat => {
                let limited = self.compute(Op::UMax, &[x, y]);
                self.compute(Op::Sub, &[limited, y])
            }
            _ => {
                let (result, overflowed) =
                    self.signed_overflow(if op == Op::SAddSat { Op::Add } else { Op::Sub }, x, y);
                let sign = self.with_constant(Op::AShr, result, (x.bits() - 1).into());
                let limit = self.with_constant(Op::Xor, sign, 1 << (x.bits() - 1));
                self.compute(Op::Select, &[overflowed, limit, result])
            }
        }
    }

    fn odd_funnel(&mut self, op: Op, high: Number, low: Number, count: Number) -> Number {
        let bits = self.constant(count.ty, count.bits().into());
        let count = self.compute(Op::URem, &[count, bits]);
        let rest = self.compute(Op::Sub, &[bits, count]);
        let (left, right, unmoved) = if op == Op::FunnelLeft {
            (count, rest, high)
        } else {
            (rest, count, low)
        };
        let halves = [
            self.compute(Op::Shl, &[high, left]),
            self.compute(Op::LShr, &[low, right]),
        ];
        let joined = self.compute(Op::Or, &halves);
        let stays = self.with_constant(Op::Compare(Predicate::Eq), count, 0);
        self.compute(Op::Select, &[stays, unmoved, joined])
    }

    /// An operation on 33 to 63 bits.
    fn in_64_bits(&mut self, op: Op, operands: &[Number]) -> Number {
        let (bits, signed) = (operands[0].bits(), op.is_signed());
        let extended: Vec<Number> = operands
            .iter()
            .map(|&x| self.resize(x, 64, signed))
            .collect();
        let result = self.compute(op.clone(), &extended);
        let result = match op {
            Op::Compare(_) => return result,
            Op::Clz => self.with_constant(Op::Sub, result, (64 - bits).into()),
            Op::Ctz => self.with_constant(Op::UMin, result, bits.into()),
            Op::BSwap | Op::BitRev => self.with_constant(Op::LShr, result, (64 - bits).into()),
            _ => result,
        };
        self.resize(result, bits, false)
    }

    fn long_binary(&mut self, op: Op, x: Number, y: Number) -> Number {
        let ([x0, x1], [y0, y1]) = (x.words(), y.words());
        Number::long(match op {
            _ if let Some(predicate) = op.order() => {
                let first = self.compare(predicate, x.words(), y.words());
                self.select(first, x.words(), y.words())
            }
            Op::Add | Op::Sub => {
                let low = self.word_op(op.clone(), x0, y0);
                let carries = if op == Op::Add { [low, y0] } else { [x0, y0] };
                let carry = if x0 == word(0) && op == Op::Add {
                    Value::int(1, 0)
                } else {
                    self.emit(Op::Compare(Predicate::ULt), BIT, &carries)
                };
                let (high, carry) = (
                    self.word_op(op.clone(), x1, y1),
                    self.emit(Op::ZExt, WORD, &[carry]),
                );
                [low, self.word_op(op, high, carry)]
            }
            Op::Mul => {
                let signed = self.is_sign_extended(x) && self.is_sign_extended(y);
                let mut high = self.word_op(Op::MulHigh { signed }, x0, y0);
                for (left, right) in [(x0, y1), (x1, y0)].into_iter().filter(|_| !signed) {
                    let cross = self.word_op(Op::Mul, left, right);
                    high = self.word_op(Op::Add, high, cross);
                }
                [self.word_op(Op::Mul, x0, y0), high]
            }
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, x.words(), y0),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
                let helper = self.context.runtime.divider(&op, 64);
                return Number::from_parts(
                    LONG,
                    &self.call_library(helper, &[x0, x1, y0, y1], LONG),
                );
            }
            _ => [self.word_op(op.clone(), x0, y0), self.word_op(op, x1, y1)],
        })
    }

    fn long_unary(&mut self, op: Op, x: Number) -> Number {
        if op == Op::Abs {
            let sign = self.with_constant(Op::AShr, x, 63);
            let flipped = self.compute(Op::Xor, &[x, sign]);
            return self.compute(Op::Sub, &[flipped, sign]);
        }
        let [low, high] = x.words().map(|half| self.emit(op.clone(), WORD, &[half]));
        let both = self.word_op(Op::Add, low, high);
        Number::long(match op {
            Op::Popcount => [both, word(0)],
            Op::Clz | Op::Ctz => {
                let (first, count) = if op == Op::Clz {
                    (x.words()[1], high)
                } else {
                    (x.low, low)
                };
                let goes_on = self.emit(Op::Compare(Predicate::Eq), BIT, &[first, word(0)]);
                [
                    self.emit(Op::Select, WORD, &[goes_on, both, count]),
                    word(0),
                ]
            }
            _ => [high, low],
        })
    }

    fn is_sign_extended(&self, x: Number) -> bool {
        let [low, high] = x.words();
        low.signed()
            .is_some_and(|low| high == word((low >> 32) as u64))
            || self.definition(high) == Some((&Op::AShr, &[low, word(31)]))
    }

    fn compare(
        &mut self,
        predicate: Predicate,
        [x0, x1]: [Value; 2],
        [y0, y1]: [Value; 2],
    ) -> Value {
        use Predicate::*;
        if let Eq | Ne = predicate {
            let (low, high) = (self.word_op(Op::Xor, x0, y0), self.word_op(Op::Xor, x1, y1));
            let differences = self.word_op(Op::Or, low, high);
            return self.emit(Op::Compare(predicate), BIT, &[differences, word(0)]);
        }
        let unsigned = predicate.unsigned();
        let by_high = self.emit(Op::Compare(predicate), BIT, &[x1, y1]);
        if y0
            == word(if matches!(unsigned, ULt | UGe) {
                0
            } else {
                u64::MAX
            })
        {
            return by_high;
        }
        let by_low = self.emit(Op::Compare(unsigned), BIT, &[x0, y0]);
        let tie = self.emit(Op::Compare(Eq), BIT, &[x1, y1]);
        self.emit(Op::Select, BIT, &[tie, by_low, by_high])
    }

    fn shift(&mut self, op: Op, [low, high]: [Value; 2], count: Value) -> [Value; 2] {
        let (within, across) = self.split_count(count);
        if op == Op::Shl {
            let moved = self.word_op(op, low, within);
            let carried = self.emit(Op::FunnelLeft, WORD, &[high, low, within]);
            return self.select(across, [word(0), moved], [moved, carried]);
        }
        let fill = if op == Op::AShr {
            self.word_op(Op::AShr, high, word(31))
        } else {
            word(0)
        };
        let moved = self.word_op(op, high, within);
        let carried = self.emit(Op::FunnelRight, WORD, &[high, low, within]);
        self.select(across, [moved, fill], [carried, moved])
    }

    fn funnel(&mut self, op: Op, high: [Value; 2], low: [Value; 2], count: Value) -> [Value; 2] {
        let (within, across) = self.split_count(count);
        // The three of the four words that the result draws on.
        let (lower, upper) = ([low[0], low[1], high[0]], [low[1], high[0], high[1]]);
        let words = if op == Op::FunnelLeft {
            self.select(across, lower, upper)
        } else {
            self.select(across, upper, lower)
        };
        [0, 1].map(|half| self.emit(op.clone(), WORD, &[words[half + 1], words[half], within]))
    }

    /// A count modulo 32, and whether it also moves a whole word.
    fn split_count(&mut self, count: Value) -> (Value, Value) {
        let whole = self.word_op(Op::And, count, word(32));
        (
            self.word_op(Op::And, count, word(31)),
            self.emit(Op::Compare(Predicate::Ne), BIT, &[whole, word(0)]),
        )
    }

    fn select<const N: usize>(
        &mut self,
        condition: Value,
        then: [Value; N],
        otherwise: [Value; N],
    ) -> [Value; N] {
        std::array::from_fn(|index| {
            self.emit(
                Op::Select,
                WORD,
                &[condition, then[index], otherwise[index]],
            )
        })
    }

    fn word_op(&mut self, op: Op, x: Value, y: Value) -> Value {
        self.emit(op, WORD, &[x, y])
    }
}
