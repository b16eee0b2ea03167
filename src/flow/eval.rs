//! `eval`: what an instruction gives for some operands.

use std::path::PathBuf;

use itertools::Itertools;

use crate::cores::Core;
use crate::extension::config::Lanes;
use crate::extension::{Config, Operands};
use crate::host::{Error, Result};

/// One word, or one for each lane if an operand is a list or the lanes' results can differ.
pub fn eval(
    config: &Config,
    core: Option<PathBuf>,
    name: &str,
    operands: &[Lanes],
    mask: Option<u64>,
) -> Result<Vec<u32>> {
    let room = Core::new(core.or(config.core_path()), None).room()?;
    let extension = config.check(&room)?;
    let instruction = extension
        .instructions()
        .find(|each| each.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            let names = extension.instructions().map(|each| &each.name).join(", ");
            Error::new(format!(
                "{} has no instruction `{name}`",
                config.source.name()
            ))
            .help(format!("it has {names}"))
        })?;
    let given = std::array::from_fn(|index| operands.get(index));
    let mut result = Operands::new(instruction, given, room.lanes, mask)?.evaluate(instruction);
    let has_list = operands
        .iter()
        .any(|operand| matches!(operand, Lanes::Each(_)));
    if instruction.graph.is_sum() || !(has_list || instruction.graph.crosses_lanes()) {
        result.truncate(1);
    }
    Ok(result)
}
