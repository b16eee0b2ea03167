//! Correct datapaths in the styles that people write: each must be accepted and proven.

use crate::common::Sandbox;

const QUOTIENT: &str = "(a & 255) / (b & 255) & 255";

#[track_caller]
fn assert_proven(expr: &str, latency: u32, logic: &str) {
    let run = Sandbox::with_datapath_of(latency, expr, logic).run("prove u.toml");
    assert_eq!(run.status, 0, "{logic}\n{}{}", run.stdout, run.stderr);
}

#[test]
fn combinational_styles_are_proven() {
    let styles = [
        ("a + b", "logic [32:0] c0; logic [31:0] s; always_comb begin c0[0] = 0;
            for (int i = 0; i < 32; i++) begin s[i] = a[i] ^ b[i] ^ c0[i]; c0[i+1] = a[i] & b[i] | c0[i] & (a[i] ^ b[i]); end
            q = s; end"),
        ("a + b", "logic [32:0] k; assign k[0] = 0; for (genvar i = 0; i < 32; i++) begin : g
            always_comb begin q[i] = a[i] ^ b[i] ^ k[i]; k[i+1] = a[i] & b[i] | k[i] & (a[i] ^ b[i]); end end"),
        ("a ^ b", "reg [31:0] t; always @(a or b) begin t = a; t = t ^ b; q = t; end"),
        ("a ^ b", "always @(a[31:0], b[31:0]) q <= a[31:0] ^ b[31:0];"),
        ("a & 1 ? b : 0", "always @(*) begin : named reg [31:0] t; if (a[0]) t = b; else t = 0; q = t; end"),
        ("a & 2 ? 2 : a & 1", "always_comb casez (a[1:0]) 2'b1?: q = 2; 2'b01: q = 1; default: q = 0; endcase"),
        ("a & 2 ? 2 : a & 1", "always @* casex (a[1:0]) 2'b1x: q = 2; 2'bx1: q = 1; default: q = 0; endcase"),
        ("a & 1 ? b : ~b", "always_comb unique case (a[0]) 1'b1: q = b; 1'b0: q = ~b; default: q = 'x; endcase"),
        ("a", "always_comb unique case (op) 0: q = a; endcase"),
        ("rotl(a, 3) ^ b", "`define ROTL(x, n = 3) {x[31-(n):0], /* low */ x[31:32-(n)]}\n`define BITS 32
            (* keep *) wire [`BITS-1:0] t = `ROTL(a, 3); assign q = t ^ b;"),
        ("a ^ b", "function automatic [31:0] f(input [31:0] x, y); logic [31:0] t; t = x; f = t ^ y; endfunction
            assign q = f(a, b);"),
        ("a ^ b", "function [31:0] f(input [31:0] x); f = x ^ b; endfunction always_comb q = f(a);"),
        ("a ^ b", "task mix(input [31:0] x, y, output [31:0] z); z = x ^ y; endtask always @* mix(a, b, q);"),
        ("a >> (b & 3) * 8 & 255", "logic [7:0] t[4]; always_comb begin
            for (int i = 0; i < 4; i++) t[i] = a[8*i +: 8]; q = t[b[31:0] & 3]; end"),
        ("(b & 7) < 3 ? (b & 7) - 1 : 0", "logic signed [7:0] t[0:2]; initial for (int i = 0; i < 3; i++) t[i] = i - 1;
            assign q = b[2:0] < 3 ? t[b[2:0]] : 0;"),
        ("1 << (a & 31)", "always_comb begin q = 0; q[a[4:0]] = 1; end"),
        ("a >> (b & 3) * 8 & 255", "assign q = a[8*b[1:0] +: 8];"),
        ("a & 255", "typedef struct packed { logic [23:0] high; logic [7:0] low; } word_t; word_t w;
            always_comb begin w.high = 0; w.low = a; q = w; end"),
        ("~a", "invert #(.N(32)) u (.x(a[31:0]), .y(q)); endmodule
            module invert(x, y); parameter N = 1; input [N-1:0] x; output [N-1:0] y; reg [N-1:0] y; always @(x) y = ~x;"),
        ("a", "assign q = a;\n`ifndef SYNTHESIS\nint seen = 0; always @(posedge clk) begin seen++; #1 if (q === 'x) $error(\"x\"); end
            assert property (@(posedge clk) start |-> op == 0) else $error(\"op\");\n`endif
            // synopsys translate_off\ninitial $display(\"%m\");\n// synopsys translate_on\n"),
    ];
    for (expr, logic) in styles {
        assert_proven(expr, 1, logic);
    }
}

#[test]
fn pipelines_are_proven() {
    let styles = [
        "logic valid; logic [31:0] t; wire rst_n = ~reset;
        always_ff @(posedge clk or negedge rst_n) if (!rst_n) valid <= 0; else valid <= start;
        always_ff @(posedge clk) begin if (start) t <= a ^ b; if (valid) q <= t; end",
        "logic [31:0] t, u; always @(posedge clk) begin t = a ^ b; u <= t; q <= u; end",
        "logic [31:0] t[0:1]; integer i; assign q = t[1];
        always @(posedge clk) begin t[0] <= a ^ b; for (i = 1; i < 2; i = i + 1) t[i] <= t[i-1]; end",
        // These are right only in the states that a reset leads to.
        "logic [31:0] t, key; always_ff @(posedge clk) begin if (reset) key <= '1; t <= (a ^ b) & key; q <= t; end",
        "logic [2:0] turn; logic [31:0] t; always_ff @(posedge clk, posedge reset)
            if (reset) turn <= 1; else if (start) turn <= {turn[1:0], turn[2]};
        always_ff @(posedge clk) begin t <= turn != 0 ? a ^ b : 0; q <= t; end",
        "logic [31:0] ring[2]; logic at; always_ff @(posedge clk) begin at <= reset ? 0 : !at; ring[at] <= a ^ b; end
        assign q = ring[at];",
    ];
    for logic in styles {
        assert_proven("a ^ b", 3, logic);
    }
}

#[test]
fn an_iterative_divider_that_listens_only_when_idle_is_proven() {
    assert_proven(QUOTIENT, 10, &divider(7));
}

#[test]
fn a_divider_that_is_still_busy_for_the_next_instruction_fails() {
    let run = Sandbox::with_datapath_of(10, QUOTIENT, &divider(9)).run("prove u.toml");
    assert!(
        run.status == 1 && run.stdout.contains("after a reset and"),
        "{}",
        run.stdout
    );
}

/// It takes eight steps, and is idle again after the step `last`.
fn divider(last: u32) -> String {
    format!(
        "typedef enum logic {{IDLE, BUSY}} state_t; state_t state; logic [3:0] step; logic [7:0] x, rest;
        wire [8:0] trial = {{rest, x[7]}}; wire fits = trial >= b[7:0]; assign q = x;
        always_ff @(posedge clk, posedge reset)
            if (reset) state <= IDLE;
            else case (state)
                IDLE: if (start) begin state <= BUSY; step <= 0; x <= a; rest <= 0; end
                BUSY: begin
                    x <= {{x[6:0], fits}}; rest <= fits ? trial - b[7:0] : trial; step <= step + 1;
                    if (step == {last}) state <= IDLE;
                end
            endcase"
    )
}
