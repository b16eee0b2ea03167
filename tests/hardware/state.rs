//! Datapaths with tables and state, under lint, `prove` and `synth`.

use fastrand::Rng;
use itertools::Itertools;
use misoforge::synth::Verdict;

use crate::common::{Sandbox, repository};
use crate::rtl::{assert_right, build, lint, text, verdicts};
use crate::units::{Built, config, random_instruction, unit};

const STORAGE: &str = "
[state.acc]\ntype = 'i64'\n[state.t]\ntype = 'u8'\n[state.flag]\ntype = 'bool'
[table.primes]\ntype = 'u8'\nvalues = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31]
[table.steps]\ntype = 'i16'\nvalues = [-300, -1, 0, 700]";

fn build_with(settings: &str, instructions: &[impl AsRef<str>]) -> Built {
    let config = config(&format!("{settings}{STORAGE}"), instructions);
    Built::new("u", unit(&config), 2, true).unwrap()
}

#[test]
fn a_table_reads_zero_beyond_its_end_and_keeps_its_sign() {
    assert_right(&build_with(
        "",
        &[
            "primes[a]",
            "primes[(int8_t)a] + steps[b & 3]",
            "steps[a >> 31] >> 4",
            "primes[a & 7] # element = 'u8'",
            "primes[primes[a & 3]] # form = 'scalar'",
            "primes[lane + 3] + a",
        ],
    ));
}

#[test]
fn state_is_read_and_written_in_one_stage() {
    let instructions = [
        "acc += (int64_t)(int8_t)a * (int8_t)(b & 0x83) + c;",
        "int64_t old = acc; acc = 0; old >> 16",
        "flag = a < b; t += flag; t # form = 'scalar'",
        "t = primes[a & 15];",
        "a + b + c + d",
    ];
    for settings in ["", "latency = 6", "clock_budget = 0.7"] {
        assert_right(&build_with(settings, &instructions));
    }
    for alone in [
        "t++;",
        "t = a; # form = 'scalar'",
        "t",
        "flag = 1; acc = acc; a",
    ] {
        assert_right(&build_with("\n[core]\nsave_state = false", &[alone]));
    }
}

#[test]
fn a_long_loop_through_the_state_stalls_the_unit() {
    let chained = "uint32_t x = rotl(acc + a, 9); x = rotl(x + b, 9); acc = rotl(x + c, 9) + d;";
    for instruction in [chained, "t = t % (a & 15); t"] {
        let built = build_with("", &[instruction]);
        assert!(built.datapath.stalls);
        assert_right(&built);
    }
}

#[test]
fn random_units_with_state_are_clean_and_never_wrong() {
    let rounds = std::env::var("MISOFORGE_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let instruction = |at: usize| {
            let [x, y] = [at % 3, 1].map(|size| random_instruction(rng, size));
            let mut pick = |all: &[&'static str]| all[rng.usize(..all.len())];
            let (target, operator) = (pick(&["acc", "t", "flag"]), pick(&["+=", "^=", "=", "-="]));
            let index = pick(&["", "", "primes[a & 15] + ", "t + ", "steps[t] + "]);
            let result = pick(&["", "acc", "t", "flag + ", "(acc >> 32) + "]);
            let result = format!("{result}{}", if result.ends_with(' ') { &y } else { "" });
            let keys = pick(&["", "", " # form = 'scalar'", " # element = 'u16'"]);
            format!("{target} {operator} {index}{x}; {result}{keys}")
        };
        let instructions = (0..4).map(instruction).collect_vec();
        let built = build_with(["", "latency = 9"][rng.usize(..2)], &instructions);
        lint(&built);
        let verdicts = verdicts(&built, 1.0);
        let count = |test: fn(&&Verdict) -> bool| verdicts.iter().filter(test).count();
        let failed = count(|it| matches!(it, Verdict::Failed { .. }));
        assert_eq!(failed, 0, "{verdicts:x?}\n{}", text(&built));
        assert!(count(|it| matches!(it, Verdict::Proven)) > 0);
    }
}

#[test]
fn a_wrong_entry_or_update_gives_a_counterexample() {
    let instructions = ["primes[a & 15]", "t += a;"];
    let faults = [
        ("4'h9: entry = 5'h1d", "4'h9: entry = 5'h1c", 0, None),
        ("+ state_t_", "- state_t_", 1, Some("t")),
    ];
    for (right, wrong, victim, register) in faults {
        let mut built = build(STORAGE, &instructions);
        assert!(text(&built).contains(right), "{right}\n{}", text(&built));
        for module in &mut built.modules {
            module.text = module.text.replace(right, wrong);
        }
        let verdict = verdicts(&built, 60.0).remove(victim);
        assert!(
            matches!(&verdict, Verdict::Failed { counterexample } if counterexample.register == register),
            "{verdict:x?}"
        );
    }
}

#[test]
fn an_aes_s_box_takes_at_most_40_luts_and_one_cycle() {
    let aes = std::fs::read_to_string(repository("configs/aes.toml")).unwrap();
    let (table, _) = aes.split_once("[[instruction]]").unwrap();
    let sandbox = Sandbox::new();
    sandbox.write(
        "u.toml",
        config(table, &["sbox[a & 255] # form = 'scalar'"]),
    );
    let json = sandbox.run("synth u.toml --json").succeeds().json();
    let unit = &json["units"][0];
    assert_eq!(unit["latency"], 1);
    assert!((8..=40).contains(&unit["luts"].as_u64().unwrap()), "{unit}");
}

#[test]
fn synth_counts_the_state_of_each_thread() {
    let sandbox = Sandbox::new();
    sandbox.write("u.toml", config(STORAGE, &["t += a;"]));
    let json = sandbox.run("synth u.toml --json").succeeds().json();
    // Eight threads in 16 lanes, each with a flag beside its RAM.
    let state = &json["units"][0]["around"]["state"];
    assert!(
        state["ffs"] == 128 && state["memory_luts"].as_u64() >= Some(16),
        "{json}"
    );
}

#[test]
fn a_datapath_written_by_hand_may_have_state() {
    let sandbox = Sandbox::new();
    let settings = "latency = 2\ndatapath = 'own.sv'\n[state.acc]\ntype = 'u16'";
    sandbox.write("u.toml", config(settings, &["acc += a; acc"]));
    let datapath = |sum: &str| {
        format!(
            "module u_datapath #(parameter int LANES = 4) (input clk, reset, start, op, input [LANES-1:0] mask,
                input [LANES*32-1:0] a, b, c, d, input [LANES*16-1:0] state_acc, output [LANES*16-1:0] next_acc,
                output [LANES*32-1:0] result);
            for (genvar i = 0; i < LANES; i++) begin : g
                logic [15:0] term; always_ff @(posedge clk) term <= a[32*i +: 16];
                assign next_acc[16*i +: 16] = state_acc[16*i +: 16] + {sum};
                assign result[32*i +: 32] = {{16'd0, state_acc[16*i +: 16] + term}};
            end endmodule"
        )
    };
    sandbox.write("own.sv", datapath("term"));
    assert_eq!(
        sandbox.run("prove u.toml --json").succeeds().json()["proven"],
        2
    );
    sandbox.write("own.sv", datapath("term + 16'(term == 77)"));
    let run = sandbox.run("prove u.toml");
    assert!(
        run.status == 1 && run.stdout.contains("x0 gives `acc`"),
        "{}",
        run.stdout
    );
}
