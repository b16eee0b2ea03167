// Unsigned restoring division, one bit a cycle: `load` for one cycle, then `run` for DIVIDEND_BITS
// cycles with the divisor held. By zero, the quotient is all ones and the remainder is the dividend.

module {{ stem }}_divider #(
    parameter int DIVIDEND_BITS = 32,
    parameter int DIVISOR_BITS  = 32
) (
    input  logic                     clk,
    input  logic                     load,
    input  logic                     run,
    input  logic [DIVIDEND_BITS-1:0] dividend,
    input  logic [DIVISOR_BITS-1:0]  divisor,
    output logic [DIVIDEND_BITS-1:0] quotient,
    output logic [DIVISOR_BITS-1:0]  remainder
);

    // The dividend leaves `quotient` at the top as the quotient enters at the bottom.
    logic [DIVISOR_BITS:0]   trial;
    logic [DIVISOR_BITS+1:0] difference;
    logic                    fits;
    logic                    unused;
    assign trial      = {remainder, quotient[DIVIDEND_BITS-1]};
    assign fits       = ~difference[DIVISOR_BITS+1];
    assign unused     = difference[DIVISOR_BITS];
{%- let limit = crate::datapath::WHOLE_DIVISOR_BITS %}
{%- if widest_divisor <= limit %}
    assign difference = {1'b0, trial} - {2'b0, divisor};
{%- else %}

    // The widest divisor whose carry chain fits a cycle
    localparam int WHOLE_BITS = {{ limit }};
    if (DIVISOR_BITS <= WHOLE_BITS) begin : g_whole
        assign difference = {1'b0, trial} - {2'b0, divisor};
    end else begin : g_halves
        // So long a carry chain would miss the cycle: the high half is computed for both borrows.
        // One is written as ~(y - x), or Yosys would merge the two into that chain again.
        localparam int LOW = DIVISOR_BITS / 2;
        logic [LOW:0]                low;
        logic [DIVISOR_BITS+1-LOW:0] high, high_less_one;
        assign low           = {1'b0, trial[LOW-1:0]} - {1'b0, divisor[LOW-1:0]};
        assign high          = {1'b0, trial[DIVISOR_BITS:LOW]} - {2'b0, divisor[DIVISOR_BITS-1:LOW]};
        assign high_less_one = ~({2'b0, divisor[DIVISOR_BITS-1:LOW]} - {1'b0, trial[DIVISOR_BITS:LOW]});
        assign difference    = {low[LOW] ? high_less_one : high, low[LOW-1:0]};
    end
{%- endif %}

    always_ff @(posedge clk) begin
        if (load) begin
            quotient  <= dividend;
            remainder <= {DIVISOR_BITS{1'b0}};
        end else if (run) begin
            quotient  <= {quotient[DIVIDEND_BITS-2:0], fits};
            remainder <= fits ? difference[DIVISOR_BITS-1:0] : trial[DIVISOR_BITS-1:0];
        end
    end

endmodule
