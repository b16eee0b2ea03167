//! The board for which nu+ is built: the Nexys 4 DDR.

use serde::Serialize;

/// An FPGA, and what it holds.
#[derive(Serialize)]
pub struct Part {
    pub name: &'static str,
    /// Vivado's name for it, with the package and the speed grade.
    #[serde(skip)]
    pub package: &'static str,
    pub luts: u64,
    pub dsps: u64,
}

pub const PART: Part = Part {
    name: "xc7a100t",
    package: "xc7a100tcsg324-1",
    luts: 63_400,
    dsps: 240,
};

/// The core runs on the memory controller's clock of 50 MHz.
pub const CLOCK_PERIOD_NS: u32 = 20;
