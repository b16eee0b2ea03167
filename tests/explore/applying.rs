//! Rewritten programs against their originals, both compiled for this machine and run.

use std::fmt::Write;

use fastrand::Rng;
use itertools::Itertools;
use misoforge::cores::nuplus::cost::COST_MODEL;
use misoforge::dfg::{Graph, postfix};
use misoforge::explore::normal::normal;
use misoforge::explore::{Limits, Pattern, Scope, enumerate, find_uses};
use misoforge::llvm::ir::Type;
use misoforge::llvm::{Installation, Replacement};

use crate::common::{Sandbox, config_of, repository};
use crate::support::{function, interesting, program};

pub fn run_natively(sandbox: &Sandbox, file: &str) -> String {
    let clang = Installation::get().unwrap().clang().unwrap();
    sandbox.run_natively(clang.to_str().unwrap(), file)
}

#[test]
fn every_rewritten_kernel_gives_the_result_of_the_original() {
    let sandbox = Sandbox::new();
    let files = std::fs::read_dir(repository("kernels"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let kernels = files
        .filter(|file| file.extension().is_some_and(|extension| extension == "c"))
        .collect_vec();
    assert!(kernels.len() >= 7);
    for kernel in kernels {
        sandbox.write("kernel.c", std::fs::read(&kernel).unwrap());
        sandbox
            .run("explore kernel.c --for-apply --max-instructions 4 --out out")
            .succeeds();
        let applied = sandbox
            .run("apply out/selected.toml kernel.c -o new.ll --json")
            .succeeds()
            .json();
        let calls = sandbox
            .read("new.ll")
            .lines()
            .filter(|line| line.contains("call") && line.contains("@misoforge."))
            .count();
        assert!(
            applied["instructions"][0]["uses"] != 0 && applied["uses"] == calls,
            "{kernel:?}: {applied}"
        );
        assert_eq!(
            run_natively(&sandbox, "new.ll"),
            run_natively(&sandbox, "kernel.c"),
            "{kernel:?}"
        );
    }
}

const BINARY: [&str; 6] = ["add", "sub", "mul", "and", "or", "xor"];
const GUARDED: [&str; 7] = ["shl", "lshr", "ashr", "udiv", "sdiv", "urem", "srem"];
const PREDICATES: [&str; 10] = [
    "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge",
];
const INTRINSICS: [(&str, usize); 16] = [
    ("umin", 2),
    ("umax", 2),
    ("smin", 2),
    ("smax", 2),
    ("uadd.sat", 2),
    ("sadd.sat", 2),
    ("usub.sat", 2),
    ("ssub.sat", 2),
    ("fshl", 3),
    ("fshr", 3),
    ("abs", 1),
    ("ctlz", 1),
    ("cttz", 1),
    ("ctpop", 1),
    ("bswap", 1),
    ("bitreverse", 1),
];

/// A function of three `i32`s, or of vectors of them, with no undefined case.
fn random_function(
    rng: &mut Rng,
    name: &str,
    is_vector: bool,
    declarations: &mut Vec<String>,
) -> String {
    let bits: u32 = rng.choice([8, 16, 24, 32, 32, 64]).unwrap();
    let ty = |bits: u32| {
        if is_vector {
            format!("<2 x i{bits}>")
        } else {
            format!("i{bits}")
        }
    };
    let constant = |value: u64| {
        let value = value & (u64::MAX >> (64 - bits));
        if is_vector {
            format!("<i{bits} {value}, i{bits} {value}>")
        } else {
            value.to_string()
        }
    };
    let (t, word) = (ty(bits), ty(32));
    let mut text = format!("define {word} @{name}({word} %p0, {word} %p1, {word} %p2) {{\n");
    let cast = |rng: &mut Rng, from: u32, to: u32| match to.cmp(&from) {
        std::cmp::Ordering::Less => "trunc",
        std::cmp::Ordering::Equal => "bitcast",
        std::cmp::Ordering::Greater => rng.choice(["zext", "sext"]).unwrap(),
    };
    for index in 0..3 {
        writeln!(
            text,
            "%v{index} = {} {word} %p{index} to {t}",
            cast(rng, 32, bits)
        )
        .unwrap();
    }
    for index in 3..7 {
        let x = format!("%v{}", index - 1);
        let [y, z] = [(); 2].map(|()| {
            if rng.u8(..3) == 0 {
                constant(interesting(rng))
            } else {
                format!("%v{}", rng.usize(..index))
            }
        });
        let (intrinsic, arity) = rng.choice(INTRINSICS).unwrap();
        let value = match rng.u8(..6) {
            0 => {
                writeln!(
                    text,
                    "%m{index} = and {t} {y}, {}\n%g{index} = or {t} %m{index}, {}",
                    constant(6),
                    constant(1)
                )
                .unwrap();
                format!("{} {t} {x}, %g{index}", rng.choice(GUARDED).unwrap())
            }
            1 => {
                writeln!(
                    text,
                    "%c{index} = icmp {} {t} {x}, {y}",
                    rng.choice(PREDICATES).unwrap()
                )
                .unwrap();
                format!(
                    "select {} %c{index}, {t} {}, {t} {z}",
                    ty(1),
                    if rng.bool() { &x } else { &y }
                )
            }
            2..5 if intrinsic != "bswap" || bits.is_multiple_of(16) => {
                let operands = [&x, if arity == 3 && rng.bool() { &x } else { &y }, &z];
                let flag = matches!(intrinsic, "abs" | "ctlz" | "cttz").then_some(("i1", "false"));
                let arguments = operands[..arity]
                    .iter()
                    .map(|operand| (t.as_str(), operand.as_str()))
                    .chain(flag)
                    .collect_vec();
                let callee = format!(
                    "{t} @llvm.{intrinsic}.{}i{bits}",
                    if is_vector { "v2" } else { "" }
                );
                declarations.push(format!(
                    "declare {callee}({})\n",
                    arguments.iter().map(|argument| argument.0).join(", ")
                ));
                format!(
                    "call {callee}({})",
                    arguments
                        .iter()
                        .map(|(ty, value)| format!("{ty} {value}"))
                        .join(", ")
                )
            }
            _ => format!("{} {t} {x}, {y}", rng.choice(BINARY).unwrap()),
        };
        writeln!(text, "%v{index} = {value}").unwrap();
    }
    text + &format!(
        "%r = {} {t} %v6 to {word}\nret {word} %r\n}}\n",
        cast(rng, bits, 32)
    )
}

/// Checks lifting, the normal form and the definitions against LLVM's own meaning of each operator.
#[test]
fn random_ir_of_every_operator_and_width_keeps_its_result() {
    let mut rng = Rng::with_seed(1);
    let (mut functions, mut declarations) = (String::new(), Vec::new());
    let mut main = String::from("define i32 @main() {\n%h0 = add i32 0, 0\n");
    let mut step = 0;
    for index in 0..250 {
        let is_vector = index % 5 == 0;
        functions += &random_function(&mut rng, &format!("f{index}"), is_vector, &mut declarations);
        for _ in 0..10 {
            let mut number = || format!("i32 {}", interesting(&mut rng) as u32);
            let arguments = (0..3)
                .map(|_| {
                    if is_vector {
                        format!("<2 x i32> <{}, {}>", number(), number())
                    } else {
                        number()
                    }
                })
                .join(", ");
            main += &match is_vector {
                true => format!(
                    "%w{step} = call <2 x i32> @f{index}({arguments})\n%r{step} = extractelement <2 x i32> %w{step}, i32 1\n"
                ),
                false => format!("%r{step} = call i32 @f{index}({arguments})\n"),
            };
            writeln!(
                main,
                "%m{step} = mul i32 %h{step}, 16777619\n%h{} = add i32 %m{step}, %r{step}",
                step + 1
            )
            .unwrap();
            step += 1;
        }
    }
    let original = format!(
        "{functions}{main}ret i32 %h{step}\n}}\n{}",
        declarations.iter().unique().join("")
    );

    let mut program = program(&original);
    let mut module = program.module();
    module
        .functions
        .pop_if(|function| function.name == "main")
        .unwrap();
    let limits = Limits {
        max_inputs: 3,
        max_depth: None,
    };
    // Each function is covered with its own candidates.
    let (mut graphs, mut uses) = (Vec::<Graph>::new(), Vec::new());
    for (index, function) in module.functions.iter().enumerate() {
        let mut alone = module.clone();
        alone.functions = vec![function.clone()];
        let forms = enumerate(&Scope::new(&alone, &[]).unwrap(), &COST_MODEL, limits).forms;
        let first = graphs.len();
        graphs.extend(
            forms
                .iter()
                .map(|form| normal(&postfix::parse(form).unwrap()).graph),
        );
        let patterns = graphs[first..].iter().map(|graph| Pattern {
            graph,
            scalar: true,
            vector: true,
            immediate: false,
        });
        let found = find_uses(
            &alone,
            &patterns.collect_vec(),
            &vec![1; forms.len()],
            &COST_MODEL,
        );
        uses.extend(found.into_iter().map(|each| Replacement {
            function: index,
            instruction: first + each.instruction,
            ..each
        }));
    }
    let on_vectors = uses
        .iter()
        .filter(|found| matches!(module.functions[found.function].result, Type::Vector { .. }))
        .count();
    assert!(
        uses.len() > 200 && on_vectors > 30,
        "{} and {on_vectors}",
        uses.len()
    );
    let names = (0..graphs.len())
        .map(|index| format!("miso{index}"))
        .collect_vec();
    program
        .replace(
            &names.iter().map(String::as_str).zip(&graphs).collect_vec(),
            uses,
        )
        .unwrap();

    let sandbox = Sandbox::new();
    sandbox.write("before.ll", original);
    sandbox.write("after.ll", program.text());
    assert_eq!(
        run_natively(&sandbox, "before.ll"),
        run_natively(&sandbox, "after.ll")
    );
}

#[test]
fn what_was_read_through_a_freeze_still_is() {
    let sandbox = Sandbox::new();
    sandbox.write("x.toml", config_of([("mix", "(a << 2) + b")]));
    let sum = "%x = shl i32 %f, 2; %y = add i32 %x, %g; store i32 %f, ptr %p; store i32 %g, ptr %p; ret i32 %y";
    let address = "%q = getelementptr i32, ptr %p, i32 %f; store i32 %f, ptr %q; ret i32 0";
    for (freezes, body, call) in [
        (
            "%f = freeze i32 %a; %g = freeze i32 %b",
            sum,
            Some("mix(i32 %f, i32 %g)"),
        ),
        (
            "%e = freeze i32 %a; %f = bitcast i32 %e to i32; %g = mul i32 %b, %c",
            sum,
            Some("mix(i32 %f, i32 %g)"),
        ),
        ("%f = freeze i32 %a", address, Some("mix(i32 %f, ")),
        ("%f = freeze i32 %a; %g = freeze i32 undef", sum, None),
    ] {
        sandbox.write("p.ll", function(&format!("{freezes}; {body}")));
        sandbox.run("apply x.toml p.ll -o new.ll").succeeds();
        let text = sandbox.read("new.ll");
        assert!(
            call.map_or(!text.contains("misoforge.mix"), |call| text.contains(call)),
            "{text}"
        );
    }
}
