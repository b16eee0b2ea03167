//! 32-bit RISC-V cores that have one of three standard interfaces for custom instructions. The
//! core and the compiler stay as they are.

pub(super) mod cost;
mod encoding;

use std::path::PathBuf;

use crate::extension::Room;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interface {
    Cfu,
    Pcpi,
    CvXIf,
}

impl Interface {
    /// As `--target` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cfu => "cfu",
            Self::Pcpi => "pcpi",
            Self::CvXIf => "cv-x-if",
        }
    }
}

pub struct RiscV {
    pub(super) interface: Interface,
    /// The core's Verilog file or folder. Only a simulation reads it.
    #[expect(dead_code)]
    pub(super) sources: Option<PathBuf>,
}

impl RiscV {
    pub(super) fn room(&self) -> Room {
        encoding::room(self.interface)
    }
}
