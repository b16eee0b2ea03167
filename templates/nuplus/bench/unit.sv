{% block top -%}
// Gives {{ unit.names.module }} plain words for ports, for the unit bench and for the link from the core bench.
{%- for header in design.core.defines.headers %}
`include "{{ header }}"
{%- endfor %}
`include "ports.svh"

module misoforge_unit_top (
    input                    clk,
    input  misoforge_ports_t inputs,
    output misoforge_ports_t outputs
);

    instruction_decoded_t offered, finished;
    hw_lane_mask_t        finished_mask;
    thread_mask_t         stop;
    logic                 valid;
    logic [511:0]         result;

    // The bits of `fields` are named in src/cores/nuplus/bench/unit_bench.rs.
    always_comb begin
        offered = instruction_decoded_t'(inputs.instruction);
        if (inputs.fields[31]) begin
            offered.pc                       = inputs.tag;
            offered.is_valid                 = 1'b1;
            offered.op_code                  = inputs.fields[7:0];
            offered.thread_id                = thread_id_t'(inputs.fields[15:8]);
            offered.destination              = inputs.fields[21:16];
            offered.is_destination_vectorial = inputs.fields[22];
            offered.is_source0_vectorial     = inputs.fields[23];
            offered.is_source1_vectorial     = inputs.fields[24];
            offered.is_source1_immediate     = inputs.fields[25];
            offered.has_destination          = inputs.fields[26];
            offered.pipe_sel                 = {{ unit.names.pipe }};
{%- if let Some(staging) = design.staging %}
            if (inputs.fields[28]) offered.pipe_sel = {{ staging.pipe }};
{%- endif %}
            if (inputs.fields[27]) offered.pipe_sel = PIPE_INT;
        end
    end

    {% let input = self.inputs() -%}
    {% let output = self.outputs() -%}
    {{ unit.names.module }} unit (
        .{{ input[0] }}(clk),
        .{{ input[1] }}(inputs.reset_or_stop[0]),
        .{{ input[2] }}(inputs.valid[0]),
        .{{ input[3] }}(offered),
        .{{ input[4] }}(inputs.a_or_result),
        .{{ input[5] }}(inputs.b),
        .{{ input[6] }}(hw_lane_mask_t'(inputs.mask)),
{%- if unit.datapath.stalls %}
        .{{ output[4] }}(stop),
{%- endif %}
        .{{ output[0] }}(valid),
        .{{ output[1] }}(finished),
        .{{ output[2] }}(result),
        .{{ output[3] }}(finished_mask)
    );
{%- if !unit.datapath.stalls %}

    assign stop = '0;
{%- endif %}

    always_comb begin
        outputs               = '0;
        outputs.valid         = 32'(valid);
        outputs.reset_or_stop = 32'(stop);
        outputs.mask          = 32'(finished_mask);
        outputs.tag           = finished.pc;
        outputs.instruction   = 256'(finished);
        outputs.a_or_result   = result;
        outputs.fields        = {
            4'b1000,
            finished.pipe_sel != {{ unit.names.pipe }},
            finished.has_destination,
            finished.is_source1_immediate,
            finished.is_source1_vectorial,
            finished.is_source0_vectorial,
            finished.is_destination_vectorial,
            finished.destination,
            8'(finished.thread_id),
            8'(finished.op_code)
        };
    end

endmodule
{% endblock %}

{% block link -%}
    // The body of {{ unit.names.module }} in the core bench. The unit itself is a model of its own,
    // which these calls reach: see testbench/nuplus/harness/unit_bench.cpp.
    import "DPI-C" function chandle misoforge_unit_open(input string name);
    import "DPI-C" function void misoforge_unit_settle(
        input chandle unit, input int edges, input misoforge_ports_t inputs, output misoforge_ports_t outputs);
    import "DPI-C" function int misoforge_unit_clock(input chandle unit);

    chandle misoforge_unit = misoforge_unit_open("{{ self.model() }}");
    int misoforge_edges;
    misoforge_ports_t misoforge_in, misoforge_out;

    {% let input = self.inputs() -%}
    {% let output = self.outputs() -%}
    assign misoforge_in = '{
        reset_or_stop: 32'({{ input[1] }}),
        valid: 32'({{ input[2] }}),
        instruction: 256'({{ input[3] }}),
        a_or_result: {{ input[4] }},
        b: {{ input[5] }},
        mask: 32'({{ input[6] }}),
        default: '0
    };

    // The count of edges makes the outputs follow the clock as well as the inputs.
    always_comb misoforge_unit_settle(misoforge_unit, misoforge_edges, misoforge_in, misoforge_out);
    always_ff @(posedge {{ input[0] }}) misoforge_edges <= misoforge_unit_clock(misoforge_unit);

    assign {{ output[0] }} = misoforge_out.valid[0];
    assign {{ output[1] }} = instruction_decoded_t'(misoforge_out.instruction);
    assign {{ output[2] }} = misoforge_out.a_or_result;
    assign {{ output[3] }} = hw_lane_mask_t'(misoforge_out.mask);
{%- if unit.datapath.stalls %}
    assign {{ output[4] }} = thread_mask_t'(misoforge_out.reset_or_stop);
{%- endif %}
{% endblock %}
