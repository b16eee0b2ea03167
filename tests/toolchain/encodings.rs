//! The patched back end builds, and its encodings and selections are those of our assembler.

use itertools::Itertools;
use misoforge::cores::Core;
use misoforge::cores::nuplus::isa;
use misoforge::extension::Config;
use misoforge::host::FileSet;
use serde_json::Value;

use crate::common::{Run, Sandbox, repository};
use crate::{BUILTINS, CODEGEN, as_nuplus, every_form, fixture, patched, tablegen};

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
    let text = record["AsmString"].as_str().unwrap();
    let Some((mnemonic, operands)) = text.split_once(" $") else {
        return (text.to_owned(), word);
    };
    let operands = operands.split(", $").map(spell).join(", ");
    (format!("{mnemonic} {operands}"), word)
}

/// Gives the patched tree, and TableGen's table of selections.
fn builds_and_encodes(
    files: &FileSet,
    config: &str,
    target: &str,
    prefix: &str,
) -> (Sandbox, String) {
    let sandbox = patched(files, config);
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

    let mut room = Core::new(None, None).room().unwrap();
    room.taken.insert(47, "local".to_owned());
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
    for name in
        names.filter(|name| name.starts_with("MISO_") || *name == "CROSS" && config.contains("crp"))
    {
        assert!(
            ["", "_R"]
                .iter()
                .any(|end| selector.contains(&format!("({target}::{name}{end})"))),
            "{name} is never selected"
        );
        let (text, word) = example_of(&records[name]);
        let image = isa::assemble(&text.replace(".m ", " "), &isa::Isa::of(&extension)).unwrap();
        let ours = u32::from_le_bytes(*image.bytes.last_chunk().unwrap());
        assert_eq!(word, ours | u32::from(text.contains(".m ")), "{text}");
        assembled
            .extend((records[name]["isCodeGenOnly"] == 0).then(|| text.replace(".v", "") + " "));
    }
    for instruction in extension.instructions() {
        let count = |suffix| {
            assembled
                .iter()
                .filter(|text| text.starts_with(&format!("{}{suffix}", instruction.name)))
                .count()
        };
        let forms = misoforge::cores::nuplus::isa::RegisterForm::all_of(instruction);
        assert_eq!(
            (count(" "), count(".m ")),
            (
                forms.len(),
                forms
                    .iter()
                    .filter(|form| form.dst && !instruction.has_effects())
                    .count()
            ),
            "{}",
            instruction.name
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
        .filter(|name| !name.contains(' ') && !name.ends_with("_reg"))
    {
        assert!(
            builtins.contains(&format!("BUILTIN(__builtin_{prefix}_{used},")),
            "no builtin for {used}"
        );
    }
    (sandbox, selector)
}

fn selects_from_plain_c(files: &FileSet, target: &str, prefix: &str) {
    let config = every_form().replace("MixTwo", "mixtwo");
    let (_, selector) = builds_and_encodes(files, &config, target, prefix);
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
}

#[test]
fn the_public_spelling_builds_and_encodes_as_our_assembler_does() {
    selects_from_plain_c(&fixture(), "NaplesPU", "npu");
}

#[test]
fn the_spelling_of_the_how_to_builds_and_encodes_as_our_assembler_does() {
    selects_from_plain_c(&as_nuplus(fixture()), "NuPlus", "nuplus");
}

#[test]
fn instructions_with_state_build_and_keep_their_effects() {
    let config = std::fs::read_to_string(repository("tests/fixtures/state.toml")).unwrap();
    let (sandbox, selector) = builds_and_encodes(&fixture(), &config, "NaplesPU", "npu");
    assert!(selector.contains("MISO_ADD4_VVV_R"));
    let records = tablegen(&sandbox, "NaplesPU", "-dump-json");
    let records: Value = serde_json::from_str(&records).unwrap();
    for name in [
        "MISO_MAC_SSS",
        "MISO_PEEK_V",
        "MISO_TICK_S",
        "MISO_COUNTER_SWAP_SSS",
    ] {
        assert_eq!(records[name]["hasSideEffects"], 1, "{name}");
    }
    let properties = &records["int_npu_peek_i32"]["IntrProperties"];
    assert_eq!(properties[0]["def"], "IntrInaccessibleMemOnly");
    let patch = sandbox.read("out/toolchain.patch");
    assert!(patch.contains(r#"BUILTIN(__builtin_npu_mac_i32, "vUiUi", "n")"#));
    assert!(patch.contains(r#"BUILTIN(__builtin_npu_peek_v16i32, "V16Ui", "n")"#));
}
