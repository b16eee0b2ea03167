//! Final instructions, before addresses are known.

use super::alias::Place;
use crate::cores::nuplus::isa::Instruction;
use crate::llvm::ir::Symbol;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub instruction: Instruction,
    pub place: Option<Place>,
    pub link: Option<Link>,
}

/// What the linker has to do with a line. A jump gets the distance to a block or symbol, a
/// move-immediate its half of the address, and a `Nop` becomes a word that holds the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Block(usize),
    /// With an offset.
    Symbol(Symbol, i32),
    /// Note the line's address as that of this block of the IR.
    Count(usize),
    /// Write a word that the simulator stops at.
    Trap,
    /// Keeps the order of the lines around it, and then goes.
    Fence,
}

impl Line {
    pub fn new(instruction: Instruction) -> Line {
        Line {
            instruction,
            place: None,
            link: None,
        }
    }

    pub fn linked(instruction: Instruction, link: Link) -> Line {
        Line {
            instruction,
            place: None,
            link: Some(link),
        }
    }
}
