//! Wrong datapaths for `a ^ b`, which `prove` and `sim` must both catch.

/// Logic that simulation and synthesis can read apart, each with words of its error.
pub const REFUSED: &[(&str, &str)] = &[
    (
        "logic [31:0] t = a ^ b; always_ff @(posedge clk) q <= t;",
        "`t` takes this value once",
    ),
    (
        "always @(posedge clk) begin logic [31:0] t = 0; t ^= a ^ b; q <= t; end",
        "`t` takes this value once",
    ),
    (
        "logic [31:0] t; initial t = a ^ b; always_ff @(posedge clk) q <= t;",
        "reads `a` once",
    ),
    (
        "logic t; initial t = 0; initial t = 1; always_ff @(posedge clk) q <= a ^ b ^ t;",
        "two `initial` blocks",
    ),
    (
        "logic [31:0] t, u; always_comb begin u = t; t = a ^ b; end always_ff @(posedge clk) q <= u;",
        "`t` is read before",
    ),
    (
        "logic [31:0] t, u; always_comb begin t <= a ^ b; u <= t; end always_ff @(posedge clk) q <= u;",
        "`t` is read before",
    ),
    (
        "logic [31:0] t; always @(a) t = a ^ b; always_ff @(posedge clk) q <= t;",
        "`b` is missing from the sensitivity list",
    ),
    (
        "logic [31:0] t; always @(a, b[0]) t = a ^ b; always_ff @(posedge clk) q <= t;",
        "`b` is missing",
    ),
    (
        "logic t; always @* t = 0; always_ff @(posedge clk) q <= a ^ b ^ t;",
        "reads no signal",
    ),
    (
        "function [31:0] f(input [31:0] x); f = x ^ b; endfunction logic [31:0] t; always @* t = f(a); always @(posedge clk) q <= t;",
        "`b` is no argument",
    ),
    (
        "function [31:0] f(input [31:0] x); f = x ^ b; endfunction wire [31:0] t = f(a); always @(posedge clk) q <= t;",
        "`b` is no argument",
    ),
    (
        "logic t; function f(input x); t = x; f = x; endfunction always @(posedge clk) q <= a ^ b ^ f(0);",
        "writes `t`",
    ),
    ("always @(posedge clk) q = a ^ b;", "which is a race"),
    (
        "logic [31:0] t[2]; always @(posedge clk) t[0] <= 0; always @(posedge clk) t[0] <= a ^ b; assign q = t[0];",
        "the same part of `t`",
    ),
    (
        "logic t; always @* t <= clk; always @(posedge t) q <= a ^ b;",
        "which is a race",
    ),
    (
        "logic [31:0] t; always @(posedge clk) begin t <= 0; t = a ^ b; q <= t; end",
        "both `=` and `<=`",
    ),
    ("always @(posedge clk) q <= #15 a ^ b;", "ignores a delay"),
    (
        "wire [31:0] #15 t = a ^ b; always @(posedge clk) q <= t;",
        "ignores a delay",
    ),
    (
        "always @(posedge clk) q <= a ^ b; initial force q = 0;",
        "`force`",
    ),
    (
        "always @(posedge clk) q <= a[0] === b[1] ? a ^ b : b ^ a;",
        "`===`",
    ),
    (
        "always @(posedge clk) q <= $isunknown(a) ? 0 : a ^ b;",
        "`$isunknown`",
    ),
    (
        "always @(posedge clk) case (a[0]) 1'bx: q <= a ^ b; endcase",
        "never finds X or Z",
    ),
    (
        "always @(posedge clk) casez (a[0]) 1'bx: q <= a ^ b; endcase",
        "never finds X or Z",
    ),
    (
        "always @(posedge clk) case (a[0]) /* synopsys full_case */ 0: q <= a ^ b; endcase",
        "`full_case`",
    ),
    (
        "always @(posedge clk) (* parallel_case *) case (1) a[0], b[0]: q <= a ^ b; endcase",
        "`parallel_case`",
    ),
    (
        "always @(posedge clk) q <= `ifdef SYNTHESIS a ^ b `else a `endif;",
        "different logic",
    ),
    (
        "always @(posedge clk) q <= `ifdef YOSYS a ^ b `else a `endif;",
        "different logic",
    ),
    (
        "always @(posedge clk) begin q <= a ^ b; /* synthesis translate_off */ q <= 0; /* synthesis translate_on */ end",
        "different logic",
    ),
    (
        "always @(posedge clk) q <= a ^ b; assign u_datapath.q = 0;",
        "in another module",
    ),
];

/// Logic that gives a wrong result for some values or sequences.
pub const WRONG: &[&str] = &[
    // Back to back.
    "logic busy; always_ff @(posedge clk) begin busy <= start; if (start && !busy) q <= a ^ b; end",
    // A carry that leaks into the next instruction.
    "logic carry; always_ff @(posedge clk, posedge reset)
        if (reset) carry <= 0; else if (start) begin q <= a ^ b ^ carry; carry <= a[31] & b[31]; end",
    // Every 128th.
    "logic [6:0] n; always_ff @(posedge clk) begin n <= reset ? 0 : n + start; q <= a ^ b ^ &n; end",
    // An index beyond an array.
    "logic [31:0] t[0:1]; initial begin t[0] = 0; t[1] = 0; end always_ff @(posedge clk) q <= a ^ b ^ t[a[1:0]];",
    // Only some bits are read too early.
    "logic [31:0] t, u; always_comb for (int i = 0; i < 32; i++) begin t[i] = a[i] ^ b[i]; u[31-i] = t[31-i]; end
        always_ff @(posedge clk) q <= u;",
];
