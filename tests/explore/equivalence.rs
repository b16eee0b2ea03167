//! The prover behind matching, against the evaluator.

use fastrand::Rng;
use misoforge::dfg::equivalence::{Verdict, compare};
use misoforge::dfg::{Builder, Graph, NodeId, Op, c};

use crate::support::{graph_of, interesting};

fn verdict_on(x: &str, y: &str) -> Verdict {
    let [x, y] = [x, y].map(|text| c::parse(text, None).unwrap().graph);
    compare(&x, &y)
}

/// Whether the inputs are `at` and `graph` gives `value`, with its operators left to the prover.
fn gives(graph: &Graph, at: [u64; 2], value: u64) -> Graph {
    let mut builder = Builder::new();
    let mut copies: Vec<NodeId> = Vec::new();
    for (_, node) in graph.nodes() {
        let operands: Vec<_> = node.operands.iter().map(|id| copies[id.index()]).collect();
        copies.push(builder.add(node.op, node.width, &operands));
    }
    let mut holds = builder.with_constant(Op::Eq, copies[graph.root().index()], value);
    for (input, wanted) in (0..).zip(at) {
        let input = builder.input(input, 32);
        let is_there = builder.with_constant(Op::Eq, input, wanted);
        holds = builder.binary(Op::And, holds, is_there);
    }
    builder.finish(holds)
}

/// The solver must find the one input for which each graph holds, and none for a wrong value.
#[test]
fn the_gates_of_each_operator_give_its_value() {
    let rng = &mut Rng::with_seed(1);
    let mut never = Builder::new();
    let zero = never.constant(0, 1);
    let never = never.finish(zero);
    let mut decided = 0;
    for round in 0..200 {
        let seeds: Vec<u64> = (0..1 + round % 5).map(|_| rng.u64(..)).collect();
        let graph = graph_of(&seeds, &Op::ARITHMETIC, &[1, 5, 8, 16, 24, 32, 32, 64], 2);
        let at = [(); 2].map(|()| interesting(rng) & 0xffff_ffff);
        let value = graph.eval(&at);
        let right = compare(&gives(&graph, at, value), &never);
        let wrong = compare(&gives(&graph, at, value ^ 1 << rng.u8(..32)), &never);
        assert!(
            right != Verdict::Equal && wrong != Verdict::Different,
            "{graph:?} at {at:?}"
        );
        decided += usize::from((right, wrong) == (Verdict::Different, Verdict::Equal));
    }
    assert!(decided > 190, "{decided}");
}

#[test]
fn arithmetic_is_proven_whatever_its_grouping() {
    for (x, y) in [
        ("a * b + a * c", "(c + b) * a"),
        ("(a + 1) * (a - 1) * 8", "(a << 3) * a - 8"),
        ("a - b * 12289 + c + d", "d + (c + b * -12289) + a"),
        ("(uint16_t)((uint16_t)(a * b) * c)", "c * b * a & 0xffff"),
        (
            "(uint64_t)(a & 255) * (b & 255) / 7",
            "(b & 255) * (a & 255) / 7",
        ),
        ("(int)(a >> 1) / 3", "(a >> 1) / 3"),
        ("(a & b) + (~a & c) + d", "(c ^ (a & (b ^ c))) + d"),
        ("a / 10 < 5", "a < 50"),
    ] {
        assert_eq!(verdict_on(x, y), Verdict::Equal, "{x}");
    }
}

#[test]
fn a_difference_on_one_input_in_billions_is_found() {
    for (x, y) in [
        ("a + (a * 0x9e3779b9 == 12345)", "a"),
        ("a * b + ((a ^ b * 3) == 0x1234567)", "a * b"),
        ("(a ^ 0x5a5a1234) + 77 == 0x3000 ? 0 : a >> 3", "a >> 3"),
    ] {
        assert_eq!(verdict_on(x, y), Verdict::Different, "{x}");
    }
}
