//! Programs that print, read, use floats or run in threads give what gcc's build of them gives.

use bstr::ByteSlice;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{Run, Sandbox, reference_files, repository};
use crate::{quoted, sandbox, simulate};

const INPUT: &str = "12 apples\r\n-7 0x1f\n\nno newline";

/// Builds `source` with gcc, and runs it in the folder `native`.
pub fn run_natively(sandbox: &Sandbox, source: &str, arguments: &[&str]) -> Run {
    let compiler = if source.ends_with(".c") { "gcc" } else { "g++" };
    sandbox.write("native/input", INPUT);
    let mut build = sandbox.command(compiler);
    build.args([
        "-w",
        "-Wno-psabi",
        "-ffp-contract=off",
        "-o",
        "native/program",
    ]);
    Run::of(build.arg(repository(source)).arg("-lm")).succeeds();
    let input = std::fs::File::open(sandbox.path("native/input")).unwrap();
    let mut program = sandbox.command(sandbox.path("native/program").to_str().unwrap());
    Run::of(
        program
            .current_dir(sandbox.path("native"))
            .args(arguments)
            .stdin(input),
    )
}

fn agrees(name: &str, flags: &str) -> (Sandbox, Value) {
    let (sandbox, source) = (sandbox(), format!("tests/codegen/hosted/{name}"));
    let native = run_natively(&sandbox, &source, &["one", "-t w o"]);
    let source = quoted(&repository(&source));
    let command =
        format!("run x.toml {source} --json --stdin native/input --arg one --arg '-t w o' {flags}");
    let report = sandbox.run(&command).succeeds().json();
    let ours = &report["extended"];
    assert!(!native.stdout.is_empty());
    assert_eq!(ours["output"].as_str().unwrap(), native.stdout, "{name}");
    assert_eq!(ours["error_output"], native.stderr, "{name}");
    assert_eq!(ours["result"], native.status, "{name}");
    (sandbox, report)
}

#[test]
fn the_library_and_the_language_print_what_gcc_prints() {
    for name in ["printing.c", "heap.c", "math.c", "stack.c", "classes.cpp"] {
        agrees(name, "--no-rtl");
    }
    agrees("stack.c", "--no-rtl -- -O0");
}

#[test]
fn floats_are_right_on_the_stock_fpu() {
    let (_, report) = agrees("floats.c", "");
    assert!(report["base"]["cycles"].is_u64(), "{report}");
}

#[test]
fn a_core_without_an_fpu_prints_floats_and_refuses_their_arithmetic() {
    let sandbox = sandbox();
    let without = |(path, text): (String, Vec<u8>)| (path, text.replace("FPU = 1", "FPU = 0"));
    sandbox.write_tree(
        "core",
        &reference_files().into_iter().map(without).collect(),
    );
    let run = |value: &str| {
        sandbox.write("p.c", format!("#include <stdio.h>\nvolatile float x = 1.5;\nint main(void) {{ printf(\"%g\", {value}); }}"));
        sandbox.run("run x.toml p.c --core core --no-rtl --json")
    };
    assert_eq!(run("-x").succeeds().json()["base"]["output"], "-1.5");
    run("x * x").refuses(&["`main` at p.c:3", "no FPU"]);
}

#[test]
fn files_are_written_only_under_the_output_folder() {
    let (sandbox, _) = agrees("reading.c", "");
    assert_eq!(
        sandbox.read("rtl-out/x/run/extended/kept.txt"),
        sandbox.read("native/kept.txt")
    );
    assert!(!sandbox.path("kept.txt").exists());

    sandbox.write("data/numbers", "40 2");
    sandbox.write(
        "copy.c",
        r#"#include <stdio.h>
           int main(void) {
               int x, y;
               fscanf(fopen("data/numbers", "r"), "%d %d", &x, &y);
               fprintf(fopen("../../../sum", "w"), "%d", x + y);
               fputs("new", fopen("data/numbers", "w"));
               return !fopen("absent", "r");
           }"#,
    );
    let report = sandbox
        .run("run x.toml copy.c --no-rtl --json")
        .succeeds()
        .json();
    assert_eq!(report["base"]["result"], 1);
    assert_eq!(sandbox.read("rtl-out/x/run/base/..%2F..%2F..%2Fsum"), "42");
    assert_eq!(sandbox.read("data/numbers"), "40 2");
}

#[test]
fn printing_is_neither_counted_nor_explored() {
    let sandbox = sandbox();
    let figures = |width: u32| {
        let source = format!(
            "#include <stdio.h>\nvolatile int n = 7;\nint main(void) {{ printf(\"%{width}x\", n); }}"
        );
        sandbox.write("p.c", source);
        let base = &sandbox.run("run x.toml p.c --json").succeeds().json()["base"];
        ["instructions", "cycles"].map(|key| base[key].as_u64().unwrap())
    };
    let ([few, few_cycles], [many, many_cycles]) = (figures(100), figures(900));
    assert!(
        few == many && many < 100 && many_cycles < few_cycles + 100,
        "{few} {many} {few_cycles} {many_cycles}"
    );
    let explored = sandbox.run("explore p.c --json").succeeds().json();
    let hot = explored["hot_functions"].as_array().unwrap();
    assert_eq!(hot.iter().map(|each| &each["name"]).collect_vec(), ["main"]);
}

#[test]
fn a_threaded_kernel_gives_the_words_of_its_host_build_and_gains() {
    let (sandbox, source) = (sandbox(), "tests/codegen/programs/kernel.cpp");
    let printed = run_natively(&sandbox, source, &[]).succeeds().stdout;
    let words = json!(
        printed
            .lines()
            .map(|line| line.parse::<i32>().unwrap())
            .collect_vec()
    );
    let source = quoted(&repository(source));
    let explored = sandbox
        .run(&format!("explore {source} --json"))
        .succeeds()
        .json();
    let run = |flags: &str| {
        let command = format!("run rtl-out/kernel/selected.toml {source} --json {flags}");
        sandbox.run(&command).succeeds().json()
    };
    for (report, threads) in [(run(""), 8), (run("--threads 3 --no-rtl"), 3)] {
        assert_eq!(
            (&report["extended"]["words"], &report["threads"]),
            (&words, &json!(threads))
        );
        assert!(report["instruction_ratio"].as_f64() > Some(1.1), "{report}");
    }

    // What `explore` says to run gives the very image that `run` timed.
    run("--no-rtl");
    let line = explored["cc"].as_str().unwrap();
    sandbox
        .run(line.strip_prefix("misoforge ").unwrap())
        .succeeds();
    assert_eq!(
        sandbox.read("kernel_mem.hex"),
        sandbox.read("rtl-out/selected/run/extended.hex")
    );
    sandbox
        .run(&format!("run x.toml {source} --threads 9"))
        .refuses(&["--threads is 9", "has 8"]);
}

#[test]
fn each_builtin_does_what_it_means() {
    let source = quoted(&repository("tests/codegen/programs/builtins.c"));
    for flags in ["", "--no-rtl -- -O0"] {
        let report = sandbox().run(&format!("run x.toml {source} --json {flags}"));
        assert_eq!(
            report.succeeds().json()["base"]["result"],
            0,
            "the line that failed"
        );
    }
}

#[test]
fn a_function_in_another_file_is_inlined_and_data_stays_data() {
    let sandbox = sandbox();
    let step = "unsigned step(unsigned x) { return (x ^ x >> 27) + 1; } unsigned seed = 5;\n";
    let main = "unsigned step(unsigned); extern unsigned seed;
        int main(void) { unsigned x = seed; for (int i = 0; i < 8; i++) x = step(x); return x; }";
    for (name, text) in [
        ("step.c", step),
        ("main.c", main),
        ("both.c", &[step, main].concat()),
    ] {
        sandbox.write(name, text);
    }
    let run = |files: &str| {
        sandbox
            .run(&format!("run x.toml {files} --no-rtl --json"))
            .succeeds()
            .json()
    };
    let (apart, together) = (run("main.c step.c"), run("both.c"));
    assert_eq!(
        apart["base"]["instructions"],
        together["base"]["instructions"]
    );
    assert_eq!(apart["custom"][0]["uses"], 8);
}

#[test]
fn old_c_and_unused_posix_headers_are_taken() {
    let source = "#include <unistd.h>\n#include <sys/time.h>\n#include <signal.h>
        twice(x) char x; { return 2 * x; }
        void main() { char *text = 0; int address = text; printf(\"%d %d\", twice(-4), later(address)); }
        later(x) { return x + 1; }";
    let base = &simulate(source, "").succeeds().json()["base"];
    assert_eq!(
        (&base["output"], &base["result"]),
        (&json!("-8 1"), &json!(0))
    );
}
