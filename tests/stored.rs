//! What users stored with an earlier release still opens.
//!
//! fixtures/format1.tar.gz is the work of commit 0bcc1dd, and must never be made again:
//!
//! ```text
//! gen first.toml --out out --toolchain toolchain      (out/toolchain.patch was then applied)
//! gen old.toml --out out --toolchain toolchain        (without `gone`; that patch was applied too)
//! gen lines.miso.txt --out lines
//! explore program.c --cost cost.toml --out found      (cost.toml was the built-in model)
//! ```

mod common;

use common::{Run, Sandbox, config_of, repository};
use serde_json::{Value, json};

fn format_1() -> Sandbox {
    let sandbox = Sandbox::new();
    let archive = repository("tests/fixtures/format1.tar.gz");
    Run::of(sandbox.command("tar").arg("-xzf").arg(archive)).succeeds();
    sandbox
}

fn record(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

#[test]
fn an_output_folder_keeps_its_opcodes_and_what_they_compute() {
    let sandbox = format_1();
    for (config, out) in [
        ("old.toml --toolchain toolchain", "out"),
        ("lines.miso.txt", "lines"),
    ] {
        let before = record(&sandbox, &format!("{out}/manifest.json"));
        let run = sandbox
            .run(&format!("gen {config} --out {out} --json"))
            .succeeds();
        assert_eq!(run.json()["compile_again"], json!([]));
        let after = record(&sandbox, &format!("{out}/manifest.json"));
        for key in ["instructions", "staging_opcode", "retired"] {
            assert_eq!(after[key], before[key], "{out}: {key}");
        }
    }
    sandbox.write(
        "more.toml",
        sandbox.read("old.toml") + &config_of([("new", "~a")]),
    );
    (sandbox.run("gen more.toml --toolchain toolchain --out out")).refuses(&["`new`", "`gone`"]);
}

#[test]
fn a_patched_core_and_toolchain_are_patched_again_and_pass() {
    let sandbox = format_1();
    sandbox.write_tree("tree", &sandbox.read_tree("out/core"));
    let trees = "--core tree --toolchain toolchain --out again";
    sandbox.write("other.toml", config_of([("other", "a - b")]));
    (sandbox.run(&format!("gen other.toml {trees}"))).refuses(&["`other`", "opcode 46"]);
    sandbox
        .run(&format!("sim old.toml {trees} --programs 2"))
        .succeeds();
    for tree in ["core", "toolchain"] {
        let (folder, patch) = (
            tree.replace("core", "tree"),
            format!("../again/{tree}.patch"),
        );
        let mut git = sandbox.command("git");
        Run::of(
            git.current_dir(sandbox.path(&folder))
                .args(["apply", "--allow-empty", &patch]),
        )
        .succeeds();
    }
    sandbox.run(&format!("gen old.toml {trees}")).succeeds();
    assert_eq!(
        sandbox.read("again/core.patch") + &sandbox.read("again/toolchain.patch"),
        ""
    );
}

#[test]
fn a_selection_and_a_cost_model_are_still_used() {
    let sandbox = format_1();
    let run = sandbox
        .run("run found/selected.toml program.c --no-rtl --json")
        .succeeds()
        .json();
    assert!(run["instruction_ratio"].as_f64().unwrap() > 1.5);

    let explore = |flags: &str| {
        let run = sandbox.run(&format!("explore program.c --max-area 3000 --json {flags}"));
        run.succeeds().json()
    };
    let (stored, built_in) = (explore("--cost cost.toml --out found"), explore(""));
    assert_eq!(stored["weights"], "simulator");
    assert_eq!(stored["selected"]["cost"], built_in["selected"]["cost"]);
    sandbox.run("gen found/selected.toml").succeeds();
}
