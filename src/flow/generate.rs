//! `gen`: from a config and a core to the output folder.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::datapath::{self, CostModel};
use crate::emit::manifest::{Manifest, check_opcodes_stay};
use crate::emit::{self, Design};
use crate::extension::{Config, Room};
use crate::host::{Changes, Error, FileSet, OutputFolder, Problems, Result};
use crate::patch;
use crate::target::{Core, tree};

const DEFAULT_OUTPUT: &str = "rtl-out";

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
    keep_out_of_sources(&core, folder.path())?;
    let extension = config.check(&Room::of(&core))?;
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

    let core = patch::patched_core(&design, emit::unit::all_files(&design)?)?;
    let mut files: FileSet = core
        .iter()
        .map(|(path, content)| (format!("core/{path}"), content.clone()))
        .collect();
    files.insert(
        "core.patch".to_owned(),
        patch::unified_diff(&design.core.files_as_found, &core),
    );
    files.insert(
        "files.f".to_owned(),
        emit::file_list::render(&core, &design.core.top.module)?.into_bytes(),
    );
    Ok(Generated {
        manifest: Manifest::of(&design),
        design,
        core,
        files,
        folder,
    })
}

impl Generated {
    pub fn write(&self, force: bool) -> Result<Changes> {
        self.check_opcodes()?;
        self.folder
            .write(&self.files, self.manifest.to_facts(), force)
    }

    /// What `write` would change.
    pub fn drift(&self) -> Result<Changes> {
        self.folder.drift(&self.files, self.manifest.to_facts())
    }

    fn check_opcodes(&self) -> Result<()> {
        let shown = self
            .folder
            .path()
            .join(tree::MANIFEST)
            .display()
            .to_string();
        check_opcodes_stay(
            &self.design.extension,
            self.folder.recorded_facts()?,
            &shown,
        )
    }
}

/// Output among the sources would be compiled with them, and sources in `core/` overwritten.
fn keep_out_of_sources(core: &Core, out: &Path) -> Result<()> {
    let (Some(root), Some(sources)) = (&core.root, &core.sources) else {
        return Ok(());
    };
    let resolved = crate::host::resolve(out)?;
    let is_the_root = resolved == crate::host::resolve(root)?;
    let holds_core_files = core
        .files
        .keys()
        .filter_map(|file| root.join(file).parent()?.canonicalize().ok())
        .any(|folder| folder == resolved);
    if is_the_root
        || holds_core_files
        || resolved.starts_with(sources)
        || sources.starts_with(resolved.join("core"))
    {
        return Err(Error::new(format!(
            "the output folder {} is among the core's sources, {}",
            out.display(),
            sources.display()
        ))
        .help("choose a folder outside them with --out"));
    }
    Ok(())
}
