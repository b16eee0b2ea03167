{#- One block for each place in the core that gets text. Lists grow at their tails, by lines that
    start with a comma, so that no stock line changes. -#}
{% block pipes %}
{%- for built in design.units %}
, {{ built.names.pipe }}
{%- endfor %}
{% endblock %}

{% block opcodes %}
{%- for (label, opcode) in design.new_labels() %}
, {{ label }} = {{ design.core.defines.opcode_bits }}'d{{ opcode }}
{%- endfor %}
{% endblock %}

{% block decode %}
{%- let decoded = design.core.decode.decoded %}
{%- for route in self.routes() %}
{%- if loop.first %}
// Last in the arm, so that it overrides the choice of pipe above.
case ({{ decoded }}.op_code.alu_opcode)
{%- endif %}
    {{ route.labels|join(", ") }}: begin
        {{ decoded }}.pipe_sel = {{ route.pipe }};
{%- for field in route.cleared %}
        {{ decoded }}.{{ field }} = 1'b0;
{%- endfor %}
    end
{%- if loop.last %}
    default: ;
endcase
{%- endif %}
{%- endfor %}
{% endblock %}

{% block writeback_ports %}
{%- for built in design.units %}
{%- for (port, port_type) in built.names.results(design.core) %}
, input {{ port_type }} {{ port }}
{%- endfor %}
{%- endfor %}
{% endblock %}

{% block writeback_requests %}
{%- let writeback = design.core.writeback %}
{%- for built in design.units %}
{%- let pipe = built.names.pipe %}
{%- let stem = built.names.stem %}
localparam int {{ pipe }}_ID = `NUM_EX_PIPE - {{ design.units.len() - loop.index0 }};

// When a FIFO reaches its threshold and stops issue, {{ built.results_in_flight() }} more results can be on their way to this one.
localparam int {{ pipe }}_FIFO_SIZE = 2 ** $clog2(({{ self.for_pipe(writeback.fifo_threshold, pipe) }}) + {{ built.results_in_flight() }});
{% for (field, source) in writeback.request_fields %}
assign input_wb_request[{{ pipe }}_ID].{{ field }} = {% match source %}
{%- when FieldSource::Valid %}{{ stem }}_valid
{%- when FieldSource::Result %}{{ stem }}_result
{%- when FieldSource::Mask %}{{ stem }}_hw_lane_mask
{%- when FieldSource::Decoded %}{{ stem }}_inst_scheduled.{{ field }}
{%- when FieldSource::Constant(value) %}{{ value }}
{%- endmatch %};
{%- endfor %}

`ifndef SYNTHESIS
int {{ stem }}_results_waiting;
always @(posedge clk, posedge reset)
    if (reset) {{ stem }}_results_waiting <= 0;
    else begin
        {{ stem }}_results_waiting <= {{ stem }}_results_waiting + 32'({{ stem }}_valid) - 32'({{ self.for_pipe(writeback.fifo_dequeue, pipe) }});
        if ({{ stem }}_valid && {{ stem }}_results_waiting == {{ pipe }}_FIFO_SIZE)
            $error("%m: a result of {{ built.names.module }} met a full FIFO, and is lost");
    end
`endif
{% endfor %}
{% endblock %}

{% block fifo_size %}
{% for built in design.units %}{{ design.core.writeback.fifo_index }} == {{ built.names.pipe }}_ID ? {{ built.names.pipe }}_FIFO_SIZE :{% if !loop.last %} {% endif %}{% endfor %}
{% endblock %}

{% block result_labels %}
{%- for built in design.units %}
{{ built.names.pipe }},
{%- endfor %}
{% endblock %}

{% block wires %}
{%- for built in design.units %}
{%- for (wire, wire_type) in built.outputs(design.core) %}
{{ wire_type }} {{ wire }};
{%- endfor %}
{%- endfor %}
{% endblock %}

{% block instances %}
{%- for built in design.units %}
{{ built.names.module }} u_{{ built.names.module }} (
{%- for (port, signal) in design.core.top.unit_inputs %}
    .{{ port }}({{ signal }}),
{%- endfor %}
{%- for (port, _) in built.outputs(design.core) %}
    .{{ port }}({{ port }}){% if !loop.last %},{% endif %}
{%- endfor %}
);
{% endfor %}
{% endblock %}

{% block writeback_connections %}
{%- for built in design.units %}
{%- for (port, _) in built.names.results(design.core) %}
, .{{ port }}({{ port }})
{%- endfor %}
{%- endfor %}
{% endblock %}

{% block buffer_ports %}
{%- for names in self.stalling() %}
, input thread_mask_t {{ names.stem }}_stop
{%- endfor %}
{% endblock %}

{% block buffer_connections %}
{%- for names in self.stalling() %}
, .{{ names.stem }}_stop({{ names.stem }}_stop)
{%- endfor %}
{% endblock %}

{% block buffer_gate %}
{% for names in self.stalling() %}{{ names.stem }}_stop[{{ thread }}] && ib_instructions[{{ thread }}].pipe_sel == {{ names.pipe }}{% if loop.last %} ? 1'b0 :{% else %} || {% endif %}{% endfor %}
{% endblock %}

{% block rollback %}
bc_rollback_enable && bc_rollback_thread_id == {{ thread }} ? scoreboard_set_issue | scoreboard_set_issue_t0 :
{% endblock %}

{% block signature %}
32'h{{ "{:08x}"|format(design.extension.signature()) }} |
{% endblock %}
