//! The options of a regression, and its results.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Failure;
use crate::host::{Error, FileSet, Result};

pub(crate) const DEFAULT_SEED: u64 = 1;
pub(crate) const DEFAULT_PROGRAMS: usize = 200;
pub(crate) const MOST_PROGRAMS: usize = 1_000_000;
/// Waveforms are large, so only the first few failures get one.
pub(crate) const MOST_WAVES: usize = 3;

#[derive(Clone)]
pub struct Options {
    pub seed: u64,
    /// How many random programs to run.
    pub programs: usize,
    /// Only this case, or the cases in this group, such as `unit`.
    pub only: Option<String>,
    /// Whether to record waveforms.
    pub wave: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: DEFAULT_SEED,
            programs: DEFAULT_PROGRAMS,
            only: None,
            wave: false,
        }
    }
}

impl Options {
    /// Each case has its own stream of numbers, so that it can be replayed alone.
    pub(crate) fn seed_of(&self, case: &str) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(case.as_bytes(), self.seed)
    }

    /// A program is the same however many are run, so any one can be asked for by its number.
    pub(crate) fn random_programs(&self) -> RangeInclusive<usize> {
        let asked = |only: &str| only.strip_prefix("random/")?.parse().ok();
        let asked = self.only.as_deref().and_then(asked);
        asked.map_or(1..=self.programs, |number| number..=number)
    }

    /// The `cases` that `only` names. `groups` lists their groups, for the error.
    pub(crate) fn select<Case>(
        &self,
        mut cases: Vec<Case>,
        name: fn(&Case) -> &str,
        groups: &str,
    ) -> Result<Vec<Case>> {
        let Some(only) = &self.only else {
            return Ok(cases);
        };
        let example = name(&cases[0]).to_owned();
        cases.retain(|case| Path::new(name(case)).starts_with(only));
        if cases.is_empty() {
            let help =
                format!("name a case, such as `{example}` or `random/7`, or a group: {groups}");
            return Err(Error::new(format!("there is no case `{only}`")).help(help));
        }
        Ok(cases)
    }
}

pub struct CaseResult {
    /// Such as `unit/hash/sigma0` or `random/17`.
    pub name: String,
    pub(crate) failure: Option<Failure>,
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
    pub(crate) shells: Vec<Shell>,
    /// Verilator's warnings about the hand-written datapaths.
    pub(crate) warnings: Vec<String>,
    /// Any waveforms, with their programs. The rest of the report holds even if this is an error.
    pub(crate) waves: Result<FileSet>,
}

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = (&str, &Failure)> {
        self.cases
            .iter()
            .filter_map(|case| Some((case.name.as_str(), case.failure.as_ref()?)))
    }
}

/// What the programs exercised on the core.
pub struct Coverage {
    /// How often each instruction ran, in each form that was built.
    pub instructions: BTreeMap<String, BTreeMap<String, u64>>,
    pub hazards: Vec<HazardCount>,
}

impl Coverage {
    /// Each instruction and form that never ran, as `name (form)`.
    pub(crate) fn never_run(&self) -> Vec<String> {
        let mut missed = vec![];
        for (name, forms) in &self.instructions {
            let unused = forms.iter().filter(|&(_, &times)| times == 0);
            missed.extend(unused.map(|(form, _)| format!("{name} ({form})")));
        }
        missed
    }
}

pub struct HazardCount {
    /// Its name in JSON.
    pub key: &'static str,
    pub(crate) description: &'static str,
    pub times: u64,
}

/// A module that is simulated with nothing in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Shell {
    pub module: String,
    /// The module that holds it.
    pub inside: String,
    /// The modules below it that have no readable source. Empty if its own source is the one
    /// missing.
    pub needs: Vec<String>,
}

impl fmt::Display for Shell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} (in {}) is an empty shell: Verilator can read no source of ",
            self.module, self.inside
        )?;
        if self.needs.is_empty() {
            f.write_str("it")
        } else {
            f.write_str(&self.needs.join(", "))
        }
    }
}
