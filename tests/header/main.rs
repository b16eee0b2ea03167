//! `misoforge.h` under gcc and clang, as C and as C++, and under our own compiler.

mod agreement;
#[path = "../common/mod.rs"]
mod common;
mod compilers;
mod reference;
mod state;

use common::{Run, Sandbox, repository};
use misoforge::cores::Core;
use misoforge::cores::nuplus::emit::header;
use misoforge::extension::{Config, Extension};
use misoforge::host::Source;

const LANES: usize = 16;
const WITH_STATE: &str = "tests/fixtures/state.toml";
const COMPILERS: [&str; 4] = [
    "gcc -std=c11 -O2",
    "clang-16 -std=c11",
    "g++ -std=c++17 -x c++",
    "clang++-16 -std=c++17 -x c++",
];
const STRICT: &str = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror";

fn checked(config: Config) -> Extension {
    Core::new(None, None).check(&config).unwrap()
}

fn extension_of(toml: &str) -> Extension {
    checked(Config::from_toml("test", Source::new("test.toml", toml)).unwrap())
}

fn every_form() -> Extension {
    checked(Config::read(&repository("tests/fixtures/toolchain/every_form.toml")).unwrap())
}

fn with_state() -> Extension {
    checked(Config::read(&repository(WITH_STATE)).unwrap())
}

fn header_of(extension: &Extension, lanes: usize) -> String {
    header::render(extension, lanes, Some(extension.signature())).unwrap()
}

fn compile(extension: &Extension, program: &str, command: &str) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    sandbox.write("misoforge.h", header_of(extension, LANES));
    sandbox.write("main.c", format!("#include \"misoforge.h\"\n{program}\n"));
    let mut words = command.split_whitespace();
    let run = Run::of(
        sandbox
            .command(words.next().unwrap())
            .args(words)
            .args(["main.c", "-o", "main"]),
    );
    (sandbox, run)
}
