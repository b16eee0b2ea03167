//! Runs Yosys in a scratch folder. Sources are copied there under plain names, so that no path
//! of the user's goes into a script.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use tempfile::TempDir;

use crate::host::{Error, Result, Tool, run, run_until, scratch_folder};

const QUOTED_LINES: usize = 10;

/// SystemVerilog to read.
#[derive(Clone, Default)]
pub struct Sources {
    /// The text of each file with modules, and the name to show for it in errors.
    pub modules: Vec<(String, Vec<u8>)>,
}

pub(crate) struct Workspace {
    folder: TempDir,
    yosys: PathBuf,
    /// The files to read, in order.
    pub files: Vec<String>,
}

impl Workspace {
    pub fn new(sources: &Sources) -> Result<Self> {
        let yosys = std::path::absolute(Tool::YOSYS.find()?)
            .map_err(Error::io("find", Path::new("yosys")))?;
        let mut workspace = Self {
            folder: scratch_folder()?,
            yosys,
            files: Vec::new(),
        };
        for (name, content) in &sources.modules {
            workspace.add(name, content)?;
        }
        Ok(workspace)
    }

    /// Adds a file of modules to those that are read.
    pub fn add(&mut self, name: &str, content: &[u8]) -> Result<()> {
        let stem = Path::new(name)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let file = format!(
            "{}-{}.sv",
            self.files.len(),
            stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        );
        self.write(&file, content)?;
        self.files.push(file);
        Ok(())
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        crate::host::write_file(&self.path().join(name), content)
    }

    pub fn read(&self, name: &str) -> Result<String> {
        let path = self.path().join(name);
        std::fs::read_to_string(&path).map_err(Error::io("read", &path))
    }

    pub fn run(&self, script: &str) -> Result<()> {
        Self::check(run(&mut self.command(script)?)?)
    }

    /// Gives whether the script ended before `deadline`.
    pub fn run_until(&self, script: &str, deadline: Instant) -> Result<bool> {
        let output = run_until(&mut self.command(script)?, deadline)?;
        Ok(output.map(Self::check).transpose()?.is_some())
    }

    fn command(&self, script: &str) -> Result<Command> {
        self.write("script.ys", script.as_bytes())?;
        let mut yosys = Command::new(&self.yosys);
        // Yosys hands ABC its temporary paths unquoted.
        yosys.current_dir(self.path()).env("TMPDIR", ".");
        yosys.args(["-q", "-s", "script.ys"]);
        Ok(yosys)
    }

    fn check(Output { status, stderr, .. }: Output) -> Result<()> {
        if status.success() {
            return Ok(());
        }
        // Any number of warnings may come first.
        let said = String::from_utf8_lossy(&stderr);
        let lines: Vec<_> = said.lines().collect();
        let first = lines.iter().position(|line| line.contains("ERROR"));
        let from_error = &lines[first.unwrap_or(lines.len().saturating_sub(QUOTED_LINES))..];
        let quoted = itertools::join(from_error.iter().take(QUOTED_LINES), "\n");
        let error = Error::new(format!("Yosys failed ({status}):\n{quoted}"));
        Err(if quoted.contains("syntax error") {
            error.help("Yosys reads only part of SystemVerilog; put what is for simulation under `ifndef SYNTHESIS")
        } else if quoted.contains("no_loops") {
            error.help("a datapath has a combinational loop")
        } else {
            error
        })
    }

    /// The ABC that came with this Yosys.
    pub fn abc(&self) -> Result<PathBuf> {
        let beside = self
            .yosys
            .canonicalize()
            .unwrap_or_default()
            .with_file_name("yosys-abc");
        which::which(beside)
            .or_else(|_| which::which("yosys-abc"))
            .map_err(|_| {
                Error::new(format!(
                    "yosys-abc is neither beside {} nor on PATH",
                    self.yosys.display()
                ))
                .help("it is part of Yosys (Debian: apt-get install yosys)")
            })
    }
}
