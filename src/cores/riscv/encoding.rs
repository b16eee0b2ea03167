//! The instruction words of an extension.

use std::ops::Range;

use super::Interface;
use super::isa::REGISTER_FIELDS;
use crate::extension::{Extension, Instruction, Room, STAGE_MNEMONIC, Swap};
use crate::llvm::intrinsics::ASSEMBLY_MARK;

/// With a constant in the word, only funct3 is left for the opcode.
const IMMEDIATE_OPCODES: Range<u8> = 0..8;
const MOST_UNITS: usize = 16;

pub(super) fn room(interface: Interface) -> Room {
    Room {
        lanes: 1,
        has_vectors: false,
        free_units: MOST_UNITS,
        register_inputs: if interface == Interface::CvXIf { 3 } else { 2 },
        saves_staging: true,
        // Instructions are given opcodes from the front, and staging and swaps from the back.
        opcodes: (8..56).chain(IMMEDIATE_OPCODES).chain(56..64).collect(),
        immediate_opcodes: IMMEDIATE_OPCODES,
        taken: Default::default(),
        unbuilt: None,
        mnemonics: Default::default(),
        // The assembler only sees `.insn`, so its mnemonics are not in the way.
        is_stock_mnemonic: |name| name == STAGE_MNEMONIC,
    }
}

/// Set in VexRiscv's interrupt mask, it turns the CFU on.
pub(super) const ENABLE_BIT: u32 = 1 << 31;

/// `csrs 0xbc0, register`, in a form that needs no Zicsr.
pub(super) fn enabling(register: &str) -> String {
    format!(".insn i 0x73, 2, x0, {register}, -1088")
}

/// The major opcodes that RISC-V leaves to its users.
const CUSTOM: [u32; 4] = [0x0b, 0x2b, 0x5b, 0x7b];
/// PicoRV32 has instructions of its own on the funct7 values below this.
const FIRST_FUNCT7: u32 = 0x08;
/// The bit of funct7 that marks [`Form::ShortImmediate`].
const SHORT_MARK: u32 = 0x40;
pub(super) const SHORT_IMMEDIATES: Range<i32> = -32..32;
/// It follows the opcodes of the room.
const SIGNATURE_OPCODE: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// R, on custom-0.
    Registers,
    /// R4, on custom-2 and custom-3. Version 1.0 of CV-X-IF reads the third source from rd, and
    /// CVE2 and CV32E40X from rs3, so programs name one register in both.
    ThreeRegisters,
    /// I, on custom-1.
    Immediate,
    /// R, with a constant of six bits in funct7. The CFU bus carries no other bits of the word.
    ShortImmediate,
}

#[derive(Clone, Copy)]
pub(super) enum Action<'a> {
    Compute(&'a Instruction),
    /// Keeps its two sources as `c` and `d`.
    Stage,
    /// Gives the extension's signature.
    Signature,
}

/// One way to write one instruction.
#[derive(Clone, Copy)]
pub(super) struct Encoding<'a> {
    pub action: Action<'a>,
    pub form: Form,
    opcode: u8,
}

/// All the words that an extension claims.
#[derive(Clone)]
pub(super) struct Encodings<'a> {
    pub extension: &'a Extension,
    pub interface: Interface,
    /// If an instruction has two, the one with the constant in the word comes first.
    pub all: Vec<Encoding<'a>>,
}

impl<'a> Encodings<'a> {
    pub fn new(extension: &'a Extension, interface: Interface) -> Self {
        let of = |instruction: &'a Instruction| {
            let forms: &[Form] = match (instruction.immediate, interface) {
                (true, Interface::Cfu) => &[Form::ShortImmediate, Form::Registers],
                (true, _) => &[Form::Immediate],
                _ if instruction.inputs() > 2 && !instruction.staged => &[Form::ThreeRegisters],
                _ => &[Form::Registers],
            };
            forms.iter().map(move |&form| Encoding {
                action: Action::Compute(instruction),
                form,
                opcode: instruction.opcode,
            })
        };
        let plain = |action, opcode| Encoding {
            action,
            form: Form::Registers,
            opcode,
        };
        let stage = extension.staging_opcode();
        let all = (extension.instructions().flat_map(of))
            .chain(stage.map(|opcode| plain(Action::Stage, opcode)))
            .chain([plain(Action::Signature, SIGNATURE_OPCODE)]);
        Self {
            extension,
            interface,
            all: all.collect(),
        }
    }

    pub fn of(&self, instruction: &Instruction) -> impl Iterator<Item = &Encoding<'a>> {
        (self.all.iter()).filter(|each| each.opcode == instruction.opcode)
    }

    pub fn stage(&self) -> Option<&Encoding<'a>> {
        (self.all.iter()).find(|each| matches!(each.action, Action::Stage))
    }

    pub fn signature(&self) -> &Encoding<'a> {
        &self.all[self.all.len() - 1]
    }

    /// Each instruction that saves a part of the context.
    pub fn swaps(&self) -> impl Iterator<Item = (&Encoding<'a>, Swap)> {
        (self.all.iter()).filter_map(|each| Some((each, each.instruction()?.swap?)))
    }

    /// The words of the state and of the staged inputs that can be saved.
    pub fn context_words(&self) -> usize {
        self.swaps().map(|(_, swap)| swap.words + swap.staged).sum()
    }

    pub fn has(&self, form: Form) -> bool {
        self.all.iter().any(|each| each.form == form)
    }

    /// The text of inline assembly for one use, with any staging before it. `inputs` are the
    /// placeholders of the instruction's inputs; a constant's is for [`Encoding::field`].
    pub fn assembly(&self, encoding: &Encoding, result: &str, inputs: &[String]) -> Vec<String> {
        let stage = self.stage().filter(|_| encoding.is_staged());
        let staging = stage.map(|stage| stage.directive("x0", &inputs[2..]));
        let own = encoding.directive(result, inputs);
        let mark = |instruction: &Instruction| format!(" {ASSEMBLY_MARK}{}", instruction.name);
        let named = own + &encoding.instruction().map_or(String::new(), mark);
        staging.into_iter().chain([named]).collect()
    }
}

impl<'a> Encoding<'a> {
    pub fn instruction(&self) -> Option<&'a Instruction> {
        match self.action {
            Action::Compute(instruction) => Some(instruction),
            _ => None,
        }
    }

    pub fn name(&self) -> &'a str {
        match self.action {
            Action::Compute(instruction) => &instruction.name,
            Action::Stage => STAGE_MNEMONIC,
            Action::Signature => "(signature)",
        }
    }

    pub fn form_name(&self) -> &'static str {
        match self.form {
            Form::Registers => "R",
            Form::ThreeRegisters => "R4",
            Form::Immediate => "I",
            Form::ShortImmediate => "RI",
        }
    }

    pub fn is_staged(&self) -> bool {
        self.instruction().is_some_and(|own| own.staged)
    }

    pub fn has_constant(&self) -> bool {
        matches!(self.form, Form::Immediate | Form::ShortImmediate)
    }

    pub fn writes_register(&self) -> bool {
        match self.action {
            Action::Compute(instruction) => instruction.writes_register(),
            Action::Stage => false,
            Action::Signature => true,
        }
    }

    /// The input that must be in the register of the result.
    pub fn tied_input(&self) -> Option<usize> {
        (self.form == Form::ThreeRegisters && self.writes_register()).then_some(2)
    }

    /// What stands in the field rd.
    fn destination<T>(&self, result: T, third: T, zero: T) -> T {
        match self.form {
            _ if self.writes_register() => result,
            Form::ThreeRegisters => third,
            _ => zero,
        }
    }

    /// How many of rs1, rs2 and rs3 it reads.
    pub fn sources(&self) -> usize {
        match (self.action, self.form) {
            (Action::Stage, _) => 2,
            (Action::Signature, _) => 0,
            (Action::Compute(instruction), Form::Registers) => instruction.inputs().min(2),
            (_, Form::ThreeRegisters) => 3,
            _ => 1,
        }
    }

    /// The bits that tell it from every other word, and their values.
    pub fn pattern(&self) -> (u32, u32) {
        let (upper, funct3) = (u32::from(self.opcode >> 3), u32::from(self.opcode & 7));
        let (mask, function, major) = match self.form {
            Form::Registers => (0x7f, FIRST_FUNCT7 + upper, 0),
            Form::ShortImmediate => (SHORT_MARK, SHORT_MARK, 0),
            Form::Immediate => (0, 0, 1),
            Form::ThreeRegisters => (3, upper & 3, 2 + (upper >> 2) as usize),
        };
        (
            mask << 25 | 0x707f,
            function << 25 | funct3 << 12 | CUSTOM[major],
        )
    }

    pub fn takes(&self, constant: i32) -> bool {
        self.form != Form::ShortImmediate || SHORT_IMMEDIATES.contains(&constant)
    }

    /// What the assembler is given for a constant.
    pub fn field(&self, constant: i32) -> i32 {
        match self.form {
            Form::ShortImmediate => SHORT_MARK as i32 | constant & 0x3f,
            _ => constant,
        }
    }

    /// The `.insn` line. A source that is not given is `x0`.
    pub fn directive(&self, result: &str, sources: &[String]) -> String {
        let (_, bits) = self.pattern();
        let (major, funct3, upper) = (bits & 0x7f, bits >> 12 & 7, bits >> 25);
        let [a, b, c] = std::array::from_fn(|at| sources.get(at).map_or("x0", String::as_str));
        let rd = self.destination(result, c, "x0");
        let head = format!("{major:#04x}, {funct3}");
        match self.form {
            Form::Registers => format!(".insn r {head}, {upper:#04x}, {rd}, {a}, {b}"),
            Form::ThreeRegisters => format!(".insn r4 {head}, {upper}, {rd}, {a}, {b}, {c}"),
            Form::Immediate => format!(".insn i {head}, {rd}, {a}, {b}"),
            Form::ShortImmediate => format!(".insn r {head}, {b}, {rd}, {a}, x0"),
        }
    }

    /// The word with these register numbers. It takes of them only what it has a use for.
    pub fn word(&self, result: u32, sources: [u32; 3], constant: i32) -> u32 {
        let numbers = [self.destination(result, sources[2], 0)].into_iter();
        let fields = numbers.chain(sources).zip(REGISTER_FIELDS);
        let used = fields.take(1 + self.sources());
        let registers = used.fold(0, |word, (number, at)| word | number << at);
        let constant = match self.form {
            Form::Immediate => (constant as u32) << 20,
            Form::ShortImmediate => (self.field(constant) as u32) << 25,
            _ => 0,
        };
        self.pattern().1 | registers | constant
    }
}
