//! Adds instructions to the new function. Splitting a value leaves many trivial ones, which fold away.

use smallvec::SmallVec;

use super::{Legalizer, WORD};
use crate::cores::nuplus::isa::fits_immediate;
use crate::dfg::{self, Op::*, Width};
use crate::llvm::intrinsics::INTRINSIC_PREFIX;
use crate::llvm::ir::Op::{self, Arith};
use crate::llvm::ir::{Function, Inst, Type, Value};

impl Legalizer<'_> {
    pub(super) fn push(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.new.blocks[self.block].insts.push(self.new.insts.len());
        self.new.insts.push(Inst {
            op,
            ty,
            operands: operands.into(),
            ..*self.origin
        });
        Value::Inst(self.new.insts.len() - 1)
    }

    /// The value of an operation that has no side effect.
    pub(super) fn emit(&mut self, op: impl Into<Op>, ty: Type, operands: &[Value]) -> Value {
        let op = op.into();
        if let Some(value) = self.fold(&op, ty, operands) {
            return value;
        }
        let key = (op, ty, SmallVec::from(operands));
        if let Some(&value) = self.known.get(&key) {
            return value;
        }
        let value = self.push(key.0.clone(), ty, operands);
        self.known.insert(key, value);
        value
    }

    pub(super) fn stack_buffer(&mut self, size: u64, align: u32) -> Value {
        self.new.blocks[0].insts.insert(0, self.new.insts.len());
        self.new
            .insts
            .push(Inst::new(Op::Alloca { size, align }, WORD, &[]));
        Value::Inst(self.new.insts.len() - 1)
    }

    /// A local that needs more alignment than the frame has. It lies inside a larger buffer.
    pub(super) fn overaligned_buffer(&mut self, size: u64, align: u32) -> Value {
        let slack = u64::from(align - 1);
        let start = self.stack_buffer(size.saturating_add(slack), 1);
        let negated = self.emit(Sub, WORD, &[Value::int(32, 0), start]);
        let padding = self.emit(And, WORD, &[negated, Value::int(32, slack)]);
        self.emit(Op::PtrAdd, WORD, &[start, padding])
    }

    pub(super) fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        let inst = self.new.definition(value)?;
        Some((&inst.op, &inst.operands))
    }

    fn fold(&mut self, op: &Op, ty: Type, operands: &[Value]) -> Option<Value> {
        use Value::Int;
        let Type::Int(bits) = ty else { return None };
        let fold = |op: dfg::Op, from: u32, operands| {
            Value::int(bits, op.apply(bits as Width, from as Width, operands))
        };
        let is_ones = |value| value == Value::int(bits, u64::MAX);
        Some(match (op, operands) {
            (Arith(op), &[Int { bits: from, value }]) => fold(*op, from, [value, 0, 0]),
            (Arith(Select), &[Int { value: 0, .. }, _, x] | &[Int { .. }, x, _]) => x,
            (Arith(Select), &[_, then, otherwise]) if then == otherwise => then,
            (Op::ExtractElement, &[Value::Constant(index), Int { value, .. }]) => {
                *self.new.constants[index].elements.get(value as usize)?
            }
            (Arith(_) | Op::PtrAdd, &[Int { bits: from, value }, Int { value: y, .. }]) => fold(
                op.operator().filter(|op| !op.is_division())?,
                from,
                [value, y, 0],
            ),
            (Op::PtrAdd, &[Value::Address { symbol, offset }, by @ Int { .. }]) => Value::Address {
                symbol,
                offset: offset + by.signed()?,
            },
            (
                Arith(Add | Sub | Or | Xor | Shl | LShr | AShr) | Op::PtrAdd,
                &[x, Int { value: 0, .. }],
            )
            | (Arith(Add | Or | Xor), &[Int { value: 0, .. }, x])
            | (Arith(Mul), &[x, Int { value: 1, .. }]) => x,
            (
                Arith(And | Mul) | Op::MulHigh { .. },
                &[_, Int { value: 0, .. }] | &[Int { value: 0, .. }, _],
            )
            | (Arith(Shl | LShr), &[Int { value: 0, .. }, _])
            | (Arith(ULt), &[_, Int { value: 0, .. }]) => Value::int(bits, 0),
            (Arith(ULt), &[x, y]) if x == y => Value::int(1, 0),
            (Arith(And), &[x, ones] | &[ones, x]) if is_ones(ones) => x,
            (Op::FunnelLeft, &[x, _, Int { value: 0, .. }])
            | (Op::FunnelRight, &[_, x, Int { value: 0, .. }]) => x,
            (Op::FunnelLeft | Op::FunnelRight, &[high, low, Int { value: count, .. }])
                if count < bits.into() =>
            {
                let left = if *op == Op::FunnelLeft {
                    count
                } else {
                    u64::from(bits) - count
                };
                match (high, low) {
                    (_, Int { value: 0, .. }) => {
                        self.emit(Shl, ty, &[high, Value::int(bits, left)])
                    }
                    (Int { value: 0, .. }, _) => {
                        self.emit(LShr, ty, &[low, Value::int(bits, u64::from(bits) - left)])
                    }
                    _ => return None,
                }
            }
            // An offset too large for a load is added to the base first, so that it can leave a loop.
            (Op::PtrAdd, &[pointer, far @ Int { .. }]) if !fits_immediate(far.signed()?) => {
                let (Op::PtrAdd, &[base, index]) = self.definition(pointer)? else {
                    return None;
                };
                if index.signed().is_some()
                    || self
                        .definition(base)
                        .is_some_and(|(op, _)| !matches!(op, Op::Alloca { .. }))
                {
                    return None;
                }
                let base = self.emit(Op::PtrAdd, ty, &[base, far]);
                self.emit(Op::PtrAdd, ty, &[base, index])
            }
            _ => return None,
        })
    }
}

/// Drops what no store, call or branch depends on, such as the unused half of a product.
pub(super) fn remove_unused(function: &mut Function) {
    let has_effect = |inst: &Inst| {
        inst.ty == Type::Void
            || matches!(inst.op, Op::Call | Op::Load { volatile: true, .. })
            // It may have state. If it has none, tidying drops it.
            || matches!(&inst.op, Op::Intrinsic(name) if name.starts_with(INTRINSIC_PREFIX))
    };
    function.keep_needed(has_effect);
}
