//! A folder to run the binary in, as a user would.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod expr;
pub mod faults;
pub mod matching;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use misoforge::cores::nuplus::tree::Tree;
use misoforge::host::FileSet;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The example configs, by their paths.
pub fn examples() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository("configs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut configs: Vec<_> = entries
        .filter(|path| path.extension().is_some_and(|own| own == "toml"))
        .collect();
    configs.sort();
    configs
}

pub fn reference_files() -> FileSet {
    Tree::reference().unwrap().files
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Exit status 2, with each of `parts` in the message.
    #[track_caller]
    pub fn refuses(self, parts: &[&str]) -> Self {
        assert_eq!(self.status, 2, "{}{}", self.stdout, self.stderr);
        for part in parts {
            assert!(
                self.stderr.contains(part),
                "no {part:?} in:\n{}",
                self.stderr
            );
        }
        self
    }

    /// stderr without its lines of progress.
    pub fn error(&self) -> String {
        let lines = self.stderr.split_inclusive('\n');
        lines.filter(|line| !line.ends_with(" ...\n")).collect()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|cause| panic!("{cause}:\n{}{}", self.stdout, self.stderr))
    }
}

/// An empty folder with a space in its path.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("misoforge test ")
                .tempdir()
                .unwrap(),
        )
    }

    /// With `u.toml`: the scalar instruction `f`, on a datapath of latency 2 that is written by
    /// hand. `logic` drives the 32 bits of `q`.
    pub fn with_datapath(expr: &str, logic: &str) -> Self {
        Self::with_datapath_of(2, expr, logic)
    }

    /// `logic` begins in line 5 of own.sv.
    pub fn with_datapath_of(latency: u32, expr: &str, logic: &str) -> Self {
        let sandbox = Self::new();
        let config = format!(
            "unit.u = {{ latency = {latency}, datapath = 'own.sv' }}
            instruction = [{{ name = 'f', unit = 'u', expr = '{expr}', form = 'scalar' }}]"
        );
        let module = format!(
            "module u_datapath #(parameter int LANES = 16) (input clk, reset, start, op,
                input [LANES-1:0] mask, input [LANES*32-1:0] a, b, c, d, output [LANES*32-1:0] result);
            logic [31:0] q;
            assign result = q;
            {logic}
            endmodule"
        );
        sandbox.write("u.toml", config);
        sandbox.write("own.sv", module);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn write_tree(&self, folder: &str, files: &FileSet) {
        files
            .iter()
            .for_each(|(name, content)| self.write(&format!("{folder}/{name}"), content));
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    pub fn read_tree(&self, folder: &str) -> FileSet {
        let root = self.path(folder);
        let files = walkdir::WalkDir::new(&root)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                (
                    file.path()
                        .strip_prefix(&root)
                        .unwrap()
                        .display()
                        .to_string(),
                    fs::read(file.path()).unwrap(),
                )
            })
            .collect()
    }

    /// Another program, run in this folder.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    /// What `main` returns, when the file is built without optimisation for this machine.
    pub fn run_natively(&self, compiler: &str, file: &str) -> String {
        self.write("caller.c", "int printf(const char *, ...), __real_main(void);\nint __wrap_main(void) { printf(\"%d\", __real_main()); return 0; }\n");
        let flags = [
            "-w",
            "-fwrapv",
            "-Wl,--wrap=main",
            file,
            "caller.c",
            "-o",
            "program",
        ];
        Run::of(self.command(compiler).args(flags)).succeeds();
        let printed = Run::of(&mut Command::new(self.path("program")))
            .succeeds()
            .stdout;
        assert!(!printed.is_empty());
        printed
    }

    /// misoforge with these arguments, split as a shell would. All tests share one build cache.
    pub fn misoforge(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_misoforge"));
        command.env(
            "MISOFORGE_CACHE",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
        );
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.misoforge(arguments))
    }
}

/// A config of one instruction for each name and expression.
pub fn config_of<'a>(instructions: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    instructions
        .into_iter()
        .map(|(name, expr)| format!("[[instruction]]\nname = \"{name}\"\nexpr = \"{expr}\"\n"))
        .collect()
}

/// A sandbox in which `gen` has written `out` for these instructions.
pub fn generated(instructions: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    regenerate(&sandbox, instructions, "").succeeds();
    sandbox
}

pub fn regenerate(sandbox: &Sandbox, instructions: &[(&str, &str)], flags: &str) -> Run {
    sandbox.write("x.toml", config_of(instructions.iter().copied()));
    sandbox.run(&format!("gen x.toml --out out {flags}"))
}
