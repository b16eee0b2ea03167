//! `apply`: the program's IR with each use of an instruction replaced by a call.

use std::path::Path;

use itertools::Itertools;

use super::program::wants_a_run;
use crate::explore::{Pattern, find_uses};
use crate::extension::Config;
use crate::flow::cc::refuse_overwriting;
use crate::flow::generate::{Options, generate};
use crate::host::Result;
use crate::llvm::intrinsics::called_intrinsics;
use crate::llvm::{Input, Purpose};

/// Gives each instruction's name and the number of its uses.
pub fn apply(
    config: &Config,
    options: &Options,
    input: &Input,
    output: &Path,
) -> Result<Vec<(String, usize)>> {
    refuse_overwriting(config, &input.files, output)?;
    let generated = generate(config, options)?;
    let (core, latencies) = (&generated.core, generated.manifest.latencies());
    let instructions = generated.design.extension.instructions();
    let (named, patterns): (Vec<_>, Vec<_>) = instructions
        .map(|each| ((each.name.as_str(), &each.graph), Pattern::of(each)))
        .unzip();

    let input = &core.with_substitutes(input, &generated.design.extension)?;
    // Whether the state needs guards depends on how the core lowers it.
    let unguarded = &Input {
        state_start: None,
        ..input.clone()
    };
    let mut program = core.load(unguarded, Purpose::AsWritten)?;
    // The instructions that `explore` finds in a run are those of its unrolled loops.
    if input.has_source() && wants_a_run(&program.module()) {
        program = core.load(unguarded, Purpose::Unrolled)?;
    }
    let uses = find_uses(&program.module(), &patterns, &latencies, core.cost_model());
    let uses = program.replace(&named, uses)?;
    let module = program.module();
    core.lower(&mut program, &generated.design.extension, input)?;
    if input.has_source() {
        program.forget_processor();
    }
    program.write(output)?;

    let calls = called_intrinsics(&module).counts();
    let mut counts = named
        .iter()
        .map(|&(name, _)| (name.to_owned(), calls.get(name).copied().unwrap_or(0)))
        .collect_vec();
    uses.iter()
        .for_each(|found| counts[found.instruction].1 += 1);
    Ok(counts)
}
