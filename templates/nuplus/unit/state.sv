// A register of a unit's state: one for each thread and lane. It is read at once, and written at the clock edge.

module misoforge_state #(
    parameter int               THREADS = 8,
    parameter int               LANES   = 1,
    parameter int               WIDTH   = 32,
    parameter logic [WIDTH-1:0] INITIAL = 0
) (
    input  logic                       clk,
    input  logic                       reset,
    input  logic [$clog2(THREADS)-1:0] thread,
    input  logic [LANES-1:0]           write,
    input  logic [LANES*WIDTH-1:0]     value_i,
    output logic [LANES*WIDTH-1:0]     value_o
);

    for (genvar i = 0; i < LANES; i++) begin : g_lane
        // A RAM in LUTs has no reset, so a flag for each thread tells whether its value counts.
        (* ram_style = "distributed" *) logic [WIDTH-1:0] value_q[THREADS];
        logic [THREADS-1:0] written_q;

        always_ff @(posedge clk) if (write[i]) value_q[thread] <= value_i[WIDTH*i +: WIDTH];

        always_ff @(posedge clk, posedge reset)
            if (reset) written_q <= '0;
            else if (write[i]) written_q <= written_q | THREADS'(1) << thread;

        assign value_o[WIDTH*i +: WIDTH] = written_q[thread] ? value_q[thread] : INITIAL;
    end

endmodule
