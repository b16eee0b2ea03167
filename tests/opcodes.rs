//! An opcode keeps its meaning: in an output folder, in a patched core, and from one `explore` to the next.

mod common;

use std::collections::BTreeMap;

use common::{Run, Sandbox, config_of, generated, reference_files, regenerate};
use serde_json::json;

#[test]
fn an_opcode_does_not_move_unless_it_is_pinned() {
    let sandbox = generated(&[("old", "a")]);
    regenerate(&sandbox, &[("new", "b"), ("old", "a")], "--force")
        .refuses(&["x.toml:5", "opcode = 46"]);
    sandbox.write(
        "x.toml",
        config_of([("new", "b"), ("old", "a")]) + "opcode = 46\n",
    );
    sandbox.run("gen x.toml --out out").succeeds();

    let sandbox = generated(&[("x", "a + c")]);
    sandbox.write(
        "x.toml",
        config_of([("x", "a + c"), ("y", "a")]) + "opcode = 31\n",
    );
    sandbox
        .run("gen x.toml --out out")
        .refuses(&["staging_opcode = 31"]);
}

#[test]
fn a_postfix_line_keeps_its_opcode_whatever_its_number() {
    let sandbox = Sandbox::new();
    let generate = |lines: &str, flags: &str| {
        sandbox.write("x.miso.txt", lines);
        sandbox.run(&format!("gen x.miso.txt {flags}"))
    };
    generate("$1 $2 +\n$1 $2 -\n", "").succeeds();
    generate("# a comment\n$1 $2 +\n$1 $2 -\n$1 $2 +\n", "").succeeds();
    for flags in ["", "--check"] {
        generate("$1 $2 ^\n$1 $2 +\n$1 $2 -\n", flags).refuses(&["x.miso.txt:3", "at the end"]);
    }
    // A line may be edited, but a new one does not inherit from a removed one.
    generate("# a comment\n$1 $2 +\n$1 $2 &\n", "").succeeds();
    let longer = "# a comment\n$1 $2 +\n$1 $2 &\n$1 $2 |\n";
    generate(longer, "").refuses(&["x.miso.txt:4", "opcode 51", "--force"]);
    generate(longer, "--force").succeeds();
}

#[test]
fn a_new_instruction_does_not_take_the_opcode_of_a_removed_one() {
    let (kept, old, new) = (("kept", "a"), ("old", "a + b"), ("new", "a - b"));
    for is_removed_first in [false, true] {
        let sandbox = generated(&[kept, old]);
        if is_removed_first {
            regenerate(&sandbox, &[kept], "").succeeds();
            regenerate(&sandbox, &[kept], "--check").succeeds();
            regenerate(&sandbox, &[("kept", "~a")], "").succeeds();
        }
        let before = sandbox.read_tree("out");
        for flags in ["", "--check"] {
            regenerate(&sandbox, &[kept, new], flags).refuses(&[
                "x.toml:5",
                "opcode 47",
                "`old`",
                "`opcode = 51`",
            ]);
        }
        assert!(sandbox.read_tree("out") == before);
        // The fresh opcode leaves the old one retired.
        let pinned = config_of([kept, new]) + "opcode = 51\n";
        sandbox.write("x.toml", &pinned);
        sandbox.run("gen x.toml --out out").succeeds();
        sandbox.write("x.toml", pinned + &config_of([("third", "a * b")]));
        sandbox
            .run("gen x.toml --out out")
            .refuses(&["`third`", "`old`", "`opcode = 52`"]);
        sandbox.run("gen x.toml --out out --force").succeeds();
        sandbox.run("gen x.toml --out out --check").succeeds();
    }

    let sandbox = generated(&[("small", "a + imm")]);
    regenerate(&sandbox, &[("other", "a - imm")], "").refuses(&["`opcode = 27`"]);
    sandbox.write("x.toml", config_of([("last", "a")]) + "opcode = 31\n");
    sandbox.run("gen x.toml --out out").succeeds();
    regenerate(&sandbox, &[("three", "c")], "").refuses(&["`last`", "`staging_opcode = 47`"]);
}

#[test]
fn an_opcode_passes_to_the_same_name_or_the_same_expression() {
    let sandbox = generated(&[("x", "a"), ("old", "a + b")]);
    for instructions in [
        &[("x", "a"), ("renamed", "a+b")][..],
        &[("x", "a"), ("Renamed", "a * b")],
        &[("x", "a")],
        &[("x", "a"), ("renamed", "a / 3")],
    ] {
        regenerate(&sandbox, instructions, "").succeeds();
    }
}

#[test]
fn a_pin_takes_the_opcode_of_another_only_with_force() {
    let sandbox = generated(&[("old", "a + b")]);
    sandbox.write("x.toml", config_of([("new", "b")]) + "opcode = 46\n");
    let before = sandbox.read_tree("out");
    insta::assert_snapshot!(
        "reused",
        sandbox.run("gen x.toml --out out").refuses(&[]).stderr
    );
    assert!(sandbox.read_tree("out") == before);
    let forced = sandbox
        .run("gen x.toml --out out --force --json")
        .succeeds();
    assert_eq!(forced.json()["compile_again"], json!(["old"]));
    assert!(sandbox.read_tree("out") == generated(&[("new", "b")]).read_tree("out"));
}

#[test]
fn the_staging_opcode_is_retired_like_any_other() {
    let sandbox = generated(&[("x", "a + c")]);
    regenerate(&sandbox, &[("x", "a")], "").succeeds();
    sandbox.write(
        "x.toml",
        config_of([("x", "a"), ("y", "b")]) + "opcode = 31\n",
    );
    (sandbox.run("gen x.toml --out out")).refuses(&["`y`", "opcode 31", "`stage`"]);
    regenerate(&sandbox, &[("x", "a - d")], "").succeeds();
}

#[test]
fn an_edit_says_once_which_programs_must_be_compiled_again() {
    let sandbox = generated(&[("x", "a + b"), ("y", "a - b"), ("z", "a ^ b")]);
    let edited = [("renamed", "a+b"), ("y", "b - a")];
    let run = regenerate(&sandbox, &edited, "").succeeds();
    assert_eq!(
        run.stderr,
        "Programs that use `y`, `z` must be compiled again.\n"
    );
    assert_eq!(regenerate(&sandbox, &edited, "").succeeds().stderr, "");
    sandbox.write("x.toml", config_of(edited) + "form = 'scalar'\n");
    let narrowed = sandbox.run("gen x.toml --out out --json").succeeds();
    assert_eq!(narrowed.json()["compile_again"], json!(["y"]));
}

/// `tree` is a core, patched for one config after another.
fn patched_for(configs: &[String]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_tree("tree", &reference_files());
    for config in configs {
        on_tree(&sandbox, config, "--out gone").succeeds();
        let mut git = sandbox.command("git");
        Run::of(
            git.current_dir(sandbox.path("tree"))
                .args(["apply", "../gone/core.patch"]),
        )
        .succeeds();
        std::fs::remove_dir_all(sandbox.path("gone")).unwrap();
    }
    sandbox
}

fn on_tree(sandbox: &Sandbox, config: &str, flags: &str) -> Run {
    sandbox.write("x.toml", config);
    sandbox.run(&format!("gen x.toml --core tree {flags}"))
}

#[test]
fn a_patched_core_holds_its_opcodes_when_the_folder_is_gone() {
    let (first, second) = (("first", "a + b"), ("second", "a - c"));
    let sandbox = patched_for(&[config_of([first, second])]);
    on_tree(&sandbox, &config_of([second]), "").refuses(&[
        "`second` would move",
        "opcodes.json",
        "`opcode = 47`",
    ]);
    let last = config_of([first, second, ("last", "a")]) + "opcode = 31\n";
    on_tree(&sandbox, &last, "").refuses(&["`staging_opcode = 31`"]);
    for pin in ["", "opcode = 46\n"] {
        on_tree(&sandbox, &(config_of([("other", "a ^ b")]) + pin), "").refuses(&[
            "`other`",
            "`first`",
            "`opcode = 51`",
        ]);
    }
    let renamed = on_tree(
        &sandbox,
        &config_of([("renamed", "a + b"), second]),
        "--out renamed",
    );
    assert_eq!(renamed.succeeds().stderr, "");
    let edited = on_tree(
        &sandbox,
        &config_of([("first", "a | b"), second]),
        "--out edited",
    );
    assert!(
        edited
            .succeeds()
            .stderr
            .contains("`first` must be compiled again")
    );
}

#[test]
fn a_patched_core_keeps_its_retired_opcodes() {
    let kept = config_of([("kept", "a - b")]) + "opcode = 47\n";
    let sandbox = patched_for(&[config_of([("old", "a + b")]), kept.clone()]);
    on_tree(&sandbox, &(kept + &config_of([("new", "a ^ b")])), "").refuses(&[
        "`new`",
        "opcode 46",
        "`old`",
    ]);
}

#[test]
fn a_folder_made_for_another_core_does_not_hide_this_ones_opcodes_and_force_is_needed_once() {
    let sandbox = patched_for(&[config_of([("old", "a + b")])]);
    regenerate(&sandbox, &[("new", "a ^ b")], "").succeeds();
    let new = config_of([("new", "a ^ b")]);
    on_tree(&sandbox, &new, "--out out").refuses(&["`old`"]);
    on_tree(&sandbox, &new, "--out out --force").succeeds();
    on_tree(&sandbox, &new, "--out out --check").succeeds();
}

#[test]
fn a_core_whose_patch_has_only_labels_holds_its_opcodes_by_name() {
    let sandbox = patched_for(&[config_of([("old", "a + c")])]);
    let history = sandbox.path("tree/hdl/core/misoforge/opcodes.json");
    std::fs::write(&history, "{").unwrap();
    on_tree(&sandbox, &config_of([("old", "a + c")]), "").refuses(&["opcodes.json is damaged"]);
    std::fs::remove_file(history).unwrap();
    on_tree(&sandbox, &config_of([("new", "a ^ b")]), "").refuses(&["`old`", "nuplus_define.sv"]);
    assert_eq!(
        on_tree(&sandbox, &config_of([("old", "a + c")]), "")
            .succeeds()
            .stderr,
        ""
    );
}

/// Explores a program with one loop for each of `steps`, and gives the opcode of each expression.
fn explore(sandbox: &Sandbox, steps: &[u32], out: &str) -> (BTreeMap<String, i64>, Run) {
    let each_loop = |step: &u32| {
        format!(
            "for (unsigned i = 0; i < n; i++) v = (v << {step} | v >> (32 - {step})) ^ v >> 29;"
        )
    };
    let loops: String = steps.iter().map(each_loop).collect();
    sandbox.write(
        "p.c",
        format!("unsigned n = 200; int main(void) {{ unsigned v = n; {loops} return v; }}"),
    );
    let run = sandbox
        .run(&format!(
            "explore p.c --max-input 1 --max-instructions 5 --out {out}"
        ))
        .succeeds();
    let config: toml::Table = sandbox
        .read(&format!("{out}/selected.toml"))
        .parse()
        .unwrap();
    let opcode = |table: &toml::Value| {
        (
            table["expr"].to_string(),
            table["opcode"].as_integer().unwrap(),
        )
    };
    (
        config["instruction"]
            .as_array()
            .unwrap()
            .iter()
            .map(opcode)
            .collect(),
        run,
    )
}

#[test]
fn a_repeated_explore_keeps_opcodes_and_takes_fresh_ones_while_there_are_any() {
    let sandbox = Sandbox::new();
    let mut known = BTreeMap::new();
    let (mut stayed, mut first_step) = (0, 1);
    loop {
        let steps = Vec::from_iter((first_step..first_step + 5).rev());
        let (opcodes, run) = explore(&sandbox, &steps, "found");
        for (expr, opcode) in &opcodes {
            stayed += usize::from(
                known
                    .get(expr)
                    .inspect(|&old| assert_eq!(old, opcode, "{expr}"))
                    .is_some(),
            );
        }
        known.extend(opcodes);
        if known.len() > 20 {
            assert!(run.stderr.contains("no fresh opcode"), "{}", run.stderr);
            sandbox.run("gen found/selected.toml").refuses(&["--force"]);
            break;
        }
        assert!(itertools::Itertools::all_unique(&mut known.values()));
        sandbox.run("gen found/selected.toml").succeeds();
        first_step += 4;
    }
    assert!(stayed >= 4, "{known:?}");
}

#[test]
fn a_made_up_name_is_no_identity_but_its_instruction_can_be_edited() {
    let sandbox = Sandbox::new();
    explore(&sandbox, &[5], "a");
    explore(&sandbox, &[9], "b");
    let name = |config: &str| {
        sandbox
            .read(config)
            .lines()
            .find(|line| line.starts_with("name"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(name("a/selected.toml"), name("b/selected.toml"));
    sandbox.run("gen a/selected.toml").succeeds();
    sandbox
        .run("gen b/selected.toml")
        .refuses(&["opcode 46", "rtl-out/selected/manifest.json"]);

    sandbox.write(
        "mine/selected.toml",
        sandbox.read("a/selected.toml").replace(">> 29", ">> 4"),
    );
    assert!(
        sandbox
            .run("gen mine/selected.toml")
            .succeeds()
            .stderr
            .contains("compiled again")
    );
}

#[test]
fn explore_leaves_the_opcodes_of_a_patched_core_alone() {
    let sandbox = patched_for(&[config_of([("old", "a + b")])]);
    let (opcodes, _) = explore(&sandbox, &[5], "found");
    assert_eq!(Vec::from_iter(opcodes.into_values()), [46]);
    sandbox
        .run("explore p.c --max-input 1 --max-instructions 5 --out other --core tree")
        .succeeds();
    assert!(sandbox.read("other/selected.toml").contains("opcode = 47"));
    sandbox.run("gen other/selected.toml").succeeds();
}

#[test]
fn the_signature_follows_what_the_opcodes_mean_and_nothing_else() {
    let signature = |config: &str| {
        let sandbox = Sandbox::new();
        sandbox.write("x.toml", config);
        let run = sandbox.run("gen x.toml --out out --json").succeeds();
        run.json()["signature"].as_u64().unwrap()
    };
    let first = "[[instruction]]\nname = 'x'\nexpr = 'a * 3 + b'\nopcode = 60\n";
    let second = "[[instruction]]\nname = 'y'\nexpr = 'a ^ c'\nopcode = 61\n";
    let config = format!("{first}{second}");
    let original = signature(&config);
    // Built cores and programs hold this number, so no release may change it.
    assert_eq!(original, 2_838_387_916);
    for same in [
        format!("{second}{first}"),
        config.replace("'x'", "'renamed'"),
        config.replace("'a * 3 + b'", "'unsigned t = a*3; t + b'"),
        format!("{config}unit = 'slow'\n[unit.slow]\nlatency = 9\n"),
    ] {
        assert_eq!(signature(&same), original, "{same}");
    }
    for other in [
        first.to_owned(),
        config.replace("* 3", "* 5"),
        config.replace("60", "59"),
        format!("{config}form = 'scalar'\n"),
        format!("[core]\nstaging_opcode = 58\n{config}"),
    ] {
        assert_ne!(signature(&other), original, "{other}");
    }
}
