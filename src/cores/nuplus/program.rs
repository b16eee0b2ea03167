//! A user's program on nu+: compiled to files, or run on the simulator and then on the RTL.

use std::sync::{Mutex, OnceLock, PoisonError};

use itertools::Itertools;

use super::bench::{CoreBench, Floats, Program};
use super::codegen::runtime::{self, DIVIDERS};
use super::codegen::{self, Encoded, Memory, Target, Unit};
use super::dialect;
use super::image::{self, Executable, Execution, Launch, MEMORY_BYTES, MEMORY_FORMAT};
use super::isa::{Custom, Instruction, control};
use super::library::Inputs;
use super::object::Object;
use super::tree::Tree;
use crate::explore::weights::{Profile, Workload, zero_weights};
use crate::extension::Extension;
use crate::host::{Error, Result, read_limited};
use crate::llvm::function::{SignatureCheck, hidden_by, refuse_shared_state, refuse_unchecked};
use crate::llvm::intrinsics::CORE_PREFIX;
use crate::llvm::ir::{Linkage, Module};
use crate::llvm::{Input, Language, Options, Purpose, demangled, refuse_unlike_structs};
use crate::sim::{Build, Figures, Tally, Usage};

/// No instruction takes this many cycles, with a miss or a divider.
const MOST_CYCLES_EACH: u64 = 256;

/// Files, each with what is added to the stem of its name.
pub(crate) type Products = Vec<(&'static str, Vec<u8>)>;

/// A program that is ready for covering with any extension.
pub struct Prepared {
    unit: Unit,
    /// Without the functions that a profile found unused.
    lean: OnceLock<Option<Unit>>,
    /// For the many builds of `explore`.
    memory: Mutex<Memory>,
    launch: Launch,
    /// Grows by the files that the program turns out to read.
    inputs: Mutex<Inputs>,
}

/// The input as clang gets it, and how to compile it for a core with `threads` threads.
pub(crate) fn options(input: &Input, purpose: Purpose, threads: usize) -> Result<(Input, Options)> {
    if let Some(wanted) = input.threads.filter(|&wanted| wanted > threads) {
        let message = format!("--threads is {wanted}, and the core has {threads}");
        return Err(Error::new(message));
    }
    let mut input = input.clone();
    let mut wanted = Vec::from_iter(runtime::required(purpose).into_iter().map(String::from));
    if matches!(purpose, Purpose::Image | Purpose::Object) {
        input = dialect::without_foreign_flags(input);
    }
    if purpose == Purpose::Image {
        for object in objects(&input)? {
            wanted.extend(object.shared(false).map(|symbol| symbol.name.clone()));
        }
    }
    let options = dialect::options(&input, purpose, input.threads.unwrap_or(threads), wanted);
    Ok((input, options))
}

/// `None` if the core reports no signature.
pub(crate) fn signature_check(tree: &Tree, extension: &Extension) -> Option<SignatureCheck> {
    tree.reports_signature().then(|| SignatureCheck {
        assembly: format!("{CORE_PREFIX}read_control"),
        operand: control::SIGNATURE,
        signature: extension.signature(),
    })
}

fn objects(input: &Input) -> Result<Vec<Object>> {
    input
        .files_in(Language::Object)
        .map(|file| Object::read_elf(file))
        .collect()
}

/// The symbols that the files define for each other, or those that they need, each after the name of its file.
fn shared<'a>(module: &'a Module, objects: &'a [Object], defined: bool) -> Vec<(&'a str, &'a str)> {
    let is_shared = |&it: &_| {
        module.defines(it) == defined
            && !(defined && module.is_library(it))
            && module.linkage_of(it) != Linkage::Local
    };
    let own = module
        .symbols()
        .filter(is_shared)
        .map(|it| ("the source", module.name_of(it)));
    let others = objects.iter().flat_map(|object| {
        object
            .shared(defined)
            .map(|it| (&object.name[..], &it.name[..]))
    });
    own.chain(others).collect()
}

/// No file may define a variable that an instruction has taken over in another.
fn refuse_second_copies(defined: &[(&str, &str)]) -> Result<()> {
    let hidden = defined
        .iter()
        .filter_map(|it| hidden_by(it.1))
        .collect_vec();
    match defined.iter().find(|it| hidden.contains(&it.1)) {
        Some((file, name)) => Err(Error::new(format!(
            "{file} has its own `{}`, which in another file is part of an instruction",
            demangled(name)
        ))
        .help(
            "use it only in functions that the config makes instructions, or declare it `const`",
        )),
        None => Ok(()),
    }
}

impl Prepared {
    pub(crate) fn new(
        module: Module,
        input: &Input,
        purpose: Purpose,
        tree: &Tree,
    ) -> Result<Self> {
        let objects = objects(input)?;
        if let Some(object) = objects.first().filter(|_| purpose == Purpose::Object) {
            return Err(Error::new(format!(
                "{} is an object file already",
                object.name
            )));
        }
        let tiles = dialect::defined(input, "CORE_NUMB").filter(|&tiles| tiles != "1");
        if let Some(tiles) = tiles.filter(|_| purpose == Purpose::Image) {
            return Err(Error::new(format!(
                "CORE_NUMB is {tiles}, and an image is for one core"
            ))
            .help("compile with `cc -c`, and link with the nu+ toolchain"));
        }
        let defined = shared(&module, &objects, true);
        refuse_second_copies(&defined)?;
        if !objects.is_empty() {
            refuse_unchecked(&defined.iter().map(|it| it.1).collect_vec())?;
            refuse_unlike_structs(&[defined, shared(&module, &objects, false)].concat())?;
        }
        runtime::check(&module, purpose)?;
        let unit = Unit::new(module, purpose, objects, tree, input.for_apply)?;
        let by_macro = dialect::defined(input, "THREAD_NUMB").and_then(|count| count.parse().ok());
        let all = by_macro
            .filter(|count| (1..=tree.threads).contains(count))
            .unwrap_or(tree.threads);
        let launch = Launch {
            threads: input
                .threads
                .unwrap_or(if unit.is_threaded() { all } else { 1 }),
            arguments: [&["program".into()], &input.arguments[..]].concat(),
            calls_exit: unit.calls_exit,
        };
        let own = unit.module.globals.iter().map(|it| &it.name);
        let others = unit.objects.iter().flat_map(|it| it.shared(true));
        refuse_shared_state(own.chain(others.map(|it| &it.name)), launch.threads)?;
        let stdin = input
            .stdin
            .as_ref()
            .map(|file| read_limited(file, MEMORY_BYTES.into()));
        let inputs = Mutex::new(Inputs {
            stdin: stdin.transpose()?.unwrap_or_default(),
            ..Inputs::default()
        });
        Ok(Prepared {
            unit,
            lean: OnceLock::new(),
            memory: Mutex::default(),
            launch,
            inputs,
        })
    }

    pub fn module(&self) -> &Module {
        &self.unit.module
    }

    /// An object file, or an image in each format.
    pub(crate) fn files(&self, target: &Target) -> Result<(Products, Vec<Usage>)> {
        let Encoded { object, .. } = codegen::compile(&self.unit, target, false, None)?;
        let words = object
            .code()
            .flat_map(|section| section.bytes.as_chunks().0)
            .map(|&word| (u32::from_le_bytes(word), 0));
        let usage = usage(target, words);
        let files = match self.unit.purpose {
            Purpose::Object => vec![("", object.to_elf()?)],
            _ => image::hex_files(
                &self
                    .link(&object)?
                    .0
                    .launch(&self.launch, target.signature, None)?
                    .bytes,
            ),
        };
        Ok((files, usage))
    }

    /// Also gives the address of the code of `own`.
    fn link(&self, own: &Object) -> Result<(Executable, u32)> {
        let objects = std::iter::once(own).chain(&self.unit.objects).collect_vec();
        let (executable, starts) = image::link(&objects)?;
        Ok((executable, starts[0][own.sections.len() - 1]))
    }

    fn quiet(&self, executable: &Executable) -> Vec<u32> {
        let names = self.unit.quiet_functions();
        names
            .filter_map(|name| executable.symbols().get(name).copied())
            .collect()
    }

    fn execute<'a>(
        &self,
        executable: &Executable,
        target: &'a Target,
        step_limit: u64,
    ) -> Result<Execution<'a>> {
        let shared = || self.inputs.lock().unwrap_or_else(PoisonError::into_inner);
        let mut inputs = shared().clone();
        let execution = executable.execute(
            target,
            &self.launch,
            (&mut inputs, &self.quiet(executable)),
            step_limit,
        );
        *shared() = inputs;
        execution
    }

    fn executable(
        &self,
        unit: &Unit,
        target: &Target,
        memory: Option<&mut Memory>,
    ) -> Result<Executable> {
        Ok(self
            .link(&codegen::compile(unit, target, false, memory)?.object)?
            .0)
    }

    /// One of many builds.
    fn trial(&self, unit: &Unit, target: &Target) -> Result<Executable> {
        let mut memory = self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        self.executable(unit, target, Some(&mut memory))
    }

    pub(crate) fn tally(&self, target: &Target, step_limit: u64) -> Result<Tally> {
        let tally = |unit| {
            let executable = self.trial(unit, target)?;
            Ok(self.execute(&executable, target, step_limit)?.tally)
        };
        // A program that reads the clock may take another way this time.
        let lean = self.lean.get().and_then(|unit| tally(unit.as_ref()?).ok());
        lean.map_or_else(|| tally(&self.unit), Ok)
    }

    pub(crate) fn build(&self, target: &Target, step_limit: u64) -> Result<Build> {
        let executable = self.executable(&self.unit, target, None)?;
        let Execution {
            image,
            machine,
            observed,
            tally,
        } = self.execute(&executable, target, step_limit)?;
        let addresses = executable.code.clone().step_by(4);
        let words = addresses
            .clone()
            .map(|address| (executable.word(address), machine.count(address)));
        let listing = executable.listing(&target.isa, |address| {
            format!("x{}", machine.count(address))
        });
        let mut instructions = addresses.filter_map(|address| executable.instruction_at(address));
        Ok(Build {
            figures: Figures {
                observed,
                cycles: None,
                estimated_cycles: tally.cycles,
                instructions: tally.instructions,
                code_bytes: executable.code.len(),
            },
            custom: usage(target, words),
            files: [("s", listing.into()), ("hex", MEMORY_FORMAT.1(&image))],
            threads: self.launch.threads,
            uses_floats: instructions
                .any(|each| matches!(each, Instruction::Alu { op, .. } if op.is_float())),
            steps: machine.steps(),
            quiet: self.quiet(&executable),
            symbols: executable.symbols().clone(),
            image,
        })
    }

    /// Runs without an extension. The outer error is a refusal to compile, and the inner one a run
    /// that went wrong.
    pub(crate) fn profile(&self, stock: &Target, step_limit: u64) -> Result<Result<Profile>> {
        // The counters get in the way of the layout, so the totals come from a build without them.
        let executable = self.trial(&self.unit, stock)?;
        let Encoded { object, counters } = codegen::compile(&self.unit, stock, true, None)?;
        let (instrumented, code) = self.link(&object)?;
        let plain = self.execute(&executable, stock, step_limit);
        let runs = plain.and_then(|plain| {
            Ok((
                plain,
                self.execute(&instrumented, stock, step_limit.saturating_mul(4))?,
            ))
        });
        Ok(runs.map(|(plain, counted)| {
            let is_divider = |name: &str| DIVIDERS[0].contains(&name);
            let mut weights = zero_weights(self.module());
            for (function, block, offset) in counters {
                if self.unit.measured.contains(&function)
                    && !is_divider(&self.module().functions[function].name)
                {
                    weights[function][block] = counted.machine.count(code + offset);
                }
            }
            self.lean.get_or_init(|| self.unit.without_unused(&weights));
            let dividers = executable
                .functions
                .iter()
                .filter(|function| is_divider(&function.name));
            let addresses = dividers.flat_map(|function| function.addresses.clone().step_by(4));
            Profile {
                tally: plain.tally,
                workload: Workload {
                    weights,
                    threads: Some(self.launch.threads),
                    // The search proposes state only for these.
                    unsplit: match self.unit.for_apply {
                        true => Vec::new(),
                        false => self.unit.unsplit.clone(),
                    },
                    dividing: Some(addresses.map(|address| plain.machine.count(address)).sum()),
                },
            }
        }))
    }
}

/// `code` has each word, and how often it ran.
fn usage(target: &Target, code: impl Iterator<Item = (u32, u64)>) -> Vec<Usage> {
    let unused = |custom: &Custom| Usage {
        name: custom.name.clone(),
        uses: 0,
        executions: 0,
    };
    let mut usage = target.isa.customs.iter().map(unused).collect_vec();
    for (word, executions) in code {
        if let Some(Instruction::Custom { opcode, b, .. }) = Instruction::decode(word)
            && let Some(index) = target.isa.position(opcode, b)
        {
            usage[index].uses += 1;
            usage[index].executions += executions;
        }
    }
    usage
}

/// What a user must know of a run with floats on `bench`.
pub(crate) fn note_on_floats(bench: &CoreBench) -> Result<Option<String>> {
    match bench.floats {
        Floats::Native => Ok(None),
        Floats::StandIn => Ok(Some(
            "Floats ran on a behavioural stand-in for the FPU's arithmetic, with its real latencies.".into(),
        )),
        Floats::Absent | Floats::Shell => Err(Error::new(
            "the program uses floats, and Verilator cannot simulate this core's FPU",
        )
        .help("use --no-rtl")),
    }
}

/// The RTL's figures, or why the program did not finish there.
pub(crate) fn run_on(bench: &CoreBench, build: &Build) -> Result<Result<Figures, String>> {
    let run = bench.run(&Program {
        threads: build.threads,
        quiet: &build.quiet,
        ..Program::new(&build.image, MOST_CYCLES_EACH * build.steps)
    })?;
    if let Some(problem) = run.problem() {
        return Ok(Err(problem));
    }
    let observed = image::observe(&build.symbols, |address| run.word(address));
    Ok(observed
        .map_err(|error| error.headline())
        .map(|(observed, _)| Figures {
            observed,
            cycles: Some(run.cycles),
            instructions: run.instructions,
            ..build.figures.clone()
        }))
}
