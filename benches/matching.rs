//! How often an instruction is used for a C function of the same text: `cargo xtask bench matching`.

#[path = "../tests/common/mod.rs"]
mod common;

use clap::Parser;
use common::matching::{Case, Outcome, idioms, random};
use itertools::Itertools;
use rayon::prelude::*;

#[derive(Parser)]
struct Arguments {
    /// How many random expressions to count. Those that could not gain are passed over.
    #[arg(default_value_t = 500)]
    count: usize,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Arguments { count, seed, .. } = Arguments::parse();
    println!("| Cases | Drawn | Could gain | Used by `run` | Used by `apply` |");
    println!("|---|--:|--:|--:|--:|");
    let mut outcomes: Vec<Outcome> = Vec::new();
    while let missing @ 1.. = count - outcomes.iter().filter(|each| each.could_gain).count() {
        let seeds = (seed + outcomes.len() as u64..).take(missing);
        outcomes.extend(tried(seeds.map(random).collect()));
    }
    report("Random expressions", &outcomes);
    let of_all = outcomes[..count].iter().filter(|each| each.used_by_run);
    eprintln!("`run` uses {} of the first {count} drawn.", of_all.count());
    report("Idioms", &tried(idioms().collect()));
    let used = idioms()
        .par_bridge()
        .filter(Case::is_used_without_wrapping)
        .count();
    println!("Without `-fwrapv`, `cc` uses {used} of the idioms.");
}

fn tried(cases: Vec<Case>) -> Vec<Outcome> {
    let outcome = |case: &Case| {
        let outcome = case.try_it();
        let uses = [
            ("run", outcome.used_by_run),
            ("apply", outcome.used_by_apply),
        ];
        let missed = uses
            .iter()
            .filter(|each| !each.1)
            .map(|each| each.0)
            .join(" and ");
        if outcome.could_gain && !missed.is_empty() {
            eprintln!("not used by {missed}: {}: {}", case.name, case.expr);
        }
        outcome
    };
    cases.par_iter().map(outcome).collect()
}

fn report(name: &str, outcomes: &[Outcome]) {
    let counted = outcomes.iter().filter(|each| each.could_gain).collect_vec();
    let count = |is_used: fn(&Outcome) -> bool| counted.iter().filter(|each| is_used(each)).count();
    println!(
        "| {name} | {} | {} | {} | {} |",
        outcomes.len(),
        counted.len(),
        count(|each| each.used_by_run),
        count(|each| each.used_by_apply),
    );
}
