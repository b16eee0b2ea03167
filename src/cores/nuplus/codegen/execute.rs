//! Running a program on the simulator, and its profile.

use super::data::{EXTRA_ARGUMENTS, MEMORY_BYTES};
use super::runtime::DIVIDERS;
use super::{Executable, Target, build};
use crate::cores::nuplus::isa::{Cause, Fault, Instruction, Machine, Observer, Reg, Shape, Thread};
use crate::explore::weights::{Profile, Workload, zero_weights};
use crate::host::{Error, Result};
use crate::llvm::ir::Module;

/// A finished run.
pub(crate) struct Execution<'a> {
    /// What `main` returned.
    pub result: i32,
    pub instructions: u64,
    pub machine: Machine<'a>,
}

/// Notes the faults that the core itself lets pass.
struct Watch {
    /// Signed, because the pointer may fall below zero.
    lowest_stack: i32,
    /// The address of the first instruction that went through a null pointer.
    null_access: Option<u32>,
}

impl Observer for Watch {
    #[inline]
    fn before(&mut self, thread: &Thread, instruction: Instruction) {
        if let Instruction::Load { base, offset, .. } | Instruction::Store { base, offset, .. } =
            instruction
        {
            // The pointer is zero until the start-up code sets it.
            if let pointer @ 1.. = thread.read(Reg::SP, 0) {
                self.lowest_stack = self.lowest_stack.min(pointer as i32);
            }
            if thread.read(base, 0).wrapping_add_signed(offset.into()) < EXTRA_ARGUMENTS.start {
                self.null_access.get_or_insert(thread.pc);
            }
        }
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
        let mut watch = Watch {
            lowest_stack: i32::MAX,
            null_access: None,
        };
        let outcome = machine.run_observed(1, step_limit, &mut watch);
        // A function that calls none may use 256 bytes below the pointer.
        if watch.lowest_stack < self.image.bytes.len() as i32 + 256 {
            return Err(
                Error::new("the program's stack ran into its code and data").help(format!(
                    "it recurses without end, or needs more than the {} MiB of memory",
                    MEMORY_BYTES >> 20
                )),
            );
        }
        if let Some(pc) = watch.null_access {
            let message = format!("the program went through a null pointer {}", self.place(pc));
            return Err(Error::new(message));
        }
        outcome.map_err(|fault| self.explain(&fault))?;
        Ok(Execution {
            result: machine.word(self.result_address()) as i32,
            instructions: machine.retired(),
            machine,
        })
    }

    fn place(&self, pc: u32) -> String {
        self.function_at(pc).map_or_else(
            || format!("at {pc:#x}"),
            |function| format!("in `{}`", function.name),
        )
    }

    fn explain(&self, fault: &Fault) -> Error {
        let place = self.place(fault.pc);
        match fault.cause {
            Cause::StepLimit(limit) => Error::new(format!(
                "the program has not ended after {limit} instructions; it is {place}"
            ))
            .help("make `main` return, or give it less work"),
            Cause::Undefined(0) if self.code().contains(&fault.pc) => Error::new(format!(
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
    let run = |counted, step_limit| {
        let executable = build(module, &target, counted)?;
        Ok::<_, Error>((executable.execute(&target, step_limit)?, executable))
    };
    let (plain, executable) = run(false, step_limit)?;
    let (counted, instrumented) = run(true, step_limit.saturating_mul(4))?;

    let is_divider = |name: &str| DIVIDERS[0].contains(&name);
    let mut weights = zero_weights(module);
    for &(function, block, address) in &instrumented.counters {
        if !is_divider(&module.functions[function].name) {
            weights[function][block] = counted.machine.count(address);
        }
    }
    let dividing = executable
        .functions
        .into_iter()
        .filter(|function| is_divider(&function.name))
        .flat_map(|function| function.addresses.step_by(4))
        .map(|address| plain.machine.count(address))
        .sum();
    Ok(Profile {
        instructions: plain.instructions,
        workload: Workload {
            weights,
            dividing: Some(dividing),
        },
    })
}
