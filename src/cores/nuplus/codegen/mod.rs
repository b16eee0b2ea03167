//! A nu+ code generator for integer C, so that an extension's gain can be measured.
//!
//! LLVM optimises the program with [`options`], [`prepare`] makes the IR fit the core, and [`compile`]
//! covers it with the custom instructions and makes a memory image. The build without an extension
//! differs in nothing but the covering.

mod alias;
mod allocate;
mod balance;
mod data;
mod execute;
mod expand;
mod frame;
mod layout;
mod legalize;
mod line;
mod link;
mod lower;
mod mir;
mod reach;
mod runtime;
mod schedule;
mod tidy;

use rayon::prelude::*;

use super::cost::COST_MODEL;
use super::isa::Isa;
use crate::explore::{self, Pattern};
use crate::extension::Extension;
use crate::host::{Error, Result};
use crate::llvm::intrinsics::INTRINSIC_PREFIX;
use crate::llvm::ir::{Function, Module, Symbol};
use crate::llvm::{Options, Purpose};
pub use execute::profile;
pub(crate) use link::Executable;
use runtime::Runtime;

const INTEGER_CODE_ONLY: &str =
    "the code generator takes integer C of up to 64 bits, and vectors of it";

const MAKE_IR: &str = "pass the C file, or make the IR with `clang --target=riscv32`";

/// RISC-V stands in for the core: little-endian, with 32-bit registers and nothing narrower.
/// `char` is signed, as on the machines where most C is tried out.
const STAND_IN: [&str; 2] = ["--target=riscv32-unknown-elf", "-fsigned-char"];
const LLVM_FLAGS: [&str; 3] = [
    // A taken branch costs 8 cycles, so loops of a known length are unrolled further than usual.
    "-unroll-allow-partial",
    "-unroll-partial-threshold=300",
    // The closed form of a 64-bit sum over a loop takes slow products of 65 bits and more.
    "-replexitval=never",
];
/// What LLVM's own back ends do before they select instructions.
const BACK_END_PASSES: &str = "function(loop(loop-reduce),early-cse,simplifycfg)";

/// The core to compile for.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub isa: Isa,
    /// The latency of each custom instruction's unit.
    pub latencies: Vec<u32>,
    pub lanes: usize,
}

impl Target {
    /// `latencies` has that of each instruction's unit.
    pub fn of(extension: &Extension, latencies: Vec<u32>, lanes: usize) -> Target {
        Target {
            isa: Isa::of(extension),
            latencies,
            lanes,
        }
    }

    fn patterns(&self) -> Vec<Pattern<'_>> {
        let customs = self.isa.customs.iter();
        customs
            .map(|custom| Pattern::new(&custom.graph, custom.built_for, custom.immediate))
            .collect()
    }

    pub fn stock(lanes: usize) -> Target {
        Target {
            isa: Isa::default(),
            latencies: Vec::new(),
            lanes,
        }
    }
}

/// A construct that cannot be compiled, and its source line or 0.
struct Refusal {
    construct: String,
    line: u32,
}

impl Refusal {
    fn within(self, function: &Function) -> Error {
        let line = if self.line == 0 {
            String::new()
        } else {
            format!(", line {}", self.line)
        };
        Error::new(format!(
            "cannot compile `{}`{line}: {}",
            function.name, self.construct
        ))
        .help(INTEGER_CODE_ONLY)
    }
}

/// How a program is compiled and optimised for `purpose`.
pub fn options(purpose: Purpose) -> Options {
    let unrolling = LLVM_FLAGS.iter().flat_map(|flag| ["-mllvm", flag]);
    let unrolling = unrolling.filter(|_| purpose != Purpose::AsWritten);
    Options {
        target: &STAND_IN,
        optimisation: unrolling.map(String::from).collect(),
        passes: (purpose == Purpose::ToRun).then_some(BACK_END_PASSES),
        runtime: (purpose == Purpose::ToRun).then_some(runtime::SOURCE),
    }
}

/// Splits the values of a program until they fit the registers, and empties the functions that
/// `main` does not need.
pub fn prepare(module: &mut Module, lanes: usize) -> Result<()> {
    if module.pointer_bits != 32 {
        return Err(Error::new(format!(
            "the IR has pointers of {} bits, and nu+ has 32",
            module.pointer_bits
        ))
        .help(MAKE_IR));
    }
    let mut globals = module.globals.iter();
    if globals.any(|global| global.name == "llvm.global_ctors") {
        return Err(
            Error::new("the program has a constructor, which would not run")
                .help("call the function from `main`"),
        );
    }
    let runtime = Runtime::find(module)?;
    let mut context = legalize::Context {
        lanes: lanes as u32,
        runtime: runtime.clone(),
        aggregates: std::mem::take(&mut module.aggregates),
        named_parameters: module
            .functions
            .iter()
            .map(|function| function.variadic.then_some(function.params.len()))
            .collect(),
    };
    let needed = reach::reach(module, &runtime, |module, index| {
        let function = &module.functions[index];
        if function.variadic && module.foreign_varargs {
            return Err(Error::new(format!(
                "`{}` is variadic, and reads its arguments as another target passes them",
                function.name
            ))
            .help(MAKE_IR));
        }
        module.functions[index] = legalize::legalize(module, &mut context, function)
            .map_err(|refusal| refusal.within(function))?;
        Ok(())
    });
    module.aggregates = context.aggregates;
    let needed: rustc_hash::FxHashSet<Symbol> = needed?.into_iter().collect();
    for (index, function) in module.functions.iter_mut().enumerate() {
        if !needed.contains(&Symbol::Function(index)) {
            function.blocks.clear();
        }
        balance::balance(function, &[]);
    }
    Ok(())
}

/// Compiles a prepared module, with the target's custom instructions wherever they gain.
pub fn compile(module: &Module, target: &Target) -> Result<Executable> {
    build(module, target, false)
}

fn build(module: &Module, target: &Target, counted: bool) -> Result<Executable> {
    // Covering may swallow the address arithmetic that shows what a load or store accesses.
    let objects = alias::accessed_objects(module);
    let mut module = module.clone();
    let patterns = target.patterns();
    explore::replace_uses(&mut module, &patterns, &target.latencies, &COST_MODEL);
    for function in &mut module.functions {
        balance::balance(function, &target.latencies);
    }

    let runtime = Runtime::find(&module)?;
    let symbols = reach::reach(&mut module, &runtime, |_, _| Ok(()))?;
    let mut data = data::Data::new(&module, &symbols)?;
    let mut lowered = Vec::new();
    for &symbol in &symbols {
        if let (Symbol::Function(index), None) = (symbol, data.address(symbol)) {
            let function = &module.functions[index];
            let job = lower::Job {
                module: &module,
                target,
                runtime: &runtime,
                function,
                objects: &objects[index],
                counted,
            };
            let code = lower::lower(&job, &mut data).map_err(|refusal| refusal.within(function))?;
            lowered.push((index, code));
        }
    }
    let finish = |(index, mut function): (usize, mir::Function)| {
        let cfg = function.cfg();
        tidy::tidy(&mut function, &cfg);
        schedule::schedule_virtual(&mut function, &cfg, target);
        let allocation = allocate::allocate(&function, &cfg).map_err(|cause| {
            let name = &module.functions[index].name;
            Error::new(format!(
                "cannot allocate the registers of `{name}`: {cause}"
            ))
        })?;
        let blocks = expand::expand(&function, &allocation, target);
        Ok((index, layout::lay_out(blocks, &cfg)))
    };
    let functions = lowered.into_par_iter().map(finish).collect::<Result<_>>()?;
    link::link(&module, &symbols, data, functions)
}
