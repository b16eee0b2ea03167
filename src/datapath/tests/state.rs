//! Where the loop through the state goes, and what tables cost.

use fastrand::Rng;
use itertools::Itertools;

use super::{DEFAULTS, LANES, cells, check, try_build};
use crate::datapath::Hardware;
use crate::datapath::netlist::Cell;
use crate::dfg::c::{Context, Scope, parse_in};
use crate::dfg::{State, Table};

fn build(texts: &[&str]) -> Hardware {
    let permutation = (0..256).map(|index| index * index * index * 6 + index * 37 + 99);
    let scope = Scope {
        tables: vec![(Table::new("sbox", 8, permutation), false)],
        states: vec![
            State::new("acc", 64, true, 0),
            State::new("x", 32, false, 0),
        ],
    };
    let context = Context {
        element: None,
        scalar: false,
        scope: &scope,
    };
    let graphs = texts.iter().map(|it| parse_in(it, context).unwrap().graph);
    let graphs = graphs.collect_vec();
    let hardware = try_build(&graphs, DEFAULTS).unwrap();
    check(&hardware, &graphs, &mut Rng::with_seed(1), 24);
    hardware
}

#[test]
fn an_accumulator_behind_a_pipelined_multiplier_does_not_stall() {
    let mac = "acc += (int64_t)(int)a * (int)b;";
    let others = [
        "acc -= (int64_t)(int)a * (int)b;",
        "int64_t old = acc; acc = 0; old >> 16",
        "x += a * b + c; x * 12345",
    ];
    for count in 0..=others.len() {
        let schedule = build(&[&[mac], &others[..count]].concat()).schedule;
        assert!(
            !schedule.stalls && schedule.state_stage > 0,
            "{count} others"
        );
        assert!(schedule.worst_load() <= 1.0);
    }
}

#[test]
fn a_loop_that_fits_no_stage_stalls() {
    assert!(build(&["acc = acc * a * b + 1;"]).schedule.stalls);
}

#[test]
fn instructions_share_a_table() {
    let hardware = build(&["sbox[a & 255]", "sbox[b >> 24] ^ a"]);
    assert_eq!(cells(&hardware, |it| matches!(it, Cell::Rom(_))).len(), 1);
    let alone = build(&["sbox[a & 255]"]);
    assert_eq!(
        (alone.area(), alone.schedule.latency),
        (32.0 * LANES as f64, 1)
    );
}
