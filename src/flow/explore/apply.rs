//! `apply`: the program's IR with each use of an instruction replaced by a call.

use std::path::Path;

use itertools::Itertools;

use super::program::wants_a_run;
use crate::explore::{Pattern, find_uses};
use crate::extension::Config;
use crate::flow::generate::generate;
use crate::host::{self, Error, Result};
use crate::llvm::{Input, Purpose};

/// Gives each instruction's name and the number of its uses.
pub fn apply(config: &Config, input: &Input, output: &Path) -> Result<Vec<(String, usize)>> {
    let sources = input.files.iter().map(AsRef::as_ref);
    for file in sources.chain([Path::new(config.source.name())]) {
        if host::resolve(file)? == host::resolve(output)? {
            return Err(Error::new(format!("{} is an input too", output.display()))
                .help("choose another name with -o"));
        }
    }
    let generated = generate(config, &Default::default())?;
    let (core, latencies) = (&generated.core, generated.manifest.latencies());
    let instructions = generated.design.extension.instructions();
    let (named, patterns): (Vec<_>, Vec<_>) = instructions
        .map(|each| {
            let pattern = Pattern::new(&each.graph, each.form, each.immediate);
            ((each.name.as_str(), &each.graph), pattern)
        })
        .unzip();

    let mut program = core.load(input, Purpose::AsWritten)?;
    // The instructions that `explore` finds in a run are those of its unrolled loops.
    if input.has_c() && wants_a_run(&program.module()) {
        program = core.load(input, Purpose::Unrolled)?;
    }
    let uses = find_uses(&program.module(), &patterns, &latencies, core.cost_model());
    let uses = program.replace(&named, uses)?;
    if input.has_c() {
        program.forget_processor();
    }
    program.write(output)?;

    let mut counts = named
        .iter()
        .map(|&(name, _)| (name.to_owned(), 0))
        .collect_vec();
    uses.iter()
        .for_each(|found| counts[found.instruction].1 += 1);
    Ok(counts)
}
