// The datapath of the unit {{ unit.name }}, which was written by hand, and beside it the instruction {{ swap.instructions[0].name }}.

module {{ crate::rtl::top_module(unit.name.as_str(), unit) }} #(
    parameter int LANES = {{ lanes }}
) (
{%- include "common/datapath/ports.sv" %}
);

    localparam logic [{{ crate::rtl::op_bits(unit) - 1 }}:0] OP_SWAP = {{ crate::rtl::op_bits(unit) }}'d{{ own.instructions.len() }};

    // The swap's inputs wait for the cycle in which the unit's state is read and written.
    logic [4*LANES*32:0] waiting[{{ latency }}];
    logic                swaps;
    logic [LANES*32-1:0] swap_a, swap_b, swap_c, swap_d;

    assign waiting[0] = {op == OP_SWAP, a, b, c, d};
    for (genvar i = 1; i < {{ latency }}; i++) begin : g_wait
        logic [4*LANES*32:0] inputs_q;
        always_ff @(posedge clk) inputs_q <= waiting[i-1];
        assign waiting[i] = inputs_q;
    end
    assign {swaps, swap_a, swap_b, swap_c, swap_d} = waiting[{{ latency - 1 }}];

    logic [LANES*32-1:0] own_result, swap_result;
{%- for state in unit.states() %}
{%- let next = crate::rtl::state_ports(*state).1 %}
    logic [LANES*{{ state.width() }}-1:0] own_{{ next }}, swap_{{ next }};
{%- endfor %}

    {{ unit.name }}_datapath #(
        .LANES(LANES)
    ) u_own (
        .clk(clk),
        .reset(reset),
        .start(start && op != OP_SWAP),
        .op(op == OP_SWAP ? {{ crate::rtl::op_bits(own) }}'d0 : op[{{ crate::rtl::op_bits(own) - 1 }}:0]),
        .mask(mask),
{%- for input in INPUTS %}
        .{{ input }}({{ input }}),
{%- endfor %}
{%- for state in unit.states() %}
{%- let (now, next) = crate::rtl::state_ports(*state) %}
        .{{ now }}({{ now }}),
        .{{ next }}(own_{{ next }}),
{%- endfor %}
        .result(own_result)
    );

    {{ swap.name }}_datapath #(
        .LANES(LANES)
    ) u_swap (
        .clk(clk),
        .reset(reset),
        .start(swaps),
        .op(1'b0),
        .mask(mask),
{%- for input in INPUTS %}
        .{{ input }}(swap_{{ input }}),
{%- endfor %}
{%- for state in unit.states() %}
{%- let (now, next) = crate::rtl::state_ports(*state) %}
        .{{ now }}({{ now }}),
        .{{ next }}(swap_{{ next }}),
{%- endfor %}
        .result(swap_result)
    );

    assign result = swaps ? swap_result : own_result;
{%- for state in unit.states() %}
{%- let next = crate::rtl::state_ports(*state).1 %}
    assign {{ next }} = swaps ? swap_{{ next }} : own_{{ next }};
{%- endfor %}

endmodule
