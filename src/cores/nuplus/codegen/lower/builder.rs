//! Adding machine instructions to a function, with constants folded into them.

use regalloc2::{RegClass, VReg};

use crate::cores::nuplus::codegen::alias::Place;
use crate::cores::nuplus::codegen::mir::{
    Block, Function, Inst, MachineOp, Memory, STACK, ZERO, is_vector,
};
use crate::cores::nuplus::isa::{Access, AluOp, fits_immediate};

/// A word, or a vector. A vector whose lanes are all equal may be a constant or in a scalar
/// register, because the core broadcasts those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Src {
    Const(u32),
    Reg(VReg),
}

impl Src {
    pub fn is_vector(self) -> bool {
        matches!(self, Src::Reg(reg) if is_vector(reg))
    }

    pub fn constant(self) -> Option<u32> {
        match self {
            Src::Const(value) => Some(value),
            Src::Reg(_) => None,
        }
    }

    pub fn immediate(self) -> Option<i16> {
        self.constant()
            .filter(|&value| fits_immediate((value as i32).into()))
            .map(|value| value as i16)
    }
}

impl From<u32> for Src {
    fn from(value: u32) -> Src {
        Src::Const(value)
    }
}

/// A base register, and what is accessed through it.
pub(crate) type Address = (VReg, Memory);

pub struct Builder {
    pub function: Function,
    pub block: usize,
}

impl Builder {
    pub fn new(blocks: usize) -> Builder {
        let function = Function {
            blocks: vec![Block::default(); blocks],
            registers: STACK.vreg() + 1,
            ..Function::default()
        };
        Builder { function, block: 0 }
    }

    pub(crate) fn fresh(&mut self, vector: bool) -> VReg {
        let class = if vector {
            RegClass::Vector
        } else {
            RegClass::Int
        };
        self.function.registers += 1;
        VReg::new(self.function.registers - 1, class)
    }

    pub(crate) fn new_block(&mut self) -> usize {
        self.function.blocks.push(Block::default());
        self.function.blocks.len() - 1
    }

    pub fn push(&mut self, kind: MachineOp, defs: &[VReg], uses: &[VReg]) {
        self.function.blocks[self.block].insts.push(Inst {
            kind,
            defs: defs.into(),
            uses: uses.into(),
        });
    }

    pub(crate) fn define(&mut self, kind: MachineOp, vector: bool, uses: &[VReg]) -> VReg {
        let dst = self.fresh(vector);
        self.push(kind, &[dst], uses);
        dst
    }

    /// Ends the block with a choice among new blocks, and returns those.
    pub(crate) fn fork(&mut self, kind: MachineOp, on: Src, ways: usize) -> Vec<usize> {
        let on = self.register(on);
        self.push(kind, &[], &[on]);
        let successors: Vec<usize> = (0..ways).map(|_| self.new_block()).collect();
        self.function.blocks[self.block]
            .successors
            .clone_from(&successors);
        successors
    }

    pub(crate) fn register(&mut self, value: Src) -> VReg {
        match value {
            Src::Const(0) => ZERO,
            Src::Const(value) => self.define(MachineOp::Constant(value), false, &[]),
            Src::Reg(reg) => reg,
        }
    }

    pub(crate) fn vector_register(&mut self, value: Src) -> VReg {
        match self.register(value) {
            reg if is_vector(reg) => reg,
            reg => self.alu(AluOp::Move, None, true, &[reg]),
        }
    }

    /// A register that the allocator may place freely, to pass to a block or a function.
    pub(crate) fn passed(&mut self, value: Src, vector: bool) -> VReg {
        match value {
            _ if vector => self.vector_register(value),
            Src::Const(value) => self.define(MachineOp::PinnedConstant(value), false, &[]),
            Src::Reg(reg) => reg,
        }
    }

    pub fn unary(&mut self, op: AluOp, a: Src) -> Src {
        match a {
            Src::Const(a) => op.apply(a, 0).into(),
            Src::Reg(a) => Src::Reg(self.alu(op, None, is_vector(a) && !op.gives_scalar(), &[a])),
        }
    }

    fn alu(&mut self, op: AluOp, immediate: Option<i16>, vector: bool, uses: &[VReg]) -> VReg {
        self.define(MachineOp::Alu { op, immediate }, vector, uses)
    }

    pub fn binary(&mut self, op: AluOp, a: impl Into<Src>, b: impl Into<Src>) -> Src {
        use AluOp::*;
        let (a, b) = (a.into(), b.into());
        match (op, a, b) {
            (Shuffle | GetLane, ..) if !a.is_vector() => return a,
            (_, Src::Const(a), Src::Const(b)) => return op.apply(a, b).into(),
            (_, Src::Const(_), _) if let Some(mirrored) = mirror(op) => {
                return self.binary(mirrored, b, a);
            }
            (Add | Sub | Or | Xor | Shl | Shr | AShr, _, Src::Const(0))
            | (MulLow, _, Src::Const(1))
            | (And, _, Src::Const(u32::MAX)) => return a,
            (And | MulLow, _, Src::Const(0)) => return b,
            // 256 is one beyond the immediates, and common.
            (Add, _, Src::Const(256)) => return self.binary(Sub, a, 256u32.wrapping_neg()),
            (ULt, _, Src::Const(256)) => return self.binary(ULe, a, 255),
            (Lt, _, Src::Const(256)) => return self.binary(Le, a, 255),
            (MulLow, _, Src::Const(factor)) if factor.is_power_of_two() => {
                return self.binary(Shl, a, factor.ilog2());
            }
            _ => {}
        }
        let vector = (a.is_vector() || b.is_vector()) && !op.gives_scalar();
        let immediate = b.immediate().filter(|_| !op.is_float());
        let mut uses = vec![self.register(a)];
        if immediate.is_none() {
            uses.push(self.register(b));
        }
        Src::Reg(self.alu(op, immediate, vector, &uses))
    }

    /// `then` in the lanes that `bitmap` names, and `otherwise` in the rest.
    pub(crate) fn blend(&mut self, bitmap: Src, then: Src, otherwise: Src) -> Src {
        let uses = [
            self.register(bitmap),
            self.register(then),
            self.vector_register(otherwise),
        ];
        Src::Reg(self.define(MachineOp::Blend, true, &uses))
    }

    pub fn load(&mut self, (base, memory): Address) -> VReg {
        let vector = memory.access == Access::Vector;
        self.define(MachineOp::Load(memory), vector, &[base])
    }

    pub(crate) fn store(&mut self, value: VReg, (base, memory): Address) {
        self.push(MachineOp::Store(memory), &[], &[value, base]);
    }

    /// Splits `base + offset` into a register and an offset that fits a load. Accesses near each
    /// other get the same register.
    pub fn address(&mut self, base: Src, offset: i64, access: Access, place: Place) -> Address {
        let (base, offset) = match base {
            Src::Const(address) => (Src::Const(0), offset + i64::from(address)),
            Src::Reg(_) => (base, offset),
        };
        let anchor = (offset + 256) & !511;
        let base = self.binary(AluOp::Add, base, anchor as u32);
        let memory = Memory {
            access,
            offset: (offset - anchor) as i16,
            place,
            scratchpad: false,
        };
        (self.register(base), memory)
    }
}

/// The operation that gives the same result with its operands exchanged.
pub(crate) fn mirror(op: AluOp) -> Option<AluOp> {
    use AluOp::*;
    Some(match op {
        Or | And | Xor | Add | MulLow | MulHighSigned | MulHighUnsigned | Eq | Ne => op,
        Gt => Lt,
        Lt => Gt,
        Ge => Le,
        Le => Ge,
        UGt => ULt,
        ULt => UGt,
        UGe => ULe,
        ULe => UGe,
        _ => return None,
    })
}
