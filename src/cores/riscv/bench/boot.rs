//! The code that starts a core and takes its interrupts.

use super::code::Code;
use super::kind::Kind;
use crate::cores::riscv::encoding::{ENABLE_BIT, Encodings};
use crate::cores::riscv::machine::{ENTRY, MEMORY, PORTS, Port};
use crate::extension::Instruction;

/// Traps and interrupts come to one of 32 words from here.
pub(super) const VECTORS: u32 = MEMORY + 0x100;
/// Where the handler keeps the unit's context.
const SAVED: u32 = ENTRY - 0x400;
/// Test programs leave these registers to the handler, so it need not save any.
const HANDLER: [u8; 3] = [29, 30, 31];

const MSTATUS: u32 = 0x300;
const MIE: u32 = 0x304;
const MTVEC: u32 = 0x305;
const MEPC: u32 = 0x341;
const MCAUSE: u32 = 0x342;
/// VexRiscv's interrupt mask.
const VEXRISCV_MASK: u32 = 0xbc0;
const MRET: u32 = 0x3020_0073;
/// PicoRV32's own instructions.
const RETIRQ: u32 = 0x0400_000b;
const MASKIRQ: u32 = 0x0600_000b;

impl Code {
    fn write_csr(&mut self, csr: u32, value: u32) {
        self.constant(HANDLER[0], value);
        (self.words).push(csr << 20 | u32::from(HANDLER[0]) << 15 | 0x1073);
    }

    fn read_csr(&mut self, rd: u8, csr: u32) {
        self.words.push(csr << 20 | u32::from(rd) << 7 | 0x2073);
    }

    /// Runs a staged instruction without saving anything, if there is one that has no state.
    fn stage_unsaved(&mut self, encodings: &Encodings) {
        let [value, other, _] = HANDLER;
        let is_pure = |each: &Instruction| each.staged && !each.has_effects();
        let mut all = encodings.all.iter();
        let staged = all.find(|each| each.instruction().is_some_and(is_pure));
        if let Some((stage, staged)) = encodings.stage().zip(staged) {
            self.constant(other, SAVED);
            self.custom(stage, 0, [other, other, 0], 0);
            self.custom(staged, value, [other, other, 0], 0);
        }
    }

    /// Saves the context, changes all of it, and restores it.
    fn overwrite_context(&mut self, encodings: &Encodings) {
        let [value, other, saved] = HANDLER;
        self.constant(saved, SAVED);
        for (encoding, swap) in encodings.swaps() {
            let exchange = |code: &mut Self, word: usize, with: u8| {
                code.constant(other, word as u32);
                code.custom(encoding, value, [with, other, 0], 0);
            };
            for word in 0..swap.words + swap.staged {
                exchange(self, word, saved);
                self.stock("sw", [0, saved, value], 4 * word as i32);
            }
            if let Some(stage) = encodings.stage().filter(|_| swap.staged > 0) {
                self.custom(stage, 0, [saved, other, 0], 0);
                self.stock("lw", [value, saved, 0], 4 * swap.words as i32);
                self.stock("lw", [other, saved, 0], 4 * swap.words as i32 + 4);
                self.custom(stage, 0, [value, other, 0], 0);
            }
            for word in 0..swap.words {
                self.stock("lw", [value, saved, 0], 4 * word as i32);
                exchange(self, word, value);
            }
        }
    }
}

/// The words from [`MEMORY`] to [`ENTRY`]. The simulator does not run them, and so a program must
/// not notice an interrupt.
pub(super) fn boot(kind: Kind, encodings: &Encodings) -> Vec<u32> {
    let ([value, _, ports], mut code) = (HANDLER, Code::default());
    // Some cores start 0x80 after their boot address.
    let mut jumps = |count| Vec::from_iter((0..count).map(|_| code.forward("jal", [0; 3])));
    let (resets, vectors) = (jumps((VECTORS - MEMORY) / 4), jumps(32));

    vectors.into_iter().for_each(|at| code.land(at));
    if kind != Kind::PicoRv32 {
        code.read_csr(value, MCAUSE);
        let is_interrupt = code.forward("blt", [0, value, 0]);
        code.read_csr(value, MEPC);
        code.constant(ports, PORTS);
        code.stock("sw", [0, ports, value], Port::Trap.offset());
        code.stock("jal", [0; 3], 0);
        code.land(is_interrupt);
    }
    code.stage_unsaved(encodings);
    code.overwrite_context(encodings);
    code.constant(ports, PORTS);
    code.stock("sw", [0, ports, 0], Port::EndInterrupt.offset());
    (code.words).push(if kind == Kind::PicoRv32 { RETIRQ } else { MRET });

    resets.into_iter().for_each(|at| code.land(at));
    if kind == Kind::PicoRv32 {
        code.constant(value, !(1 << 3));
        code.words.push(MASKIRQ | u32::from(value) << 15);
    } else {
        if kind == Kind::VexRiscv {
            code.write_csr(VEXRISCV_MASK, ENABLE_BIT | 1);
        }
        code.write_csr(MTVEC, VECTORS);
        code.write_csr(MIE, 1 << 11);
        code.write_csr(MSTATUS, 3 << 11 | 1 << 3);
    }
    let start = code.forward("jal", [0; 3]);
    code.words.resize((ENTRY - MEMORY) as usize / 4, 0);
    code.land(start);
    code.words
}
