//! Compiling C to bitcode.

use std::path::{Path, PathBuf};
use std::process::Command;

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

use super::Installation;
use crate::host::{Error, Result, run};

/// The host's own headers describe the host, not a 32-bit target.
static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/llvm/include");

/// RISC-V stands in for the core: little-endian, with 32-bit registers and nothing narrower.
/// `char` is signed, as on the machines where most C is tried out.
const FLAGS: [&str; 12] = [
    "--target=riscv32-unknown-elf",
    "-fsigned-char",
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

pub struct Clang {
    program: PathBuf,
    /// Holds the headers.
    folder: TempDir,
}

impl Clang {
    pub fn new(installation: &Installation) -> Result<Clang> {
        let program = installation.clang()?;
        let folder =
            TempDir::new().map_err(Error::io("create a folder in", &std::env::temp_dir()))?;
        HEADERS
            .extract(folder.path())
            .map_err(Error::io("write to", folder.path()))?;
        Ok(Clang { program, folder })
    }

    pub fn compile(&self, file: &Path, flags: &[String]) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.program);
        command
            .args(FLAGS)
            .args(flags)
            .arg("-idirafter")
            .arg(self.folder.path());
        // Clang would take a name that starts with `-` or `@` for options.
        let is_odd = file.to_string_lossy().starts_with(['-', '@']);
        command.args(["-o", "-"]).arg(if is_odd {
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

    pub fn compile_text(&self, text: &str, flags: &[String]) -> Result<Vec<u8>> {
        let file = self.folder.path().join("runtime.c");
        std::fs::write(&file, text).map_err(Error::io("write", &file))?;
        self.compile(&file, flags)
    }
}
