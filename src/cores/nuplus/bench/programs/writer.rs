//! Writes a program: its start, its end and data, and single instructions on random registers.

use std::fmt::{Display, Write};

use fastrand::Rng;

use crate::cores::nuplus::bench::{LANES, LINE_BYTES};
use crate::cores::nuplus::isa::{
    self, Access, AluOp, Custom, Half, Instruction, Isa, Operand, Reg, RegisterForm, control,
};
use crate::sim::values::{Values, pick};

/// The data of all threads together: enough that loads keep missing.
const DATA_LINES: usize = 128;
/// Offsets reach this many lines around a base register.
const LINES_IN_REACH: usize = 8;
/// The first lines of a thread's data take its stores.
const STORED_LINES: usize = 2;

/// Few registers, so that neighbouring instructions often depend on each other.
const WORKING_REGISTERS: u8 = 6;
pub(crate) const OWN_DATA: Reg = Reg::s(50);
const FAR_DATA: Reg = Reg::s(51);
pub(crate) const COUNTER: Reg = Reg::s(52);
pub(crate) const CONDITION: Reg = Reg::s(53);
pub(crate) const ZERO: Reg = Reg::s(54);
pub(crate) const SCRATCH: Reg = Reg::s(55);
/// An address in the zeros after the image, the same in all threads. Each use advances it a line.
pub(crate) const SHARED_DATA: Reg = Reg::s(56);
pub(crate) const SHARED_VALUE: Reg = Reg::s(57);
pub(crate) const SAVED_MASK: Reg = Reg::s(58);
/// How far [`SHARED_DATA`] can get.
pub(crate) const BYTES_BEHIND_IMAGE: usize = 1 << 15;

pub struct Source {
    pub(crate) assembly: String,
    pub(crate) image: Vec<u8>,
    /// What all threads together would run if no branch skipped anything.
    pub(crate) most_instructions: u64,
    /// The memory that the program stores to and flushes.
    pub stored: Vec<std::ops::Range<u32>>,
}

/// An instruction in one of its forms.
pub type Subject<'a> = (&'a Custom, RegisterForm);

pub struct Writer<'a> {
    pub isa: &'a Isa,
    threads: usize,
    pub rng: &'a mut Rng,
    pub text: String,
    labels: usize,
    /// How often a thread runs the instructions that are being written.
    pub rounds: u64,
    instructions: u64,
}

impl<'a> Writer<'a> {
    pub fn new(isa: &'a Isa, threads: usize, rng: &'a mut Rng) -> Self {
        let mut writer = Self {
            isa,
            threads,
            rng,
            text: String::new(),
            labels: 0,
            rounds: 1,
            instructions: 0,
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
        // An upper bound: `li` is two instructions.
        writer.instructions = 2 * writer.text.lines().count() as u64;
        for index in 1..=WORKING_REGISTERS {
            writer.load(Reg::s(index), OWN_DATA);
            writer.load(Reg::v(index), OWN_DATA);
        }
        writer.stage();
        writer
    }

    pub fn finish(mut self) -> Source {
        let states = self.isa.customs.iter().flat_map(|it| it.graph.states());
        self.observe(&Vec::from_iter(states));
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
            most_instructions: self.instructions * self.threads as u64,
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

    /// Jumps over `skipped` if `test` is zero.
    pub fn skip(&mut self, test: Reg, skipped: impl FnOnce(&mut Self)) {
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
    /// its form allows. If it has no destination, the register that this gives keeps its value.
    pub(crate) fn custom(
        &mut self,
        subject: Subject,
        dst: Option<Reg>,
        source: Option<Reg>,
    ) -> Reg {
        if subject.0.inputs() > 2 {
            self.stage();
        }
        self.unstaged(subject, dst, source)
    }

    pub(crate) fn unstaged(
        &mut self,
        subject: Subject,
        dst: Option<Reg>,
        source: Option<Reg>,
    ) -> Reg {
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
        self.emit(self.isa.disassemble(custom.on(dst, a, b)));
        dst
    }

    pub(crate) fn second_source(&mut self, (custom, form): Subject) -> Operand {
        if custom.immediate {
            Operand::Imm(self.immediate())
        } else {
            Operand::Reg(self.register(form.b))
        }
    }

    pub(crate) fn stage(&mut self) {
        let [c, d] = [self.rng.bool(), self.rng.bool()].map(|vector| self.register(vector));
        if let Some(stage) = self.isa.stage(c, d) {
            self.emit(self.isa.disassemble(stage));
        }
    }

    /// Reads `source` at once, and mixes it into another register.
    pub(crate) fn consume(&mut self, source: Reg) {
        let dst = self.register(source.vector);
        self.emit(Instruction::Alu {
            op: AluOp::Add,
            dst,
            a: source,
            b: Operand::Reg(dst),
        });
    }

    pub(crate) fn move_immediate(&mut self, dst: Reg) {
        let (half, value) = (pick(self.rng, &Half::ALL), self.rng.u16(..));
        self.emit(Instruction::MoveImm { half, dst, value });
    }

    /// A base register that points at data which has probably not been read yet.
    pub(crate) fn far_base(&mut self) -> Reg {
        let offset = self.rng.usize(..=self.own_lines() - LINES_IN_REACH) * LINE_BYTES;
        self.emit(format_args!("movei {FAR_DATA}, {offset}"));
        self.emit(format_args!("add {FAR_DATA}, {FAR_DATA}, {OWN_DATA}"));
        FAR_DATA
    }

    pub fn load(&mut self, dst: Reg, base: Reg) {
        let narrow = [Access::I8, Access::U8, Access::I16, Access::U16];
        let (access, offset) = self.access(dst, &narrow, LINES_IN_REACH);
        self.emit(Instruction::Load {
            access,
            dst,
            base,
            offset,
            scratchpad: false,
        });
    }

    pub(crate) fn store(&mut self, src: Reg) {
        let (access, offset) = self.access(src, &[Access::U8, Access::U16], STORED_LINES);
        self.emit(Instruction::Store {
            access,
            src,
            base: OWN_DATA,
            offset,
            scratchpad: false,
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
        let offset = self.rng.usize(..lines * LINE_BYTES / size) * size;
        (access, line_offset(0) + offset as i16)
    }

    pub fn immediate(&mut self) -> i16 {
        let any = self.rng.i16(-256..256);
        pick(self.rng, &[any, any, any & 31, any & 31, -256, -1, 0, 255])
    }

    pub(crate) fn register(&mut self, vector: bool) -> Reg {
        Reg::new(vector, self.rng.u8(1..=WORKING_REGISTERS))
    }

    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("label{}", self.labels)
    }

    pub fn emit(&mut self, instruction: impl Display) {
        self.instructions += self.rounds;
        writeln!(self.text, "    {instruction}").expect("a string takes any text");
    }
}

/// The offset of a line from a base register, which points at the middle of those in reach.
fn line_offset(line: usize) -> i16 {
    (line as i16 - LINES_IN_REACH as i16 / 2) * LINE_BYTES as i16
}
