//! State across files, threads, masks and task switches, and what the compiler may do around it.

use serde_json::Value;

use crate::common::{Run, Sandbox, repository};
use crate::{COMPILERS, LANES, STRICT, WITH_STATE, compile, extension_of, header_of, with_state};

/// Runs a program on the reference core. `run` fails unless the portable C does the same.
pub fn run(program: &str, flags: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("state.toml", std::fs::read(repository(WITH_STATE)).unwrap());
    sandbox.write("main.c", format!("#include <misoforge.h>\n{program}\n"));
    let command = format!("run state.toml main.c --out out --json {flags}");
    let json = sandbox.run(&command).succeeds().json();
    (sandbox, json)
}

fn printed(program: &str, flags: &str) -> String {
    let json = run(&format!("#include <stdio.h>\n{program}"), flags).1;
    json["extended"]["output"].as_str().unwrap().to_owned()
}

#[test]
fn portable_state_is_shared_by_files_and_not_by_threads() {
    let sandbox = Sandbox::new();
    sandbox.write("misoforge.h", header_of(&with_state(), LANES));
    sandbox.write(
        "other.cpp",
        r#"#include "misoforge.h"
        extern "C" void *twice(void *last) { miso_next(); *static_cast<uint32_t *>(last) = miso_next(); return last; }"#,
    );
    sandbox.write(
        "main.c",
        r#"#include <pthread.h>
        #include "misoforge.h"
        void *twice(void *);
        int main(void) {
            uint32_t own, theirs;
            pthread_t thread;
            miso_next();
            twice(&own);
            pthread_create(&thread, 0, twice, &theirs);
            pthread_join(thread, 0);
            return own == 3 && theirs == 2 && miso_next() == 4 ? 0 : 1;
        }"#,
    );
    let script = format!("gcc -O2 -pthread {STRICT} main.c other.cpp && ./a.out");
    Run::of(sandbox.command("sh").args(["-c", &script])).succeeds();
}

#[test]
fn without_gnu_extensions_one_file_defines_the_state() {
    let extension =
        extension_of("state.n.type = 'u8'\ninstruction = [{ name = 'grow', expr = 'n += a; n' }]");
    let program = "int main(void) { miso_grow(200u); return miso_grow(100u) == 44 ? 0 : 1; }";
    let command = format!("gcc -std=c11 -U__GNUC__ -ffreestanding {STRICT}");
    assert!(
        compile(&extension, program, &command)
            .1
            .stderr
            .contains("misoforge_state_")
    );
    let (sandbox, run) = compile(
        &extension,
        program,
        &(command + " -DMISOFORGE_DEFINE_STATE"),
    );
    run.succeeds();
    Run::of(&mut sandbox.command(sandbox.path("main").to_str().unwrap())).succeeds();
}

/// Two tasks take turns. `MASK` is what the first has set when it is interrupted.
const TASKS: &str = "
    static misoforge_context first, second;
    static uint32_t total(misovec x) {
        uint32_t sum = 0;
        for (int lane = 0; lane < 16; lane++) sum = 3 * sum + x[lane];
        return sum;
    }
    static int tasks(void) {
        misovec lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        misoforge_save(&second);
        miso_mac(lanes << 24, 0x1000u);
        misoi_tick_v();
        miso_next();
        MASK(0x0006);
        misoforge_save(&first);
        int is_kept = miso_next() == 2 && miso_peek() == 37;
        misoforge_restore(&second);
        MASK(0xffff);
        int is_fresh = miso_next() == 1 && total(misoi_peek_v()) == 0 && total(misoi_take_v()) == 0;
        miso_mac(lanes, lanes);
        MASK(0);
        misoforge_restore(&first);
        MASK(0xffff);
        int is_back = miso_next() == 2 && total(misoi_peek_v()) == total(misovec_splat(37))
            && total(misoi_take_v()) == total(lanes << 28);
        return is_kept + 2 * is_fresh + 4 * is_back;
    }";

#[test]
fn a_portable_context_is_saved_and_restored() {
    let program = format!("#define MASK(x)\n{TASKS}\nint main(void) {{ return tasks(); }}");
    for compiler in &COMPILERS[..2] {
        let (sandbox, run) = compile(&with_state(), &program, &format!("{compiler} {STRICT}"));
        run.succeeds();
        let run = Run::of(&mut sandbox.command(sandbox.path("main").to_str().unwrap()));
        assert_eq!(run.status, 7, "{compiler}");
    }
}

#[test]
fn a_task_switch_keeps_all_lanes_and_the_staged_inputs_on_the_rtl() {
    let program = format!(
        r#"#define MASK(x) __builtin_npu_write_mask_reg(x)
        {TASKS}
        static int staging(void) {{
        #ifdef MISOFORGE_EXTERN
            misovec c = {{5, 6, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 8}};
            miso_add4(c, c, c, 9u);
            misoforge_save(&first);
            miso_add4(1u, 2u, 3u, 4u);
            misoforge_restore(&first);
            misoforge_save(&second);
            return total(second.staged[0]) == total(c) && total(second.staged[1]) == total(misovec_splat(9));
        #endif
            return 1;
        }}
        int main(void) {{
            miso_add4(0u, 0u, 0u, 0u);
            printf("%d", tasks());
            printf(" %d", staging());
        }}"#
    );
    assert_eq!(printed(&program, ""), "7 1");
}

#[test]
fn a_vector_form_follows_the_mask_and_a_scalar_form_does_not() {
    let program = r#"
        volatile unsigned some = 0x00f2;
        static __attribute__((noinline)) void tick(void) { misoi_tick_v(); }
        static __attribute__((noinline)) void show(void) {
            misovec x = misoi_peek_v();
            for (int lane = 0; lane < 9; lane++) printf("%u ", x[lane]);
        }
        int main(void) {
            __builtin_npu_write_mask_reg(some);
            tick();
            misom_tick(0x0133);
            miso_seed(100u);
            misoi_seed_vv(misovec_splat(0x100));
            __builtin_npu_write_mask_reg(0x007f);
            show();
        }"#;
    assert_eq!(printed(program, "--no-rtl"), "100 330 0 0 330 330 293 0 0 ");
}

#[test]
fn each_thread_has_its_own_state_in_both_builds() {
    let program = r#"
        int main(void) {
            unsigned own = __builtin_npu_read_control_reg(2);
            static volatile unsigned counts[8];
            for (unsigned i = 0; i < 10 * own; i++) miso_next();
            counts[own] = miso_next();
            __builtin_npu_barrier(1, 2);
            if (own == 0) printf("%u %u %u", counts[0], counts[1], counts[2]);
        }"#;
    assert_eq!(printed(program, "--no-rtl --threads 3"), "1 11 21");
    // The portable state asks for the thread's number, which must not start the other threads.
    let alone = r#"int main(void) { printf("%u", miso_next()); }"#;
    assert_eq!(printed(alone, "--no-rtl"), "1");
}

#[test]
fn no_use_is_moved_merged_or_dropped() {
    let program = r#"
        volatile int never, five = 5;
        int main(void) {
            miso_next();
            unsigned a = miso_next(), b = miso_next(), last = 0;
            for (int i = 0, n = five; i < n; i++) last = miso_next();
            unsigned skipped = never ? miso_next() : 77;
            unsigned before = miso_peek();
            miso_seed(a * b * five * five);
            miso_tick();
            printf("%u %u %u %u %u %u", b - a, last, skipped, miso_next(), before, miso_peek());
        }"#;
    let seeded = (2 * 3 * 25) ^ 37;
    assert_eq!(printed(program, "--no-rtl"), format!("1 8 77 9 0 {seeded}"));
}

#[test]
fn accumulations_are_no_barriers_and_issue_back_to_back() {
    let program = "
        int x[8] = {1, 2, 3}, y[8] = {4, 5, 6}, scale = 256, calls;
        __attribute__((noinline)) void dot(void) {
            for (int i = 0; i < 8; i++) miso_mac(x[i], y[i]), miso_mac(scale, scale), calls++;
        }
        int main(void) { dot(); return miso_take() + calls; }";
    let (sandbox, _) = run(program, "--no-rtl");
    let listing = sandbox.read("out/run/extended.s");
    let body = listing.split_once("dot:").unwrap().1;
    let lines: Vec<_> = body.lines().take_while(|it| !it.contains("ret")).collect();
    let count = |word| lines.iter().filter(|line| line.contains(word)).count();
    assert_eq!((count("load32"), count("store32")), (18, 1), "{body}");
    // Were they barriers, each would wait for its own loads.
    let first = lines.iter().position(|it| it.contains("mac ")).unwrap();
    assert!(
        lines[..first]
            .iter()
            .filter(|it| it.contains("load32"))
            .count()
            >= 7,
        "{body}"
    );
    assert!(
        lines
            .windows(6)
            .any(|run| run.iter().all(|it| it.contains("mac "))),
        "{body}"
    );
}
