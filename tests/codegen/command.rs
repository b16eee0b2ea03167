//! `run` and the profile, as a user sees them.

use std::path::Path;

use misoforge::cores::Core;
use misoforge::llvm;

use crate::common::{Sandbox, config_of, repository};
use crate::native::native_result;
use crate::{quoted, sandbox};

#[test]
fn the_rtl_agrees_with_the_simulator_and_gcc() {
    let sandbox = Sandbox::new();
    let config = quoted(&repository("configs/sha256.toml"));
    let run = |program: &str| {
        let source = repository(program);
        let report = sandbox
            .run(&format!("run {config} {} --json", quoted(&source)))
            .succeeds()
            .json();
        assert_eq!(
            report["extended"]["result"],
            native_result(Path::new("gcc"), &source),
            "{program}"
        );
        assert!(report["base"]["cycles"].as_u64() > report["base"]["instructions"].as_u64());
        report
    };
    run("tests/codegen/programs/calls.c");
    run("tests/codegen/programs/vectors.c");
    let report = run("kernels/sha256.c");
    assert!(
        report["instruction_ratio"].as_f64() > Some(2.0)
            && report["cycle_ratio"].as_f64() > Some(1.3),
        "{report}"
    );
    assert!(
        sandbox
            .read("rtl-out/sha256/run/extended.s")
            .contains("big_sigma0 s")
    );
    assert!(
        sandbox
            .read("rtl-out/sha256/run/base.hex")
            .lines()
            .all(|row| row.len() == 128)
    );
}

#[test]
fn explored_kernels_are_right_and_gain_as_estimated() {
    let sandbox = Sandbox::new();
    let least_gains = [
        ("adpcm", 2.0),
        ("blowfish", 1.5),
        ("chacha20", 2.0),
        ("crc32", 5.0),
        ("dct", 1.5),
        ("sha256", 3.0),
        ("vector_hash", 1.5),
    ];
    for (name, least) in least_gains {
        let source = repository(&format!("kernels/{name}.c"));
        let explored = sandbox
            .run(&format!("explore {} --json", quoted(&source)))
            .succeeds()
            .json();
        let run = sandbox
            .run(&format!(
                "run rtl-out/{name}/selected.toml {} --no-rtl --json --out rtl-out/{name}",
                quoted(&source)
            ))
            .succeeds()
            .json();
        assert_eq!(
            run["extended"]["result"],
            native_result(Path::new("gcc"), &source),
            "{name}"
        );
        let [estimated, measured] =
            [&explored["model_gain"], &run["instruction_ratio"]].map(|gain| gain.as_f64().unwrap());
        assert!(
            measured >= least && (estimated / measured - 1.0).abs() < 0.15,
            "{name}: {estimated} estimated, {measured} measured"
        );
    }
}

#[test]
fn a_datapath_that_differs_from_its_expression_fails_the_run() {
    let sandbox = Sandbox::new();
    let config = config_of([("fold", "a ^ a >> 27")]);
    sandbox.write(
        "x.toml",
        format!("[unit.miso]\nlatency = 1\ndatapath = \"wrong.sv\"\n{config}"),
    );
    sandbox.write(
        "wrong.sv",
        "module miso_datapath #(parameter int LANES = 16) (input clk, input reset, input start, input [0:0] op,
           input [LANES-1:0] mask, input [LANES*32-1:0] a, b, c, d, output [LANES*32-1:0] result);
           assign result = a;\nendmodule\n",
    );
    sandbox.write("program.c", "volatile unsigned n = 1u << 31;\nint main(void) { unsigned x = n; return (x ^ x >> 27) % 1000; }");
    let run = sandbox.run("run x.toml program.c");
    assert_eq!(run.status, 1, "{}{}", run.stdout, run.stderr);
    assert!(
        run.stdout
            .contains("FAILED: the extended build returns 648 on the RTL"),
        "{}",
        run.stdout
    );
}

#[test]
fn every_kind_of_intrinsic_is_one_instruction() {
    let sandbox = Sandbox::new();
    let instructions = [
        ("mad", "a * b + c - d"),
        ("turn", "rotl(a, imm)"),
        ("next", "a[lane + 1]"),
        ("dot", "sum(a * b)"),
        ("over", "a / b"),
    ];
    sandbox.write("x.toml", config_of(instructions));
    sandbox.write(
        "program.c",
        "#include <misoforge.h>
         volatile uint32_t n = 7;
         misovec ramp = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
         int main(void) {
             misovec v = miso_mad(n, ramp, miso_next(ramp), n);
             return miso_dot(miso_turn(v, 1), ramp) + miso_turn(miso_mad(n, n, n, 52), -1) + miso_over(n, 2);
         }",
    );
    let report = sandbox
        .run("run x.toml program.c --no-rtl --json")
        .succeeds()
        .json();
    let dot: i64 = (0..16)
        .map(|lane| 2 * (7 * lane + (lane + 1) % 16 - 7) * lane)
        .sum();
    assert_eq!(report["extended"]["result"], dot + 2 + 3);
    let executions: Vec<_> = report["custom"]
        .as_array()
        .unwrap()
        .iter()
        .map(|usage| usage["executions"].as_u64())
        .collect();
    assert_eq!(executions, [2, 2, 1, 1, 1].map(Some));
}

#[test]
fn files_and_flags_reach_clang() {
    let sandbox = sandbox();
    sandbox.write(
        "my headers/base.h",
        "#define BASE 40\r\nint other(void);\r\n",
    );
    sandbox.write(
        "a.c",
        "\u{feff}#include <base.h>\r\nint main(void) {\r\n\treturn BASE + other();\r\n}\r\n",
    );
    sandbox.write("b b.c", "int other(void) { return ONE + TWO; }");
    let run =
        sandbox.run("run x.toml a.c 'b b.c' --no-rtl --json -I 'my headers' -DONE=1 -- -DTWO=2");
    assert_eq!(run.succeeds().json()["extended"]["result"], 43);
}

#[test]
fn the_profile_counts_blocks_exactly() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "collatz.c",
        "volatile unsigned start = 27;
         __attribute__((noinline)) unsigned next(unsigned x) { return x & 1 ? 3 * x + 1 : x / 2; }
         int main(void) { int steps = 0; for (unsigned x = start; x != 1; x = next(x)) steps++; return steps; }",
    );
    let input = llvm::Input {
        files: vec![sandbox.path("collatz.c")],
        ..Default::default()
    };
    let core = Core::new(None, None);
    let loaded = core.load(&input, llvm::Purpose::Image).unwrap();
    let program = core.prepare(&loaded, &input, llvm::Purpose::Image).unwrap();
    let profile = core.profile(&program, 100_000).unwrap().unwrap();
    let next = program
        .module()
        .functions
        .iter()
        .position(|function| function.name == "next")
        .unwrap();
    assert_eq!(profile.workload.weights[next][0], 111);
}
