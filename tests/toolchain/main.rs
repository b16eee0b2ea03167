//! `gen --toolchain` on a small back end in both spellings, checked by git, TableGen and g++.

#[path = "../common/mod.rs"]
mod common;
mod encodings;

use bstr::ByteSlice;
use common::{Run, Sandbox, config_of, repository};
use itertools::Itertools;
use misoforge::host::FileSet;

const LLVM_INCLUDES: &str = "/usr/include/llvm-14";
const DEFINITIONS: &str = "compiler/lib/Target/NaplesPU/NaplesPUInstrInfo.td";
const CODEGEN: &str = "compiler/tools/clang/lib/CodeGen/CGBuiltin.cpp";
const BUILTINS: &str = "compiler/tools/clang/include/clang/Basic/BuiltinsNaplesPU.def";
const INTRINSICS: &str = "compiler/include/llvm/IR/IntrinsicsNaplesPU.td";
const GEN: &str = "gen config.toml --toolchain tree --out out";

fn fixture() -> FileSet {
    let files = Sandbox::new().read_tree(repository("tests/fixtures/toolchain").to_str().unwrap());
    files
        .into_iter()
        .filter(|(path, _)| path.starts_with("compiler/"))
        .collect()
}

fn every_form() -> String {
    std::fs::read_to_string(repository("tests/fixtures/toolchain/every_form.toml")).unwrap()
}

/// The how-to's spelling, as saved on Windows.
fn as_nuplus(files: FileSet) -> FileSet {
    let respell = |(path, text): (String, Vec<u8>)| {
        let text = text
            .replace("NaplesPU", "NuPlus")
            .replace("_npu_", "_nuplus_")
            .replace(":npu_", ":nuplus_");
        (
            path.replace("NaplesPU", "NuPlus"),
            text.replace("\"npu\"", "\"nuplus\"").replace("\n", "\r\n"),
        )
    };
    files.into_iter().map(respell).collect()
}

fn edited(path: &str, old: &str, new: &str) -> FileSet {
    let mut files = fixture();
    assert!(files[path].contains_str(old));
    files.insert(path.to_owned(), files[path].replace(old, new));
    files
}

fn sandbox_with(files: &FileSet, config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_tree("tree", files);
    sandbox.write("config.toml", config);
    sandbox
}

fn apply(sandbox: &Sandbox, flags: &[&str]) {
    let mut git = sandbox.command("git");
    Run::of(
        git.args(["-C", "tree", "apply", "--whitespace=nowarn"])
            .args(flags)
            .arg("../out/toolchain.patch"),
    )
    .succeeds();
}

fn patched(files: &FileSet, config: &str) -> Sandbox {
    let sandbox = sandbox_with(files, config);
    sandbox.run(GEN).succeeds();
    assert_eq!(
        &sandbox.read_tree("tree"),
        files,
        "gen wrote to the toolchain"
    );
    apply(&sandbox, &[]);
    sandbox
}

fn tablegen(sandbox: &Sandbox, target: &str, flags: &str) -> String {
    let backend = format!("tree/compiler/lib/Target/{target}");
    let mut command = sandbox.command("llvm-tblgen-14");
    command.args(flags.split(' ')).args([
        "-I",
        &backend,
        "-I",
        "tree/compiler/include",
        "-I",
        LLVM_INCLUDES,
    ]);
    let run = Run::of(command.arg(format!("{backend}/{target}.td"))).succeeds();
    assert_eq!(run.stderr, "", "{flags}");
    run.stdout
}

#[test]
fn four_files_change_and_keep_their_bytes_and_line_ends() {
    let mut stock = as_nuplus(fixture());
    for text in stock.values_mut() {
        text.splice(..0, *b"\xef\xbb\xbf// perch\xe8\r\n");
    }
    let sandbox = patched(&stock, &every_form());
    let changed = sandbox
        .read_tree("tree")
        .into_iter()
        .filter(|(path, text)| stock[path] != *text)
        .collect_vec();
    assert_eq!(changed.len(), 4);
    for (path, text) in changed {
        assert_eq!(
            text.find_iter("\n").count(),
            text.find_iter("\r\n").count(),
            "{path}"
        );
        let mut lines = text.lines_with_terminator();
        assert!(
            stock[&path]
                .lines_with_terminator()
                .all(|line| lines.contains(&line)),
            "{path}"
        );
    }
    apply(&sandbox, &["-R"]);
    assert_eq!(sandbox.read_tree("tree"), stock);
}

#[test]
fn a_patched_tree_ends_up_like_a_fresh_one() {
    let unended = edited(
        DEFINITIONS,
        "63, Fmt_V, Fmt_V, Fmt_V>;\n",
        "63, Fmt_V, Fmt_V, Fmt_V>; // no line end",
    );
    for stock in [fixture(), unended] {
        let sandbox = patched(&stock, &every_form());
        sandbox.run(GEN).succeeds();
        assert_eq!(sandbox.read("out/toolchain.patch"), "");

        let other = config_of([("sigma0", "a * 3 + b")]);
        sandbox.write("config.toml", &other);
        sandbox.run(GEN).succeeds();
        apply(&sandbox, &[]);
        assert_eq!(
            sandbox.read_tree("tree"),
            patched(&stock, &other).read_tree("tree")
        );
        assert!(tablegen(&sandbox, "NaplesPU", "-gen-dag-isel").contains("MISO_SIGMA0_VVS"));
    }
}

#[test]
fn the_registers_that_the_core_mistakes_are_not_allocated() {
    let path = DEFINITIONS.replace("InstrInfo", "");
    let mut stock = edited(&path, "0-7", "0-63");
    stock.insert(
        path.clone(),
        stock[&path].replace("\"V%u\", 0, 7", "\"V%u\", 0, 63"),
    );
    let config = config_of([("mine", "a + 1")]);
    let sandbox = patched(&stock, &config);
    let registers = tablegen(&sandbox, "NaplesPU", "-gen-register-info");
    let order = registers
        .lines()
        .find(|line| line.contains("AltOrder1[]"))
        .unwrap();
    assert!(
        order.contains("V58, NaplesPU::V60") && order.contains("V62 }"),
        "{order}"
    );

    sandbox.write("config.toml", format!("[core]\nrepairs = false\n{config}"));
    sandbox.run(GEN).succeeds();
    apply(&sandbox, &[]);
    assert_eq!(sandbox.read_tree("tree")[&path], stock[&path]);
}

#[test]
fn an_edit_inside_the_patch_is_not_lost() {
    let sandbox = patched(&fixture(), &every_form());
    let path = format!("tree/{DEFINITIONS}");
    sandbox.write(
        &path,
        sandbox
            .read(&path)
            .replace("hasSideEffects = 0", "hasSideEffects = 1"),
    );
    sandbox
        .run(GEN)
        .refuses(&["NaplesPUInstrInfo.td", "changed by hand"]);
}

#[test]
fn the_opcodes_and_mnemonics_of_the_toolchain_are_taken() {
    let sandbox = sandbox_with(
        &fixture(),
        &config_of([("first", "a ^ b"), ("second", "a | b"), ("gone", "a & b")]),
    );
    let json = sandbox.run(&format!("{GEN} --json")).succeeds().json();
    let opcodes = json["instructions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["opcode"].as_u64().unwrap());
    assert_eq!(opcodes.collect_vec(), [46, 51, 52]);

    for (config, cause) in [
        (config_of([("Local_I32", "a")]), "`Local_I32`"),
        (config_of([("locali", "a")]), "`locali`"),
        (config_of([("mine", "a")]) + "opcode = 47", "local_i32"),
        (config_of([("same", "a")]), "__builtin_npu_same_i32"),
        (config_of([("crp", "a + 1")]), "takes two vectors"),
        (config_of([("crp", "sum(a * b)")]), "takes two vectors"),
        (
            config_of([("crp", "a + b")]) + "form = \"scalar\"",
            "takes two vectors",
        ),
    ] {
        sandbox_with(&fixture(), &config)
            .run(GEN)
            .refuses(&["config.toml:", cause]);
    }
    let with_stage = edited(DEFINITIONS, "\"crp ", "\"stage ");
    sandbox_with(&with_stage, &config_of([("three", "c")]))
        .run(GEN)
        .refuses(&["mnemonic `stage`"]);
    sandbox_with(&with_stage, &config_of([("crp", "a + b")]))
        .run(GEN)
        .refuses(&["`CROSS`"]);
}

#[test]
fn the_toolchains_crp_is_reused() {
    let sandbox = patched(&fixture(), &config_of([("crp", "a[lane + 1] * b")]));
    let patch = sandbox.read("out/toolchain.patch");
    assert!(patch.contains("+      callee = CGM.getIntrinsic(Intrinsic::npu_cross);"));
    assert!(
        patch.contains("def MISO_CRP_VVS ")
            && !patch.contains("def MISO_CRP_VVV ")
            && !patch.contains("def int_npu_crp")
    );
}

#[test]
fn gen_lists_what_only_an_intrinsic_reaches() {
    let sandbox = sandbox_with(
        &fixture(),
        &config_of([("plain", "a * 3 + b"), ("quotient", "a / b")]),
    );
    let text = sandbox.run(GEN).succeeds().stdout;
    assert!(
        text.contains("quotient")
            && text.contains("only by intrinsic: the compiler rewrites division"),
        "{text}"
    );
    assert_eq!(text.matches("only by intrinsic").count(), 1);
    assert_eq!(
        sandbox.run(&format!("{GEN} --json")).succeeds().json()["intrinsic_only"],
        serde_json::json!(["quotient"])
    );
}

#[test]
fn tables_and_state_need_the_intrinsic() {
    let config = "table.t = { type = 'u8', values = [4, 9, 2] }\nstate.n.type = 'u32'\n".to_owned()
        + &config_of([("find", "t[a] + b"), ("grow", "n += a;")]);
    let text = sandbox_with(&fixture(), &config).run(GEN).succeeds().stdout;
    assert!(
        text.contains(
            "find is reached only by intrinsic: no pattern can match a load from a table"
        ),
        "{text}"
    );
    assert!(text.contains("grow is reached only by intrinsic: it has state"));
}

#[test]
fn a_tree_that_cannot_be_patched_refuses_by_file_and_cause() {
    let without = |path: &str| {
        fixture()
            .into_iter()
            .filter(|(own, _)| own != path)
            .collect::<FileSet>()
    };
    let second_switch =
        "switch (builtin) { default: callee = CGM.getIntrinsic(0); }\n  return callee;";
    for (files, parts) in [
        (without(DEFINITIONS), ["tree", "no nu+ toolchain"]),
        (without(CODEGEN), ["CGBuiltin.cpp", "cannot read"]),
        (
            fixture().into_iter().chain(as_nuplus(fixture())).collect(),
            ["NuPlus", "several"],
        ),
        (
            edited(BUILTINS, "\n#undef BUILTIN", ""),
            ["BuiltinsNaplesPU.def", "`#undef BUILTIN`"],
        ),
        (
            edited(CODEGEN, "::EmitNaplesPU", "::EmitOther"),
            ["CGBuiltin.cpp", "`EmitNaplesPUBuiltinExpr`"],
        ),
        (
            edited(CODEGEN, "return callee;", second_switch),
            ["CGBuiltin.cpp:", "more than once"],
        ),
        (
            edited(INTRINSICS, "\n}", ""),
            ["IntrinsicsNaplesPU.td:1", "never closed"],
        ),
        (
            edited(INTRINSICS, "TargetPrefix", "Other"),
            ["IntrinsicsNaplesPU.td", "TargetPrefix"],
        ),
        (
            edited(DEFINITIONS, "rotl, 47", "rotl, !add(46, 1)"),
            ["`LOCAL`", "opcode"],
        ),
        (
            edited(
                &DEFINITIONS.replace("Info", "Formats"),
                "def splat",
                "def spread",
            ),
            ["NaplesPU", "`splat`"],
        ),
    ] {
        let sandbox = sandbox_with(&files, &config_of([("mine", "a + 1")]));
        sandbox.run(GEN).refuses(&parts);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn the_folder_may_be_llvm_itself_or_come_from_the_config() {
    let config =
        "[core]\ntoolchain = \"tree/compiler\"\n".to_owned() + &config_of([("mine", "a + 1")]);
    let sandbox = sandbox_with(&fixture(), &config);
    sandbox.run("gen config.toml --out out").succeeds();
    assert!(
        sandbox
            .read("out/toolchain.patch")
            .starts_with("--- a/include/llvm/IR/")
    );
    sandbox
        .run("gen config.toml --out tree/compiler/lib/out")
        .refuses(&["among"]);
}
