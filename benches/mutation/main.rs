//! Seeds faults into generated units and into the patch, one at a time, and counts how many the
//! regression catches.

mod faults;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use itertools::Itertools;
use misoforge::cli::console::table;
use misoforge::cores::nuplus::Patched;
use misoforge::cores::nuplus::bench::Regression;
use misoforge::extension::Config;
use misoforge::flow::generate;
use misoforge::host::{Error, FileSet, Result, Source};
use misoforge::sim;
use regex::Regex;

use faults::Fault;

const TARGET_PERCENT: f64 = 99.0;

/// The extensions that are measured by default, each with its name.
const SUBJECTS: [(&str, &str); 2] = [
    ("stateless", include_str!("stateless.toml")),
    ("stateful", include_str!("stateful.toml")),
];

/// Changes that leave the behaviour as it was, and so are no faults, by `FILE: LINE => CHANGED LINE`.
const WITHOUT_EFFECT: &[(&str, &str)] = &[
    (
        r"\.is_fp = 1'b0",
        "For opcodes 26 to 31 the stock decode has already cleared is_fp.",
    ),
    (
        r"OP_\w+: +add\d*_[ab]",
        "In a shared adder, these bits lie above those that this instruction reads.",
    ),
    (
        r"if \(reset\) cycle_q",
        "The divider's counter is loaded again by every start.",
    ),
    (
        r"finished = job.tag|chain_pipe\.sv: .* => if \(!finish\) begin",
        "A stalling unit holds its tag for the whole job, so an older copy is the same.",
    ),
    (
        r"CYCLES >= 3",
        "A delay gives the same values whether or not its idle entries shift.",
    ),
    (
        r"high_less_one|trial\[.*LOW",
        "Only a divisor of more than 40 bits builds this branch.",
    ),
    (
        r"=> always_ff .* chain_stop <=",
        "A job of three cycles leaves the queue before a fifth instruction arrives.",
    ),
    (
        r": \.SIZE .* PIPE_CHAIN_FIFO_SIZE",
        "Both units of this extension have FIFOs of the stock size.",
    ),
];

#[derive(Parser)]
struct Arguments {
    /// The extension to seed faults into [default: two that have an instruction of each kind]
    config: Option<PathBuf>,
    /// The nu+ tree [default: the reference core]
    #[arg(long)]
    core: Option<PathBuf>,
    /// How many faults to draw for an extension, taking each kind in turn
    #[arg(long, default_value_t = 110)]
    faults: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

enum Verdict {
    /// Verilator refuses the changed text, so it tests nothing.
    DoesNotCompile,
    CaughtBy(&'static str),
    Survived,
}

/// The groups of a default regression, cheapest first.
const GROUPS: [&str; 3] = ["unit", "directed", "random"];

fn judge(generated: &Patched, sources: &FileSet) -> Result<Verdict> {
    for group in GROUPS {
        let options = sim::Options {
            only: Some(group.into()),
            ..sim::Options::default()
        };
        match Regression::new(&generated.design, sources, &options)?.finds_a_failure() {
            Ok(true) => return Ok(Verdict::CaughtBy(group)),
            Ok(false) => {}
            Err(error) if error.to_string().starts_with("Verilator cannot build") => {
                return Ok(Verdict::DoesNotCompile);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(Verdict::Survived)
}

/// A seeded draw in which a kind with few places is not crowded out by one with many. Those of
/// tables and state get two turns for one, since only one of the subjects has them.
fn draw(mut faults: Vec<Fault>, count: usize, seed: u64) -> Vec<Fault> {
    fastrand::Rng::with_seed(seed).shuffle(&mut faults);
    let mut drawn = BTreeMap::<_, usize>::new();
    let with_turn = faults.into_iter().map(|fault| {
        (
            *drawn
                .entry(fault.kind)
                .and_modify(|turn| *turn += 1)
                .or_default(),
            fault,
        )
    });
    with_turn
        .sorted_by_key(|(turn, fault)| turn / if fault.is_in_storage() { 2 } else { 1 })
        .map(|(_, fault)| fault)
        .take(count)
        .collect()
}

fn explanation(fault: &Fault) -> Option<&'static str> {
    let matches = |pattern: &str| {
        Regex::new(pattern)
            .expect("the patterns are fixed")
            .is_match(&format!(
                "{}: {} => {}",
                fault.file, fault.before, fault.after
            ))
    };
    WITHOUT_EFFECT
        .iter()
        .find(|(pattern, _)| matches(pattern))
        .map(|&(_, why)| why)
}

fn measure(config: &Config, arguments: &Arguments) -> Result<bool> {
    let generated = generate::generate(
        config,
        &generate::Options {
            core: arguments.core.clone(),
            ..Default::default()
        },
    )?;
    let trees = generated.core.nuplus().unwrap();
    let generated = trees.patched(&generated.design, &generated.files)?;
    if !matches!(judge(&generated, &generated.sources)?, Verdict::Survived) {
        return Err(
            Error::new("the design fails the regression without any fault")
                .help("run `misoforge sim` on it"),
        );
    }
    let possible = faults::all(&generated.sources);
    let name = &generated.design.extension.name;
    println!("{} faults fit the extension `{name}`.", possible.len());

    let mut counts = BTreeMap::<_, [usize; 5]>::new();
    let mut survivors = vec![];
    for fault in draw(possible, arguments.faults, arguments.seed) {
        let (column, outcome) = match judge(&generated, &fault.seeded_into(&generated.sources))? {
            Verdict::CaughtBy(group) => (
                GROUPS.iter().take_while(|&&other| other != group).count(),
                group,
            ),
            Verdict::Survived => (3, "SURVIVED"),
            Verdict::DoesNotCompile => (4, "does not compile"),
        };
        eprintln!(
            "{outcome}: {}, {}:{}: {}",
            fault.kind, fault.file, fault.line, fault.after
        );
        for row in [fault.kind, "total"] {
            counts.entry(row).or_default()[column] += 1;
        }
        survivors.extend((column == 3).then_some(fault));
    }

    let total = counts.remove("total").unwrap_or_default();
    let rows = counts
        .into_iter()
        .chain([("total", total)])
        .map(|(kind, counts)| {
            std::array::from_fn(|column| {
                if column == 0 {
                    kind.to_owned()
                } else {
                    counts[column - 1].to_string()
                }
            })
        });
    println!(
        "\n{}",
        table(
            [
                "fault",
                "unit bench",
                "directed",
                "random",
                "survived",
                "does not compile"
            ],
            rows
        )
    );
    for fault in &survivors {
        let why = explanation(fault).unwrap_or("NOT EXPLAINED");
        println!(
            "{}:{}\n  was  {}\n  now  {}\n  {why}\n",
            fault.file, fault.line, fault.before, fault.after
        );
    }
    let caught: usize = total[..GROUPS.len()].iter().sum();
    let changes = caught + survivors.len();
    let without_effect = survivors.iter().filter_map(|fault| explanation(fault));
    let faults = changes - without_effect.count();
    let percent = |of: usize| 100.0 * caught as f64 / of as f64;
    println!(
        "Caught {caught} of {changes} changes ({:.1}%), of which {faults} have an effect ({:.1}%).",
        percent(changes),
        percent(faults)
    );
    Ok(percent(faults) >= TARGET_PERCENT
        && survivors.iter().all(|fault| explanation(fault).is_some()))
}

fn main() -> Result<ExitCode> {
    misoforge::host::end_children_on_signal()?;
    let arguments = Arguments::parse();
    let subject = |(name, text)| Config::from_toml(name, Source::new(format!("{name}.toml"), text));
    let configs = match &arguments.config {
        Some(path) => vec![Config::read(path)?],
        None => SUBJECTS.into_iter().map(subject).try_collect()?,
    };
    let mut met = true;
    for config in &configs {
        met &= measure(config, &arguments)?;
    }
    Ok(if met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
