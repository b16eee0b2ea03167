//! What is on a unit's inputs in one cycle, and what it must give.

use crate::cores::nuplus::bench::{LANES, Lanes};
use crate::cores::nuplus::isa::{Custom, RegisterForm};
use crate::dfg::{self, Store, c::IMMEDIATE_BITS};

pub(super) const ALL_LANES: u32 = (1 << LANES) - 1;

#[derive(Clone)]
pub(crate) struct Offer<'a> {
    pub purpose: Purpose<'a>,
    pub thread: usize,
    pub mask: u32,
    /// The two sources, with a scalar copied to all lanes as the core does.
    pub sources: [Lanes; 2],
}

#[derive(Clone)]
pub(crate) enum Purpose<'a> {
    Run(Box<Execution<'a>>),
    /// Stages the two sources as `c` and `d`.
    Stage,
    /// An opcode on the inputs, but with `opf_valid` low or bound for another pipe.
    Decoy {
        opcode: u8,
        form: RegisterForm,
        valid: bool,
    },
    /// An `abrupt` one comes while the unit works, and drops the results that are still due.
    Reset {
        abrupt: bool,
    },
}

/// An instruction that the unit must run, and the result that it must give.
#[derive(Clone)]
pub(crate) struct Execution<'a> {
    pub custom: &'a Custom,
    pub form: RegisterForm,
    pub staged: [Lanes; 2],
    /// The thread's state before it.
    pub store: Store,
    pub expected: Vec<u32>,
}

/// An instruction with its operands.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub custom: &'a Custom,
    pub form: RegisterForm,
    pub thread: usize,
    pub mask: u32,
    pub sources: [Lanes; 2],
    pub staged: [Lanes; 2],
}

impl Call<'_> {
    /// As the core gives it to the unit: a scalar or a constant is in all lanes, and only a vector
    /// form is masked.
    pub fn as_issued(self) -> Self {
        let (form, [a, b]) = (self.form, self.sources);
        let from_register = |lanes: Lanes, vector| if vector { lanes } else { [lanes[0]; LANES] };
        let b = match self.custom.immediate {
            true => [dfg::signed(b[0].into(), IMMEDIATE_BITS) as u32; LANES],
            false => from_register(b, form.b),
        };
        let is_scalar = form == RegisterForm::SSS;
        Self {
            sources: [from_register(a, form.a), b],
            mask: if is_scalar { ALL_LANES } else { self.mask },
            ..self
        }
    }

    pub fn lanes(&self) -> usize {
        match self.form {
            RegisterForm::SSS => 1,
            _ => LANES,
        }
    }

    pub fn inputs(&self) -> [Lanes; 4] {
        let ([a, b], [c, d]) = (self.sources, self.staged);
        [a, b, c, d]
    }

    /// The result in each lane. A form that was not built gives 0, and leaves `store` alone.
    pub fn execute(&self, store: &mut Store) -> Vec<u32> {
        if !self.custom.has_form(self.form) {
            return vec![0; LANES];
        }
        let graph = &self.custom.graph;
        graph.execute(&self.inputs(), self.lanes(), self.mask.into(), store)
    }
}
