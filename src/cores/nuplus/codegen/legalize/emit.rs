//! Adding instructions to the new function, less those that splitting makes trivial.

use smallvec::SmallVec;

use super::{Legalizer, WORD};
use crate::cores::nuplus::isa::fits_immediate;
use crate::dfg;
use crate::llvm::ir::{Function, Inst, Op, Predicate, Type, Value};

impl Legalizer<'_> {
    pub(super) fn push(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let Inst {
            address,
            line,
            frame,
            ..
        } = *self.origin;
        self.new.blocks[self.block].insts.push(self.new.insts.len());
        self.new.insts.push(Inst {
            address,
            line,
            frame,
            ..Inst::new(op, ty, operands)
        });
        Value::Inst(self.new.insts.len() - 1)
    }

    /// The value of an operation that has no side effect.
    pub(super) fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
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

    /// A local that is aligned more strictly than the frame, found within a larger one.
    pub(super) fn overaligned_buffer(&mut self, size: u64, align: u32) -> Value {
        let slack = u64::from(align - 1);
        let start = self.stack_buffer(size.saturating_add(slack), 1);
        let negated = self.emit(Op::Sub, WORD, &[Value::int(32, 0), start]);
        let padding = self.emit(Op::And, WORD, &[negated, Value::int(32, slack)]);
        self.emit(Op::PtrAdd, WORD, &[start, padding])
    }

    pub(super) fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        let inst = self.new.definition(value)?;
        Some((&inst.op, &inst.operands))
    }

    fn fold(&mut self, op: &Op, ty: Type, operands: &[Value]) -> Option<Value> {
        use Value::Int;
        let Type::Int(bits) = ty else { return None };
        let is_ones = |value| value == Value::int(bits, u64::MAX);
        Some(match (op, operands) {
            (Op::ZExt | Op::Trunc, &[Int { value, .. }]) => Value::int(bits, value),
            (Op::SExt, &[x @ Int { .. }]) => Value::int(bits, x.signed()? as u64),
            (Op::Select, &[Int { value, .. }, then, otherwise]) => {
                if value == 0 {
                    otherwise
                } else {
                    then
                }
            }
            (Op::Select, &[_, then, otherwise]) if then == otherwise => then,
            (Op::ExtractElement, &[Value::Constant(index), Int { value, .. }]) => {
                *self.new.constants[index].elements.get(value as usize)?
            }
            (
                _,
                &[
                    Int {
                        bits: from,
                        value: x,
                    },
                    Int { value: y, .. },
                ],
            ) => Value::int(
                bits,
                foldable(op)?.apply(bits as dfg::Width, from as dfg::Width, [x, y, 0]),
            ),
            (Op::PtrAdd, &[Value::Address { symbol, offset }, by @ Int { .. }]) => Value::Address {
                symbol,
                offset: offset + by.signed()?,
            },
            (
                Op::Add | Op::PtrAdd | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr,
                &[x, Int { value: 0, .. }],
            )
            | (Op::Add | Op::Or | Op::Xor, &[Int { value: 0, .. }, x])
            | (Op::Mul, &[x, Int { value: 1, .. }]) => x,
            (
                Op::And | Op::Mul | Op::MulHigh { .. },
                &[_, Int { value: 0, .. }] | &[Int { value: 0, .. }, _],
            )
            | (Op::Shl | Op::LShr, &[Int { value: 0, .. }, _])
            | (Op::Compare(Predicate::ULt), &[_, Int { value: 0, .. }]) => Value::int(bits, 0),
            (Op::Compare(Predicate::ULt), &[x, y]) if x == y => Value::int(1, 0),
            (Op::And, &[x, ones] | &[ones, x]) if is_ones(ones) => x,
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
                        self.emit(Op::Shl, ty, &[high, Value::int(bits, left)])
                    }
                    (Int { value: 0, .. }, _) => self.emit(
                        Op::LShr,
                        ty,
                        &[low, Value::int(bits, u64::from(bits) - left)],
                    ),
                    _ => return None,
                }
            }
            // An offset too large for a load goes to the part of the address that loops keep.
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

fn foldable(op: &Op) -> Option<dfg::Op> {
    Some(match op {
        Op::Add | Op::PtrAdd => dfg::Op::Add,
        Op::Sub => dfg::Op::Sub,
        Op::Mul => dfg::Op::Mul,
        Op::And => dfg::Op::And,
        Op::Or => dfg::Op::Or,
        Op::Xor => dfg::Op::Xor,
        Op::Shl => dfg::Op::Shl,
        Op::LShr => dfg::Op::LShr,
        Op::AShr => dfg::Op::AShr,
        Op::Compare(Predicate::Eq) => dfg::Op::Eq,
        Op::Compare(Predicate::Ne) => dfg::Op::Ne,
        Op::Compare(Predicate::ULt) => dfg::Op::ULt,
        _ => return None,
    })
}

/// Drops what no store, call or branch depends on, such as the unused half of a product.
pub(super) fn remove_unused(function: &mut Function) {
    let has_effect = |inst: &Inst| {
        inst.ty == Type::Void || matches!(inst.op, Op::Call | Op::Load { volatile: true, .. })
    };
    let mut pending: Vec<usize> = (0..function.insts.len())
        .filter(|&id| has_effect(&function.insts[id]))
        .collect();
    let mut used = vec![false; function.insts.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut used[id], true) {
            pending.extend(
                function.insts[id]
                    .operands
                    .iter()
                    .filter_map(|operand| operand.inst()),
            );
        }
    }
    function
        .blocks
        .iter_mut()
        .for_each(|block| block.insts.retain(|&id| used[id]));
}
