//! The output folder: nothing of the user's is lost, and no failure leaves it half written.

mod common;

use std::fs;

use common::{Run, Sandbox, config_of, generated, reference_files, regenerate, repository};
use misoforge::host::FileSet;
use serde_json::{Map, Value};

const UNIT: &str = "out/core/hdl/core/misoforge/miso_pipe.sv";

/// The output folder, without the retired opcodes that tell of its past.
fn files_of(sandbox: &Sandbox) -> FileSet {
    let mut files = sandbox.read_tree("out");
    let mut manifest: Map<String, Value> = serde_json::from_slice(&files["manifest.json"]).unwrap();
    manifest.shift_remove("retired");
    files.insert(
        "manifest.json".into(),
        serde_json::to_vec(&manifest).unwrap(),
    );
    files
}

#[test]
fn gen_needs_no_arguments_and_writes_every_promised_file() {
    let sandbox = Sandbox::new();
    sandbox.run("gen").succeeds();
    for file in [
        "core/hdl/core/decode.sv",
        "core.patch",
        "files.f",
        "vivado.tcl",
        "isa.md",
        "include/misoforge.h",
        "manifest.json",
    ] {
        assert!(
            sandbox.path("rtl-out/example").join(file).is_file(),
            "{file}"
        );
    }
}

#[test]
fn unchanged_files_keep_their_time_stamps() {
    let sandbox = generated(&[("x", "a + b")]);
    let modified = |file: &str| {
        fs::metadata(sandbox.path(file))
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = [UNIT, "out/manifest.json"].map(modified);
    regenerate(&sandbox, &[("x", "a + b")], "").succeeds();
    assert_eq!([UNIT, "out/manifest.json"].map(modified), before);
    regenerate(&sandbox, &[("x", "a - b")], "").succeeds();
    assert_eq!(modified(UNIT), before[0]);
    assert_ne!(modified("out/manifest.json"), before[1]);
}

#[test]
fn check_reports_drift_and_writes_nothing() {
    let sandbox = generated(&[("x", "a + b")]);
    regenerate(&sandbox, &[("x", "a + b")], "--check").succeeds();
    let before = sandbox.read_tree("out");
    let run = regenerate(&sandbox, &[("x", "a - b")], "--check");
    assert_eq!(run.status, 1);
    assert!(run.stdout.contains("differs  core.patch"), "{}", run.stdout);
    assert!(sandbox.read_tree("out") == before);
}

#[test]
fn an_edited_file_is_replaced_or_removed_only_with_force() {
    for file in [UNIT, "out/core/hdl/core/misoforge/misoforge_staging.sv"] {
        let sandbox = generated(&[("x", "a + c")]);
        sandbox.write(file, "my edit");
        let before = sandbox.read_tree("out");
        regenerate(&sandbox, &[("x", "a")], "").refuses(&[file, "--force"]);
        assert!(sandbox.read_tree("out") == before);
        regenerate(&sandbox, &[("x", "a")], "--force").succeeds();
        assert!(files_of(&sandbox) == files_of(&generated(&[("x", "a")])));
    }
}

#[test]
fn a_file_that_gen_did_not_make_stays_even_with_force() {
    let sandbox = generated(&[("x", "a")]);
    sandbox.write("out/core/notes.txt", "mine");
    regenerate(&sandbox, &[("x", "b")], "--force").succeeds();
    assert_eq!(sandbox.read("out/core/notes.txt"), "mine");
    for file in ["isa.md", "manifest.json"] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("out/{file}"), "{}");
        regenerate(&sandbox, &[("x", "a")], "--force").refuses(&[file]);
        assert_eq!(
            sandbox.read_tree("out").into_values().collect::<Vec<_>>(),
            [b"{}"]
        );
    }
}

#[test]
fn the_sources_are_never_written() {
    let sandbox = Sandbox::new();
    sandbox.write_tree("tree", &reference_files());
    std::os::unix::fs::symlink("tree/hdl", sandbox.path("alias")).unwrap();
    for out in [
        "tree",
        "tree/hdl",
        "tree/hdl/core/new",
        "tree/new/../hdl/new",
        "alias/new",
    ] {
        sandbox
            .run(&format!("gen --core tree --force --out {out}"))
            .refuses(&["among the core's sources"]);
    }
    sandbox.run("gen --out out").succeeds();
    sandbox
        .run("gen --core out/core --out out")
        .refuses(&["among the core's sources"]);
    fs::remove_dir_all(sandbox.path("out/core")).unwrap();
    std::os::unix::fs::symlink("../tree", sandbox.path("out/core")).unwrap();
    sandbox.run("gen --force --out out").refuses(&["is a link"]);
    assert!(sandbox.read_tree("tree") == reference_files());
}

#[test]
fn a_linked_source_folder_is_never_written() {
    let sandbox = Sandbox::new();
    sandbox.write_tree("core", &reference_files());
    sandbox.write_tree(
        "llvm",
        &sandbox.read_tree(repository("tests/fixtures/toolchain").to_str().unwrap()),
    );
    for (folder, moved, tree) in [
        ("core/hdl/common", "common", "core"),
        ("llvm/compiler/lib", "lib", "toolchain"),
    ] {
        fs::rename(sandbox.path(folder), sandbox.path(moved)).unwrap();
        std::os::unix::fs::symlink(sandbox.path(moved), sandbox.path(folder)).unwrap();
        for out in [folder, moved] {
            sandbox
                .run(&format!("gen --core core --toolchain llvm --out {out}/new"))
                .refuses(&[&format!("among the {tree}'s sources")]);
        }
    }
    sandbox
        .run("gen --core core --toolchain llvm --out out")
        .succeeds();
}

#[test]
fn output_beside_the_sources_is_not_taken_for_them() {
    let sandbox = Sandbox::new();
    sandbox.write_tree(".", &reference_files());
    sandbox.run("gen --core .").succeeds();
    sandbox.run("gen --core . --check").succeeds();
}

#[test]
fn a_forgotten_core_does_not_become_the_reference_core() {
    let sandbox = Sandbox::new();
    sandbox.write_tree("tree", &reference_files());
    sandbox.run("gen --out out").succeeds();
    sandbox.run("gen --core tree --out out").succeeds();
    let before = sandbox.read_tree("out");
    assert_eq!(sandbox.run("gen --check --out out").status, 1);
    let explore = format!(
        "explore '{}' --measure",
        repository("kernels/crc32.c").display()
    );
    for command in ["gen", "sim", &explore] {
        sandbox
            .run(&format!("{command} --out out"))
            .refuses(&["holds your core", "--core"]);
    }
    assert!(sandbox.read_tree("out") == before);
    sandbox.run("gen --out out --force").succeeds();
    sandbox.run("gen --out out").succeeds();
}

#[test]
fn a_forgotten_toolchain_keeps_its_patch_and_never_a_stale_one() {
    let toolchain = format!(
        "--toolchain '{}'",
        repository("tests/fixtures/toolchain").display()
    );
    let (first, second) = ([("x", "a + b * 3")], [("x", "a + b * 5")]);
    let sandbox = Sandbox::new();
    regenerate(&sandbox, &first, &toolchain).succeeds();
    let before = sandbox.read_tree("out");
    for flags in ["", "--check"] {
        regenerate(&sandbox, &first, flags).succeeds();
    }
    regenerate(&sandbox, &second, "").refuses(&["toolchain.patch", "--toolchain"]);
    assert_eq!(regenerate(&sandbox, &second, "--check").status, 1);
    assert!(sandbox.read_tree("out") == before);

    // A run that was killed before the patch moved.
    regenerate(&sandbox, &second, &toolchain).succeeds();
    sandbox.write("out/toolchain.patch", &before["toolchain.patch"]);
    regenerate(&sandbox, &second, "").refuses(&["toolchain.patch", "--toolchain"]);
    std::fs::remove_file(sandbox.path("out/toolchain.patch")).unwrap();
    regenerate(&sandbox, &second, "").succeeds();
    assert!(sandbox.read_tree("out") == generated(&second).read_tree("out"));
}

#[test]
fn a_write_that_fails_leaves_the_folder_as_it_was() {
    let sandbox = generated(&[("x", "a")]);
    let before = sandbox.read_tree("out");
    sandbox.write("x.toml", config_of([("x", "a * c")]));
    for (out, expected) in [("out", before), ("new/out", Default::default())] {
        // A limit on file size fails a write just as a full disk does.
        let script = format!("trap '' XFSZ; ulimit -f 12; exec \"$0\" gen x.toml --out {out}");
        Run::of(
            sandbox
                .command("sh")
                .args(["-c", &script, env!("CARGO_BIN_EXE_misoforge")]),
        )
        .refuses(&["cannot write"]);
        assert!(sandbox.read_tree(out) == expected);
    }
    assert!(!sandbox.path("new").exists());
}

#[test]
fn a_run_killed_while_files_moved_is_seen_and_mended() {
    let (sandbox, newer) = (generated(&[("x", "a")]), generated(&[("x", "a + c")]));
    // What such a run leaves: the new record with the old digests beside it, and a mix of files.
    let record = |sandbox: &Sandbox| {
        serde_json::from_str::<serde_json::Value>(&sandbox.read("out/manifest.json")).unwrap()
    };
    let mut moving = record(&newer);
    moving["interrupted"] = record(&sandbox)["files"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(file, digest)| (file.clone(), serde_json::json!([digest])))
        .collect();
    sandbox.write("out/manifest.json", moving.to_string());
    sandbox.write(UNIT, newer.read(UNIT));
    sandbox.write("out/.manifest.json.staging/7", "half a fi");
    assert_eq!(regenerate(&sandbox, &[("x", "a + c")], "--check").status, 1);
    regenerate(&sandbox, &[("x", "b")], "").succeeds();
    assert!(files_of(&sandbox) == files_of(&generated(&[("x", "b")])));
}

#[test]
fn runs_at_once_leave_the_whole_output_of_one() {
    let sandbox = Sandbox::new();
    let exprs = ["a", "a + c", "a * b", "a / b"];
    let runs = exprs.iter().enumerate().map(|(n, expr)| {
        sandbox.write(&format!("{n}/x.toml"), config_of([("x", *expr)]));
        sandbox
            .misoforge(&format!("gen {n}/x.toml --out out"))
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap()
    });
    for mut run in runs.collect::<Vec<_>>() {
        assert!(run.wait().unwrap().success());
    }
    assert!(
        exprs
            .iter()
            .any(|expr| files_of(&generated(&[("x", expr)])) == files_of(&sandbox))
    );
}
