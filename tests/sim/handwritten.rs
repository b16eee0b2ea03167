//! What the unit bench makes of SystemVerilog that a person wrote.

use crate::common::faults::{REFUSED, WRONG};
use crate::common::{Run, Sandbox};

const RIGHT: &str = "always_ff @(posedge clk) q <= a ^ b;";

fn simulate(expr: &str, logic: &str) -> Run {
    Sandbox::with_datapath(expr, logic).run("sim u.toml --only unit/u/f")
}

#[test]
fn a_design_that_refuses_its_parameters_does_not_pass() {
    let at_start = format!("{RIGHT} initial if (LANES != 8) $fatal(1, \"only 8 lanes\");");
    let run = simulate("a ^ b", &at_start);
    assert!(
        run.status == 1 && run.stdout.contains("only 8 lanes"),
        "{}",
        run.stdout
    );
    let at_elaboration = format!("{RIGHT} if (LANES != 8) $error(\"only 8 lanes\");");
    simulate("a ^ b", &at_elaboration).refuses(&["only 8 lanes"]);
}

#[test]
fn an_assertion_counts_only_after_the_reset() {
    let state = "logic [31:0] s;
        always_ff @(posedge clk) if (reset) s <= 1;
        always_comb assert (s == 1);";
    simulate("a ^ b", &format!("{RIGHT} {state}")).succeeds();
}

#[test]
fn an_undefined_value_does_not_pass_for_zero() {
    let run = simulate("a & 1", "always_ff @(posedge clk) q <= a[0] ? 1 : 'x;");
    assert!(
        run.status == 1 && run.stdout.contains("wrong result"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_source_that_the_cache_cannot_watch_is_refused() {
    let outside = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&outside, RIGHT).unwrap();
    let path = outside.path().to_str().unwrap();
    simulate("a ^ b", &format!("`include \"{path}\"")).refuses(&[path, "outside its sources"]);
}

#[test]
fn source_that_simulation_and_synthesis_read_apart_is_refused() {
    for (logic, cause) in REFUSED {
        simulate("a ^ b", logic).refuses(&["own.sv:5", cause]);
    }
}

#[test]
fn a_fault_in_a_sequence_or_an_index_fails() {
    for logic in WRONG {
        let run = simulate("a ^ b", logic);
        assert!(
            run.status == 1 && run.stdout.contains("wrong result"),
            "{logic}\n{}{}",
            run.stdout,
            run.stderr
        );
    }
}

#[test]
fn verilators_warnings_about_the_users_file_are_shown() {
    let logic = "logic signed [7:0] t[3]; always_comb for (int i = 0; i < 3; i++) t[i] = 8'(i - 1);
        always_ff @(posedge clk) q <= b[2:0] < 3 ? t[b[2:0]] : 0;";
    let sandbox = Sandbox::with_datapath("(b & 7) < 3 ? (b & 7) - 1 : 0", logic);
    // The second run finds everything in the cache.
    for _ in 0..2 {
        let run = sandbox.run("sim u.toml --only unit/u/f").succeeds();
        let mut warnings = run.stdout.lines().filter(|it| it.starts_with("%Warning"));
        assert!(
            warnings.clone().all(|it| it.contains(" own.sv:")),
            "{}",
            run.stdout
        );
        assert!(
            warnings.any(|it| it.contains("own.sv:6:") && it.contains("index")),
            "{}",
            run.stdout
        );
    }
}
