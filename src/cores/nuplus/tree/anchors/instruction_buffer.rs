//! The instruction buffer, where a stalling unit holds back the instructions that are bound for it.

use crate::host::Result;
use crate::verilog::{Parsed, Spot};

#[derive(Clone)]
pub(crate) struct InstructionBuffer {
    pub ports: Spot,
    /// Before the value of `ib_instructions_valid[thread]`.
    pub valid: Spot,
    pub thread: String,
}

impl InstructionBuffer {
    pub fn find(file: &Parsed) -> Result<Self> {
        let module = file.module("instruction_buffer")?;
        let sought = "the assignment to `ib_instructions_valid[thread]`";
        let offer = module.one(module.assignments_to("ib_instructions_valid"), sought)?;
        let thread = offer.target.index().ok_or_else(|| module.missing(sought));
        Ok(Self {
            ports: module.ports_tail()?,
            valid: offer.value.prefix(),
            thread: thread?.to_owned(),
        })
    }
}
