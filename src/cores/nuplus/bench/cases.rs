//! The cases of a regression: their names, and the stimulus or the program of each.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::core_bench::Program;
use super::programs::{self, Source};
use super::stimulus::Stimulus;
use crate::cores::nuplus::BoundDesign;
use crate::cores::nuplus::isa::Isa;
use crate::host::Result;
use crate::sim::Options;
use crate::sim::values::pick;

/// The longest that memory takes to answer, drawn for each random program.
const MEMORY_DELAYS: [u32; 4] = [4, 12, 30, 80];
/// Long enough that all threads queue behind one miss.
const DIRECTED_MEMORY_DELAY: RangeInclusive<u32> = 20..=90;

pub(crate) struct Case {
    pub name: String,
    seed: u64,
    recipe: Recipe,
}

#[derive(Clone, Copy)]
enum Recipe {
    /// One instruction of a unit on the unit bench, or all of them mixed.
    Unit {
        unit: usize,
        only: Option<usize>,
    },
    Directed {
        custom: usize,
        threads: usize,
    },
    UnbuiltForms {
        custom: usize,
    },
    Signature,
    Random {
        threads: usize,
    },
}

/// What a case runs on the core.
pub struct TestProgram {
    pub(super) source: Source,
    pub(super) threads: usize,
    memory_delay: RangeInclusive<u32>,
    seed: u32,
    errors_due: u32,
}

/// All cases, or those that the options name.
pub fn list(design: &BoundDesign, isa: &Isa, options: &Options) -> Result<Vec<Case>> {
    let all_threads = design.core.threads;
    let mut cases = vec![];
    let mut add = |name: String, recipe| {
        let seed = options.seed_of(&name);
        cases.push(Case { name, seed, recipe });
    };
    for (unit, described) in design.extension.units.iter().enumerate() {
        let each = described.instructions.iter().enumerate();
        let each = each.map(|(index, instruction)| (Some(index), instruction.name.as_str()));
        for (only, name) in each.chain([(None, "all-mixed")]) {
            let name = format!("unit/{}/{name}", described.name);
            add(name, Recipe::Unit { unit, only });
        }
    }
    for (custom, described) in isa.customs.iter().enumerate() {
        let name = |recipe| format!("directed/{}/{recipe}", described.name);
        for (recipe, threads) in [("one-thread", 1), ("all-threads", all_threads)] {
            add(name(recipe), Recipe::Directed { custom, threads });
        }
        if !programs::unbuilt_forms(described).is_empty() {
            add(name("unbuilt-forms"), Recipe::UnbuiltForms { custom });
        }
    }
    if design.signature().is_some() {
        add("directed/core-signature".to_owned(), Recipe::Signature);
    }
    for number in options.random_programs() {
        let threads = [2.min(all_threads), 1, all_threads, 1, all_threads][number % 5];
        add(format!("random/{number}"), Recipe::Random { threads });
    }
    options.select(cases, |case| &case.name, "unit, directed, random")
}

impl Case {
    /// The unit whose bench runs the case; `None` is the core bench.
    pub fn unit(&self) -> Option<usize> {
        match self.recipe {
            Recipe::Unit { unit, .. } => Some(unit),
            _ => None,
        }
    }

    pub fn is_random(&self) -> bool {
        matches!(self.recipe, Recipe::Random { .. })
    }

    /// For a case on a unit's bench: the unit, its stimulus, and the seed of its power-up values.
    pub fn stimulus<'a>(
        &self,
        design: &BoundDesign,
        isa: &'a Isa,
    ) -> Option<(usize, Stimulus<'a>, u32)> {
        let Recipe::Unit { unit, only } = self.recipe else {
            return None;
        };
        let mut rng = Rng::with_seed(self.seed);
        let described = &design.extension.units[unit];
        let stimulus = Stimulus::new(isa, described, design.core.threads, rng.fork());
        let stimulus = match only {
            Some(index) => stimulus.alone(&described.instructions[index]),
            None => stimulus.mixed(),
        };
        Some((unit, stimulus, rng.u32(..)))
    }

    pub fn program(&self, isa: &Isa) -> Option<TestProgram> {
        let rng = &mut Rng::with_seed(self.seed);
        let (source, threads, errors_due) = match self.recipe {
            Recipe::Unit { .. } => return None,
            Recipe::Directed { custom, threads } => {
                let source = programs::directed(isa, &isa.customs[custom], threads, rng);
                (source, threads, 0)
            }
            Recipe::UnbuiltForms { custom } => {
                let custom = &isa.customs[custom];
                let errors_due = programs::unbuilt_forms(custom).len() as u32;
                (programs::unbuilt(isa, custom, rng), 1, errors_due)
            }
            Recipe::Signature => (programs::signature(isa, rng), 1, 0),
            Recipe::Random { threads } => (programs::random(isa, threads, rng), threads, 0),
        };
        Some(TestProgram {
            source,
            threads,
            memory_delay: match self.recipe {
                Recipe::Random { .. } => 0..=pick(rng, &MEMORY_DELAYS),
                _ => DIRECTED_MEMORY_DELAY,
            },
            seed: rng.u32(..),
            errors_due,
        })
    }
}

impl TestProgram {
    /// How to run it, with nothing recorded.
    pub fn within(&self, cycle_limit: u64) -> Program<'_> {
        Program {
            threads: self.threads,
            memory_delay: self.memory_delay.clone(),
            seed: self.seed,
            allowed_errors: self.errors_due,
            ..Program::new(&self.source.image, cycle_limit)
        }
    }
}
