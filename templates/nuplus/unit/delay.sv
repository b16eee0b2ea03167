// Delays a value and its valid bit. Only the valid bits are reset, so the rest fits shift registers.

module misoforge_delay #(
    parameter int WIDTH  = 1,
    parameter int CYCLES = 1
) (
    input  logic             clk,
    input  logic             reset,
    input  logic             valid_i,
    input  logic [WIDTH-1:0] value_i,
    output logic             valid_o,
    output logic [WIDTH-1:0] value_o
);

    logic [CYCLES-1:0]       valid_q;
    logic [CYCLES*WIDTH-1:0] value_q;

    // The oldest entry leaves at the top as the newest enters at the bottom.
    logic [CYCLES-1:0]       valid_d;
    logic [CYCLES*WIDTH-1:0] value_d;

    assign {valid_o, valid_d} = {valid_q, valid_i};
    assign {value_o, value_d} = {value_q, value_i};

    always_ff @(posedge clk, posedge reset)
        if (reset) valid_q <= '0;
        else valid_q <= valid_d;

    // From three cycles on, the entries are shift-register LUTs, which all shift together.
    for (genvar i = 0; i < CYCLES; i++) begin : g_entry
        always_ff @(posedge clk)
            if (valid_d[i] || CYCLES >= 3) value_q[WIDTH*i +: WIDTH] <= value_d[WIDTH*i +: WIDTH];
    end

endmodule
