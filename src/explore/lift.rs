//! What an IR instruction computes, as graph nodes.

use crate::datapath::Operator;
use crate::dfg::{Builder, NodeId, Op, Width, mask};
use crate::llvm::ir::{self, Predicate};

/// The row of the cost model that prices an instruction.
pub fn row(inst: &ir::Inst) -> Operator {
    use ir::Op::*;
    match &inst.op {
        _ if inst.address => Operator::Address,
        PtrAdd | Alloca { .. } => Operator::Address,
        Add | Sub => Operator::Add,
        Mul | MulHigh { .. } => Operator::Multiply,
        UDiv | SDiv | URem | SRem => Operator::Divide,
        And | Or | Xor => Operator::Logic,
        Shl | LShr | AShr => Operator::Shift,
        FunnelLeft | FunnelRight => Operator::Rotate,
        Compare(Predicate::Eq | Predicate::Ne) => Operator::Equal,
        Compare(_) => Operator::Compare,
        Select => Operator::Select,
        ZExt | SExt => Operator::Extend,
        Trunc | Bitcast | ExtractValue(_) | InsertValue(_) => Operator::Truncate,
        UMin | UMax | SMin | SMax | UAddSat | SAddSat | USubSat | SSubSat => Operator::MinMax,
        Abs => Operator::Abs,
        Clz | Ctz => Operator::CountZeros,
        Popcount => Operator::Popcount,
        BSwap => Operator::ByteSwap,
        BitRev => Operator::BitReverse,
        Load { .. } | ExtractElement | Shuffle(_) => Operator::Load,
        Store { .. } | InsertElement => Operator::Store,
        Phi(_) => Operator::Phi,
        Call | Intrinsic(_) | Custom(_) => Operator::Call,
        Jump(_) | Branch { .. } | Switch { .. } | Return | Unreachable => Operator::Branch,
        Unsupported { .. } => Operator::Float,
    }
}

/// Whether [`lift`] takes it.
pub fn is_arithmetic(inst: &ir::Inst) -> bool {
    use ir::Op::*;
    let moves_data = matches!(
        inst.op,
        Alloca { .. } | Bitcast | ExtractValue(_) | InsertValue(_)
    );
    !moves_data && row(inst) <= Operator::Address
}

pub fn lift(builder: &mut Builder, op: &ir::Op, width: Width, operands: &[NodeId]) -> NodeId {
    use ir::Op as Ir;
    let (x, y) = (operands[0], operands[operands.len().min(2) - 1]);
    let same = match *op {
        Ir::Add | Ir::PtrAdd => Op::Add,
        Ir::Sub => Op::Sub,
        Ir::Mul => Op::Mul,
        Ir::UDiv => Op::UDiv,
        Ir::SDiv => Op::SDiv,
        Ir::URem => Op::URem,
        Ir::SRem => Op::SRem,
        Ir::And => Op::And,
        Ir::Or => Op::Or,
        Ir::Xor => Op::Xor,
        Ir::Shl => Op::Shl,
        Ir::LShr => Op::LShr,
        Ir::AShr => Op::AShr,
        Ir::Select => Op::Select,
        Ir::UMin => Op::UMin,
        Ir::UMax => Op::UMax,
        Ir::SMin => Op::SMin,
        Ir::SMax => Op::SMax,
        Ir::Abs => Op::Abs,
        Ir::Clz => Op::Clz,
        Ir::Ctz => Op::Ctz,
        Ir::Popcount => Op::Popcount,
        Ir::BSwap => Op::BSwap,
        Ir::BitRev => Op::BitRev,
        Ir::ZExt | Ir::SExt | Ir::Trunc => return builder.resize(x, width, *op == Ir::SExt),
        Ir::Compare(predicate) => return compare(builder, predicate, x, y),
        Ir::FunnelLeft | Ir::FunnelRight => {
            return funnel(builder, *op == Ir::FunnelLeft, x, y, operands[2]);
        }
        Ir::MulHigh { signed } => {
            let [x, y] = [x, y].map(|factor| builder.resize(factor, 2 * width, signed));
            let product = builder.binary(Op::Mul, x, y);
            let high = builder.with_constant(Op::LShr, product, width.into());
            return builder.resize(high, width, false);
        }
        Ir::UAddSat | Ir::SAddSat => return saturate(builder, Op::Add, *op == Ir::SAddSat, x, y),
        Ir::USubSat | Ir::SSubSat => return saturate(builder, Op::Sub, *op == Ir::SSubSat, x, y),
        _ => unreachable!("only arithmetic is fused"),
    };
    builder.add(same, width, operands)
}

fn compare(builder: &mut Builder, predicate: Predicate, x: NodeId, y: NodeId) -> NodeId {
    let (op, x, y) = match predicate {
        Predicate::Eq => (Op::Eq, x, y),
        Predicate::Ne => (Op::Ne, x, y),
        Predicate::ULt => (Op::ULt, x, y),
        Predicate::ULe => (Op::ULe, x, y),
        Predicate::SLt => (Op::SLt, x, y),
        Predicate::SLe => (Op::SLe, x, y),
        Predicate::UGt => (Op::ULt, y, x),
        Predicate::UGe => (Op::ULe, y, x),
        Predicate::SGt => (Op::SLt, y, x),
        Predicate::SGe => (Op::SLe, y, x),
    };
    builder.binary(op, x, y)
}

fn funnel(
    builder: &mut Builder,
    leftwards: bool,
    high: NodeId,
    low: NodeId,
    count: NodeId,
) -> NodeId {
    let width = builder[high].width;
    let bits = u64::from(width);
    if high == low {
        return builder.binary(if leftwards { Op::RotL } else { Op::RotR }, high, count);
    }
    let (count, rest) = match builder[count].constant() {
        Some(count) => (
            builder.constant(count % bits, width),
            builder.constant(bits - count % bits, width),
        ),
        None => {
            let (op, bound) = if bits.is_power_of_two() {
                (Op::And, bits - 1)
            } else {
                (Op::URem, bits)
            };
            let (count, whole) = (
                builder.with_constant(op, count, bound),
                builder.constant(bits, width),
            );
            (count, builder.binary(Op::Sub, whole, count))
        }
    };
    let (left, right) = if leftwards {
        (count, rest)
    } else {
        (rest, count)
    };
    let (high, low) = (
        builder.binary(Op::Shl, high, left),
        builder.binary(Op::LShr, low, right),
    );
    builder.binary(Op::Or, high, low)
}

fn saturate(builder: &mut Builder, op: Op, signed: bool, x: NodeId, y: NodeId) -> NodeId {
    let width = builder[x].width;
    let highest = mask(width) >> u32::from(signed);
    // With room to spare, as it is written in C: `min(a + b, 255)`.
    if width < 31 {
        let [x, y] = [x, y].map(|operand| builder.resize(operand, 32, signed));
        let mut value = builder.binary(op, x, y);
        if signed || op == Op::Sub {
            value = builder.with_constant(Op::SMax, value, if signed { !highest } else { 0 });
        }
        if signed || op == Op::Add {
            value = builder.with_constant(if signed { Op::SMin } else { Op::UMin }, value, highest);
        }
        return builder.resize(value, width, false);
    }
    let wrapped = builder.binary(op, x, y);
    let (overflows, limit) = match (signed, op) {
        (false, Op::Add) => (
            builder.binary(Op::ULt, wrapped, x),
            builder.constant(highest, width),
        ),
        (false, _) => (builder.binary(Op::ULt, x, y), builder.constant(0, width)),
        (true, _) => {
            let changed = builder.binary(Op::Xor, wrapped, x);
            let should_not = builder.binary(Op::Xor, if op == Op::Add { wrapped } else { x }, y);
            let both = builder.binary(Op::And, changed, should_not);
            let sign = builder.with_constant(Op::AShr, x, (width - 1).into());
            (
                builder.with_constant(Op::SLt, both, 0),
                builder.with_constant(Op::Xor, sign, highest),
            )
        }
    };
    builder.select(overflows, limit, wrapped)
}
