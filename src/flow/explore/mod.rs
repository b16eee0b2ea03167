//! `enum`, `explore` and `apply`: from a program to instructions, and back into the program.

mod apply;
mod config;
mod program;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::run::{self, ratio};
use super::{generate, report, sim};
use crate::datapath::CostModel;
use crate::dfg::postfix;
use crate::explore::{self, Budget, Enumeration, Limits, Problem, Scope, Selection, Survey};
use crate::extension::Config;
use crate::host::{FileSet, Progress, Result};
use crate::llvm::Input;
pub use apply::apply;
pub use program::WeightSource;

pub const SELECTED: &str = "selected.toml";
pub const FRONT: &str = "front.json";
pub const REPORT: &str = "report.html";
/// Lists the files that `explore` made, apart from those of `gen` in the same folder.
const RECORD: &str = "explore.json";
const DEFAULT_INSTRUCTIONS: usize = 16;
/// The share of the core's area that a selection may add by default, in percent.
const DEFAULT_AREA: u64 = 5;
const MOST_SHARES: usize = 10;
/// Opens a `selected.toml` whose program was not profiled.
const GUESS_COMMENT: &str =
    "# A guess: the program was not run, so these instructions may gain nothing.\n";

/// What a candidate may be.
#[derive(Clone, Debug, Default)]
pub struct Candidates {
    pub limits: Limits,
    /// Empty for the whole program.
    pub functions: Vec<String>,
    pub cost: Option<PathBuf>,
}

impl Candidates {
    fn model(&self) -> Result<CostModel> {
        self.cost
            .as_deref()
            .map_or_else(|| Ok(CostModel::default()), CostModel::load)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub input: Input,
    pub candidates: Candidates,
    pub weights: Option<PathBuf>,
    /// Leaves a program with a `main` unrun.
    pub no_profile: bool,
    /// A program that has not ended after this many instructions is stopped.
    pub step_limit: u64,
    /// With any limit, the fastest point is selected, and otherwise the smallest that is nearly as fast.
    pub budget: Budget,
    pub seed: u64,
    pub measure: bool,
    pub tree: generate::Options,
}

#[derive(Debug, Serialize)]
pub struct Exploration {
    pub name: String,
    pub out: String,
    pub area_unit: String,
    pub weights: WeightSource,
    /// Whether nothing says how often each block runs, so that every share, cost and gain is a guess.
    pub guessed: bool,
    pub hot_functions: Vec<Share>,
    /// What the stock core's time goes on: loads and stores, branches and so on.
    pub work: Vec<Share>,
    pub candidates: usize,
    pub evaluations: usize,
    pub base_cost: u64,
    pub front: Vec<FrontPoint>,
    pub selected: Selection,
    pub selected_by: &'static str,
    /// The most area that the selection was allowed.
    pub area_limit: Option<u64>,
    /// The instructions retired without the selection, over those with it: the simulator's count
    /// where the whole program was run, and otherwise `model_gain`.
    pub estimated_gain: f64,
    pub estimated_by: &'static str,
    /// The same by the cost model alone.
    pub model_gain: f64,
    /// Why there is no `selected.toml`.
    pub not_built: Option<String>,
    pub measured: Option<Measured>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Share {
    pub name: String,
    /// Of the weighted instructions.
    pub share: f64,
}

#[derive(Debug, Serialize)]
pub struct FrontPoint {
    pub area: u64,
    pub cost: u64,
    pub instructions: usize,
}

#[derive(Debug, Serialize)]
pub struct Measured {
    /// The cases of the regression.
    pub passed: usize,
    pub failed: usize,
    #[serde(flatten)]
    pub run: run::Comparison,
}

impl Measured {
    /// Refuses, before anything is written, a folder that `take` would refuse.
    fn check_folder(config: &str, out: &Path, request: &Request) -> Result<()> {
        let tree = generate::Options {
            out: Some(out.to_owned()),
            ..request.tree.clone()
        };
        generate::generate(&config::parse(config)?, &tree)?.check_folder()
    }
    /// Generates the selection into the same folder, verifies it, and runs the program.
    fn take(config: &Path, request: &Request) -> Result<Measured> {
        let tree = generate::Options {
            out: config.parent().map(Path::to_owned),
            ..request.tree.clone()
        };
        let sim::Simulated {
            generated, report, ..
        } = sim::simulate(&Config::read(config)?, &tree, &Default::default(), false)?;
        let job = run::Job {
            input: request.input.clone(),
            baseline: Vec::new(),
            step_limit: request.step_limit,
            on_rtl: true,
        };
        let run = run::measure(&generated, &job)?;
        run.write(&generated, tree.force)?;
        let failed = report
            .cases
            .iter()
            .filter(|case| case.failure.is_some())
            .count();
        Ok(Measured {
            passed: report.cases.len() - failed,
            failed,
            run,
        })
    }

    pub fn holds(&self) -> bool {
        self.failed == 0 && self.run.mismatches.is_empty()
    }
}

pub fn enumerate(input: &Input, candidates: &Candidates) -> Result<Enumeration> {
    let model = candidates.model()?;
    let module = input.load()?.module();
    Ok(explore::enumerate(
        &Scope::new(&module, &candidates.functions)?,
        &model,
        candidates.limits,
    ))
}

pub fn explore(request: &Request) -> Result<Exploration> {
    if request.measure {
        crate::sim::require_tools()?;
    }
    let mut model = request.candidates.model()?;
    let name = request.input.name();
    let destination = config::Destination::read(&request.tree, &name)?;
    let (room, folder) = (&destination.room, &destination.folder);
    if request.candidates.cost.is_none() {
        config::fit_to(&mut model.machine, room);
    }
    let program = program::Weighted::load(request, &model, room.lanes)?;
    let scope = Scope::new(&program.module, &request.candidates.functions)?;

    let step = Progress::step("enumerating");
    let survey = Survey::new(&scope, &program.workload, &model, request.candidates.limits)?;
    let is_limited = request.budget.instructions.is_some() || request.budget.area.is_some();
    let budget = if is_limited {
        request.budget
    } else {
        default_budget(&model)
    };
    let budget = Budget {
        instructions: budget.instructions.or(Some(DEFAULT_INSTRUCTIONS)),
        ..budget
    };
    let retired = program
        .retired
        .filter(|_| request.candidates.functions.is_empty());
    let problem = Problem::new(&model, survey, retired, budget);
    drop(step);
    let step = Progress::step("selecting");
    let explore::Outcome { front, evaluations } = explore::search(&problem, request.seed);
    let (point, selected_by) = if is_limited {
        (front.fastest(), "the fastest")
    } else {
        (
            front.nearly_fastest(),
            "the smallest within 2% of the fastest",
        )
    };
    let point = point.expect("the empty set is on every front");
    let selected = program.worthwhile(&problem, &scope, point, &destination, request)?;
    drop(step);
    let config = config::write(&selected, &destination, request);
    if let (Ok(text), true) = (&config, request.measure && !request.tree.force) {
        Measured::check_folder(text, folder.path(), request)?;
    }
    let saved = model.stock_time(1) * selected.saved_instructions;
    let model_gain = ratio(problem.base_cost, problem.base_cost.saturating_sub(saved));
    let simulated_gain = match (&config, retired) {
        (Ok(text), Some(retired)) => Some(ratio(
            retired,
            program.retired_with(text, &selected, room, request.step_limit)?,
        )),
        _ => None,
    };
    let guessed = program.source == WeightSource::LoopDepth;
    let mut exploration = Exploration {
        name,
        out: folder.path().display().to_string(),
        area_unit: model.area_unit.clone(),
        weights: program.source,
        guessed,
        hot_functions: shares(&problem.survey.instructions),
        work: shares(&problem.survey.work),
        candidates: problem.candidates.len(),
        evaluations,
        base_cost: problem.base_cost,
        front: front
            .points()
            .map(|point| FrontPoint {
                area: point.area,
                cost: point.cost,
                instructions: point.set.len(),
            })
            .collect(),
        estimated_gain: simulated_gain.unwrap_or(model_gain),
        estimated_by: match simulated_gain {
            Some(_) => "the simulator",
            None if guessed => "a guess",
            None => "the cost model",
        },
        model_gain,
        selected,
        selected_by,
        area_limit: budget.area,
        not_built: config.as_ref().err().cloned(),
        measured: None,
        notes: program
            .notes
            .iter()
            .cloned()
            .chain(problem.survey.caps.iter().map(ToString::to_string))
            .collect(),
    };

    if let Ok(text) = &config {
        exploration.notes.extend(destination.note_on_reuse(text)?);
    }

    let mut files = FileSet::from([(FRONT.to_owned(), front_file(&problem, &front, guessed))]);
    let comment = if guessed { GUESS_COMMENT } else { "" };
    files.extend(
        config
            .ok()
            .map(|text| (SELECTED.to_owned(), format!("{comment}{text}").into_bytes())),
    );
    let mut write = |exploration: &Exploration| {
        files.insert(REPORT.to_owned(), report::render(exploration)?.into_bytes());
        destination.write(&files, request.tree.force)
    };
    write(&exploration)?;
    if request.measure && exploration.not_built.is_none() {
        exploration.measured = Some(Measured::take(&folder.path().join(SELECTED), request)?);
        write(&exploration)?;
    }
    Ok(exploration)
}

fn default_budget(model: &CostModel) -> Budget {
    let share = |core: u64| core.saturating_mul(DEFAULT_AREA) / 100;
    Budget {
        instructions: None,
        area: model.machine.core_area.map(share),
    }
}

/// The largest first.
fn shares(counts: &indexmap::IndexMap<String, u64>) -> Vec<Share> {
    let total: u64 = counts.values().sum();
    let running = counts.iter().filter(|(_, count)| **count > 0);
    let hottest = running
        .sorted_by_key(|(_, count)| std::cmp::Reverse(**count))
        .take(MOST_SHARES);
    hottest
        .map(|(name, &count)| Share {
            name: name.clone(),
            share: count as f64 / total as f64,
        })
        .collect()
}

/// Each point names its instructions by their place in one list of postfix forms.
fn front_file(problem: &Problem, front: &explore::Front, guessed: bool) -> Vec<u8> {
    let mut used = indexmap::IndexSet::new();
    let points = front.points().map(|point| {
        let places = point
            .set
            .iter()
            .map(|&index| used.insert_full(index).0)
            .collect_vec();
        serde_json::json!({ "area": point.area, "cost": point.cost, "instructions": places })
    });
    let points = points.collect_vec();
    let forms = used
        .iter()
        .map(|&index| postfix::print(&problem.candidate(index).graph))
        .collect_vec();
    format!("{}\n", serde_json::json!({ "guessed": guessed, "base_cost": problem.base_cost, "front": points, "instructions": forms })).into_bytes()
}
