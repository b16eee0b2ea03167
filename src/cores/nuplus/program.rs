//! Runs a compiled program: on the instruction-set simulator, and then on the RTL.

use super::bench::{CoreBench, Program};
use super::codegen::{self, Target};
use super::isa::{Custom, Instruction};
use crate::host::Result;
use crate::llvm::ir::Module;
use crate::sim::{Build, Figures, Usage};

/// No instruction takes this many cycles, with a miss or a divider.
const MOST_CYCLES_EACH: u64 = 256;

pub fn build(module: &Module, target: &Target, step_limit: u64) -> Result<Build> {
    let executable = codegen::compile(module, target)?;
    let execution = executable.execute(target, step_limit)?;
    let count = |address| execution.machine.count(address);
    let unused = |custom: &Custom| Usage {
        name: custom.name.clone(),
        uses: 0,
        executions: 0,
    };
    let mut custom: Vec<Usage> = target.isa.customs.iter().map(unused).collect();
    for address in executable.code().step_by(4) {
        if let Some(Instruction::Custom { opcode, b, .. }) = executable.instruction_at(address)
            && let Some(index) = target.isa.position(opcode, b)
        {
            custom[index].uses += 1;
            custom[index].executions += count(address);
        }
    }
    let listing = executable.listing(&target.isa, |address| format!("x{}", count(address)));
    Ok(Build {
        figures: Figures {
            result: execution.result,
            cycles: None,
            instructions: execution.instructions,
            code_bytes: executable.code().len(),
        },
        custom,
        files: [("s", listing), ("hex", executable.hex())],
        result_address: executable.result_address(),
        image: executable.image.bytes,
    })
}

/// The RTL's figures, or why the program did not finish there.
pub(crate) fn run_on(bench: &CoreBench, build: &Build) -> Result<Result<Figures, String>> {
    let cycle_limit = MOST_CYCLES_EACH * build.figures.instructions;
    let run = bench.run(&Program::new(&build.image, cycle_limit))?;
    let figures = Figures {
        result: run.word(build.result_address) as i32,
        cycles: Some(run.cycles),
        instructions: run.instructions,
        ..build.figures
    };
    Ok(run.problem().map_or(Ok(figures), Err))
}
