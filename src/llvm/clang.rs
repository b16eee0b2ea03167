//! Compiling C to bitcode.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use include_dir::{Dir, include_dir};
use tempfile::{NamedTempFile, TempDir};

use super::Installation;
use crate::host::{Error, Result, cache_dir, digest, run, scratch_folder, write_file};

/// The host's own headers describe the host, not a 32-bit target.
static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/llvm/include");

const FLAGS: [&str; 11] = [
    // A distribution's own flags, such as a stack protector, are for its host.
    "--no-default-config",
    "-nostdlibinc",
    "-O2",
    "-fno-vectorize",
    "-fno-slp-vectorize",
    "-fno-discard-value-names",
    "-gline-tables-only",
    "-fno-color-diagnostics",
    "-w",
    "-emit-llvm",
    "-c",
];

/// LLVM links no modules that differ in these, though integer code does not depend on them.
const IRRELEVANT_MODULE_FLAGS: [&str; 2] = ["target-abi", "SmallDataLimit"];

pub(crate) struct Clang {
    program: PathBuf,
    target: &'static [&'static str],
    /// Holds the headers.
    folder: TempDir,
}

impl Clang {
    pub fn new(installation: &Installation, target: &'static [&'static str]) -> Result<Clang> {
        let program = installation.clang()?;
        let folder = scratch_folder()?;
        HEADERS
            .extract(folder.path())
            .map_err(Error::io("write to", folder.path()))?;
        Ok(Clang {
            program,
            target,
            folder,
        })
    }

    /// Compiles in two steps, so that `edit` can change the IR before the optimiser sees it.
    pub fn compile(
        &self,
        file: &Path,
        flags: &[String],
        edit: impl FnOnce(&[u8]) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let no_passes = ["-Xclang", "-disable-llvm-passes"].map(String::from);
        let edited = edit(&self.translate("c", file, &[flags, &no_passes].concat())?)?;
        let folder = self.folder.path();
        let between = NamedTempFile::new_in(folder).map_err(Error::io("write to", folder))?;
        std::fs::write(&between, edited).map_err(Error::io("write", between.path()))?;
        self.translate("ir", between.path(), flags)
    }

    fn translate(&self, language: &str, file: &Path, flags: &[String]) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command
            .args(FLAGS)
            .args(self.target)
            .args(flags)
            .arg("-idirafter")
            .arg(self.folder.path());
        // Clang would take a name that starts with `-` or `@` for options.
        let is_odd = file.to_string_lossy().starts_with(['-', '@']);
        command.args(["-o", "-", "-x", language]).arg(if is_odd {
            Path::new(".").join(file)
        } else {
            file.into()
        });
        let output = run(&mut command)?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr);
            return Err(Error::new(format!(
                "clang cannot compile {}:\n{}",
                file.display(),
                messages.trim_end()
            )));
        }
        Ok(output.stdout)
    }

    /// Compiles our own C, or takes what an earlier run made of it.
    pub fn compile_runtime(&self, text: &str, flags: &[String]) -> Result<Vec<u8>> {
        let installed = std::fs::metadata(&self.program)
            .and_then(|clang| clang.modified())
            .ok();
        let recipe = format!(
            "{:?}",
            (
                env!("CARGO_PKG_VERSION"),
                &self.program,
                installed,
                FLAGS,
                self.target,
                IRRELEVANT_MODULE_FLAGS,
                flags,
                text
            )
        );
        let cached = cache_dir()
            .ok()
            .map(|folder| folder.join(format!("runtime-{}.bc", digest(recipe.as_bytes()))));
        if let Some(bitcode) = cached.as_ref().and_then(|file| std::fs::read(file).ok()) {
            return Ok(bitcode);
        }
        let file = self.folder.path().join("runtime.c");
        std::fs::write(&file, text).map_err(Error::io("write", &file))?;
        let mut ir = self.translate("c", &file, &[flags, &["-S".into()]].concat())?;
        // Neither clang nor the C API can drop a module flag. Once renamed, it conflicts with none.
        for flag in IRRELEVANT_MODULE_FLAGS {
            ir = ir.replace(format!("!\"{flag}\""), format!("!\"runtime {flag}\""));
        }
        std::fs::write(&file, ir).map_err(Error::io("write", &file))?;
        let bitcode = self.translate("ir", &file, &["-O0".into()])?;
        // Without a cache that can be written, the next run is only slower.
        let _ = cached.map(|file| write_file(&file, &bitcode));
        Ok(bitcode)
    }
}
