//! `sim`, on the adapters alone and on the cores.

use crate::common::examples;
use crate::{TARGETS, sandbox};

fn passes_on_the_core(target: &str, hazards: &[&str]) {
    let line = format!("sim all.toml --target {target} --core cores --programs 100 --json");
    let summary = sandbox().run(&line).succeeds().json();
    assert_eq!(summary["programs"], 100);
    let everywhere = ["foreign", "wait_state", "interrupt", "behind_multi_cycle"];
    for hazard in hazards.iter().chain(&everywhere) {
        let times = summary["coverage"]["hazards"][hazard].as_u64();
        assert!(times > Some(100), "{hazard}: {times:?}");
    }
}

#[test]
fn every_shape_passes_on_vexriscv() {
    passes_on_the_core("cfu", &["back_pressure", "withdrawn"]);
}

#[test]
fn every_shape_passes_on_picorv32() {
    passes_on_the_core("pcpi", &[]);
}

#[test]
fn every_shape_passes_on_cv_x_if_with_kills() {
    let run = sandbox().run("sim all.toml --target cv-x-if --json");
    let summary = run.succeeds().json();
    for hazard in ["back_pressure", "withdrawn", "killed", "foreign"] {
        assert!(summary["coverage"]["hazards"][hazard].as_u64() > Some(100));
    }
    assert!(summary["warnings"].to_string().contains("Only the adapter"));
}

/// Each on one adapter, in turn: they differ only in the unit, which all adapters share.
#[test]
fn every_scalar_example_passes() {
    let (sandbox, mut passed) = (sandbox(), 0);
    for (config, target) in examples().iter().zip(TARGETS.iter().cycle()) {
        let run = sandbox.run(&format!("sim '{}' --target {target}", config.display()));
        match run.status {
            2 => drop(run.refuses(&["has no vectors"])),
            _ => passed += usize::from(run.succeeds().stdout.contains(" 0 failed")),
        }
    }
    assert!(passed >= 8, "{passed}");
}

#[test]
fn a_core_is_known_by_its_ports_whatever_its_names() {
    let sandbox = sandbox();
    let source = sandbox.read("cores/pythondata_cpu_picorv32/verilog/picorv32.v");
    sandbox.write("mine/cpu.v", source.replace("picorv32", "my_cpu"));
    let refused = sandbox.run("sim all.toml --target cfu --core mine");
    refused.refuses(&["no core for the target cfu", "VexRiscv"]);
    assert!(!sandbox.path("rtl-out").exists());
    let run = sandbox.run("sim all.toml --target pcpi --core mine --only unit/miso/mix");
    assert!(run.succeeds().stdout.contains("PicoRV32, from mine/cpu.v"));
}
