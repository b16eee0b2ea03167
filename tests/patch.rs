//! The core patch, on the reference core as it is and as users might have changed it.

mod common;

use bstr::ByteSlice;
use common::{Run, Sandbox, config_of, examples, reference_files, repository};
use itertools::Itertools;
use misoforge::cores::nuplus::tree::Tree;
use misoforge::host::FileSet;
use misoforge::verilog::blank_comments;
use regex::bytes::Regex;

const DEFINES: &str = "hdl/include/nuplus_define.sv";
const TOP: &str = "hdl/core/nuplus_core.sv";
const WRITEBACK: &str = "hdl/core/writeback.sv";
const ROLLBACK: &str = "hdl/core/rollback_handler.sv";
const CONTROL: &str = "hdl/core/control_register.sv";
const FETCH: &str = "hdl/core/instruction_fetch_stage.sv";

/// It reaches every anchor.
const EVERY_KIND: &str = r#"
unit.slow.latency = 9
instruction = [
    { name = "logic", expr = "a ^ b ^ c", unit = "int", description = "*/ `endif \"verilator lint_off\n\\" },
    { name = "register", expr = "int t = a + imm; t * t", unit = "slow" },
    { name = "verilator_quotient", expr = "a / b + d", unit = "module", form = "scalar" },
]"#;

fn edited(mut files: FileSet, path: &str, old: &str, new: &str) -> FileSet {
    assert!(files[path].contains_str(old), "no {old:?} in {path}");
    files.insert(path.to_owned(), files[path].replace(old, new));
    files
}

fn each_source(files: FileSet, change: impl Fn(&[u8]) -> Vec<u8>) -> FileSet {
    files
        .into_iter()
        .map(|(path, text)| {
            (
                path.clone(),
                if path.ends_with(".sv") {
                    change(&text)
                } else {
                    text
                },
            )
        })
        .collect()
}

fn with_defects() -> FileSet {
    let mut files = reference_files();
    for path in [ROLLBACK, FETCH] {
        files.insert(
            path.to_owned(),
            std::fs::read(repository(
                &path.replace("hdl/core", "tests/fixtures/repairs"),
            ))
            .unwrap(),
        );
    }
    files
}

fn try_gen(files: &FileSet, config: &str) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    sandbox.write_tree("tree", files);
    sandbox.write("x.toml", config);
    let run = sandbox.run("gen x.toml --core tree --out out --json");
    (sandbox, run)
}

fn generate(files: &FileSet, config: &str) -> Sandbox {
    let (sandbox, run) = try_gen(files, config);
    run.succeeds();
    sandbox
}

fn git_apply(sandbox: &Sandbox) {
    Run::of(
        sandbox
            .command("git")
            .current_dir(sandbox.path("tree"))
            .args(["apply", "../out/core.patch"]),
    )
    .succeeds();
}

fn lint(sandbox: &Sandbox, flag: &str) {
    Run::of(
        sandbox
            .command("verilator")
            .current_dir(sandbox.path("out"))
            .args(["--lint-only", flag, "-f", "files.f"]),
    )
    .succeeds();
}

/// The patch applies, changes nothing but by marked edits, and gives sources that Verilator accepts.
fn check_patch(files: &FileSet) -> FileSet {
    let sandbox = generate(files, EVERY_KIND);
    let patched = sandbox.read_tree("out/core");
    git_apply(&sandbox);
    assert!(sandbox.read_tree("tree") == patched);
    assert!(&Tree::from_files(patched.clone(), None).unwrap().files == files);
    lint(&sandbox, "-Wwarn-lint");
    patched
}

/// Each source's code without layout or comments.
fn code_of(files: &FileSet) -> Vec<String> {
    let sources = files.iter().filter(|(path, _)| path.ends_with(".sv"));
    sources
        .map(|(_, text)| blank_comments(text).split_whitespace().join(""))
        .collect()
}

#[test]
fn every_example_is_free_of_warnings() {
    for config in examples()
        .iter()
        .map(|path| path.display().to_string())
        .chain(["x.toml".to_owned()])
    {
        let sandbox = Sandbox::new();
        sandbox.write("x.toml", EVERY_KIND);
        sandbox.run(&format!("gen '{config}' --out out")).succeeds();
        lint(&sandbox, "-Wall");
    }
}

#[test]
fn layout_comments_and_line_ends_change_nothing_but_themselves() {
    let expected = code_of(&check_patch(&with_defects()));
    let on_few_lines = |text: &[u8]| {
        let code = blank_comments(text);
        let line = |line: &str| {
            if line.trim().starts_with('`') && !line.contains(['=', ';']) {
                format!("\n{line}\n")
            } else {
                format!("{} ", line.trim())
            }
        };
        code.lines().map(line).collect::<String>().into_bytes()
    };
    let with_decoys = |text: &[u8]| {
        let commented = text
            .lines_with_terminator()
            .flat_map(|line| [b"// caf\xe9 ", line])
            .collect_vec()
            .concat();
        [
            &commented[..],
            b"/*\n",
            blank_comments(text).as_bytes(),
            b"*/\n",
            text,
        ]
        .concat()
    };
    type Change<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;
    let changes: [Change; 4] = [
        &|text| text.replace("\n", "\r\n").replace("    ", "\t"),
        &|text| {
            text.replace("(", "(\n")
                .replace(" = ", "\n=\n")
                .trim_end()
                .to_vec()
        },
        &on_few_lines,
        &with_decoys,
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let keeps_macros = |text: &[u8]| {
            if index == 1 && text.contains_str("`define") {
                text.to_vec()
            } else {
                change(text)
            }
        };
        let files = each_source(with_defects(), keeps_macros);
        let sandbox = generate(&files, EVERY_KIND);
        let patched = sandbox.read_tree("out/core");
        assert!(code_of(&patched) == expected, "change {index}");
        assert!(
            Tree::from_files(patched.clone(), None).unwrap().files == files,
            "change {index}"
        );
        git_apply(&sandbox);
        assert!(sandbox.read_tree("tree") == patched, "change {index}");
        if index == 0 {
            assert!(
                patched[WRITEBACK]
                    .lines_with_terminator()
                    .all(|line| line.ends_with(b"\r\n") && !line.starts_with(b"    "))
            );
        }
    }
}

#[test]
fn the_public_spelling_is_patched_too() {
    let respell = |text: &[u8]| {
        let words = [
            ("nuplus_define", "npu_defines"),
            ("nuplus_", "npu_"),
            ("hdl/", "src/"),
            ("vec_reg_size_t", "hw_lane_t"),
            ("fecthed", "fetched"),
            ("8'd", "`OP_BITS'd"),
        ];
        let text = words
            .into_iter()
            .fold(text.to_vec(), |text, (old, new)| text.replace(old, new));
        text.replace("`define HW_LANE", "`define OP_BITS 8\n`define HW_LANE")
    };
    let files = reference_files()
        .into_iter()
        .map(|(path, text)| {
            (
                String::from_utf8(respell(path.as_bytes())).unwrap(),
                respell(&text),
            )
        })
        .collect();
    let patched = check_patch(&files);
    assert!(
        patched["src/core/misoforge/slow_pipe.sv"]
            .contains_str("hw_lane_t             opf_fetched_op0")
    );
    assert!(
        patched["tools/modelsim/simulate.sh"]
            .contains_str("\"../../src/core/misoforge/slow_pipe.sv\" \\\n")
    );
}

#[test]
fn a_patched_tree_gives_the_same_core_as_the_stock_one() {
    let other = config_of([("other", "a - b")]) + "opcode = 60\n";
    let sources = |sandbox: &Sandbox| {
        let mut files = sandbox.read_tree("out/core");
        files.remove("hdl/core/misoforge/opcodes.json").unwrap();
        files
    };
    let sandbox = generate(&with_defects(), EVERY_KIND);
    git_apply(&sandbox);
    let patched = sandbox.read_tree("tree");
    assert_eq!(generate(&patched, EVERY_KIND).read("out/core.patch"), "");
    let with_marks = each_source(patched.clone(), |text| [b"\xef\xbb\xbf", text].concat());
    assert!(code_of(&generate(&with_marks, EVERY_KIND).read_tree("out/core")) == code_of(&patched));
    let again = generate(&patched, &other);
    assert!(sources(&again) == sources(&generate(&with_defects(), &other)));
    git_apply(&again);
    assert!(again.read_tree("tree") == again.read_tree("out/core"));

    let changed = edited(
        patched.clone(),
        WRITEBACK,
        "= slow_valid;",
        "= slow_valid && !reset;",
    );
    try_gen(&changed, &other)
        .1
        .refuses(&["writeback.sv:", "changed by hand"]);
    let tuned = edited(
        patched.clone(),
        "hdl/core/misoforge/slow_pipe.sv",
        "<= finish;",
        "<= !finish;",
    );
    try_gen(&tuned, &other)
        .1
        .refuses(&["slow_pipe.sv", "changed by hand"]);
    let raised = edited(patched, DEFINES, "6 /* misoforge", "7 /* misoforge");
    try_gen(&raised, &other)
        .1
        .refuses(&["nuplus_define.sv:", "changed by hand"]);
}

#[test]
fn a_core_reports_a_signature_only_where_the_stock_one_reads_zero() {
    let (sandbox, run) = try_gen(&reference_files(), EVERY_KIND);
    let signature = run.succeeds().json()["signature"].as_u64().unwrap();
    for (file, prefix, times) in [
        ("core/hdl/core/control_register.sv", "32'h", 2),
        ("include/misoforge.h", "MISOFORGE_SIGNATURE 0x", 1),
        ("isa.md", "`0x", 1),
    ] {
        let (text, value) = (
            sandbox.read(&format!("out/{file}")),
            format!("{prefix}{signature:08x}"),
        );
        assert_eq!(text.matches(&value).count(), times, "{file}");
    }

    let read = "UNCOHERENCE_MAP_ID: cr_result = 0;";
    for (path, old, new) in [
        (CONTROL, read, ""),
        (CONTROL, read, "UNCOHERENCE_MAP_ID: cr_result = argc;"),
        (CONTROL, read, "UNCOHERENCE_MAP_ID, 6'd18: cr_result = 0;"),
        (DEFINES, "6'd19", "6'd63"),
    ] {
        let files = edited(reference_files(), path, old, new);
        let sandbox = generate(&files, EVERY_KIND);
        assert!(sandbox.read_tree("out/core")[CONTROL] == files[CONTROL]);
        assert!(
            sandbox
                .read("out/manifest.json")
                .contains(r#""signature": null"#)
        );
        assert!(
            !sandbox
                .read("out/include/misoforge.h")
                .contains("read_control_reg")
        );
        let run = sandbox.run("gen x.toml --core tree --out out").succeeds();
        assert!(run.stdout.contains("reports no signature"), "{new}");
    }
}

#[test]
fn the_marks_of_the_first_release_are_still_read() {
    let stock = reference_files();
    let marked = edited(
        stock.clone(),
        DEFINES,
        "PIPE_CRP\n",
        "PIPE_CRP\n    /* misoforge begin */\n    , PIPE_DIVIDE\n    , PIPE_DECIMAL\n    /* misoforge end 749f */\n",
    );
    let marked = edited(
        marked,
        WRITEBACK,
        "(WB_FIFO_SIZE),",
        "(NEW /* misoforge: NEW was WB_FIFO_SIZE */),",
    );
    assert!(Tree::from_files(marked, None).unwrap().files == stock);
}

#[test]
fn a_pipe_added_by_hand_keeps_its_opcode_and_its_fifo() {
    let by_hand = generate(
        &reference_files(),
        &(config_of([("mine", "a + b")]) + "unit = \"my\""),
    )
    .read_tree("out/core");
    let unmark = |text: &[u8]| text.replace("misoforge", "by_hand").replace("MISO_", "MY_");
    let by_hand = by_hand
        .iter()
        .filter(|(path, _)| !path.ends_with(".json"))
        .map(|(path, text)| (path.replace("misoforge", "by_hand"), unmark(text)))
        .collect();
    check_patch(&by_hand);
    let (sandbox, run) = try_gen(
        &by_hand,
        &(config_of([("next", "a - b")]) + "unit = \"my\""),
    );
    assert_eq!(run.succeeds().json()["instructions"][0]["opcode"], 47);
    assert!(
        sandbox
            .read(&format!("out/core/{WRITEBACK}"))
            .contains("PIPE_MISO_MY_ID = `NUM_EX_PIPE - 1;")
    );
    lint(&sandbox, "-Wall");
    let forgotten = edited(by_hand, DEFINES, "4 /* by_hand: 4 was 3 */", "3");
    try_gen(&forgotten, EVERY_KIND)
        .1
        .refuses(&["4 pipes", "`NUM_EX_PIPE` is 3"]);
}

#[test]
fn lanes_and_threads_come_from_the_active_branch() {
    let files = each_source(reference_files(), |text| {
        let threads = "`ifdef BIG\n`define THREAD_NUMB 16\n`elsif __SMALL\n`define THREAD_NUMB (1 << 2)\n`else\n`define THREAD_NUMB 2\n`endif\n// ";
        text.replace("`define THREAD_NUMB", format!("`define __SMALL\n{threads}"))
    });
    let json = try_gen(&files, EVERY_KIND).1.succeeds().json();
    assert_eq!(
        (json["threads"].as_u64(), json["lanes"].as_u64()),
        (Some(4), Some(16))
    );
}

#[test]
fn every_definition_of_the_pipe_count_is_raised() {
    let counts = "`ifdef ONE_MORE\n`define NUM_EX_PIPE 4\n`elsif ELSEWHERE\n`include \"more.svh\"\n`else\n`define NUM_EX_PIPE 3\n`endif\n//";
    let mut files = edited(reference_files(), DEFINES, "`define NUM_EX_PIPE", counts);
    files.insert(
        "hdl/include/more.svh".into(),
        b"`define MORE 3\n`define NUM_EX_PIPE 1 << `MORE\n".into(),
    );
    check_patch(&files);
    let sandbox = generate(&files, EVERY_KIND);
    let shown =
        "initial $display(\"%0d pipes, slow at %0d\", `NUM_EX_PIPE, PIPE_SLOW_ID);\nendmodule";
    sandbox.write_tree(
        "out/core",
        &edited(sandbox.read_tree("out/core"), WRITEBACK, "endmodule", shown),
    );
    for (flag, pipes) in [("-DNEITHER", 6), ("-DONE_MORE", 7), ("-DELSEWHERE", 11)] {
        let mut verilator = sandbox.command("verilator");
        let flags = [
            "--xml-only",
            "--xml-output",
            "out.xml",
            "-Wno-fatal",
            flag,
            "-F",
            "out/files.f",
        ];
        Run::of(verilator.args(flags)).succeeds();
        let expected = format!("{pipes} pipes, slow at {}", pipes - 2);
        assert!(sandbox.read("out.xml").contains(&expected), "{flag}");
    }
}

#[test]
fn a_branch_that_was_not_patched_does_not_compile() {
    let mut files = reference_files();
    let decode = files.get_mut("hdl/core/decode.sv").unwrap();
    *decode = [
        b"`ifdef OTHER\n",
        &decode[..],
        b"`else\n",
        &decode[..],
        b"`endif\n",
    ]
    .concat();
    let files = edited(
        files,
        DEFINES,
        "`ifndef NUPLUS_DEFINE_SV",
        "`ifdef NUPLUS_DEFINE_SV // Read before.\n`else",
    );
    check_patch(&files);
    let sandbox = generate(&files, EVERY_KIND);
    let other =
        Run::of(
            sandbox
                .command("verilator")
                .args(["--lint-only", "-DOTHER", "-F", "out/files.f"]),
        );
    assert!(other.status != 0 && other.stderr.contains("misoforge_did_not_patch_this_branch"));
}

#[test]
fn the_modelsim_script_comes_with_the_scripts_that_it_needs() {
    let script = "tools/modelsim/simulate.sh";
    let sourced = "# See old.sh.\n. \"$PWD/tools/shared/options.sh\"\nset -e";
    let mut files = edited(reference_files(), script, "set -e", sourced);
    for (name, text) in [
        ("shared/options.sh", "source tools/site.bash"),
        ("site.bash", "echo site"),
        ("old.sh", ""),
    ] {
        files.insert(format!("tools/{name}"), text.into());
    }
    let sandbox = generate(&files, EVERY_KIND);
    let stand_ins = format!(
        "vlib() {{ :; }}; vlog() {{ ls \"${{@:4}}\" >/dev/null; }}; vsim() {{ echo started; }}; . {script}"
    );
    let mut bash = sandbox.command("bash");
    let run = Run::of(
        bash.current_dir(sandbox.path("out/core"))
            .args(["-c", &stand_ins, script]),
    );
    assert_eq!(run.succeeds().stdout, "site\nstarted\n");
    assert!(!sandbox.path("out/core/tools/old.sh").exists());
}

#[test]
fn no_wire_is_declared_only_for_simulation() {
    let last = "write_line;\n";
    let debug = format!("{last}`ifndef SYNTHESIS\n    logic unused_debug;\n`endif\n");
    let files = edited(reference_files(), TOP, last, &debug);
    lint(&generate(&files, EVERY_KIND), "-DSYNTHESIS");
    // A condition around the whole module holds wherever the wires are used.
    let mut guarded = files.clone();
    guarded.insert(
        TOP.to_owned(),
        [b"`ifndef NO_CORE\n", &files[TOP][..], b"`endif\n"].concat(),
    );
    lint(&generate(&guarded, EVERY_KIND), "-DSYNTHESIS");
}

#[test]
fn a_message_declares_and_instantiates_nothing() {
    let message =
        "initial $display(\"module decode feeds int_pipe and writeback now\");\nendmodule";
    check_patch(&edited(reference_files(), ROLLBACK, "endmodule", message));
}

#[test]
fn a_header_may_have_any_of_the_usual_endings() {
    let pipes = Regex::new("`define NUM_EX_PIPE.*").unwrap();
    for ending in ["h", "inc", "svi"] {
        let mut files = reference_files();
        let line = pipes.find(&files[DEFINES]).unwrap().as_bytes().to_owned();
        files.insert(
            format!("hdl/include/pipes.{ending}"),
            [&line[..], b"\n"].concat(),
        );
        let include = format!("`include \"pipes.{ending}\"");
        check_patch(&edited(files, DEFINES, line.to_str().unwrap(), &include));
    }
}

#[test]
fn a_header_that_no_source_includes_is_left_alone() {
    let mut files = reference_files();
    files.insert("hdl/driver.h".to_owned(), b"\xff\xfe#\0".to_vec());
    let (sandbox, run) = try_gen(&files, EVERY_KIND);
    run.succeeds();
    assert!(!sandbox.read("out/vivado.tcl").contains("driver.h"));
}

#[test]
fn what_cannot_be_read_or_recorded_is_refused_with_its_cause() {
    let mut files = reference_files();
    let text = format!("\u{feff}{}", files["hdl/core/int_pipe.sv"].as_bstr());
    let wide = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    files.insert("hdl/core/int_pipe.sv".to_owned(), wide);
    try_gen(&files, EVERY_KIND)
        .1
        .refuses(&["int_pipe.sv", "UTF-16"]);
    let commented = "`define NUM_EX_PIPE (1 /* int */ + 1) //";
    let files = edited(reference_files(), DEFINES, "`define NUM_EX_PIPE", commented);
    try_gen(&files, EVERY_KIND).1.refuses(&[DEFINES, "comment"]);
    for (name, value) in [
        ("NUM_EX_PIPE", "1 \\\n + 1"),
        ("HW_LANE", "64"),
        ("REGISTER_SIZE", "64"),
        ("REGISTER_NUMBER", "32"),
    ] {
        let definition = format!("`define {name}");
        let files = edited(
            reference_files(),
            DEFINES,
            &definition,
            &format!("{definition} {value} //"),
        );
        let (sandbox, run) = try_gen(&files, EVERY_KIND);
        run.refuses(&[DEFINES, name]);
        sandbox
            .run("eval x.toml logic 1 2 3 --core tree")
            .refuses(&[name]);
    }
}

#[test]
fn defects_are_repaired_once_and_never_guessed_at() {
    let config = config_of([("x", "a")]);
    let repaired = generate(&with_defects(), &config).read_tree("out/core");
    let code = code_of(&repaired).concat();
    assert!(code.contains("rollback_clear_bitmap[t]=bc_rollback_enable&&bc_rollback_thread_id==t?scoreboard_set_issue|scoreboard_set_issue_t0:recent;"));
    assert!(code.contains("tc_addr_update==stage1_icache_address;"));

    let mut by_hand = with_defects();
    for path in [ROLLBACK, FETCH] {
        by_hand.insert(
            path.to_owned(),
            blank_comments(&repaired[path]).into_bytes(),
        );
    }
    let declined = format!("core.repairs = false\n{config}");
    for (files, config) in [(&by_hand, &config), (&with_defects(), &declined)] {
        let output = generate(files, config).read_tree("out/core");
        assert!(output[ROLLBACK] == files[ROLLBACK] && output[FETCH] == files[FETCH]);
    }

    for (path, old, new) in [
        (ROLLBACK, "[t] = recent", "[t] = '1"),
        (FETCH, "== stage1_pc", "== stage1_pc[31:6]"),
    ] {
        let unknown = edited(with_defects(), path, old, new);
        try_gen(&unknown, &config)
            .1
            .refuses(&[path, "neither", "repairs = false"]);
        generate(&unknown, &declined);
    }
    let slow = |latency| format!("unit.miso.latency = {latency}\n{declined}");
    generate(&with_defects(), &slow(5));
    generate(&by_hand, &slow(6));
    try_gen(&with_defects(), &slow(6))
        .1
        .refuses(&["x.toml:2", "stale results"]);
}

#[test]
fn a_missing_or_ambiguous_anchor_is_named_with_its_file() {
    let mut shown = String::new();
    for (path, old, new, sought) in [
        (
            DEFINES,
            "`define NUM_EX_PIPE",
            "`define PIPES",
            "NUM_EX_PIPE",
        ),
        (
            "hdl/core/decode.sv",
            "8'b00_??????",
            "8'b000_?????",
            "RR format",
        ),
        (WRITEBACK, "PIPE_INT,", "", "PIPE_INT"),
        (WRITEBACK, "PIPE_INT,", "PIPE_INT, PIPE_INT,", "ambiguous"),
        (
            TOP,
            "endmodule",
            "int_pipe second (.clk(clk));\nendmodule",
            "ambiguous",
        ),
        (
            "hdl/core/instruction_buffer.sv",
            "assign ib_instructions_valid",
            "assign offered",
            "ib_instructions_valid",
        ),
        (
            "tools/modelsim/simulate.sh",
            "writeback.sv",
            "other.sv",
            "writeback.sv",
        ),
    ] {
        let (sandbox, run) = try_gen(&edited(reference_files(), path, old, new), EVERY_KIND);
        shown += &run.refuses(&[path, sought]).stderr;
        assert!(!sandbox.path("out").exists());
    }
    insta::assert_snapshot!("errors", shown);
    let mut twice = reference_files();
    twice.insert(
        "hdl/core/writeback_old.sv".to_owned(),
        twice[WRITEBACK].clone(),
    );
    try_gen(&twice, EVERY_KIND)
        .1
        .refuses(&["writeback.sv, hdl/core/writeback_old.sv"]);
    try_gen(&FileSet::from([("a.sv".to_owned(), vec![])]), EVERY_KIND)
        .1
        .refuses(&["is no nu+ core"]);
}
