//! The ways to call an instruction: which of its operands are scalars and which are vectors.

use itertools::Itertools;

use crate::cores::nuplus::isa::RegisterForm;
use crate::extension::Instruction;
use OperandKind::{Immediate, Scalar, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    Scalar,
    Vector,
    Immediate,
}

impl OperandKind {
    pub fn of(vector: bool) -> Self {
        if vector { Vector } else { Scalar }
    }

    pub(crate) fn letter(self) -> char {
        match self {
            Scalar => 's',
            Vector => 'v',
            Immediate => 'i',
        }
    }

    pub fn c_type(self) -> &'static str {
        match self {
            Scalar => "uint32_t",
            Vector => "misovec",
            Immediate => "int",
        }
    }

    pub fn is_vector(self) -> bool {
        self == Vector
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// Without a result, this still tells a vector form.
    pub result: OperandKind,
    /// Whether there is a result.
    pub writes: bool,
    pub sources: Vec<OperandKind>,
}

impl Signature {
    /// What the instruction word holds in one register form.
    pub(crate) fn encoded(instruction: &Instruction, form: RegisterForm) -> Self {
        let second = if instruction.immediate {
            Immediate
        } else {
            OperandKind::of(form.b)
        };
        let sources = [OperandKind::of(form.a), second]
            .into_iter()
            .take(instruction.inputs());
        Self {
            result: OperandKind::of(form.dst),
            writes: instruction.writes_register(),
            sources: sources.collect(),
        }
    }

    /// Every mix of operands that C can pass, all scalars first and all vectors last.
    pub fn all(instruction: &Instruction) -> Vec<Self> {
        let forms = RegisterForm::all_of(instruction);
        if instruction.inputs() == 0 {
            let encoded = |form| Self::encoded(instruction, form);
            return forms.into_iter().map(encoded).collect();
        }
        let choices = |index| match index {
            1 if instruction.immediate => vec![Immediate],
            _ => vec![Scalar, Vector],
        };
        (0..instruction.inputs())
            .map(choices)
            .multi_cartesian_product()
            .map(|sources| Self {
                result: OperandKind::of(sources.contains(&Vector) && !instruction.graph.is_sum()),
                writes: instruction.writes_register(),
                sources,
            })
            .filter(|signature| {
                forms
                    .iter()
                    .any(|form| (form.a || form.b) == signature.on_vectors())
            })
            .collect()
    }

    /// Those without a broadcast, each of which is a builtin.
    pub(crate) fn uniform(instruction: &Instruction) -> Vec<Self> {
        let mut all = Self::all(instruction);
        all.retain(|signature| !signature.broadcasts());
        all
    }

    pub fn on_vectors(&self) -> bool {
        self.kinds().any(OperandKind::is_vector)
    }

    pub fn c_result(&self) -> &'static str {
        if self.writes {
            self.result.c_type()
        } else {
            "void"
        }
    }

    pub(crate) fn broadcasts(&self) -> bool {
        self.on_vectors() && self.sources.contains(&Scalar)
    }

    /// The result, then the sources: `vvs`.
    pub(crate) fn letters(&self) -> String {
        self.kinds().map(OperandKind::letter).collect()
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = OperandKind> {
        std::iter::once(self.result).chain(self.sources.iter().copied())
    }

    /// The builtin's name without the toolchain's prefix.
    pub(crate) fn builtin(&self, instruction: &Instruction) -> String {
        let value_type = if self.on_vectors() { "v16i32" } else { "i32" };
        format!("{}_{value_type}", instruction.name)
    }
}
