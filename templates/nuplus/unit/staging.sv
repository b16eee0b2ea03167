// One register for each thread, which holds a third or fourth input until that thread stages again.
// It has no reset, so it is X until the first write.

module misoforge_staging #(
    parameter int THREADS = 8,
    parameter int WIDTH   = 32
) (
    input  logic                       clk,
    input  logic [$clog2(THREADS)-1:0] thread,
    input  logic                       write,
    input  logic [WIDTH-1:0]           value_i,
    output logic [WIDTH-1:0]           value_o
);

    logic [WIDTH-1:0] value_q[THREADS];

    always_ff @(posedge clk) if (write) value_q[thread] <= value_i;

    assign value_o = value_q[thread];

endmodule
