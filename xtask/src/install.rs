//! Finds what is missing, and installs it with apt.

use std::error::Error;
use std::io::IsTerminal;
use std::ops::RangeInclusive;
use std::path::Path;

use xshell::{Shell, cmd};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The releases whose libLLVM misoforge can load.
const LLVM_VERSIONS: RangeInclusive<u32> = 16..=23;
const GCC: Option<&str> = Some("MISOFORGE_RISCV_GCC");
const PICOLIBC: &str = "/usr/lib/picolibc/riscv64-unknown-elf/include/stdio.h";

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Verilator,
    Yosys,
    Llvm,
    /// The linker and the C library for RISC-V.
    RiscVLibrary,
    /// For the packages of the RISC-V cores.
    Pip,
    /// The oracles of the tests.
    TestTools,
}

impl Need {
    /// Each program or file, with its Debian package and the variable that can stand in for it.
    fn programs(self) -> &'static [(&'static str, &'static str, Option<&'static str>)] {
        match self {
            Self::Verilator => &[
                ("verilator", "verilator", Some("MISOFORGE_VERILATOR")),
                ("g++", "g++", Some("MISOFORGE_CXX")),
            ],
            Self::Yosys => &[("yosys", "yosys", Some("MISOFORGE_YOSYS"))],
            Self::Llvm => &[],
            Self::RiscVLibrary => &[
                ("riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf", GCC),
                (PICOLIBC, "picolibc-riscv64-unknown-elf", GCC),
            ],
            Self::Pip => &[("pip3", "python3-pip", None)],
            Self::TestTools => &[
                ("gcc", "gcc", None),
                ("git", "git", None),
                ("iverilog", "iverilog", None),
                ("tclsh", "tcl", None),
                ("ld.lld-14", "lld-14", None),
                ("llvm-tblgen-14", "llvm-14", None),
                (
                    "/usr/lib/llvm-14/include/llvm/Target/Target.td",
                    "llvm-14-dev",
                    None,
                ),
                ("shellcheck", "shellcheck", None),
            ],
        }
    }
}

pub fn ensure(needs: &[Need]) -> Result<()> {
    let shell = Shell::new()?;
    let is_chosen = |variable: &str| std::env::var_os(variable).is_some();
    let programs = needs.iter().flat_map(|need| need.programs());
    let absent = programs
        .filter(|(program, _, variable)| !is_present(program) && !variable.is_some_and(is_chosen));
    let mut packages: Vec<String> = absent
        .map(|(_, package, _)| (*package).to_owned())
        .collect();

    let clang = installed_clang(&shell);
    let lacks_clang =
        needs.contains(&Need::Llvm) && clang.is_none() && !is_chosen("MISOFORGE_CLANG");
    let lacks_sanitizers = needs.contains(&Need::TestTools)
        && !clang
            .as_ref()
            .is_some_and(|(program, _)| has_sanitizers(&shell, program));
    if lacks_clang || lacks_sanitizers {
        let version = clang.map_or_else(|| packaged_clang(&shell), |(_, version)| version);
        packages.extend(
            lacks_clang
                .then(|| [format!("clang-{version}"), format!("libllvm{version}")])
                .into_iter()
                .flatten(),
        );
        packages.extend(lacks_sanitizers.then(|| format!("libclang-rt-{version}-dev")));
    }
    if packages.is_empty() {
        return Ok(());
    }
    let apt = Apt::with_consent(&shell, &packages.join(" "))?;
    apt.run(&["update"])?;
    let packages = packages.iter().map(String::as_str);
    apt.run(
        &["install", "--yes", "--no-install-recommends"]
            .into_iter()
            .chain(packages)
            .collect::<Vec<_>>(),
    )
}

fn is_present(program_or_file: &str) -> bool {
    which::which(program_or_file).is_ok()
        || program_or_file.starts_with('/') && Path::new(program_or_file).exists()
}

/// The newest clang that is recent enough, with its version.
fn installed_clang(shell: &Shell) -> Option<(String, u32)> {
    let versioned = LLVM_VERSIONS
        .rev()
        .map(|version| (format!("clang-{version}"), version));
    versioned
        .into_iter()
        .find(|(program, _)| which::which(program).is_ok())
        .or_else(|| {
            let version = cmd!(shell, "clang -dumpversion")
                .ignore_stderr()
                .read()
                .ok()?;
            let major = version.split('.').next()?.parse().ok()?;
            LLVM_VERSIONS
                .contains(&major)
                .then(|| ("clang".to_owned(), major))
        })
}

fn has_sanitizers(shell: &Shell, clang: &str) -> bool {
    cmd!(shell, "{clang} --print-runtime-dir")
        .read()
        .is_ok_and(|folder| Path::new(&folder).exists())
}

/// The oldest clang in apt's lists that is recent enough. On a fresh machine those are empty, and
/// then it is one that the release is known to have.
fn packaged_clang(shell: &Shell) -> u32 {
    let is_listed = |version: &u32| {
        let package = format!("clang-{version}");
        cmd!(shell, "apt-cache show {package}")
            .ignore_stderr()
            .read()
            .is_ok_and(|entry| !entry.is_empty())
    };
    let is_debian_12 = std::fs::read_to_string("/etc/os-release")
        .is_ok_and(|release| release.contains("bookworm"));
    LLVM_VERSIONS
        .into_iter()
        .find(is_listed)
        .unwrap_or(if is_debian_12 { 16 } else { 19 })
}

struct Apt<'a> {
    shell: &'a Shell,
    is_root: bool,
}

impl<'a> Apt<'a> {
    /// Asks on a terminal. Without one, only root goes ahead.
    fn with_consent(shell: &'a Shell, wanted: &str) -> Result<Self> {
        if which::which("apt-get").is_err() {
            return Err(format!("Missing: {wanted}. There is no apt-get here; install them with your package manager.").into());
        }
        let is_root = cmd!(shell, "id -u").read()? == "0";
        let command = format!(
            "{}apt-get install {wanted}",
            if is_root { "" } else { "sudo " }
        );
        eprintln!("Missing: {wanted}.");
        if std::io::stdin().is_terminal() {
            eprint!("Install with `{command}`? [y/N] ");
            let mut answer = String::new();
            std::io::stdin().read_line(&mut answer)?;
            if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
                return Err("Nothing was installed.".into());
            }
        } else if !is_root {
            return Err(format!("Install with `{command}`, or run this on a terminal.").into());
        }
        Ok(Self { shell, is_root })
    }

    /// Shows the command, and keeps its output off stdout, which may be carrying JSON.
    fn run(&self, arguments: &[&str]) -> Result<()> {
        let program = if self.is_root { "env" } else { "sudo" };
        let command = cmd!(
            self.shell,
            "{program} DEBIAN_FRONTEND=noninteractive apt-get {arguments...}"
        );
        eprintln!("$ {command}");
        let status = std::process::Command::from(command)
            .stdout(std::io::stderr())
            .status()?;
        if status.success() {
            Ok(())
        } else {
            Err(format!("apt-get failed ({status})").into())
        }
    }
}
