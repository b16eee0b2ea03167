//! An extension as the assembler and the simulator see it.

use super::{Instruction, Operand, Reg};
use crate::dfg::Graph;
use crate::extension::{self, Extension, STAGE_MNEMONIC};

/// The custom instructions. The default is the stock core, which has none.
#[derive(Clone, Debug, Default)]
pub struct Isa {
    pub customs: Vec<Custom>,
    pub staging_opcode: Option<u8>,
    /// What the control register `SIGNATURE` reads.
    pub signature: u32,
}

#[derive(Clone, Debug)]
pub struct Custom {
    pub name: String,
    pub opcode: u8,
    pub graph: Graph,
    /// Whether it has the RI format, with the constant as input 1.
    pub immediate: bool,
    pub built_for: extension::BuiltFor,
    /// The forms that were built.
    pub forms: Vec<RegisterForm>,
}

/// Which of the destination and the two sources are vector registers. `b` is false where it is a
/// constant or is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegisterForm {
    pub dst: bool,
    pub a: bool,
    pub b: bool,
}

impl RegisterForm {
    pub(crate) const SSS: RegisterForm = RegisterForm {
        dst: false,
        a: false,
        b: false,
    };
    pub(crate) const VVV: RegisterForm = RegisterForm {
        dst: true,
        a: true,
        b: true,
    };
    pub(crate) const VVS: RegisterForm = RegisterForm {
        dst: true,
        a: true,
        b: false,
    };
    pub(crate) const VSV: RegisterForm = RegisterForm {
        dst: true,
        a: false,
        b: true,
    };

    pub fn of(dst: Reg, a: Reg, b: Operand) -> RegisterForm {
        RegisterForm {
            dst: dst.vector,
            a: a.vector,
            b: b.is_vector(),
        }
    }

    /// A letter for the destination and for each source in the word: `vvs`, `ss`, `vvi`.
    pub fn name(self, inputs: usize, immediate: bool) -> String {
        let [dst, a, b] = [self.dst, self.a, self.b].map(|vector| if vector { 'v' } else { 's' });
        let letters = [dst, a, if immediate { 'i' } else { b }];
        letters.into_iter().take(1 + inputs).collect()
    }

    /// The name of this form of `instruction`.
    pub(crate) fn name_in(self, instruction: &extension::Instruction) -> String {
        self.name(instruction.inputs(), instruction.immediate)
    }

    /// The forms that are built of an instruction.
    pub fn all_of(instruction: &extension::Instruction) -> Vec<RegisterForm> {
        Self::built(&instruction.graph, instruction.immediate, instruction.form)
    }

    pub fn built(
        graph: &Graph,
        immediate: bool,
        built_for: extension::BuiltFor,
    ) -> Vec<RegisterForm> {
        let scalar = built_for != extension::BuiltFor::Vector;
        let vector = built_for != extension::BuiltFor::Scalar;
        let reads_b = !immediate && graph.input_count() > 1;
        [
            RegisterForm::SSS,
            RegisterForm::VVV,
            RegisterForm::VVS,
            RegisterForm::VSV,
        ]
        .into_iter()
        .filter(|form| if form.dst { vector } else { scalar } && (reads_b || !form.b))
        .map(|form| RegisterForm {
            dst: form.dst && !graph.is_sum(),
            ..form
        })
        .collect()
    }
}

impl Custom {
    /// The number of sources, an immediate included.
    pub fn inputs(&self) -> usize {
        self.graph.source_count(self.immediate)
    }

    /// This instruction on the given operands.
    pub(crate) fn on(&self, dst: Reg, a: Reg, b: Operand) -> Instruction {
        let opcode = self.opcode;
        Instruction::Custom { opcode, dst, a, b }
    }

    pub(crate) fn form_name(&self, form: RegisterForm) -> String {
        form.name(self.inputs(), self.immediate)
    }

    pub(crate) fn has_form(&self, form: RegisterForm) -> bool {
        // Only an instruction of one input ignores `b`; the first test spares the common case a
        // walk of the graph.
        self.forms.contains(&form)
            || self.forms.contains(&RegisterForm { b: false, ..form }) && self.inputs() == 1
    }
}

impl Isa {
    pub fn of(extension: &Extension) -> Self {
        let custom = |instruction: &extension::Instruction| Custom {
            name: instruction.name.clone(),
            opcode: instruction.opcode,
            graph: instruction.graph.clone(),
            immediate: instruction.immediate,
            built_for: instruction.form,
            forms: RegisterForm::all_of(instruction),
        };
        Self {
            customs: extension.instructions().map(custom).collect(),
            staging_opcode: extension.staging_opcode(),
            signature: extension.signature(),
        }
    }

    /// The instruction that `opcode` means with this second source.
    pub(crate) fn custom(&self, opcode: u8, b: Operand) -> Option<&Custom> {
        self.position(opcode, b).map(|index| &self.customs[index])
    }

    pub(crate) fn custom_of(&self, instruction: Instruction) -> Option<&Custom> {
        match instruction {
            Instruction::Custom { opcode, b, .. } => self.custom(opcode, b),
            _ => None,
        }
    }

    pub(crate) fn stages(&self, instruction: Instruction) -> bool {
        matches!(instruction, Instruction::Custom { opcode, b, .. } if self.is_staging(opcode, b))
    }

    /// The index of [`Isa::custom`].
    pub fn position(&self, opcode: u8, b: Operand) -> Option<usize> {
        let immediate = b.register().is_none();
        self.customs
            .iter()
            .position(|custom| custom.opcode == opcode && custom.immediate == immediate)
    }

    pub(crate) fn is_staging(&self, opcode: u8, b: Operand) -> bool {
        self.staging_opcode == Some(opcode) && b.register().is_some()
    }

    /// The instruction that stages `c` and `d`, if the extension has one.
    pub(crate) fn stage(&self, c: Reg, d: Reg) -> Option<Instruction> {
        let opcode = self.staging_opcode?;
        Some(Instruction::Custom {
            opcode,
            dst: Reg::s(0),
            a: c,
            b: Operand::Reg(d),
        })
    }

    /// Text that the assembler reads back, with the extension's names.
    pub(crate) fn disassemble(&self, instruction: Instruction) -> String {
        let Instruction::Custom { opcode, dst, a, b } = instruction else {
            return instruction.to_string();
        };
        match self.custom(opcode, b) {
            Some(custom) if custom.inputs() == 1 => format!("{} {dst}, {a}", custom.name),
            Some(custom) => format!("{} {dst}, {a}, {b}", custom.name),
            None if self.is_staging(opcode, b) => format!("{STAGE_MNEMONIC} {a}, {b}"),
            None => instruction.to_string(),
        }
    }
}
