//! Short runs of code: each hazard that a custom instruction can meet, and plain code between them.

use fastrand::Rng;

use super::writer::{
    CONDITION, COUNTER, OWN_DATA, SHARED_DATA, SHARED_VALUE, Subject, Writer, ZERO,
};
use crate::cores::nuplus::bench::{LANES, LINE_BYTES};
use crate::cores::nuplus::isa::{AluOp, Custom, Instruction, Operand, Reg};
use crate::sim::values::{Values, pick};

/// Enough registers to keep the longest pipeline full from two threads.
pub(crate) const FLOOD_REGISTERS: u8 = 34;
const FIRST_FLOOD_REGISTER: u8 = 8;

impl Writer<'_> {
    const PATTERNS: [fn(&mut Self, Subject); 9] = [
        Self::chain,
        Self::back_to_back,
        Self::slow_then_fast_write,
        Self::after_missing_load,
        Self::before_taken_branch,
        Self::load_before_taken_branch,
        Self::in_branch_shadow,
        Self::under_new_mask,
        Self::stored,
    ];

    pub(crate) fn patterns(custom: &Custom) -> Vec<fn(&mut Self, Subject)> {
        let for_state = Self::STATE_PATTERNS
            .into_iter()
            .filter(|_| custom.has_state());
        Self::PATTERNS.into_iter().chain(for_state).collect()
    }

    /// Each result is the next instruction's operand.
    fn chain(&mut self, subject: Subject) {
        let mut last = self.custom(subject, None, None);
        for _ in 0..2 {
            last = self.custom(subject, None, Some(last));
        }
        self.consume(last);
    }

    fn back_to_back(&mut self, subject: Subject) {
        let count = self.rng.u8(3..10);
        self.flood(subject, count);
    }

    /// Two writes to one register, in both orders.
    fn slow_then_fast_write(&mut self, subject: Subject) {
        let dst = self.custom(subject, None, None);
        self.move_immediate(dst);
        self.consume(dst);
        let base = self.far_base();
        self.load(dst, base);
        self.custom(subject, Some(dst), None);
        self.consume(dst);
    }

    /// A load that probably misses the cache. Gives its destination.
    fn missing_load(&mut self, vector: bool) -> Reg {
        let (base, loaded) = (self.far_base(), self.register(vector));
        self.load(loaded, base);
        loaded
    }

    fn after_missing_load(&mut self, subject: Subject) {
        let loaded = self.missing_load(subject.1.a);
        if self.rng.bool() {
            self.custom(subject, None, None);
        }
        self.custom(subject, None, Some(loaded));
    }

    /// The destination must stay busy while the branch rolls the pipeline back.
    fn before_taken_branch(&mut self, subject: Subject) {
        let dst = self.custom(subject, None, None);
        self.skip(ZERO, |writer| writer.plain());
        self.consume(dst);
    }

    fn load_before_taken_branch(&mut self, subject: Subject) {
        let loaded = self.missing_load(subject.1.a);
        self.skip(ZERO, |writer| writer.plain());
        self.custom(subject, None, Some(loaded));
    }

    /// Skipped instructions must leave no trace, in a register or in what is staged.
    fn in_branch_shadow(&mut self, subject: Subject) {
        let test = pick(self.rng, &[ZERO, CONDITION]);
        self.skip(test, |writer| {
            writer.custom(subject, None, None);
            writer.custom(subject, None, None);
        });
        self.unstaged(subject, None, None);
    }

    fn under_new_mask(&mut self, subject: Subject) {
        let mask = Values::lane_mask(self.rng);
        self.emit(format_args!("movei {}, {mask:#x}", Reg::MASK));
        let dst = self.custom(subject, None, None);
        let mask = self.rng.u16(..) | self.rng.u16(..);
        self.emit(format_args!("movei {}, {mask:#x}", Reg::MASK));
        self.consume(dst);
    }

    fn stored(&mut self, subject: Subject) {
        let dst = self.custom(subject, None, None);
        self.store(dst);
    }

    /// Fills the unit's writeback FIFO. It issues `count` custom instructions in a row, along with
    /// those that writeback serves first: integer moves, and a load that misses in all threads.
    pub(crate) fn flood(&mut self, subject: Subject, count: u8) {
        self.emit(format_args!("load32 {SHARED_VALUE}, 0({SHARED_DATA})"));
        self.emit(format_args!(
            "addi {SHARED_DATA}, {SHARED_DATA}, {LINE_BYTES}"
        ));
        let registers = FIRST_FLOOD_REGISTER..FIRST_FLOOD_REGISTER + count;
        for index in registers.clone() {
            self.unstaged(subject, Some(Reg::new(subject.1.dst, index)), None);
        }
        for index in registers {
            self.move_immediate(Reg::new(!subject.1.dst, index));
        }
    }

    /// The instruction and its staging, at each position near the end of a cache line.
    pub(crate) fn across_code_lines(&mut self, subject: Subject) {
        for before_end in 1..=3 {
            let label = self.label();
            self.emit(format_args!("jmp {label}"));
            self.text += &format!(
                "    .align {LINE_BYTES}\n    .zero {}\n{label}:\n",
                LINE_BYTES - 4 * before_end
            );
            self.chain(subject);
        }
    }

    /// A random pattern, and then some random instructions.
    pub(crate) fn anything(&mut self) {
        let isa = self.isa;
        if !isa.customs.is_empty() {
            let subject = |rng: &mut Rng| {
                let custom = &isa.customs[rng.usize(..isa.customs.len())];
                (custom, pick(rng, &custom.forms))
            };
            let first = subject(self.rng);
            pick(self.rng, &Self::patterns(first.0))(self, first);
            if first.0.has_state() && self.rng.u8(..3) == 0 {
                self.observe(&first.0.graph.states());
            }
            for _ in 0..self.rng.u8(..4) {
                let next = subject(self.rng);
                self.custom(next, None, None);
            }
        }
        for _ in 0..self.rng.u8(..5) {
            self.plain();
        }
    }

    /// One of the core's own instructions.
    fn plain(&mut self) {
        let vector = self.rng.bool();
        let register = self.register(vector);
        match self.rng.u8(..10) {
            0..=2 => self.load(register, OWN_DATA),
            3 => self.store(register),
            4 => self.move_immediate(register),
            5 => {
                let source = self.register(false);
                self.emit(format_args!("andi {CONDITION}, {source}, 1"));
            }
            _ => self.arithmetic(vector),
        }
    }

    fn arithmetic(&mut self, vector: bool) {
        // A tree need not have a floating-point unit.
        let integer: Vec<_> = AluOp::ALL
            .iter()
            .copied()
            .filter(|op| !op.is_float())
            .collect();
        let op = pick(self.rng, &integer);
        let across_lanes = matches!(op, AluOp::Shuffle | AluOp::GetLane | AluOp::CreateMask);
        let vector = vector || across_lanes;
        let (dst, a) = (
            self.register(vector && !op.gives_scalar()),
            self.register(vector),
        );
        let b_is_vector = vector && self.rng.bool();
        let b = if op.is_unary() {
            Operand::Reg(Reg::s(0))
        } else if across_lanes {
            // The core does not define a lane beyond the last.
            Operand::Imm(self.rng.i16(0..LANES as i16))
        } else if op.takes_immediate() && self.rng.bool() {
            Operand::Imm(self.immediate())
        } else {
            Operand::Reg(self.register(b_is_vector))
        };
        self.emit(Instruction::Alu { op, dst, a, b });
    }

    pub fn repeat(&mut self, times: u64, body: impl FnOnce(&mut Self)) {
        let label = self.label();
        self.emit(format_args!("movei {COUNTER}, {times}"));
        self.text += &format!("{label}:\n");
        self.rounds = times;
        self.emit(format_args!("subi {COUNTER}, {COUNTER}, 1"));
        body(self);
        self.emit(format_args!("bnez {COUNTER}, {label}"));
        self.rounds = 1;
    }

    pub fn call(&mut self) {
        let function = self.label();
        self.emit(format_args!("jmpsr {function}"));
        self.skip(ZERO, |writer| {
            writer.text += &format!("{function}:\n");
            writer.anything();
            writer.emit(Instruction::Return);
        });
    }
}
