//! Which memory accesses may touch the same bytes.

use crate::llvm::ir::{Function, InstId, Module, Op, Symbol, Value};

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Unknown,
    /// Something of the caller's, so no local variable.
    Argument,
    Global(usize),
    Local(InstId),
    /// A global that is never written.
    Constant,
    /// A constant that the code generator put into memory.
    Literal,
    /// Spilled and saved registers.
    Spill,
}

/// The bytes of one access, at a constant distance from a value of the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub object: Object,
    pub base: Value,
    pub offset: i64,
    pub bytes: u32,
    pub volatile: bool,
}

impl Place {
    /// A place that the code generator chose.
    pub fn fixed(object: Object, offset: i64, bytes: u32) -> Place {
        Place {
            object,
            base: Value::int(32, 0),
            offset,
            bytes,
            volatile: false,
        }
    }

    pub fn is_literal(&self) -> bool {
        self.object == Object::Literal
    }

    pub fn may_overlap(&self, other: &Place) -> bool {
        use Object::*;
        let same_object = match (self.object, other.object) {
            (Constant | Literal, _) | (_, Constant | Literal) => false,
            (Spill, Spill) => true,
            (Spill, _) | (_, Spill) => false,
            (Unknown, _) | (_, Unknown) | (Argument, Global(_)) | (Global(_), Argument) => true,
            (ours, theirs) => ours == theirs,
        };
        let ends_before = |x: &Place, y: &Place| x.offset + i64::from(x.bytes) <= y.offset;
        same_object
            && !(self.base == other.base && (ends_before(self, other) || ends_before(other, self)))
    }
}

/// For each load and store, by instruction, the object that it accesses.
pub fn accessed_objects(module: &Module, function: &Function) -> Vec<Object> {
    // `None` is "no evidence yet", so that a pointer stepping through a loop keeps its object.
    let mut objects: Vec<Option<Object>> = vec![None; function.insts.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &id in function.blocks.iter().flat_map(|block| &block.insts) {
            let inst = &function.insts[id];
            let of = |value: &Value| match *value {
                Value::Inst(id) if matches!(function.insts[id].op, Op::Load { .. }) => {
                    Some(Object::Unknown)
                }
                Value::Inst(id) => objects[id],
                Value::Arg(_) => Some(Object::Argument),
                Value::Address {
                    symbol: Symbol::Global(index),
                    ..
                } if module.globals[index].constant => Some(Object::Constant),
                Value::Address {
                    symbol: Symbol::Global(index),
                    ..
                } => Some(Object::Global(index)),
                _ => Some(Object::Unknown),
            };
            let merged = |values: &[Value]| {
                values
                    .iter()
                    .filter_map(of)
                    .reduce(|x, y| if x == y { x } else { Object::Unknown })
            };
            let object = match inst.op {
                Op::Alloca { .. } => Some(Object::Local(id)),
                Op::PtrAdd | Op::Load { .. } => of(&inst.operands[0]),
                Op::Store { .. } => of(&inst.operands[1]),
                Op::Phi(_) => merged(&inst.operands),
                Op::Select => merged(&inst.operands[1..]),
                _ => Some(Object::Unknown),
            };
            changed |= std::mem::replace(&mut objects[id], object) != object;
        }
    }
    objects
        .into_iter()
        .map(|object| object.unwrap_or(Object::Unknown))
        .collect()
}
