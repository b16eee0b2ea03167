//! Directed and random programs for the core bench.
//!
//! Both are made of the same patterns, each of which puts a custom instruction in one hazard. A
//! directed program takes one instruction through every pattern in every form; a random one mixes
//! patterns, instructions and plain code. All threads run the same code on their own data.

use std::fmt::Display;

use fastrand::Rng;

use super::job::LANES;
use super::values::{Values, pick};
use crate::isa::{
    self, Access, AluOp, Custom, Form, Half, Instruction, Isa, Operand, Reg, control,
};

const LINE_BYTES: usize = 4 * LANES;
/// The data of all threads together: enough that loads keep missing.
const DATA_LINES: usize = 128;
/// Offsets reach this many lines around a base register.
const LINES_IN_REACH: usize = 8;
/// The first lines of a thread's data take its stores.
const STORED_LINES: usize = 2;

/// Few registers, so that neighbouring instructions often depend on each other.
const WORKING_REGISTERS: u8 = 6;
/// Enough registers to keep the longest pipeline full from two threads.
const FLOOD_REGISTERS: u8 = 34;
const FIRST_FLOOD_REGISTER: u8 = 8;
const OWN_DATA: Reg = Reg::s(50);
const FAR_DATA: Reg = Reg::s(51);
const COUNTER: Reg = Reg::s(52);
const CONDITION: Reg = Reg::s(53);
const ZERO: Reg = Reg::s(54);
const SCRATCH: Reg = Reg::s(55);
/// Walks through the zeros behind the image, a new line at a time, alike in all threads.
const SHARED_DATA: Reg = Reg::s(56);
const SHARED_VALUE: Reg = Reg::s(57);
/// How far [`SHARED_DATA`] can get.
pub const BYTES_BEHIND_IMAGE: usize = 1 << 15;

const PATTERNS_IN_A_RANDOM_PROGRAM: usize = 30;

pub struct Source {
    pub assembly: String,
    pub image: Vec<u8>,
    /// The memory that the program stores to and flushes.
    pub stored: Vec<std::ops::Range<u32>>,
}

/// An instruction in one of its forms.
type Subject<'a> = (&'a Custom, Form);

pub fn directed(isa: &Isa, custom: &Custom, threads: usize, rng: &mut Rng) -> Source {
    let mut writer = Writer::new(isa, threads, rng);
    for &form in &custom.forms {
        for pattern in Writer::PATTERNS {
            pattern(&mut writer, (custom, form));
        }
    }
    let subject = (custom, custom.forms[0]);
    writer.across_code_lines(subject);
    // A FIFO is fullest if the line arrives just as the pipeline empties, so that is tried often.
    for (times, in_flight) in [(16, 24), (8, 72)] {
        let count = (in_flight / threads).clamp(2, FLOOD_REGISTERS.into());
        writer.repeat(times, |writer| writer.flood(subject, count as u8));
    }
    writer.finish()
}

/// The standard forms that were not built for `custom`.
pub fn unbuilt_forms(custom: &Custom) -> Vec<Form> {
    let forms = [Form::SSS, Form::VVV, Form::VVS, Form::VSV].into_iter();
    forms
        .filter(|&form| !(custom.has_form(form) || custom.immediate && form.b))
        .collect()
}

/// Runs each form that was not built once, and uses its result.
pub fn unbuilt(isa: &Isa, custom: &Custom, rng: &mut Rng) -> Source {
    let mut writer = Writer::new(isa, 1, rng);
    for form in unbuilt_forms(custom) {
        let [dst, a] = [form.dst, form.a].map(|vector| writer.register(vector));
        let b = writer.second_source((custom, form));
        writer.emit(Instruction::Custom {
            opcode: custom.opcode,
            dst,
            a,
            b,
        });
        writer.consume(dst);
    }
    writer.finish()
}

pub fn random(isa: &Isa, threads: usize, rng: &mut Rng) -> Source {
    let mut writer = Writer::new(isa, threads, rng);
    for _ in 0..PATTERNS_IN_A_RANDOM_PROGRAM {
        match writer.rng.u8(..12) {
            0 => writer.repeat(3, |writer| (0..3).for_each(|_| writer.anything())),
            1 => writer.call(),
            _ => writer.anything(),
        }
    }
    writer.finish()
}

struct Writer<'a> {
    isa: &'a Isa,
    threads: usize,
    rng: &'a mut Rng,
    text: String,
    labels: usize,
}

impl<'a> Writer<'a> {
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

    fn new(isa: &'a Isa, threads: usize, rng: &'a mut Rng) -> Self {
        let mut writer = Self {
            isa,
            threads,
            rng,
            text: String::new(),
            labels: 0,
        };
        let (share, reach) = (
            writer.own_lines() * LINE_BYTES,
            LINES_IN_REACH / 2 * LINE_BYTES,
        );
        writer.text = format!(
            "    movei {SCRATCH}, {}
    read_cr {OWN_DATA}, {SCRATCH}
    movei {SCRATCH}, {share}
    movei {FAR_DATA}, {reach}
    li {ZERO}, data
    mull {OWN_DATA}, {OWN_DATA}, {SCRATCH}
    add {ZERO}, {ZERO}, {FAR_DATA}
    add {OWN_DATA}, {OWN_DATA}, {ZERO}
    li {SHARED_DATA}, data
    li {SCRATCH}, {}
    add {SHARED_DATA}, {SHARED_DATA}, {SCRATCH}
    movei {ZERO}, 0
    movei {CONDITION}, 0
    movei {}, 0xffff\n",
            control::THREAD_ID,
            threads * share,
            Reg::MASK
        );
        for index in 1..=WORKING_REGISTERS {
            writer.load(Reg::s(index), OWN_DATA);
            writer.load(Reg::v(index), OWN_DATA);
        }
        writer.stage();
        writer
    }

    fn finish(mut self) -> Source {
        for line in 0..STORED_LINES {
            self.emit(format_args!(
                "addi {SCRATCH}, {OWN_DATA}, {}",
                line_offset(line)
            ));
            self.emit(Instruction::Flush { address: SCRATCH });
        }
        self.emit(format_args!("movei {COUNTER}, {}", control::STATUS_ENDED));
        self.emit(format_args!(
            "movei {CONDITION}, {}",
            control::THREAD_STATUS
        ));
        self.emit(Instruction::WriteControl {
            value: COUNTER,
            index: CONDITION,
        });
        self.emit(Instruction::Jump { offset: 0 });
        // Fetch runs on past the last jump, and must not find data there.
        self.text += &format!("    .zero {LINE_BYTES}\n    .align {LINE_BYTES}\ndata:\n");

        let assembled =
            isa::assemble(&self.text, self.isa).expect("the patterns are valid assembly");
        let (mut image, data) = (assembled.bytes, assembled.labels["data"] as usize);
        image.resize(data, 0);
        let values = Values::for_graphs(self.isa.customs.iter().map(|custom| &custom.graph));
        let share = self.own_lines() * LINE_BYTES;
        for _ in 0..self.threads * share / 4 {
            image.extend(values.word(self.rng).to_le_bytes());
        }
        let stored = (0..self.threads).map(|thread| (data + thread * share) as u32);
        Source {
            assembly: self.text,
            image,
            stored: stored
                .map(|start| start..start + (STORED_LINES * LINE_BYTES) as u32)
                .collect(),
        }
    }

    fn own_lines(&self) -> usize {
        (DATA_LINES / self.threads).max(2 * LINES_IN_REACH)
    }

    // The patterns.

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

    fn after_missing_load(&mut self, subject: Subject) {
        let (base, loaded) = (self.far_base(), self.register(subject.1.a));
        self.load(loaded, base);
        if self.rng.bool() {
            self.custom(subject, None, None);
        }
        self.custom(subject, None, Some(loaded));
    }

    /// The result must stay awaited across the branch's rollback.
    fn before_taken_branch(&mut self, subject: Subject) {
        let dst = self.custom(subject, None, None);
        self.skip(ZERO, |writer| writer.plain());
        self.consume(dst);
    }

    fn load_before_taken_branch(&mut self, subject: Subject) {
        let (base, loaded) = (self.far_base(), self.register(subject.1.a));
        self.load(loaded, base);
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

    /// A custom instruction a cycle, while results that go first in writeback keep its own waiting:
    /// integer ones, and those of a load for which all threads wait on one line of memory.
    fn flood(&mut self, subject: Subject, count: u8) {
        self.emit(format_args!("load32 {SHARED_VALUE}, 0({SHARED_DATA})"));
        self.emit(format_args!(
            "addi {SHARED_DATA}, {SHARED_DATA}, {LINE_BYTES}"
        ));
        let registers = FIRST_FLOOD_REGISTER..FIRST_FLOOD_REGISTER + count;
        for index in registers.clone() {
            self.unstaged(
                subject,
                Some(Reg {
                    vector: subject.1.dst,
                    index,
                }),
                None,
            );
        }
        for index in registers {
            self.move_immediate(Reg {
                vector: !subject.1.dst,
                index,
            });
        }
    }

    /// The instruction, with its staging, at each place around the end of a line of code.
    fn across_code_lines(&mut self, subject: Subject) {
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

    // Random code.

    fn anything(&mut self) {
        let isa = self.isa;
        if !isa.customs.is_empty() {
            let subject = |rng: &mut Rng| {
                let custom = &isa.customs[rng.usize(..isa.customs.len())];
                (custom, pick(rng, &custom.forms))
            };
            let (pattern, first) = (pick(self.rng, &Self::PATTERNS), subject(self.rng));
            pattern(self, first);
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
        let op = pick(self.rng, AluOp::ALL);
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

    fn repeat(&mut self, times: usize, body: impl FnOnce(&mut Self)) {
        let label = self.label();
        self.emit(format_args!("movei {COUNTER}, {times}"));
        self.text += &format!("{label}:\n");
        self.emit(format_args!("subi {COUNTER}, {COUNTER}, 1"));
        body(self);
        self.emit(format_args!("bnez {COUNTER}, {label}"));
    }

    fn call(&mut self) {
        let function = self.label();
        self.emit(format_args!("jmpsr {function}"));
        self.skip(ZERO, |writer| {
            writer.text += &format!("{function}:\n");
            writer.anything();
            writer.emit(Instruction::Return);
        });
    }

    // Single instructions.

    /// Jumps over `skipped` if `test` is zero.
    fn skip(&mut self, test: Reg, skipped: impl FnOnce(&mut Self)) {
        let label = self.label();
        if test == ZERO && self.rng.bool() {
            self.emit(format_args!("jmp {label}"));
        } else {
            self.emit(format_args!("beqz {test}, {label}"));
        }
        skipped(self);
        self.text += &format!("{label}:\n");
    }

    /// Writes the instruction after its staging, and gives its destination. It reads `source` if
    /// its form allows.
    fn custom(&mut self, subject: Subject, dst: Option<Reg>, source: Option<Reg>) -> Reg {
        if subject.0.inputs() > 2 {
            self.stage();
        }
        self.unstaged(subject, dst, source)
    }

    fn unstaged(&mut self, subject: Subject, dst: Option<Reg>, source: Option<Reg>) -> Reg {
        let (custom, form) = subject;
        let dst = dst.unwrap_or_else(|| self.register(form.dst));
        let (mut a, mut b) = (self.register(form.a), self.second_source(subject));
        if let Some(source) = source {
            let fits_b =
                b.register().is_some_and(|b| b.vector == source.vector) && custom.inputs() > 1;
            if source.vector == a.vector && !(fits_b && self.rng.bool()) {
                a = source;
            } else if fits_b {
                b = Operand::Reg(source);
            }
        }
        self.emit(self.isa.disassemble(Instruction::Custom {
            opcode: custom.opcode,
            dst,
            a,
            b,
        }));
        dst
    }

    fn second_source(&mut self, (custom, form): Subject) -> Operand {
        if custom.immediate {
            Operand::Imm(self.immediate())
        } else {
            Operand::Reg(self.register(form.b))
        }
    }

    fn stage(&mut self) {
        let [c, d] = [self.rng.bool(), self.rng.bool()].map(|vector| self.register(vector));
        if let Some(stage) = self.isa.stage(c, d) {
            self.emit(self.isa.disassemble(stage));
        }
    }

    /// Reads `source` at once, and mixes it into another register.
    fn consume(&mut self, source: Reg) {
        let dst = self.register(source.vector);
        self.emit(Instruction::Alu {
            op: AluOp::Add,
            dst,
            a: source,
            b: Operand::Reg(dst),
        });
    }

    fn move_immediate(&mut self, dst: Reg) {
        let (half, value) = (pick(self.rng, &Half::ALL), self.rng.u16(..));
        self.emit(Instruction::MoveImm { half, dst, value });
    }

    /// A base register that points at data which has probably not been read yet.
    fn far_base(&mut self) -> Reg {
        let offset = self.rng.usize(..=self.own_lines() - LINES_IN_REACH) * LINE_BYTES;
        self.emit(format_args!("movei {FAR_DATA}, {offset}"));
        self.emit(format_args!("add {FAR_DATA}, {FAR_DATA}, {OWN_DATA}"));
        FAR_DATA
    }

    fn load(&mut self, dst: Reg, base: Reg) {
        let narrow = [Access::I8, Access::U8, Access::I16, Access::U16];
        let (access, offset) = self.access(dst, &narrow, LINES_IN_REACH);
        self.emit(Instruction::Load {
            access,
            dst,
            base,
            offset,
        });
    }

    fn store(&mut self, src: Reg) {
        let (access, offset) = self.access(src, &[Access::U8, Access::U16], STORED_LINES);
        self.emit(Instruction::Store {
            access,
            src,
            base: OWN_DATA,
            offset,
        });
    }

    /// A size for `register`, and an aligned offset into the first `lines` in reach.
    fn access(&mut self, register: Reg, narrow: &[Access], lines: usize) -> (Access, i16) {
        let access = match (register.vector, self.rng.u8(..4)) {
            (true, _) => Access::Vector,
            (false, 0) => pick(self.rng, narrow),
            (false, _) => Access::Word,
        };
        let size = access.bytes(LANES);
        (
            access,
            line_offset(0) + (self.rng.usize(..lines * LINE_BYTES / size) * size) as i16,
        )
    }

    fn immediate(&mut self) -> i16 {
        let any = self.rng.i16(-256..256);
        pick(self.rng, &[any, any, any & 31, any & 31, -256, -1, 0, 255])
    }

    fn register(&mut self, vector: bool) -> Reg {
        Reg {
            vector,
            index: self.rng.u8(1..=WORKING_REGISTERS),
        }
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("label{}", self.labels)
    }

    fn emit(&mut self, instruction: impl Display) {
        self.text += &format!("    {instruction}\n");
    }
}

/// The offset of a line from a base register, which points at the middle of those in reach.
fn line_offset(line: usize) -> i16 {
    (line as i16 - LINES_IN_REACH as i16 / 2) * LINE_BYTES as i16
}
