//! `apply`: the program's IR with each use of an instruction replaced by a call.

use std::path::Path;

use super::Input;
use crate::codegen::Target;
use crate::datapath::CostModel;
use crate::explore::{Pattern, find_uses};
use crate::extension::{Config, Form};
use crate::flow::generate;
use crate::host::{self, Error, Result};

pub struct Applied {
    /// Each instruction's name and the number of its uses.
    pub uses: Vec<(String, usize)>,
}

/// Writes bitcode if `output` ends in `.bc`, and otherwise text.
pub fn apply(config: &Config, input: &Input, output: &Path) -> Result<Applied> {
    for file in &input.files {
        if host::resolve(file)? == host::resolve(output)? {
            return Err(Error::new(format!("{} is an input too", output.display()))
                .help("choose another name with -o"));
        }
    }
    let design = generate::generate(config, &generate::Options::default())?.design;
    let (extension, latencies) = (&design.extension, Target::of(&design).latencies);
    let patterns = extension.instructions().map(|instruction| Pattern {
        graph: &instruction.graph,
        scalar: instruction.form != Form::Vector,
        vector: instruction.form != Form::Scalar,
        immediate: instruction.immediate,
    });
    let mut program = input.load()?;
    let uses = find_uses(
        &program.module(),
        &patterns.collect::<Vec<_>>(),
        &latencies,
        CostModel::built_in(),
    );
    let named: Vec<_> = extension
        .instructions()
        .map(|instruction| (instruction.name.as_str(), &instruction.graph))
        .collect();
    let uses = program.replace(&named, uses)?;
    if input.has_c() {
        program.forget_processor();
    }

    let is_bitcode = output
        .extension()
        .is_some_and(|extension| extension == "bc");
    host::write_file(
        output,
        &if is_bitcode {
            program.bitcode()
        } else {
            program.text().into_bytes()
        },
    )?;
    let count = |index: usize| {
        uses.iter()
            .filter(|found| found.instruction == index)
            .count()
    };
    Ok(Applied {
        uses: named
            .iter()
            .enumerate()
            .map(|(index, (name, _))| ((*name).to_owned(), count(index)))
            .collect(),
    })
}
