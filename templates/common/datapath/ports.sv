
    input  logic                clk,
    input  logic                reset,
    input  logic                start,
    input  logic [{{ crate::rtl::op_bits(unit) - 1 }}:0]          op,
    input  logic [LANES-1:0]    mask,
{%- for input in INPUTS %}
    input  logic [LANES*32-1:0] {{ input }},
{%- endfor %}
{%- for state in unit.states() %}
{%- let (now, next) = crate::rtl::state_ports(*state) %}
{%- let range = format!("[LANES*{}-1:0]", state.width()) %}
    input  logic {{ "{:14}"|format(range) }} {{ now }},
    output logic {{ "{:14}"|format(range) }} {{ next }},
{%- endfor %}
    output logic [LANES*32-1:0] result
