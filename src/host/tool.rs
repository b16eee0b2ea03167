//! Finding outside tools. misoforge installs nothing; it names what is missing.

use std::path::PathBuf;
use std::process::Command;

use super::{Error, Result, run_checked};

#[derive(Clone, Copy, Debug)]
pub struct Tool {
    pub program: &'static str,
    /// The environment variable that names another program.
    pub variable: &'static str,
    pub debian_package: &'static str,
    pub needed_by: &'static str,
    version_flag: &'static str,
}

impl Tool {
    pub const VERILATOR: Self = Self {
        program: "verilator",
        variable: "MISOFORGE_VERILATOR",
        debian_package: "verilator",
        needed_by: "sim, run",
        version_flag: "--version",
    };
    pub const CXX: Self = Self {
        program: "g++",
        variable: "MISOFORGE_CXX",
        debian_package: "g++",
        ..Self::VERILATOR
    };
    pub const YOSYS: Self = Self {
        program: "yosys",
        variable: "MISOFORGE_YOSYS",
        debian_package: "yosys",
        needed_by: "synth, prove",
        version_flag: "-V",
    };

    pub fn find(self) -> Result<PathBuf> {
        let Self {
            program,
            variable,
            debian_package,
            ..
        } = self;
        match std::env::var_os(variable) {
            Some(chosen) => which::which(&chosen).map_err(|_| {
                Error::new(format!(
                    "{variable} names {}, which is not a program",
                    chosen.display()
                ))
            }),
            None => which::which(program).map_err(|_| {
                Error::new(format!("{program} is not installed, or not on PATH")).help(format!(
                    "install it (Debian: apt-get install {debian_package}), or set {variable}"
                ))
            }),
        }
    }

    pub fn command(self) -> Result<Command> {
        self.find().map(Command::new)
    }

    /// The first line that the tool prints about its version.
    pub fn version(self) -> Result<String> {
        let text = run_checked(self.command()?.arg(self.version_flag))?;
        Ok(text.lines().next().unwrap_or_default().to_owned())
    }
}
