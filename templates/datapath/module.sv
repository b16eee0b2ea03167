{%- match role %}
{%- when Role::Lane -%}
// One lane of the unit {{ unit }}.
{%- when Role::Top { .. } -%}
// The arithmetic of the unit {{ unit }}. Lane 0 is bits 31:0, and `op` numbers the instructions from 0.
{%- endmatch %}
{%- if stalls %}
// The inputs must stand still from `start` until `result` is read, {{ latency - 1 }} clock edges later.
{%- else if latency > 1 %}
// `result` belongs to the inputs of {{ latency - 1 }} clock edge{{ (latency - 1)|pluralize }} earlier. A name that ends in _qN is N cycles old.
{%- else %}
// It is combinational: the unit's output register ends the only stage.
{%- endif %}

module {{ name }}
{%- if let Role::Top { lanes, .. } = role %} #(
    parameter int LANES = {{ lanes }}
){% endif %} (
{%- for (direction, port) in ports %}
    {{ direction }} logic {{ port }}{% if !loop.last %},{% endif %}
{%- endfor %}
);
{%- if let Role::Top { lanes, fixed: true } = role %}

    // The wiring holds for {{ lanes }} lanes only. No module has the name below, so any other count stops elaboration.
    if (LANES != {{ lanes }}) begin : g_lane_count
        wired_for_{{ lanes }}_lanes_run_misoforge_gen_again u_error ();
    end
{%- endif %}
{%- if !constants.is_empty() %}
{% for (constant, value) in constants %}
    localparam logic {{ constant }} = {{ value }};
{%- endfor %}
{%- endif %}
{%- for function in functions %}

    // {{ function.purpose }}
    function automatic logic [{{ function.width - 1 }}:0] {{ function.name }}(input logic [5:0] index);
        case (index)
        {%- for row in function.rows %}
            {{ row }}
        {%- endfor %}
        endcase
    endfunction
{%- endfor %}
{%- for block in blocks %}
{% if let Some(stage) = block.stage %}
    // ---------------------------------------------------------------- {% if stalls %}Cycle{% else %}Stage{% endif %} {{ stage + 1 }}
{%- endif %}
{%- for line in block.heading %}
    // {{ line }}
{%- endfor %}
{%- for declaration in block.aligned_declarations() %}
    logic {{ declaration }};
{%- endfor %}
{%- for statement in block.statements %}
{%- match statement %}
{%- when Statement::Assign { target, value } %}
    {{ block.assignment(target, value) }};
{%- when Statement::Case { selector, target, arms, by_default } %}
    always_comb begin
        unique case ({{ selector }})
        {%- for (labels, value) in arms %}
            {{ labels }} {{ target }} = {{ value }};{% if loop.last %}  // for {{ by_default }}{% endif %}
        {%- endfor %}
        endcase
    end
{%- when Statement::Registers(transfers) %}
    always_ff @(posedge clk) begin
    {%- for (target, value) in transfers %}
        {{ target }} <= {{ value }};
    {%- endfor %}
    end
{%- when Statement::Counter { width, last } %}
    always_ff @(posedge clk or posedge reset) begin
        if (reset) cycle_q <= {{ width }}'d0;
        else if (start) cycle_q <= {{ width }}'d1;
        else if (cycle_q == {{ width }}'d{{ last }}) cycle_q <= {{ width }}'d0;
        else if (cycle_q != {{ width }}'d0) cycle_q <= cycle_q + {{ width }}'d1;
    end
{%- when Statement::Instance { module, name, parameters, connections } %}
    {{ module }} #({% for (parameter, value) in parameters %}.{{ parameter }}({{ value }}){% if !loop.last %}, {% endif %}{% endfor %}) {{ name }} (
    {%- for (port, value) in connections %}
        .{{ port }}({{ value }}){% if !loop.last %},{% endif %}
    {%- endfor %}
    );
{%- when Statement::Lanes { module, connections } %}
    for (genvar i = 0; i < LANES; i++) begin : g_lane
        {{ module }} u_lane (
        {%- for (port, value) in connections %}
            .{{ port }}({{ value }}){% if !loop.last %},{% endif %}
        {%- endfor %}
        );
    end
{%- when Statement::Results { first, others } %}
    assign result[31:0] = {{ first }};
    for (genvar i = 1; i < LANES; i++) begin : g_result
        assign result[32*i +: 32] = {{ others }};
    end
{%- endmatch %}
{%- endfor %}
{%- endfor %}
{%- if let Some(unused) = unused %}

    // Bits that no instruction needs, named so that lint tools know it.
    logic unused;
    assign unused = &{{ unused }};
{%- endif %}

endmodule
