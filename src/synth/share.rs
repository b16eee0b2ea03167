//! What a unit takes of an FPGA.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Figures;

/// An FPGA, and what it holds.
#[derive(Serialize)]
pub struct Part {
    pub name: &'static str,
    /// Vivado's name for it, with the package and the speed grade.
    #[serde(skip)]
    pub(crate) package: &'static str,
    pub luts: u64,
    pub dsps: u64,
}

impl Part {
    pub(crate) fn share(&self, figures: &Figures) -> Share {
        Share {
            luts: figures.all_luts() as f64 / self.luts as f64,
            dsps: figures.dsps as f64 / self.dsps as f64,
        }
    }
}

/// The fractions of a part that a circuit takes.
#[derive(Serialize)]
pub(crate) struct Share {
    /// As logic and as memory.
    pub luts: f64,
    pub dsps: f64,
}

#[derive(Serialize)]
pub struct UnitFigures {
    pub name: String,
    pub latency: u32,
    /// The datapath, over all lanes.
    #[serde(flatten)]
    pub datapath: Figures,
    /// The cost model's LUTs for a generated datapath without DSP blocks.
    pub(crate) predicted_luts: Option<u64>,
    /// The other parts of the unit, by name.
    pub around: BTreeMap<&'static str, Figures>,
    /// The datapath and all that is around it.
    pub total: Figures,
    pub(crate) share: Share,
}
