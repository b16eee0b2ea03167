//! An owned, plain-data copy of an LLVM module, simplified.
//!
//! Pointers are integers of [`Module::pointer_bits`]. Casts that change no bit, and `freeze`, are
//! replaced by their operand. A `getelementptr` becomes shifts, multiplies and [`Op::PtrAdd`]s,
//! with its constant part added last. Markers such as `llvm.lifetime.*` are dropped.

mod edges;
pub(crate) mod edit;
mod module;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::dfg;
pub(crate) use module::{Frame, Global, Init, Linkage, Relocation, Varargs};
pub use module::{Module, Symbol};

/// An index into [`Function::insts`].
pub(crate) type InstId = usize;
/// An index into [`Function::blocks`]; the entry is 0.
pub(crate) type BlockId = usize;

/// What the calling convention must know about a call.
#[derive(Clone, Debug, Default)]
pub(crate) struct CallSite {
    /// For a variadic function, its number of named parameters.
    pub named: Option<usize>,
    /// For each argument.
    pub passings: Vec<Passing>,
    /// Whether an argument is known to be a struct in the shape of a number.
    pub passes_small_struct: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    AsItIs,
    /// A narrow integer that the receiver may take for a whole word.
    Extended {
        signed: bool,
    },
    /// A pointer to a struct, of which the callee gets its own copy.
    Copied {
        size: u64,
        align: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// An integer or pointer of 1 to 64 bits. For a code generator, also a 32-bit float.
    Int(u32),
    /// A wider integer, such as a long run of bit fields. It is held as [`Type::words`].
    Wide(u32),
    Vector {
        lanes: u32,
        bits: u32,
    },
    /// A struct or array held in registers: an index into [`Module::aggregates`].
    Aggregate(usize),
    /// Anything else, such as `"floating point"`.
    Unsupported(&'static str),
}

pub(crate) const BIT: Type = Type::Int(1);
pub(crate) const WORD: Type = Type::Int(32);
pub(crate) const LONG: Type = Type::Int(64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    /// In bytes.
    pub offset: u64,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Inst(InstId),
    Arg(usize),
    /// `value` is zero-extended from `bits`.
    Int {
        bits: u32,
        value: u64,
    },
    Address {
        symbol: Symbol,
        offset: i64,
    },
    /// A vector, aggregate or wide constant: an index into [`Function::constants`].
    Constant(usize),
    /// `undef`, `poison`, or a constant of an unsupported type.
    Undef(Type),
}

/// A vector's lanes, an aggregate's flattened members or a wide integer's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Constant {
    pub ty: Type,
    pub elements: Vec<Value>,
}

/// Each variant lists its operands unless they are obvious. Arithmetic works on vectors lane by lane.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An operator of [`dfg::Op::ARITHMETIC`], but for `Neg`, `Not` and the rotations, which LLVM lacks.
    Arith(dfg::Op),
    /// A comparison with its operands exchanged: `x > y` is `Mirrored(SLt)` of `[x, y]`.
    Mirrored(dfg::Op),
    /// The upper half of the whole product. LLVM has none; a code generator's passes make it.
    MulHigh {
        signed: bool,
    },
    Float(FloatOp),
    /// `[pointer, byte offset]`: an `Add` whose result points into the same object.
    PtrAdd,
    /// The same bits as another type; at least one side is a vector.
    Bitcast,
    UAddSat,
    SAddSat,
    USubSat,
    SSubSat,
    /// `[high, low, count]`, the count modulo the width. A rotate when `high` is `low`.
    FunnelLeft,
    FunnelRight,
    /// `[word]`: as many of its bits as the result has, from this byte on. It stands for a narrow load.
    Part {
        offset: u32,
    },
    /// `[low, high, last]`: the four bytes of two neighbouring words that end at byte `last % 4` of
    /// `high`. Unless `last` is a constant, `last + offset` is the address of that byte.
    Straddle {
        offset: i32,
    },
    /// `[bytes...]` or `[halves...]` as one word, the lowest first. It stands for narrow stores.
    Pack,
    /// `[vector, index]`.
    ExtractElement,
    /// `[vector, element, index]`.
    InsertElement,
    /// `[left, right]`: each lane's index into both vectors in a row, `None` if it is undefined.
    Shuffle(Vec<Option<u32>>),
    /// `[aggregate]`: the flattened members from this index on, as many as the result has.
    ExtractValue(usize),
    /// `[aggregate, member]`.
    InsertValue(usize),
    /// `size` bytes of stack; one whose size is not constant is the intrinsic `alloca`, of
    /// `[count, size, alignment]`.
    Alloca {
        size: u64,
        align: u32,
    },
    /// `[address]`.
    Load {
        align: u32,
        /// The address space; 0 for ordinary memory.
        space: u32,
        volatile: bool,
    },
    /// `[value, address]`.
    Store {
        align: u32,
        space: u32,
        volatile: bool,
    },
    /// One operand for each of these predecessors. Phis come first in their block.
    Phi(Vec<BlockId>),
    /// `[callee, arguments...]`; a direct callee is a [`Value::Address`].
    Call,
    /// `[arguments...]` of any other intrinsic, named without prefix and types:
    /// `memcpy`, `uadd.with.overflow`, `vector.reduce.add`, `va_start`.
    /// `memcpy`, `memmove` and `memset` end with one more, the alignment of their pointers.
    /// Inline assembly whose text starts with `misoforge ` or `core ` is one too, named by that text.
    Intrinsic(String),
    /// `[arguments...]` of the custom instruction with this index; covering makes these.
    Custom(usize),
    Jump(BlockId),
    /// `[condition]`.
    Branch {
        then: BlockId,
        otherwise: BlockId,
    },
    /// `[value]`; the cases are zero-extended.
    Switch {
        default: BlockId,
        cases: Vec<(u64, BlockId)>,
    },
    /// `[]` or `[value]`.
    Return,
    Unreachable,
    /// Anything else, by name: `cmpxchg`, `inline assembly`. It keeps its operands and successors.
    Unsupported {
        name: String,
        successors: Vec<BlockId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Neg,
    /// The outcomes for which it holds: 1 for equal, 2 for greater, 4 for less and 8 for unordered.
    Compare(u8),
    FromInt {
        signed: bool,
    },
    ToInt {
        signed: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub operands: SmallVec<[Value; 3]>,
    /// Part of a `getelementptr`.
    pub address: bool,
    /// A word that stands for narrow accesses, or a link of a sum over words, which keeps its grouping.
    pub(crate) packed: bool,
    /// The source line, or 0.
    pub line: u32,
    /// An index into [`Module::frames`], or 0.
    pub(crate) frame: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub name: String,
    /// In order; the last is the terminator.
    pub insts: Vec<InstId>,
    /// From profile data in the IR: a weight for each successor, or empty.
    pub(crate) branch_weights: Vec<u64>,
    /// For a loop that works on words, the block that chooses between it and its unchecked twin.
    pub(crate) checked_by: Option<BlockId>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub(crate) params: Vec<Type>,
    pub result: Type,
    pub(crate) result_passing: Passing,
    pub(crate) variadic: bool,
    pub(crate) linkage: Linkage,
    /// Empty unless the source names one.
    pub(crate) section: String,
    /// 0 unless the source asks for one.
    pub(crate) align: u32,
    /// Whether it comes from the library, and not from the user's files.
    pub(crate) is_library: bool,
    pub(crate) calls: FxHashMap<InstId, CallSite>,
    /// Empty for a declaration.
    pub blocks: Vec<Block>,
    /// Only those listed in a block are part of the function.
    pub insts: Vec<Inst>,
    pub(crate) constants: Vec<Constant>,
    /// If a code generator has rewritten it: for each instruction, the one that it came from.
    pub(crate) origins: Vec<InstId>,
    /// From profile data in the IR.
    pub(crate) entry_count: Option<u64>,
    /// Whether it reads a parameter that is known to be a struct in the shape of a number.
    pub(crate) takes_small_struct: bool,
}

impl From<dfg::Op> for Op {
    fn from(op: dfg::Op) -> Op {
        Op::Arith(op)
    }
}

impl Op {
    /// The graph operator that computes it. For [`Op::Mirrored`], exchange the operands.
    pub fn operator(&self) -> Option<dfg::Op> {
        match *self {
            Op::Arith(op) | Op::Mirrored(op) => Some(op),
            Op::PtrAdd => Some(dfg::Op::Add),
            _ => None,
        }
    }

    /// Whether it computes an integer from its operands alone, as a graph could.
    pub(crate) fn is_arithmetic(&self) -> bool {
        use Op::*;
        self.operator().is_some()
            || matches!(
                self,
                MulHigh { .. } | FunnelLeft | FunnelRight | Part { .. } | Straddle { .. } | Pack
            )
            || matches!(self, UAddSat | SAddSat | USubSat | SSubSat)
    }

    pub fn is_comparison(&self) -> bool {
        self.operator().is_some_and(dfg::Op::is_comparison)
    }

    pub(crate) fn is_signed(&self) -> bool {
        self.operator().is_some_and(dfg::Op::is_signed)
    }

    /// The same comparison, of unsigned numbers.
    pub(crate) fn unsigned(&self) -> Op {
        use dfg::Op::*;
        match self {
            Op::Arith(SLt) => Op::Arith(ULt),
            Op::Arith(SLe) => Op::Arith(ULe),
            Op::Mirrored(SLt) => Op::Mirrored(ULt),
            Op::Mirrored(SLe) => Op::Mirrored(ULe),
            other => other.clone(),
        }
    }

    /// For a minimum or maximum, the comparison under which it gives its first operand.
    pub(crate) fn order_of(op: dfg::Op) -> Option<Op> {
        use dfg::Op::*;
        let less = if op.is_signed() { SLt } else { ULt };
        match op {
            UMin | SMin => Some(Op::Arith(less)),
            UMax | SMax => Some(Op::Mirrored(less)),
            _ => None,
        }
    }
}

impl Type {
    /// The widths of a wide integer's words, the lowest first. Only the last may be below 32.
    pub fn words(bits: u32) -> impl Iterator<Item = u32> {
        (0..bits)
            .step_by(32)
            .map(move |start| (bits - start).min(32))
    }

    /// The width of an integer of up to 64 bits, or of a vector's element.
    pub fn bits(self) -> Option<u32> {
        match self {
            Type::Int(bits) | Type::Vector { bits, .. } => Some(bits),
            _ => None,
        }
    }

    pub fn lanes(self) -> Option<u32> {
        match self {
            Type::Vector { lanes, .. } => Some(lanes),
            _ => None,
        }
    }
}

impl Value {
    /// The low `bits` of `value`, as a constant.
    pub(crate) fn int(bits: u32, value: u64) -> Value {
        Value::Int {
            bits,
            value: value & dfg::mask(bits as dfg::Width),
        }
    }

    pub(crate) fn inst(self) -> Option<InstId> {
        match self {
            Value::Inst(id) => Some(id),
            _ => None,
        }
    }

    /// The function or global that a constant address points into.
    pub(crate) fn symbol(self) -> Option<Symbol> {
        match self {
            Value::Address { symbol, .. } => Some(symbol),
            _ => None,
        }
    }

    /// An integer constant, sign-extended.
    pub fn signed(self) -> Option<i64> {
        match self {
            Value::Int { bits, value } => Some(dfg::signed(value, bits as dfg::Width)),
            _ => None,
        }
    }
}

impl Inst {
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Inst {
        Inst {
            op,
            ty,
            operands: operands.into(),
            address: false,
            packed: false,
            line: 0,
            frame: 0,
        }
    }
}

impl Function {
    pub(crate) fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The instructions that are part of it, block by block.
    pub fn body(&self) -> impl Iterator<Item = (InstId, &Inst)> {
        (0..self.blocks.len()).flat_map(|block| self.block_insts(block))
    }

    pub(crate) fn block_insts(&self, block: BlockId) -> impl Iterator<Item = (InstId, &Inst)> {
        self.blocks[block]
            .insts
            .iter()
            .map(|&id| (id, &self.insts[id]))
    }

    pub(crate) fn terminator(&self, block: BlockId) -> InstId {
        let insts = &self.blocks[block].insts;
        insts[insts.len() - 1]
    }

    /// For each instruction, its block.
    pub(crate) fn homes(&self) -> Vec<BlockId> {
        let mut homes = vec![0; self.insts.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.insts.iter().for_each(|&id| homes[id] = index);
        }
        homes
    }

    pub fn definition(&self, value: Value) -> Option<&Inst> {
        value.inst().map(|id| &self.insts[id])
    }

    /// For each instruction, those that read it, once for each use.
    pub fn users(&self) -> Vec<SmallVec<[InstId; 2]>> {
        let mut users = vec![SmallVec::new(); self.insts.len()];
        for (user, inst) in self.body() {
            let operands = inst.operands.iter().filter_map(|operand| operand.inst());
            operands.for_each(|id| users[id].push(user));
        }
        users
    }

    /// Whether `inst` divides by a variable or by zero. That takes a loop; other divisors take a multiply.
    pub(crate) fn is_long_division(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Arith(op) if op.is_division())
            && matches!(self.uniform_constant(inst.operands[1]), None | Some(0))
    }

    /// In the order of [`Block::branch_weights`]; a block may appear more than once.
    pub(crate) fn successors(&self, block: BlockId) -> Vec<BlockId> {
        let terminator = self.blocks[block].insts.last();
        match terminator.map(|&id| &self.insts[id].op) {
            Some(Op::Jump(target)) => vec![*target],
            Some(Op::Branch { then, otherwise }) => vec![*then, *otherwise],
            Some(Op::Switch { default, cases }) => std::iter::once(*default)
                .chain(cases.iter().map(|case| case.1))
                .collect(),
            Some(Op::Unsupported { successors, .. }) => successors.clone(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn add_constant(&mut self, ty: Type, elements: Vec<Value>) -> Value {
        self.constants.push(Constant { ty, elements });
        Value::Constant(self.constants.len() - 1)
    }

    /// The integer that a constant holds, in every lane if it is a vector.
    pub(crate) fn uniform_constant(&self, value: Value) -> Option<u64> {
        match value {
            Value::Int { value, .. } => Some(value),
            Value::Constant(index) => {
                let Constant { ty, elements } = &self.constants[index];
                let uniform =
                    ty.lanes().is_some() && elements.iter().all(|lane| *lane == elements[0]);
                uniform.then(|| self.uniform_constant(elements[0]))?
            }
            _ => None,
        }
    }
}
