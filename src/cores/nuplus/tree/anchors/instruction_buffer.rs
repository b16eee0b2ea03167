//! The instruction buffer, where a stalling unit holds back the instructions that are bound for it.

use crate::host::Result;
use crate::verilog::Parsed;
use crate::verilog::Spot;

#[derive(Clone)]
pub struct InstructionBuffer {
    pub ports: Spot,
    /// Before the value of `ib_instructions_valid[thread]`.
    pub valid: Spot,
    pub thread: String,
}

impl InstructionBuffer {
    pub fn find(file: &Parsed) -> Result<Self> {
        let module = file.module("instruction_buffer")?;
        let sought = "the assignment to `ib_instructions_valid[thread]`";
        let offers = module
            .assignments()
            .filter(|assignment| super::is_part_of(assignment.target, "ib_instructions_valid"));
        let offer = module.one(offers, sought)?;
        Ok(Self {
            ports: super::ports_tail(module)?,
            valid: offer.value.prefix(),
            thread: super::index_of(offer.target)
                .ok_or_else(|| module.missing(sought))?
                .to_owned(),
        })
    }
}
