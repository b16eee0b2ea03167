{#- What a lane and the top module have in common. -#}
{% block header %}{% endblock %}
{%- if body.has_registers() && !body.circuit.stalls %}
// A name that ends in _qN is a register, N stages after the logic that computes its value.
{%- endif %}
{%- if body.shares_operators() %}
// Where instructions share an operator, `op` selects its operands.
{%- endif %}
{% if body.wires.has_arrays() %}
(* mem2reg *)  // The arrays are wires and registers, not memories.
{%- endif %}
{% block ports %}{% endblock %}
{%- if body.choices().count() > 0 %}{% let unit = body.circuit.unit %}{% include "common/datapath/op_enum.sv" %}
    // The port is a plain vector, since older Yosys cannot cast to an enum.
    // Each `case` repeats one arm as its default. That needs no logic, and covers an `op` that is X.
{%- endif %}
{%- for table in body.tables.iter().copied() %}
{%- let name = table.function() %}
{% match table %}
{%- when Table::CountOnes %}
    // The number of ones in `value`.
{%- when Table::DivideBy(divisor) %}
    // A step of long division: {value / {{ divisor }}, value % {{ divisor }}}. `value` is the last remainder above the next
    // bits of the dividend, so the quotient always fits.
{%- endmatch %} As a table, it takes one LUT for each bit.
    function automatic logic [{{ table.width() - 1 }}:0] {{ name }}(input logic [5:0] value);
        logic [{{ table.width() - 1 }}:0] out;
        case (value)
        {%- for index in 0..table.entries() %}
        {%- if table.unreachable_from() == Some(*index) %}
            // A remainder is less than the divisor, so the rows from here on are never reached.
        {%- endif %}
        {%- if index % 4 == 0 %}
           {% endif %} {{ "{:6}"|format(format!("6'd{index}:")) }} out = {{ table.entry(*index) }};
        {%- endfor %}
        {%- if table.entries() < 64 %}
            default: out = '0;  // cannot occur
        {%- endif %}
        endcase
        {{ name }} = out;
    endfunction
{%- endfor %}
{%- block before %}{% endblock %}
{%- for block in body.blocks %}
{% if let Some(stage) = block.stage %}
    // ---------------------------------------------------------------- {% if body.circuit.stalls %}Cycle{% else %}Stage{% endif %} {{ stage + 1 }}
{%- endif %}
{%- for line in block.heading %}
    // {{ line }}
{%- endfor %}
{%- for declaration in super::statement::declarations(block.declarations.clone()) %}
    logic {{ declaration }};
{%- endfor %}
{%- for group in block.loops %}
{%- let pad = group.indentation() %}
{%- if let Some(passes) = group.passes %}
    for (genvar i = 0; i < {{ passes }}; i++) begin : {{ group.label }}
{%- endif %}
{%- for statement in group.statements %}
{%- match statement %}
{%- when Statement::Comment(lines) %}
    {%- for line in lines %}
{{ pad }}// {{ line }}
    {%- endfor %}
{%- when Statement::LongDivision { divisor, steps, first_remainder, wires } %}
{%- let digit = Table::step_bits(**divisor).1 %}
{{ pad }}// Long division by {{ divisor }}, from the top, in digits of {{ digit }} bits
{{ pad }}always_comb begin
{{ pad }}    {{ wires[2] }} = {{ first_remainder }};
{{ pad }}    for (int k = {{ steps - 1 }}; k >= 0; k--) begin
{{ pad }}        { {{- wires[1] }}[{{ digit }}*k +: {{ digit }}], {{ wires[2] -}} } =
{{ pad }}            divide_by_{{ divisor }}({ {{- wires[2] }}, {{ wires[0] }}[{{ digit }}*k +: {{ digit }}]});
{{ pad }}    end
{{ pad }}end
{%- when Statement::Assign { target, value } %}
{{ group.assignment(target, value) }};
{%- when Statement::Case { selector, target, arms } %}
{{ pad }}always_comb begin
{{ pad }}    unique case ({{ selector }})
        {%- for (labels, value) in arms %}
{{ pad }}        {% if value.is_empty() %}{{ labels.trim_end() }}{% else %}{{ labels }} {{ target }} = {{ value }};{% endif %}
        {%- endfor %}
{{ pad }}    endcase
{{ pad }}end
{%- when Statement::Registers { enable: Ok(enable), reset: Some((condition, constant)), transfers } %}
{{ pad }}// {% if condition.starts_with("~mask[") %}A disabled lane is cleared to 0{% else %}The first branch loads a constant{% endif %}. As a synchronous reset, that needs no multiplexer.
{{ pad }}always_ff @(posedge clk) begin
    {%- for (target, value) in transfers %}
{{ pad }}    if {% if condition.starts_with('(') %}{{ condition }}{% else %}({{ condition }}){% endif %} {{ target }} <= {{ constant }};
{{ pad }}    else if ({{ enable }}) {{ target }} <= {{ value }};
    {%- endfor %}
{{ pad }}end
{%- when Statement::Registers { enable, transfers, .. } %}
{%- if let Err(reason) = enable %}
{{ pad }}// {{ reason }}
{%- endif %}
{{ pad }}always_ff @(posedge clk) begin
    {%- if let Ok(enable) = enable %}
{{ pad }}    if ({{ enable }}) begin
    {%- endif %}
    {%- for (target, value) in transfers %}
{{ pad }}    {% if enable.is_ok() %}    {% endif %}{{ target }} <= {{ value }};
    {%- endfor %}
    {%- if enable.is_ok() %}
{{ pad }}    end
    {%- endif %}
{{ pad }}end
{%- when Statement::Instance { module, name, parameters, connections } %}
{{ pad }}{{ module }}{% if !parameters.is_empty() %} #({% for (parameter, value) in parameters %}.{{ parameter }}({{ value }}){% if !loop.last %}, {% endif %}{% endfor %}){% endif %} {{ name }} (
    {%- for (port, value) in connections %}
{{ pad }}    .{{ port }}({{ value }}){% if !loop.last %},{% endif %}
    {%- endfor %}
{{ pad }});
{%- endmatch %}
{%- endfor %}
{%- if group.passes.is_some() %}
    end
{%- endif %}
{%- endfor %}
{%- endfor %}
{%- block after %}{% endblock %}
{%- let unread = body.wires.unread() %}
{%- if !unread.is_empty() %}

    // What nothing reads, gathered here so that lint tools know it is meant.
    logic unused;
{{ self::folded("    assign unused = &{", &unread.join(", ")) }}};
{%- endif %}

endmodule
