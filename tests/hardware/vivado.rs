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
fn a_project_is_made_once() {
    let sandbox = Sandbox::new();
    generate(&sandbox, &config("", &["a + b"]));
    let shown = tclsh(
        &sandbox,
        "source $env(SCRIPT); show; source $env(SCRIPT); show; set project {}; source $env(SCRIPT); show",
    );
    for line in [
        "calls: create_project xc7a100tcsg324-1, add_files\n",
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
        ["calls:", "calls: open_project"]
    );
    assert!(
        shown
            .iter()
            .map(|project| without_calls(project))
            .all_equal()
    );
}

#[test]
fn an_open_project_gets_the_patched_core_in_place_of_the_stock_one() {
    let sandbox = Sandbox::new();
    sandbox.write_tree("stock tree", &reference_files());
    for own in [
        "board/top.sv",
        "board/bench.sv",
        "old/core/hdl/core/misoforge/gone_pipe.sv",
    ] {
        sandbox.write(own, "");
    }
    generate(&sandbox, &config("", &["a / b"]));
    let script = "set project mine
        add_files -fileset sources_1 [glob [pwd]/board/top.sv [pwd]/old/*/*/*/*/*.sv [pwd]/stock*/hdl/*.sv [pwd]/stock*/hdl/*/*.sv]
        add_files -fileset sim_1 [glob [pwd]/board/bench.sv]
        set_property TOP board sources_1
        set_property INCLUDE_DIRS [list {stock tree/hdl/include} board] sources_1
        source $env(SCRIPT); show; source $env(SCRIPT); show";
    let shown = tclsh(&sandbox, script);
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
        "OUT/core/hdl/core/decode.sv\n",
        "/u_divider.sv\n",
    ] {
        assert!(shown[0].contains(kept), "{kept}{}", shown[0]);
    }
    assert_eq!(shown[1], format!("calls: \n{}", without_calls(&shown[0])));
}
