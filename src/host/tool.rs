//! Finding outside tools. misoforge installs nothing; it names what is missing.

use std::path::PathBuf;
use std::process::Command;

use super::{Error, Result, run_checked};

#[derive(Clone, Copy, Debug)]
pub struct Tool {
    pub program: &'static str,
    /// The environment variable with which a user chooses another program.
    pub variable: &'static str,
    pub(crate) debian_package: &'static str,
    pub(crate) needed_by: &'static str,
    version_flag: &'static str,
    /// The oldest version that works. The tool prints its version as the second word.
    oldest: Option<&'static str>,
}

impl Tool {
    pub const VERILATOR: Self = Self {
        program: "verilator",
        variable: "MISOFORGE_VERILATOR",
        debian_package: "verilator",
        needed_by: "sim, run",
        version_flag: "--version",
        oldest: Some("5.006"),
    };
    pub(crate) const CXX: Self = Self {
        program: "g++",
        variable: "MISOFORGE_CXX",
        debian_package: "g++",
        oldest: None,
        ..Self::VERILATOR
    };
    pub const YOSYS: Self = Self {
        program: "yosys",
        variable: "MISOFORGE_YOSYS",
        debian_package: "yosys",
        needed_by: "synth, prove",
        version_flag: "-V",
        oldest: Some("0.23"),
    };

    pub(crate) const RISCV_GCC: Self = Self {
        program: "riscv64-unknown-elf-gcc",
        variable: "MISOFORGE_RISCV_GCC",
        debian_package: "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
        needed_by: "run, explore for RISC-V",
        ..Self::CXX
    };

    pub fn find(self) -> Result<PathBuf> {
        let (program, variable) = (self.program, self.variable);
        match std::env::var_os(variable) {
            Some(chosen) => which::which(&chosen).map_err(|_| {
                Error::new(format!(
                    "{variable} names {}, which is not a program",
                    chosen.display()
                ))
            }),
            None => which::which(program).map_err(|_| {
                Error::new(format!("{program} is not installed, or not on PATH")).help(format!(
                    "install it (Debian: apt-get install {}), or set {variable}",
                    self.debian_package
                ))
            }),
        }
    }

    pub fn command(self) -> Result<Command> {
        self.find().map(Command::new)
    }

    /// The first line that the tool prints about its version, or an error if it is too old.
    pub fn version(self) -> Result<String> {
        let text = run_checked(self.command()?.arg(self.version_flag))?;
        let line = text.lines().next().unwrap_or_default();
        let found = line.split(' ').nth(1).and_then(major_and_minor);
        match self.oldest {
            Some(oldest) if found.is_some() && found < major_and_minor(oldest) => {
                Err(Error::new(format!("{line} is too old"))
                    .help(format!("install {} {oldest} or newer", self.program)))
            }
            _ => Ok(line.to_owned()),
        }
    }
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
