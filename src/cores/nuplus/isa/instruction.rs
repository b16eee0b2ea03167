//! A typed instruction, its 32-bit word and its text.

use std::fmt;

use super::AluOp;

/// One of a thread's 64 scalar or 64 vector registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg {
    pub vector: bool,
    pub index: u8,
}

impl Reg {
    pub(crate) const COUNT: u8 = 64;
    pub(crate) const PLACES: usize = 2 * Reg::COUNT as usize;
    pub(crate) const MASK: Reg = Reg::s(59);
    pub(crate) const FP: Reg = Reg::s(60);
    pub(crate) const SP: Reg = Reg::s(61);
    pub(crate) const RA: Reg = Reg::s(62);
    /// Reads as the address of the reading instruction, and is never busy.
    pub(crate) const PC: Reg = Reg::s(63);

    pub const fn new(vector: bool, index: u8) -> Reg {
        Reg { vector, index }
    }

    pub const fn s(index: u8) -> Reg {
        Reg::new(false, index)
    }

    pub const fn v(index: u8) -> Reg {
        Reg::new(true, index)
    }

    /// Where it stands in the scoreboard: the scalars, then the vectors.
    pub fn place(self) -> usize {
        usize::from(self.index + u8::from(self.vector) * Reg::COUNT)
    }

    pub(crate) fn at_place(place: u8) -> Reg {
        Reg::new(place >= Reg::COUNT, place % Reg::COUNT)
    }

    /// Whether a write has no side effect. One to s63 or v63 can jump, and one to v59 sets the
    /// mask.
    pub(crate) fn is_writable(self) -> bool {
        self.index != Reg::PC.index && self != Reg::v(Reg::MASK.index)
    }
}

/// The second source: a register (RR format) or a signed 9-bit constant (RI format).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Imm(i16),
}

impl Operand {
    pub(crate) fn register(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg) => Some(reg),
            Operand::Imm(_) => None,
        }
    }

    pub fn is_vector(self) -> bool {
        self.register().is_some_and(|reg| reg.vector)
    }
}

/// What a move-immediate writes. `Whole` zero-extends; the others keep the other half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low = 0,
    High = 1,
    Whole = 2,
}

impl Half {
    pub const ALL: [Half; 3] = [Half::Low, Half::High, Half::Whole];

    pub fn mnemonic(self) -> &'static str {
        ["moveil", "moveih", "movei"][self as usize]
    }

    /// The bits that it writes.
    pub fn bits(self) -> u32 {
        !self.merge(u32::MAX, 0)
    }

    pub(super) fn merge(self, old: u32, value: u16) -> u32 {
        match self {
            Half::Low => old & 0xffff_0000 | u32::from(value),
            Half::High => old & 0xffff | u32::from(value) << 16,
            Half::Whole => value.into(),
        }
    }
}

/// The size of a load or store. A store of a signed size is that of the unsigned one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    I8,
    U8,
    I16,
    U16,
    Word,
    /// One word for each lane.
    Vector,
}

impl Access {
    pub(crate) const LOADS: [Access; 6] = [
        Access::I8,
        Access::U8,
        Access::I16,
        Access::U16,
        Access::Word,
        Access::Vector,
    ];
    pub(crate) const STORES: [Access; 4] = [Access::U8, Access::U16, Access::Word, Access::Vector];

    /// The size, which is also the alignment that the core demands.
    pub fn bytes(self, lanes: usize) -> usize {
        match self {
            Access::I8 | Access::U8 => 1,
            Access::I16 | Access::U16 => 2,
            Access::Word => 4,
            Access::Vector => 4 * lanes,
        }
    }

    pub(super) fn load(self) -> (u32, &'static str) {
        match self {
            Access::I8 => (0, "load32_s8"),
            Access::I16 => (1, "load32_s16"),
            Access::Word => (2, "load32"),
            Access::U8 => (4, "load32_u8"),
            Access::U16 => (5, "load32_u16"),
            Access::Vector => (9, "load_v16i32"),
        }
    }

    pub(super) fn store(self) -> (u32, &'static str) {
        match self {
            Access::I8 | Access::U8 => (32, "store32_8"),
            Access::I16 | Access::U16 => (33, "store32_16"),
            Access::Word => (34, "store32"),
            Access::Vector => (38, "store_v16i32"),
        }
    }
}

/// An instruction. The mask bit of the word is left out, because the core ignores it.
/// Jump offsets are in bytes from the instruction itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    /// A unary operation ignores the value of `b`, but still waits for that register.
    Alu {
        op: AluOp,
        dst: Reg,
        a: Reg,
        b: Operand,
    },
    /// Any other RR or RI opcode: an extension's instruction, or its staging, which ignores `dst`.
    Custom {
        opcode: u8,
        dst: Reg,
        a: Reg,
        b: Operand,
    },
    MoveImm {
        half: Half,
        dst: Reg,
        value: u16,
    },
    Load {
        access: Access,
        dst: Reg,
        base: Reg,
        offset: i16,
    },
    Store {
        access: Access,
        src: Reg,
        base: Reg,
        offset: i16,
    },
    Branch {
        if_zero: bool,
        test: Reg,
        offset: i32,
    },
    Jump {
        offset: i32,
    },
    Call {
        offset: i32,
    },
    JumpTo {
        target: Reg,
    },
    Return,
    /// Writes the cache line that holds `address` back to memory.
    Flush {
        address: Reg,
    },
    ReadControl {
        dst: Reg,
        index: Reg,
    },
    WriteControl {
        value: Reg,
        index: Reg,
    },
    Nop,
}

/// Whether `value` fits the RI format, or a load's or store's offset.
pub(crate) fn fits_immediate(value: i64) -> bool {
    (-256..256).contains(&value)
}

/// Whether a branch, jump or call reaches `offset` bytes.
pub(crate) fn fits_jump(offset: i64) -> bool {
    (-(1 << 17)..1 << 17).contains(&offset)
}

impl Instruction {
    /// The word. Panics on a constant or offset that its field cannot hold.
    pub fn encode(self) -> u32 {
        let word = |top: u32, first: Reg, second: Reg| {
            top << 24 | u32::from(first.index) << 18 | u32::from(second.index) << 12
        };
        let immediate = |value: i16| {
            assert!(
                fits_immediate(value.into()),
                "constant out of range: {self}"
            );
            (value as u32 & 0x1ff) << 3
        };
        let jump = |top: u32, reg: Reg, offset: i32| {
            assert!(fits_jump(offset.into()), "jump out of range: {self}");
            word(top, reg, Reg::s(0)) | offset as u32 & 0x3ffff
        };
        let arithmetic = |opcode: u8, dst: Reg, a: Reg, b: Operand| {
            let files = u32::from(dst.vector) << 2 | u32::from(a.vector) << 1;
            match b {
                Operand::Reg(b) => {
                    let files = files | u32::from(b.vector);
                    word(opcode.into(), dst, a) | u32::from(b.index) << 6 | files << 1
                }
                Operand::Imm(value) => {
                    assert!(opcode < 32, "opcode too wide for the RI format: {self}");
                    word(0x40 | u32::from(opcode), dst, a) | immediate(value) | files
                }
            }
        };
        let none = Reg::s(0);
        match self {
            Self::Alu { op, dst, a, b } => arithmetic(op.opcode(), dst, a, b),
            Self::Custom { opcode, dst, a, b } => arithmetic(opcode, dst, a, b),
            Self::MoveImm { half, dst, value } => {
                word(0x60 | half as u32, dst, none)
                    | u32::from(value) << 2
                    | u32::from(dst.vector) << 1
            }
            Self::Load {
                access,
                dst,
                base,
                offset,
            } => word(0x80 | access.load().0, dst, base) | immediate(offset),
            Self::Store {
                access,
                src,
                base,
                offset,
            } => word(0x80 | access.store().0, src, base) | immediate(offset),
            Self::Branch {
                if_zero,
                test,
                offset,
            } => jump(if if_zero { 0x75 } else { 0x76 }, test, offset),
            Self::Jump { offset } => jump(0x78, none, offset),
            Self::Call { offset } => jump(0x79, none, offset),
            Self::JumpTo { target } => jump(0x70, target, 0),
            Self::Return => jump(0x73, none, 0),
            Self::Flush { address } => word(0x6a, address, none),
            Self::ReadControl { dst, index } => word(0x6b, dst, index),
            Self::WriteControl { value, index } => word(0x6c, value, index),
            Self::Nop => u32::MAX,
        }
    }

    /// The instruction in `word`. `None` for what the core has but is left out here: scratchpad,
    /// narrow vector and 64-bit accesses, barriers, and the jumps that it gets wrong.
    pub fn decode(word: u32) -> Option<Instruction> {
        let top = (word >> 24) as u8;
        let bit = |position: u32| word >> position & 1 == 1;
        let reg = |position: u32, vector: bool| Reg::new(vector, (word >> position & 63) as u8);
        let (first, second) = (reg(18, false), reg(12, false));
        let immediate = ((word << 20) as i32 >> 23) as i16;
        let offset = (word << 14) as i32 >> 14;
        let arithmetic = |opcode: u8, dst, a, b| match AluOp::from_opcode(opcode) {
            Some(op) => Self::Alu { op, dst, a, b },
            None => Self::Custom { opcode, dst, a, b },
        };
        Some(match top {
            0x00..=0x3f => arithmetic(
                top,
                reg(18, bit(3)),
                reg(12, bit(2)),
                Operand::Reg(reg(6, bit(1))),
            ),
            0x40..=0x5f => arithmetic(
                top & 31,
                reg(18, bit(2)),
                reg(12, bit(1)),
                Operand::Imm(immediate),
            ),
            0x60..=0x62 => Self::MoveImm {
                half: Half::ALL[top as usize & 3],
                dst: reg(18, bit(1)),
                value: (word >> 2) as u16,
            },
            0x6a => Self::Flush { address: first },
            0x6b => Self::ReadControl {
                dst: first,
                index: second,
            },
            0x6c => Self::WriteControl {
                value: first,
                index: second,
            },
            0x70 => Self::JumpTo { target: first },
            0x73 => Self::Return,
            0x75 | 0x76 => Self::Branch {
                if_zero: top == 0x75,
                test: first,
                offset,
            },
            0x78 => Self::Jump { offset },
            0x79 => Self::Call { offset },
            0x80..=0x9f if !bit(1) => {
                let access = Access::LOADS
                    .into_iter()
                    .find(|access| access.load().0 == u32::from(top & 63))?;
                Self::Load {
                    access,
                    dst: reg(18, access == Access::Vector),
                    base: second,
                    offset: immediate,
                }
            }
            0xa0..=0xbf if !bit(1) => {
                let access = Access::STORES
                    .into_iter()
                    .find(|access| access.store().0 == u32::from(top & 63))?;
                Self::Store {
                    access,
                    src: reg(18, access == Access::Vector),
                    base: second,
                    offset: immediate,
                }
            }
            _ if word == u32::MAX => Self::Nop,
            _ => return None,
        })
    }

    /// The instruction at `address` in a memory image.
    pub fn at(image: &[u8], address: u32) -> Option<Instruction> {
        let word = image.get(address as usize..)?.first_chunk()?;
        Self::decode(u32::from_le_bytes(*word))
    }

    /// The register written. Only an [`Isa`](super::Isa) knows that staging writes none.
    pub(crate) fn destination(self) -> Option<Reg> {
        match self {
            Self::Alu { dst, .. }
            | Self::Custom { dst, .. }
            | Self::MoveImm { dst, .. }
            | Self::Load { dst, .. }
            | Self::ReadControl { dst, .. } => Some(dst),
            Self::Call { .. } => Some(Reg::RA),
            _ => None,
        }
    }

    /// The registers that the instruction waits for before it issues, the lane mask included.
    pub fn sources(self) -> impl Iterator<Item = Reg> {
        let named = match self {
            Self::Alu { a, b, .. } | Self::Custom { a, b, .. } => [Some(a), b.register()],
            Self::Load { base, .. } => [Some(base), None],
            Self::Store { src, base, .. } => [Some(src), Some(base)],
            Self::Branch { test: reg, .. }
            | Self::JumpTo { target: reg }
            | Self::Flush { address: reg }
            | Self::ReadControl { index: reg, .. } => [Some(reg), None],
            Self::WriteControl { value, index } => [Some(value), Some(index)],
            Self::Return => [Some(Reg::RA), None],
            Self::MoveImm { .. } | Self::Jump { .. } | Self::Call { .. } | Self::Nop => [None; 2],
        };
        let masked = named
            .into_iter()
            .chain([self.destination()])
            .flatten()
            .any(|reg| reg.vector);
        named
            .into_iter()
            .flatten()
            .chain(masked.then_some(Reg::MASK))
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.vector { 'v' } else { 's' }, self.index)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Operand::Reg(reg) => reg.fmt(f),
            Operand::Imm(value) => value.fmt(f),
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Alu { op, dst, a, .. } if op.is_unary() => {
                write!(f, "{} {dst}, {a}", op.mnemonic())
            }
            Self::Alu { op, dst, a, b } => {
                let suffix = if b.register().is_some() { "" } else { "i" };
                write!(f, "{}{suffix} {dst}, {a}, {b}", op.mnemonic())
            }
            Self::Custom { opcode, dst, a, b } => write!(f, "custom{opcode} {dst}, {a}, {b}"),
            Self::MoveImm { half, dst, value } => {
                write!(f, "{} {dst}, {value:#x}", half.mnemonic())
            }
            Self::Load {
                access,
                dst,
                base,
                offset,
            } => write!(f, "{} {dst}, {offset}({base})", access.load().1),
            Self::Store {
                access,
                src,
                base,
                offset,
            } => write!(f, "{} {src}, {offset}({base})", access.store().1),
            Self::Branch {
                if_zero,
                test,
                offset,
            } => write!(
                f,
                "{} {test}, {offset}",
                if if_zero { "beqz" } else { "bnez" }
            ),
            Self::Jump { offset } => write!(f, "jmp {offset}"),
            Self::Call { offset } => write!(f, "jmpsr {offset}"),
            Self::JumpTo { target } => write!(f, "jmp {target}"),
            Self::Return => f.write_str("jret"),
            Self::Flush { address } => write!(f, "flush {address}"),
            Self::ReadControl { dst, index } => write!(f, "read_cr {dst}, {index}"),
            Self::WriteControl { value, index } => write!(f, "write_cr {value}, {index}"),
            Self::Nop => f.write_str("nop"),
        }
    }
}
