//! 32-bit RISC-V cores that have one of three standard interfaces for custom instructions. The
//! core and the compiler stay as they are.

mod area;
mod bench;
pub(super) mod cost;
mod custom;
mod encoding;
pub(super) mod hardware;
mod header;
mod isa;
mod machine;
mod output;

use std::path::PathBuf;

use self::encoding::Encodings;
use crate::datapath::Design;
use crate::extension::{Manifest, Room};
use crate::host::{FileSet, Result};
use crate::sim::{self, Report};
use crate::synth::UnitFigures;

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
    pub(super) sources: Option<PathBuf>,
}

impl RiscV {
    pub(super) fn room(&self) -> Room {
        encoding::room(self.interface)
    }

    pub(super) fn emit(&self, design: &Design) -> Result<(FileSet, Manifest)> {
        let encodings = self.encodings(design);
        let manifest = output::manifest(design, &encodings);
        Ok((output::files(design, &encodings, &manifest)?, manifest))
    }

    pub(super) fn regression(
        &self,
        design: &Design,
        files: &FileSet,
        options: &sim::Options,
        accepted: impl FnOnce() -> Result<()>,
    ) -> Result<Report> {
        let sources = self.sources.as_deref();
        bench::regression(&self.encodings(design), files, sources, options, accepted)
    }

    pub(super) fn area(&self, design: &Design, dsps: bool) -> Result<Vec<UnitFigures>> {
        area::measure_design(design, &self.encodings(design), dsps)
    }

    fn encodings<'a>(&self, design: &'a Design) -> Encodings<'a> {
        Encodings::new(&design.extension, self.interface)
    }
}
