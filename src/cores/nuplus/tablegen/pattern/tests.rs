use super::*;
use crate::dfg::{Builder, c, postfix};

fn pattern(text: &str) -> Result<Pattern, Obstacle> {
    let expression = c::parse(text, None).unwrap();
    Pattern::new(&expression.graph, text.contains("imm"))
}

/// As the compiler may compute it: above a comparison's lowest bit there is anything.
fn evaluate(term: &Term, inputs: [u32; 4]) -> u32 {
    let values = term
        .operands()
        .iter()
        .map(|operand| evaluate(operand, inputs))
        .collect_vec();
    let apply = |op: Op, values: &[u32]| {
        let operands =
            std::array::from_fn(|index| values.get(index).map_or(0, |&value| value.into()));
        op.apply(32, 32, operands) as u32 | if op.is_comparison() { 0xa5a5_a5a4 } else { 0 }
    };
    match term {
        Term::Input(_) | Term::Immediate => inputs[input_of(term).unwrap()],
        Term::Const(value) => *value,
        Apply(Op::Select, _) => values[2 - (values[0] & 1) as usize],
        Apply(op, _) => apply(*op, &values),
        Term::Mirrored(op, _) => apply(*op, &[values[1], values[0]]),
        Term::MulHigh(op, _) => {
            let wide = |value: u32| op.apply(64, 32, [value.into(), 0, 0]);
            (wide(values[0]).wrapping_mul(wide(values[1])) >> 32) as u32
        }
    }
}

fn random_graph(random: &mut fastrand::Rng) -> Graph {
    const CONSTANTS: [u64; 12] = [0, 1, 2, 3, 8, 16, 24, 31, 32, 255, 0x7fff_ffff, u64::MAX];
    let mut builder = Builder::new();
    let mut values = (0..3).map(|input| builder.input(input, 32)).collect_vec();
    for _ in 0..random.usize(2..7) {
        let op = random
            .choice(
                Op::ARITHMETIC
                    .into_iter()
                    .filter(|op| !op.is_cast())
                    .collect_vec(),
            )
            .unwrap();
        let width = random.choice([32, 32, 32, 32, 32, 32, 64, 16, 8]).unwrap();
        let operand = |index: usize| {
            let value = match index {
                0 if random.u8(..4) > 0 => values[values.len() - 1],
                _ if random.bool() => builder.constant(random.choice(CONSTANTS).unwrap(), width),
                _ => values[random.usize(..values.len())],
            };
            builder.resize(
                value,
                if op == Op::Select && index == 0 {
                    1
                } else {
                    width
                },
                random.bool(),
            )
        };
        let operands = (0..op.arity()).map(operand).collect_vec();
        values.push(builder.add(op, if op.is_comparison() { 1 } else { width }, &operands));
    }
    let root = builder.resize(values[values.len() - 1], 32, random.bool());
    builder.finish(root)
}

#[test]
fn every_shape_computes_what_the_graph_does() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut patterns = 0;
    for _ in 0..6000 {
        let graph = random_graph(&mut random);
        let Ok(pattern) = Pattern::new(&graph, false) else {
            continue;
        };
        patterns += 1;
        for shape in pattern.shapes.iter().take(8).cycle().take(16) {
            let inputs = [(); 4].map(|()| match random.u8(..3) {
                0 => random.u32(..),
                1 => random.u32(..40),
                _ => random
                    .choice([0, 255, 256, 1 << 31, !(1 << 31), u32::MAX])
                    .unwrap(),
            });
            let expected = graph.eval(&inputs.map(u64::from)) as u32;
            assert_eq!(
                evaluate(shape, inputs),
                expected,
                "{} on {inputs:x?} as {shape:?}",
                postfix::print(&graph)
            );
        }
    }
    assert!(patterns > 1200, "only {patterns} graphs had a pattern");
}

#[test]
fn trees_have_the_form_that_llvm_gives_them() {
    for (text, tree) in [
        (
            "rotl(a, 5)",
            "(or (shl node:$a, (i32 5)), (srl node:$a, (i32 27)))",
        ),
        ("(a - 3) ^ b", "(xor (add node:$a, (i32 -3)), node:$b)"),
        ("8 * a + b", "(add (shl node:$a, (i32 3)), node:$b)"),
        (
            "(a & 0xff00) >> 8",
            "(and (srl node:$a, (i32 8)), (i32 255))",
        ),
        (
            "(int8_t)a * b",
            "(mul (i32 (sext_inreg node:$a, i8)), node:$b)",
        ),
        (
            "(((uint64_t)a * b) >> 32) + c",
            "(add (mulhu node:$a, node:$b), node:$c)",
        ),
        ("(a & imm) + a", "(add (and node:$a, node:$b), node:$a)"),
    ] {
        assert_eq!(pattern(text).unwrap().dags(false), [tree], "{text}");
    }
}

#[test]
fn an_idiom_has_the_pattern_of_what_llvm_makes_of_it() {
    for (written, rewritten) in [
        ("(a & b) ^ (~a & c)", "(a & b) | (~a & c)"),
        ("(a & b) ^ (a & c) ^ (b & c)", "((b ^ c) & a) ^ (b & c)"),
        ("a * b - c * a", "(b - c) * a"),
        ("a & ((1u << b) - 1)", "a & ~(0xffffffff << b)"),
        ("a > b ? a - b : 0", "max(a, b) - b"),
        ("a >= b ? a - b : a", "a - (a < b ? 0 : b)"),
        ("c < d ? a ^ b : a", "a ^ (c < d ? b : 0)"),
    ] {
        assert_eq!(
            pattern(written).unwrap().shapes,
            pattern(rewritten).unwrap().shapes,
            "{written}"
        );
    }
}

#[test]
fn a_minimum_matches_however_it_is_compared() {
    let minimum = pattern("min(a, b)").unwrap();
    assert_eq!(minimum.dags(false).iter().unique().count(), 4);
    assert!(!minimum.suits_vectors());
}

#[test]
fn each_obstacle_is_named() {
    for (text, obstacle) in [
        ("a[lane ^ 1] + b", Obstacle::CrossLane),
        ("a / b + 1", Obstacle::Division),
        ("((uint64_t)a + b) >> 1", Obstacle::Wide),
        ("bitrev(a) + b", Obstacle::Operator(Op::BitRev)),
        ("rotl(a, imm)", Obstacle::FoldedImmediate),
        ("popcount(popcount(a) * a)", Obstacle::TooLarge),
        ("a + b", Obstacle::Trivial),
    ] {
        assert_eq!(pattern(text).err(), Some(obstacle), "{text}");
    }
}
