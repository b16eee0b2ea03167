//! vivado.tcl under `tclsh`, with stand-ins for Vivado's commands.

use itertools::Itertools;

use crate::common::{Run, Sandbox, reference_files};
use crate::units::config;

/// An output folder whose name Tcl and a glob would both take apart.
const OUT: &str = "out [exit 3] $x {*";

fn generate(sandbox: &Sandbox, config: &str) {
    sandbox.write("u.toml", config);
    Run::of(sandbox.misoforge("gen u.toml --force --out").arg(OUT)).succeeds();
}

/// What each `show` in `script` prints, with paths relative to the sandbox.
fn tclsh(sandbox: &Sandbox, script: &str) -> Vec<String> {
    sandbox.write(
        "test.tcl",
        [include_str!("vivado_stand_ins.tcl"), script].concat(),
    );
    let printed = Run::of(
        sandbox
            .command("tclsh")
            .arg("test.tcl")
            .env("SCRIPT", format!("{OUT}/vivado.tcl")),
    )
    .succeeds()
    .stdout;
    let root = format!("{}/", sandbox.path("").canonicalize().unwrap().display());
    let lines = printed
        .lines()
        .filter(|line| !line.starts_with("misoforge:"));
    lines
        .map(|line| line.replace(&root, "").replace(OUT, "OUT"))
        .join("\n")
        .split_terminator("----")
        .map(|part| part.trim().to_owned())
        .collect()
}

fn without_calls(project: &str) -> &str {
    project.split_once('\n').unwrap().1
}

#[test]
fn a_project_is_made_once_and_synthesised_out_of_context() {
    let sandbox = Sandbox::new();
    generate(&sandbox, &config("", &["a + b"]));
    let shown = tclsh(
        &sandbox,
        "source $env(SCRIPT); show; source $env(SCRIPT); show
        set project {}; set misoforge_period 12.5; source $env(SCRIPT); show",
    );
    for line in [
        "calls: create_project xc7a100tcsg324-1, add_files, add_files, launch_runs -mode out_of_context\n",
        "constrs_1 XDC: OUT/vivado/clock.xdc",
        "sources_1 include: OUT/core/hdl/include\n",
        "sources_1 Verilog Header: OUT/core/hdl/include/nuplus_define.sv\n",
        "sources_1 SystemVerilog: OUT/core/hdl/core/nuplus_core.sv\n",
        "/misoforge/u_pipe.sv\n",
    ] {
        assert!(shown[0].contains(line), "{line}{}", shown[0]);
    }
    assert!(!shown[0].contains("sources_1 top: \n"));
    assert_eq!(
        [1, 2].map(|run| shown[run].lines().next().unwrap().trim()),
        [
            "calls:",
            "calls: open_project, launch_runs -mode out_of_context"
        ]
    );
    assert!(
        shown
            .iter()
            .map(|project| without_calls(project))
            .all_equal()
    );
    for report in ["utilization", "timing"] {
        assert_eq!(
            sandbox.read(&format!("{OUT}/vivado/{report}.rpt")),
            "clk 12.5\n"
        );
    }
}

#[test]
fn a_failed_synthesis_or_a_bad_period_is_an_error_and_leaves_no_old_report() {
    let sandbox = Sandbox::new();
    generate(&sandbox, &config("", &["a + b"]));
    let script = "proc attempt {} {set ::project {}; catch {source $::env(SCRIPT)} said; puts \"said $said\"}
        attempt; file copy [file dirname $env(SCRIPT)]/vivado/timing.rpt first.rpt
        set synthesis_fails 1; attempt
        set misoforge_period {1; exit}; attempt";
    let said = &tclsh(&sandbox, script)[0];
    assert!(
        said.contains("synthesis failed") && said.contains("positive number"),
        "{said}"
    );
    assert_eq!(sandbox.read("first.rpt"), "clk 20\n");
    assert!(!sandbox.path(&format!("{OUT}/vivado/timing.rpt")).exists());
}

/// A project as a board's flow leaves it: the whole tree, a top, constraints and IP.
const BOARD_PROJECT: &str = "set project mine
    set stock \"[pwd]/stock tree/hdl\"
    add_files -fileset sources_1 [glob [pwd]/board/top.sv [pwd]/board/*.xci [pwd]/old/*/*/*/*/*.sv $stock/*.sv $stock/*/*.sv]
    add_files -fileset sim_1 [glob [pwd]/board/bench.sv]
    add_files -fileset constrs_1 [glob [pwd]/board/pins.xdc]
    set_property TOP board sources_1
    set_property INCLUDE_DIRS [list {stock tree/hdl/include} board] sources_1\n";

fn board_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_tree("stock tree", &reference_files());
    for own in [
        "board/top.sv",
        "board/bench.sv",
        "board/pins.xdc",
        "board/memory.xci",
        "old/core/hdl/core/misoforge/gone_pipe.sv",
    ] {
        sandbox.write(own, "");
    }
    generate(&sandbox, &config("", &["a / b"]));
    sandbox
}

#[test]
fn an_open_project_gets_the_patched_core_in_place_of_the_stock_one() {
    let script = "set_property IS_ENABLED 0 $stock/core/decode.sv
        set_property LIBRARY mine $stock/core/writeback.sv
        set_property USED_IN_SIMULATION 0 $stock/core/writeback.sv
        set_property FILE_TYPE {Verilog Header} $stock/include/nuplus_define.sv
        set_property IS_GLOBAL_INCLUDE 1 $stock/include/nuplus_define.sv
        source $env(SCRIPT); show; source $env(SCRIPT); show";
    let shown = tclsh(&board_sandbox(), &[BOARD_PROJECT, script].concat());
    assert!(!shown[0].contains("launch_runs") && !shown[0].contains("WARNING"));
    assert!(
        !shown[0].contains("stock tree") && !shown[0].contains("gone_pipe"),
        "{}",
        shown[0]
    );
    for kept in [
        "top: board\n",
        "include: board\n",
        ": board/top.sv\n",
        "sim_1 SystemVerilog: board/bench.sv",
        "sources_1 IP: board/memory.xci\n",
        "constrs_1 XDC: board/pins.xdc",
        "OUT/core/hdl/core/decode.sv IS_ENABLED=0\n",
        "OUT/core/hdl/core/writeback.sv LIBRARY=mine USED_IN_SIMULATION=0\n",
        "Header: OUT/core/hdl/include/nuplus_define.sv IS_GLOBAL_INCLUDE=1\n",
        "/u_divider.sv\n",
    ] {
        assert!(shown[0].contains(kept), "{kept}{}", shown[0]);
    }
    assert_eq!(shown[1], format!("calls: \n{}", without_calls(&shown[0])));
}

#[test]
fn an_edit_that_misoforge_has_not_seen_is_not_replaced() {
    let sandbox = board_sandbox();
    let change = |file: &str, change: fn(String) -> String| {
        let path = format!("stock tree/hdl/{file}.sv");
        sandbox.write(&path, change(sandbox.read(&path)));
    };
    // One file that the patch changes and one that it does not; other line ends are no edit.
    let edited = ["core/decode", "core/int_pipe"];
    for file in edited {
        change(file, |text| text + "// edited\n");
    }
    change("core/writeback", |text| text.replace('\n', "\r\n"));
    let script = "show; catch {source $env(SCRIPT)} said; show; puts \"said $said\"";
    let shown = tclsh(&sandbox, &[BOARD_PROJECT, script].concat());
    assert_eq!(without_calls(&shown[0]), without_calls(&shown[1]));
    let named = shown[2].lines().filter(|line| line.ends_with(".sv"));
    assert_eq!(
        named.sorted().collect_vec(),
        edited.map(|file| format!(" stock tree/hdl/{file}.sv"))
    );
}

#[test]
fn a_project_moves_from_one_output_folder_to_another() {
    let sandbox = board_sandbox();
    sandbox.write("other.toml", config("", &["a ^ b"]));
    sandbox.run("gen other.toml --out other").succeeds();
    let script = "source $env(SCRIPT); source other/vivado.tcl; show";
    let shown = &tclsh(&sandbox, &[BOARD_PROJECT, script].concat())[0];
    assert!(
        shown.contains("other/core/hdl/core/decode.sv") && !shown.contains("OUT/"),
        "{shown}"
    );
}
