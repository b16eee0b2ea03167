//! `gen --toolchain` on a small back end in both spellings, checked by git, TableGen and g++.

mod common;

use bstr::ByteSlice;
use common::{Run, Sandbox, config_of, repository};
use itertools::Itertools;
use misoforge::extension::{Config, Room};
use misoforge::host::FileSet;
use misoforge::isa;
use misoforge::target::Core;
use serde_json::Value;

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

/// One use of a record: its assembly text, and the word that the record's bits give for it.
fn example_of(record: &Value) -> (String, u32) {
    let value_of = |operand: &str| match operand {
        "dst" => 1,
        "src" | "src0" => 2,
        "src1" => 3,
        "imm" => -3,
        _ => panic!("the formats do not encode `{operand}`"),
    };
    let bit = |bit: &Value| {
        bit.as_i64().unwrap_or_else(|| {
            value_of(bit["var"].as_str().unwrap()) >> bit["index"].as_i64().unwrap() & 1
        })
    };
    let word = record["Inst"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .fold(0, |word, next| word << 1 | bit(next) as u32);
    let operands =
        ["OutOperandList", "InOperandList"].map(|list| record[list]["args"].as_array().unwrap());
    let spell = |name: &str| {
        let class = &operands
            .iter()
            .copied()
            .flatten()
            .find(|operand| operand[1] == name)
            .unwrap()[0]["def"];
        let file = [("GPR32", "s"), ("VR512W", "v"), ("SIMM9OP", "")]
            .into_iter()
            .find(|(own, _)| class == own);
        format!("{}{}", file.unwrap().1, value_of(name))
    };
    let (mnemonic, operands) = record["AsmString"]
        .as_str()
        .unwrap()
        .split_once(" $")
        .unwrap();
    (
        format!("{mnemonic} {}", operands.split(", $").map(spell).join(", ")),
        word,
    )
}

fn builds_and_encodes(files: &FileSet, target: &str, prefix: &str) {
    let config = every_form().replace("MixTwo", "mixtwo");
    let sandbox = patched(files, &config);
    for backend in [
        "instr-info",
        "register-info",
        "emitter",
        "asm-matcher",
        "asm-writer",
        "disassembler",
    ] {
        tablegen(&sandbox, target, &format!("-gen-{backend}"));
    }

    let mut room = Room::of(&Core::reference().unwrap());
    room.opcodes.insert(47, "local".to_owned());
    let extension = Config::read(&sandbox.path("config.toml"))
        .unwrap()
        .check(&room)
        .unwrap();
    let selector = tablegen(&sandbox, target, "-gen-dag-isel");
    assert!(!selector.contains("MVT::v16i8"), "TableGen chose a type");
    let records: Value = serde_json::from_str(&tablegen(&sandbox, target, "-dump-json")).unwrap();
    let names = records["!instanceof"]["Word"]
        .as_array()
        .unwrap()
        .iter()
        .map(|name| name.as_str().unwrap());
    let mut assembled = Vec::new();
    for name in names.filter(|name| name.starts_with("MISO_") || *name == "CROSS") {
        assert!(
            selector.contains(&format!("({target}::{name})")),
            "{name} is never selected"
        );
        let (text, word) = example_of(&records[name]);
        let image = isa::assemble(&text.replace(".m ", " "), &extension.isa()).unwrap();
        let ours = u32::from_le_bytes(*image.bytes.last_chunk().unwrap());
        assert_eq!(word, ours | u32::from(text.contains(".m ")), "{text}");
        assembled.push(text);
    }
    for instruction in extension.instructions() {
        let count = |suffix| {
            assembled
                .iter()
                .filter(|text| text.starts_with(&format!("{}{suffix}", instruction.name)))
                .count()
        };
        let forms = instruction.register_forms();
        assert_eq!(
            (count(" "), count(".m ")),
            (forms.len(), forms.iter().filter(|form| form.dst).count()),
            "{}",
            instruction.name
        );
    }

    // TableGen drops an ill-typed pattern without a word, so look for each in the table.
    let selected = selector
        .lines()
        .tuple_windows()
        .filter(|(source, _)| source.contains("// Src: (") && !source.contains("(intrinsic_"));
    let from_plain_c = selected.map(|(_, result)| result).join("\n");
    for form in [
        "SIGMA0_SS",
        "SIGMA0_VV",
        "MIXTWO_VSV",
        "MASKXOR_SSI",
        "MASKXOR_VVI",
        "CHOOSE_VVS",
        "MAD4_SSS",
        "SKIPB_VVV",
        "LEAST_SSS",
        "Q15_SSS",
    ] {
        assert!(
            from_plain_c.contains(&format!("(MISO_{form}:")),
            "plain C does not reach {form}"
        );
    }

    let enums = tablegen(
        &sandbox,
        target,
        &format!("-gen-intrinsic-enums -intrinsic-prefix={prefix}"),
    );
    sandbox.write(&format!("generated/llvm/IR/Intrinsics{target}.h"), enums);
    let flags = [
        "-fsyntax-only",
        "-Wall",
        "-Werror",
        "-Igenerated",
        "-Itree/compiler/tools/clang/include",
    ];
    Run::of(
        sandbox
            .command("g++")
            .args(flags)
            .arg(format!("tree/{CODEGEN}")),
    )
    .succeeds();
    let header = sandbox.read("out/include/misoforge.h");
    let builtins = sandbox.read(&format!("tree/{}", BUILTINS.replace("NaplesPU", target)));
    for used in header
        .split("MISOFORGE_OP(")
        .filter_map(|rest| rest.split_once(")("))
        .map(|(name, _)| name)
        .filter(|name| !name.contains(' '))
    {
        assert!(
            builtins.contains(&format!("BUILTIN(__builtin_{prefix}_{used},")),
            "no builtin for {used}"
        );
    }
}

#[test]
fn the_public_spelling_builds_and_encodes_as_our_assembler_does() {
    builds_and_encodes(&fixture(), "NaplesPU", "npu");
}

#[test]
fn the_spelling_of_the_how_to_builds_and_encodes_as_our_assembler_does() {
    builds_and_encodes(&as_nuplus(fixture()), "NuPlus", "nuplus");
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

#[test]
fn the_reference_page_has_what_the_assembler_and_the_header_do() {
    let sandbox = sandbox_with(&FileSet::new(), &every_form());
    let json = sandbox
        .run("gen config.toml --out out --json")
        .succeeds()
        .json();
    let (page, header) = (
        sandbox.read("out/isa.md"),
        sandbox.read("out/include/misoforge.h"),
    );
    for instruction in json["instructions"].as_array().unwrap() {
        let name = instruction["name"].as_str().unwrap();
        let section = page
            .split_once(&format!("## `{name}`\n"))
            .unwrap()
            .1
            .split("\n## ")
            .next()
            .unwrap();
        assert!(
            section.contains(&format!("Opcode {},", instruction["opcode"])),
            "{section}"
        );
        assert!(
            section.contains(&format!("The latency is {},", instruction["latency"])),
            "{section}"
        );
        let calls = section
            .split_once("```c\n")
            .unwrap()
            .1
            .lines()
            .filter_map(|line| line.split_once('('));
        for name in calls.map(|(start, _)| start.rsplit(' ').next().unwrap()) {
            assert!(
                header.contains(&format!(" {name}("))
                    || header.contains(&format!("#define {name} ")),
                "{name}"
            );
        }
    }
    assert!(page.contains("| vvv | `crp v1, v2, v3` | `0x3f0420ce` |"));
    assert!(page.contains(r"\| \<b\>"), "a description stays text");
}
