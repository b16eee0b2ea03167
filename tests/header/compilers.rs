//! What each kind of compiler gets, and what it must refuse.

use misoforge::cores::nuplus::tablegen::fingerprint;
use misoforge::extension::{Config, Extension};

use crate::common::{Run, Sandbox, config_of, examples};
use crate::{
    COMPILERS, LANES, STRICT, checked, compile, every_form, extension_of, header_of, with_state,
};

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
    let narrow = examples
        .chain([every_form(), with_state()])
        .map(|each| (each, LANES));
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
