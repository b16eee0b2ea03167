//! A program on a core.

use super::nuplus::program::Products;
use super::{Core, Customs, nuplus, riscv};
use crate::explore::weights::Profile;
use crate::extension::Extension;
use crate::host::Result;
use crate::llvm::ir::Module;
use crate::llvm::{self, Input, Program, Purpose, StateStart, Substitute};
use crate::sim::{Build, Tally, Usage};

/// A program that is ready for covering with any extension. Only the core that made it takes it.
pub enum Prepared {
    NuPlus(Box<nuplus::program::Prepared>),
    RiscV(Box<riscv::program::Prepared>),
}

impl Prepared {
    pub fn module(&self) -> &Module {
        match self {
            Self::NuPlus(program) => program.module(),
            Self::RiscV(program) => program.module(),
        }
    }
}

impl Core {
    pub fn load(&self, input: &Input, purpose: Purpose) -> Result<Program> {
        let (input, options) = self.options(input, purpose)?;
        Program::load(&input, &options)
    }

    /// `input`, such that the calls of the extension's functions become instructions.
    pub(crate) fn with_substitutes(&self, input: &Input, extension: &Extension) -> Result<Input> {
        let check = match self {
            Self::NuPlus(trees) => nuplus::program::signature_check(&*trees.core()?, extension),
            Self::RiscV(core) => Some(riscv::program::signature_check(core.interface, extension)),
        };
        Ok(Input {
            state_start: StateStart::new(extension, check),
            substitutes: Substitute::all(extension),
            ..input.clone()
        })
    }

    pub(crate) fn preprocess(&self, input: &Input) -> Result<Vec<u8>> {
        let (input, options) = self.options(input, Purpose::Object)?;
        llvm::preprocess(&input, &options)
    }

    /// Whether there is one memory map, so that `cc` can make an image for it.
    pub(crate) fn links_images(&self) -> bool {
        matches!(self, Self::NuPlus(_))
    }

    /// Makes the instructions in rewritten IR fit for a stock compiler: as plain IR, or as assembly.
    pub(crate) fn lower(
        &self,
        program: &mut Program,
        extension: &Extension,
        input: &Input,
    ) -> Result<()> {
        match self {
            Self::NuPlus(_) => program.define_substitutes(&input.substitutes),
            Self::RiscV(core) => {
                if let Some(start) = &input.state_start {
                    program.guard_state(start)?;
                }
                core.lower(program, extension)
            }
        }
        Ok(())
    }

    /// Makes the program that [`Core::load`] gave for an image or an object fit the core.
    pub fn prepare(&self, program: &Program, input: &Input, purpose: Purpose) -> Result<Prepared> {
        Ok(match self {
            Self::NuPlus(trees) => {
                let (module, tree) = (program.module(), trees.core()?);
                let prepared = nuplus::program::Prepared::new(module, input, purpose, &tree)?;
                Prepared::NuPlus(prepared.into())
            }
            Self::RiscV(core) => {
                let prepared =
                    riscv::program::Prepared::new(program, input, purpose, core.interface);
                Prepared::RiscV(prepared?.into())
            }
        })
    }

    /// An object file, or an image in each format with what is added to the stem of its name.
    pub(crate) fn compile(
        &self,
        program: &Prepared,
        customs: Customs,
    ) -> Result<(Products, Vec<Usage>)> {
        match program {
            Prepared::NuPlus(program) => program.files(&self.for_nuplus(customs)?),
            Prepared::RiscV(program) => {
                let (object, usage) = program.object(self.for_riscv(customs).as_ref(), None)?;
                Ok((vec![("", object)], usage))
            }
        }
    }

    /// Runs without an extension. The outer error is a refusal to compile the program, and the inner
    /// one a run that went wrong.
    pub fn profile(&self, program: &Prepared, step_limit: u64) -> Result<Result<Profile>> {
        match program {
            Prepared::NuPlus(program) => program.profile(&self.for_nuplus(None)?, step_limit),
            Prepared::RiscV(program) => program.profile(step_limit),
        }
    }

    /// Compiles a program, and runs it on the simulator.
    pub(crate) fn build(
        &self,
        program: &Prepared,
        customs: Customs,
        step_limit: u64,
    ) -> Result<Build> {
        match program {
            Prepared::NuPlus(program) => program.build(&self.for_nuplus(customs)?, step_limit),
            Prepared::RiscV(program) => program.build(self.for_riscv(customs).as_ref(), step_limit),
        }
    }

    /// As [`Core::build`], for a core that has the instructions, but using none.
    pub(crate) fn build_plain(
        &self,
        program: &Prepared,
        customs: Customs,
        step_limit: u64,
    ) -> Result<Build> {
        match program {
            Prepared::NuPlus(program) => {
                let mut target = self.for_nuplus(None)?;
                target.isa.signature = self.for_nuplus(customs)?.isa.signature;
                program.build(&target, step_limit)
            }
            Prepared::RiscV(program) => {
                program.build_plain(self.for_riscv(customs).as_ref(), step_limit)
            }
        }
    }

    /// Where [`Core::build`] would spend its instructions and cycles, without its listing.
    pub(crate) fn tally(
        &self,
        program: &Prepared,
        customs: Customs,
        step_limit: u64,
    ) -> Result<Tally> {
        match program {
            Prepared::NuPlus(program) => program.tally(&self.for_nuplus(customs)?, step_limit),
            Prepared::RiscV(program) => program.tally(self.for_riscv(customs).as_ref(), step_limit),
        }
    }

    /// The standard extensions that a selection competes with, and the instructions that the program
    /// retires with them alone.
    pub(crate) fn retired_with_standard_extensions(
        &self,
        program: &Prepared,
        step_limit: u64,
    ) -> Result<Option<(&'static str, u64)>> {
        match program {
            Prepared::NuPlus(_) => Ok(None),
            Prepared::RiscV(program) => {
                let retired = program.retired_with_bit_manipulation(step_limit)?;
                Ok(Some(("Zba, Zbb and Zbs", retired)))
            }
        }
    }

    pub(super) fn options(
        &self,
        input: &Input,
        purpose: Purpose,
    ) -> Result<(Input, llvm::Options)> {
        match self {
            Self::NuPlus(trees) => nuplus::program::options(input, purpose, trees.core()?.threads),
            Self::RiscV(_) => riscv::program::options(input, purpose),
        }
    }

    fn for_nuplus(&self, customs: Customs) -> Result<nuplus::codegen::Target> {
        Ok(nuplus::codegen::Target::new(
            &*self.nuplus()?.core()?,
            customs,
        ))
    }

    fn for_riscv<'a>(&self, customs: Customs<'a>) -> Option<riscv::program::Customs<'a>> {
        match self {
            Self::NuPlus(_) => None,
            Self::RiscV(core) => core.customs(customs),
        }
    }
}
