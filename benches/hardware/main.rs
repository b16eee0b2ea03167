//! Measures generated hardware with Yosys: what sharing saves, how well the cost model predicts,
//! and whether the examples are proven. `MISOFORGE_YOSYS` chooses the Yosys.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/hardware/units.rs"]
mod units;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use fastrand::Rng;
use itertools::Itertools;
use misoforge::cli::console::table;
use misoforge::cores::Core;
use misoforge::cores::nuplus::cost::COST_MODEL;
use misoforge::datapath::operations;
use misoforge::extension::{Config, Unit};
use misoforge::host::{Result, Source, Tool};
use misoforge::synth::{self, Figures, Mapping, Proof, Subject, Verdict};
use units::{Built, ROOM, config, random_instruction, sources, unit};

/// Each instruction of these sets uses a multiplier or a variable shift.
#[rustfmt::skip]
const COSTLY_SETS: [(&str, &[&str]); 7] = [
    ("fixed point", &[
        "(int64_t)(int)a * (int)b >> 32", "(uint64_t)a * b >> 32", "(int64_t)(int)a * b >> 32",
        "((int64_t)(int)a * (int)c >> 16) + b", "(int64_t)(int)(a - b) * (int)c >> 15", "a * b + c",
    ]),
    ("bit fields", &[
        "a << b", "a >> b", "(int)a >> b", "rotl(a, b)", "rotr(a, b)", "rotl(a ^ c, b)",
    ]),
    ("multiplies", &[
        "a * b + c", "c - a * b", "(uint64_t)a * b >> 32", "(int64_t)(int)a * (int)b >> 32",
        "((int64_t)(int)a * (int)b + 0x4000) >> 15", "a * a + b",
    ]),
    ("hashes", &[
        "(a ^ b) * 0x01000193", "rotl(a * b, 15)", "(a ^ a >> 16) * b", "a * b ^ c", "(a + b) * c", "a * (b | 1) + d",
    ]),
    ("mixed", &[
        "a * b + c", "(a ^ b) * c", "(uint64_t)a * b >> 32", "(int16_t)a * (int16_t)b + c", "a * c - b", "a * b ^ d",
        "rotl(a, b) ^ c", "(a >> (b & 31)) + c",
    ]),
    ("shifts", &[
        "rotl(a, b)", "rotr(a, b)", "((uint64_t)c << 32 | a) >> (b & 31)", "((uint64_t)a << 32 | c) << (b & 31) >> 32",
        "(int)a >> (b & 31)", "a << (b & 31) | c",
    ]),
    ("shifts and sums", &[
        "(a << (b & 31)) + c", "(a >> (b & 31)) + c", "((int)a >> (b & 31)) + c", "rotl(a, b) + c", "rotl(a ^ c, b)",
        "rotr(a, b) ^ c", "a >> (b & 31) & c", "a & ~(c << (b & 31))",
    ]),
];

#[derive(Parser)]
struct Arguments {
    /// What to measure; left out, everything.
    parts: Vec<Part>,
    /// The first seed of the random instructions. The cost model was calibrated on seeds up to 1000.
    #[arg(long, default_value_t = 2000)]
    seed: u64,
    /// Draw the single instructions from this output of `misoforge enum`, not at random.
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Print every random instruction, not only the misses.
    #[arg(long)]
    all: bool,
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Costly,
    Random,
    Examples,
    Area,
    Depth,
    Proofs,
    Speed,
}

fn main() -> Result<()> {
    let Arguments {
        parts,
        seed,
        from,
        all,
        ..
    } = Arguments::parse();
    println!("{}", Tool::YOSYS.version()?);
    let singles = || {
        from.as_deref().map_or_else(
            || Ok(random_singles(seed)),
            |path| found_singles(path, seed),
        )
    };
    for part in if parts.is_empty() {
        Part::value_variants()
    } else {
        &parts
    } {
        println!();
        match part {
            Part::Costly => sharing(
                &COSTLY_SETS.map(|(name, set)| (name.to_owned(), unit(&config("", set)))),
                true,
            )?,
            Part::Random => sharing(&random_sets(seed), false)?,
            Part::Examples => sharing(&examples()?, true)?,
            Part::Area => area(&singles()?, all)?,
            Part::Depth => depth(singles()?, seed, all)?,
            Part::Proofs => proofs()?,
            Part::Speed => speed()?,
        }
    }
    Ok(())
}

/// Each unit of each example in configs/ that is generated.
fn examples() -> Result<Vec<(String, Unit)>> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/configs"))
        .expect("the examples are there");
    let mut units = Vec::new();
    for path in folder
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension() == Some("toml".as_ref()))
        .sorted()
    {
        let extension = Core::new(None, None).check(&Config::read(&path)?)?;
        let generated = extension
            .units
            .into_iter()
            .filter(|unit| unit.handwritten.is_none());
        units.extend(generated.map(|unit| (format!("{}/{}", extension.name, unit.name), unit)));
    }
    Ok(units)
}

fn random_instructions(seed: u64, count: usize) -> Vec<String> {
    let rng = &mut Rng::with_seed(seed);
    let one = |_| {
        let operators = rng.usize(1..=6);
        random_instruction(rng, operators)
    };
    (0..count).map(one).collect()
}

fn random_sets(seed: u64) -> Vec<(String, Unit)> {
    let set = |seed| {
        (
            format!("random {seed}"),
            unit(&config(
                "",
                &random_instructions(seed, 3 + seed as usize % 6),
            )),
        )
    };
    (seed + 1..=seed + 20).map(set).collect()
}

fn random_singles(seed: u64) -> Vec<(String, Unit)> {
    random_instructions(seed, 100)
        .into_iter()
        .map(|text| (text.clone(), unit(&config("", &[text]))))
        .collect()
}

/// A hundred of the postfix lines in a file.
fn found_singles(path: &Path, seed: u64) -> Result<Vec<(String, Unit)>> {
    let file = Source::read(path, u32::MAX.into())?;
    let lines = Rng::with_seed(seed)
        .choose_multiple(file.content_lines().map(|(_, line)| line).unique(), 100);
    let single = |line: &str| {
        Ok((
            line.to_owned(),
            Config::from_postfix("found", Source::new(file.name(), line))?
                .check(&ROOM)?
                .units
                .remove(0),
        ))
    };
    lines.into_iter().map(single).collect()
}

/// Builds each unit, in one lane unless it reaches across lanes.
fn build(units: &[(String, Unit)], share: bool) -> Result<Vec<Built>> {
    let one = |(index, (_, unit)): (usize, &(String, Unit))| {
        let crosses = unit
            .instructions
            .iter()
            .any(|instruction| instruction.graph.crosses_lanes());
        Built::new(
            &format!("u{index}"),
            unit.clone(),
            if crosses { ROOM.lanes } else { 1 },
            share,
        )
    };
    units.iter().enumerate().map(one).collect()
}

fn measure<'a>(
    built: impl IntoIterator<Item = &'a Built> + Clone,
    dsps: bool,
) -> Result<Vec<Figures>> {
    let subject = |built: &Built| Subject {
        top: built.top().to_owned(),
        lanes: None,
        repeated: built
            .top()
            .strip_suffix("datapath")
            .map(|stem| format!("{stem}lane")),
    };
    let subjects = built.clone().into_iter().map(subject).collect_vec();
    synth::measure(
        &sources(built.into_iter().flat_map(|built| &built.modules)),
        &subjects,
        Mapping { dsps, timed: false },
    )
}

fn sharing(units: &[(String, Unit)], with_dsps: bool) -> Result<()> {
    let (shared, apart) = (build(units, true)?, build(units, false)?);
    // Where nothing was shared, the two are the same text.
    let differs = |at: &usize| {
        !shared[*at]
            .modules
            .iter()
            .map(|module| &module.text)
            .eq(apart[*at].modules.iter().map(|module| &module.text))
    };
    let changed = (0..units.len()).filter(differs).collect_vec();
    let both = |dsps| -> Result<Vec<_>> {
        let [shared, apart] =
            [&shared, &apart].map(|built| measure(changed.iter().map(|&at| &built[at]), dsps));
        Ok(shared?.into_iter().zip(apart?).collect())
    };
    let (luts, dsps) = (both(false)?, if with_dsps { both(true)? } else { vec![] });
    let ratio = |shared: u64, apart: u64| match apart {
        0 => "-".to_owned(),
        _ => format!("{apart} / {shared} = {:.2}", apart as f64 / shared as f64),
    };
    let row = |(row, &at): (usize, &usize)| {
        let predicted = |built: &Built| {
            built
                .datapath
                .hardware
                .as_ref()
                .map_or(0, |hardware| hardware.area() as u64)
        };
        [
            units[at].0.clone(),
            units[at].1.instructions.len().to_string(),
            format!(
                "{} / {}",
                apart[at].datapath.latency, shared[at].datapath.latency
            ),
            ratio(luts[row].0.luts, luts[row].1.luts),
            ratio(predicted(&shared[at]), predicted(&apart[at])),
            dsps.get(row).map_or("-".to_owned(), |(shared, apart)| {
                ratio(shared.dsps, apart.dsps)
            }),
        ]
    };
    println!("--no-share / shared");
    print!(
        "{}",
        table(
            [
                "set",
                "instructions",
                "latency",
                "LUTs, --no-dsp",
                "predicted",
                "DSPs"
            ],
            changed.iter().enumerate().map(row)
        )
    );
    println!(
        "{} more sets have nothing that pays to share, and are the same either way",
        units.len() - changed.len()
    );
    Ok(())
}

fn area(units: &[(String, Unit)], all: bool) -> Result<()> {
    let figures = measure(&build(units, true)?, false)?;
    let compare = |((text, unit), figures): (&(String, Unit), Figures)| {
        let (predicted, actual) = (
            COST_MODEL.estimate(&unit.instructions[0].graph).area,
            figures.luts as f64,
        );
        let near = (predicted - actual).abs() <= (0.25 * actual).max(8.0);
        (
            near,
            [
                format!("{predicted:.0}"),
                actual.to_string(),
                if near { "" } else { "miss" }.to_owned(),
                text.clone(),
            ],
        )
    };
    let rows = units.iter().zip(figures).map(compare).collect_vec();
    let near = rows.iter().filter(|row| row.0).count();
    print!(
        "{}",
        table(
            ["model", "Yosys", "", "instruction"],
            rows.into_iter()
                .filter(|row| all || !row.0)
                .map(|row| row.1)
        )
    );
    println!(
        "{near} of {} predicted areas are within 25% or 8 LUTs",
        units.len()
    );
    Ok(())
}

fn depth(singles: Vec<(String, Unit)>, seed: u64, all: bool) -> Result<()> {
    let costly = COSTLY_SETS.map(|(name, set)| (name.to_owned(), unit(&config("", set))));
    let units = [singles, random_sets(seed), costly.into(), examples()?].concat();
    let (built, limit) = (build(&units, true)?, COST_MODEL.cycle.0);
    let figures = measure(&built, true)?;
    let row = |at: usize| {
        let load = built[at]
            .datapath
            .hardware
            .as_ref()
            .map_or(0.0, |hardware| hardware.schedule.worst_load());
        [
            format!("{:.1}", load * limit),
            figures[at].depth.to_string(),
            built[at].datapath.latency.to_string(),
            units[at].0.clone(),
        ]
    };
    let too_deep = |at: &usize| f64::from(figures[*at].depth) > limit;
    print!(
        "{}",
        table(
            ["model", "Yosys", "latency", "unit"],
            (0..units.len()).filter(|at| all || too_deep(at)).map(row)
        )
    );
    let deepest = figures
        .iter()
        .map(|figures| figures.depth)
        .max()
        .unwrap_or(0);
    let count = (0..units.len()).filter(too_deep).count();
    println!(
        "{count} of {} units have a stage deeper than {limit} cells; the deepest has {deepest}",
        units.len()
    );
    Ok(())
}

fn proofs() -> Result<()> {
    let mut rows = Vec::new();
    for (name, unit) in examples()? {
        let built = Built::new("u", unit, ROOM.lanes, true)?;
        let started = Instant::now();
        let verdicts = synth::prove(
            &Proof {
                sources: &sources(&built.modules),
                top: built.top(),
                operations: &operations(&built.unit),
                lanes: ROOM.lanes,
                latency: built.datapath.latency,
                stalls: built.datapath.stalls,
                state_stage: built.datapath.state_stage,
                time_limit: Duration::from_secs(600),
                solver_limit: Duration::from_secs(20),
            },
            || (),
        )?;
        let named = |test: fn(&Verdict) -> bool| {
            verdicts
                .iter()
                .positions(test)
                .map(|at| &built.unit.instructions[at].name)
                .join(" ")
        };
        rows.push([
            name,
            format!("{:.1}", started.elapsed().as_secs_f64()),
            named(|verdict| matches!(verdict, Verdict::Proven)),
            named(|verdict| matches!(verdict, Verdict::Unproven)),
            named(|verdict| matches!(verdict, Verdict::Failed { .. })),
        ]);
    }
    print!(
        "{}",
        table(["unit", "seconds", "proven", "unproven", "failed"], rows)
    );
    Ok(())
}

/// The time from checked instructions to SystemVerilog.
fn speed() -> Result<()> {
    let mut rows = Vec::new();
    for (count, operators) in [(1, 5), (14, 5), (14, 50), (14, 500), (1, 1500)] {
        let rng = &mut Rng::with_seed(7);
        let unit = unit(&config(
            "",
            &(0..count)
                .map(|_| random_instruction(rng, operators))
                .collect_vec(),
        ));
        let started = Instant::now();
        let built = Built::new("u", unit, ROOM.lanes, true)?;
        rows.push([
            count.to_string(),
            operators.to_string(),
            built.datapath.latency.to_string(),
            started.elapsed().as_millis().to_string(),
        ]);
    }
    print!(
        "{}",
        table(["instructions", "operators each", "latency", "ms"], rows)
    );
    Ok(())
}
