//! Enumeration and selection: how they grow, and beside aise if it is given.
//!
//! `cargo xtask bench explore -- --aise BINARY --hotspot FOLDER [--genetic COMMAND]`

mod inputs;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Parser;
use itertools::Itertools;
use misoforge::cli::console::table;
use wait4::Wait4;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const AISE_MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/configs/cost/aise.toml");
/// A short run is repeated, and its least time counts.
const REPEATS: usize = 5;
const SHORT: f64 = 0.4;

#[derive(Parser)]
struct Arguments {
    /// aise's `main`
    #[arg(long, requires = "hotspot")]
    aise: Option<PathBuf>,
    /// A folder of .bc files, each with its .conf if it has one
    #[arg(long)]
    hotspot: Option<PathBuf>,
    /// The functions in that folder whose enumeration is timed
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "dct32,get_block,Gsm_Long_Term_Predictor,synth_full"
    )]
    enumerate: Vec<String>,
    /// The functions in that folder whose best times are compared
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "BF_encrypt,sha_transform,dct32,get_block,jpeg_idct_islow,encode_mcu_huff"
    )]
    select: Vec<String>,
    /// A shell command that runs aise's selection on sha_transform at 2 inputs
    #[arg(long, requires = "hotspot")]
    genetic: Option<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// What a whole process used, with its children.
struct Usage {
    seconds: f64,
    bytes: u64,
    output: String,
}

impl Usage {
    fn of(command: &mut Command) -> Result<Usage> {
        let mut runs = Vec::new();
        while runs.len() < REPEATS && runs.iter().all(|run: &Usage| run.seconds < SHORT) {
            let output = tempfile::NamedTempFile::new()?;
            let used = command
                .stdout(output.reopen()?)
                .stderr(Stdio::null())
                .spawn()?
                .wait4()?;
            if !used.status.success() {
                return Err(format!("{command:?} failed").into());
            }
            let seconds = (used.rusage.utime + used.rusage.stime).as_secs_f64();
            runs.push(Usage {
                seconds,
                bytes: used.rusage.maxrss,
                output: fs::read_to_string(output)?,
            });
        }
        Ok(runs
            .into_iter()
            .min_by(|x, y| x.seconds.total_cmp(&y.seconds))
            .ok_or("nothing ran")?)
    }

    fn milliseconds(&self) -> String {
        format!("{:.0}", 1000.0 * self.seconds)
    }

    fn lines(&self) -> String {
        self.output.lines().count().to_string()
    }
}

fn misoforge(name: &str, file: &Path, scratch: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_misoforge"));
    command.current_dir(scratch).arg(name).arg(file);
    command
}

/// With aise's costs and its default depth.
fn like_aise(name: &str, file: &Path, inputs: usize, scratch: &Path) -> Command {
    let mut command = misoforge(name, file, scratch);
    command.args([
        "--cost",
        AISE_MODEL,
        "--max-depth",
        "10",
        "--max-input",
        &inputs.to_string(),
    ]);
    command
}

fn weights_of(file: &Path) -> Option<PathBuf> {
    Some(file.with_extension("conf")).filter(|weights| weights.exists())
}

fn select(file: &Path, inputs: usize, scratch: &Path) -> Result<Usage> {
    let mut command = like_aise("explore", file, inputs, scratch);
    command.args(
        weights_of(file)
            .iter()
            .flat_map(|weights| ["--weights".as_ref(), weights.as_os_str()]),
    );
    Usage::of(command.args(["--max-instructions", "100000", "--json"]))
}

fn growth(scratch: &Path, hotspot: Option<&Path>) -> Result<()> {
    type Shape = (&'static str, fn(usize) -> String);
    let shapes: [Shape; 3] = [
        ("SHA-256 rounds", inputs::sha256),
        ("words in a tree", inputs::reduction),
        ("CRC steps", inputs::chain),
    ];
    let mut files = Vec::new();
    for ((name, make), size) in shapes.into_iter().cartesian_product([64, 640]) {
        let file = scratch.join(format!("{}.ll", files.len()));
        fs::write(&file, make(size))?;
        files.push((format!("{size} {name}"), file, &[][..]));
    }
    if let Some(file) = hotspot.map(|folder| folder.join("III_imdct_l.bc")) {
        files.push((stem(&file), file.clone(), &[]));
        files.push((
            stem(&file) + ", aise's model",
            file,
            &["--cost", AISE_MODEL],
        ));
    }
    let mut rows = Vec::new();
    for (name, file, flags) in files {
        let (listed, selected) = (
            Usage::of(misoforge("enum", &file, scratch).args(flags))?,
            Usage::of(misoforge("explore", &file, scratch).args(flags))?,
        );
        let mebibytes = |usage: &Usage| (usage.bytes >> 20).to_string();
        rows.push([
            name,
            listed.lines(),
            listed.milliseconds(),
            mebibytes(&listed),
            selected.milliseconds(),
            mebibytes(&selected),
        ]);
    }
    println!(
        "{}",
        table(
            [
                "4 inputs, default model",
                "candidates",
                "enum ms",
                "MiB",
                "explore ms",
                "MiB"
            ],
            rows
        )
    );
    Ok(())
}

fn enumeration(aise: &Path, files: &[PathBuf], scratch: &Path) -> Result<()> {
    let mut rows = Vec::new();
    for (file, inputs) in files.iter().cartesian_product([4, 5, 6]) {
        let theirs = Usage::of(
            Command::new(aise)
                .args(["enum", "-max-input", &inputs.to_string()])
                .arg(file),
        )?;
        let ours = Usage::of(&mut like_aise("enum", file, inputs, scratch))?;
        let ratio = format!("{:.1}x", theirs.seconds / ours.seconds);
        rows.push([
            stem(file),
            inputs.to_string(),
            theirs.lines(),
            theirs.milliseconds(),
            ours.lines(),
            ours.milliseconds(),
            ratio,
        ]);
    }
    println!(
        "{}",
        table(
            [
                "function",
                "inputs",
                "aise's forms",
                "ms",
                "ours",
                "ms",
                "faster"
            ],
            rows
        )
    );
    Ok(())
}

/// aise's best time is that of its covering with all its candidates.
fn best_times(aise: &Path, files: &[PathBuf], scratch: &Path) -> Result<()> {
    let mut rows = Vec::new();
    for (file, inputs) in files.iter().cartesian_product([2, 3, 4]) {
        let time_with = |forms: &str| -> Result<String> {
            let list = scratch.join("forms.miso.txt");
            fs::write(&list, forms)?;
            let said = Usage::of(
                Command::new(aise)
                    .arg("isel")
                    .arg(file)
                    .arg(list)
                    .args(weights_of(file)),
            )?
            .output;
            Ok(said.trim().trim_start_matches("STA: ").to_owned())
        };
        let forms = Usage::of(
            Command::new(aise)
                .args(["enum", "-max-input", &inputs.to_string()])
                .arg(file),
        )?
        .output;
        let ours: serde_json::Value = serde_json::from_str(&select(file, inputs, scratch)?.output)?;
        let fastest = ours["front"].as_array().and_then(|front| front.last());
        let best = &fastest.expect("the empty set is on every front")["cost"];
        let [base, best] = [&ours["base_cost"], best].map(ToString::to_string);
        rows.push([
            stem(file),
            inputs.to_string(),
            time_with("")?,
            base,
            time_with(&forms)?,
            best,
        ]);
    }
    println!(
        "{}",
        table(
            [
                "function",
                "inputs",
                "aise's base",
                "ours",
                "aise's best",
                "ours"
            ],
            rows
        )
    );
    Ok(())
}

fn stem(file: &Path) -> String {
    file.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let scratch = tempfile::tempdir()?;
    let hotspot = arguments.hotspot.map(fs::canonicalize).transpose()?;
    growth(scratch.path(), hotspot.as_deref())?;
    let Some(hotspot) = hotspot else {
        return Ok(());
    };
    let files = |names: &[String]| {
        names
            .iter()
            .map(|name| hotspot.join(format!("{name}.bc")))
            .collect_vec()
    };
    if let Some(aise) = &arguments.aise {
        enumeration(aise, &files(&arguments.enumerate), scratch.path())?;
        best_times(aise, &files(&arguments.select), scratch.path())?;
    }
    if let Some(genetic) = &arguments.genetic {
        let theirs = Usage::of(Command::new("sh").args(["-c", genetic]))?;
        let ours = select(&hotspot.join("sha_transform.bc"), 2, scratch.path())?;
        println!(
            "Selection on sha_transform: aise {} ms, ours {} ms, {:.0}x faster",
            theirs.milliseconds(),
            ours.milliseconds(),
            theirs.seconds / ours.seconds
        );
    }
    Ok(())
}
