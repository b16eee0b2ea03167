//! `cc`, `apply`, `run` and `explore`.

use serde_json::Value;

use crate::common::Sandbox;
use crate::{GCC, clang, sandbox, tool};

/// It has a use of each shape of instruction, prints, reads, and takes an argument.
const PROGRAM: &str = r#"#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline)) uint32_t
APART mix(uint32_t a, uint32_t b) { return (a >> 7 | a << 25) ^ b; }
APART near(uint32_t a) { return (a ^ 5) - 9; }
APART choose(uint32_t a, uint32_t b, uint32_t c) { return (a & b) ^ (~a & c); }
APART four(uint32_t a, uint32_t b, uint32_t c, uint32_t d) { return (a + b) ^ (c - d); }
int main(int count, char **arguments) {
    char *line = malloc(80), sign = -1;
    uint32_t x = strtoul(arguments[count - 1], 0, 10), y = 1;
    if (!fgets(line, 80, stdin)) return 1;
    for (size_t i = 0; i < strlen(line); i++)
        x = four(mix(x, line[i]), near(y), choose(x, y, ~i), i), y += x / 7 % 1000;
    printf("%lu %d %.2f\n", (unsigned long)x, sign, y / 3.0);
    fputs("done\n", stderr);
    return y & 63;
}
"#;
const LAUNCH: &str = "main.c --arg 12345 --stdin input";

/// With what the host's gcc makes the program print. On RISC-V, `char` is unsigned.
fn with_program() -> (Sandbox, String) {
    let sandbox = sandbox();
    sandbox.write("main.c", PROGRAM);
    sandbox.write("input", "The quick brown fox jumps over the lazy dog\n");
    sandbox.write("native.sh", "./a.out 12345 < input; true");
    tool(&sandbox, "gcc", "-funsigned-char main.c");
    let printed = tool(&sandbox, "sh", "native.sh");
    (sandbox, printed)
}

fn used(usage: &Value) -> Vec<&str> {
    let all = usage.as_array().unwrap().iter();
    let used = all.filter(|each| each["uses"] != 0);
    used.map(|each| each["name"].as_str().unwrap()).collect()
}

#[test]
fn a_hosted_program_gives_on_each_target_what_it_gives_on_the_host() {
    let (sandbox, printed) = with_program();
    for (flags, wanted) in [
        ("--target cfu", "mix offset"),
        ("--target pcpi", "mix"),
        ("--target cv-x-if --no-rtl", "mix offset choose"),
    ] {
        let run = sandbox.run(&format!("run all.toml {LAUNCH} {flags} --json"));
        let run = run.succeeds().json();
        assert_eq!(run["extended"]["output"], printed);
        assert_eq!(run["extended"]["error_output"], "done\n");
        assert!(used(&run["custom"]).join(" ").starts_with(wanted), "{run}");
        assert!(run["instruction_ratio"].as_f64() > Some(1.0));
        assert_eq!(run["cycle_ratio"].is_null(), flags.contains("no-rtl"));
        // Printing a float takes more than this alone, and it is not counted.
        assert!(run["base"]["instructions"].as_u64() < Some(20_000), "{run}");
    }
}

#[test]
fn objects_of_cc_and_of_apply_link_with_gccs() {
    let (sandbox, printed) = with_program();
    let (functions, main) = PROGRAM.split_once("int main").unwrap();
    sandbox.write("functions.c", functions);
    let body = regex::Regex::new(r"(?m)\{ return.*$").unwrap();
    sandbox.write(
        "rest.c",
        format!("{}int main{main}", body.replace_all(functions, ";")),
    );
    let flags = "--specs=picolibc.specs -march=rv32im_zicsr -mabi=ilp32 -O2 -c";
    tool(&sandbox, GCC, &format!("{flags} rest.c"));
    let compiled = sandbox.run(&format!(
        "cc all.toml --target cfu {flags} functions.c --json"
    ));
    assert!(compiled.succeeds().json()["uses"].as_u64() >= Some(2));
    let applied = sandbox.run("apply all.toml functions.c --target cfu -o applied.ll --json");
    assert!(applied.succeeds().json()["uses"].as_u64() >= Some(2));
    assert!(!sandbox.read("applied.ll").contains("@misoforge."));
    let stock = "--target=riscv32-unknown-elf -march=rv32im -O2 -c applied.ll";
    tool(&sandbox, &clang(), stock);
    for object in ["functions.o", "applied.o"] {
        let launch = LAUNCH.replace("main.c", &format!("rest.o {object}"));
        let run = sandbox.run(&format!(
            "run all.toml {launch} --target cfu --no-rtl --json"
        ));
        let run = run.succeeds().json();
        assert_eq!(run["extended"]["output"], printed);
        assert_eq!(used(&run["custom"])[..2], ["mix", "offset"]);
        // The object cannot be built without its instructions, so there is no gain to report.
        assert!(run["base"].is_null() && run["instruction_ratio"].is_null());
    }
    let baseline = "--baseline rest.o --baseline functions.o";
    let run = sandbox.run(&format!(
        "run all.toml {LAUNCH} {baseline} --target cfu --no-rtl"
    ));
    run.refuses(&["the baseline uses `mix`"]);
    let compressed = sandbox.run("cc all.toml --target cfu -march=rv32imac -c functions.c --json");
    assert!(compressed.succeeds().json()["uses"].as_u64() >= Some(2));
}

#[test]
fn thread_locals_own_sections_and_old_constructors_have_their_places() {
    let sandbox = sandbox();
    let sections = ".section .mine, \"aw\", @nobits; .global mine; mine: .zero 64
        .section .ctors, \"aw\"; .word early\n";
    sandbox.write("own.s", sections);
    tool(&sandbox, GCC, "-march=rv32im -mabi=ilp32 -c own.s");
    let source = "#include <stdlib.h>
        #include <string.h>
        _Thread_local _Alignas(1024) char local[8];
        extern char mine[64];
        int result = 100;
        void early(void) { result++; }
        int main(void) {
            char *volatile heap = malloc(64), *volatile own = local;
            memset(heap, 1, 64), memset(own, 1, 8);
            return result + mine[40] + (size_t)own % 1024;
        }";
    sandbox.write("main.c", source);
    let run = sandbox.run("run all.toml main.c own.o --target cfu --no-rtl --json");
    assert_eq!(run.succeeds().json()["extended"]["result"], 101);
}

#[test]
fn vfprintf_is_not_counted_but_vsprintf_is() {
    let sandbox = sandbox();
    let instructions = |call: &str| {
        let source = format!(
            r#"#include <stdarg.h>
               #include <stdio.h>
               char text[32];
               int say(const char *format, ...) {{
                   va_list rest;
                   va_start(rest, format);
                   return vfprintf(stderr, "", rest) + {call}, format, rest);
               }}
               int main(void) {{ return say("%d %s", 12345, "words"); }}"#
        );
        sandbox.write("main.c", source);
        let run = sandbox.run("run all.toml main.c --target cfu --no-rtl --json");
        let report = run.succeeds().json();
        assert_eq!(report["base"]["result"], 11);
        report["base"]["instructions"].as_u64().unwrap()
    };
    assert!(instructions("vfprintf(stdout") < 150);
    assert!(instructions("vsprintf(text") > 300);
}

#[test]
fn intrinsics_state_and_functions_run_on_the_core() {
    let sandbox = sandbox();
    let function = "static unsigned seed = 7;
        unsigned next(unsigned salt) { seed = (seed ^ seed >> 3) + salt; return seed; }\n";
    sandbox.write("next.c", function);
    let more = "\n[[instruction]]\nname = 'next'\nsource = 'next.c'\nfunction = 'next'\n";
    sandbox.write("my.toml", sandbox.read("all.toml") + more);
    let main = "#include \"misoforge.h\"
        unsigned next(unsigned);
        int main(void) {
            misoforge_context context;
            misoforge_enable();
            miso_mac(-3, 160), misoforge_save(&context), miso_mac(9, 9), misoforge_restore(&context);
            int sum = miso_take() + miso_offset(1, -200) + miso_offset(0, 31) + miso_quotient(100, 1, 2);
            next(1);
            return sum + next(100) + 1000 * misoforge_core_matches();
        }";
    sandbox.write("main.c", main);
    let run = sandbox.run("run my.toml main.c next.c --target cfu --json");
    let run = run.succeeds().json();
    assert_eq!(run["extended"]["result"], -30 - 196 + 36 + 33 + 109 + 1000);
    assert!(used(&run["custom"]).contains(&"next") && run["base"].is_null());
}

#[test]
fn explore_measures_sha256_on_vexriscv() {
    let sandbox = sandbox();
    let run = sandbox.run("explore kernels/sha256.c --target cfu --measure --json");
    let found = run.succeeds().json();
    let measured = &found["measured"];
    assert!(measured["cycle_ratio"].as_f64() > Some(2.5), "{measured}");
    assert_eq!(found["estimated_gain"], measured["instruction_ratio"]);
    let standard = found["standard"]["gain"].as_f64().unwrap();
    assert!((1.2..1.7).contains(&standard), "{standard}");
    assert!(
        sandbox
            .read("rtl-out/sha256-cfu/report.html")
            .contains("Zbb")
    );
    let cc = found["cc"]
        .as_str()
        .unwrap()
        .strip_prefix("misoforge ")
        .unwrap();
    sandbox.run(cc).succeeds();
    assert!(sandbox.path("sha256.o").exists());
}

#[test]
fn the_simulator_agrees_with_the_host_on_bit_manipulation() {
    let sandbox = sandbox();
    let body = "unsigned x = 0x12345678, y = 77, sum = 0;
        for (int i = 0; i < 200; i++, x = x * 1664525 + 1013904223, y = y * 69069 + (x >> 9)) {
            unsigned n = y & 31, all[] = {x & ~y, x | ~y, ~(x ^ y), x < y ? x : y, x > y ? x : y,
                (int)x < (int)y ? x : y, (int)x > (int)y ? x : y, x << n | x >> (-n & 31), x >> n | x << (-n & 31),
                x >> 5 | x << 27, __builtin_clz(x >> n | 1), __builtin_ctz(x << n | 1u << 31), __builtin_popcount(x),
                (signed char)x, (short)y, (unsigned short)x, __builtin_bswap32(x), x & ~(1u << n), x ^ 1u << n,
                x | 1u << n, x >> n & 1, y & ~(1u << 20), y ^ 1u << 21, y | 1u << 22, y >> 23 & 1, x * 2 + y, x * 4 + y, x * 8 + y};
            for (unsigned k = 0; k < sizeof all / sizeof *all; k++) sum = sum * 31 + ((volatile unsigned *)all)[k];
        }
        printf(\"%u\", sum);";
    sandbox.write(
        "bits.c",
        format!("#include <stdio.h>\nint main(void) {{ {body} }}"),
    );
    tool(&sandbox, "gcc", "bits.c");
    let line = "run configs/crc32.toml bits.c --target cfu --no-rtl --json --out out";
    let run = sandbox.run(&format!("{line} -- -march=rv32im_zba_zbb_zbs"));
    assert_eq!(
        run.succeeds().json()["base"]["output"],
        tool(&sandbox, "./a.out", "")
    );
    let listing = sandbox.read("out/run/base.s");
    for name in "andn xnor minu max rol rori clz ctz cpop sext.b rev8 binv bset sh2add".split(' ') {
        assert!(listing.contains(&format!("  {name} ")), "{name}");
    }
}

#[test]
fn what_cannot_run_is_refused_with_its_cause() {
    let sandbox = sandbox();
    let refuses = |body: &str, flags: &str, parts: &[&str]| {
        let source = format!("#include <stdio.h>\nint f(void);\nint main(void) {{ {body} }}");
        sandbox.write("p.c", source);
        let line = format!("run configs/crc32.toml p.c --target cfu {flags}");
        sandbox.run(&line).refuses(parts);
    };
    refuses("return *(volatile int *)4;", "", &["reads 0x4", "`main`"]);
    refuses("for (;;) puts(\"\");", "--max-steps 9999", &["not ended"]);
    refuses(
        "for (;;) puts(\"hello, world\");",
        "",
        &["prints over 4 MiB"],
    );
    refuses("return f();", "", &["`f` is used, but not defined"]);
    refuses("return !fopen(\"x\", \"r\");", "", &["no files", "--stdin"]);
    let deep = "static int n; volatile char b[999]; return b[n % 999] = 1, ++n < 9000 ? main() + b[0] : 0;";
    refuses(deep, "", &["overflows its stack of 8 MiB", "`main`"]);
    let large = "static volatile char big[2000u << 20] = {1}; return big[9];";
    refuses(large, "", &["has 16 MiB", "`main.big`"]);
    refuses("__asm__(\"rdcycle x0\");", "", &["uses CSR 0xc00"]);
    refuses(
        "fputs(\"no luck\", stderr); __builtin_abort();",
        "",
        &["aborted", "no luck"],
    );
    refuses("__builtin_trap();", "", &["traps, in `main`"]);
    refuses("", "--threads 2", &["has one"]);
    refuses("", "-- -march=rv32imc", &["cannot be run with"]);
    let image = sandbox.run("cc configs/crc32.toml p.c --target pcpi -o p.hex");
    image.refuses(&["only object files", "-c"]);
    let no_core = sandbox.run("run configs/crc32.toml p.c --target cv-x-if");
    no_core.refuses(&["CVE2", "--core"]);
}

/// Narrow operands and results go in and out of the assembly without being extended again.
#[test]
fn narrow_values_and_truths_keep_their_meaning() {
    let sandbox = sandbox();
    let source = "#include <stdint.h>
        #include <stdio.h>
        #define APART __attribute__((noinline))
        APART uint8_t byte(uint8_t a, uint8_t b) { uint8_t c = a + b; return (uint8_t)(c << 1 ^ c >> 3) ^ (a & b); }
        APART int16_t half(int16_t a, int16_t b) { int16_t c = a - b; return (c >> 2) + (a ^ b) - (b >> 5); }
        APART int tested(uint32_t a, uint32_t b, volatile int *out) { if (((a ^ b) >> 3 & 0xff) + (a >> 28) < (b >> 25)) return *out += 3; return 0; }
        int main(void) {
            uint32_t x = 1, sum = 0;
            volatile int taken = 0;
            for (int i = 0; i < 500; i++) {
                x = x * 1664525 + 1013904223;
                sum += byte(x >> 8, x >> 20) + half(x >> 3, sum) + tested(x, sum * x, &taken);
            }
            printf(\"%lu %d\", (unsigned long)sum, taken);
        }";
    sandbox.write("p.c", source);
    tool(&sandbox, "gcc", "p.c");
    sandbox
        .run("explore p.c --target cv-x-if --out out")
        .succeeds();
    let run = sandbox.run("run out/selected.toml p.c --no-rtl --json --out out");
    let run = run.succeeds().json();
    assert_eq!(run["extended"]["output"], tool(&sandbox, "./a.out", ""));
    for function in ["byte", "half", "tested"] {
        assert!(
            used(&run["custom"])
                .iter()
                .any(|it| it.starts_with(function)),
            "{run}"
        );
    }
}

#[test]
fn vector_types_stay_out_of_the_selection() {
    let sandbox = sandbox();
    let source = "typedef unsigned four __attribute__((vector_size(16)));
        volatile unsigned seed = 5;
        int main(void) {
            four v = {seed, 2, 3, 4};
            unsigned x = seed;
            _Pragma(\"nounroll\")
            for (int i = 0; i < 99; i++) v = (v << 3 ^ v >> 7) + v, x = (x << 5 ^ x >> 9) - x;
            return v[0] + v[3] + x;
        }";
    sandbox.write("p.c", source);
    let found = sandbox
        .run("explore p.c --target cfu --json")
        .succeeds()
        .json();
    assert!(found["not_built"].is_null(), "{found}");
    assert!(found["estimated_gain"].as_f64() > Some(1.0));
}

#[test]
fn cc_takes_the_flags_that_firmware_gives_gcc() {
    let sandbox = sandbox();
    sandbox.write(
        "f.c",
        "float f(float x, unsigned a) { return x * (a >> 7 | a << 25); }",
    );
    for (flags, wanted) in [
        ("-march=rv32i2p0_m -flto -Os -g3 -fexceptions", "RISC-V"),
        ("-march=rv32i2p1_m2p0_c2p0_zicsr2p0 -misa-spec=2.2", "RVC"),
        (
            "-march=rv32imafc -mabi=ilp32f -fno-tree-sra",
            "single-float",
        ),
    ] {
        let run = sandbox.run(&format!("cc all.toml --target cfu -c f.c {flags}"));
        assert_eq!(run.succeeds().stderr, "");
        let header = tool(&sandbox, "riscv64-unknown-elf-readelf", "-h f.o");
        assert!(header.contains(wanted), "{header}");
    }
    let wide = sandbox.run("cc all.toml --target cfu -c f.c -march=rv64gc -mabi=lp64");
    wide.refuses(&["-march=rv64gc is not a 32-bit"]);
}

/// The unit keeps the staged inputs through one interrupt, and these handlers may nest.
/// Newer versions have relocations that an older GNU ld crashes on.
#[test]
fn debug_information_is_dwarf_4_unless_another_is_asked_for() {
    let (sandbox, _) = with_program();
    for (flag, version) in [("", 4), ("-g", 4), ("-gdwarf-5", 5)] {
        let compile = format!("cc all.toml --target cfu {flag} -c main.c");
        sandbox.run(&compile).succeeds();
        let info = tool(&sandbox, "readelf", "--debug-dump=info main.o");
        let line = info.lines().find(|it| it.contains("Version:")).unwrap();
        assert!(line.ends_with(&format!(" {version}")), "{flag}: {line}");
    }
}

#[test]
fn an_interrupt_handler_gets_no_staged_use() {
    let sandbox = sandbox();
    for (handler, wanted) in [
        ("void handler", &["mix", "choose"][..]),
        ("__attribute__((interrupt)) void handler", &["mix"]),
        ("void isr", &["mix"]),
    ] {
        let source = format!(
            "volatile unsigned v[3];
            __attribute__((noinline)) static void work(void) {{
                unsigned a = v[0], b = v[1], c = v[2];
                v[0] = (a & b) ^ (~a & c), v[1] = (c >> 7 | c << 25) ^ b;
            }}
            {handler}(void) {{ work(); }}"
        );
        sandbox.write("f.c", source);
        let compiled = sandbox.run("cc all.toml --target cfu -c f.c --json");
        assert_eq!(used(&compiled.succeeds().json()["instructions"]), wanted);
    }
}

#[test]
fn doctor_knows_picolibc_and_the_cores() {
    let sandbox = sandbox();
    let found = |run: crate::common::Run| {
        let tools = run.succeeds().json()["tools"].take();
        ["picolibc", "PicoRV32", "VexRiscv"].map(|name| {
            let mut tools = tools.as_array().unwrap().iter();
            tools.find(|it| it["name"] == name).unwrap()["found"] == true
        })
    };
    assert_eq!(found(sandbox.run("doctor --json")), [true; 3]);
    let mut without = sandbox.misoforge("doctor --json");
    without.env("MISOFORGE_CORES", sandbox.path("kernels"));
    without.env("MISOFORGE_RISCV_GCC", "gcc");
    assert_eq!(found(crate::common::Run::of(&mut without)), [false; 3]);
}
