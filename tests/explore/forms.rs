//! The canonical form, the normal form and the C printer.

use std::cell::Cell;

use fastrand::Rng;
use misoforge::dfg::canonical::{Canonical, canonical};
use misoforge::dfg::{Builder, Graph, NodeId, Op, c, postfix};
use misoforge::explore::normal::normal;

use proptest::prelude::{Strategy, any};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::{graph_of, interesting};

const ASSOCIATIVE: [Op; 8] = [
    Op::Add,
    Op::Add,
    Op::Sub,
    Op::Neg,
    Op::Mul,
    Op::Xor,
    Op::And,
    Op::UMin,
];

const BITWISE: [Op; 7] = [
    Op::And,
    Op::Or,
    Op::Xor,
    Op::Not,
    Op::Shl,
    Op::LShr,
    Op::AShr,
];

/// Checks a property of `cases` graphs, and shows the smallest one that breaks it.
fn for_graphs(cases: u32, property: impl Fn(&mut Rng, &Graph)) {
    let graph = |(family, seeds): (u8, Vec<u64>)| {
        postfix::print(&match family {
            0 => graph_of(&seeds, &ASSOCIATIVE, &[32], 6),
            1 => graph_of(&seeds, &Op::ARITHMETIC, &[32], 4),
            2 => graph_of(&seeds, &BITWISE, &[32], 3),
            _ => graph_of(&seeds, &Op::ARITHMETIC, &[1, 8, 13, 16, 32, 32, 40, 64], 4),
        })
    };
    let seed = || any::<u64>().no_shrink();
    let graphs = (0..4u8, proptest::collection::vec(seed(), 1..12)).prop_map(graph);
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let check = |(text, seed): (String, u64)| {
        property(&mut Rng::with_seed(seed), &postfix::parse(&text).unwrap());
        Ok(())
    };
    TestRunner::new(config)
        .run(&(graphs, seed()), check)
        .unwrap();
}

fn assert_same_values(rng: &mut Rng, original: &Graph, form: &Canonical) {
    for _ in 0..24 {
        let inputs: Vec<u64> = (0..6).map(|_| interesting(rng) & 0xffff_ffff).collect();
        let reordered: Vec<u64> = form
            .inputs
            .iter()
            .map(|&input| inputs[usize::from(input)])
            .collect();
        let [before, after] = [original, &form.graph].map(postfix::print);
        assert_eq!(
            original.eval(&inputs),
            form.graph.eval(&reordered),
            "{before}\n{after}\n{inputs:x?}"
        );
    }
}

/// Renumbers the inputs, swaps operands and rotates chains, without changing what is shared.
fn scrambled(rng: &mut Rng, graph: &Graph) -> Option<Graph> {
    let mut numbers: Vec<u8> = (0..6).collect();
    rng.shuffle(&mut numbers);
    let mut builder = Builder::new();
    let mut copies: Vec<NodeId> = Vec::new();
    for (_, node) in graph.nodes() {
        let mut operands: Vec<NodeId> = node.operands.iter().map(|id| copies[id.index()]).collect();
        let is_chain = node.op.is_associative()
            && graph[node.operands[0]].op == node.op
            && graph.users(node.operands[0]).count() == 1;
        if is_chain && rng.bool() {
            let inner = builder[operands[0]].operands.clone();
            operands = vec![inner[0], builder.binary(node.op, inner[1], operands[1])];
        }
        if node.op.is_commutative() {
            rng.shuffle(&mut operands);
        }
        let op = if let Op::Input(index) = node.op {
            Op::Input(numbers[usize::from(index)])
        } else {
            node.op
        };
        copies.push(builder.add(op, node.width, &operands));
    }
    Some(builder.finish(copies[copies.len() - 1]))
        .filter(|new| new.node_count() == graph.node_count())
}

fn form(text: &str) -> String {
    postfix::print(&canonical(&c::parse(text, None).unwrap().graph).graph)
}

#[test]
fn a_canonical_form_computes_the_same_and_is_its_own() {
    for_graphs(2000, |rng, graph| {
        let form = canonical(graph);
        assert_same_values(rng, graph, &form);
        let text = postfix::print(&form.graph);
        assert_eq!(
            postfix::print(&canonical(&postfix::parse(&text).unwrap()).graph),
            text
        );
    });
}

#[test]
fn order_and_association_do_not_change_the_form() {
    let compared = Cell::new(0);
    for_graphs(2000, |rng, graph| {
        let form = canonical(graph).graph;
        if let Some(other) = scrambled(rng, &form) {
            assert_eq!(
                postfix::print(&canonical(&other).graph),
                postfix::print(&form),
                "{}",
                postfix::print(&other)
            );
            compared.update(|count| count + 1);
        }
    });
    assert!(compared.get() > 1900);
}

#[test]
fn inputs_that_only_a_cycle_tells_apart_are_ordered() {
    let cycles = "$1 $2 << $2 $1 << $3 $4 << $4 $5 << $5 $6 << $6 $3 << +6";
    let graph = postfix::parse(cycles).unwrap();
    let mut rng = Rng::with_seed(1);
    for _ in 0..50 {
        assert_eq!(
            canonical(&scrambled(&mut rng, &graph).unwrap()).graph,
            canonical(&graph).graph
        );
    }
}

#[test]
fn forms_are_those_that_a_person_would_write() {
    assert_eq!(form("(a >> 27) | (a << 5)"), "$1 5 << @1 27 >>> |");
    assert_eq!(form("c + b * a"), "$1 $2 * $3 +");
    assert_eq!(form("a - (b + c)"), "$1 $2 - $3 -");
    assert_eq!(form("5 - a"), "5 $1 -");
    assert_eq!(form("a - 5"), form("a + -5"));
}

#[test]
fn a_normal_form_computes_the_same() {
    for_graphs(3000, |rng, graph| {
        let form = normal(graph);
        assert_same_values(rng, graph, &form);
    });
}

#[test]
fn printed_c_reads_back_as_the_same_normal_form() {
    let (printed, same) = (Cell::new(0), Cell::new(0));
    for_graphs(3000, |rng, graph| {
        let form = normal(graph).graph;
        if let Some(text) = c::print::print(&form, false) {
            let read = match c::parse(&text, None) {
                Ok(read) => read.graph,
                // A random graph may hold a comparison that its types decide, which `expr` refuses.
                Err(error) if error.to_string().contains("always") => return,
                Err(error) => panic!("{text}: {error}"),
            };
            assert_same_values(
                rng,
                &read,
                &Canonical {
                    graph: form.clone(),
                    inputs: (0..4).collect(),
                },
            );
            printed.update(|count| count + 1);
            same.update(|count| count + usize::from(normal(&read).graph == form));
        }
    });
    let (printed, same) = (printed.get(), same.get());
    // The rest are written as `rpn`.
    assert!(
        printed > 2700 && same * 100 >= printed * 99,
        "{same} of {printed}"
    );
}

#[test]
fn printed_c_is_readable() {
    for text in [
        "rotr(a, 7) ^ rotr(a, 18) ^ (a >> 3)",
        "rotr(a, 17) ^ rotr(a, 19) ^ (a >> 10)",
        "rotr(a, 6) ^ rotr(a, 11) ^ rotr(a, 25)",
        "rotl(a, 7)",
        "a * 5 - 1",
        "(a * 5 - 28000) & 0xffff",
        "min(max((int32_t)a, -128), 127)",
        "a > 9 ? -1 : (int8_t)a",
        "a & 0x20 ? a >> 1 : 0",
        "a == -1",
        "(int32_t)a >= 0",
        "(a >> 8) & 0xff",
        "uint32_t mixed = a ^ (a << 13); mixed ^ (mixed >> 17)",
        "uint32_t mixed = a ^ (a << 13);\nuint32_t mixed2 = mixed ^ (mixed >> 17);\nmixed2 ^ (mixed2 << 5)",
        "((uint64_t)a * 0xcccccccdll) >> 35",
    ] {
        // The normal form is what `explore` prints, and it forgets the order and the spelling.
        let form = normal(&c::parse(text, None).unwrap().graph).graph;
        assert_eq!(c::print::print(&form, false).unwrap(), text);
    }
    let parsed = c::parse("rotl(a, imm) + a", None).unwrap();
    assert_eq!(
        c::print::print(&parsed.graph, true).unwrap(),
        "rotl(a, imm) + a"
    );
}
