//! `run`: a program without and with an extension, on the simulator and on the RTL.

use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;

use super::generate::{self, Generated, Options};
use crate::codegen::{self, Executable, INTRINSICS_FLAG, Target};
use crate::emit::{self, Design};
use crate::extension::Config;
use crate::host::{self, Error, FileSet, OutputFolder, Progress, Result};
use crate::isa::Instruction;
use crate::llvm::{Input, ir::Module};
use crate::sim::{self, CoreBench};

/// The record of the files that `run` adds to an output folder.
const RECORD: &str = "run.json";
/// No instruction takes this many cycles, with a miss or a divider.
const MOST_CYCLES_EACH: u64 = 256;

/// A program and how to run it.
#[derive(Clone, Debug)]
pub struct Job {
    pub input: Input,
    /// The files of the same program in plain C, to compare with; empty to compare it with itself.
    pub baseline: Vec<PathBuf>,
    pub step_limit: u64,
    /// Without the RTL there are no cycles.
    pub on_rtl: bool,
}

/// One build's figures: the RTL's if it ran, and otherwise the simulator's.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figures {
    pub result: i32,
    pub cycles: Option<u64>,
    pub instructions: u64,
    pub code_bytes: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Usage {
    pub name: String,
    /// Places in the code.
    pub uses: u64,
    pub executions: u64,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    /// Missing, as the ratios are, for a program that calls intrinsics and has no baseline.
    pub base: Option<Figures>,
    pub extended: Figures,
    /// Base over extended.
    pub cycle_ratio: Option<f64>,
    pub instruction_ratio: Option<f64>,
    pub custom: Vec<Usage>,
    /// Each way in which the builds, or the RTL and the simulator, disagree.
    pub mismatches: Vec<String>,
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

/// A program that was compiled and simulated.
struct Build {
    name: &'static str,
    executable: Executable,
    figures: Figures,
    custom: Vec<Usage>,
    listing: String,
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

/// Generates, and compares the builds. A program that is refused leaves the folder as it was, and a
/// folder that is refused costs no run on the RTL.
pub fn run(config: &Config, options: &Options, job: &Job) -> Result<(Generated, Comparison)> {
    let generated = generate::generate(config, options)?;
    let builds = simulate(&generated.design, job)?;
    generated.write(options.force)?;
    let comparison = compare(&generated, builds, job)?;
    comparison.write(&generated, options.force)?;
    Ok((generated, comparison))
}

/// Compiles and runs both builds. Nothing is written.
pub fn measure(generated: &Generated, job: &Job) -> Result<Comparison> {
    compare(generated, simulate(&generated.design, job)?, job)
}

fn simulate(design: &Design, job: &Job) -> Result<Builds> {
    if job.on_rtl {
        sim::require_tools()?;
    }
    let target = Target::of(design);
    let _progress = Progress::step("compiling and simulating the program");
    let (reference, [plain, with_intrinsics]) = load(design, job)?;
    let (base, extended) = rayon::join(
        || Build::new("base", &plain, &Target::stock(target.lanes), job),
        || Build::new("extended", &with_intrinsics, &target, job),
    );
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
    if job.on_rtl {
        // The patch leaves the stock instructions' timing alone, so one core serves both.
        let bench = CoreBench::build(&generated.design, &generated.core)?;
        let builds: Vec<&mut Build> = base.iter_mut().chain([&mut extended]).collect();
        let total: u64 = builds.iter().map(|build| build.figures.instructions).sum();
        let _progress = Progress::step(format!("running {total} instructions on the RTL"));
        let runs = builds.into_par_iter().map(|build| build.run_on(&bench));
        mismatches.extend(runs.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }

    let figures = base.as_ref().map(|base| base.figures);
    let (before, after) = (figures.filter(|_| is_like), extended.figures);
    Ok(Comparison {
        base: figures,
        extended: after,
        cycle_ratio: before.and_then(|before| Some(ratio(before.cycles?, after.cycles?))),
        instruction_ratio: before.map(|before| ratio(before.instructions, after.instructions)),
        mismatches,
        files: base
            .iter()
            .chain([&extended])
            .flat_map(Build::files)
            .collect(),
        custom: extended.custom,
    })
}

/// How many times larger `before` is; nothing over nothing is no change.
pub fn ratio(before: u64, after: u64) -> f64 {
    before.max(1) as f64 / after.max(1) as f64
}

/// The prepared programs of the base build and of the extended one.
fn load(design: &Design, job: &Job) -> Result<(Reference, [Module; 2])> {
    let include =
        tempfile::tempdir().map_err(Error::io("create a folder in", &std::env::temp_dir()))?;
    let header = emit::header::render(&design.extension, design.core.lanes)?;
    host::write_file(&include.path().join("misoforge.h"), header.as_bytes())?;
    let load = |files: &[PathBuf], flag: Option<&str>| {
        let ours = ["-I", &include.path().to_string_lossy()].map(String::from);
        let mut input = Input {
            files: files.into(),
            ..job.input.clone()
        };
        input
            .clang_args
            .splice(..0, ours.into_iter().chain(flag.map(String::from)));
        let mut module = codegen::load(&input)?;
        codegen::prepare(&mut module, design.core.lanes).map(|()| module)
    };
    let extended = load(&job.input.files, Some(INTRINSICS_FLAG))?;
    let (reference, base) = if !job.baseline.is_empty() {
        let baseline = load(&job.baseline, Some(INTRINSICS_FLAG))?;
        if let Some(name) = codegen::called_intrinsic(&baseline) {
            return Err(
                Error::new(format!("the baseline calls the intrinsic of `{name}`"))
                    .help("give --baseline the program as you would write it for the stock core"),
            );
        }
        (Reference::Baseline, baseline)
    } else if codegen::called_intrinsic(&extended).is_some() {
        (Reference::Portable, load(&job.input.files, None)?)
    } else {
        (Reference::Itself, extended.clone())
    };
    Ok((reference, [base, extended]))
}

impl Build {
    fn new(name: &'static str, module: &Module, target: &Target, job: &Job) -> Result<Build> {
        let executable = codegen::compile(module, target)?;
        let execution = executable.execute(target, job.step_limit)?;
        let count = |address| execution.machine.count(address);
        let unused = |custom: &crate::isa::Custom| Usage {
            name: custom.name.clone(),
            uses: 0,
            executions: 0,
        };
        let mut custom: Vec<Usage> = target.isa.customs.iter().map(unused).collect();
        for address in executable.code().step_by(4) {
            if let Some(Instruction::Custom { opcode, b, .. }) = executable.instruction_at(address)
                && let Some(index) = target.isa.position(opcode, b)
            {
                custom[index].uses += 1;
                custom[index].executions += count(address);
            }
        }
        Ok(Build {
            name,
            figures: Figures {
                result: execution.result,
                cycles: None,
                instructions: execution.instructions,
                code_bytes: executable.code().len(),
            },
            custom,
            listing: executable.listing(&target.isa, |address| format!("x{}", count(address))),
            executable,
        })
    }

    /// Takes the RTL's figures, and says how they differ from the simulator's.
    fn run_on(&mut self, bench: &CoreBench) -> Result<Option<String>> {
        let (name, expected) = (self.name, self.figures);
        let run = bench.run(&sim::Program::new(
            &self.executable.image.bytes,
            MOST_CYCLES_EACH * expected.instructions,
        ))?;
        if let Some(problem) = run.problem() {
            return Ok(Some(format!(
                "the {name} build did not finish on the RTL: {problem}"
            )));
        }
        let (result, instructions) = (
            run.word(self.executable.result_address()) as i32,
            run.instructions,
        );
        self.figures = Figures {
            result,
            cycles: Some(run.cycles),
            instructions,
            ..expected
        };
        Ok(((result, instructions) != (expected.result, expected.instructions)).then(|| {
            format!(
                "the {name} build returns {result} after {instructions} instructions on the RTL, but {} after {} on the simulator",
                expected.result, expected.instructions
            )
        }))
    }

    fn files(&self) -> [(String, Vec<u8>); 2] {
        [("s", self.listing.clone()), ("hex", self.executable.hex())]
            .map(|(kind, text)| (format!("run/{}.{kind}", self.name), text.into_bytes()))
    }
}
