//! A program finds its variables' initial values in the state, whatever ran before it.

use misoforge::llvm::Installation;

use crate::common::{Run, Sandbox};
use crate::config_of;

const UNIT: &str = "static long long total = -0x500000003;
static unsigned char count = 200;
int next(int step) { count++; total += step; return count + (int)total + (int)(total >> 32); }
";
/// What `next(10)` gives first, and then again.
const RESULTS: [i32; 2] = [201 + 7 - 5, 202 + 17 - 5];
/// Stands for the program that ran before. It is compiled without a swap, so it sets nothing.
const EARLIER: &str = "#include <misoforge.h>
__attribute__((constructor(101))) static void leave(void) { miso_do_next(0x7fffffff), miso_do_next(77); }
";
const HEADER_AND_CALL: &str = "#include <misoforge.h>
int next(int) __asm__(\"next\");
int main(void) { miso_do_next(10); return next(10); }
";

fn project(target: &str, main: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let config = config_of("unit.c", &["next"], "form = 'scalar'");
    let core = format!("[core]\ntarget = '{target}'");
    sandbox.write("x.toml", format!("{core}\n{config}"));
    sandbox.write("bare.toml", format!("{core}\nsave_state = false\n{config}"));
    for (name, text) in [("unit.c", UNIT), ("earlier.c", EARLIER), ("main.c", main)] {
        sandbox.write(name, text);
    }
    sandbox.run("cc bare.toml -c earlier.c").succeeds();
    sandbox.run("cc x.toml -c unit.c main.c").succeeds();
    sandbox
}

#[track_caller]
fn assert_returns(sandbox: &Sandbox, arguments: &str, expected: i32) {
    sandbox.write(
        "plain.c",
        format!("int main(void) {{ return {expected}; }}"),
    );
    let run = sandbox.run(&format!(
        "run {arguments} --baseline plain.c --no-rtl --json --force"
    ));
    assert_eq!(run.succeeds().json()["extended"]["result"], expected);
}

#[test]
fn the_first_use_sets_the_state() {
    let main = "int next(int), first;
        int (*volatile indirect)(int) = next;
        __attribute__((constructor)) static void early(void) { first = indirect(10); }
        int main(void) { int own[first]; own[9] = next(10); return 1000 * first + own[9]; }";
    let expected = 1000 * RESULTS[0] + RESULTS[1];
    for target in ["nuplus", "cfu", "pcpi", "cv-x-if"] {
        let sandbox = project(target, main);
        assert_returns(&sandbox, "x.toml earlier.o main.o unit.o", expected);
        assert_returns(&sandbox, "x.toml earlier.o main.c unit.c", expected);
        sandbox.run("cc x.toml -O0 -g -c main.c unit.c").succeeds();
        assert_returns(&sandbox, "x.toml earlier.o main.o unit.o", expected);
    }
}

#[test]
fn under_cc_an_intrinsic_is_a_use_too() {
    for target in ["nuplus", "cfu"] {
        let sandbox = project(target, HEADER_AND_CALL);
        assert_returns(&sandbox, "x.toml earlier.o main.o unit.o", RESULTS[1]);
    }
}

#[test]
fn what_an_intrinsic_did_under_a_stock_compiler_stays() {
    let clang = Installation::get().and_then(Installation::clang).unwrap();
    let only_calls = HEADER_AND_CALL.replace("miso_do_next(10)", "misoforge_enable()");
    let sandbox = project("cfu", HEADER_AND_CALL);
    sandbox.run("gen x.toml --out out").succeeds();
    for (compiler, own) in [
        ("riscv64-unknown-elf-gcc", "-xc"),
        ("riscv64-unknown-elf-gcc", "-xc++"),
        (clang.to_str().unwrap(), "--target=riscv32"),
    ] {
        let compile = |source: &str| {
            sandbox.write("main.c", source);
            let flags = "-ffreestanding -march=rv32im -mabi=ilp32 -O2 -Wall -Werror -Iout/include -c main.c";
            Run::of(sandbox.command(compiler).arg(own).args(flags.split(' '))).succeeds();
        };
        compile(&HEADER_AND_CALL.replace("(void)", "(void) __asm__(\"main\"); int main(void)"));
        assert_returns(&sandbox, "x.toml main.o unit.o", RESULTS[1]);
        compile(&only_calls.replace("(void)", "(void) __asm__(\"main\"); int main(void)"));
        assert_returns(&sandbox, "x.toml earlier.o main.o unit.o", RESULTS[0]);
    }
}

#[test]
fn the_header_keeps_the_state_for_the_patched_nuplus_compiler() {
    let sandbox = project(
        "nuplus",
        "int next(int); int main(void) { return next(10); }",
    );
    sandbox.run("gen x.toml --out out").succeeds();
    let flags = "-E -P -w -D__has_builtin(name)=1 out/include/misoforge.h";
    let header = Run::of(sandbox.command("gcc").args(flags.split(' '))).succeeds();
    let definitions = header
        .stdout
        .lines()
        .filter(|it| it.contains("keeps_state"));
    sandbox.write("kept.c", definitions.collect::<String>());
    sandbox.run("cc bare.toml -c kept.c").succeeds();
    sandbox.write(
        "earlier.c",
        EARLIER.replace("0x7fffffff), miso_do_next(77", "10"),
    );
    sandbox.run("cc bare.toml -c earlier.c").succeeds();
    assert_returns(&sandbox, "x.toml earlier.o main.o unit.o", RESULTS[0]);
    assert_returns(
        &sandbox,
        "x.toml earlier.o main.o unit.o kept.o",
        RESULTS[1],
    );
}

#[test]
fn the_ir_of_apply_sets_the_state_on_risc_v() {
    let sandbox = project("cfu", "int next(int); int main(void) { return next(10); }");
    sandbox.run("gen x.toml --out out").succeeds();
    sandbox.write("mixed.c", HEADER_AND_CALL);
    let clang = Installation::get().and_then(Installation::clang).unwrap();
    for (main, earlier, expected) in [("main.c", "earlier.o", 0), ("mixed.c", "", 1)] {
        let apply = format!("apply x.toml {main} unit.c -o all.ll -- -Iout/include");
        sandbox.run(&apply).succeeds();
        let flags = "--target=riscv32-unknown-elf -march=rv32im -O2 -c all.ll";
        let mut compile = sandbox.command(clang.to_str().unwrap());
        Run::of(compile.args(flags.split(' '))).succeeds();
        assert_returns(
            &sandbox,
            &format!("x.toml {earlier} all.o"),
            RESULTS[expected],
        );
    }
}

#[test]
fn no_instruction_runs_on_another_core() {
    let main = "#include <misoforge.h>
        int next(int); int main(void) { return misoforge_core_matches() ? next(10) : -1; }";
    for target in ["nuplus", "cfu"] {
        let sandbox = project(target, main);
        let other = "[[instruction]]\nname = 'other'\nexpr = 'a * b + 1'";
        sandbox.write(
            "other.toml",
            format!("[core]\ntarget = '{target}'\n{other}"),
        );
        assert_returns(&sandbox, "x.toml main.o unit.o", RESULTS[0]);
        assert_returns(&sandbox, "other.toml main.o unit.o", -1);
    }
}
