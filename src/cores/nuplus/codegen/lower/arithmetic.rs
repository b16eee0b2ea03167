//! Operations without side effects.

use smallvec::SmallVec;

use super::builder::{Src, mirror};
use super::idioms::{float_instruction, instruction_for};
use super::{Fill, Lowering, is_bitmap, wanted_fill};
use crate::cores::nuplus::isa::AluOp;
use crate::dfg::{self, Expand, Op::*, Width};
use crate::llvm::ir::Op::{self, Arith, Mirrored};
use crate::llvm::ir::{Inst, Type, Value};

impl Lowering<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Result<(Src, Fill), String> {
        let (first, bits) = (inst.operands[0], self.bits(inst.operands[0]));
        match inst.op {
            _ if inst.op.is_comparison() => return Ok((self.compare(&inst.op, inst), Fill::ZEROS)),
            Arith(Select) => return Ok(self.select(inst)),
            Arith(op @ (And | Or | Xor)) => return Ok(self.logic(op, inst)),
            _ => {}
        }
        let operands: SmallVec<[Src; 3]> = (0..)
            .zip(&inst.operands)
            .map(|(position, &value)| self.filled(value, wanted_fill(&inst.op, position)))
            .collect();
        let (x, y) = (operands[0], operands[operands.len().min(2) - 1]);
        let from_bitmap = is_bitmap(self.type_of(first));
        let code = &mut self.code;
        let fill = match inst.op {
            Arith(ZExt) => Fill::BOTH,
            Arith(Abs | Ctz) => Fill::ZEROS,
            // The other results are extended as their first operand is.
            Arith(_) => wanted_fill(&inst.op, 0),
            _ => Fill::ANY,
        };
        let result = match inst.op {
            Op::PtrAdd => code.apply(Add, &operands),
            Op::Float(op) if operands.len() == 1 => code.unary(float_instruction(op), x),
            Op::Float(op) => code.binary(float_instruction(op), x, y),
            Op::MulHigh { signed: true } => code.binary(AluOp::MulHighSigned, x, y),
            Op::MulHigh { signed: false } => code.binary(AluOp::MulHighUnsigned, x, y),
            // A set bit just above the value stops the count. It is cheaper to load than a mask.
            Arith(Ctz) => {
                let stopped = code.binary(AluOp::Or, x, 1u32.unbounded_shl(bits));
                code.apply(Ctz, &[stopped])
            }
            Arith(op) if instruction_for(op).is_some() => {
                code.widened(op, bits as Width, &operands)
            }
            Arith(op) if op.is_division() => self.divide(op, x, y, bits),
            Arith(op) if let Some(order) = Op::order_of(op) => {
                code.extreme(comparison(&order), x, y)
            }
            Arith(ZExt) if from_bitmap => code.blend(x, 1.into(), 0.into()),
            Arith(SExt) if from_bitmap => code.blend(x, u32::MAX.into(), 0.into()),
            Arith(Trunc) if is_bitmap(inst.ty) => self.low_bits(x),
            Arith(ZExt | SExt | Trunc) | Op::Bitcast => x,
            Arith(Abs) => code.absolute(x),
            Arith(Popcount) => code.popcount(x),
            Arith(BSwap) => code.reverse(x, 8, bits),
            Arith(BitRev) => code.reverse(x, 1, bits),
            Op::FunnelLeft | Op::FunnelRight => {
                let left = inst.op == Op::FunnelLeft;
                code.funnel(left, [x, y, operands[2]], bits as Width)
            }
            Op::ExtractElement => code.binary(AluOp::GetLane, x, y),
            // The other lanes are undefined, so all may hold the element.
            Op::InsertElement if matches!(first, Value::Undef(_)) => y,
            Op::InsertElement => {
                let lane = code.binary(AluOp::Shl, 1, operands[2]);
                code.blend(lane, y, x)
            }
            Op::Shuffle(ref picks) => self.shuffle(picks, x, y),
            ref other => return Err(format!("the operation {other:?}")),
        };
        Ok((result, fill))
    }

    /// The bitmap of each lane's lowest bit.
    pub(super) fn low_bits(&mut self, x: Src) -> Src {
        let vector = Src::Reg(self.code.vector_register(x));
        self.code.unary(AluOp::CreateMask, vector)
    }

    /// The fill that two values have in common, preferring zeros.
    fn common_fill(&self, x: Value, y: Value) -> Fill {
        match (self.fill(x), self.fill(y)) {
            (x, y) if x.zeros && y.zeros => Fill::ZEROS,
            (x, y) if x.sign && y.sign => Fill::SIGN,
            _ => Fill::ANY,
        }
    }

    fn logic(&mut self, op: dfg::Op, inst: &Inst) -> (Src, Fill) {
        let (x, y) = (inst.operands[0], inst.operands[1]);
        let common = self.common_fill(x, y);
        // One operand's zeros are enough to clear the other's upper bits.
        let clears = op == And && (self.fill(x).zeros || self.fill(y).zeros);
        let fills = [x, y].map(|value| match clears {
            true if self.fill(value).zeros => Fill::ZEROS,
            true => Fill::ANY,
            false => common,
        });
        let (x, y) = (self.filled(x, fills[0]), self.filled(y, fills[1]));
        let fill = if clears { Fill::ZEROS } else { common };
        (self.code.apply(op, &[x, y]), fill)
    }

    /// Compares the operands of `inst` by `op`, which may differ from its own.
    fn compare(&mut self, op: &Op, inst: &Inst) -> Src {
        let (x, y) = (inst.operands[0], inst.operands[1]);
        // Sign extension keeps the unsigned order too.
        let fill = if self.common_fill(x, y) == Fill::SIGN {
            Fill::SIGN
        } else {
            wanted_fill(&inst.op, 0)
        };
        let (x, y) = (self.filled(x, fill), self.filled(y, fill));
        let result = self.code.binary(comparison(op), x, y);
        if is_bitmap(inst.ty) && !x.is_vector() && !y.is_vector() {
            self.code.binary(AluOp::Sub, 0, result)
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
            let difference = self.code.binary(AluOp::Xor, x, y);
            let change = self.code.binary(AluOp::And, difference, test);
            self.code.binary(AluOp::Xor, y, change)
        } else {
            self.code.blend(test, x, y)
        };
        (result, fill)
    }

    fn select_on_bit(&mut self, inst: &Inst, test: Src, x: Src, y: Src, fill: Fill) -> Src {
        let [condition, then, otherwise] = [0, 1, 2].map(|position| inst.operands[position]);
        if inst.ty == Type::Int(1) && fill == Fill::ZEROS && x == Src::Const(1) {
            return self.code.binary(AluOp::Or, test, y);
        }
        if let Some(result) = self.conditional_update(test, then, otherwise) {
            return result;
        }
        let compare = self.definition(condition);
        let Some((compare, opposite)) = compare.and_then(|inst| Some((inst, opposite(&inst.op)?)))
        else {
            return self.code.select(test, x, y);
        };
        // Whichever comparison ends up unused is dropped.
        let opposite = self.compare(&opposite, compare);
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
        let op = update
            .op
            .operator()
            .filter(|op| matches!(op, Add | Sub | Or | Xor | Shl | LShr | AShr))?;
        let change = match update.operands[..] {
            [left, right] if left == kept => right,
            [left, right] if right == kept && op.is_commutative() => left,
            _ => return None,
        };
        let (kept, change) = (self.any(kept), self.any(change));
        let change = self.code.binary(AluOp::MulLow, test, change);
        Some(self.code.apply(op, &[kept, change]))
    }

    fn divide(&mut self, op: dfg::Op, x: Src, y: Src, bits: u32) -> Src {
        if let Some(divisor @ 1..) = y.constant() {
            let quotient = self.code.divide(x, divisor, op.is_signed(), bits);
            if matches!(op, UDiv | SDiv) {
                return quotient;
            }
            let multiple = self.code.binary(AluOp::MulLow, quotient, y);
            return self.code.binary(AluOp::Sub, x, multiple);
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
            let arguments =
                [x, y].map(|operand| (self.code.binary(AluOp::GetLane, operand, lane), false));
            let element = Src::Reg(self.call_with(helper, &arguments, false, &[Type::Int(32)])[0]);
            result = if lane == 0 {
                element
            } else {
                self.code.blend((1 << lane).into(), element, result)
            };
        }
        result
    }

    fn shuffle(&mut self, picks: &[Option<u32>], left: Src, right: Src) -> Src {
        let lanes = picks.len() as u32;
        let picks: Vec<u32> = picks.iter().map(|pick| pick.unwrap_or(0)).collect();
        let indices = self.literal(picks.iter().map(|pick| pick % lanes).collect());
        let [left, right] =
            [left, right].map(|source| self.code.binary(AluOp::Shuffle, source, indices));
        let last_first = picks.iter().rev();
        match last_first.fold(0, |bitmap, &pick| bitmap << 1 | u32::from(pick >= lanes)) {
            0 => left,
            from_right => self.code.blend(from_right.into(), right, left),
        }
    }
}

fn comparison(op: &Op) -> AluOp {
    let found = match *op {
        Mirrored(op) => instruction_for(op).and_then(mirror),
        _ => op.operator().and_then(instruction_for),
    };
    found.expect("the core has every comparison")
}

/// For a comparison, the one that holds when it does not.
fn opposite(op: &Op) -> Option<Op> {
    let other = match op.operator()? {
        Eq => return Some(Arith(Ne)),
        Ne => return Some(Arith(Eq)),
        ULt => ULe,
        ULe => ULt,
        SLt => SLe,
        SLe => SLt,
        _ => return None,
    };
    Some(match op {
        Mirrored(_) => Arith(other),
        _ => Mirrored(other),
    })
}
