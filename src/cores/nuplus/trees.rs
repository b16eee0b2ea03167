//! A user's nu+ core and toolchain, each read when it is first needed.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::BoundDesign;
use super::output::patched_sources;
use super::room::room;
use super::tree::Tree;
use super::tree::toolchain::Toolchain;
use crate::datapath::Design;
use crate::extension::Room;
use crate::host::{Error, FileSet, Result};

pub struct Trees {
    core_folder: Option<PathBuf>,
    toolchain_folder: Option<PathBuf>,
    core: OnceLock<Result<Arc<Tree>>>,
    toolchain: OnceLock<Result<Option<Toolchain>>>,
}

/// A core with a design in it.
pub struct Patched {
    pub design: BoundDesign,
    /// By their paths in the core.
    pub sources: FileSet,
}

impl Trees {
    /// Without a `core_folder`, the reference core.
    pub fn new(core_folder: Option<PathBuf>, toolchain_folder: Option<PathBuf>) -> Self {
        Self {
            core_folder,
            toolchain_folder,
            core: OnceLock::new(),
            toolchain: OnceLock::new(),
        }
    }

    pub fn core(&self) -> Result<Arc<Tree>> {
        let read = || {
            self.core_folder
                .as_deref()
                .map_or_else(Tree::reference, Tree::read)
        };
        self.core.get_or_init(|| read().map(Arc::new)).clone()
    }

    pub fn toolchain(&self) -> Result<Option<&Toolchain>> {
        let read = || {
            self.toolchain_folder
                .as_deref()
                .map(Toolchain::read)
                .transpose()
        };
        let toolchain = self.toolchain.get_or_init(read).as_ref();
        toolchain.map(Option::as_ref).map_err(Error::clone)
    }

    pub fn room(&self) -> Result<Room> {
        Ok(room(&*self.core()?, self.toolchain()?))
    }

    pub(crate) fn bind(&self, design: &Design) -> Result<BoundDesign> {
        Ok(BoundDesign::new(design, self.core()?))
    }

    /// `files` is the output folder of `design`.
    pub fn patched(&self, design: &Design, files: &FileSet) -> Result<Patched> {
        Ok(Patched {
            design: self.bind(design)?,
            sources: patched_sources(files),
        })
    }

    /// Each folder of sources, with the name of its tree and the folder that the user named.
    pub(crate) fn source_folders(&self) -> Result<Vec<(&'static str, PathBuf, PathBuf)>> {
        let core = self.core()?;
        let of_core = (core.sources.iter().zip(core.root.iter().cycle()))
            .map(|(sources, root)| ("core", sources.clone(), root.clone()));
        let of_toolchain = (self.toolchain()?.into_iter().flat_map(|own| &own.sources))
            .map(|sources| ("toolchain", sources.clone(), sources.clone()));
        Ok(of_core.chain(of_toolchain).collect())
    }
}

impl From<Tree> for Trees {
    fn from(core: Tree) -> Self {
        Self {
            core: Ok(Arc::new(core)).into(),
            ..Self::new(None, None)
        }
    }
}
