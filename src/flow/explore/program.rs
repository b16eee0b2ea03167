//! Loading the program to explore, and weighting its blocks.

use serde::Serialize;
use std::fmt;

use super::Request;
use super::config::{self, Destination};
use crate::codegen;
use crate::datapath::CostModel;
use crate::explore::weights::{self, Workload};
use crate::explore::{Point, Problem, Scope, Selection, prune};
use crate::extension::Room;
use crate::host::{Error, Progress, Result, Source};
use crate::llvm::ir::Module;

const MAX_WEIGHTS_FILE: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WeightSource {
    File,
    Metadata,
    Simulator,
    LoopDepth,
}

impl fmt::Display for WeightSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::File => "the weights file",
            Self::Metadata => "the profile data in the IR",
            Self::Simulator => "a run on the simulator",
            Self::LoopDepth => "a guess from loop depth",
        })
    }
}

pub(super) struct Weighted {
    pub module: Module,
    pub workload: Workload,
    pub source: WeightSource,
    /// The instructions that the whole program retires, if it was run.
    pub retired: Option<u64>,
    pub notes: Vec<String>,
}

impl Weighted {
    pub fn load(request: &Request, model: &CostModel, lanes: usize) -> Result<Weighted> {
        let _step = Progress::step("reading the program");
        let mut input = request.input.clone();
        input.clang_args.insert(0, codegen::INTRINSICS_FLAG.into());
        let describes_our_core = model.machine.register_width == 32 && model.fpga.is_some();
        let may_run = describes_our_core && request.weights.is_none() && !request.no_profile;
        let as_written = || input.load().map(|program| program.module());
        // IR is cheap to read, and it takes no clang to see that it cannot be run.
        let ready = (!may_run || !input.has_c()).then(as_written).transpose()?;
        let mut notes = Vec::new();
        if may_run && ready.as_ref().is_none_or(wants_a_run) {
            let module = codegen::load(&input)?;
            refuse_intrinsics(&module)?;
            Scope::new(&module, &request.candidates.functions)?;
            if wants_a_run(&module) {
                match Self::profiled(module, request, lanes)? {
                    Ok(weighted) => return Ok(weighted),
                    Err(refusal) if request.measure => return Err(refusal),
                    Err(refusal) => {
                        notes.push(format!("the program was not run: {}", headline(&refusal)))
                    }
                }
            }
        }

        let module = ready.map_or_else(as_written, Ok)?;
        refuse_intrinsics(&module)?;
        if request.measure && module.main().is_none() {
            return Err(Error::new("--measure needs a program with a `main`"));
        }
        let scope = Scope::new(&module, &request.candidates.functions)?;
        let (weights, source) = match (&request.weights, weights::from_metadata(&module)) {
            (Some(file), _) => (
                weights::from_conf(&Source::read(file, MAX_WEIGHTS_FILE)?, &scope)?,
                WeightSource::File,
            ),
            (None, Some(weights)) => (weights, WeightSource::Metadata),
            (None, None) => (
                weights::from_loop_depth(&module, model),
                WeightSource::LoopDepth,
            ),
        };
        Ok(Weighted {
            module,
            workload: weights.into(),
            source,
            retired: None,
            notes,
        })
    }

    /// `point` without the instructions that gain too little: on the simulator if the program ran
    /// and they can be built, and otherwise by the cost model.
    pub fn worthwhile(
        &self,
        problem: &Problem,
        scope: &Scope,
        point: &Point,
        destination: &Destination,
        request: &Request,
    ) -> Result<Selection> {
        let spell_out = |point: &Point| {
            let selected = Selection::new(problem, scope, point);
            let text = config::write(&selected, destination, request).ok()?;
            Some((selected, text))
        };
        let before = self.retired.filter(|_| spell_out(point).is_some());
        let time = |point: &Point| {
            let Some((before, (selected, text))) = before.zip(spell_out(point)) else {
                return Ok(point.cost);
            };
            let after =
                self.retired_with(&text, &selected, &destination.room, request.step_limit)?;
            // With `--function`, the base cost is that of a part of the program.
            let each = problem.model.stock_time(1);
            Ok((problem.base_cost + after * each).saturating_sub(before * each))
        };
        Ok(Selection::new(
            problem,
            scope,
            &prune(problem, point.clone(), time)?,
        ))
    }

    /// The instructions that the program retires on the simulator with a selection and its config.
    /// The model's savings can be 10% off, which distorts a large gain.
    pub fn retired_with(
        &self,
        config: &str,
        selection: &Selection,
        room: &Room,
        step_limit: u64,
    ) -> Result<u64> {
        let extension = config::check(config, room)?;
        let latency = |name: &str| {
            selection
                .instructions
                .iter()
                .find(|each| each.name == name)
                .map_or(1, |each| each.latency)
        };
        let latencies = extension
            .instructions()
            .map(|instruction| latency(&instruction.name))
            .collect();
        let target = codegen::Target {
            isa: extension.isa(),
            latencies,
            lanes: room.lanes,
        };
        Ok(codegen::compile(&self.module, &target)?
            .execute(&target, step_limit)?
            .instructions)
    }

    /// The IR that `run` will cover, with exact counts. The inner error is the code generator's
    /// refusal of the program, and the outer one a run that went wrong.
    fn profiled(mut module: Module, request: &Request, lanes: usize) -> Result<Result<Weighted>> {
        if let Err(refusal) = codegen::prepare(&mut module, lanes) {
            return Ok(Err(refusal));
        }
        match codegen::profile(&module, lanes, request.step_limit) {
            Ok(profile) => Ok(Ok(Weighted {
                workload: profile.workload,
                module,
                source: WeightSource::Simulator,
                retired: Some(profile.instructions),
                notes: Vec::new(),
            })),
            Err(refusal) if codegen::compile(&module, &codegen::Target::stock(lanes)).is_err() => {
                Ok(Err(refusal))
            }
            Err(stopped) => Err(stopped.help(
                "explore runs `main` to weight the blocks; --no-profile weights them by loop depth",
            )),
        }
    }
}

/// Their portable C is slower than anything that a person would write, so a gain over it is none.
fn refuse_intrinsics(module: &Module) -> Result<()> {
    codegen::called_intrinsic(module).map_or(Ok(()), |name| {
        Err(Error::new(format!(
            "the program already calls the intrinsic of `{name}`"
        ))
        .help(
            "explore the program in plain C; `run --baseline` measures one that calls intrinsics",
        ))
    })
}

pub(super) fn wants_a_run(module: &Module) -> bool {
    module.main().is_some() && module.pointer_bits == 32 && weights::from_metadata(module).is_none()
}

pub(super) fn headline(error: &Error) -> String {
    error
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}
