//! Operations without side effects.

use smallvec::SmallVec;

use super::builder::Src;
use super::{Fill, Lowering, is_bitmap, wanted_fill};
use crate::cores::nuplus::isa::AluOp::{self, *};
use crate::llvm::ir::{Inst, Op, Predicate, Type, Value};

impl Lowering<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Result<(Src, Fill), String> {
        let (first, bits) = (inst.operands[0], self.bits(inst.operands[0]));
        match inst.op {
            Op::Compare(predicate) => return Ok((self.compare(predicate, inst), Fill::ZEROS)),
            Op::Select => return Ok(self.select(inst)),
            Op::And | Op::Or | Op::Xor => return Ok(self.logic(inst)),
            _ => {}
        }
        let operands: SmallVec<[Src; 3]> = (0..)
            .zip(&inst.operands)
            .map(|(position, &value)| self.filled(value, wanted_fill(&inst.op, position)))
            .collect();
        let (x, y) = (operands[0], operands[operands.len().min(2) - 1]);
        let from_bitmap = is_bitmap(self.type_of(first));
        let code = &mut self.code;
        Ok(match &inst.op {
            Op::Add | Op::PtrAdd => (code.binary(Add, x, y), Fill::ANY),
            Op::Sub => (code.binary(Sub, x, y), Fill::ANY),
            Op::Mul => (code.binary(MulLow, x, y), Fill::ANY),
            &Op::MulHigh { signed } => (
                code.binary(
                    if signed {
                        MulHighSigned
                    } else {
                        MulHighUnsigned
                    },
                    x,
                    y,
                ),
                Fill::ANY,
            ),
            Op::Shl => (code.binary(Shl, x, y), Fill::ANY),
            Op::LShr => (code.binary(Shr, x, y), Fill::ZEROS),
            Op::AShr => (code.binary(AShr, x, y), Fill::SIGN),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => {
                (self.divide(&inst.op, x, y, bits)?, wanted_fill(&inst.op, 0))
            }
            Op::ZExt if from_bitmap => (code.blend(x, 1.into(), 0.into()), Fill::BOTH),
            Op::SExt if from_bitmap => (code.blend(x, u32::MAX.into(), 0.into()), Fill::SIGN),
            Op::ZExt => (x, Fill::BOTH),
            Op::SExt => (x, Fill::SIGN),
            Op::Trunc if is_bitmap(inst.ty) => (self.low_bits(x), Fill::ANY),
            Op::Trunc | Op::Bitcast => (x, Fill::ANY),
            Op::UMin => (code.extreme(ULt, x, y), Fill::ZEROS),
            Op::UMax => (code.extreme(UGt, x, y), Fill::ZEROS),
            Op::SMin => (code.extreme(Lt, x, y), Fill::SIGN),
            Op::SMax => (code.extreme(Gt, x, y), Fill::SIGN),
            Op::Abs => (code.absolute(x), Fill::ZEROS),
            Op::FunnelLeft | Op::FunnelRight => (
                code.funnel(inst.op == Op::FunnelLeft, [x, y, operands[2]], bits),
                Fill::ANY,
            ),
            Op::Clz => {
                let zeros = code.unary(Clz, x);
                (code.binary(Sub, zeros, 32 - bits), Fill::ZEROS)
            }
            Op::Ctz => {
                let bounded = code.binary(Or, x, 1u32.unbounded_shl(bits));
                (code.unary(Ctz, bounded), Fill::ZEROS)
            }
            Op::Popcount => (code.popcount(x), Fill::ZEROS),
            Op::BSwap => (code.reverse(x, 8, bits), Fill::ANY),
            Op::BitRev => (code.reverse(x, 1, bits), Fill::ANY),
            Op::ExtractElement => (code.binary(GetLane, x, y), Fill::ANY),
            // The other lanes are undefined, so all may hold the element.
            Op::InsertElement if matches!(first, Value::Undef(_)) => (y, Fill::ANY),
            Op::InsertElement => {
                let lane = code.binary(Shl, 1, operands[2]);
                (code.blend(lane, y, x), Fill::ANY)
            }
            Op::Shuffle(picks) => (self.shuffle(picks, x, y), Fill::ANY),
            other => return Err(format!("the operation {other:?}")),
        })
    }

    /// The bitmap of each lane's lowest bit.
    pub(super) fn low_bits(&mut self, x: Src) -> Src {
        let vector = Src::Reg(self.code.vector_register(x));
        self.code.unary(CreateMask, vector)
    }

    /// The fill that two values have in common, preferring zeros.
    fn common_fill(&self, x: Value, y: Value) -> Fill {
        match (self.fill(x), self.fill(y)) {
            (x, y) if x.zeros && y.zeros => Fill::ZEROS,
            (x, y) if x.sign && y.sign => Fill::SIGN,
            _ => Fill::ANY,
        }
    }

    fn logic(&mut self, inst: &Inst) -> (Src, Fill) {
        let (x, y) = (inst.operands[0], inst.operands[1]);
        let common = self.common_fill(x, y);
        // One operand's zeros are enough to clear the other's upper bits.
        let clears = inst.op == Op::And && (self.fill(x).zeros || self.fill(y).zeros);
        let fills = [x, y].map(|value| {
            if clears && self.fill(value).zeros {
                Fill::ZEROS
            } else if clears {
                Fill::ANY
            } else {
                common
            }
        });
        let (x, y) = (self.filled(x, fills[0]), self.filled(y, fills[1]));
        let op = match inst.op {
            Op::And => And,
            Op::Or => Or,
            _ => Xor,
        };
        (
            self.code.binary(op, x, y),
            if clears { Fill::ZEROS } else { common },
        )
    }

    fn compare(&mut self, predicate: Predicate, inst: &Inst) -> Src {
        let (x, y) = (inst.operands[0], inst.operands[1]);
        // Sign extension keeps the unsigned order too.
        let fill = if self.common_fill(x, y) == Fill::SIGN {
            Fill::SIGN
        } else {
            wanted_fill(&inst.op, 0)
        };
        let (x, y) = (self.filled(x, fill), self.filled(y, fill));
        let result = self.code.binary(comparison(predicate), x, y);
        if is_bitmap(inst.ty) && !x.is_vector() && !y.is_vector() {
            self.code.binary(Sub, 0, result)
        } else {
            result
        }
    }

    fn select(&mut self, inst: &Inst) -> (Src, Fill) {
        let [condition, then, otherwise] = [0, 1, 2].map(|position| inst.operands[position]);
        let fill = self.common_fill(then, otherwise);
        let (x, y) = (self.filled(then, fill), self.filled(otherwise, fill));
        let test = self.filled(condition, Fill::ZEROS);
        let result = if !is_bitmap(self.type_of(condition)) {
            self.select_on_bit(inst, test, x, y, fill)
        } else if is_bitmap(inst.ty) {
            let difference = self.code.binary(Xor, x, y);
            let change = self.code.binary(And, difference, test);
            self.code.binary(Xor, y, change)
        } else {
            self.code.blend(test, x, y)
        };
        (result, fill)
    }

    fn select_on_bit(&mut self, inst: &Inst, test: Src, x: Src, y: Src, fill: Fill) -> Src {
        let [condition, then, otherwise] = [0, 1, 2].map(|position| inst.operands[position]);
        if inst.ty == Type::Int(1) && fill == Fill::ZEROS && x == Src::Const(1) {
            return self.code.binary(Or, test, y);
        }
        if let Some(result) = self.conditional_update(test, then, otherwise) {
            return result;
        }
        let Some(
            compare @ &Inst {
                op: Op::Compare(predicate),
                ..
            },
        ) = self.definition(condition)
        else {
            return self.code.select(test, x, y);
        };
        // Whichever comparison ends up unused is dropped.
        let opposite = self.compare(opposite(predicate), compare);
        match self.conditional_update(opposite, otherwise, then) {
            Some(result) => result,
            None if x == Src::Const(0) => self.code.select(opposite, y, x),
            None => self.code.select(test, x, y),
        }
    }

    /// `test ? kept op change : kept`, as `kept op (change * test)`.
    fn conditional_update(&mut self, test: Src, updated: Value, kept: Value) -> Option<Src> {
        let update = self
            .definition(updated)
            .filter(|update| update.ty.bits() == Some(32))?;
        let op = match update.op {
            Op::Add | Op::PtrAdd => Add,
            Op::Sub => Sub,
            Op::Or => Or,
            Op::Xor => Xor,
            Op::Shl => Shl,
            Op::LShr => Shr,
            Op::AShr => AShr,
            _ => return None,
        };
        let change = match update.operands[..] {
            [left, right] if left == kept => right,
            [left, right] if right == kept && matches!(op, Add | Or | Xor) => left,
            _ => return None,
        };
        let (kept, change) = (self.any(kept), self.any(change));
        let change = self.code.binary(MulLow, test, change);
        Some(self.code.binary(op, kept, change))
    }

    fn divide(&mut self, op: &Op, x: Src, y: Src, bits: u32) -> Result<Src, String> {
        if let Some(divisor @ 1..) = y.constant() {
            let quotient = self
                .code
                .divide(x, divisor, matches!(op, Op::SDiv | Op::SRem), bits);
            if matches!(op, Op::UDiv | Op::SDiv) {
                return Ok(quotient);
            }
            let multiple = self.code.binary(MulLow, quotient, y);
            return Ok(self.code.binary(Sub, x, multiple));
        }
        let helper = Value::Address {
            symbol: self.job.runtime.divider(op, 32),
            offset: 0,
        };
        let lanes = if x.is_vector() || y.is_vector() {
            self.job.target.lanes as u32
        } else {
            1
        };
        let mut result = Src::Const(0);
        for lane in 0..lanes {
            let arguments = [x, y].map(|operand| (self.code.binary(GetLane, operand, lane), false));
            let element = Src::Reg(self.call_with(helper, &arguments, &[Type::Int(32)])?[0]);
            result = if lane == 0 {
                element
            } else {
                self.code.blend((1 << lane).into(), element, result)
            };
        }
        Ok(result)
    }

    fn shuffle(&mut self, picks: &[Option<u32>], left: Src, right: Src) -> Src {
        let lanes = picks.len() as u32;
        let picks: Vec<u32> = picks.iter().map(|pick| pick.unwrap_or(0)).collect();
        let indices = self.literal(picks.iter().map(|pick| pick % lanes).collect());
        let [left, right] = [left, right].map(|source| self.code.binary(Shuffle, source, indices));
        match picks
            .iter()
            .rev()
            .fold(0, |bitmap, &pick| bitmap << 1 | u32::from(pick >= lanes))
        {
            0 => left,
            from_right => self.code.blend(from_right.into(), right, left),
        }
    }
}

fn comparison(predicate: Predicate) -> AluOp {
    match predicate {
        Predicate::Eq => Eq,
        Predicate::Ne => Ne,
        Predicate::ULt => ULt,
        Predicate::ULe => ULe,
        Predicate::UGt => UGt,
        Predicate::UGe => UGe,
        Predicate::SLt => Lt,
        Predicate::SLe => Le,
        Predicate::SGt => Gt,
        Predicate::SGe => Ge,
    }
}

fn opposite(predicate: Predicate) -> Predicate {
    use Predicate::*;
    match predicate {
        Eq => Ne,
        Ne => Eq,
        ULt => UGe,
        UGe => ULt,
        ULe => UGt,
        UGt => ULe,
        SLt => SGe,
        SGe => SLt,
        SLe => SGt,
        SGt => SLe,
    }
}
