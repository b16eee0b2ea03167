//! Loading the program to explore, and weighting its blocks.

use std::fmt;
use std::path::PathBuf;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Request;
use crate::codegen;
use crate::datapath::CostModel;
use crate::explore::weights::{self, Workload};
use crate::explore::{Scope, Selection};
use crate::host::{Error, Progress, Result, Source};
use crate::llvm::ir::{Function, Module};
use crate::llvm::{self, Program};
use crate::target::Core;

const MAX_WEIGHTS_FILE: u64 = 64 << 20;

#[derive(Clone, Debug, Default)]
pub struct Input {
    pub files: Vec<PathBuf>,
    pub clang_args: Vec<String>,
}

impl Input {
    pub fn name(&self) -> String {
        let stem = self.files.first().and_then(|file| file.file_stem());
        stem.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn has_c(&self) -> bool {
        self.files.iter().any(|file| llvm::is_c(file))
    }

    /// IR as it is, and C as `clang -O2` leaves it.
    pub(super) fn load(&self) -> Result<Program> {
        Program::load(
            &self.files,
            &llvm::Options {
                clang_args: self.clang_args.clone(),
                ..Default::default()
            },
        )
    }

    pub(super) fn as_written(&self) -> Result<Module> {
        Ok(self.load()?.module())
    }
}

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
            Self::LoopDepth => "loop depth",
        })
    }
}

pub(super) struct Weighted {
    pub module: Module,
    pub workload: Workload,
    pub source: WeightSource,
    /// The instructions that the explored code retires, if they were counted.
    pub retired: Option<u64>,
    pub notes: Vec<String>,
}

impl Weighted {
    pub fn load(request: &Request, model: &CostModel, lanes: usize) -> Result<Weighted> {
        let _step = Progress::step("reading the program");
        let input = &request.input;
        let describes_our_core = model.machine.register_width == 32 && model.fpga.is_some();
        let may_run = describes_our_core && request.weights.is_none() && !request.no_profile;
        // IR is cheap to read, and it takes no clang to see that it cannot be run.
        let ready = (!may_run || !input.has_c())
            .then(|| input.as_written())
            .transpose()?;
        let mut notes = Vec::new();
        if may_run && ready.as_ref().is_none_or(wants_a_run) {
            let module =
                Program::load(&input.files, &codegen::options(input.clang_args.clone()))?.module();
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

        let module = ready.map_or_else(|| input.as_written(), Ok)?;
        if request.measure && module.function("main").is_none_or(Function::is_declaration) {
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

    /// The instructions that the program retires on the simulator with a selection and its config.
    /// The model's savings are good to a tenth, and in a large gain that tenth is most of what is left.
    pub fn retired_with(
        &self,
        config: &str,
        selection: &Selection,
        core: &Core,
        step_limit: u64,
    ) -> Result<u64> {
        let extension = super::config::check(config, core)?;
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
            lanes: core.lanes,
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
                workload: Workload {
                    dividing: Some(dividing(&module, &profile)),
                    weights: profile.blocks,
                },
                module,
                source: WeightSource::Simulator,
                retired: request
                    .candidates
                    .functions
                    .is_empty()
                    .then_some(profile.instructions),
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

/// The profile leaves the blocks of the dividing routines at zero, as their work is their callers'.
fn dividing(module: &Module, profile: &codegen::Profile) -> u64 {
    let counted = module.functions.iter().zip(&profile.blocks);
    let uncounted: FxHashSet<&str> = counted
        .filter(|(_, counts)| counts.iter().all(|&count| count == 0))
        .map(|(function, _)| function.name.as_str())
        .collect();
    profile
        .functions
        .iter()
        .filter(|(name, _)| uncounted.contains(name.as_str()))
        .map(|(_, retired)| retired)
        .sum()
}

fn wants_a_run(module: &Module) -> bool {
    let has_main = module
        .function("main")
        .is_some_and(|main| !main.is_declaration());
    has_main && module.pointer_bits == 32 && weights::from_metadata(module).is_none()
}

pub(super) fn headline(error: &Error) -> String {
    error
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}
