//! All that misoforge knows of particular cores. The commands ask only [`Core`].

pub mod nuplus;
pub mod riscv;
mod target;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::nuplus::bench::{CoreBench, Regression, check_handwritten};
use self::nuplus::codegen;
pub use self::nuplus::program::Prepared;
use self::nuplus::program::Products;
use self::nuplus::{Patched, area, cost, output, program};
use self::riscv::RiscV;
pub use self::target::Target;
use crate::datapath::{CostModel, Design};
use crate::explore::weights::Profile;
use crate::extension::{Config, Extension, History, Manifest, Room};
use crate::host::{Error, FileSet, Progress, Result};
use crate::llvm::ir::Module;
use crate::llvm::{self, Input, Program, Purpose};
use crate::sim::{self, Build, Figures, Report, Usage};
use crate::synth::{Part, Sources, UnitFigures};

/// The core that an extension is for.
pub enum Core {
    NuPlus(Box<nuplus::Trees>),
    RiscV(RiscV),
}

/// The instructions that a program may use, each with the latency of its unit.
pub(crate) type Customs<'a> = Option<(&'a Extension, Vec<u32>)>;

/// A build's figures on the RTL, or why it did not finish there.
type RtlRun = Result<Figures, String>;

/// What the core is.
impl Core {
    /// Nothing is read until it is needed. Without `sources`, the reference core.
    pub fn new(sources: Option<PathBuf>, toolchain: Option<PathBuf>) -> Self {
        Self::NuPlus(Box::new(nuplus::Trees::new(sources, toolchain)))
    }

    /// As [`Core::new`], for any target.
    pub fn of(
        target: Target,
        sources: Option<PathBuf>,
        toolchain: Option<PathBuf>,
    ) -> Result<Self> {
        match target.interface() {
            None => Ok(Self::new(sources, toolchain)),
            Some(_) if toolchain.is_some() => {
                Err(Error::new("a RISC-V target has no toolchain to patch")
                    .help("leave it out: stock gcc and clang take the instructions"))
            }
            Some(interface) => Ok(Self::RiscV(RiscV { interface, sources })),
        }
    }

    /// The name of the output folder of a config or program. Each target has its own.
    pub(crate) fn folder_name(&self, name: &str) -> String {
        match self {
            Self::NuPlus(_) => name.to_owned(),
            Self::RiscV(core) => format!("{name}-{}", core.interface.name()),
        }
    }

    pub fn room(&self) -> Result<Room> {
        match self {
            Self::NuPlus(trees) => trees.room(),
            Self::RiscV(core) => Ok(core.room()),
        }
    }

    /// The config's instructions for this core. Only a `function` makes it run clang.
    pub fn check(&self, config: &Config) -> Result<Extension> {
        let mut compiler = llvm::function::Compiler::default();
        config.check_with(&self.room()?, &mut |request, scope| {
            let input = Input {
                clang_args: request.flags.clone(),
                ..Input::default()
            };
            let options = match self {
                Self::NuPlus(_) => self.options(&input, Purpose::Image)?.1,
                Self::RiscV(_) => llvm::Options {
                    dialect: vec!["--target=riscv32-unknown-elf".into()],
                    ..Default::default()
                },
            };
            compiler.compile(request, &options, scope)
        })
    }

    pub(crate) fn cost_model(&self) -> &'static CostModel {
        match self {
            Self::NuPlus(_) => &cost::COST_MODEL,
            Self::RiscV(core) => riscv::cost::model(core.interface),
        }
    }

    /// The user's cost model, or else the core's own.
    pub(crate) fn read_cost_model(&self, file: Option<&Path>) -> Result<CostModel> {
        let own = self.cost_model();
        let Some(file) = file else {
            return Ok(own.clone());
        };
        // Format 1 had no keys for these.
        let mut model = CostModel::load(file)?;
        model.idioms = model.idioms.or_else(|| own.idioms.clone());
        let inputs = &mut model.machine.register_inputs;
        *inputs = inputs.or(own.machine.register_inputs);
        Ok(model)
    }

    /// Whether a run on this core says anything about the machine of `model`.
    pub(crate) fn is_described_by(&self, model: &CostModel) -> bool {
        model.machine.register_width == 32 && model.fpga.is_some()
    }

    /// The FPGA of the core's usual board.
    pub fn part(&self) -> &'static Part {
        match self {
            Self::NuPlus(_) => &nuplus::board::PART,
            Self::RiscV(_) => &riscv::cost::PART,
        }
    }

    /// What an earlier patch of the core records.
    pub(crate) fn history(&self) -> Result<History> {
        match self {
            Self::NuPlus(trees) => nuplus::tree::history::read(&*trees.core()?),
            Self::RiscV(_) => Ok(History::default()),
        }
    }

    /// The folders that output must stay out of: the name of a tree, a folder of its sources, and
    /// the root that the user named.
    pub(crate) fn source_folders(&self) -> Result<Vec<(&'static str, PathBuf, PathBuf)>> {
        match self {
            Self::NuPlus(trees) => trees.source_folders(),
            // Nothing in a RISC-V core is patched or copied.
            Self::RiscV(_) => Ok(Vec::new()),
        }
    }

    /// The trees of a nu+ core.
    pub fn nuplus(&self) -> Result<&nuplus::Trees> {
        match self {
            Self::NuPlus(trees) => Ok(trees),
            Self::RiscV(_) => Err(Error::new("this command does not take a RISC-V target yet")),
        }
    }
}

/// A design on the core. `files` is what [`Core::emit`] gave for it.
impl Core {
    /// The whole output folder.
    pub(crate) fn emit(&self, design: &Design) -> Result<(FileSet, Manifest)> {
        let trees = match self {
            Self::NuPlus(trees) => trees,
            Self::RiscV(core) => return core.emit(design),
        };
        let (bound, toolchain) = (trees.bind(design)?, trees.toolchain()?);
        Ok((
            output::files(&bound, toolchain)?,
            output::manifest(&bound, toolchain.is_some()),
        ))
    }

    /// All that a compiler needs of [`Core::emit`]: the C header, and each instruction's latency.
    pub(crate) fn interface(&self, design: &Design) -> Result<(String, Vec<u32>)> {
        let trees = self.nuplus()?;
        let bound = trees.bind(design)?;
        Ok((
            output::header(&bound)?,
            output::manifest(&bound, false).latencies(),
        ))
    }

    /// Calls `accepted` once all checks of the input have passed, before the long work starts.
    pub fn regression(
        &self,
        design: &Design,
        files: &FileSet,
        options: &sim::Options,
        accepted: impl FnOnce() -> Result<()>,
    ) -> Result<Report> {
        let trees = match self {
            Self::NuPlus(trees) => trees,
            Self::RiscV(core) => return core.regression(design, files, options, accepted),
        };
        let Patched { design, sources } = trees.patched(design, files)?;
        let regression = Regression::new(&design, &sources, options)?;
        sim::require_tools()?;
        let warnings = check_handwritten(&design, &sources)?;
        accepted()?;
        let mut report = regression.run()?;
        if options.wave {
            report.waves = regression.waves(&report);
        }
        Ok(Report { warnings, ..report })
    }

    /// Each unit under Yosys, with all that the core needs around it.
    pub fn area(&self, design: &Design, dsps: bool) -> Result<Vec<UnitFigures>> {
        match self {
            Self::NuPlus(trees) => area::measure_design(&trees.bind(design)?, dsps),
            Self::RiscV(core) => core.area(design, dsps),
        }
    }

    /// The top module and the sources of each datapath, as they are emitted.
    pub(crate) fn datapath_sources(&self, design: &Design) -> Result<Vec<(String, Sources)>> {
        match self {
            Self::NuPlus(trees) => area::datapath_sources(&trees.bind(design)?),
            Self::RiscV(_) => riscv::hardware::datapath_sources(design),
        }
    }

    /// Runs each build on the RTL, and gives notes on the runs.
    pub(crate) fn run_on_rtl(
        &self,
        design: &Design,
        files: &FileSet,
        builds: &[&Build],
    ) -> Result<(Vec<RtlRun>, Vec<String>)> {
        let trees = self.nuplus()?;
        let Patched { design, sources } = trees.patched(design, files)?;
        // The patch leaves the timing of the stock instructions alone, so one core serves all builds.
        let uses_floats = builds.iter().any(|build| build.uses_floats);
        let bench = CoreBench::build_for(&design, &sources, uses_floats)?;
        let notes = if uses_floats {
            program::note_on_floats(&bench)?
        } else {
            None
        };
        let total: u64 = builds.iter().map(|build| build.steps).sum();
        let _progress = Progress::step(format!("running {total} instructions on the RTL"));
        let runs = builds
            .par_iter()
            .map(|build| program::run_on(&bench, build));
        Ok((runs.collect::<Result<_>>()?, Vec::from_iter(notes)))
    }
}

/// A program on the core.
impl Core {
    pub fn load(&self, input: &Input, purpose: Purpose) -> Result<Program> {
        let (input, options) = self.options(input, purpose)?;
        Program::load(&input, &options)
    }

    pub(crate) fn preprocess(&self, input: &Input) -> Result<Vec<u8>> {
        let (input, options) = self.options(input, Purpose::Object)?;
        llvm::preprocess(&input, &options)
    }

    /// Makes the program that [`Core::load`] gave for an image or an object fit the core.
    pub fn prepare(&self, module: Module, input: &Input, purpose: Purpose) -> Result<Prepared> {
        let trees = self.nuplus()?;
        Prepared::new(module, input, purpose, &*trees.core()?)
    }

    /// An object file, or an image in each format with what is added to the stem of its name.
    pub(crate) fn compile(
        &self,
        program: &Prepared,
        customs: Customs,
    ) -> Result<(Products, Vec<Usage>)> {
        program.files(&self.target(customs)?)
    }

    /// Runs without an extension. The outer error is a refusal to compile the program, and the inner
    /// one a run that went wrong.
    pub fn profile(&self, program: &Prepared, step_limit: u64) -> Result<Result<Profile>> {
        program.profile(&self.target(None)?, step_limit)
    }

    /// Compiles a program, and runs it on the simulator.
    pub(crate) fn build(
        &self,
        program: &Prepared,
        customs: Customs,
        step_limit: u64,
    ) -> Result<Build> {
        program.build(&self.target(customs)?, step_limit)
    }

    /// As [`Core::build`], for a core that has the instructions, but using none.
    pub(crate) fn build_plain(
        &self,
        program: &Prepared,
        customs: Customs,
        step_limit: u64,
    ) -> Result<Build> {
        let mut target = self.target(None)?;
        target.isa.signature = self.target(customs)?.isa.signature;
        program.build(&target, step_limit)
    }

    /// The instructions that [`Core::build`] would count, without its listing.
    pub(crate) fn retired(
        &self,
        program: &Prepared,
        customs: Customs,
        step_limit: u64,
    ) -> Result<u64> {
        program.retired(&self.target(customs)?, step_limit)
    }

    fn options(&self, input: &Input, purpose: Purpose) -> Result<(Input, llvm::Options)> {
        let trees = self.nuplus()?;
        program::options(input, purpose, trees.core()?.threads)
    }

    fn target(&self, customs: Customs) -> Result<codegen::Target> {
        let trees = self.nuplus()?;
        Ok(codegen::Target::new(&*trees.core()?, customs))
    }
}
