//! `cc`, `run` and `apply` replace a function's calls, but only where that changes nothing.

use misoforge::llvm::Installation;

use crate::common::{Run, Sandbox};
use crate::{config_of, printed_by_gcc};

const HEADER: &str = "#include <stdint.h>
static inline int8_t halve(int16_t x) { return x / DIVISOR; }
void add(int64_t x, int weight);
int high(void);
";
const UNIT: &str = "#include \"unit.h\"
int64_t total = 1000;
static uint8_t weights[12] = {1, 2, 3, 5};
void bump(int64_t x) { total += x; }
void add(int64_t x, int weight) { bump(x << weights[weight & 3]); }
int high(void) { return total >> 20; }
";
const MAIN: &str = "#include <stdio.h>
#include \"unit.h\"
int (*volatile indirect)(void) = high;
int main(void) {
    for (int i = 0; i < 50; i++) {
        add((int64_t)halve(i * -77) << i % 40, i);
        if (i % 10 == 9) printf(\"%d %d\\n\", high(), indirect());
    }
    return 0;
}
";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let header = format!("#ifndef DIVISOR\n#define DIVISOR 2\n#endif\n{HEADER}");
    for (name, text) in [("unit.h", &header[..]), ("unit.c", UNIT), ("main.c", MAIN)] {
        sandbox.write(name, text);
    }
    let keys = "form = 'scalar'";
    sandbox.write(
        "x.toml",
        config_of("unit.h", &["halve"], keys) + &config_of("unit.c", &["add", "high"], keys),
    );
    sandbox
}

#[track_caller]
fn assert_replaced(run: Run, expected: &str) -> serde_json::Value {
    let report = run.succeeds().json();
    assert_eq!(report["extended"]["output"], expected);
    let executions = [0, 1, 2].map(|at| report["custom"][at]["executions"].as_u64());
    assert_eq!(executions, [50, 50, 10].map(Some));
    report
}

#[test]
fn every_call_is_replaced_and_the_base_build_runs_the_function() {
    let sandbox = project();
    let expected = printed_by_gcc(&sandbox, &["main.c", "unit.c"]);
    for level in ["-O2", "-O0"] {
        let run = sandbox.run(&format!(
            "run x.toml main.c unit.c --no-rtl --json -- {level}"
        ));
        let report = assert_replaced(run, &expected);
        assert_eq!(report["base"]["output"], expected);
        assert!(report["instruction_ratio"].as_f64() > Some(1.2));
    }
}

#[test]
fn files_may_be_compiled_alone() {
    let sandbox = project();
    let expected = printed_by_gcc(&sandbox, &["main.c", "unit.c"]);
    sandbox.run("cc x.toml -c main.c -o main.o").succeeds();
    // It only declares them, and takes the address of one.
    let symbols = Run::of(sandbox.command("readelf").args(["-sW", "main.o"])).succeeds();
    assert!(symbols.stdout.contains(" high\n") && !symbols.stdout.contains(" add\n"));
    sandbox.run("cc x.toml -c unit.c -o unit.o").succeeds();
    assert_replaced(
        sandbox.run("run x.toml main.o unit.o --baseline main.c --baseline unit.c --no-rtl --json"),
        &expected,
    );
}

#[test]
fn calls_do_not_link_with_a_definition_that_is_not_checked() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "unit.c",
        "#ifndef BIAS\n#define BIAS 1\n#endif\nint mix(int a) { return (a << 3 ^ a) + BIAS; }",
    );
    sandbox.write("main.c", "int mix(int); int main(void) { return mix(2); }");
    sandbox.write("x.toml", config_of("unit.c", &["mix"], "form = 'scalar'"));
    sandbox.write(
        "empty.toml",
        "[[instruction]]\nname = 'other'\nexpr = 'a * b + 1'",
    );
    for target in ["nuplus", "cfu"] {
        let run = |line: &str| {
            sandbox.run(&line.replacen(".toml", &format!(".toml --target {target}"), 1))
        };
        let link = |files: &str| {
            run(&format!(
                "run x.toml {files} --baseline main.c --baseline unit.c --no-rtl --json --out {target}"
            ))
        };
        run("cc x.toml -c main.c -o main.o").succeeds();
        run("apply x.toml main.c -o main.ll").succeeds();
        run("cc x.toml -c unit.c -o checked.o").succeeds();
        run("cc empty.toml -c unit.c -DBIAS=2 -o other.o").succeeds();
        for caller in ["main.o", "main.c", "main.ll"] {
            let report = link(&format!("{caller} checked.o")).succeeds().json();
            assert_eq!(report["extended"]["result"], 19, "{target} {caller}");
            let refused = link(&format!("{caller} other.o"));
            refused.refuses(&["instruction `do_mix`", "nothing has checked"]);
        }
    }
}

#[test]
fn apply_writes_ir_that_runs_anywhere() {
    let sandbox = project();
    let expected = printed_by_gcc(&sandbox, &["main.c", "unit.c"]);
    sandbox
        .run("apply x.toml main.c unit.c -o core.ll")
        .succeeds();
    let run = sandbox.run("run x.toml core.ll --no-rtl --json").succeeds();
    assert_eq!(run.json()["extended"]["output"], expected);

    let host = format!("--target={}-linux-gnu", std::env::consts::ARCH);
    sandbox
        .run(&format!("apply x.toml main.c unit.c -o host.ll -- {host}"))
        .succeeds();
    for name in ["halve", "add", "high"] {
        assert!(
            sandbox
                .read("host.ll")
                .contains(&format!("call i32 @misoforge.do_{name}("))
        );
    }
    let clang = Installation::get().and_then(Installation::clang).unwrap();
    Run::of(
        sandbox
            .command(clang.to_str().unwrap())
            .args(["-O2", "-c", "host.ll"]),
    )
    .succeeds();
    assert_eq!(printed_by_gcc(&sandbox, &["host.o"]), expected);
}

#[test]
fn a_function_that_differs_is_refused() {
    let sandbox = project();
    let cc = |rest: &str| sandbox.run(&format!("cc x.toml main.c -o x.hex {rest}"));
    cc("unit.c -DDIVISOR=3").refuses(&["unit.h:5: the program's `halve` is not the config's"]);
    for (old, new, cause) in [
        ("= 1000", "= 1001", "its code or its data differ"),
        ("3, 5", "3, 6", "its code or its data differ"),
        ("total", "other", "it uses another `other`"),
    ] {
        sandbox.write("edited.c", UNIT.replace(old, new));
        cc("edited.c").refuses(&["edited.c:5: the program's `add`", cause]);
    }
}

#[test]
fn nothing_else_may_touch_what_became_state() {
    let sandbox = project();
    for (code, error) in [
        (
            "int peek(void) { return total; }",
            "more.c:2: `peek` uses `total`, which is now state",
        ),
        ("int64_t *leak = &total;", "`leak` uses `total`"),
        ("void twice(void) { bump(2); }", "`bump` uses `total`"),
        (
            "void tune(int i) { weights[i] = 0; }",
            "more.c:2: `tune` may change `weights`",
        ),
    ] {
        sandbox.write("more.c", format!("#include \"unit.c\"\n{code}"));
        sandbox.run("cc x.toml -c more.c").refuses(&[error]);
    }
    sandbox.write(
        "more.c",
        "#include \"unit.c\"\nint weight(int i) { return weights[i]; }",
    );
    sandbox.run("cc x.toml -c more.c").succeeds();
    for (code, error) in [
        (
            "extern long long total; void clear(void) { total = 0; }",
            "far.c:1: `clear` uses `total`",
        ),
        (
            "void bump(long long); void once(void) { bump(1); }",
            "far.c:1: `once` calls `bump`",
        ),
    ] {
        sandbox.write("far.c", code);
        sandbox.run("cc x.toml -c far.c").refuses(&[error]);
    }
}

#[test]
fn state_is_neither_copied_nor_shared() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "count.h",
        "static inline int next(void) { static int count; return ++count; }",
    );
    sandbox.write("x.toml", config_of("count.h", &["next"], ""));
    sandbox.write(
        "main.c",
        "#include \"count.h\"\nint main(void) { return next() - 1; }",
    );
    sandbox.write(
        "other.c",
        "#include \"count.h\"\nint other(void) { return next(); }",
    );
    sandbox.run("run x.toml main.c --no-rtl").succeeds();
    sandbox
        .run("run x.toml main.c --no-rtl --threads 2")
        .refuses(&["2 threads share the variable `count`"]);
    sandbox
        .run("cc x.toml main.c other.c -o x.hex")
        .refuses(&["several files have their own `next::count`"]);
    for name in ["main", "other"] {
        sandbox
            .run(&format!("cc x.toml -c {name}.c -o {name}.o"))
            .succeeds();
    }
    sandbox
        .run("cc x.toml main.o other.o -o x.hex")
        .refuses(&["__misoforge_state_count"]);
    sandbox
        .run("cc x.toml main.o --threads 2 -o x.hex")
        .refuses(&["2 threads share the variable `count`"]);
}

#[test]
fn an_object_hides_what_its_instructions_took_over() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "unit.c",
        "int sum = 1; char steps[16] = {1, 2, 3};
        void bump(int a) { sum += a; }
        int step(int a) { bump(steps[a & 15]); return sum; }",
    );
    sandbox.write("x.toml", config_of("unit.c", &["step"], "form = 'scalar'"));
    sandbox.write(
        "empty.toml",
        "[[instruction]]\nname = 'other'\nexpr = 'a * b + 1'",
    );
    sandbox.run("cc x.toml -c unit.c -o unit.o").succeeds();
    let main = |code: &str| {
        let declarations = "extern int sum; extern char steps[16]; void bump(int); int step(int);";
        sandbox.write(
            "main.c",
            format!("{declarations} int main(void) {{ {code}; return step(2); }}"),
        );
    };
    for (code, name) in [
        ("sum = 5", "sum"),
        ("steps[2] = 5", "steps"),
        ("bump(5)", "bump"),
        ("", ""),
    ] {
        main(code);
        // As by a compiler that knows nothing of the function.
        sandbox.run("cc empty.toml -c main.c -o main.o").succeeds();
        let linked = sandbox.run("cc x.toml main.o unit.o -o x.hex");
        match name {
            "" => linked.succeeds(),
            _ => linked.refuses(&[&format!("`{name}`")]),
        };
    }
    main("if (steps[1]) return 0");
    sandbox
        .run("cc x.toml -c main.c")
        .refuses(&["`main` reads `steps`", "`const`"]);
    sandbox.run("cc x.toml main.c unit.c -o x.hex").succeeds();
    sandbox.write(
        "alias.c",
        "#include \"unit.c\"\nextern int total __attribute__((alias(\"sum\")));",
    );
    sandbox
        .run("cc x.toml -c alias.c")
        .refuses(&["reach `sum` as `total`"]);

    sandbox
        .run("cc x.toml --target pcpi -c unit.c -o rv.o")
        .succeeds();
    let symbols = Run::of(sandbox.command("readelf").args(["-sW", "rv.o"])).succeeds();
    let global = symbols.stdout.lines().filter(|it| it.contains(" GLOBAL "));
    let names: Vec<_> = global.filter_map(|it| it.rsplit(' ').next()).collect();
    assert_eq!(names, ["step"]);
}

#[test]
fn no_object_may_have_its_own_copy_of_state() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "empty.toml",
        "[[instruction]]\nname = 'other'\nexpr = 'a * b + 1'",
    );
    for (ending, kind, flags) in [("c", "", "-- -fcommon"), ("cpp", "inline", "")] {
        let (unit, main) = (format!("unit.{ending}"), format!("main.{ending}"));
        sandbox.write(
            &unit,
            format!("{kind} int sum; int step(int a) {{ return sum += a; }}"),
        );
        sandbox.write("x.toml", config_of(&unit, &["step"], "form = 'scalar'"));
        for target in ["nuplus", "cfu"] {
            let run = |line: &str| {
                sandbox.run(&line.replacen(".toml", &format!(".toml --target {target}"), 1))
            };
            run(&format!("cc x.toml -c {unit} -o unit.o")).succeeds();
            let symbols = Run::of(sandbox.command("readelf").args(["-sW", "unit.o"])).succeeds();
            assert!(
                symbols
                    .stdout
                    .lines()
                    .any(|it| it.contains(" TLS ") && it.ends_with(" sum"))
            );
            let program = |code: &str| sandbox.write(&main, format!("int step(int); {code}"));
            let link = |files: &str| {
                run(&format!(
                    "run x.toml {files} --baseline {main} --baseline {unit} --no-rtl --out {target}-{ending}"
                ))
            };

            program("int main(void) { return step(2); }");
            run(&format!("cc empty.toml -c {main} -o main.o")).succeeds();
            link("main.o unit.o").succeeds();

            program(&format!(
                "{kind} int sum; int main(void) {{ return step(2), sum; }}"
            ));
            run(&format!("cc empty.toml -c {main} -o main.o {flags}")).succeeds();
            program("int main(void) { return step(2); }");
            for files in ["main.o unit.o".into(), format!("main.o {unit}")] {
                link(&files).refuses(&["`sum`", "part of an instruction"]);
            }
        }
    }
}

#[test]
fn a_variable_that_no_instruction_writes_should_be_const() {
    let sandbox = Sandbox::new();
    sandbox.write("x.toml", config_of("f.c", &["f"], ""));
    sandbox.write(
        "f.c",
        "int limit = 9; int f(int a) { return a % limit; } int g(void) { return limit; }",
    );
    sandbox
        .run("cc x.toml -c f.c")
        .refuses(&["`g` uses `limit`", "declare it `const`"]);
}

#[test]
fn a_function_and_the_header_reach_the_same_state() {
    let sandbox = Sandbox::new();
    sandbox.write("f.c", "static int n; int next(void) { return ++n; }");
    let pure = "[[instruction]]\nname = 'pure'\nexpr = 'a * b + 1'";
    sandbox.write("x.toml", config_of("f.c", &["next"], "") + pure);
    for (code, result, is_compared) in [
        ("next(); return miso_do_next();", 2, false),
        (
            "misoforge_context c; misoforge_save(&c); next(); misoforge_restore(&c); return next();",
            1,
            false,
        ),
        ("return miso_pure(next(), 5);", 6, true),
    ] {
        sandbox.write(
            "main.c",
            format!("#include <misoforge.h>\nint next(void); int main(void) {{ {code} }}"),
        );
        let report = sandbox
            .run("run x.toml main.c f.c --no-rtl --json")
            .succeeds()
            .json();
        assert_eq!(report["extended"]["result"], result);
        assert_eq!(report["is_compared"], is_compared);
    }
}

/// LLVM's linker knows no nu+, but these objects have only the one relocation that RISC-V shares.
#[test]
fn llvms_linker_refuses_what_misoforges_does() {
    const MACHINE: std::ops::Range<usize> = 18..20;
    const RISC_V: u16 = 243;
    let sandbox = Sandbox::new();
    for (name, text) in [
        (
            "unit.c",
            "char steps[16] = {1, 2, 3}, more[16] = {4}; int step(int a) { return steps[a & 15] + more[a >> 4 & 15]; }",
        ),
        (
            "main.c",
            "int step(int); int main(int count) { return step(count); }",
        ),
        ("common.c", "char more[16];"),
        ("inline.cpp", "[[gnu::used]] inline char steps[16];"),
        ("other.c", "int step(int a) { return a; }"),
        (
            "empty.toml",
            "[[instruction]]\nname = 'other'\nexpr = 'a * b + 1'",
        ),
    ] {
        sandbox.write(name, text);
    }
    sandbox.write("x.toml", config_of("unit.c", &["step"], "form = 'scalar'"));
    sandbox.run("cc x.toml -c main.c unit.c").succeeds();
    sandbox
        .run("cc empty.toml -fcommon -c common.c inline.cpp other.c")
        .succeeds();
    for name in ["main.o", "unit.o", "common.o", "inline.o", "other.o"] {
        let mut bytes = std::fs::read(sandbox.path(name)).unwrap();
        bytes[MACHINE].copy_from_slice(&RISC_V.to_le_bytes());
        sandbox.write(name, bytes);
    }
    for (files, error) in [
        ("main.o unit.o", ""),
        ("common.o main.o unit.o", "more"),
        ("main.o unit.o common.o", "more"),
        ("inline.o main.o unit.o", "steps"),
        ("main.o unit.o inline.o", "steps"),
        ("main.o other.o", "__misoforge_checked_do_step"),
    ] {
        for flag in ["--gc-sections", "--no-gc-sections"] {
            let mut linker = sandbox.command("ld.lld-14");
            let linked = Run::of(linker.args(["-e", "main", flag]).args(files.split(' ')));
            assert_eq!(linked.status == 0, error.is_empty(), "{files} {flag}");
            assert!(linked.stderr.contains(error), "{}", linked.stderr);
        }
    }
}
