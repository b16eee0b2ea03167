//! What cannot be compiled or run gets an error that names the place and the cause.

use misoforge::llvm::Installation;

use crate::common::{Run, Sandbox};
use crate::{sandbox, simulate};

fn make_ir(sandbox: &Sandbox, file: &str, target: &str) {
    let clang = Installation::get().unwrap().clang().unwrap();
    let mut clang = sandbox.command(clang.to_str().unwrap());
    Run::of(clang.args([target, "-O1", "-S", "-emit-llvm", file])).succeeds();
}

#[test]
fn unsupported_constructs_are_named_with_their_function() {
    let in_work = |body: &str| {
        format!(
            "volatile int n = 3; extern int elsewhere;\n__attribute__((noinline)) int work(void) {{ {body} }}\nint main(void) {{ return work(); }}"
        )
    };
    let mut shown = String::new();
    for (body, construct) in [
        (
            "void *volatile next = n ? &&one : &&two; goto *next; one: return 1; two: return n;",
            "computed `goto`",
        ),
        ("__asm__ volatile(\"nop\"); return n;", "inline assembly"),
        ("return __sync_fetch_and_add(&n, 1);", "atomic"),
        ("return fork() + pipe(0);", "`pipe`, which is not defined"),
        (
            "volatile unsigned _BitInt(96) wide = n; return wide / wide;",
            "more than 64 bits",
        ),
        ("return elsewhere;", "`elsewhere`, which is not defined"),
        (
            "volatile char huge[1 << 25]; huge[n] = 1; return huge[2];",
            "more than the memory",
        ),
    ] {
        shown += &simulate(&in_work(body), "")
            .refuses(&["`work`", construct])
            .error();
    }
    insta::assert_snapshot!("constructs", shown);
}

#[test]
fn a_program_needs_an_int_main_and_must_fit() {
    simulate("int f(void) { return 1; }", "").refuses(&["no `main`"]);
    simulate("char main(void) { return 1; }", "").refuses(&["does not return `int`"]);
    simulate("char huge[1 << 30]; int main(void) { return huge[5]; }", "")
        .refuses(&["`huge` does not fit"]);
    let sparse =
        "struct { char gap[2000000000]; int x; } s = {.x = 1}; int main(void) { return s.x; }";
    simulate(sparse, "").refuses(&["`s`", "more data than the memory"]);
    let full = "char data[(16 << 20) - 1400]; volatile int n; int main(void) { return data[n] / (n + 1ull); }";
    simulate(full, "").refuses(&["code and data do not fit"]);
}

#[test]
fn endless_output_is_stopped_when_it_fills_the_heap() {
    let source = "#include <stdio.h>
        char block[4096];
        int main(void) { for (;;) fwrite(block, 1, sizeof block, stdout); }";
    simulate(source, "").refuses(&["out of memory for its output"]);
}

#[test]
fn a_program_that_goes_wrong_is_stopped_with_a_reason() {
    let head = "volatile int n = 1; int *volatile p; void abort(void);\n";
    let mut shown = String::new();
    for (source, reason) in [
        (
            "int main(void) { while (n) {} return 0; }",
            "has not ended after 100000 instructions; it is in `main`",
        ),
        ("int main(void) { for (;;) {} }", "has not ended"),
        ("int main(void) { if (n) abort(); return 0; }", "aborted"),
        (
            "int main(void) { p = (int *)0x1001; return *p; }",
            "misaligned",
        ),
        (
            "int main(void) { p = (int *)0x2000000; return *p; }",
            "outside memory",
        ),
        ("int main(void) { return *p; }", "null pointer"),
        (
            "int main(void) { volatile int pad[9999]; pad[n] = 1; return n ? main() + pad[1] : 0; }",
            "stack overflowed",
        ),
        ("int main(void) { __builtin_npu_barrier(5, 1); }", "barrier"),
        (
            "#include <assert.h>\nint main(void) { assert(n == 2); }",
            "n == 2",
        ),
    ] {
        shown += &simulate(&format!("{head}{source}"), "--max-steps 100000")
            .refuses(&[reason])
            .error();
    }
    insta::assert_snapshot!("stops", shown);
}

#[test]
fn a_variadic_function_for_another_target_is_refused() {
    let source = "#include <stdarg.h>\n\
        __attribute__((noinline)) int second(int first, ...) {\n\
            va_list rest; va_start(rest, first); va_arg(rest, int); return va_arg(rest, long long);\n\
        }\n\
        int main(void) { return second(0, 1, 2ll); }";
    let sandbox = sandbox();
    sandbox.write("p.c", source);
    let as_ir = |target: &str| {
        make_ir(&sandbox, "p.c", target);
        sandbox.run("run x.toml p.ll --no-rtl --json")
    };
    assert_eq!(
        as_ir("--target=riscv32").succeeds().json()["base"]["result"],
        2
    );
    as_ir("--target=i686-linux-gnu").refuses(&["`second` is variadic", "riscv32"]);
    sandbox.write("first.c", "int unused;");
    sandbox
        .run("run x.toml first.c p.ll --no-rtl")
        .refuses(&["`second` is variadic"]);
}

#[test]
fn ir_that_would_run_wrongly_is_refused() {
    let sandbox = sandbox();
    sandbox.write(
        "callee.c",
        "struct s { int x; }; int get(struct s s) { return s.x; }",
    );
    sandbox.run("cc x.toml -S -emit-llvm callee.c").succeeds();
    for (source, command, reason) in [
        (
            "struct s { int x; }; int get(struct s); int main(void) { return get((struct s){7}); }",
            "cc x.toml p.ll callee.ll",
            "a struct of `get` in different ways",
        ),
        (
            "struct s { int quot, rem; } div(int, int); int main(int n, char **v) { return div(n, 3).rem; }",
            "cc x.toml p.ll",
            "a struct of `div` in different ways",
        ),
        (
            "volatile int n; __attribute__((destructor)) void last(void) { n = 1; } int main(void) {}",
            "cc x.toml p.ll",
            "would not run",
        ),
        (
            "void show(int, ...); void f(void) { show(1, 2ll); }",
            "cc x.toml -c p.ll",
            "unnamed arguments of 64 bits",
        ),
        (
            "void show(int count, ...) {}",
            "cc x.toml -c p.ll",
            "unnamed arguments of 64 bits",
        ),
    ] {
        sandbox.write("p.c", source);
        make_ir(&sandbox, "p.c", "--target=riscv32");
        sandbox.run(command).refuses(&[reason]);
    }
}

const SMALL_STRUCTS: &str = "typedef struct { short x, y; } S; typedef struct { long long x; } L;
    typedef union { float x; } U; typedef struct {} E;";

#[test]
fn a_struct_that_ir_passes_as_a_number_does_not_leave_its_object() {
    let sandbox = sandbox();
    let compile = |source: &str| {
        sandbox.write("p.c", format!("{SMALL_STRUCTS}\n{source}"));
        make_ir(&sandbox, "p.c", "--target=riscv32");
        sandbox.run("cc x.toml -c p.ll")
    };
    for source in [
        "int get(S s) { return s.y; }",
        "int get(L unused, int a) { return a; }",
        "int get(U); int f(U *u) { return get(*u); }",
        "int f(int (*get)(S)) { return get((S){1, 2}); }",
    ] {
        compile(source).refuses(&["a struct in registers cannot pass", "pass the C files"]);
    }
    let numbers = "int printf(const char *, ...), far(char, long long, float, _BitInt(5), _Bool);
        __attribute__((noinline)) static int near(S s) { return s.x * s.y; }
        __attribute__((noinline)) int second(long long unused, int a) { return printf(\"%c\", a); }
        int get(int unused, S ignored, S *s) { return far(near(*s), second(s->x, s->y), 2, 3, 0); }";
    compile(numbers).succeeds();

    sandbox.write("o.toml", "[[instruction]]\nname = 'o'\nexpr = 'a * b + 1'");
    sandbox.write(
        "p.c",
        "int g(int); int f(int a, int b) { return g(a * b + 1); }",
    );
    sandbox.run("apply o.toml p.c -o p.ll").succeeds();
    assert!(sandbox.read("p.ll").contains("@misoforge.o("));
    sandbox.run("cc o.toml -c p.ll").succeeds();
}

#[test]
fn objects_that_pass_a_small_struct_in_different_ways_do_not_link() {
    let sandbox = sandbox();
    for (callee, caller, what) in [
        (
            "S make(short x) { return (S){x, 7}; }",
            "S make(short); int main(void) { return make(1).y; }",
            "`make`",
        ),
        (
            "int get(E e, int x) { return x; }",
            "int get(E, int); int main(void) { return get((E){}, 7); }",
            "`get`",
        ),
        (
            "int call(S (*f)(short)) { return f(1).y; }",
            "static S make(short x) { return (S){x, 7}; } int call(S (*)(short)); int main(void) { return call(make); }",
            "a call through a pointer",
        ),
    ] {
        sandbox.write("callee.c", format!("{SMALL_STRUCTS} {callee}"));
        sandbox.write("caller.c", format!("{SMALL_STRUCTS} {caller}"));
        for (ir, source) in [("caller", "callee"), ("callee", "caller")] {
            make_ir(&sandbox, &format!("{ir}.c"), "--target=riscv32");
            sandbox
                .run(&format!("cc x.toml -c {ir}.ll {source}.c"))
                .succeeds();
            for [first, second] in [["o", "o"], ["ll", "o"], ["o", "c"]] {
                let linked = sandbox.run(&format!(
                    "cc x.toml {ir}.{first} {source}.{second} -o x.hex"
                ));
                linked.refuses(&[&format!("{what} passes a small struct")]);
            }
        }
        // Two files of one convention agree, whichever it is.
        let agree = |files: &str| {
            sandbox.run(&format!("cc x.toml -c {files}")).succeeds();
            let run = sandbox.run("run x.toml caller.o callee.o --no-rtl --json");
            assert_eq!(run.succeeds().json()["base"]["result"], 7, "{files}");
        };
        agree("caller.ll callee.ll");
        sandbox.run("cc x.toml -S -emit-llvm caller.c").succeeds();
        agree("caller.ll callee.c");
    }
}

#[test]
fn an_ifunc_and_a_file_with_two_names_are_refused() {
    let ifunc =
        "static void *choose(void) { return 0; } int f(void) __attribute__((ifunc(\"choose\")));
        int main(void) { return f(); }";
    simulate(ifunc, "").refuses(&["`main`", "`ifunc`"]);
    let files = r#"#include <stdio.h>
        int main(void) { fputs("new", fopen("sub/../data", "w")); return !fopen("data", "r"); }"#;
    simulate(files, "").refuses(&["two names", "sub/../data"]);
}

#[test]
fn a_refused_program_leaves_nothing_behind() {
    let sandbox = sandbox();
    sandbox.write(
        "wide.ll",
        "target datalayout = \"e-p:64:64\"\ndefine i32 @main() {\n ret i32 0\n}\n",
    );
    sandbox
        .run("run x.toml wide.ll --no-rtl")
        .refuses(&["pointers of 64 bits"]);
    sandbox
        .run("run x.toml absent.c --no-rtl")
        .refuses(&["absent.c"]);
    assert!(!sandbox.path("rtl-out").exists());
}
