//! The cases of a regression, and running them.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fastrand::Rng;
use itertools::izip;
use rayon::prelude::*;

use super::build::{Benches, Parts, check_shape};
use super::compare::Expected;
use super::core_bench::{CoreBench, PATIENCE, Program, Run};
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
const LARGEST_BATCH: usize = 12;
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
        let stalls = self.design.units.iter().any(|unit| unit.datapath.stalls);
        let coverage = Mutex::new(Coverage::none(&self.design.extension, &self.isa, stalls));
        let count = |(case, counted)| {
            coverage
                .lock()
                .expect("adding does not panic")
                .add(&counted);
            progress.advance();
            case
        };
        let run = |batch| {
            Ok(self
                .run_batch(&benches, batch, None)?
                .into_iter()
                .map(count)
                .collect())
        };
        let batches = self.batches().into_par_iter().with_max_len(1);
        let results: Vec<Vec<_>> = batches.map(run).collect::<Result<_>>()?;

        let mut cases: Vec<_> = results.into_iter().flatten().collect();
        let coverage = coverage.into_inner().expect("adding does not panic");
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
        let fails = |batch| {
            let results = self.run_batch(&benches, batch, None)?;
            Ok(results.iter().any(|(case, _)| case.failure.is_some()))
        };
        let outcomes = self.batches().into_par_iter().map(fails);
        outcomes
            .find_any(|outcome| !matches!(outcome, Ok(false)))
            .unwrap_or(Ok(false))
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
        for named @ (name, case) in chosen {
            let (stem, path) = (name.replace('/', "-"), folder.path().join("wave.vcd"));
            self.run_batch(&benches, std::slice::from_ref(named), Some(&path))?;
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

    /// Random programs go in groups, small enough to keep every core busy; other cases go alone.
    fn batches(&self) -> Vec<&[(String, Case)]> {
        let is_random = |(_, case): &(String, Case)| matches!(case, Case::Random { .. });
        let size = (self.cases.len() / (8 * rayon::current_num_threads())).clamp(1, LARGEST_BATCH);
        let alike = self
            .cases
            .chunk_by(|one, other| is_random(one) && is_random(other));
        alike.flat_map(|cases| cases.chunks(size)).collect()
    }

    fn run_batch(
        &self,
        benches: &Benches,
        batch: &[(String, Case)],
        wave: Option<&Path>,
    ) -> Result<Vec<(CaseResult, Coverage)>> {
        let start = Instant::now();
        let outcomes = match (batch, &benches.core) {
            (&[(ref name, Case::Unit { unit, instruction })], _) => {
                let mut rng = self.rng(name);
                let offers = self.stimulus(unit, instruction, rng.fork()).offers;
                vec![(
                    benches.units[&unit].run(&offers, rng.u32(..), wave)?,
                    0,
                    Coverage::default(),
                )]
            }
            (_, core) => self.run_programs(
                core.as_ref().expect("the core is built for its cases"),
                batch,
                wave,
            )?,
        };
        let time = start.elapsed() / batch.len() as u32;
        let result = |((name, _), (failure, cycles, coverage)): (&(String, Case), _)| {
            (
                CaseResult {
                    name: name.clone(),
                    failure,
                    time,
                    cycles,
                },
                coverage,
            )
        };
        Ok(batch.iter().zip(outcomes).map(result).collect())
    }

    fn stimulus(&self, unit: usize, instruction: Option<usize>, rng: Rng) -> Stimulus<'a> {
        let instructions = &self.design.extension.units[unit].instructions;
        let threads = self.design.core.threads;
        match instruction {
            Some(index) => Stimulus::alone(&instructions[index], threads, rng),
            None => Stimulus::mixed(instructions, self.isa.staging_opcode, threads, rng),
        }
    }

    /// Each case's failure, cycles and coverage.
    fn run_programs(
        &self,
        core: &CoreBench,
        cases: &[(String, Case)],
        wave: Option<&Path>,
    ) -> Result<Vec<(Option<Failure>, u64, Coverage)>> {
        let mut rngs: Vec<_> = cases.iter().map(|(name, _)| self.rng(name)).collect();
        let written = cases
            .iter()
            .zip(&mut rngs)
            .filter_map(|((_, case), rng)| self.program(case, rng));
        let sources: Vec<_> = written.collect();
        let slowest = self.design.units.iter().map(|unit| unit.latency).max();
        let cycles_each = CYCLES_AN_INSTRUCTION + u64::from(slowest.unwrap_or(0));

        let (mut expectations, mut programs) = (vec![], vec![]);
        for ((_, case), (source, threads), rng) in izip!(cases, &sources, &mut rngs) {
            let expected = Expected::simulate(&self.isa, source, *threads);
            programs.push(Program {
                image: &source.image,
                threads: *threads,
                memory_delay: match case {
                    Case::Random { .. } => 0..=pick(rng, &MEMORY_DELAYS),
                    _ => DIRECTED_MEMORY_DELAY,
                },
                seed: rng.u32(..),
                cycle_limit: expected.instructions() * cycles_each + 2 * u64::from(PATIENCE),
                allowed_errors: match *case {
                    Case::UnbuiltForms { custom } => {
                        programs::unbuilt_forms(&self.isa.customs[custom]).len() as u32
                    }
                    _ => 0,
                },
                trace: true,
            });
            expectations.push(expected);
        }

        let judge = |(run, mut expected, program): (Run, Expected, &Program)| {
            let (due, raised) = (program.allowed_errors, run.errors);
            let failure = expected.compare(&run).or_else(|| {
                let reason = format!(
                    "{due} forms that were not built ran, but the unit raised {raised} errors"
                );
                (raised != due).then(|| Failure::new(reason))
            });
            let coverage = Coverage::of(
                &self.design.extension,
                &self.isa,
                program.image,
                &expected.steps,
                &run,
            );
            (failure, run.simulated_cycles, coverage)
        };
        Ok(
            izip!(core.run_all(&programs, wave)?, expectations, &programs)
                .map(judge)
                .collect(),
        )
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
