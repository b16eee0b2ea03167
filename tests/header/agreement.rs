//! Every intrinsic against the evaluator.

use std::fmt::Write;

use itertools::Itertools;
use misoforge::cores::nuplus::emit::header::specific_name;
use misoforge::cores::nuplus::tablegen::{OperandKind, Signature};
use misoforge::dfg::{Builder, Op, State, Store};
use misoforge::extension::{BuiltFor, Config, Extension, Instruction};

use crate::common::{Run, config_of, examples};
use crate::state::run;
use crate::{COMPILERS, LANES, STRICT, checked, compile, every_form, extension_of, with_state};

const ROUNDS: usize = 24;
const CORNERS: [u32; 12] = [
    0,
    1,
    2,
    7,
    31,
    32,
    33,
    0x80,
    0xff,
    0x7fff_ffff,
    0x8000_0000,
    u32::MAX,
];
const IMMEDIATES: [i32; 4] = [-256, -1, 5, 255];

/// One call in C, and what the evaluator needs to follow it.
struct Call<'a> {
    text: String,
    instruction: &'a Instruction,
    signature: Signature,
    immediate: i32,
    masked: bool,
}

/// Every intrinsic of every tier. Row `n` of `in` is input `n`; row 4 has the old value and the mask.
fn calls(extension: &Extension) -> Vec<Call<'_>> {
    let mut calls = Vec::new();
    for instruction in extension.instructions() {
        let immediates = &IMMEDIATES[..if instruction.immediate {
            IMMEDIATES.len()
        } else {
            1
        }];
        for (signature, &immediate) in Signature::all(instruction)
            .into_iter()
            .cartesian_product(immediates)
        {
            let argument = |(input, kind): (usize, &OperandKind)| match kind {
                OperandKind::Scalar => format!("in[{input}][0]"),
                OperandKind::Vector => format!("in[{input}]"),
                OperandKind::Immediate => immediate.to_string(),
            };
            let arguments = signature.sources.iter().enumerate().map(argument);
            let blends = signature.writes && !instruction.graph.is_sum();
            let head = ["in[4][0]"].into_iter().chain(blends.then_some("in[4]"));
            let with_mask = head.map(String::from).chain(arguments.clone()).join(", ");
            let (name, arguments) = (&instruction.name, arguments.format(", ").to_string());
            // Without an argument, the generic intrinsic is the scalar form.
            let is_generic = instruction.inputs() > 0 || !signature.on_vectors();
            let specific = specific_name(instruction, &signature);
            let tiers = [
                Some((format!("{specific}({arguments})"), false)),
                is_generic.then(|| (format!("miso_{name}({arguments})"), false)),
                (signature.on_vectors()).then(|| (format!("misom_{name}({with_mask})"), true)),
            ];
            for (text, masked) in tiers.into_iter().flatten() {
                calls.push(Call {
                    text,
                    instruction,
                    signature: signature.clone(),
                    immediate,
                    masked,
                });
            }
        }
    }
    calls
}

impl Call<'_> {
    fn expected(&self, rows: &[Vec<u32>], store: &mut Store) -> Vec<u32> {
        let operand = |(kind, row): (&OperandKind, &Vec<u32>)| match kind {
            OperandKind::Scalar => vec![row[0]; LANES],
            OperandKind::Vector => row.clone(),
            OperandKind::Immediate => vec![self.immediate as u32; LANES],
        };
        let inputs = self
            .signature
            .sources
            .iter()
            .zip(rows)
            .map(operand)
            .collect_vec();
        let mask = if self.masked {
            rows[4][0].into()
        } else if self.signature.on_vectors() {
            u64::MAX
        } else {
            1
        };
        let fresh = self.instruction.graph.execute(&inputs, LANES, mask, store);
        match self.signature.result {
            _ if !self.signature.writes => vec![0],
            OperandKind::Vector => (0..LANES)
                .map(|lane| {
                    if mask >> lane & 1 == 1 {
                        fresh[lane]
                    } else {
                        rows[4][lane]
                    }
                })
                .collect(),
            _ => vec![fresh[0]],
        }
    }
}

/// A program that makes the calls in rounds, and each line that it must print with its cause.
fn exercise(calls: &[Call], rounds: usize) -> (String, Vec<(String, String)>) {
    let mut random = fastrand::Rng::with_seed(5);
    let mut value = || {
        if random.bool() {
            random.u32(..)
        } else {
            random.choice(CORNERS).unwrap()
        }
    };
    let data = (0..rounds)
        .map(|_| {
            (0..5)
                .map(|_| (0..LANES).map(|_| value()).collect_vec())
                .collect_vec()
        })
        .collect_vec();

    let rows = data
        .iter()
        .flatten()
        .map(|row| format!("{{{}u}}", row.iter().join("u, ")))
        .join(",\n");
    let mut program = format!(
        "#include <stdio.h>
        static const misovec data[] = {{{rows}}};
        void scalar(uint32_t x) {{ printf(\"%u\\n\", x); }}
        void vector(const misovec *x) {{ for (int i = 0; i < {LANES}; i++) printf(i < {LANES} - 1 ? \"%u \" : \"%u\\n\", (*x)[i]); }}\n"
    );
    for (index, call) in calls.iter().enumerate() {
        let (text, result) = (&call.text, call.signature.result);
        if !call.signature.writes {
            let function =
                format!("void call{index}(const misovec *in) {{ (void)in; {text}; scalar(0); }}");
            writeln!(program, "{function}").unwrap();
            continue;
        }
        let show = if result.is_vector() {
            "vector(&result)"
        } else {
            "scalar(result)"
        };
        writeln!(
            program,
            "void call{index}(const misovec *in) {{ (void)in; {} result = {text}; {show}; }}",
            result.c_type()
        )
        .unwrap();
    }
    let all = (0..calls.len())
        .map(|index| format!("call{index}(data + 5 * round);"))
        .join("\n");
    write!(
        program,
        "int main(void) {{ for (int round = 0; round < {rounds}; round++) {{ {all} }} }}"
    )
    .unwrap();

    let mut store = Store::default();
    let line = |(rows, call): (&Vec<Vec<u32>>, &Call)| {
        let line = call.expected(rows, &mut store).iter().join(" ");
        (line, format!("{} on {rows:x?}", call.text))
    };
    let expected = data.iter().cartesian_product(calls).map(line).collect();
    (program, expected)
}

fn compare(output: &str, expected: &[(String, String)], compiler: &str) {
    for (line, (expected, cause)) in output.lines().zip_eq(expected) {
        assert_eq!(line, expected, "{compiler}: {cause}");
    }
}

fn agrees_with_eval(extension: &Extension, compilers: &[&str], rounds: usize) {
    let (program, expected) = exercise(&calls(extension), rounds);
    for compiler in compilers {
        let (sandbox, run) = compile(
            extension,
            &program,
            &format!("{compiler} {STRICT} -fsanitize=undefined -fno-sanitize-recover=all"),
        );
        assert_eq!(
            run.succeeds().stderr,
            "",
            "{compiler} on {}",
            extension.name
        );
        let output = Run::of(&mut sandbox.command(sandbox.path("main").to_str().unwrap()))
            .succeeds()
            .stdout;
        compare(&output, &expected, compiler);
    }
}

#[test]
fn every_shape_with_state_agrees_with_eval() {
    let mut extension = with_state();
    // Only a `function` gives a register another first value.
    let mut builder = Builder::new();
    let state = State::new("odd", 40, false, 0x12_3456_789a);
    let old = builder.state(state);
    let new = builder.with_constant(Op::Mul, old, 0x1_0003);
    let high = builder.with_constant(Op::LShr, old, 8);
    let result = builder.resize(high, 32, false);
    let root = builder.with_updates(Some(result), [(state, new)]);
    let instructions = &mut extension.units[0].instructions;
    instructions.push(Instruction {
        name: "scramble".into(),
        graph: builder.finish(root),
        ..instructions[0].clone()
    });
    agrees_with_eval(&extension, &COMPILERS, 6);
}

#[test]
fn our_compiler_gives_every_shape_with_state_what_eval_does() {
    let extension = with_state();
    let mut calls = calls(&extension);
    // `eval` does not know what was staged last.
    calls.retain(|call| call.instruction.swap.is_none_or(|swap| swap.staged == 0));
    // The fourth input adds no case here, and many functions to compile.
    calls.retain(|call| {
        call.signature
            .sources
            .get(2..)
            .is_none_or(|it| it.iter().all_equal())
    });
    let (program, expected) = exercise(&calls, 2);
    let json = run(&program, "--no-rtl").1;
    compare(
        json["extended"]["output"].as_str().unwrap(),
        &expected,
        "cc",
    );
}

#[test]
fn every_example_agrees_with_eval() {
    for path in examples() {
        agrees_with_eval(&checked(Config::read(&path).unwrap()), &COMPILERS, ROUNDS);
    }
}

#[test]
fn every_form_and_tier_agrees_with_eval() {
    agrees_with_eval(&every_form(), &COMPILERS, ROUNDS);
}

#[test]
fn every_operator_agrees_with_eval_at_every_kind_of_width() {
    let mut extension = extension_of(&config_of([("seed", "a + b")]));
    let seed = extension.units[0].instructions.remove(0);
    let operators = Op::ARITHMETIC.into_iter().filter(|op| !op.is_cast());
    for (op, width) in operators.cartesian_product([1u8, 5, 16, 32, 40, 64]) {
        if op == Op::BSwap && !width.is_multiple_of(8) {
            continue;
        }
        let mut builder = Builder::new();
        // The upper bits of the first operand come from `b`, and the second is `b` with its sign.
        let [a, b] = [0, 1].map(|input| builder.input(input, 32));
        let [low, second] =
            [(a, false), (b, true)].map(|(input, signed)| builder.resize(input, width, signed));
        let high = builder.with_constant(Op::Shl, second, 32);
        let first = if width > 32 {
            builder.binary(Op::Or, high, low)
        } else {
            low
        };
        let value = match op.arity() {
            1 => builder.unary(op, first),
            2 => builder.binary(op, first, second),
            _ => {
                let condition = builder.resize(a, 1, false);
                builder.select(condition, first, second)
            }
        };
        let wide = builder.resize(value, 64, true);
        let upper = builder.with_constant(Op::LShr, wide, 31);
        let folded = builder.binary(Op::Add, wide, upper);
        let root = builder.resize(folded, 32, false);
        let (name, graph) = (format!("{}_{width}", op.name()), builder.finish(root));
        extension.units[0].instructions.push(Instruction {
            name,
            graph,
            form: BuiltFor::Scalar,
            ..seed.clone()
        });
    }
    agrees_with_eval(
        &extension,
        &["gcc -std=c11", "clang++-16 -std=c++17 -x c++"],
        400,
    );
}

#[test]
fn expressions_that_compilers_would_warn_about_are_quiet() {
    let expressions = [
        ("same", "(a < a) + (a == a) + ((a & 1) >= 2)"),
        ("byzero", "a / 0 + a % 0"),
        ("far", "(a << 40) ^ (a >> 32) ^ ((int)a >> 99)"),
        ("fixed", "7"),
        ("power", "a + (2 ^ 8)"),
        ("skips", "d"),
        ("int", "a ? 1 : 1"),
        ("vec", "lane"),
        ("vec_vv", "a[(int64_t)lane - 17]"),
    ];
    agrees_with_eval(&extension_of(&config_of(expressions)), &COMPILERS, 4);
}
