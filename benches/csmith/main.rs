//! Checks the compiler against gcc on Csmith's programs: `cargo xtask bench csmith -- COUNT`.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};

use clap::Parser;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const EXTENSION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/csmith/extension.toml");
/// Keeps the programs and gcc's answers for the next run, and for looking into a failure.
const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/csmith");
const PLATFORM: &str = "integer size = 4\npointer size = 4\n";
/// A program ends within a few million instructions, or hardly ever. This leaves wide room.
const MAX_STEPS: &str = "1000000000";

/// What stands for gcc's answer if a program is left out.
const SLOW: &str = "gcc's build takes over a second";
/// Csmith takes the addresses of packed fields. That is undefined, and nu+ traps on it.
const MISALIGNED: &str = "they use a misaligned pointer";
const SIGILL: i32 = 4;
const SIGKILL: i32 = 9;

#[derive(Parser)]
struct Arguments {
    /// How many programs to compare
    #[arg(default_value_t = 500)]
    count: usize,
    /// The misoforge to check
    #[arg(long, default_value = env!("CARGO_BIN_EXE_misoforge"))]
    binary: PathBuf,
    /// The folder of csmith.h
    #[arg(long, default_value = "/usr/include/csmith")]
    include: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Program {
    source: PathBuf,
    /// What gcc's build prints, or why the program is left out.
    answer: String,
}

struct Figures {
    instructions: u64,
    custom_uses: u64,
}

fn main() -> ExitCode {
    match compare_all(&Arguments::parse()) {
        Ok(failures) => ExitCode::from(u8::from(failures > 0)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// Gives the number of programs that failed.
fn compare_all(arguments: &Arguments) -> Result<usize> {
    fs::create_dir_all(FOLDER)?;
    fs::write(Path::new(FOLDER).join("platform.info"), PLATFORM)?;
    let (mut programs, mut left_out) = (Vec::new(), Vec::new());
    while programs.len() < arguments.count {
        let seeds = programs.len() + left_out.len()..arguments.count + left_out.len();
        let made = seeds.into_par_iter().map(|seed| program(seed, arguments));
        for program in made.collect::<Result<Vec<_>>>()? {
            if [SLOW, MISALIGNED].contains(&&program.answer[..]) {
                left_out.push(program.answer);
            } else {
                programs.push(program);
            }
        }
    }
    let checked = |program: &Program| {
        compare(program, arguments)
            .inspect_err(|why| println!("{} FAILED: {why}", program.source.display()))
            .ok()
    };
    let passed: Vec<Figures> = programs.par_iter().filter_map(checked).collect();
    let failures = programs.len() - passed.len();
    for (count, why) in left_out.iter().sorted().dedup_with_count() {
        println!("{count} programs are left out: {why}.");
    }
    println!(
        "{} programs printed gcc's checksum in both builds, and {failures} failed.",
        passed.len()
    );
    println!(
        "They have {} uses of custom instructions, and the longest runs {} instructions.",
        passed.iter().map(|each| each.custom_uses).sum::<u64>(),
        passed
            .iter()
            .fold(0, |most, each| each.instructions.max(most))
    );
    Ok(failures)
}

fn program(seed: usize, arguments: &Arguments) -> Result<Program> {
    let source = Path::new(FOLDER).join(format!("seed{seed}.c"));
    let kept = source.with_extension("answer");
    if !kept.exists() {
        let mut csmith = Command::new("csmith");
        csmith
            .current_dir(FOLDER)
            .args(["--seed", &seed.to_string()]);
        let written = succeed(&mut csmith, "csmith and libcsmith-dev")?;
        fs::write(&source, written.stdout)?;
        fs::write(&kept, ask_gcc(&source, &arguments.include)?)?;
    }
    let answer = fs::read_to_string(kept)?;
    Ok(Program { source, answer })
}

fn ask_gcc(source: &Path, include: &Path) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let binary = folder.path().join("program");
    let mut gcc = Command::new("gcc");
    gcc.args(["-m32", "-w", "-fsanitize=alignment"])
        .args(["-fsanitize-undefined-trap-on-error", "-I"])
        .args([include, source, Path::new("-o"), &binary]);
    succeed(&mut gcc, "gcc-multilib and libcsmith-dev")?;
    // A limit on CPU time leaves out the same programs on a busy machine.
    let limited = ["-c", "ulimit -c 0; ulimit -t 1; exec \"$0\""];
    let run = Command::new("sh").args(limited).arg(&binary).output()?;
    match run.status.signal() {
        Some(SIGKILL) => Ok(SLOW.into()),
        Some(SIGILL) => Ok(MISALIGNED.into()),
        _ if run.stdout.starts_with(b"checksum") => Ok(String::from_utf8(run.stdout)?),
        _ => Err(format!(
            "gcc's build of {} ends with {}",
            source.display(),
            run.status
        )
        .into()),
    }
}

/// `packages` are those of Debian that the command needs.
fn succeed(command: &mut Command, packages: &str) -> Result<Output> {
    let why = match command.output() {
        Ok(output) if output.status.success() => return Ok(output),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim_end().into(),
        Err(cause) => cause.to_string(),
    };
    let name = command.get_program().display();
    Err(format!("cannot run {name}: {why}\nhelp: on Debian, install {packages}").into())
}

fn compare(program: &Program, arguments: &Arguments) -> Result<Figures> {
    let folder = tempfile::tempdir()?;
    let output = Command::new(&arguments.binary)
        .args(["run", EXTENSION, "--no-rtl", "--json"])
        .args(["--max-steps", MAX_STEPS])
        .arg(&program.source)
        .args([Path::new("-I"), &arguments.include])
        .args([Path::new("--out"), folder.path()])
        .output()?;
    let run: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    if !output.status.success() {
        let why = run.get("errors").unwrap_or(&run["mismatches"]);
        return Err(why.to_string().into());
    }
    for build in ["base", "extended"] {
        let (printed, expected) = (&run[build]["output"], &program.answer);
        if printed != expected {
            return Err(format!("the {build} build prints {printed}, not {expected:?}").into());
        }
    }
    let customs = run["custom"].as_array().into_iter().flatten();
    Ok(Figures {
        instructions: run["base"]["instructions"].as_u64().ok_or("no count")?,
        custom_uses: customs.filter_map(|each| each["uses"].as_u64()).sum(),
    })
}
