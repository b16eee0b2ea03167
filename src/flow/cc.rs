//! `cc`: a program, or a part of one, compiled for a core with an extension.

use std::path::{Path, PathBuf};

use super::generate::{Options, design, with_header};
use crate::cores::Core;
use crate::extension::{Config, Extension};
use crate::host::{self, Error, Result};
use crate::llvm::{Input, Installation, Purpose};
use crate::sim::Usage;

/// How far to go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Product {
    /// What clang prints: preprocessed source, rules for make, or IR.
    Text,
    Object,
    Image,
}

pub(crate) struct Compiler<'a> {
    config: &'a Config,
    core: Core,
    extension: Extension,
    header: String,
    latencies: Vec<u32>,
}

/// The files of a compilation, which are not written yet.
#[derive(Default)]
pub(crate) struct Compiled {
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub usage: Vec<Usage>,
}

impl<'a> Compiler<'a> {
    pub fn new(config: &'a Config, options: &Options) -> Result<Self> {
        let core = options.core_for(config)?;
        // Loading libLLVM takes as long as reading the core. Its error shows when it is needed.
        let (design, _) = rayon::join(
            || design(config, &core, Default::default()),
            || Installation::get().is_ok(),
        );
        let design = design?;
        let (header, latencies) = core.interface(&design)?;
        Ok(Compiler {
            config,
            core,
            extension: design.extension,
            header,
            latencies,
        })
    }

    pub fn compile(&self, input: &Input, product: Product, output: &Path) -> Result<Compiled> {
        let (core, input) = (&self.core, with_header(input, self.header.as_bytes(), true));
        let input = core.with_substitutes(&input, &self.extension)?;
        let single = |content| Compiled {
            files: vec![(output.into(), content)],
            usage: Vec::new(),
        };
        let purpose = match product {
            Product::Text => return core.preprocess(&input).map(single),
            Product::Object => Purpose::Object,
            Product::Image if !core.links_images() => {
                return Err(Error::new("for RISC-V, cc makes only object files").help(
                    "pass -c, and link with your SoC's own start-up code and linker script",
                ));
            }
            Product::Image => Purpose::Image,
        };
        let program = core.prepare(&core.load(&input, purpose)?, &input, purpose)?;
        let (files, usage) =
            core.compile(&program, Some((&self.extension, self.latencies.clone())))?;
        let is_hex = output.extension().is_some_and(|ending| ending == "hex");
        let stem = if is_hex {
            &output.with_extension("")
        } else {
            output
        };
        let is_stream = output == "-" || output.metadata().is_ok_and(|entry| !entry.is_file());
        let named = |(suffix, content)| match suffix {
            "" => Some((output.into(), content)),
            _ if is_stream => None,
            _ => Some((
                [stem.as_os_str(), format!("{suffix}.hex").as_ref()]
                    .join("".as_ref())
                    .into(),
                content,
            )),
        };
        Ok(Compiled {
            files: files.into_iter().filter_map(named).collect(),
            usage,
        })
    }

    /// Writes all files, unless one is among the `sources` or the config's files.
    pub fn write(&self, files: &[(PathBuf, Vec<u8>)], sources: &[PathBuf]) -> Result<()> {
        for (output, _) in files {
            refuse_overwriting(self.config, sources, output)?;
        }
        files
            .iter()
            .try_for_each(|(path, content)| host::write_file(path, content))
    }
}

pub(super) fn refuse_overwriting(
    config: &Config,
    sources: &[PathBuf],
    output: &Path,
) -> Result<()> {
    for file in sources.iter().cloned().chain(config.files()) {
        if host::resolve(&file)? == host::resolve(output)? {
            return Err(Error::new(format!("{} is an input too", output.display()))
                .help("choose another name with -o"));
        }
    }
    Ok(())
}
