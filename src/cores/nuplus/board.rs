//! The board for which nu+ is built: the Nexys 4 DDR.

use crate::synth::Part;

pub(crate) const PART: Part = Part {
    name: "xc7a100t",
    package: "xc7a100tcsg324-1",
    luts: 63_400,
    dsps: 240,
};

/// The core runs on the memory controller's clock of 50 MHz.
pub(crate) const CLOCK_PERIOD_NS: u32 = 20;
