//! `run`.

use std::path::PathBuf;

use super::console::{Outcome, table};
use super::explore::ProgramOptions;
use super::generate::TreeOptions;
use crate::extension::Config;
use crate::flow::run::{self, Comparison, Job};
use crate::host::Result;
use crate::sim::{DEFAULT_STEP_LIMIT, Figures};

#[derive(clap::Args)]
pub struct Command {
    /// A TOML file, or a .miso.txt file of postfix lines
    config: PathBuf,
    #[command(flatten)]
    program: ProgramOptions,
    /// A file of the same program without intrinsics, to measure the gain against; may be repeated
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    #[command(flatten)]
    tree: TreeOptions,
    /// Use the instruction-set simulator alone, which counts instructions but no cycles
    #[arg(long)]
    no_rtl: bool,
    /// Stop a program that has not ended after this many instructions
    #[arg(long, value_name = "N", default_value_t = DEFAULT_STEP_LIMIT)]
    max_steps: u64,
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        let job = Job {
            input: self.program.into(),
            baseline: self.baseline,
            step_limit: self.max_steps,
            on_rtl: !self.no_rtl,
        };
        let config = Config::read(&self.config)?;
        let (generated, comparison) = run::run(&config, &self.tree.into(), &job)?;
        let folder = generated.folder.path().join("run");
        let mut text = describe(&comparison);
        text += &format!("Listings and memory images are in {}.", folder.display());
        Ok(Outcome::new(text, &comparison).passed(comparison.mismatches.is_empty()))
    }
}

fn describe(comparison: &Comparison) -> String {
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
    let row = |name: &str, figures: &Figures| {
        [
            name.into(),
            figures.result.to_string(),
            or_dash(figures.cycles.map(|cycles| cycles.to_string())),
            figures.instructions.to_string(),
            figures.code_bytes.to_string(),
        ]
    };
    let times = |ratio: f64| format!("{ratio:.2}x");
    let gain = [
        "gain".into(),
        String::new(),
        or_dash(comparison.cycle_ratio.map(times)),
        or_dash(comparison.instruction_ratio.map(times)),
        String::new(),
    ];
    let usage = comparison.custom.iter().map(|usage| {
        [
            usage.name.clone(),
            usage.uses.to_string(),
            usage.executions.to_string(),
        ]
    });
    let has_base = comparison.base.is_some();
    let verdict = match (&comparison.mismatches[..], comparison.extended.cycles) {
        ([], Some(_)) if has_base => "Both builds agree with each other and with the simulator.\n".into(),
        ([], None) if has_base => "Both builds agree on the simulator; the RTL was not run.\n".into(),
        ([], _) => "The result agrees with that of the header's portable C.\n\
            The program calls intrinsics, so its gain needs --baseline FILE: the same program in plain C.\n".into(),
        (mismatches, _) => mismatches
            .iter()
            .map(|mismatch| format!("FAILED: {mismatch}\n"))
            .collect(),
    };
    [
        table(["instruction", "uses", "executions"], usage),
        table(
            ["build", "result", "cycles", "instructions", "code bytes"],
            (comparison.base.iter().map(|base| row("base", base)))
                .chain([row("extended", &comparison.extended)])
                .chain(has_base.then_some(gain)),
        ),
        verdict,
    ]
    .join("\n")
}
