//! `synth`: generate, then hand the units to Yosys.

use super::generate::{self, Generated, Options};
use crate::datapath::{self, CostModel};
use crate::extension::Config;
use crate::host::{Result, Tool};
use crate::synth::{Part, UnitFigures};

pub(crate) struct Synthesis {
    pub yosys: String,
    pub units: Vec<UnitFigures>,
    pub part: &'static Part,
    /// For the depth of the stock core.
    pub model: &'static CostModel,
}

pub(crate) fn synth(
    config: &Config,
    options: &Options,
    hardware: datapath::Options,
    dsps: bool,
) -> Result<Synthesis> {
    let generated = generate::generate_with(config, options.core_for(config)?, options, hardware)?;
    let yosys = Tool::YOSYS.version()?;
    // The baseline without sharing is only for comparison, so it never replaces the output folder.
    if hardware.share {
        generated.write(options.force)?;
    }
    let Generated { core, design, .. } = generated;
    Ok(Synthesis {
        yosys,
        units: core.area(&design, dsps)?,
        part: core.part(),
        model: core.cost_model(),
    })
}
