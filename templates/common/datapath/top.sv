{% extends "common/datapath/module.sv" %}

{% block header -%}
{%- let edges = body.circuit.latency - 1 -%}
// The arithmetic of the unit {{ body.circuit.unit.name }}.
// Lane 0 is bits 31:0{% if body.circuit.unit.instructions.len() > 1 %}, and `op` numbers the instructions from 0{% endif %}.
{%- if body.circuit.stalls %}
// The inputs must stand still from `start` until `result` is read, {{ edges }} clock edges later.
{%- else if edges > 0 %}
// {% if self.has_enables() %}`start` marks an instruction's inputs, and `result` follows them{% else %}`result` follows the inputs{% endif %} by {{ edges }} clock edge{{ edges|pluralize }}.
{%- else %}
// It is combinational: the unit's output register ends the only stage.
{%- endif %}
{%- if !states.is_empty() %}
{%- let stage = body.circuit.state_stage() %}
// The unit holds the state. `state_X` is the register X as the instruction finds it, and `next_X` is what it leaves there,
// if it writes X.
{%- if body.circuit.stalls %} The first counts as an input, and the second comes with `result`.
{%- else if stage > 0 %} Both belong to the cycle {{ stage }} clock edge{{ stage|pluralize }} after the inputs.
{%- else if edges > 0 %} Both belong to the cycle of the inputs.
{%- endif %}
{%- endif %}
{%- endblock %}

{% block ports -%}
{%- let lanes = body.circuit.hardware.lanes -%}
module {{ body.circuit.stem }}_datapath #(
    parameter int LANES = {{ lanes }}
) (
{%- let unit = body.circuit.unit %}{% include "common/datapath/ports.sv" %}
);
{%- if self.is_fixed() %}

    // The wiring holds for {{ lanes }} lanes only. Any other count asks for a missing module, which stops elaboration.
    if (LANES != {{ lanes }}) begin : g_lane_count
        wired_for_{{ lanes }}_lanes_run_misoforge_gen_again u_error ();
    end
{%- endif %}
{%- endblock %}

{% block before %}
{%- let (valid_delay, op_delay) = self.delays() %}
{%- for (purpose, declaration, entries) in lane_tables %}

    // For each lane, from the last down to lane 0: {{ purpose }}
    localparam logic {{ declaration }} = {
{{ self::folded("        ", entries) }}
    };
{%- endfor %}
{%- if valid_delay > 0 %}

    // valid_qN is set while stage N + 1 holds an instruction.
{%- for stage in 1..=valid_delay %}
    logic valid_q{{ stage }};
{%- endfor %}
    always_ff @(posedge clk, posedge reset) begin
        if (reset) begin
        {%- for stage in 1..=valid_delay %}
            valid_q{{ stage }} <= 1'b0;
        {%- endfor %}
        end else begin
        {%- for stage in 1..=valid_delay %}
            valid_q{{ stage }} <= {{ Control::Valid(stage - 1).name() }};
        {%- endfor %}
        end
    end
{%- endif %}
{%- if op_delay > 0 %}

    // `op` follows its instruction down the pipeline.
{%- for stage in 1..=op_delay %}
    logic [{{ crate::rtl::op_bits(body.circuit.unit) - 1 }}:0] op_q{{ stage }};
{%- endfor %}
    always_ff @(posedge clk) begin
    {%- for stage in 1..=op_delay %}
        if ({{ Control::Valid(stage - 1).name() }}) op_q{{ stage }} <= {{ Control::Op(stage - 1).name() }};
    {%- endfor %}
    end
{%- endif %}
{%- if let Some((last, width)) = self.last_cycle() %}

    // Counts the cycles since `start`, to time the division. It rests at zero.
    logic [{{ width - 1 }}:0] cycle_q;
    always_ff @(posedge clk, posedge reset) begin
        if (reset) cycle_q <= {{ width }}'d0;
        else if (start) cycle_q <= {{ width }}'d1;
        else if (cycle_q == {{ width }}'d{{ last }}) cycle_q <= {{ width }}'d0;
        else if (cycle_q != {{ width }}'d0) cycle_q <= cycle_q + {{ width }}'d1;
    end
{%- for (first, end) in body.circuit.timings() %}
{%- let load = Control::Load(*loop.index0).name() %}
{%- let run = Control::Run(*loop.index0).name() %}

    logic {{ load }}, {{ run }};
    assign {{ load }} = {% if first == 0 %}start{% else %}cycle_q == {{ width }}'d{{ first }}{% endif %};
    assign {{ run }}  = cycle_q > {{ width }}'d{{ first }}{% if end != *last %} && cycle_q <= {{ width }}'d{{ end }}{% endif %};
{%- endfor %}
{%- endif %}
{%- if let Some(lane) = lane %}

    // The lanes
{%- if let Some(block) = body.blocks.first() %}{% if block.stage > Some(0) && !body.circuit.stalls %}, whose logic begins in stage 1{% endif %}{% endif %}
{%- for wire in self.lane_arrays() %}
    logic {{ wire.bounds() }} {{ wire.name }}[LANES];
{%- endfor %}
    for (genvar i = 0; i < LANES; i++) begin : g_lane
        {{ body.circuit.stem }}_lane u_lane (
        {%- for (port, value) in lane.connections() %}
            .{{ port }}({{ value }}){% if !loop.last %},{% endif %}
        {%- endfor %}
        );
    end
{%- endif %}
{%- endblock %}

{% block after %}
{%- for port in ports %}
{%- if let Some(first) = port.first %}

    // A scalar {% if loop.first %}result{% else %}instruction's state{% endif %} is in lane 0.
{{ self::folded(&format!("    assign {}[{}:0] = ", port.name, port.width - 1), first) }};
    for (genvar i = 1; i < LANES; i++) begin : g_{{ port.name }}
        assign {{ port.name }}[{{ port.width }}*i +: {{ port.width }}] = {% if let Some(lanes) = port.lanes %}{{ lanes }}{% else %}{{ port.width }}'d0{% endif %};
    end
{%- else if !port.in_lanes %}

    assign {{ port.name }} = '0;  // No instruction gives one.
{%- endif %}
{%- endfor %}
{%- endblock %}
