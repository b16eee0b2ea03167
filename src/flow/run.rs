//! `run`: a program without and with an extension, on the simulator and on the RTL.

use std::path::PathBuf;

use serde::Serialize;

use super::generate::{self, Generated, Options};
use crate::extension::{Config, HEADER};
use crate::host::{self, Error, FileSet, OutputFolder, Progress, Result};
use crate::llvm::intrinsics::{INTRINSICS_FLAG, called_intrinsic};
use crate::llvm::{Input, Purpose, ir::Module};
use crate::sim::{self, Build, Figures, Usage};

/// The record of the files that `run` adds to an output folder.
const RECORD: &str = "run.json";

/// A program and how to run it.
#[derive(Clone, Debug)]
pub struct Job {
    pub input: Input,
    /// The files of the same program in plain C, to compare with; empty to compare it with itself.
    pub(crate) baseline: Vec<PathBuf>,
    pub(crate) step_limit: u64,
    /// Without the RTL there are no cycles.
    pub(crate) on_rtl: bool,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    /// Missing, as the ratios are, for a program that calls intrinsics and has no baseline.
    pub base: Option<Figures>,
    pub(crate) extended: Figures,
    /// Base over extended.
    pub(crate) cycle_ratio: Option<f64>,
    pub(crate) instruction_ratio: Option<f64>,
    pub(crate) custom: Vec<Usage>,
    /// Each way in which the builds, or the RTL and the simulator, disagree.
    pub(crate) mismatches: Vec<String>,
    /// Each build's listing and memory image.
    #[serde(skip)]
    pub files: FileSet,
}

impl Comparison {
    pub fn write(&self, generated: &Generated, force: bool) -> Result<()> {
        OutputFolder::new(generated.folder.path().to_owned(), RECORD)
            .write(&self.files, Default::default(), force)
            .map(drop)
    }
}

/// What the extended build is checked against.
#[derive(Clone, Copy, PartialEq)]
enum Reference {
    /// The same program, on the stock core.
    Itself,
    Baseline,
    /// The program with its intrinsics as the header's portable C. Nobody would ship that, so it
    /// checks the result but gives no gain.
    Portable,
}

struct Builds {
    reference: Reference,
    base: Build,
    extended: Build,
}

/// Generates, and compares the builds. The program is checked before the folder is written, and the
/// folder before the slow run on the RTL.
pub fn run(config: &Config, options: &Options, job: &Job) -> Result<(Generated, Comparison)> {
    let generated = generate::generate(config, options)?;
    let builds = simulate(&generated, job)?;
    generated.write(options.force)?;
    let comparison = compare(&generated, builds, job)?;
    comparison.write(&generated, options.force)?;
    Ok((generated, comparison))
}

/// Compiles and runs both builds. Nothing is written.
pub fn measure(generated: &Generated, job: &Job) -> Result<Comparison> {
    compare(generated, simulate(generated, job)?, job)
}

fn simulate(generated: &Generated, job: &Job) -> Result<Builds> {
    if job.on_rtl {
        sim::require_tools()?;
    }
    let _progress = Progress::step("compiling and simulating the program");
    let (reference, [plain, with_intrinsics]) = load(generated, job)?;
    let customs = Some((&generated.design.extension, generated.manifest.latencies()));
    let build = |module, customs| generated.core.build(module, customs, job.step_limit);
    let (base, extended) = rayon::join(|| build(&plain, None), || build(&with_intrinsics, customs));
    Ok(Builds {
        reference,
        base: base?,
        extended: extended?,
    })
}

fn compare(generated: &Generated, builds: Builds, job: &Job) -> Result<Comparison> {
    let Builds {
        reference,
        base,
        mut extended,
    } = builds;
    let mut mismatches = Vec::new();
    if base.figures.result != extended.figures.result {
        let name = match reference {
            Reference::Itself => "base",
            Reference::Baseline => "baseline's",
            Reference::Portable => "portable",
        };
        mismatches.push(format!(
            "on the simulator, the {name} build returns {} and the extended one {}",
            base.figures.result, extended.figures.result
        ));
    }
    // Builds that compute different things say nothing about a gain.
    let is_like = mismatches.is_empty();
    let mut base = (reference != Reference::Portable).then_some(base);
    let named = base.iter_mut().map(|base| ("base", base));
    let mut named: Vec<_> = named.chain([("extended", &mut extended)]).collect();
    if job.on_rtl {
        let builds: Vec<&Build> = named.iter().map(|(_, build)| &**build).collect();
        let runs = (generated.core).run_on_rtl(&generated.design, &generated.files, &builds)?;
        for ((name, build), run) in named.iter_mut().zip(runs) {
            mismatches.extend(take_figures(name, build, run));
        }
    }
    let files = named.iter().flat_map(|(name, build)| {
        let texts = build.files.iter();
        texts.map(move |(ending, text)| (format!("run/{name}.{ending}"), text.clone().into_bytes()))
    });
    let files = files.collect();

    let figures = base.as_ref().map(|base| base.figures);
    let (before, after) = (figures.filter(|_| is_like), extended.figures);
    Ok(Comparison {
        base: figures,
        extended: after,
        cycle_ratio: before.and_then(|before| Some(ratio(before.cycles?, after.cycles?))),
        instruction_ratio: before.map(|before| ratio(before.instructions, after.instructions)),
        mismatches,
        files,
        custom: extended.custom,
    })
}

/// `before / after`, with 0 taken as 1.
pub fn ratio(before: u64, after: u64) -> f64 {
    before.max(1) as f64 / after.max(1) as f64
}

/// The prepared programs of the base build and of the extended one.
fn load(generated: &Generated, job: &Job) -> Result<(Reference, [Module; 2])> {
    let include = host::scratch_folder()?;
    let header = include.path().join("misoforge.h");
    host::write_file(&header, &generated.files[HEADER])?;
    let load = |files: &[PathBuf], flag: Option<&str>| {
        let ours = ["-I", &include.path().to_string_lossy()].map(String::from);
        let mut input = Input {
            files: files.into(),
            ..job.input.clone()
        };
        input
            .clang_args
            .splice(..0, ours.into_iter().chain(flag.map(String::from)));
        let mut module = generated.core.load(&input, Purpose::ToRun)?.module();
        generated.core.prepare(&mut module).map(|()| module)
    };
    let extended = load(&job.input.files, Some(INTRINSICS_FLAG))?;
    let (reference, base) = if !job.baseline.is_empty() {
        let baseline = load(&job.baseline, Some(INTRINSICS_FLAG))?;
        if let Some(name) = called_intrinsic(&baseline) {
            return Err(
                Error::new(format!("the baseline calls the intrinsic of `{name}`"))
                    .help("give --baseline the program as you would write it for the stock core"),
            );
        }
        (Reference::Baseline, baseline)
    } else if called_intrinsic(&extended).is_some() {
        (Reference::Portable, load(&job.input.files, None)?)
    } else {
        (Reference::Itself, extended.clone())
    };
    Ok((reference, [base, extended]))
}

/// Gives a build the RTL's figures, and says how they differ from the simulator's.
fn take_figures(name: &str, build: &mut Build, run: Result<Figures, String>) -> Option<String> {
    let (rtl, simulator) = match run {
        Ok(figures) => (figures, std::mem::replace(&mut build.figures, figures)),
        Err(problem) => {
            return Some(format!(
                "the {name} build did not finish on the RTL: {problem}"
            ));
        }
    };
    ((rtl.result, rtl.instructions) != (simulator.result, simulator.instructions)).then(|| {
        format!(
            "the {name} build returns {} after {} instructions on the RTL, but {} after {} on the simulator",
            rtl.result, rtl.instructions, simulator.result, simulator.instructions
        )
    })
}
