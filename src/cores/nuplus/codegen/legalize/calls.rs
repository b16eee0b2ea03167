//! Calls, and the intrinsics that are no single operation.

use itertools::Itertools;
use smallvec::smallvec;

use super::memory::Pointer;
use super::{Legalizer, Number, Parts, WORD};
use crate::cores::nuplus::codegen::INTRINSIC_PREFIX;
use crate::dfg::{self, Expand, Op::*};
use crate::llvm::ir::{Field, Inst, Op, Symbol, Type, Value};

impl Legalizer<'_> {
    pub(super) fn call(&mut self, inst: &Inst) -> Result<Parts, String> {
        let (callee, arguments) = (self.parts(inst.operands[0])[0], &inst.operands[1..]);
        let named = match callee.symbol() {
            Some(Symbol::Function(index)) => self.context.named_parameters[index],
            _ => None,
        };
        let (in_registers, unnamed) =
            arguments.split_at(named.unwrap_or(usize::MAX).min(arguments.len()));
        let mut parts = self.all_parts(in_registers);
        if named.is_some() {
            // The layout that clang's `va_arg` reads: words, with 64-bit integers aligned.
            let base = self.stack_buffer(8 * unnamed.len() as u64, 8);
            let mut offset = 0u64;
            for &value in unnamed {
                let (ty, words) = (self.type_of(value), self.parts(value));
                offset = offset.next_multiple_of(if ty == Type::Int(64) { 8 } else { 4 });
                self.store(ty, &words, Pointer::new(base, 8).plus(offset))?;
                offset += 4 * words.len() as u64;
            }
            parts.push(base);
        }
        Ok(self.call_parts(callee, &parts, inst.ty))
    }

    pub(super) fn call_library(
        &mut self,
        symbol: Symbol,
        arguments: &[Value],
        result: Type,
    ) -> Parts {
        self.call_parts(Value::Address { symbol, offset: 0 }, arguments, result)
    }

    fn call_parts(&mut self, callee: Value, arguments: &[Value], result: Type) -> Parts {
        let operands: Parts = std::iter::once(callee)
            .chain(arguments.iter().copied())
            .collect();
        let types = self.part_types(result);
        if types.len() <= 1 {
            let ty = types.first().copied().unwrap_or(Type::Void);
            let call = self.push(Op::Call, ty, &operands);
            return types.iter().map(|_| call).collect();
        }
        let aggregates = &mut self.context.aggregates;
        let aggregate = Type::Aggregate(aggregates.len());
        aggregates.push(types.iter().map(|&ty| Field { offset: 0, ty }).collect());
        let call = self.push(Op::Call, aggregate, &operands);
        types
            .into_iter()
            .enumerate()
            .map(|(index, ty)| self.push(Op::ExtractValue(index), ty, &[call]))
            .collect()
    }

    pub(super) fn intrinsic(&mut self, name: &str, inst: &Inst) -> Result<Parts, String> {
        let list = |base| Pointer::new(base, 4);
        match (name, &inst.operands[..]) {
            _ if name.starts_with(INTRINSIC_PREFIX) => {
                let operands = self.all_parts(&inst.operands);
                if operands.len() != inst.operands.len() || self.part_types(inst.ty).len() != 1 {
                    return Err(format!("`{name}` on values that do not fit a register"));
                }
                return Ok(smallvec![self.push(inst.op.clone(), inst.ty, &operands)]);
            }
            (
                "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline",
                &[to, source, bytes, .., Value::Int { value: align, .. }],
            ) => self.block_operation(name, [to, source, bytes], align.max(1) as u32),
            ("va_start", &[cursor]) => {
                let cursor = list(self.parts(cursor)[0]);
                self.store_register(Value::Arg(self.new.params.len() - 1), cursor);
            }
            ("va_copy", &[to, from]) => {
                let (to, from) = (list(self.parts(to)[0]), list(self.parts(from)[0]));
                let position = self.load_register(WORD, from);
                self.store_register(position, to);
            }
            ("ptrmask", &[pointer, mask]) => {
                let operands = [self.number(pointer), self.number(mask)];
                return Ok(self.compute(And, &operands).parts());
            }
            ("va_end", _) => {}
            ("stacksave" | "stackrestore", _) => return Err("a variable-length array".into()),
            ("trap" | "debugtrap" | "ubsantrap", _) => {
                _ = self.push(Op::Intrinsic("trap".into()), Type::Void, &[])
            }
            ("scmp" | "ucmp", &[x, y]) if let Type::Int(bits) = inst.ty => {
                let operands = [self.number(x), self.number(y)];
                let less = if name == "scmp" { SLt } else { ULt };
                let sides = [Op::Mirrored(less), less.into()].map(|op| self.compute(op, &operands));
                let sides = sides.map(|side| self.resize(side, bits, false));
                return Ok(self.compute(Sub, &sides).parts());
            }
            (_, &[x, y])
                if let Some(operation) = name.strip_suffix(".with.overflow")
                    && self.type_of(x).lanes().is_none() =>
            {
                let (x, y) = (self.number(x), self.number(y));
                let (result, overflowed) = self.with_overflow(operation, x, y);
                return Ok(result.parts().into_iter().chain([overflowed.low]).collect());
            }
            (_, &[vector]) if let Some(op) = reduction(name) => {
                let elements = self.elements_of(vector).into_iter();
                let total = elements.tree_reduce(|x, y| self.compute(op, &[x, y]));
                return Ok(total.map(Number::parts).unwrap_or_default());
            }
            _ => return Err(format!("the intrinsic llvm.{name}")),
        }
        Ok(Parts::new())
    }

    fn block_operation(&mut self, name: &str, [to, source, bytes]: [Value; 3], align: u32) {
        let fills = name.starts_with("memset");
        let (to, source, bytes) = (self.parts(to)[0], self.number(source), self.parts(bytes)[0]);
        let inlined = match bytes {
            Value::Int { value, .. } if fills => self.fill_inline(to, source, value, align),
            Value::Int { value, .. } => self.copy_inline(to, source.low, value, align),
            _ => None,
        };
        if inlined.is_none() {
            let name = name.trim_end_matches(".inline");
            let helper = self.context.runtime.function(name);
            let source = self.resize(source, 32, false);
            self.call_library(helper, &[to, source.low, bytes], Type::Void);
        }
    }

    fn with_overflow(&mut self, operation: &str, x: Number, y: Number) -> (Number, Number) {
        match operation {
            "sadd" => self.signed_overflow(Add, x, y),
            "ssub" => self.signed_overflow(Sub, x, y),
            "uadd" => {
                let sum = self.compute(Add, &[x, y]);
                (sum, self.compute(ULt, &[sum, x]))
            }
            "usub" => (self.compute(Sub, &[x, y]), self.compute(ULt, &[x, y])),
            _ if x.bits() <= 32 => {
                let signed = operation == "smul";
                let factors = [x, y].map(|factor| self.resize(factor, 64, signed));
                let exact = self.compute(Mul, &factors);
                let product = self.resize(exact, x.bits(), false);
                let restored = self.resize(product, 64, signed);
                (product, self.compute(Ne, &[restored, exact]))
            }
            _ => {
                // The product overflows if `|y| > limit / |x|`.
                let product = self.compute(Mul, &[x, y]);
                let mut limit = self.constant(x.ty, u64::MAX);
                let mut factors = [x, y];
                if operation == "smul" {
                    let signs = self.compute(Xor, &factors);
                    let negative = self.with_constant(LShr, signs, (x.bits() - 1).into());
                    limit = self.with_constant(Add, negative, u64::MAX >> (65 - x.bits()));
                    factors = factors.map(|factor| self.compute(Abs, &[factor]));
                }
                let divisor = self.with_constant(UMax, factors[0], 1);
                let most = self.compute(UDiv, &[limit, divisor]);
                let tests = [
                    self.compute(Op::Mirrored(ULt), &[factors[1], most]),
                    self.with_constant(Ne, x, 0),
                ];
                (product, self.compute(And, &tests))
            }
        }
    }
}

/// The operator of an intrinsic such as `vector.reduce.add`.
fn reduction(intrinsic: &str) -> Option<dfg::Op> {
    let name = intrinsic.strip_prefix("vector.reduce.")?;
    let is_named = |op: &dfg::Op| op.is_associative() && op.name() == name;
    dfg::Op::ARITHMETIC.into_iter().find(is_named)
}
