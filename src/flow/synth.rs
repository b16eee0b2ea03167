//! `synth`: generate, then hand the units to Yosys.

use super::generate::{self, Options};
use crate::datapath;
use crate::emit::Design;
use crate::extension::Config;
use crate::host::{Result, Tool};
use crate::synth::{self, UnitFigures};

pub struct Synthesis {
    pub yosys: String,
    pub units: Vec<UnitFigures>,
}

/// The design, and Yosys's version. The baseline without sharing is only for comparison, so it
/// never replaces the output folder.
pub(super) fn prepare(
    config: &Config,
    options: &Options,
    hardware: datapath::Options,
) -> Result<(Design, String)> {
    let generated = generate::generate_with(
        config,
        generate::read_core(config, options)?,
        options,
        hardware,
    )?;
    let yosys = Tool::YOSYS.version()?;
    if hardware.share {
        generated.write(options.force)?;
    }
    Ok((generated.design, yosys))
}

pub fn synth(
    config: &Config,
    options: &Options,
    hardware: datapath::Options,
    dsps: bool,
) -> Result<Synthesis> {
    let (design, yosys) = prepare(config, options, hardware)?;
    let units = synth::measure_design(&design, dsps)?;
    Ok(Synthesis { yosys, units })
}
