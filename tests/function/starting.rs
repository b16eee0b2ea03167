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
/// Stands for the program that ran before, since nothing comes earlier than its constructor.
const EARLIER: &str = "#include <misoforge.h>
__attribute__((constructor(0))) static void leave_behind(void) { miso_do_next(0x7fffffff), miso_do_next(77); }
";

fn project(target: &str, main: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let config = config_of("unit.c", &["next"], "form = 'scalar'");
    sandbox.write("x.toml", format!("[core]\ntarget = '{target}'\n{config}"));
    for (name, text) in [("unit.c", UNIT), ("earlier.c", EARLIER), ("main.c", main)] {
        sandbox.write(name, text);
    }
    sandbox
        .run("cc x.toml -c earlier.c unit.c main.c")
        .succeeds();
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
fn the_state_is_set_once_before_the_first_constructor() {
    let main = "int next(int), first;
        __attribute__((constructor(101))) static void early(void) { first = next(10); }
        int main(void) { return 1000 * first + next(10); }";
    for target in ["nuplus", "cfu", "pcpi", "cv-x-if"] {
        let sandbox = project(target, main);
        assert_returns(
            &sandbox,
            "x.toml earlier.o main.o unit.o",
            1000 * RESULTS[0] + RESULTS[1],
        );
    }
}

/// Gives `unit.o` a function `draw`, and takes its constructor away as some start-up code does.
fn without_constructor(sandbox: &Sandbox) {
    sandbox.write(
        "unit.c",
        format!("{UNIT}int draw(void) {{ return next(10); }}"),
    );
    sandbox.run("cc x.toml -c unit.c").succeeds();
    let mut objcopy = sandbox.command("llvm-objcopy-14");
    Run::of(objcopy.args(["--remove-section=*.init_array*", "unit.o"])).succeeds();
}

#[test]
fn main_sets_the_state_if_no_constructor_does() {
    for target in ["nuplus", "cfu"] {
        let sandbox = project(target, "int draw(void); int main(void) { return draw(); }");
        without_constructor(&sandbox);
        assert_returns(&sandbox, "x.toml earlier.o main.o unit.o", RESULTS[0]);
    }
}

#[test]
fn the_first_enabling_sets_the_state_for_a_main_from_gcc() {
    let main = "#include <misoforge.h>
        int draw(void) __asm__(\"draw\");
        int main(void) { misoforge_enable(), draw(), misoforge_enable(); return draw(); }";
    for (target, language) in [("cfu", "c"), ("pcpi", "c++")] {
        let sandbox = project(target, main);
        without_constructor(&sandbox);
        sandbox.run("gen x.toml --out out").succeeds();
        let flags = "--specs=picolibc.specs -march=rv32im -mabi=ilp32 -O2 -Wall -Werror -Iout/include -c -x";
        let mut gcc = sandbox.command("riscv64-unknown-elf-gcc");
        Run::of(gcc.args(flags.split(' ')).args([language, "main.c"])).succeeds();
        assert_returns(&sandbox, "x.toml earlier.o main.o unit.o", RESULTS[1]);
    }
}

#[test]
fn the_ir_of_apply_sets_the_state_on_risc_v() {
    let sandbox = project("cfu", "int next(int); int main(void) { return next(10); }");
    sandbox
        .run("apply x.toml main.c unit.c -o all.ll")
        .succeeds();
    let clang = Installation::get().and_then(Installation::clang).unwrap();
    let flags = "--target=riscv32-unknown-elf -march=rv32im -O2 -c all.ll";
    let mut compile = sandbox.command(clang.to_str().unwrap());
    Run::of(compile.args(flags.split(' '))).succeeds();
    assert_returns(&sandbox, "x.toml earlier.o all.o", RESULTS[0]);
}

#[test]
fn no_instruction_runs_on_another_core_or_in_a_program_without_state() {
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

        sandbox.write("main.c", "int main(void) { return 5; }");
        let compiled = sandbox.run("cc x.toml -c main.c --json").succeeds();
        assert_eq!(compiled.json()["uses"], 0);
        assert_returns(&sandbox, "x.toml main.o", 5);
    }
}
