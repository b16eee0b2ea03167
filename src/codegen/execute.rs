//! Running a program on the simulator, and its profile.

use itertools::Itertools;

use super::data::MEMORY_BYTES;
use super::runtime::DIVIDERS;
use super::{Executable, Target, build};
use crate::host::{Error, Result};
use crate::isa::{Cause, Fault, Instruction, Machine, Observer, Reg, Shape, Thread};
use crate::llvm::ir::Module;

/// After this many instructions a program is taken never to end.
pub const DEFAULT_STEP_LIMIT: u64 = 500_000_000;

/// A finished run.
pub struct Execution<'a> {
    /// What `main` returned.
    pub result: i32,
    pub instructions: u64,
    pub machine: Machine<'a>,
}

/// Where a program spends its instructions on the stock core.
pub struct Profile {
    pub result: i32,
    pub instructions: u64,
    /// Executions by function and block of the prepared module. The library's word dividers have
    /// none, because their work belongs to the divisions that call them.
    pub blocks: Vec<Vec<u64>>,
    /// Each function that ran and the instructions retired in it, most first.
    pub functions: Vec<(String, u64)>,
}

struct LowestStack(u32);

impl Observer for LowestStack {
    #[inline]
    fn after(&mut self, thread: &Thread, _: u32, _: Instruction) {
        // The pointer is zero until the start-up code sets it.
        self.0 = self.0.min(thread.read(Reg::SP, 0).wrapping_sub(1));
    }
}

impl Executable {
    pub fn execute<'a>(&self, target: &'a Target, step_limit: u64) -> Result<Execution<'a>> {
        let shape = Shape {
            threads: 1,
            lanes: target.lanes,
            memory_bytes: MEMORY_BYTES as usize,
        };
        let mut machine = Machine::new(&target.isa, shape, &self.image.bytes);
        let mut stack = LowestStack(u32::MAX);
        let outcome = machine.run_observed(1, step_limit, &mut stack);
        // A function that calls none may use 256 bytes below the pointer.
        if (stack.0 as usize) < self.image.bytes.len() + 256 {
            return Err(
                Error::new("the program's stack ran into its code and data").help(format!(
                    "it recurses without end, or needs more than the {} MiB of memory",
                    MEMORY_BYTES >> 20
                )),
            );
        }
        outcome.map_err(|fault| self.explain(&fault))?;
        Ok(Execution {
            result: machine.word(self.result_address()) as i32,
            instructions: machine.retired(),
            machine,
        })
    }

    fn explain(&self, fault: &Fault) -> Error {
        let function = self.function_at(fault.pc);
        let place = function.map_or_else(
            || format!("at {:#x}", fault.pc),
            |function| format!("in `{}`", function.name),
        );
        match fault.cause {
            Cause::StepLimit(limit) => Error::new(format!(
                "the program has not ended after {limit} instructions; it is {place}"
            ))
            .help("make `main` return, or give it less work"),
            Cause::Undefined(0) if function.is_some() => Error::new(format!(
                "the program aborted or reached undefined behaviour {place}"
            )),
            Cause::Undefined(_) => {
                Error::new(format!("the program jumped outside its code, {place}"))
            }
            ref cause => Error::new(format!("the program stopped {place}: {cause}")),
        }
    }
}

/// Runs a prepared module on the simulator, without an extension.
pub fn profile(module: &Module, lanes: usize, step_limit: u64) -> Result<Profile> {
    let target = Target::stock(lanes);
    // The counters get in the way of the layout, so the totals come from a build without them.
    let run = |counted| {
        let executable = build(module, &target, counted)?;
        let execution = executable.execute(
            &target,
            if counted {
                step_limit.saturating_mul(4)
            } else {
                step_limit
            },
        );
        Ok::<_, Error>((execution?, executable))
    };
    let (plain, executable) = run(false)?;
    let (counted, instrumented) = run(true)?;

    let mut blocks = module
        .functions
        .iter()
        .map(|function| vec![0; function.blocks.len()])
        .collect_vec();
    for &(function, block, address) in &instrumented.counters {
        if !DIVIDERS[0].contains(&&*module.functions[function].name) {
            blocks[function][block] = counted.machine.count(address);
        }
    }
    let functions = executable.functions.into_iter().map(|function| {
        (
            function.name,
            function
                .addresses
                .step_by(4)
                .map(|address| plain.machine.count(address))
                .sum(),
        )
    });
    let functions = functions
        .filter(|&(_, retired)| retired > 0)
        .sorted_by_key(|&(_, retired)| std::cmp::Reverse(retired))
        .collect();
    Ok(Profile {
        result: plain.result,
        instructions: plain.instructions,
        blocks,
        functions,
    })
}
