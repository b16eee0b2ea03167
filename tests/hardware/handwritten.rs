//! What a proof makes of SystemVerilog that a person wrote.

use crate::common::faults::{REFUSED, WRONG};
use crate::common::{Run, Sandbox};

const RIGHT: &str = "always_ff @(posedge clk) q <= a ^ b;";

fn prove(expr: &str, logic: &str) -> Run {
    Sandbox::with_datapath(expr, logic).run("prove u.toml --json")
}

#[test]
fn assertions_messages_and_constant_tables_are_no_obstacle() {
    let checked = "always @(posedge clk) if (start) begin assert (op == 0); $display(\"go\"); end";
    prove("a ^ b", &format!("{RIGHT} {checked}")).succeeds();
    let table = "logic [31:0] t[0:1]; initial begin t[0] = 7; t[1] = 9; end
        always_ff @(posedge clk) q <= t[a[0]];";
    prove("a & 1 ? 9 : 7", table).succeeds();
}

#[test]
fn a_shared_loop_counter_and_a_guarded_division_are_no_obstacle() {
    let loops = "integer i; logic [31:0] x, y;
        always @* for (i = 0; i < 32; i++) x[i] = a[i];
        always @* for (i = 0; i < 32; i++) y[i] = b[i];
        always_ff @(posedge clk) q <= x ^ y;";
    prove("a ^ b", loops).succeeds();
    let division = "always_ff @(posedge clk) q <= b[3:0] == 0 ? '1 : a[3:0] / b[3:0];";
    prove("(a & 15) / (b & 15)", division).succeeds();
}

#[test]
fn logic_that_the_result_does_not_depend_on_may_have_any_clock() {
    let debug = "watch u_watch (.clk(clk), .x(a[0]), .seen()); endmodule
        module watch (input clk, x, output logic seen);
        always @(negedge clk) seen <= x;";
    prove("a ^ b", &format!("{RIGHT} {debug}")).succeeds();
}

#[test]
fn a_register_on_the_wrong_clock_is_refused() {
    for event in ["posedge reset", "negedge clk", "posedge (clk & start)"] {
        prove("a ^ b", &format!("always_ff @({event}) q <= a ^ b;"))
            .refuses(&["not clocked by the rising edge"]);
    }
}

#[test]
fn two_drivers_are_refused() {
    for second in ["always_ff @(posedge clk) q <= a & b;", "assign q = 0;"] {
        prove("a ^ b", &format!("{RIGHT} {second}")).refuses(&["u_datapath", "two drivers"]);
    }
}

#[test]
fn a_loop_is_refused() {
    let sandbox = Sandbox::with_datapath("a", "assign q = {q[0], q[31:1]} * a[31:0];");
    for command in ["prove u.toml", "synth u.toml"] {
        sandbox
            .run(command)
            .refuses(&["datapath has a combinational loop"]);
    }
}

#[test]
fn neither_an_initial_nor_an_undefined_value_is_trusted() {
    let unsound = [
        "logic [3:0] n = 0; always_ff @(posedge clk) begin n <= n + 1; q <= n == 9 ? 0 : a[0]; end",
        "wire [1:0] t = 2'b10; always_ff @(posedge clk) q <= t[a[1:0]];",
        "logic t[0:2]; initial begin t[0] = 0; t[1] = 1; t[2] = 0; end always_ff @(posedge clk) q <= t[a[1:0]];",
        "logic [1:0] t[0:1]; initial begin t[0] = 0; t[1] = 2'bx1; end always_ff @(posedge clk) q <= t[a[0]];",
        "always_ff @(posedge clk) q <= a[0] % {b[0], 1'b0};",
        "always_ff @(posedge clk) q <= a[0] ? 1 : 'x;",
    ];
    for logic in unsound {
        let json = prove("a & 1", logic).json();
        assert_eq!(json["failed"], 1, "{logic}: {json}");
    }
}

#[test]
fn a_plain_fault_is_found_in_logic_that_the_solver_cannot_prove() {
    let logic = "always_ff @(posedge clk) q <= a[31:0] * b[31:0] * b[31:0] ^ a[9];";
    let run = Sandbox::with_datapath("a * (b * b)", logic).run("prove u.toml --json");
    assert_eq!(run.json()["failed"], 1);
}

#[test]
fn source_that_simulation_and_synthesis_read_apart_is_refused() {
    for (logic, cause) in REFUSED {
        let run = Sandbox::with_datapath("a ^ b", logic).run("prove u.toml");
        run.refuses(&["own.sv:5", cause]);
    }
}

#[test]
fn a_fault_in_any_sequence_or_for_any_index_is_found() {
    let rare = [
        // Only the model checker finds the operand that arms this.
        "logic armed; always_ff @(posedge clk) begin armed <= !reset && (armed || start && a[31:0] == 'hc0ffee); q <= a ^ b ^ armed; end",
        "logic [31:0] t[2]; always_comb begin t[0] = a ^ b; t[1] = b ^ a; end always_ff @(posedge clk) q <= t[{a[31:0] == 7, b[0]}];",
        "logic [31:0] t[2]; always_ff @(posedge clk) t[{a[0], 1'b0}] <= a ^ b; assign q = t[0];",
        "logic [31:0] t, u; always_comb begin if (a[0]) t = b; u = t; t = b; end always_ff @(posedge clk) q <= a ^ u;",
        "always_ff @(posedge clk) begin q <= a ^ b; unique case (1'b1) a[0]: q <= a ^ b; a[0] & b[0]: q <= 0; default: ; endcase end",
    ];
    for logic in WRONG.iter().chain(&rare) {
        let json = prove("a ^ b", logic).json();
        assert_eq!(json["failed"], 1, "{logic}: {json}");
    }
}

#[test]
fn only_the_reset_may_be_asynchronous() {
    let logic = "wire clear = a[0] & b[0] & c[0]; always_ff @(posedge clk, posedge clear) if (clear) q <= 0; else q <= a ^ b;";
    prove("a ^ b", logic).refuses(&["asynchronous control other than `reset`"]);
}

#[test]
fn text_that_cannot_be_checked_is_refused() {
    prove("a ^ b", "`include \"more.svh\"").refuses(&["outside this file"]);
    prove("a ^ b", "`define LOOP `LOOP\n`LOOP").refuses(&["expands without end"]);
}
