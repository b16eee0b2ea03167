//! How much of a bare model's speed the regression keeps, on each core of the machine.

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use misoforge::cli::console::table;
use misoforge::cores::nuplus::bench::{CoreBench, Program, Regression};
use misoforge::cores::nuplus::isa;
use misoforge::flow::generate;
use misoforge::host::{Error, Result};
use misoforge::sim;
use rayon::prelude::*;

const BARE_CYCLES: u64 = 1_000_000;
/// Clock ticks a second in /proc, which Linux fixes.
const TICKS: f64 = 100.0;

#[derive(Parser)]
struct Arguments {
    /// The extension [default: the embedded example]
    config: Option<PathBuf>,
    /// The nu+ tree [default: the reference core]
    #[arg(long)]
    core: Option<PathBuf>,
    #[arg(long, default_value_t = 500)]
    programs: usize,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// The CPU time of this process and of its finished children.
fn cpu_seconds() -> Result<f64> {
    let path = std::path::Path::new("/proc/self/stat");
    let stat = std::fs::read_to_string(path).map_err(Error::io("read", path))?;
    let fields = stat
        .rsplit(')')
        .next()
        .unwrap_or_default()
        .split_whitespace();
    Ok(fields
        .skip(11)
        .take(4)
        .filter_map(|ticks| ticks.parse::<f64>().ok())
        .sum::<f64>()
        / TICKS)
}

/// The cycles that `work` simulates in a second of CPU time, and the cores that it keeps busy.
fn rate(work: impl FnOnce() -> Result<u64>) -> Result<(f64, f64)> {
    let (before, start) = (cpu_seconds()?, Instant::now());
    let cycles = work()?;
    let used = cpu_seconds()? - before;
    Ok((cycles as f64 / used, used / start.elapsed().as_secs_f64()))
}

fn main() -> Result<()> {
    let Arguments {
        config,
        core,
        programs,
        ..
    } = Arguments::parse();
    let config = generate::read_config(config.as_deref())?;
    let generated = generate::generate(
        &config,
        &generate::Options {
            core,
            ..Default::default()
        },
    )?;
    let trees = generated.core.nuplus().unwrap();
    let generated = trees.patched(&generated.design, &generated.files)?;
    let bench = CoreBench::build(&generated.design, &generated.sources)?;

    // The same model on every core, with nothing to record or check: one thread jumps to itself.
    let spin = isa::assemble("spin: jmp spin", &isa::Isa::default())
        .map_err(|cause| Error::new(cause.to_string()))?;
    let clocked = |_| {
        Ok(bench
            .run(&Program::new(&spin.bytes, BARE_CYCLES))?
            .simulated_cycles)
    };
    let bare = rate(|| {
        (0..rayon::current_num_threads())
            .into_par_iter()
            .map(clocked)
            .sum()
    })?;

    let options = sim::Options {
        programs,
        only: Some("random".into()),
        ..Default::default()
    };
    let regression = Regression::new(&generated.design, &generated.sources, &options)?;
    // The regression's own programs, written beforehand. A busy core costs more to clock.
    let written = regression.programs();
    let unchecked = written.iter().map(|test| test.within(BARE_CYCLES));
    let unchecked: Vec<_> = unchecked.collect();
    let shares = unchecked.par_chunks(programs.div_ceil(rayon::current_num_threads()));
    let busy = rate(|| {
        let cycles = shares.map(|share| bench.run_each(share, None, |_, run| run.simulated_cycles));
        cycles.map(|cycles| Ok(cycles?.iter().sum::<u64>())).sum()
    })?;
    let checked = rate(|| Ok(regression.run()?.cases.iter().map(|case| case.cycles).sum()))?;

    let row = |name: &str, (cycles, cores): (f64, f64)| {
        [
            name.to_owned(),
            format!("{cycles:.0}"),
            format!("{:.0}%", 100.0 * checked.0 / cycles),
            format!("{cores:.2}"),
        ]
    };
    print!(
        "{}",
        table(
            [
                "run",
                "cycles a CPU second",
                "the regression keeps",
                "cores busy"
            ],
            [
                row("bare, one idle thread", bare),
                row("bare, the same programs", busy),
                row("regression", checked)
            ]
        )
    );
    Ok(())
}
