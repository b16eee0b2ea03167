//! `misoforge.h` under gcc and clang, as C and as C++, against the evaluator.

mod common;

use std::fmt::Write;

use common::{Run, Sandbox, config_of, examples, repository};
use itertools::Itertools;
use misoforge::cores::Core;
use misoforge::cores::nuplus::emit::header::{self, specific_name};
use misoforge::cores::nuplus::tablegen::{OperandKind, Signature, fingerprint};
use misoforge::dfg::{Builder, Op};
use misoforge::extension::{BuiltFor, Config, Extension, Instruction};
use misoforge::host::Source;

const LANES: usize = 16;
const ROUNDS: usize = 24;
const COMPILERS: [&str; 4] = [
    "gcc -std=c11 -O2",
    "clang-16 -std=c11",
    "g++ -std=c++17 -x c++",
    "clang++-16 -std=c++17 -x c++",
];
const STRICT: &str = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror";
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

fn checked(config: Config) -> Extension {
    config
        .check(&Core::new(None, None).room().unwrap())
        .unwrap()
}

fn extension_of(toml: &str) -> Extension {
    checked(Config::from_toml("test", Source::new("test.toml", toml)).unwrap())
}

fn every_form() -> Extension {
    checked(Config::read(&repository("tests/fixtures/toolchain/every_form.toml")).unwrap())
}

fn header_of(extension: &Extension, lanes: usize) -> String {
    header::render(extension, lanes, Some(extension.signature())).unwrap()
}

fn compile(extension: &Extension, program: &str, command: &str) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    sandbox.write("misoforge.h", header_of(extension, LANES));
    sandbox.write("main.c", format!("#include \"misoforge.h\"\n{program}\n"));
    let mut words = command.split_whitespace();
    let run = Run::of(
        sandbox
            .command(words.next().unwrap())
            .args(words)
            .args(["main.c", "-o", "main"]),
    );
    (sandbox, run)
}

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
            let arguments = signature
                .sources
                .iter()
                .enumerate()
                .map(argument)
                .join(", ");
            let (name, old) = (
                &instruction.name,
                if instruction.graph.is_sum() {
                    ""
                } else {
                    "in[4], "
                },
            );
            let tiers = [
                (
                    format!("{}({arguments})", specific_name(instruction, &signature)),
                    false,
                ),
                (format!("miso_{name}({arguments})"), false),
                (format!("misom_{name}(in[4][0], {old}{arguments})"), true),
            ];
            for (text, masked) in tiers
                .into_iter()
                .filter(|(_, masked)| !masked || signature.on_vectors())
            {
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
    fn expected(&self, rows: &[Vec<u32>]) -> Vec<u32> {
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
        } else {
            u64::MAX
        };
        let fresh = self.instruction.graph.eval_lanes(&inputs, LANES, mask);
        match self.signature.result {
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

fn agrees_with_eval(extension: &Extension, compilers: &[&str], rounds: usize) {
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
    let calls = calls(extension);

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
        let show = if result.is_vector() {
            "vector(&result)"
        } else {
            "scalar(result)"
        };
        writeln!(
            program,
            "void call{index}(const misovec *in) {{ {} result = {text}; {show}; }}",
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

    let expected = data
        .iter()
        .cartesian_product(&calls)
        .map(|(rows, call)| (call.expected(rows).iter().join(" "), call, rows))
        .collect_vec();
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
        for (line, (expected, call, rows)) in output.lines().zip_eq(&expected) {
            assert_eq!(line, expected, "{compiler}: {} on {rows:x?}", call.text);
        }
    }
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

#[test]
fn an_argument_is_evaluated_once_and_calls_nest() {
    let program = "int main(void) {
        uint32_t n = 0;
        miso_MixTwo(n++, 1u);
        miso_maskxor(n++, 1);
        misom_dot(1u, misovec_splat(1), n++);
        uint32_t nested = miso_maskxor(miso_maskxor(miso_sigma0(1u), -1), -1);
        return n == 3 && nested == 0x02004000 ? 0 : 1;
    }";
    for compiler in COMPILERS {
        let (sandbox, run) = compile(&every_form(), program, &format!("{compiler} {STRICT}"));
        run.succeeds();
        Run::of(&mut sandbox.command(sandbox.path("main").to_str().unwrap())).succeeds();
    }
}

#[test]
fn a_form_or_immediate_that_the_hardware_lacks_does_not_compile() {
    let extension = every_form();
    for compiler in COMPILERS {
        for (call, cause) in [
            ("miso_maskxor(1u, 256)", "imm is from -256 to 255"),
            ("misoi_maskxor_ssi(1u, -257)", "imm is from -256 to 255"),
            ("misoi_maskxor_ssi(1u, n)", "constant"),
            (
                "miso_dot(1u, 2u)",
                if compiler.contains("++") {
                    "miso_dot"
                } else {
                    "misoforge_form_not_built"
                },
            ),
            ("miso_q15(misovec_splat(1), 2u)", "misovec"),
        ] {
            let (_, run) = compile(
                &extension,
                &format!("void f(int n) {{ {call}; }}"),
                &format!("{compiler} -fsyntax-only"),
            );
            assert!(
                run.status != 0 && run.stderr.contains(cause),
                "{compiler}, {call}: {}",
                run.stderr
            );
        }
    }
}

#[test]
fn a_compiler_without_gnu_extensions_gets_the_scalar_forms() {
    let extension = extension_of(&config_of([
        ("bits", "clz(a) * 64 + ctz(a)"),
        ("total", "sum(a)"),
    ]));
    let program = "int main(void) { return miso_bits(0x100u) == 23 * 64 + 8 && miso_bits(0) == 32 * 64 + 32 ? 0 : 1; }";
    let (sandbox, run) = compile(
        &extension,
        program,
        &format!("gcc -std=c11 -U__GNUC__ -ffreestanding {STRICT}"),
    );
    run.succeeds();
    Run::of(&mut sandbox.command(sandbox.path("main").to_str().unwrap())).succeeds();
}

#[test]
fn a_mask_reaches_every_lane_of_a_wide_core() {
    let sandbox = Sandbox::new();
    let extension = extension_of(&config_of([("total", "sum(a)"), ("next", "a + 1")]));
    sandbox.write("misoforge.h", header_of(&extension, 64));
    sandbox.write(
        "main.c",
        "#include \"misoforge.h\"
        int main(void) {
            misovec ones = misovec_splat(1), some = misom_next(1ull << 40, ones, ones);
            return miso_total(some) == 65 && misom_total(3ull << 39, some) == 3 ? 0 : 1;
        }\n",
    );
    let script = format!(
        "gcc -std=c11 {STRICT} -fsanitize=undefined -fno-sanitize-recover=all main.c && ./a.out"
    );
    Run::of(sandbox.command("sh").args(["-c", &script])).succeeds();
}

/// As little as the nu+ toolchain has: no limits, no macros for literals, and nothing of 64 bits.
const BARE_STDINT: &str = "#pragma once\ntypedef int int32_t;\ntypedef unsigned int uint32_t;\n";

#[test]
fn a_stdint_h_of_two_types_is_enough_in_any_order_of_includes() {
    let wide = extension_of(&config_of([
        (
            "wide",
            "sum(((uint64_t)a * b + 0x100000001) / c + popcount(a))",
        ),
        ("qmul", "(int64_t)(int)a * (int)b >> (c & 63)"),
        ("far", "a[(int64_t)lane - 17]"),
    ]));
    let examples = examples().into_iter();
    let examples = examples.map(|path| checked(Config::read(&path).unwrap()));
    // A program may make up for the missing types in its own way.
    let own = "#include <stdint.h>\ntypedef struct { int low, high; } int64_t, uint64_t;\n";
    let header = "#include \"misoforge.h\"\n";
    let sandbox = Sandbox::new();
    sandbox.write("libc/stdint.h", BARE_STDINT);
    sandbox.write("first.c", [header, own].concat());
    sandbox.write("last.c", [own, header].concat());
    let narrow = examples.chain([every_form()]).map(|each| (each, LANES));
    for (extension, lanes) in narrow.chain([(wide, 64)]) {
        sandbox.write("misoforge.h", header_of(&extension, lanes));
        for language in ["-x c -std=c11", "-x c++ -std=c++11"] {
            let flags =
                format!("--target=riscv32 -nostdinc -I libc -fsyntax-only {language} {STRICT}");
            let mut clang = sandbox.command("clang-16");
            Run::of(clang.args(flags.split(' ')).args(["first.c", "last.c"])).succeeds();
        }
    }
}

/// Preprocesses as a compiler whose only builtins are those of a patch for `patched_for`.
fn preprocess(header_for: &Extension, patched_for: &Extension, prefix: &str) -> (Sandbox, Run) {
    let marker = format!("__builtin_{prefix}_misoforge");
    let flags = format!(
        "-w -D__has_builtin(name)=has##name -Dhas{marker} -Dhas{marker}_{}",
        fingerprint(patched_for)
    );
    compile(header_for, "", &format!("gcc -E {flags}"))
}

#[test]
fn an_unpatched_nuplus_compiler_gets_portable_c_only_on_request() {
    let extension = extension_of(&config_of([("mix", "a + b * 3")]));
    let command = "gcc -E -w -D__has_builtin(name)=has##name -Dhas__builtin_npu_write_mask_reg";
    assert!(
        compile(&extension, "", command)
            .1
            .stderr
            .contains("is not patched")
    );
    compile(&extension, "", &format!("{command} -DMISOFORGE_PORTABLE"))
        .1
        .succeeds();
}

#[test]
fn the_patched_compiler_gets_builtins_and_a_stale_one_an_error() {
    let config = config_of([("mix", "a + b * 3")]);
    let extension = extension_of(&config);
    for prefix in ["npu", "nuplus"] {
        let (sandbox, run) = preprocess(&extension, &extension, prefix);
        run.succeeds();
        assert!(sandbox.read("main").contains(&format!(
            "return __builtin_{prefix}_mix_v16i32(a, misovec_splat(b));"
        )));
        for other in [config.replace('3', "5"), config.clone() + "opcode = 60"] {
            let (_, run) = preprocess(&extension, &extension_of(&other), prefix);
            assert!(
                run.stderr.contains("patched for other instructions"),
                "{}",
                run.stderr
            );
        }
    }
}

#[test]
fn the_core_is_checked_only_where_the_instructions_are_used() {
    let extension = extension_of(&config_of([("mix", "a + b * 3")]));
    let own = "-D__NAPLESPU__ -DMISOFORGE_EXTERN=2 -w -D__has_builtin(name)=has##name -Dhas__builtin_npu_write_mask_reg";
    // A core whose register 19 reads REPORTED.
    let program =
        "#define __builtin_npu_read_control_reg(index) ((index) == 19 ? (int)(REPORTED) : -1)
        int main(void) { return misoforge_core_matches() ? 0 : 1; }";
    for (flags, reported, status) in [
        (own, extension.signature(), 0),
        (own, extension.signature() ^ 1, 1),
        (own, 0, 1),
        ("-D__NAPLESPU__ -DMISOFORGE_PORTABLE", 0, 0),
        (STRICT, 0, 0),
    ] {
        let command = format!("gcc {flags} -DREPORTED={reported}u");
        let (sandbox, run) = compile(&extension, program, &command);
        run.succeeds();
        let run = Run::of(&mut sandbox.command(sandbox.path("main").to_str().unwrap()));
        assert_eq!(run.status, status, "{command}");
    }
}

#[test]
fn the_reference_page_has_what_the_assembler_and_the_header_do() {
    let sandbox = Sandbox::new();
    let config = std::fs::read(repository("tests/fixtures/toolchain/every_form.toml"));
    sandbox.write("config.toml", config.unwrap());
    let json = sandbox
        .run("gen config.toml --out out --json")
        .succeeds()
        .json();
    let (page, header) = (
        sandbox.read("out/isa.md"),
        sandbox.read("out/include/misoforge.h"),
    );
    for instruction in json["instructions"].as_array().unwrap() {
        let name = instruction["name"].as_str().unwrap();
        let section = page
            .split_once(&format!("## `{name}`\n"))
            .unwrap()
            .1
            .split("\n## ")
            .next()
            .unwrap();
        assert!(
            section.contains(&format!("Opcode {},", instruction["opcode"])),
            "{section}"
        );
        assert!(
            section.contains(&format!("The latency is {},", instruction["latency"])),
            "{section}"
        );
        let calls = section
            .split_once("```c\n")
            .unwrap()
            .1
            .lines()
            .filter_map(|line| line.split_once('('));
        for name in calls.map(|(start, _)| start.rsplit(' ').next().unwrap()) {
            assert!(
                header.contains(&format!(" {name}("))
                    || header.contains(&format!("#define {name} ")),
                "{name}"
            );
        }
    }
    assert!(page.contains("| vvv | `crp v1, v2, v3` | `0x3f0420ce` |"));
    assert!(page.contains(r"\| \<b\>"), "a description stays text");
}
