//! The cases of a regression, and running them.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rayon::prelude::*;

use super::build::{Benches, Parts, check_shape};
use super::compare::Expected;
use super::core_bench::Program;
use super::coverage::Coverage;
use super::failure::Failure;
use super::programs::{self, Source};
use super::shells::Shell;
use super::stimulus::Stimulus;
use super::values::pick;
use crate::emit::Design;
use crate::host::{Error, FileSet, Progress, Result};
use crate::isa::Isa;

pub const DEFAULT_SEED: u64 = 1;
pub const DEFAULT_PROGRAMS: usize = 200;
pub const MOST_PROGRAMS: usize = 1_000_000;

/// The longest that memory takes to answer, drawn for each program.
const MEMORY_DELAYS: [u32; 4] = [4, 12, 30, 80];
/// Long enough that all threads queue behind one miss.
const DIRECTED_MEMORY_DELAY: RangeInclusive<u32> = 20..=90;
/// With the slowest unit's latency, more than any instruction takes.
const CYCLES_AN_INSTRUCTION: u64 = 200;
/// Waveforms are large, and the first failures tell the story.
const MOST_WAVES: usize = 3;
const COVERAGE_CASE: &str = "coverage";

#[derive(Clone)]
pub struct Options {
    pub seed: u64,
    /// How many random programs to run.
    pub programs: usize,
    /// Only this case, or the cases in this group, such as `unit`.
    pub only: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: DEFAULT_SEED,
            programs: DEFAULT_PROGRAMS,
            only: None,
        }
    }
}

pub struct CaseResult {
    /// Such as `unit/hash/sigma0` or `random/17`.
    pub name: String,
    pub failure: Option<Failure>,
    pub time: Duration,
    /// The cycles that the whole core was clocked.
    pub cycles: u64,
}

impl CaseResult {
    /// The first part of the name.
    pub fn group(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }
}

pub struct Report {
    pub cases: Vec<CaseResult>,
    pub coverage: Coverage,
    pub shells: Vec<Shell>,
}

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = (&str, &Failure)> {
        self.cases
            .iter()
            .filter_map(|case| Some((case.name.as_str(), case.failure.as_ref()?)))
    }
}

enum Case {
    /// One instruction of a unit on the unit bench, or all of them mixed.
    Unit {
        unit: usize,
        instruction: Option<usize>,
    },
    Directed {
        custom: usize,
        threads: usize,
    },
    UnbuiltForms {
        custom: usize,
    },
    Random {
        threads: usize,
    },
}

pub struct Regression<'a> {
    design: &'a Design,
    sources: &'a FileSet,
    isa: Isa,
    seed: u64,
    cases: Vec<(String, Case)>,
    whole: bool,
}

impl<'a> Regression<'a> {
    /// `sources` is the patched tree, units included.
    pub fn new(design: &'a Design, sources: &'a FileSet, options: &Options) -> Result<Self> {
        check_shape(&design.core)?;
        let (isa, all_threads) = (design.extension.isa(), design.core.threads);
        let mut cases = vec![];
        for (unit, described) in design.extension.units.iter().enumerate() {
            for (index, instruction) in described.instructions.iter().enumerate() {
                let name = format!("unit/{}/{}", described.name, instruction.name);
                cases.push((
                    name,
                    Case::Unit {
                        unit,
                        instruction: Some(index),
                    },
                ));
            }
            cases.push((
                format!("unit/{}/all-mixed", described.name),
                Case::Unit {
                    unit,
                    instruction: None,
                },
            ));
        }
        for (custom, described) in isa.customs.iter().enumerate() {
            let name = |kind| format!("directed/{}/{kind}", described.name);
            cases.push((name("one-thread"), Case::Directed { custom, threads: 1 }));
            cases.push((
                name("all-threads"),
                Case::Directed {
                    custom,
                    threads: all_threads,
                },
            ));
            if !programs::unbuilt_forms(described).is_empty() {
                cases.push((name("unbuilt-forms"), Case::UnbuiltForms { custom }));
            }
        }
        // A program is the same however many are run, so any one can be asked for by its number.
        let asked = options
            .only
            .as_ref()
            .and_then(|only| only.strip_prefix("random/")?.parse().ok());
        for number in asked.map_or(1..=options.programs, |number| number..=number) {
            let threads = [2.min(all_threads), 1, all_threads, 1, all_threads][number % 5];
            cases.push((format!("random/{number}"), Case::Random { threads }));
        }
        let only = options
            .only
            .as_deref()
            .filter(|&only| only != COVERAGE_CASE);
        if let Some(only) = only {
            let example = cases[0].0.clone();
            cases.retain(|(name, _)| Path::new(name).starts_with(only));
            if cases.is_empty() {
                let help = format!(
                    "name a case, such as `{example}` or `random/7`, or a group: unit, directed, random"
                );
                return Err(Error::new(format!("there is no case `{only}`")).help(help));
            }
        }
        Ok(Self {
            design,
            sources,
            isa,
            seed: options.seed,
            cases,
            whole: only.is_none(),
        })
    }

    pub fn run(&self) -> Result<Report> {
        let benches = self.build(&self.cases.iter().collect::<Vec<_>>(), false)?;
        let progress = Progress::counted(
            format!("running {} cases", self.cases.len()),
            self.cases.len(),
        );
        let run = |(name, case): &(String, Case)| {
            let start = Instant::now();
            let (failure, cycles, coverage) = self.run_case(&benches, name, case, None)?;
            progress.advance();
            Ok((
                CaseResult {
                    name: name.clone(),
                    failure,
                    time: start.elapsed(),
                    cycles,
                },
                coverage,
            ))
        };
        let results: Vec<_> = self
            .cases
            .par_iter()
            .with_max_len(1)
            .map(run)
            .collect::<Result<_>>()?;

        let stalls = self.design.units.iter().any(|unit| unit.datapath.stalls);
        let mut coverage = Coverage::none(&self.isa, stalls);
        results
            .iter()
            .for_each(|(_, counted)| coverage.add(counted));
        let mut cases: Vec<_> = results.into_iter().map(|(case, _)| case).collect();
        if self.whole {
            let missed = coverage.never_run();
            let failure = (!missed.is_empty())
                .then(|| Failure::new(format!("never run on the core: {}", missed.join(", "))));
            cases.push(CaseResult {
                name: COVERAGE_CASE.into(),
                failure,
                time: Duration::ZERO,
                cycles: 0,
            });
        }
        Ok(Report {
            cases,
            coverage,
            shells: benches.core.map(|core| core.shells).unwrap_or_default(),
        })
    }

    /// Runs cases only until one fails.
    pub fn finds_a_failure(&self) -> Result<bool> {
        let benches = self.build(&self.cases.iter().collect::<Vec<_>>(), false)?;
        let failure = |(name, case): &(String, Case)| {
            self.run_case(&benches, name, case, None)
                .map(|(failure, ..)| failure)
                .transpose()
        };
        Ok(self
            .cases
            .par_iter()
            .find_map_any(failure)
            .transpose()?
            .is_some())
    }

    /// Runs some cases again with tracing, and gives their waveforms and programs: the first that
    /// failed, or else the first of each bench.
    pub fn waves(&self, report: &Report) -> Result<FileSet> {
        let failed = self
            .cases
            .iter()
            .zip(&report.cases)
            .filter(|(_, result)| result.failure.is_some());
        let mut chosen: Vec<_> = failed.map(|(case, _)| case).take(MOST_WAVES).collect();
        if chosen.is_empty() {
            let first = |on_core| {
                self.cases
                    .iter()
                    .find(|(_, case)| case.unit().is_none() == on_core)
            };
            chosen.extend([false, true].into_iter().filter_map(first));
        }
        let benches = self.build(&chosen, true)?;
        let _progress = Progress::step("recording waveforms");
        let folder = tempfile::tempdir().map_err(Error::io("write in", &std::env::temp_dir()))?;
        let mut files = FileSet::new();
        for (name, case) in chosen {
            let (stem, path) = (name.replace('/', "-"), folder.path().join("wave.vcd"));
            self.run_case(&benches, name, case, Some(&path))?;
            files.insert(
                format!("{stem}.vcd"),
                std::fs::read(&path).map_err(Error::io("read", &path))?,
            );
            if let Some((source, _)) = self.program(case, &mut self.rng(name)) {
                files.insert(format!("{stem}.s"), source.assembly.into_bytes());
            }
        }
        Ok(files)
    }

    fn build(&self, cases: &[&(String, Case)], wave: bool) -> Result<Benches> {
        let units = cases.iter().map(|(_, case)| case.unit());
        let parts = Parts {
            units: units.clone().flatten().collect(),
            core: units.clone().any(|unit| unit.is_none()),
            wave,
        };
        Benches::build(self.design, self.sources, &parts)
    }

    /// Each case has its own stream of numbers, so that it can be replayed alone.
    fn rng(&self, name: &str) -> Rng {
        Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(
            name.as_bytes(),
            self.seed,
        ))
    }

    /// The case's program and its number of threads, if it runs on the core.
    fn program(&self, case: &Case, rng: &mut Rng) -> Option<(Source, usize)> {
        let (isa, customs) = (&self.isa, &self.isa.customs);
        match *case {
            Case::Unit { .. } => None,
            Case::Directed { custom, threads } => Some((
                programs::directed(isa, &customs[custom], threads, rng),
                threads,
            )),
            Case::UnbuiltForms { custom } => {
                Some((programs::unbuilt(isa, &customs[custom], rng), 1))
            }
            Case::Random { threads } => Some((programs::random(isa, threads, rng), threads)),
        }
    }

    fn run_case(
        &self,
        benches: &Benches,
        name: &str,
        case: &Case,
        wave: Option<&Path>,
    ) -> Result<(Option<Failure>, u64, Coverage)> {
        let mut rng = self.rng(name);
        if let Case::Unit { unit, instruction } = *case {
            let (instructions, threads) = (
                &self.design.extension.units[unit].instructions,
                self.design.core.threads,
            );
            let stimulus = match instruction {
                Some(index) => Stimulus::alone(&instructions[index], threads, rng.fork()),
                None => Stimulus::mixed(instructions, self.isa.staging_opcode, threads, rng.fork()),
            };
            return Ok((
                benches.units[&unit].run(&stimulus.offers, rng.u32(..), wave)?,
                0,
                Coverage::default(),
            ));
        }

        let (source, threads) = self
            .program(case, &mut rng)
            .expect("every other case is a program");
        let mut expected = Expected::simulate(&self.isa, &source, threads);
        let errors_due = match *case {
            Case::UnbuiltForms { custom } => {
                programs::unbuilt_forms(&self.isa.customs[custom]).len() as u32
            }
            _ => 0,
        };
        let slowest = self
            .design
            .units
            .iter()
            .map(|unit| u64::from(unit.latency))
            .max()
            .unwrap_or(0);
        let memory_delay = match case {
            Case::Random { .. } => 0..=pick(&mut rng, &MEMORY_DELAYS),
            _ => DIRECTED_MEMORY_DELAY,
        };
        let program = Program {
            image: &source.image,
            threads,
            memory_delay,
            seed: rng.u32(..),
            cycle_limit: expected.instructions() * (CYCLES_AN_INSTRUCTION + slowest)
                + 2 * u64::from(super::core_bench::PATIENCE),
            allowed_errors: errors_due,
            trace: true,
        };
        let core = benches
            .core
            .as_ref()
            .expect("the core is built for its cases");
        let run = core.run_with_wave(&program, wave)?;
        let failure = expected.compare(&run).or_else(|| {
            let reason = format!(
                "{errors_due} forms that were not built ran, but the unit raised {} errors",
                run.errors
            );
            (run.errors != errors_due).then(|| Failure::new(reason))
        });
        Ok((
            failure,
            run.simulated_cycles,
            Coverage::of(&self.isa, &source.image, &expected.steps, &run),
        ))
    }
}

impl Case {
    /// The unit whose bench runs the case; `None` is the core bench.
    fn unit(&self) -> Option<usize> {
        match *self {
            Self::Unit { unit, .. } => Some(unit),
            _ => None,
        }
    }
}
