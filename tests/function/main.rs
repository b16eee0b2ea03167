//! C functions as instructions. gcc says what each function computes.

mod calls;
#[path = "../common/mod.rs"]
mod common;
mod generator;
mod refusals;
mod starting;
mod translating;

use itertools::Itertools;

use common::{Run, Sandbox};

/// A config with an instruction for each function of `source`. `keys` go into each.
fn config_of(source: &str, functions: &[impl AsRef<str>], keys: &str) -> String {
    let table = |name: &str| {
        let own = name.rsplit(':').next().unwrap();
        format!(
            "[[instruction]]\nname = 'do_{own}'\nsource = '{source}'\nfunction = '{name}'\n{keys}\n"
        )
    };
    functions.iter().map(|name| table(name.as_ref())).join("")
}

/// What a program prints when gcc compiles it.
fn printed_by_gcc(sandbox: &Sandbox, files: &[&str]) -> String {
    let is_cpp = files.iter().any(|file| file.ends_with(".cpp"));
    let mut gcc = sandbox.command(if is_cpp { "g++" } else { "gcc" });
    Run::of(
        gcc.args(["-w", "-fwrapv", "-fsigned-char", "-o", "native"])
            .args(files),
    )
    .succeeds();
    Run::of(&mut sandbox.command(sandbox.path("native").to_str().unwrap()))
        .succeeds()
        .stdout
}
