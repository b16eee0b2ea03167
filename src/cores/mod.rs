//! All that misoforge knows of particular cores. The commands ask only [`Core`].

pub mod nuplus;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::nuplus::bench::{CoreBench, Regression, check_handwritten};
use self::nuplus::codegen::Target;
pub use self::nuplus::program::Prepared;
use self::nuplus::program::Products;
use self::nuplus::{Patched, area, cost, output, program};
use crate::datapath::{CostModel, Design};
use crate::explore::weights::Profile;
use crate::extension::{Extension, History, Manifest, Room};
use crate::host::{FileSet, Progress, Result};
use crate::llvm::ir::Module;
use crate::llvm::{self, Input, Program, Purpose};
use crate::sim::{self, Build, Figures, Report, Usage};
use crate::synth::{Part, Sources, UnitFigures};

/// The core that an extension is for.
pub enum Core {
    NuPlus(nuplus::Trees),
}

/// The instructions that a program may use, each with the latency of its unit.
pub(crate) type Customs<'a> = Option<(&'a Extension, Vec<u32>)>;

/// A build's figures on the RTL, or why it did not finish there.
type RtlRun = Result<Figures, String>;

/// What the core is.
impl Core {
    /// Nothing is read until it is needed. Without `sources`, the reference core.
    pub fn new(sources: Option<PathBuf>, toolchain: Option<PathBuf>) -> Self {
        Self::NuPlus(nuplus::Trees::new(sources, toolchain))
    }

    pub fn room(&self) -> Result<Room> {
        let Self::NuPlus(trees) = self;
        trees.room()
    }

    pub(crate) fn cost_model(&self) -> &'static CostModel {
        let Self::NuPlus(_) = self;
        &cost::COST_MODEL
    }

    /// The user's cost model, or else the core's own.
    pub(crate) fn read_cost_model(&self, file: Option<&Path>) -> Result<CostModel> {
        let Self::NuPlus(_) = self;
        let read = |file| CostModel::load(file).map(cost::complete);
        file.map_or_else(|| Ok(self.cost_model().clone()), read)
    }

    /// Whether a run on this core says anything about the machine of `model`.
    pub(crate) fn is_described_by(&self, model: &CostModel) -> bool {
        let Self::NuPlus(_) = self;
        cost::is_of_nuplus(model)
    }

    /// The FPGA of the core's usual board.
    pub fn part(&self) -> &'static Part {
        let Self::NuPlus(_) = self;
        &nuplus::board::PART
    }

    /// What an earlier patch of the core records.
    pub(crate) fn history(&self) -> Result<History> {
        let Self::NuPlus(trees) = self;
        nuplus::tree::history::read(&*trees.core()?)
    }

    /// The folders that output must stay out of: the name of a tree, a folder of its sources, and
    /// the root that the user named.
    pub(crate) fn source_folders(&self) -> Result<Vec<(&'static str, PathBuf, PathBuf)>> {
        let Self::NuPlus(trees) = self;
        trees.source_folders()
    }
}

/// A design on the core. `files` is what [`Core::emit`] gave for it.
impl Core {
    /// The whole output folder.
    pub(crate) fn emit(&self, design: &Design) -> Result<(FileSet, Manifest)> {
        let Self::NuPlus(trees) = self;
        let (bound, toolchain) = (trees.bind(design)?, trees.toolchain()?);
        Ok((
            output::files(&bound, toolchain)?,
            output::manifest(&bound, toolchain.is_some()),
        ))
    }

    /// All that a compiler needs of [`Core::emit`]: the C header, and each instruction's latency.
    pub(crate) fn interface(&self, design: &Design) -> Result<(String, Vec<u32>)> {
        let Self::NuPlus(trees) = self;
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
        let Self::NuPlus(trees) = self;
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
        let Self::NuPlus(trees) = self;
        area::measure_design(&trees.bind(design)?, dsps)
    }

    /// The top module and the sources of each datapath, as they are emitted.
    pub(crate) fn datapath_sources(&self, design: &Design) -> Result<Vec<(String, Sources)>> {
        let Self::NuPlus(trees) = self;
        area::datapath_sources(&trees.bind(design)?)
    }

    /// Runs each build on the RTL, and gives notes on the runs.
    pub(crate) fn run_on_rtl(
        &self,
        design: &Design,
        files: &FileSet,
        builds: &[&Build],
    ) -> Result<(Vec<RtlRun>, Vec<String>)> {
        let Self::NuPlus(trees) = self;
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
        let Self::NuPlus(trees) = self;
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
        let Self::NuPlus(trees) = self;
        program::options(input, purpose, trees.core()?.threads)
    }

    fn target(&self, customs: Customs) -> Result<Target> {
        let Self::NuPlus(trees) = self;
        Ok(Target::new(&*trees.core()?, customs))
    }
}
