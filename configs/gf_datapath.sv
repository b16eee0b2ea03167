// Multiplies bytes in GF(2^8): a carry-less product, a register, then the reduction.
module gf_datapath #(
    parameter int LANES = 16
) (
    input  logic                clk,
    input  logic                reset,
    input  logic                start,
    input  logic [0:0]          op,
    input  logic [LANES-1:0]    mask,
    input  logic [LANES*32-1:0] a,
    input  logic [LANES*32-1:0] b,
    input  logic [LANES*32-1:0] c,
    input  logic [LANES*32-1:0] d,
    output logic [LANES*32-1:0] result
);

    localparam logic [14:0] POLYNOMIAL = 15'h11b;

    for (genvar i = 0; i < LANES * 4; i++) begin : BYTES
        logic [14:0] product_d, product_q, reduced;

        always_comb begin
            product_d = '0;
            for (int j = 0; j < 8; j++) product_d ^= {15{b[8*i+j]}} & 15'(a[8*i+:8]) << j;
        end

        always_ff @(posedge clk) product_q <= product_d;

        always_comb begin
            reduced = product_q;
            for (int j = 14; j >= 8; j--) reduced ^= {15{reduced[j]}} & POLYNOMIAL << (j - 8);
        end

        assign result[8*i+:8] = reduced[7:0];
    end

    logic unused_inputs;
    assign unused_inputs = &{1'b0, reset, start, op, mask, c, d};

endmodule
