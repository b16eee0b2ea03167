//! The C library against glibc. It runs as a 32-bit x86 process with a 32-bit `double`, so these
//! tests need neither the code generator nor the simulator.

mod common;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use common::{Run, Sandbox, repository};
use misoforge::cores::nuplus::library::{FILE_TABLE, HEADERS, Inputs, Outputs, SOURCES, is_quiet};
use misoforge::host::{Result, digest};
use misoforge::llvm::Installation;

const FLAGS: &str = "--target=i686-linux-gnu -msse2 -Xclang -mdouble=32 -ffreestanding \
    -fno-pic -fno-stack-protector -nostdlibinc -O2";

fn clang(sandbox: &Sandbox) -> Command {
    let program = Installation::get().unwrap().clang().unwrap();
    let mut command = sandbox.command(program.to_str().unwrap());
    command
        .arg("-idirafter")
        .arg(repository("src/llvm/include"));
    command
}

/// The library as one object file, which the tests share.
fn library() -> PathBuf {
    let sandbox = Sandbox::new();
    let headers = sandbox.read_tree(repository("src/llvm/include").to_str().unwrap());
    let name = digest(format!("{:?}", (FLAGS, SOURCES, HEADERS, headers)).as_bytes());
    let object = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("library-{name}.o"));
    let lock = File::create(object.with_file_name("library.lock")).unwrap();
    lock.lock().unwrap();
    if !object.exists() {
        for (name, text) in SOURCES.iter().chain(HEADERS) {
            sandbox.write(name, text);
        }
        let mut build = clang(&sandbox);
        build
            .args(FLAGS.split(' '))
            .args(["-Wall", "-Werror", "-nostdlib", "-r", "-o"]);
        Run::of(
            build
                .arg(&object)
                .args(SOURCES.iter().map(|(name, _)| name)),
        )
        .succeeds();
    }
    object
}

struct Program {
    sandbox: Sandbox,
    symbols: String,
}

impl Program {
    fn build(source: &str, threads: u32, heap_bytes: u32) -> Program {
        Program::build_with("-xc", source, threads, heap_bytes)
    }

    fn build_with(language: &str, source: &str, threads: u32, heap_bytes: u32) -> Program {
        let sandbox = Sandbox::new();
        sandbox.write("program.c", source);
        let compiler = || {
            let mut command = clang(&sandbox);
            command.args(FLAGS.split(' ')).arg("-w");
            command.args([
                format!("-DTHREADS={threads}"),
                format!("-DHEAP_BYTES={heap_bytes}"),
            ]);
            command
        };
        Run::of(
            compiler()
                .args(language.split(' '))
                .args(["-c", "program.c"]),
        )
        .succeeds();
        let mut link = compiler();
        link.args(["-nostdlib", "-static", "-o", "program", "program.o"]);
        Run::of(link.arg(repository("tests/library/start.c")).arg(library())).succeeds();
        let symbols = Run::of(sandbox.command("nm").arg("program"))
            .succeeds()
            .stdout;
        Program { sandbox, symbols }
    }

    fn address_of(&self, name: &str) -> Option<u32> {
        let line = self.symbols.lines().find(|line| &line[11..] == name)?;
        u32::from_str_radix(&line[..8], 16).ok()
    }

    fn run(&self, inputs: Option<&Inputs>) -> Result<Outputs> {
        let address = self.address_of("input_table").unwrap();
        self.sandbox.write(
            "table",
            inputs.map_or(vec![], |inputs| inputs.table(address)),
        );
        let mut command = Command::new(self.sandbox.path("program"));
        command.stdin(File::open(self.sandbox.path("table")).unwrap());
        let flushed = command.output().unwrap().stdout;
        let word = |bytes: &[u8]| u32::from_le_bytes(bytes[..4].try_into().unwrap());
        let (mut memory, mut rest) = (vec![0; 256 << 20], &flushed[..]);
        while !rest.is_empty() {
            let (start, size) = (word(rest) as usize, word(&rest[4..]) as usize);
            memory[start..start + size].copy_from_slice(&rest[8..8 + size]);
            rest = &rest[8 + size..];
        }
        Outputs::read(
            |name| self.address_of(name),
            |at| word(&memory[at as usize..]),
        )
    }
}

fn including(path: &str) -> String {
    format!("#include {:?}\n", repository(path))
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

/// What a program writes with our library, and with glibc.
fn both_builds(path: &str) -> (Outputs, Run, Sandbox) {
    let mut inputs = Inputs {
        stdin: b" 12 -7\n300 and some words\n".into(),
        ..Inputs::default()
    };
    let program = Program::build(&including(path), 1, 32 << 20);
    let ours = loop {
        let outputs = program.run(Some(&inputs)).unwrap();
        match outputs.wanted {
            Some(name) => assert_eq!(inputs.files.insert(name, None), None),
            None => break outputs,
        }
    };
    let sandbox = Sandbox::new();
    sandbox.write("stdin", &inputs.stdin);
    let mut build = sandbox.command("gcc");
    Run::of(
        build
            .args(["-w", "-fno-builtin", "-o", "program"])
            .arg(repository(path))
            .arg("-lm"),
    )
    .succeeds();
    let stdin = File::open(sandbox.path("stdin")).unwrap();
    let theirs = Run::of(sandbox.command("./program").stdin(stdin)).succeeds();
    (ours, theirs, sandbox)
}

fn agrees_with_glibc(path: &str) -> Vec<String> {
    let (ours, theirs, sandbox) = both_builds(path);
    let lines = text(&ours.stdout).lines().zip(theirs.stdout.lines());
    let differing: Vec<_> = lines.filter(|(x, y)| x != y).take(20).collect();
    assert!(differing.is_empty(), "{path}: {differing:#?}");
    assert_eq!(ours.stdout.len(), theirs.stdout.len(), "{path}");
    assert_eq!(text(&ours.stderr), theirs.stderr, "{path}");
    for (name, content) in &ours.files {
        assert_eq!(text(content), sandbox.read(name));
    }
    ours.files.into_keys().collect()
}

#[test]
fn random_formats_and_numbers_agree_with_glibc() {
    agrees_with_glibc("tests/library/formats.c");
}

#[test]
fn random_texts_agree_with_glibc() {
    agrees_with_glibc("tests/library/texts.c");
}

#[test]
fn objects_are_made_and_destroyed() {
    let source = including("tests/library/objects.cpp");
    let flags =
        "-xc++ -std=c++17 -fsized-deallocation -fno-exceptions -fno-rtti -fno-threadsafe-statics";
    let outputs = Program::build_with(flags, &source, 1, 8192)
        .run(None)
        .unwrap();
    let uses = |n| format!("+0 +0 -{n} +0 +0 -{n} -{n} +0 -{n} +0 -{n} ");
    assert_eq!(text(&outputs.stdout), uses(8) + &uses(256) + "1 -256 -8 ");
}

#[test]
fn a_block_that_another_thread_frees_is_used_again() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        extern unsigned thread;
        void __flush_files(void);
        int main(void) {
            void *block = malloc(6000);
            printf("%d", !malloc(6000));
            thread = 1, free(block), printf("%d", malloc(6000) == block), thread = 0;
            printf("%d", malloc(6000) == block);
            __flush_files(), thread = 1;
        }"#;
    let outputs = Program::build(source, 2, 8192).run(None).unwrap();
    assert_eq!(text(&outputs.stdout), "110");
}

#[test]
fn the_hosted_programs_agree_with_glibc() {
    let written = ["printing", "reading", "heap", "math"]
        .map(|name| agrees_with_glibc(&format!("tests/codegen/hosted/{name}.c")));
    assert_eq!(written.concat(), ["kept.txt"]);
}

#[test]
fn math_is_within_its_ulps() {
    let (ours, theirs, _) = both_builds("tests/library/functions.c");
    assert_eq!(
        text(&ours.stdout).lines().count(),
        theirs.stdout.lines().count()
    );
    let mut too_far = BTreeMap::new();
    for lines in text(&ours.stdout).lines().zip(theirs.stdout.lines()) {
        let [(call, x), (same_call, y)] = [lines.0, lines.1].map(|line| {
            let (call, bits) = line.rsplit_once(' ').unwrap();
            (call, f32::from_bits(u32::from_str_radix(bits, 16).unwrap()))
        });
        assert_eq!(call, same_call);
        let words: Vec<_> = call.split(' ').collect();
        let (name, allowed) = (words[0], words[1].parse().unwrap());
        let is_flushed = x == 0.0 && y.is_subnormal();
        // C leaves the sign open when `fmin` or `fmax` is given both zeros.
        let is_either_zero = x == y && matches!(name, "fmin" | "fmax");
        let is_alike = x.is_nan() && y.is_nan() || is_flushed || is_either_zero;
        if !is_alike && x.to_bits().abs_diff(y.to_bits()) > allowed {
            too_far.insert(name, lines);
        }
    }
    assert!(too_far.is_empty(), "{too_far:#?}");
}

#[test]
fn the_heap_keeps_its_promises_when_it_is_full() {
    let program = Program::build(&including("tests/library/allocation.c"), 1, 250_001);
    let outputs = program.run(None).unwrap();
    assert_eq!(
        [text(&outputs.stderr), text(&outputs.stdout)],
        ["", "start\nend\n"]
    );
}

#[test]
fn a_program_asks_for_each_file_that_it_reads() {
    let source = r#"#include <stdio.h>
        int main(void) {
            FILE *file = fopen("data/in.txt", "r+");
            if (!file) return perror("in"), 1;
            printf("%c%d", getc(file), getchar());
            if (getc(file) == 'b') fputc('!', file);
        }"#;
    let program = Program::build(source, 1, 4096);
    let given = |content: Option<&str>| {
        let files = [("other", Some("odd")), ("data/in.txt", content)];
        let files = files.map(|(name, content)| (name.to_owned(), content.map(Vec::from)));
        let inputs = Inputs {
            stdin: vec![255],
            files: files.into(),
        };
        program.run(Some(&inputs)).unwrap()
    };
    let first = program.run(Some(&Inputs::default())).unwrap();
    assert_eq!(first.wanted.as_deref(), Some("data/in.txt"));
    assert_eq!(text(&given(None).stderr), "in: No such file or directory\n");
    assert_eq!(program.run(None).unwrap(), given(None));
    assert_eq!(text(&given(Some("")).stdout[1..]), "255");
    assert!(given(Some("only read")).files.is_empty());
    assert_eq!(text(&given(Some("abcd")).files["data/in.txt"]), "ab!d");
}

#[test]
fn threads_print_in_order_whatever_names_the_program_takes() {
    let source = r#"int printf(const char *, ...), puts(const char *), rand(void);
        unsigned __thread_index(void);
        int malloc, free, strlen, putchar, fwrite, write, memchr;
        int main(void) { printf("%u %s %d", __thread_index(), "is", rand()); puts(""); }"#;
    let outputs = Program::build(source, 64, 1024).run(None).unwrap();
    let lines = (0..64).map(|thread| format!("{thread} is 1804289383\n"));
    assert_eq!(text(&outputs.stdout), lines.collect::<String>());
}

#[test]
fn output_fills_the_heap_and_then_is_an_error() {
    let source =
        "#include <stdio.h>\nint main(void) { for (int c; (c = getchar()) != EOF;) putchar(c); }";
    let program = Program::build(source, 1, 10_000);
    let echo = |size| {
        program.run(Some(&Inputs {
            stdin: vec![b'x'; size],
            ..Inputs::default()
        }))
    };
    assert_eq!(echo(9000).unwrap().stdout, [b'x'; 9000]);
    assert!(
        echo(10_000)
            .unwrap_err()
            .to_string()
            .contains("out of memory")
    );
}

#[test]
fn a_failed_assertion_is_printed() {
    let source = "#include <assert.h>\nint main(void) { assert(1 + 1 == 3); }";
    let outputs = Program::build(source, 1, 4096).run(None).unwrap();
    assert_eq!(
        text(&outputs.stderr),
        "program.c:2: Assertion `1 + 1 == 3' failed.\n"
    );
}

#[test]
fn damaged_memory_is_an_error() {
    let mut rng = fastrand::Rng::with_seed(1);
    let table = |name: &str| (name == FILE_TABLE).then_some(0);
    let refused = (0..300).filter(|_| {
        let mut any = || [0, 0, 0, 2, rng.u32(..64) * 4, rng.u32(..) | 1 << 31][rng.usize(..6)];
        let memory: Vec<u32> = (0..64).map(|_| any()).collect();
        Outputs::read(table, |at| *memory.get(at as usize / 4).unwrap_or(&0)).is_err()
    });
    assert!(refused.count() > 100);
    let endless_list = |at| {
        [(0, 256), (264, 512), (512, 512)]
            .iter()
            .find(|word| word.0 == at)
            .map_or(0, |word| word.1)
    };
    assert!(Outputs::read(table, endless_list).is_err());
}

#[test]
fn only_printing_and_reading_are_quiet() {
    let quiet = [
        "printf",
        "fopen",
        "fgets",
        "fscanf",
        "write",
        "__flush_files",
    ];
    assert!(quiet.into_iter().all(is_quiet));
    assert!(
        !["sprintf", "sscanf", "malloc", "main"]
            .into_iter()
            .any(is_quiet)
    );
}

#[test]
fn the_headers_serve_each_language_and_target() {
    let sandbox = Sandbox::new();
    let headers = sandbox.read_tree(repository("src/llvm/include").to_str().unwrap());
    let includes = |is_c: bool| {
        let names = headers.keys().filter(|name| !is_c || name.ends_with(".h"));
        names
            .map(|name| format!("#include <{name}>\n"))
            .collect::<String>()
    };
    let old = "extern int errno; extern FILE *stdout; double sqrt(), atof(); void *malloc(); char *strcpy();";
    let new = "static_assert(sizeof(std::sqrt(1.f)) == 4 && sizeof(std::abs(1ll)) == 8, \"\");
        int f(void *p) { for (int x : {1, 2}) std::printf(\"%f\", std::pow(x, .5f) + std::sqrt(x) + std::isnan(1.f));
        delete new (std::nothrow) int; using namespace std; return *new (p) int(abs(-1) + sin(1) + floor(.5)); }";
    for (file, text) in [
        ("c89.c", includes(true) + old),
        ("c2x.c", includes(true)),
        ("c++11.cpp", includes(false) + new),
        ("c++20.cpp", includes(false) + new),
    ] {
        sandbox.write(file, text);
        let standard = format!("-std={}", file.split('.').next().unwrap());
        for target in [
            "--target=riscv32",
            "--target=sparcel -Xclang -mdouble=32 -ffreestanding",
        ] {
            let mut check = clang(&sandbox);
            check.args(target.split(' ')).args([
                "-nostdlibinc",
                "-fsyntax-only",
                "-Wsystem-headers",
                "-Wno-deprecated-non-prototype",
                // stdlib.h repeats the signed types of stdint.h, which clang allows in system headers.
                "-Wno-typedef-redefinition",
                "-Werror",
                &standard,
                file,
            ]);
            Run::of(&mut check).succeeds();
        }
    }
}
