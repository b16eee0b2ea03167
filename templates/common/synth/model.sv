// Each expression in one lane, node by node and with nothing optimised, and a sum of two words.
module misoforge_model (
{%- for instruction in instructions %}
    {%- for input in instruction.inputs %}
    input  logic [63:0] {{ input }},
    {%- endfor %}
    output logic [31:0] result{{ loop.index0 }},
{%- endfor %}
    input  logic [31:0] x,
    input  logic [31:0] y,
    output logic [31:0] total
);
    assign total = x + y;
{%- for instruction in instructions %}
{% for wire in instruction.wires %}
    logic [{{ wire.width - 1 }}:0] {{ wire.name }};
    assign {{ wire.name }} = {{ wire.value }};
{%- endfor %}
    assign result{{ loop.index0 }} = {{ instruction.root }};
{%- endfor %}
endmodule
