//! Integers of more than 64 bits, word by word. C has them where clang reads a run of bit fields
//! as one integer, and where it checks 64-bit operands of mixed sign for overflow.

use itertools::Itertools;

use super::{Legalizer, Number, Parts, WORD};
use crate::llvm::ir::{Inst, Op, Predicate, Type, Value};

/// Whole words, the lowest first.
type Words = Vec<Number>;

impl Legalizer<'_> {
    pub(super) fn is_wide(&self, inst: &Inst) -> bool {
        let operands = inst.operands.iter().map(|&value| self.type_of(value));
        operands
            .chain([inst.ty])
            .any(|ty| matches!(ty, Type::Wide(_)))
    }

    pub(super) fn wide(&mut self, inst: &Inst) -> Result<Parts, String> {
        let first = self.type_of(inst.operands[0]);
        let count = self
            .part_types(first)
            .len()
            .max(self.part_types(inst.ty).len());
        let words = match (&inst.op, &inst.operands[..]) {
            (Op::ZExt | Op::SExt | Op::Trunc, &[x]) => self.words(x, count, inst.op.is_signed()),
            (Op::Intrinsic(name), &[x, y])
                if let Some(operation) = name.strip_suffix(".with.overflow") =>
            {
                return Ok(self.wide_with_overflow(operation, x, y));
            }
            (Op::Abs, &[x]) => {
                let (x, zero) = (self.words(x, count, true), self.constant(WORD, 0));
                let negated = self
                    .wide_binary(&Op::Sub, &vec![zero; count], &x)
                    .unwrap_or_default();
                self.wide_binary(&Op::SMax, &x, &negated)
                    .unwrap_or_default()
            }
            (Op::UAddSat, &[x, y]) => {
                let [x, y] = [x, y].map(|value| self.words(value, count + 1, false));
                let ones = vec![self.constant(WORD, u32::MAX.into()); count];
                let highest = self.cut(&ones, first);
                let highest = self.extended(first, &highest, count + 1, false);
                let exact = self.wide_binary(&Op::Add, &x, &y).unwrap_or_default();
                self.wide_binary(&Op::UMin, &exact, &highest)
                    .unwrap_or_default()
            }
            (op, &[x, y]) => {
                let [x, y] = [x, y].map(|value| self.words(value, count, op.is_signed()));
                self.wide_binary(op, &x, &y).ok_or_else(|| refusal(op))?
            }
            (op, _) => return Err(refusal(op)),
        };
        Ok(self.cut(&words, inst.ty))
    }

    /// An integer of the old function, extended to `count` words.
    fn words(&mut self, value: Value, count: usize, signed: bool) -> Words {
        let parts = self.parts(value);
        self.extended(self.type_of(value), &parts, count, signed)
    }

    fn extended(&mut self, ty: Type, parts: &[Value], count: usize, signed: bool) -> Words {
        let mut words = if let Type::Wide(_) = ty {
            let parts = self.part_types(ty).into_iter().zip(parts);
            parts
                .map(|(ty, &part)| self.resize(Number::from_parts(ty, &[part]), 32, signed))
                .collect_vec()
        } else {
            halves(self.resize(Number::from_parts(ty, parts), 64, signed)).into()
        };
        words.resize(count, self.fill_above(&words, signed));
        words
    }

    fn fill_above(&mut self, words: &[Number], signed: bool) -> Number {
        if signed {
            self.with_constant(Op::AShr, words[words.len() - 1], 31)
        } else {
            self.constant(WORD, 0)
        }
    }

    /// The low bits of `words`, as an integer of the type `ty`.
    fn cut(&mut self, words: &[Number], ty: Type) -> Parts {
        let (Type::Int(bits) | Type::Wide(bits)) = ty else {
            unreachable!("only integers are made of wide ones")
        };
        if let 33..=64 = bits {
            let long = Number::from_parts(Type::Int(64), &[words[0].low, words[1].low]);
            return self.resize(long, bits, false).parts();
        }
        let words = words.iter().zip(Type::words(bits));
        words
            .map(|(&word, bits)| self.resize(word, bits, false).low)
            .collect()
    }

    fn wide_binary(&mut self, op: &Op, x: &[Number], y: &[Number]) -> Option<Words> {
        let pairs = x.iter().copied().zip(y.iter().copied());
        Some(match *op {
            Op::And | Op::Or | Op::Xor => pairs
                .map(|(x, y)| self.compute(op.clone(), &[x, y]))
                .collect(),
            Op::Add | Op::Sub => {
                let mut carry = self.constant(Type::Int(64), 0);
                let step = |(x, y)| {
                    let operands = [x, y].map(|word| self.resize(word, 64, false));
                    let exact = self.compute(op.clone(), &operands);
                    let [low, high] = halves(self.compute(Op::Add, &[exact, carry]));
                    carry = self.resize(high, 64, true);
                    low
                };
                pairs.map(step).collect()
            }
            Op::USubSat => {
                let larger = self.wide_binary(&Op::UMax, x, y)?;
                self.wide_binary(&Op::Sub, &larger, y)?
            }
            Op::Mul => self.wide_product(x, y),
            Op::Shl | Op::LShr | Op::AShr => self.wide_shift(op, x.into(), y[0]),
            Op::Compare(predicate) => {
                let holds = self.wide_compare(predicate, x, y);
                vec![self.resize(holds, 32, false)]
            }
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                let first = self.wide_compare(op.order()?, x, y);
                pairs
                    .map(|(x, y)| self.compute(Op::Select, &[first, x, y]))
                    .collect()
            }
            _ => return None,
        })
    }

    fn wide_product(&mut self, x: &[Number], y: &[Number]) -> Words {
        let zero = self.constant(WORD, 0);
        let mut product = vec![zero; x.len()];
        for (row, &factor) in y.iter().enumerate() {
            let mut carry = zero;
            for (sum, &word) in product[row..].iter_mut().zip(x) {
                let [a, b, c, d] =
                    [word, factor, *sum, carry].map(|word| self.resize(word, 64, false));
                let terms = [
                    self.compute(Op::Mul, &[a, b]),
                    self.compute(Op::Add, &[c, d]),
                ];
                [*sum, carry] = halves(self.compute(Op::Add, &terms));
            }
        }
        product
    }

    /// Moves whole words by each upper bit of the count, and then the rest of the way.
    fn wide_shift(&mut self, op: &Op, mut words: Words, count: Number) -> Words {
        let fill = self.fill_above(&words, *op == Op::AShr);
        // So that every word draws on later ones.
        if *op == Op::Shl {
            words.reverse();
        }
        let later = |words: &[Number], index: usize| *words.get(index).unwrap_or(&fill);
        for distance in (0..=words.len().ilog2()).map(|power| 1 << power) {
            let bit = self.with_constant(Op::And, count, 32 * distance as u64);
            let moves = self.with_constant(Op::Compare(Predicate::Ne), bit, 0);
            for index in 0..words.len() {
                let choices = [moves, later(&words, index + distance), words[index]];
                words[index] = self.compute(Op::Select, &choices);
            }
        }
        let within = self.with_constant(Op::And, count, 31);
        for index in 0..words.len() {
            let (own, next) = (words[index], later(&words, index + 1));
            words[index] = if *op == Op::Shl {
                self.compute(Op::FunnelLeft, &[own, next, within])
            } else {
                self.compute(Op::FunnelRight, &[next, own, within])
            };
        }
        if *op == Op::Shl {
            words.reverse();
        }
        words
    }

    /// The highest word that differs decides.
    fn wide_compare(&mut self, predicate: Predicate, x: &[Number], y: &[Number]) -> Number {
        let unsigned = Op::Compare(predicate.unsigned());
        let mut holds = self.compute(unsigned.clone(), &[x[0], y[0]]);
        for index in 1..x.len() {
            let pair = [x[index], y[index]];
            let op = if index + 1 == x.len() {
                Op::Compare(predicate)
            } else {
                unsigned.clone()
            };
            let (tie, here) = (
                self.compute(Op::Compare(Predicate::Eq), &pair),
                self.compute(op, &pair),
            );
            holds = self.compute(Op::Select, &[tie, holds, here]);
        }
        holds
    }

    /// In twice the words the result is exact, and it overflows if cutting changes it.
    fn wide_with_overflow(&mut self, operation: &str, x: Value, y: Value) -> Parts {
        let (ty, signed) = (self.type_of(x), operation.starts_with('s'));
        let count = 2 * self.part_types(ty).len();
        let op = match &operation[1..] {
            "add" => Op::Add,
            "sub" => Op::Sub,
            _ => Op::Mul,
        };
        let [x, y] = [x, y].map(|value| self.words(value, count, signed));
        let exact = self.wide_binary(&op, &x, &y).unwrap_or_default();
        let mut parts = self.cut(&exact, ty);
        let restored = self.extended(ty, &parts, count, signed);
        parts.push(self.wide_compare(Predicate::Ne, &restored, &exact).low);
        parts
    }
}

fn halves(long: Number) -> [Number; 2] {
    long.words().map(|word| Number::from_parts(WORD, &[word]))
}

fn refusal(op: &Op) -> String {
    format!("the operation {op:?} on more than 64 bits")
}
