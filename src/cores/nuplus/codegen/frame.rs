//! The calling convention and the stack frame.
//!
//! | Registers | Use |
//! |---|---|
//! | s0-s23, v0-v23 | arguments and results, by position |
//! | s0-s39, all vectors | lost in a call |
//! | s40-s56, s60 | kept by the callee |
//! | s57, s58 | scratch, and zero |
//!
//! From the stack pointer up, a frame holds spilled registers, local variables and saved registers.

use std::collections::BTreeSet;
use std::ops::Range;

use regalloc2::SpillSlot;
use rustc_hash::FxHashMap;

use crate::cores::nuplus::isa::Reg;

pub(crate) const ARGUMENT_REGISTERS: usize = 24;
pub(crate) const CALLER_SAVED: Range<u8> = 0..40;
pub(crate) const CALLEE_SAVED: [u8; 18] = [
    40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 60,
];
pub(crate) const SCRATCH: Reg = Reg::s(57);
pub(crate) const ZERO_REGISTER: Reg = Reg::s(58);
pub(crate) const ALIGNMENT: u32 = 64;
/// The frame base points this far into the local variables, as offsets reach both ways.
pub(crate) const FRAME_BIAS: u32 = 192;

/// Offsets are from the stack pointer within the function.
pub(crate) struct Frame {
    /// How far the function lowers the stack pointer.
    pub lowered: i32,
    pub locals: i32,
    /// Registers to save, each with its offset from the caller's stack pointer.
    pub saved: Vec<(Reg, i32)>,
    pub spills: FxHashMap<SpillSlot, i32>,
}

impl Frame {
    /// Each of `spills` says whether it holds a vector.
    pub fn new(
        spills: &BTreeSet<(bool, SpillSlot)>,
        local_bytes: u32,
        saved: &[Reg],
        lanes: usize,
    ) -> Frame {
        let mut end = 0u32;
        let mut place = |bytes: u32, align: u32| {
            end = end.next_multiple_of(if bytes == 0 { 1 } else { align }) + bytes;
            (end - bytes) as i32
        };
        let size_of = |vector| if vector { 4 * lanes as u32 } else { 4 };
        let spills: Vec<_> = spills
            .iter()
            .map(|&(vector, slot)| (slot, place(size_of(vector), size_of(vector))))
            .collect();
        let locals = place(local_bytes, ALIGNMENT);
        place(4 * saved.len() as u32, 4);
        let size = end.next_multiple_of(ALIGNMENT) as i32;
        // Nothing interrupts a thread, so a function that calls none may work below the pointer.
        let shift = if size <= 256 && !saved.contains(&Reg::RA) {
            -size
        } else {
            0
        };
        Frame {
            lowered: size + shift,
            locals: locals + shift,
            saved: saved
                .iter()
                .zip(1..)
                .map(|(&reg, position)| (reg, -4 * position))
                .collect(),
            spills: spills
                .into_iter()
                .map(|(slot, offset)| (slot, offset + shift))
                .collect(),
        }
    }
}
