// Each expression in one lane, node by node and with nothing optimised, and a sum of two words.
module misoforge_model (
{%- for instruction in instructions %}
    {%- for input in instruction.inputs %}
    input  logic [63:0] {{ input }},
    {%- endfor %}
    {%- for (port, _) in instruction.outputs %}
    output logic [63:0] {{ port }},
    {%- endfor %}
{%- endfor %}
    input  logic [31:0] x,
    input  logic [31:0] y,
    output logic [31:0] total
);
    assign total = x + y;
{%- for table in tables %}
{%- let name = self::function_name(**table) %}

    function automatic logic [{{ table.width() - 1 }}:0] {{ name }}(input logic [{{ table.values().len().next_power_of_two().ilog2().max(1) - 1 }}:0] index);
        case (index)
        {%- for value in table.values() %}
            {{ loop.index0 }}: {{ name }} = {{ table.width() }}'d{{ value }};
        {%- endfor %}
            default: {{ name }} = 0;
        endcase
    endfunction
{%- endfor %}
{%- for instruction in instructions %}
{% for wire in instruction.wires %}
    logic [{{ wire.width - 1 }}:0] {{ wire.name }};
    assign {{ wire.name }} = {{ wire.value }};
{%- endfor %}
{%- for (port, wire) in instruction.outputs %}
    assign {{ port }} = {{ wire }};
{%- endfor %}
{%- endfor %}
endmodule
