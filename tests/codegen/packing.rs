//! Packed data and values in state, from plain C.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::common::{Sandbox, repository};
use crate::native::native_result;
use crate::{quoted, random_loops};

/// Runs `program.c` on the simulator, and checks its result against gcc's.
fn checked_run(sandbox: &Sandbox, config: &str) -> Value {
    let run = sandbox.run(&format!(
        "run {config} program.c --no-rtl --json --force --out out"
    ));
    let (report, source) = (run.succeeds().json(), sandbox.read("program.c"));
    let expected = native_result(Path::new("gcc"), &sandbox.path("program.c"));
    assert_eq!(report["extended"]["result"], expected, "{source}");
    report
}

fn packed() -> String {
    quoted(&repository("tests/codegen/packed.toml"))
}

fn executions(report: &Value) -> impl Iterator<Item = (String, u64)> {
    let each = |it: &Value| {
        (
            it["name"].as_str().unwrap().into(),
            it["executions"].as_u64().unwrap(),
        )
    };
    report["custom"].as_array().unwrap().iter().map(each)
}

/// `kernel` gets 64 elements of each array, and its arrays start `shift` elements into a word.
fn driver(element: &str, kernel: &str, shift: usize) -> String {
    format!(
        "#include <stdint.h>
        {element} xs[72], ys[72], zs[72];
        volatile int count = 64, shift = {shift};
        __attribute__((noinline)) uint64_t kernel({element} *x, {element} *y, {element} *z, int n, uint32_t k) {{ {kernel} }}
        int main(void) {{
            uint64_t h = 1;
            for (int i = 0; i < 72; i++) xs[i] = h = h * 69069 + 1, ys[i] = h >> 13;
            for (int round = 0; round < 20; round++) h += kernel(xs + shift, ys + shift, zs + shift, count, h) * 3 + zs[round];
            return (h ^ h >> 32) & 0x7fffffff;
        }}"
    )
}

const DOT: &str = "uint32_t s = k; for (int i = 0; i < n; i++) s += x[i] * y[i]; return s;";
const WIDE_DOT: &str =
    "uint64_t s = k; for (int i = 0; i < n; i++) s += (int64_t)x[i] * y[i]; return s;";
const DISTANCE: &str =
    "uint32_t s = k; for (int i = 0; i < n; i++) s += __builtin_abs(x[i] - y[i]); return s;";
const CARRY: &str = "uint64_t c = 0; for (int i = 0; i < n; i++) { c += (uint64_t)x[i] * k + y[i]; z[i] = c; c >>= 32; } return c;";
const KEYED: &str = "for (int i = 0; i < n; i++) z[i] = (x[i] ^ k) + (y[i] & k); return 0;";

#[test]
fn a_configs_instructions_are_used_in_plain_loops() {
    let sandbox = Sandbox::new();
    let add = "for (int i = 0; i < n; i++) z[i] = x[i] + y[i]; return 0;";
    for (element, kernel, shift, name, each_call) in [
        ("int8_t", DOT, 0, "dot4", 16),
        ("int8_t", DOT, 1, "mac32", 64),
        ("int16_t", DOT, 2, "dot2", 32),
        ("uint8_t", add, 0, "add4", 16),
        ("uint8_t", add, 3, "add4", 0),
        ("int32_t", WIDE_DOT, 0, "mac64", 64),
        ("int16_t", WIDE_DOT, 0, "mac64", 64),
        ("uint32_t", CARRY, 0, "mul_carry", 64),
        ("uint32_t", KEYED, 0, "keyed", 64),
    ] {
        sandbox.write("program.c", driver(element, kernel, shift));
        let report = checked_run(&sandbox, &packed());
        let counts: BTreeMap<_, _> = executions(&report).collect();
        assert_eq!(
            counts[name],
            20 * each_call,
            "{element} {kernel}: {counts:?}"
        );
        assert!(
            report["instruction_ratio"].as_f64() > Some(0.95),
            "{report}"
        );
    }
}

#[test]
fn a_loop_leaves_the_programs_own_state_as_it_was() {
    let sandbox = Sandbox::new();
    let kernel = format!(
        "{{ miso_mac32(k, 3u); }} {}",
        DOT.replace("return s", "return s + miso_miso_swap(5u, 2u)")
    );
    let program = format!("#include <misoforge.h>\n{}", driver("int8_t", &kernel, 0));
    sandbox.write("program.c", program);
    // `run` compares with the portable C, in which the loop has no instruction.
    let run = sandbox.run(&format!(
        "run {} program.c --no-rtl --json --threads 2",
        packed()
    ));
    let counts: BTreeMap<_, _> = executions(&run.succeeds().json()).collect();
    assert!(counts["dot4"] >= 320, "{counts:?}");
}

#[test]
fn explore_finds_packed_data_accumulators_and_carries() {
    for (element, kernel, state, least) in [
        ("int8_t", DOT, "u32", 2.0),
        ("int16_t", WIDE_DOT, "u64", 2.5),
        ("uint32_t", CARRY, "u32", 1.3),
        ("uint32_t", KEYED, "u32", 1.15),
        ("uint8_t", DISTANCE, "u32", 2.5),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("program.c", driver(element, kernel, 0));
        sandbox
            .run("explore program.c --out out --max-instructions 1")
            .succeeds();
        let config = sandbox.read("out/selected.toml");
        assert!(config.contains(&format!("type = \"{state}\"")), "{config}");
        let report = checked_run(&sandbox, "out/selected.toml");
        assert!(
            report["instruction_ratio"].as_f64() > Some(least),
            "{config}{report}"
        );
    }
}

#[test]
fn random_loops_agree_with_gcc() {
    let (sandbox, mut counts) = (Sandbox::new(), BTreeMap::<_, u64>::new());
    for seed in 0..6 {
        sandbox.write("program.c", random_loops::program(seed));
        for (name, count) in executions(&checked_run(&sandbox, &packed())) {
            *counts.entry(name).or_default() += count;
        }
    }
    assert!(
        counts.values().filter(|&&count| count > 0).count() >= 4,
        "{counts:?}"
    );
}
