//! Netlists are run by a small interpreter and compared with the graphs that they came from.

mod cost;
mod interpreter;
mod state;

use fastrand::Rng;
use itertools::Itertools;

use self::interpreter::run;
use super::CostModel;
use super::hardware::{Demands, Hardware, Refusal};
use super::lower::Operation;
use super::netlist::{Cell, Net, Scope};
use crate::dfg::{self, Builder, Graph, NodeId, Op, State, Store, Table};

static COST_MODEL: std::sync::LazyLock<CostModel> = std::sync::LazyLock::new(|| {
    toml::from_str(include_str!("../../configs/cost/default.toml")).unwrap()
});

const LANES: usize = 4;
const DEFAULTS: Demands = Demands {
    lanes: LANES,
    latency: None,
    clock_budget: 1.0,
    share: true,
};

fn parse(text: &str) -> Graph {
    dfg::c::parse(text, None).unwrap().graph
}

fn try_build(graphs: &[Graph], demands: Demands) -> Result<Hardware, Refusal> {
    let operations = graphs
        .iter()
        .map(|graph| Operation {
            graph,
            scalar: false,
        })
        .collect_vec();
    Hardware::build(&operations, &COST_MODEL, demands)
}

fn build(texts: &[&str], demands: Demands) -> Hardware {
    let graphs = texts.iter().copied().map(parse).collect_vec();
    let hardware = try_build(&graphs, demands).unwrap();
    check(&hardware, &graphs, &mut Rng::with_seed(1), 24);
    hardware
}

fn cells(hardware: &Hardware, test: impl Fn(&Cell) -> bool) -> Vec<&Net> {
    hardware
        .netlist
        .nets
        .iter()
        .filter(|net| test(&net.cell))
        .collect()
}

fn awkward(rng: &mut Rng) -> u64 {
    let power = 1u64 << (rng.u32(..64) % [8, 32, 64][rng.usize(..3)]);
    [
        0,
        1,
        rng.u64(..40),
        power,
        power - 1,
        power.wrapping_neg(),
        !power,
        1 << 31,
        rng.u64(..),
        rng.u64(..),
    ][rng.usize(..10)]
}

fn check(hardware: &Hardware, graphs: &[Graph], rng: &mut Rng, rounds: usize) {
    for ((op, graph), _) in graphs.iter().enumerate().cartesian_product(0..rounds) {
        let inputs = [(); 4].map(|()| [(); LANES].map(|()| awkward(rng) as u32));
        let mask = rng.u64(..);
        let lanes = if graph.is_sum() { 1 } else { LANES };
        let mut store = Store::default();
        let registers = graph.states().into_iter().cartesian_product(0..LANES);
        registers
            .clone()
            .for_each(|(state, lane)| store.set(state, lane, awkward(rng)));
        let mut built_store = store.clone();
        let (actual, expected) = (
            run(&hardware.netlist, op, &inputs, mask, &mut built_store),
            graph.execute(&inputs, LANES, mask, &mut store),
        );
        for (state, lane) in registers {
            assert_eq!(
                built_store.get(state, lane),
                store.get(state, lane),
                "{state:?}"
            );
        }
        assert_eq!(
            actual[..lanes],
            expected[..lanes],
            "{} on {inputs:x?}",
            dfg::postfix::print(graph)
        );
    }
    let Hardware {
        netlist, schedule, ..
    } = hardware;
    for (id, net) in netlist.nets.iter().enumerate() {
        let ready = |source: usize| schedule.stages[source] + netlist.nets[source].cycles();
        assert!(
            net.sources()
                .all(|source| source < id && ready(source) <= schedule.stages[id])
        );
        assert!(ready(id) < schedule.latency);
        if matches!(net.cell, Cell::State(_)) {
            assert_eq!(schedule.stages[id], schedule.state_stage);
        }
        for output in netlist.outputs.iter().filter(|output| output.reads(id)) {
            assert!(ready(id) <= schedule.stage_of(output, schedule.latency));
        }
    }
}

/// A graph of any operators, at widths that C never makes too.
fn random_graph(rng: &mut Rng) -> Graph {
    let mut builder = Builder::new();
    let mut values: Vec<NodeId> = (0..3).map(|input| builder.input(input, 32)).collect();
    let states =
        [("wide", 64), ("narrow", 11)].map(|(name, width)| State::new(name, width, false, 0));
    let states = &states[..rng.usize(..6).saturating_sub(3)];
    values.extend(states.iter().map(|&state| builder.state(state)));
    if rng.u8(..4) == 0 {
        let entries = [1, 3, 64, 100, 256][rng.usize(..5)];
        let table = Table::new("t", 13, (0..entries).map(|index| index * index * 77 + 5));
        let index = builder.resize(values[rng.usize(..values.len())], rng.u8(1..12), false);
        values.push(builder.lookup(table, index));
    }
    for _ in 0..rng.usize(1..7) {
        let op = Op::ARITHMETIC[rng.usize(..Op::ARITHMETIC.len())];
        let width = if op == Op::BSwap {
            8 * rng.u8(1..=8)
        } else {
            [32, 32, 32, 64, 8, 16, rng.u8(1..=64)][rng.usize(..7)]
        };
        let [x, y, z] = [0, 1, 2].map(|position| {
            let value = match rng.u8(..6) {
                0 | 1 if position > 0 || rng.u8(..4) == 0 => builder.constant(awkward(rng), width),
                2 => values[rng.usize(..values.len())],
                _ => values[values.len() - 1 - position],
            };
            builder.resize(value, width, rng.bool())
        });
        values.push(match op.arity() {
            _ if op.is_cast() => x,
            1 => builder.unary(op, x),
            2 => builder.binary(op, x, y),
            _ => {
                let condition = builder.truth(z);
                builder.select(condition, x, y)
            }
        });
    }
    let mut root = values[values.len() - 1];
    if builder[root].width > 32 && rng.bool() {
        root = builder.with_constant(Op::LShr, root, u64::from(builder[root].width) - 32);
    }
    let result = builder.resize(root, 32, rng.bool());
    let updates = states.iter().map(|&state| {
        let value = values[rng.usize(..values.len())];
        (state, builder.resize(value, state.width(), rng.bool()))
    });
    let updates = updates.collect_vec();
    let root = builder.with_updates(Some(result), updates);
    builder.finish(root)
}

#[test]
fn random_units_compute_their_graphs_within_the_budget() {
    let rounds = std::env::var("MISOFORGE_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let mut built = 0;
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let graphs = (0..rng.usize(1..6))
            .map(|_| random_graph(rng))
            .collect_vec();
        let demands = Demands {
            clock_budget: [1.0, 1.0, 0.8, 0.4, 3.0][rng.usize(..5)],
            latency: rng.bool().then_some(40),
            ..DEFAULTS
        };
        match try_build(&graphs, demands) {
            Ok(hardware) => {
                check(&hardware, &graphs, rng, 3);
                assert!(
                    hardware.schedule.worst_load() <= demands.clock_budget + 1e-6,
                    "seed {seed}"
                );
                built += 1;
            }
            Err(refusal) => assert!(demands.clock_budget < 1.0, "seed {seed}: {refusal:?}"),
        }
    }
    assert!(built > rounds * 3 / 4);
}

#[test]
fn division_by_a_constant_needs_no_divider() {
    for divisor in [
        1u32,
        2,
        3,
        5,
        7,
        10,
        12,
        15,
        17,
        19,
        64,
        255,
        641,
        1000,
        65521,
        0x7fff_ffff,
        0x8000_0000,
        0xffff_fff9,
    ] {
        let texts = [
            "a / Ku",
            "a % Ku",
            "(int)a / (int)Ku",
            "(int)a % (int)Ku",
            "((uint64_t)a << 32 | b) / Ku",
        ];
        let texts = texts.map(|text| text.replace('K', &divisor.to_string()));
        assert!(
            !build(&texts.each_ref().map(String::as_str), DEFAULTS)
                .netlist
                .divides()
        );
    }
}

#[test]
fn a_divider_takes_a_cycle_for_each_bit_and_is_shared() {
    assert_eq!(build(&["a / b"], DEFAULTS).schedule.latency, 34);
    assert_eq!(build(&["(a & 255) / b"], DEFAULTS).schedule.latency, 10);
    assert_eq!(
        build(
            &["a / b"],
            Demands {
                latency: Some(2),
                ..DEFAULTS
            }
        )
        .schedule
        .latency,
        34
    );
    assert_eq!(
        build(
            &["a / b"],
            Demands {
                latency: Some(50),
                ..DEFAULTS
            }
        )
        .schedule
        .latency,
        50
    );
    let all = build(
        &["a / b", "a % b", "(int)a / (int)b", "(int)a % (int)b"],
        DEFAULTS,
    );
    assert_eq!(cells(&all, |cell| *cell == Cell::Divide).len(), 1);
}

#[test]
fn constants_fold_and_wiring_needs_no_cell() {
    for text in [
        "rotl(a, 5) & 0xff00ff",
        "a << 16 | b >> 16",
        "bswap(a) * 4 + 3",
        "a + b - b",
        "a + a + a + a",
        "a == b ? b : a",
        "min(a, b & 0)",
        "(a ^ a) + 7 * 3",
        "bitrev(~a)",
    ] {
        assert!(
            cells(&build(&[text], DEFAULTS), |cell| !cell.is_port()).is_empty(),
            "{text}"
        );
    }
}

#[test]
fn operators_shrink_to_the_bits_that_matter() {
    let widths = |text| {
        cells(&build(&[text], DEFAULTS), |cell| !cell.is_port())
            .iter()
            .map(|net| net.width)
            .collect_vec()
    };
    assert_eq!(widths("(a & 255) + (b >> 24)"), [9]);
    assert_eq!(widths("(a * b + c) & 0xfff"), [12, 12]);
    assert_eq!(widths("(int8_t)a * (int16_t)b"), [24]);
    assert_eq!(widths("(a + b) ^ rotl(b + a, 1)"), [32, 32]);
}

#[test]
fn chains_are_balanced() {
    let chain = (1..16).map(|count| format!("rotl(a, {count})")).join(" + ");
    assert!(build(&[&chain], DEFAULTS).schedule.latency <= 2);
}

#[test]
fn lanes_are_wired_and_summed() {
    let texts = [
        "lane % 3 ? a[lane + 1] * b : c[lane ^ 2]",
        "sum((int8_t)a + lane)",
        "sum(a * b)",
        "a + 1",
        "sum(3)",
    ];
    assert!(!build(&texts, DEFAULTS).netlist.divides());
}

#[test]
fn a_scalar_instruction_is_built_once() {
    let (product, sum) = (parse("a * b"), parse("a + b"));
    let operations = [
        Operation {
            graph: &product,
            scalar: true,
        },
        Operation {
            graph: &sum,
            scalar: false,
        },
    ];
    let hardware = Hardware::build(&operations, &COST_MODEL, DEFAULTS).unwrap();
    let scopes = cells(&hardware, |cell| matches!(cell, Cell::Multiply { .. }))
        .iter()
        .map(|net| net.scope)
        .collect_vec();
    assert_eq!(scopes, [Scope::Once]);
    let inputs = [[3; LANES], [5; LANES], [0; LANES], [0; LANES]];
    assert_eq!(
        (
            run(&hardware.netlist, 0, &inputs, 0, &mut Store::default())[0],
            run(&hardware.netlist, 1, &inputs, 0, &mut Store::default())
        ),
        (15, vec![8; LANES])
    );
}

#[test]
fn multipliers_are_shared_unless_told_otherwise() {
    let texts = [
        "a * b + c",
        "(uint64_t)a * b >> 32",
        "(int64_t)(int)a * (int)b >> 32",
        "(int16_t)a * (c & 0xffff)",
    ];
    let count = |share| {
        cells(&build(&texts, Demands { share, ..DEFAULTS }), |cell| {
            matches!(cell, Cell::Multiply { .. })
        })
        .len()
    };
    assert_eq!((count(true), count(false)), (1, 4));
}

#[test]
fn sharing_closes_no_loop() {
    // Merging both the multipliers and the shifters would feed each from the other.
    let hardware = build(
        &["(a * b) >> (c & 31)", "(a >> (b & 31)) * c"],
        Demands {
            latency: Some(4),
            ..DEFAULTS
        },
    );
    assert_eq!(
        cells(&hardware, |cell| matches!(cell, Cell::Multiply { .. })).len(),
        1
    );
    assert_eq!(cells(&hardware, |cell| *cell == Cell::Funnel).len(), 2);
}

#[test]
fn registers_go_where_the_fewest_bits_cross() {
    // One bit of comparison and 32 of `c` are fewer than the inputs, and than the two products.
    let hardware = build(
        &["(a < b) ? c * 0x1235467 : ~c"],
        Demands {
            latency: Some(3),
            ..DEFAULTS
        },
    );
    assert!(hardware.schedule.stages.iter().all(|&stage| stage == 0));
    let widening = build(
        &["(a & 15) * 0x1235467"],
        Demands {
            latency: Some(3),
            ..DEFAULTS
        },
    );
    assert_eq!(widening.schedule.stages, [0, 2]);
}

#[test]
fn what_cannot_meet_the_budget_is_refused() {
    let chained = [parse("a * b * c")];
    assert_eq!(
        try_build(
            &chained,
            Demands {
                latency: Some(1),
                ..DEFAULTS
            }
        )
        .unwrap_err(),
        Refusal::Latency(2)
    );
    assert!(
        try_build(
            &chained,
            Demands {
                latency: Some(1),
                clock_budget: 2.0,
                ..DEFAULTS
            }
        )
        .is_ok()
    );
    assert!(matches!(
        try_build(
            &chained,
            Demands {
                clock_budget: 0.2,
                ..DEFAULTS
            }
        ),
        Err(Refusal::Budget(_))
    ));
    let endless = [parse(&format!(
        "{}a{}",
        "(".repeat(100),
        " * b ^ c)".repeat(100)
    ))];
    assert!(matches!(
        try_build(&endless, DEFAULTS),
        Err(Refusal::TooLong { limit: 64, .. })
    ));
}
