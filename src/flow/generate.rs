//! `gen`: from a config and a core to the output folder.

mod folder;
pub(super) mod history;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::datapath::{self, CostModel};
use crate::emit::manifest::Manifest;
use crate::emit::{self, Design};
use crate::extension::{Config, History, Room};
use crate::host::{FileSet, OutputFolder, Problems, Result};
use crate::patch;
use crate::target::hierarchy::System;
use crate::target::toolchain::Toolchain;
use crate::target::{Core, tree};

pub use folder::{Written, histories};

const DEFAULT_OUTPUT: &str = "rtl-out";
const TOOLCHAIN_PATCH: &str = "toolchain.patch";

/// What every command that generates is told. A folder given here overrides the config's.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub core: Option<PathBuf>,
    pub toolchain: Option<PathBuf>,
    pub out: Option<PathBuf>,
    pub force: bool,
}

impl Options {
    /// The output folder of a config or program called `name`.
    pub fn out_for(&self, name: &str) -> PathBuf {
        self.out
            .clone()
            .unwrap_or_else(|| Path::new(DEFAULT_OUTPUT).join(name))
    }
}

/// Everything that belongs in an output folder. Nothing is written yet.
pub struct Generated {
    pub design: Design,
    /// The patched sources, by their paths in the core.
    pub core: FileSet,
    /// The whole output folder.
    pub files: FileSet,
    pub manifest: Manifest,
    pub folder: OutputFolder,
    /// What an earlier patch of the core records.
    core_history: History,
}

/// The user's config, or the example.
pub fn read_config(path: Option<&Path>) -> Result<Config> {
    path.map_or_else(Config::example, Config::read)
}

pub fn read_core(config: &Config, options: &Options) -> Result<Core> {
    options
        .core
        .clone()
        .or(config.core_path())
        .map_or_else(Core::reference, |path| Core::read(&path))
}

pub fn generate(config: &Config, options: &Options) -> Result<Generated> {
    generate_with(
        config,
        read_core(config, options)?,
        options,
        datapath::Options::default(),
    )
}

pub fn generate_with(
    config: &Config,
    core: Core,
    options: &Options,
    hardware: datapath::Options,
) -> Result<Generated> {
    let folder = OutputFolder::new(options.out_for(&config.name), tree::MANIFEST);
    let toolchain = options.toolchain.clone().or(config.toolchain_path());
    let toolchain = toolchain.map(|path| Toolchain::read(&path)).transpose()?;
    folder::keep_out_of_sources(&core, toolchain.as_ref(), folder.path())?;
    let extension = config.check(&Room::of(&core).beside(toolchain.as_ref()))?;
    let core_history = history::of_core(&core)?;
    let model = CostModel::built_in();
    let built: Vec<_> = extension
        .units
        .par_iter()
        .map(|unit| datapath::build(unit, core.lanes, model, hardware))
        .collect();
    let mut problems = Problems::default();
    let datapaths = built
        .into_iter()
        .filter_map(|datapath| problems.check(datapath))
        .collect();
    problems.into_result()?;
    let design = Design::new(extension, core, datapaths);

    let mut core = patch::patched_core(&design, emit::unit::all_files(&design)?)?;
    core.extend([history::file_for(
        &design.core,
        &core_history,
        &design.extension,
    )]);
    let mut files: FileSet = core
        .iter()
        .map(|(path, content)| (format!("core/{path}"), content.clone()))
        .collect();
    files.insert(
        "core.patch".to_owned(),
        patch::unified_diff(&design.core.files_as_found, &core),
    );
    let (extension, lanes) = (&design.extension, design.core.lanes);
    if let Some(toolchain) = &toolchain {
        files.insert(
            TOOLCHAIN_PATCH.to_owned(),
            patch::toolchain::patch(toolchain, extension, lanes)?,
        );
    }
    let system = System::of(&core, &design.core.top.module)?;
    for (name, text) in [
        ("files.f", emit::file_list::render(&system)),
        (
            "vivado.tcl",
            emit::vivado::script(&core, &design.core, &system),
        ),
        ("isa.md", emit::isa_doc::render(&design)),
        (
            "include/misoforge.h",
            emit::header::render(extension, lanes),
        ),
    ] {
        files.insert(name.to_owned(), text?.into_bytes());
    }
    Ok(Generated {
        manifest: Manifest::of(&design, toolchain.is_some()),
        design,
        core,
        files,
        folder,
        core_history,
    })
}
