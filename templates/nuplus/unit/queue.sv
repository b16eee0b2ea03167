// Offers one job at a time, for CYCLES cycles each. While `busy` stops further issue, up to three
// more instructions are already on their way, so it holds four.

module misoforge_queue #(
    parameter int WIDTH  = 1,
    parameter int CYCLES = 2
) (
    input  logic             clk,
    input  logic             reset,
    input  logic             push,
    input  logic [WIDTH-1:0] job_i,
    output logic [WIDTH-1:0] job_o,
    output logic             busy,
    output logic             start,   // the first cycle of a job
    output logic             finish   // its last
);

    localparam int CYCLE_BITS = $clog2(CYCLES + 1);

    logic [WIDTH-1:0]      jobs_q[4];
    logic [1:0]            head_q, tail_q;
    logic [2:0]            count_q;
    logic [CYCLE_BITS-1:0] cycle_q;

    assign job_o  = jobs_q[head_q];
    assign busy   = count_q != 3'd0;
    assign start  = busy && cycle_q == CYCLE_BITS'(0);
    assign finish = busy && cycle_q == CYCLE_BITS'(CYCLES - 1);

    always_ff @(posedge clk) if (push) jobs_q[tail_q] <= job_i;

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            head_q  <= 2'd0;
            tail_q  <= 2'd0;
            count_q <= 3'd0;
            cycle_q <= CYCLE_BITS'(0);
        end else begin
            if (push) tail_q <= tail_q + 2'd1;
            if (finish) head_q <= head_q + 2'd1;
            count_q <= count_q + 3'(push) - 3'(finish);
            if (busy) cycle_q <= finish ? CYCLE_BITS'(0) : cycle_q + CYCLE_BITS'(1);
        end

`ifndef SYNTHESIS
    always @(posedge clk) if (push && count_q == 3'd4 && !finish) $error("%m: an instruction met a full queue, and is lost");
`endif

endmodule
