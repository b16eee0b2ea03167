//! Runs the cases of a regression in parallel.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::build::{Benches, Parts, check_shape, longest_latency};
use super::cases::{self, Case, TestProgram};
use super::compare::Expected;
use super::core_bench::{CoreBench, PATIENCE, Program};
use super::coverage::Counts;
use crate::cores::nuplus::BoundDesign;
use crate::cores::nuplus::isa::Isa;
use crate::host::{FileSet, Progress, Result, read_file, scratch_folder};
use crate::sim::{CaseResult, Failure, MOST_WAVES, Options, Report};

/// No instruction takes more cycles than this plus the longest latency of a unit.
const CYCLES_AN_INSTRUCTION: u64 = 200;
const LARGEST_BATCH: usize = 32;
const COVERAGE_CASE: &str = "coverage";

pub struct Regression<'a> {
    design: &'a BoundDesign,
    sources: &'a FileSet,
    isa: Isa,
    cases: Vec<Case>,
    whole: bool,
}

impl<'a> Regression<'a> {
    /// `sources` is the patched tree, units included.
    pub fn new(design: &'a BoundDesign, sources: &'a FileSet, options: &Options) -> Result<Self> {
        check_shape(&design.core)?;
        let isa = Isa::of(&design.extension);
        let mut options = options.clone();
        options.only.take_if(|only| only == COVERAGE_CASE);
        Ok(Self {
            design,
            sources,
            cases: cases::list(design, &isa, &options)?,
            isa,
            whole: options.only.is_none(),
        })
    }

    pub fn run(&self) -> Result<Report> {
        let benches = self.build(&self.cases, false)?;
        let total = self.cases.len();
        let progress = Progress::counted(format!("running {total} cases"), total);
        let counts = Mutex::new(Counts::default());
        let count = |(case, counted)| {
            counts.lock().expect("adding does not panic").add(counted);
            progress.advance();
            case
        };
        let run = |batch| {
            let results = self.run_batch(&benches, batch, None)?;
            Ok(results.into_iter().map(count).collect())
        };
        let batches = self.batches().into_par_iter().with_max_len(1);
        let results: Vec<Vec<_>> = batches.map(run).collect::<Result<_>>()?;

        let mut cases: Vec<_> = results.into_iter().flatten().collect();
        let counts = counts.into_inner().expect("adding does not panic");
        let stalls = self.design.units.iter().any(|unit| unit.datapath.stalls);
        let coverage = counts.report(&self.isa, stalls);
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
            warnings: Vec::new(),
            waves: Ok(FileSet::new()),
        })
    }

    /// Runs cases only until one fails.
    pub fn finds_a_failure(&self) -> Result<bool> {
        let benches = self.build(&self.cases, false)?;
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
    pub(crate) fn waves(&self, report: &Report) -> Result<FileSet> {
        let failed = self
            .cases
            .iter()
            .zip(&report.cases)
            .filter(|(_, result)| result.failure.is_some());
        let mut chosen: Vec<_> = failed.map(|(case, _)| case).take(MOST_WAVES).collect();
        if chosen.is_empty() {
            let first = |on_core| self.cases.iter().find(|it| it.unit().is_none() == on_core);
            chosen.extend([false, true].into_iter().filter_map(first));
        }
        let benches = self.build(chosen.iter().copied(), true)?;
        let _progress = Progress::step("recording waveforms");
        let folder = scratch_folder()?;
        let mut files = FileSet::new();
        for case in chosen {
            let (stem, path) = (case.name.replace('/', "-"), folder.path().join("wave.vcd"));
            self.run_batch(&benches, std::slice::from_ref(case), Some(&path))?;
            files.insert(format!("{stem}.vcd"), read_file(&path)?);
            if let Some(written) = case.program(&self.isa) {
                files.insert(format!("{stem}.s"), written.source.assembly.into_bytes());
            }
        }
        Ok(files)
    }

    /// The programs of the cases that run on the core.
    pub fn programs(&self) -> Vec<TestProgram> {
        let cases = self.cases.iter();
        cases.filter_map(|case| case.program(&self.isa)).collect()
    }

    fn build<'c>(&self, cases: impl IntoIterator<Item = &'c Case>, wave: bool) -> Result<Benches> {
        let units: Vec<_> = cases.into_iter().map(Case::unit).collect();
        let parts = Parts {
            core: units.contains(&None),
            units: units.into_iter().flatten().collect(),
            floats: false,
            wave,
        };
        Benches::build(self.design, self.sources, &parts)
    }

    /// Random programs go in groups, small enough to keep every CPU busy; other cases go alone.
    fn batches(&self) -> Vec<&[Case]> {
        let size = (self.cases.len() / (8 * rayon::current_num_threads())).clamp(1, LARGEST_BATCH);
        let alike = self
            .cases
            .chunk_by(|one, other| one.is_random() && other.is_random());
        alike.flat_map(|cases| cases.chunks(size)).collect()
    }

    fn run_batch(
        &self,
        benches: &Benches,
        batch: &[Case],
        wave: Option<&Path>,
    ) -> Result<Vec<(CaseResult, Counts)>> {
        let start = Instant::now();
        let outcomes = match batch[0].stimulus(self.design, &self.isa) {
            Some((unit, stimulus, seed)) => {
                let failure = benches.units[&unit].run(&stimulus.offers, seed, wave)?;
                vec![(failure, 0, Counts::default())]
            }
            None => {
                let core = benches.core.as_ref();
                self.run_programs(core.expect("the core is built for its cases"), batch, wave)?
            }
        };
        let time = start.elapsed() / batch.len() as u32;
        let result = |(case, (failure, cycles, coverage)): (&Case, _)| {
            let result = CaseResult {
                name: case.name.clone(),
                failure,
                time,
                cycles,
            };
            (result, coverage)
        };
        Ok(batch.iter().zip(outcomes).map(result).collect())
    }

    /// Each case's failure, cycles and coverage.
    fn run_programs(
        &self,
        core: &CoreBench,
        cases: &[Case],
        wave: Option<&Path>,
    ) -> Result<Vec<(Option<Failure>, u64, Counts)>> {
        let isa = &self.isa;
        let written: Vec<_> = cases.iter().filter_map(|case| case.program(isa)).collect();
        let cycles_each = CYCLES_AN_INSTRUCTION + u64::from(longest_latency(self.design));
        let programs = written.iter().map(|test| {
            let cycles = test.source.most_instructions * cycles_each;
            Program {
                trace: true,
                ..test.within(cycles + 2 * u64::from(PATIENCE))
            }
        });
        let programs: Vec<_> = programs.collect();
        core.run_each(&programs, wave, |index, run| {
            let (test, program) = (&written[index], &programs[index]);
            let mut expected = Expected::simulate(isa, &test.source, test.threads);
            let (due, raised) = (program.allowed_errors, run.errors);
            let failure = expected.compare(&run).or_else(|| {
                let reason = format!(
                    "{due} forms that were not built ran, but the unit raised {raised} errors"
                );
                (raised != due).then(|| Failure::new(reason))
            });
            let coverage = Counts::of(isa, program.image, &expected.steps, &run);
            (failure, run.simulated_cycles, coverage)
        })
    }
}
