//! `enum`, `explore` and `apply` as a user runs them.

use misoforge::explore::weights;
use misoforge::llvm::cfg::Cfg;
use serde_json::{Value, json};

use crate::common::{Run, Sandbox, config_of, repository};
use crate::support::{function, module};

/// An entry, a loop of an `xor` after a `shl`, and an exit.
const LOOP: &str = "entry: br label %loop; loop: %s = phi i32 [%a, %entry], [%y, %loop]; %x = shl i32 %s, 3; %y = xor i32 %x, %b; \
                    %z = icmp eq i32 %y, %d; br i1 %z, label %loop, label %end; end: ret i32 %y";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("loop.ll", function(LOOP));
    sandbox.write("aise.toml", include_str!("../../configs/cost/aise.toml"));
    sandbox
}

#[track_caller]
pub fn json(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox
        .run(&format!("--json {arguments}"))
        .succeeds()
        .json()
}

#[test]
fn sha256_is_explored_verified_and_measured() {
    let sandbox = sandbox();
    sandbox.write("sha256.c", include_str!("../../kernels/sha256.c"));
    let run = json(&sandbox, "explore sha256.c --measure");
    let measured = &run["measured"];
    let [estimated, gain] =
        [&run["model_gain"], &measured["instruction_ratio"]].map(|ratio| ratio.as_f64().unwrap());
    assert!(
        gain >= 2.0 && (estimated / gain - 1.0).abs() < 0.15,
        "{estimated} against {gain}"
    );
    assert!(measured["passed"].as_u64() > Some(0) && measured["failed"] == 0);
    let selected = run["selected"]["instructions"].as_array().unwrap();
    assert_eq!(measured["proof"]["proven"], selected.len());
    let synthesised = json(&sandbox, "synth rtl-out/sha256/selected.toml --out other");
    let luts = ["luts", "memory_luts"].map(|key| synthesised["total"][key].as_u64().unwrap());
    assert!(
        luts[0] > 0 && measured["area"]["luts"] == luts[0] + luts[1],
        "{measured}"
    );
    assert_eq!(run["weights"], "simulator");
    assert!((run["estimated_gain"].as_f64().unwrap() / gain - 1.0).abs() < 0.01);

    let (config, report) = (
        sandbox.read("rtl-out/sha256/selected.toml"),
        sandbox.read("rtl-out/sha256/report.html"),
    );
    let count = run["selected"]["instructions"].as_array().unwrap().len();
    for line in ["form = \"scalar\"", "\nopcode = ", "\nexpr = "] {
        assert_eq!(config.matches(line).count(), count, "{config}");
    }
    assert_eq!(report.matches("<svg").count(), count + 1);
    assert!(
        report.contains(&format!("{gain:.2}×"))
            && !report.contains("<script")
            && !report.contains("http")
    );
}

#[test]
fn the_report_says_where_the_time_goes_and_what_limits_the_gain() {
    let sandbox = sandbox();
    sandbox.write("sha256.c", include_str!("../../kernels/sha256.c"));
    let run = json(&sandbox, "explore sha256.c --max-instructions 1");
    let report = sandbox.read("rtl-out/sha256/report.html");
    assert!(
        report.contains("It needs --max-instructions 2."),
        "{}",
        run["limits"]
    );
    let place = &run["selected"]["instructions"][0]["uses"][0];
    assert!(
        report.contains(&format!(">sha256.c:{}<", place["line"])),
        "{place}"
    );
    let count =
        |build: &str, kind: &str| run[build]["work"][kind]["instructions"].as_u64().unwrap();
    assert!(count("before", "custom") == 0 && count("after", "custom") > 0);
    assert!(count("after", "arithmetic") < count("before", "arithmetic"));
    let stores = indicatif::HumanCount(count("before", "stores"));
    assert!(report.contains(&format!(">{stores}<")));

    let cramped = json(&sandbox, "explore sha256.c --max-area 1 --out cramped");
    let limit = cramped["limits"][0].as_str().unwrap();
    assert!(limit.contains("It needs --max-area "), "{limit}");
}

#[test]
fn files_are_linked_and_standard_headers_work() {
    let sandbox = sandbox();
    let headers = [
        "assert", "ctype", "errno", "inttypes", "limits", "math", "stdarg", "stdbool", "stdio",
        "stdlib", "string", "time",
    ];
    let includes: String = headers
        .map(|name| format!("#include <{name}.h>\n"))
        .concat();
    sandbox.write("my headers/mix.h", "uint32_t mix(uint32_t);");
    sandbox.write(
        "mix.c",
        format!("\u{feff}{includes}__attribute__((noinline)) uint32_t mix(uint32_t x) {{ return x >> SHIFT ^ x; }}\r\n"),
    );
    let main = "#include <mix.h>\nint main(void) { uint32_t x = 9; for (int i = 0; i < 200; i++) x = mix(x) * 5 + i; return x; }";
    sandbox.write("main.c", format!("{includes}{main}"));
    let run = json(
        &sandbox,
        "explore main.c mix.c -I 'my headers' -DSHIFT=7 --function mix",
    );
    let [chosen] = &run["selected"]["instructions"].as_array().unwrap()[..] else {
        panic!("{run}")
    };
    let places = chosen["uses"].as_array().unwrap().iter();
    let executions: u64 = places
        .map(|place| place["count"].as_u64().unwrap() * place["weight"].as_u64().unwrap())
        .sum();
    assert_eq!((&chosen["expr"], executions), (&json!("a ^ (a >> 7)"), 200));
    sandbox
        .run("enum mix.c mix.c -- -DSHIFT=1")
        .refuses(&["multiply defined"]);
}

#[test]
fn the_gain_from_one_function_is_the_gain_that_a_run_has() {
    let sandbox = sandbox();
    sandbox.write(
        "part.c",
        "static unsigned mix(unsigned x) { return (x >> 7 | x << 25) ^ (x >> 18 | x << 14) ^ x >> 3; }
        unsigned data[256];
        volatile unsigned seed = 77;
        int main(void) {
            unsigned s = seed;
            for (int i = 0; i < 256; i++) data[i] = data[i * s & 255] / (s | 1) + i;
            for (int i = 0; i < 2000; i++) s = mix(s + data[i & 255]) + i;
            return s & 0xff;
        }",
    );
    let explored = json(&sandbox, "explore part.c --function mix --out out");
    let run = json(&sandbox, "run out/selected.toml part.c --no-rtl --out run");
    let cycles = |build: &str| run[build]["estimated_cycles"].as_f64().unwrap();
    let [shown, real] = [
        explored["estimated_cycle_gain"].as_f64().unwrap(),
        cycles("base") / cycles("extended"),
    ];
    assert!(
        real > 1.5 && (shown / real - 1.0).abs() < 0.01,
        "{shown} against {real}"
    );
}

#[test]
fn a_function_is_found_where_it_was_inlined() {
    let sandbox = sandbox();
    sandbox.write(
        "inlined.c",
        "static unsigned hot(unsigned x) { return x >> 7 ^ x; }\nstatic unsigned cold(unsigned x) { return x * x - 77; }\n\
         void both(unsigned *p) { p[0] = hot(p[0]); p[1] = cold(p[1]); }",
    );
    assert_eq!(
        sandbox
            .run("enum inlined.c --function hot --max-input 1")
            .succeeds()
            .stdout,
        "$1 7 >>>\n$1 7 >>> @1 ^\n"
    );
    sandbox
        .run("enum inlined.c --function hto")
        .refuses(&["no function `hto`", "hot"]);
}

#[test]
fn weights_come_from_a_file_or_from_loop_depth() {
    let sandbox = sandbox();
    let explore = |weights: &str| {
        sandbox.write("w.conf", weights);
        sandbox.run("explore loop.ll --cost aise.toml --weights w.conf --json")
    };
    let run = explore("\u{feff}entry = 1\r\n\r\nloop\t=\t7\r\nend = 1")
        .succeeds()
        .json();
    assert_eq!(
        (&run["base_cost"], &run["front"][0]),
        (
            &json!(2100),
            &json!({ "area": 0, "dsps": 0, "cost": 2100, "instructions": 0, "gain": 1.0, "simulated": false })
        )
    );
    explore("entry = 1\nloop = 7\n").refuses(&["has 2 weights, but there are 3 basic blocks"]);
    explore("entry = 1\nloop = -7\nend = 1").refuses(&["w.conf:2"]);
    let run = json(&sandbox, "explore loop.ll");
    assert_eq!(
        (
            &run["weights"],
            &run["selected"]["instructions"][0]["uses"][0]["weight"]
        ),
        (&json!("loop_depth"), &json!(10))
    );
}

#[test]
fn profile_data_gives_the_counts_of_nested_loops() {
    let ir = "define void @f(i1 %c) !prof !0 {\nentry:\n br label %outer\nouter:\n br label %inner\n\
              inner:\n br i1 %c, label %inner, label %latch, !prof !1\nlatch:\n br i1 %c, label %outer, label %end, !prof !2\nend:\n ret void\n}\n\
              !0 = !{!\"function_entry_count\", i64 3}\n!1 = !{!\"branch_weights\", i32 999, i32 1}\n!2 = !{!\"branch_weights\", i32 4, i32 1}";
    let module = module(ir);
    assert_eq!(
        weights::from_metadata(&module),
        Some(vec![vec![3, 15, 15000, 15, 3]])
    );
    assert_eq!(Cfg::of(&module.functions[0]).depth, [0, 1, 2, 1, 0]);
}

#[test]
fn a_selection_that_nu_plus_cannot_build_leaves_only_the_front() {
    let sandbox = sandbox();
    json(&sandbox, "explore loop.ll --out out");
    assert!(sandbox.path("out/selected.toml").exists());
    sandbox.write("loop.ll", function(LOOP).replace("i32", "i64"));
    let said = sandbox
        .run("explore loop.ll --cost aise.toml --out out")
        .succeeds()
        .stdout;
    assert!(
        said.contains("no selected.toml") && said.contains("64-bit registers"),
        "{said}"
    );
    assert!(
        !sandbox.path("out/selected.toml").exists()
            && sandbox.read("out/front.json").contains("<<:64")
    );
}

#[test]
fn a_program_that_cannot_run_falls_back_and_one_that_never_ends_is_stopped() {
    let sandbox = sandbox();
    sandbox.write(
        "assembly.c",
        "volatile int y;\nint main(void) { int z = y; __asm__(\"nop\"); return z >> 3 ^ z; }",
    );
    let run = json(&sandbox, "explore assembly.c");
    assert!(
        run["weights"] == "loop_depth" && run["notes"][0].as_str().unwrap().contains("main"),
        "{run}"
    );
    sandbox.write(
        "endless.c",
        "volatile int x;\nint main(void) { for (;;) x++; }",
    );
    sandbox
        .run("explore endless.c --max-steps 10000 --out none")
        .refuses(&["has not ended"]);
    assert!(!sandbox.path("none").exists());
}

#[test]
fn the_estimate_knows_what_the_programs_divisions_cost() {
    let sandbox = sandbox();
    sandbox.write("short.c", "volatile unsigned x = 9, y = 7;\nint main(void) { int sum = 0; for (int i = 0; i < 300; i++) sum += x / y; return sum; }");
    let estimated = json(&sandbox, "explore short.c --max-instructions 1 --out out")["model_gain"]
        .as_f64()
        .unwrap();
    let measured = json(&sandbox, "run out/selected.toml short.c --no-rtl")["instruction_ratio"]
        .as_f64()
        .unwrap();
    assert!(
        measured > 2.0 && (estimated / measured - 1.0).abs() < 0.15,
        "{estimated} against {measured}"
    );
}

#[test]
fn the_pinned_opcodes_are_free_in_the_toolchain_too() {
    let sandbox = sandbox();
    let toolchain = sandbox.read_tree(repository("tests/fixtures/toolchain").to_str().unwrap());
    sandbox.write_tree("toolchain", &toolchain);
    let body = "%x = shl i32 %a, 3; %y = xor i32 %x, %b; store i32 %y, ptr %p; \
                %v = lshr i32 %c, 5; %w = and i32 %v, %d; ret i32 %w";
    sandbox.write("two.ll", function(body));
    json(
        &sandbox,
        "explore two.ll --max-instructions 2 --max-input 2 --toolchain toolchain --out out",
    );
    let built = &json(&sandbox, "gen out/selected.toml")["instructions"];
    // The fixture has 47.
    assert_eq!([&built[0]["opcode"], &built[1]["opcode"]], [46, 51]);
}

#[test]
fn names_in_the_program_stay_text() {
    let sandbox = sandbox();
    sandbox.write(
        "odd.ll",
        function(LOOP).replace("@f", r#"@"<script>\22\0A[x]""#),
    );
    json(&sandbox, "explore odd.ll --out out");
    assert!(!sandbox.read("out/report.html").contains("<script>"));
    json(&sandbox, "gen out/selected.toml");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let sandbox = sandbox();
    for (name, text, words) in [
        ("text.ll", "hello", "text.ll:1:1"),
        ("cut.bc", "BC\u{c0}", "cut.bc is not IR"),
        (
            "order.ll",
            "define i32 @f() {\n%x = add i32 %y, 1\n%y = add i32 %x, 1\nret i32 %y\n}",
            "not valid IR",
        ),
        ("broken.c", "int f( {", "broken.c:1:8"),
        ("notes.txt", "", "not a .c, .cpp, .ll, .bc or .o file"),
    ] {
        sandbox.write(name, text);
        sandbox.run(&format!("enum {name}")).refuses(&[words]);
    }
    sandbox
        .run("enum missing.c")
        .refuses(&["cannot read missing.c"]);
    sandbox.write("good.c", "int f(int x) { return x; }");
    for (variable, value, words) in [
        ("MISOFORGE_CLANG", "no-such-clang", "not a program"),
        ("MISOFORGE_CLANG", "gcc", "does not print a clang version"),
        ("MISOFORGE_LIBLLVM", "libm.so.6", "is not a libLLVM"),
        (
            "MISOFORGE_LIBLLVM",
            "no-such-library.so",
            "cannot be loaded",
        ),
        ("PATH", "", "is not installed"),
    ] {
        let mut command = sandbox.misoforge("enum good.c");
        Run::of(command.env_remove("MISOFORGE_CLANG").env(variable, value)).refuses(&[words]);
    }
    Run::of(sandbox.misoforge("explore loop.ll").env("PATH", "")).succeeds();
}

#[test]
fn an_instruction_in_a_slow_unit_is_not_used_where_it_would_lose() {
    let sandbox = sandbox();
    for (latency, uses) in [(1, 1), (40, 0)] {
        sandbox.write(
            "one.toml",
            format!(
                "[unit.miso]\nlatency = {latency}\n{}",
                config_of([("mix", "(a << 3) ^ b")])
            ),
        );
        assert_eq!(
            json(&sandbox, "apply one.toml loop.ll -o new.ll")["uses"],
            uses
        );
    }
}

#[test]
fn a_constant_expression_is_left_to_the_linker() {
    let sandbox = sandbox();
    sandbox.write("one.toml", config_of([("mix", "(a ^ 5) + 7")]));
    sandbox.write(
        "linked.c",
        "int g[4];\nunsigned f(unsigned x) { return ((x ^ 5) + 7) / (((unsigned)g ^ 5) + 7); }",
    );
    assert_eq!(
        json(&sandbox, "apply one.toml linked.c -o new.ll")["uses"],
        1
    );
}

#[test]
fn an_expectation_is_no_profile() {
    let sandbox = sandbox();
    sandbox.write(
        "likely.c",
        "void g(void);\nvoid f(int x) { if (__builtin_expect(x, 0)) g(); }",
    );
    assert_eq!(json(&sandbox, "explore likely.c")["weights"], "loop_depth");
}

#[test]
fn damaged_bitcode_never_crashes() {
    let (sandbox, mut rng) = (sandbox(), fastrand::Rng::with_seed(1));
    let whole = crate::support::program(&function(LOOP)).bitcode();
    let mut statuses = std::collections::BTreeSet::new();
    for _ in 0..60 {
        let mut damaged = whole.clone();
        damaged[rng.usize(..whole.len())] = rng.u8(..);
        sandbox.write("damaged.bc", damaged);
        let run = sandbox.run("enum damaged.bc --json");
        assert_eq!(run.json()["errors"].is_array(), run.status == 2);
        statuses.insert(run.status);
    }
    assert_eq!(Vec::from_iter(statuses), [0, 2]);
}

#[test]
fn where_llvm_crashes_or_gives_up_there_is_still_an_error_object() {
    let sandbox = sandbox();
    let nested = format!("@g = external global {}", "[1 x ".repeat(1_000_000));
    let broken = "define i32 @f() {\n%x = add i32 %x, 1\nret i32 %x\n}\n\
                  !llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}";
    for (text, words) in [(&nested[..], "LLVM crashed"), (broken, "Broken module")] {
        sandbox.write("bad.ll", text);
        let run = sandbox.run("enum bad.ll --json");
        assert!(
            run.json()["errors"][0]["message"]
                .to_string()
                .contains(words)
        );
        run.refuses(&[words]);
    }
}

#[test]
fn a_function_that_sampling_never_saw_has_no_weight() {
    let ir = "define void @f() !prof !0 {\nret void\n}\n!0 = !{!\"function_entry_count\", i64 -1}";
    assert_eq!(weights::from_metadata(&module(ir)), Some(vec![vec![0]]));
}

#[test]
fn apply_writes_bitcode_and_spares_its_input() {
    let sandbox = sandbox();
    sandbox.write("one.miso.txt", "$2 $1 3 << ^\n");
    assert_eq!(
        json(&sandbox, "apply one.miso.txt loop.ll -o new.bc")["uses"],
        1
    );
    assert!(sandbox.read("new.bc").starts_with("BC"));
    json(&sandbox, "apply one.miso.txt new.bc -o twice.ll");
    for input in ["loop.ll", "one.miso.txt"] {
        let before = sandbox.read(input);
        sandbox
            .run(&format!("apply one.miso.txt loop.ll -o ./{input}"))
            .refuses(&["is an input too"]);
        assert_eq!(sandbox.read(input), before);
    }
}

#[test]
fn a_pasted_space_in_a_cost_model_is_named() {
    let sandbox = Sandbox::new();
    let model = include_str!("../../configs/cost/default.toml");
    sandbox.write(
        "cost.toml",
        model.replace("core_area =", "core_area\u{a0}="),
    );
    sandbox.write("p.c", "int main(void) {}");
    let run = sandbox.run("explore p.c --cost cost.toml");
    run.refuses(&["cost.toml", "U+00A0"]);
}
