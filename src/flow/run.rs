//! `run`: a program without and with an extension, on the simulator and on the RTL.

use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;

use super::generate::{self, Generated, Options};
use crate::cores::Prepared;
use crate::extension::{Config, HEADER};
use crate::host::{Error, FileSet, OutputFolder, Progress, Result};
use crate::llvm::intrinsics::{called_intrinsic, called_intrinsics};
use crate::llvm::{Input, Purpose};
use crate::sim::{Build, Figures, Usage};

/// The record of the files that `run` adds to an output folder.
const RECORD: &str = "run.json";
const STATE_IN_TWO_COPIES: &str = "The result is not compared with portable C: there, a function's variables and the header's state would be two copies.";
const ALREADY_EXTENDED: &str =
    "There is no base build: an object file or inline assembly already uses the instructions.";

/// A program and how to run it.
#[derive(Clone, Debug)]
pub struct Job {
    pub input: Input,
    /// The files of the same program in plain C, to compare with; empty to compare it with itself.
    pub(crate) baseline: Vec<PathBuf>,
    pub(crate) step_limit: u64,
    /// Without the RTL, cycles are only estimated.
    pub(crate) on_rtl: bool,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    /// Missing, as the ratios are, for a program that uses the instructions itself and has no baseline.
    pub(crate) base: Option<Figures>,
    pub(crate) extended: Figures,
    pub threads: usize,
    /// Base over extended.
    pub(crate) cycle_ratio: Option<f64>,
    pub(crate) estimated_cycle_ratio: Option<f64>,
    pub(crate) instruction_ratio: Option<f64>,
    pub(crate) custom: Vec<Usage>,
    /// Each way in which the builds, or the RTL and the simulator, disagree.
    pub(crate) mismatches: Vec<String>,
    pub notes: Vec<String>,
    /// Whether the result was compared with that of another build.
    pub(crate) is_compared: bool,
    /// Each build's listing, memory image and output.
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
    /// No build is fit, for this reason.
    Nothing(&'static str),
}

struct Builds {
    reference: Reference,
    base: Option<Build>,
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
        generated.core.require_rtl()?;
    }
    let _progress = Progress::step("compiling and simulating the program");
    let (reference, with_intrinsics, plain) = load(generated, job)?;
    let plain = plain.as_ref().unwrap_or(&with_intrinsics);
    let (core, limit) = (&generated.core, job.step_limit);
    let (base, extended) = rayon::join(
        || {
            (!matches!(reference, Reference::Nothing(_)))
                .then(|| core.build_plain(plain, generated.customs(), limit))
        },
        || core.build(&with_intrinsics, generated.customs(), limit),
    );
    let extended = match (extended, &base) {
        (Err(_), Some(Err(cause))) => return Err(cause.clone()),
        (extended, _) => extended?,
    };
    // A core without the instructions stops at the first one in an object file.
    let is_object = |file: &PathBuf| file.extension().is_some_and(|it| it == "o");
    if let Some(Err(cause)) = &base
        && job.baseline.is_empty()
        && job.input.files.iter().any(is_object)
        && executed_instruction(&extended).is_some()
    {
        let message = format!(
            "the program runs only with the extension: {}",
            cause.headline()
        );
        return Err(Error::new(message).help(
            "an object file that uses the instructions has no base build; pass its source, or give the plain program to --baseline",
        ));
    }
    let base = base.transpose()?;
    // A core that has the instructions runs them in the base build too, which is then no base.
    let (reference, base) = match base.as_ref().and_then(executed_instruction) {
        None => (reference, base),
        Some(name) if reference == Reference::Baseline => {
            return Err(extended_baseline(&format!("uses `{name}`")));
        }
        Some(_) => (Reference::Nothing(ALREADY_EXTENDED), None),
    };
    Ok(Builds {
        reference,
        base,
        extended,
    })
}

/// The name of a custom instruction that the build ran.
fn executed_instruction(build: &Build) -> Option<&str> {
    let usage = build.custom.iter().find(|usage| usage.executions > 0)?;
    Some(&usage.name)
}

fn extended_baseline(fault: &str) -> Error {
    Error::new(format!("the baseline {fault}"))
        .help("give --baseline the program as you would write it for the stock core")
}

fn compare(generated: &Generated, builds: Builds, job: &Job) -> Result<Comparison> {
    let Builds {
        reference,
        base,
        mut extended,
    } = builds;
    let mut mismatches = Vec::new();
    if let Some(base) = &base
        && let Some([before, after]) = base.figures.observed.difference(&extended.figures.observed)
    {
        let name = match reference {
            Reference::Itself => "base",
            Reference::Baseline => "baseline's",
            Reference::Portable | Reference::Nothing(_) => "portable",
        };
        mismatches.push(format!(
            "on the simulator, the {name} build {before} and the extended one {after}"
        ));
    }
    // Builds that compute different things say nothing about a gain.
    let is_like = mismatches.is_empty();
    let mut base = base.filter(|_| reference != Reference::Portable);
    let named = base.iter_mut().map(|base| ("base", base));
    let mut named: Vec<_> = named.chain([("extended", &mut extended)]).collect();
    let mut notes = Vec::new();
    if job.on_rtl {
        let builds: Vec<&Build> = named.iter().map(|(_, build)| &**build).collect();
        let runs;
        (runs, notes) =
            (generated.core).run_on_rtl(&generated.design, &generated.files, &builds)?;
        for ((name, build), run) in named.iter_mut().zip(runs) {
            mismatches.extend(take_figures(name, build, run));
        }
    }
    let files = named.iter().flat_map(|(name, build)| files_of(name, build));
    let files = files.collect();
    if let Reference::Nothing(reason) = reference {
        notes.push(reason.into());
    }
    notes.extend(note_on_unused(generated, &extended.custom));

    let figures = base.map(|base| base.figures);
    let (before, after) = (figures.as_ref().filter(|_| is_like), extended.figures);
    Ok(Comparison {
        cycle_ratio: before.and_then(|before| Some(ratio(before.cycles?, after.cycles?))),
        estimated_cycle_ratio: before
            .map(|before| ratio(before.estimated_cycles, after.estimated_cycles)),
        instruction_ratio: before.map(|before| ratio(before.instructions, after.instructions)),
        base: figures,
        extended: after,
        threads: extended.threads,
        mismatches,
        notes,
        is_compared: !matches!(reference, Reference::Nothing(_)),
        files,
        custom: extended.custom,
    })
}

fn note_on_unused(generated: &Generated, customs: &[Usage]) -> Option<String> {
    let instructions = &generated.manifest.instructions;
    let is_swap = |name: &str| instructions.iter().any(|it| it.swap && it.name == name);
    let unused = customs
        .iter()
        .filter(|each| each.uses == 0 && !is_swap(&each.name));
    let names = unused.map(|each| format!("`{}`", each.name)).collect_vec();
    let (verb, pronoun) = match names.len() {
        0 => return None,
        1 => ("is", "it"),
        _ => ("are", "them"),
    };
    Some(format!(
        "{} {verb} not used: no code was proven to compute the same and to be faster with {pronoun}. \
        The header's intrinsics call an instruction by name.",
        names.join(", ")
    ))
}

/// `before / after`, with 0 taken as 1.
pub fn ratio(before: u64, after: u64) -> f64 {
    before.max(1) as f64 / after.max(1) as f64
}

/// The program of the extended build, and that of the base build if it is another.
fn load(generated: &Generated, job: &Job) -> Result<(Reference, Prepared, Option<Prepared>)> {
    let core = &generated.core;
    let load = |input: &Input, intrinsics: bool| {
        let input = generate::with_header(input, &generated.files[HEADER], intrinsics);
        core.prepare(&core.load(&input, Purpose::Image)?, &input, Purpose::Image)
    };
    let substituted = core.with_substitutes(&job.input, &generated.design.extension)?;
    let (extended, substitutes) = (load(&substituted, true)?, &substituted.substitutes);
    if !job.baseline.is_empty() {
        let plain = Input {
            files: job.baseline.clone(),
            ..job.input.clone()
        };
        let baseline = load(&plain, true)?;
        if let Some(name) = called_intrinsic(baseline.module()) {
            return Err(extended_baseline(&format!(
                "calls the intrinsic of `{name}`"
            )));
        }
        return Ok((Reference::Baseline, extended, Some(baseline)));
    }
    // The base build runs the functions themselves.
    let own = (!substitutes.is_empty())
        .then(|| load(&job.input, true))
        .transpose()?;
    if let Some(own) = &own {
        // Some state may be reached both through a `function` and through the header.
        let replaced = substitutes
            .iter()
            .flat_map(|it| it.state_in(extended.module()));
        let replaced = replaced.collect_vec();
        let called = called_intrinsics(own.module()).collect_vec();
        let instructions = generated.design.extension.instructions();
        let reached = instructions.filter(|it| called.contains(&it.name.as_str()));
        let mut states = reached.flat_map(|it| it.graph.states());
        if states.any(|it| replaced.contains(&it)) {
            return Ok((Reference::Nothing(STATE_IN_TWO_COPIES), extended, None));
        }
    }
    Ok(
        match called_intrinsic(own.as_ref().unwrap_or(&extended).module()) {
            Some(_) => (
                Reference::Portable,
                extended,
                Some(load(&job.input, false)?),
            ),
            None => (Reference::Itself, extended, own),
        },
    )
}

/// Gives a build the RTL's figures, and says how they differ from the simulator's.
fn take_figures(name: &str, build: &mut Build, run: Result<Figures, String>) -> Option<String> {
    let simulator = match run {
        Ok(figures) => std::mem::replace(&mut build.figures, figures),
        Err(problem) => {
            return Some(format!(
                "the {name} build did not finish on the RTL: {problem}"
            ));
        }
    };
    let counts = [&build.figures, &simulator].map(|each| each.instructions);
    // Threads that wait for each other in a loop do so for a different time.
    let by_count = (counts[0] != counts[1] && build.threads == 1)
        .then(|| counts.map(|count| format!("runs {count} instructions")));
    let [rtl, simulator] = build
        .figures
        .observed
        .difference(&simulator.observed)
        .or(by_count)?;
    Some(format!(
        "the {name} build {rtl} on the RTL, but {simulator} on the simulator"
    ))
}

/// A build's listing and image, and what its program printed and wrote.
fn files_of(name: &str, build: &Build) -> FileSet {
    let observed = &build.figures.observed;
    let printed = [("out", &observed.output), ("err", &observed.error_output)];
    let own = build.files.iter().map(|(ending, text)| (*ending, text));
    let own = own.chain(printed.into_iter().filter(|(_, text)| !text.is_empty()));
    let written = observed.files.iter().map(|(path, content)| {
        // As one name, so that it can neither leave the folder nor be taken for a folder.
        let flat = path
            .trim_start_matches("./")
            .replace('%', "%25")
            .replace('/', "%2F");
        let flat = if flat.trim_matches('.').is_empty() {
            format!("%{flat}")
        } else {
            flat
        };
        (format!("run/{name}/{flat}"), content.clone())
    });
    own.map(|(ending, text)| (format!("run/{name}.{ending}"), text.clone()))
        .chain(written)
        .collect()
}
