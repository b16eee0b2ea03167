// The {{ unit.name }} unit: {% if built.datapath.stalls %}one instruction at a time, each done {{ built.latency }} cycles after it reaches an idle unit
{%- else %}one instruction a cycle, each done {{ built.latency }} cycle{% if built.latency > 1 %}s{% endif %} later{% endif %}.
// Its arithmetic is in {{ names.datapath }}.
{%- let states = unit.states() %}
{% for header in design.core.defines.headers %}
`include "{{ header }}"
{%- endfor %}

module {{ names.module }} (
{%- for port in self.ports() %}
    {{ port }}{% if !loop.last %},{% endif %}
{%- endfor %}
);

    localparam int SCALAR_BITS = 32;
    localparam int VECTOR_BITS = `HW_LANE * SCALAR_BITS;

    {%- let unit = self.unit %}{% include "common/datapath/op_enum.sv" %}

    // A form has a letter for the destination, then one for each source: S for a scalar, V for a vector
    {%- if self.has_immediate() %}, I for an immediate{% endif %}.
{%- if !states.is_empty() %}
    // Where no register is written, the first letter tells a vector operation from a scalar one.
{%- endif %}
{%- for (name, flags) in self.all_forms() %}
    localparam logic [{{ flags.len() - 1 }}:0] {{ "{:8}"|format(name) }} = {{ flags.len() }}'b{{ flags }};
{%- endfor %}

    // What follows an instruction through the unit.
    typedef struct packed {
        instruction_decoded_t instruction;
        hw_lane_mask_t        mask;
        logic                 built;  // whether this unit has the opcode in this form
{%- for state in states.iter() %}
        logic                 writes_{{ state.name() }};
{%- endfor %}
    } tag_t;

    // ---- Decode

    alu_op_t    opcode;
    logic [2:0] form;
    logic       accept;
    op_e        op;
    logic       built;
{%- for state in states.iter() %}
    logic       writes_{{ state.name() }};
{%- endfor %}
    tag_t       tag;

    assign opcode = opf_inst_scheduled.op_code.alu_opcode;
    assign form = {
        opf_inst_scheduled.is_destination_vectorial,
        opf_inst_scheduled.is_source0_vectorial,
        opf_inst_scheduled.is_source1_vectorial
    };
    assign accept = opf_valid && opf_inst_scheduled.pipe_sel == {{ names.pipe }}
    {%- if let Some(staging) = design.staging %}{% if staging.pipe == names.pipe %} && opcode != {{ staging.label }}{% endif %}{% endif %};

    always_comb begin
        op    = {{ crate::rtl::op_label(unit.instructions[0]) }};
        built = 1'b0;
        unique case (opcode)
{%- for instruction in unit.instructions %}
    {%- for line in crate::rtl::opcode_comment(instruction) %}
            // {{ line }}
    {%- endfor %}
            {{ design.label(instruction) }}: begin
                op    = {{ crate::rtl::op_label(instruction) }};
                built = {% for (name, flags) in self.forms(instruction) %}form{% if flags.len() == 2 %}[2:1]{% else if flags.len() == 1 %}[2]{% endif %} == {{ name }}{% if !loop.last %} || {% endif %}{% endfor %};
            end
{%- endfor %}
            default: ;
        endcase
    end

{% for state in states.iter() %}    assign writes_{{ state.name() }} = {{ self.writes(state) }};
{% endfor %}    assign tag = {opf_inst_scheduled, opf_hw_lane_mask, built{% for state in states.iter() %}, writes_{{ state.name() }}{% endfor %}};

    // ---- Operands

    logic [VECTOR_BITS-1:0] a, b;

    assign a = {{ design.core.top.unit_inputs[4].0 }};
    assign b = {{ design.core.top.unit_inputs[5].0 }};
{%- if let Some(staging) = design.staging %}
{%- for (input, source, bits) in self.staged_inputs() %}
{%- if loop.first %}

    // The staging instruction leaves the further inputs here, for each thread apart.
    logic stage;

    assign stage = opf_valid && opf_inst_scheduled.pipe_sel == {{ staging.pipe }} && opcode == {{ staging.label }};
{%- endif %}

    logic [{{ bits }}-1:0] {{ input }};

    {{ STAGING }} #(
        .THREADS(`THREAD_NUMB),
        .WIDTH  ({{ bits }})
    ) u_staging_{{ input }} (
        .clk     (clk),
        .thread  (opf_inst_scheduled.thread_id),
        .write   (stage),
        .value_i ({{ source }}[{{ bits }}-1:0]),
        .value_o ({{ input }})
    );
{%- endfor %}
{%- endif %}
{% if built.datapath.stalls %}
    // ---- Queue: it holds the oldest instruction still until the datapath has finished it

    typedef struct packed {
        tag_t tag;
        op_e op;
{%- for (input, bits) in self.inputs() %}
        logic [{{ bits }}-1:0] {{ input }};
{%- endfor %}
    } job_t;

    job_t job;
    logic busy, start, finish;
    tag_t finished;

    {{ QUEUE }} #(
        .WIDTH ($bits(job_t)),
        .CYCLES({{ built.datapath.latency }})
    ) u_queue (
        .clk    (clk),
        .reset  (reset),
        .push   (accept),
        .job_i  ({tag, op{% for (input, bits) in self.inputs() %}, {{ input }}[{{ bits }}-1:0]{% endfor %}}),
        .job_o  (job),
        .busy   (busy),
        .start  (start),
        .finish (finish)
    );

    assign finished = job.tag;
    assign {{ names.stem }}_stop = {`THREAD_NUMB{busy}};
{%- if !self.unstored().is_empty() %}

    // Bits that no instruction needs, named so that lint tools know it.
    logic unused;
    assign unused = &{ {{- self.unstored().join(", ") -}} };
{%- endif %}
{%- else %}
    // ---- Timing

    logic finish;
    tag_t finished;
{% if built.latency == 1 %}
    assign finish = accept;
    assign finished = tag;
{%- else %}
{%- if self.delays().len() > 1 %}
    logic update;
    tag_t updating;
{% endif %}
{%- for (instance, cycles, from, to) in self.delays() %}
{%- if !loop.first %}
{% endif %}
    {{ DELAY }} #(
        .WIDTH ($bits(tag_t)),
        .CYCLES({{ cycles }})
    ) {{ instance }} (
        .clk     (clk),
        .reset   (reset),
        .valid_i ({{ from.0 }}),
        .value_i ({{ from.1 }}),
        .valid_o ({{ to.0 }}),
        .value_o ({{ to.1 }})
    );
{%- endfor %}
{%- endif %}
{%- endif %}
{%- if !states.is_empty() %}
{%- let (valid, tag) = self.state_stage() %}
{%- let in_lanes = unit.has_state_in_lanes() %}

    // ---- State: an instruction reads it and writes it in one cycle, so the next one sees the new value
{%- if in_lanes %}

    // A vector form updates the lanes under its mask, and a scalar form lane 0.
    logic [`HW_LANE-1:0] updated_lanes;

    assign updated_lanes = {{ tag }}.instruction.is_destination_vectorial ? {{ tag }}.mask : `HW_LANE'(1);
{%- endif %}
{%- for state in states.iter() %}
{%- let (now, next) = crate::rtl::state_ports(**state) %}
{%- let width = state.width() %}

    logic [`HW_LANE*{{ width }}-1:0] {{ now }}, {{ next }};

    {{ STATE }} #(
        .THREADS(`THREAD_NUMB),
        .LANES  ({{ self.state_lanes() }}),
        .WIDTH  ({{ width }}),
        .INITIAL({{ width }}'h{{ "{:x}"|format(state.initial()) }})
    ) u_{{ now }} (
        .clk     (clk),
        .reset   (reset),
        .thread  ({{ tag }}.instruction.thread_id),
{%- if in_lanes %}
        .write   ({{ valid }} && {{ tag }}.writes_{{ state.name() }} ? updated_lanes : '0),
        .value_i ({{ next }}),
        .value_o ({{ now }})
    );
{%- else %}
        .write   ({{ valid }} && {{ tag }}.writes_{{ state.name() }}),
        .value_i ({{ next }}[{{ width - 1 }}:0]),
        .value_o ({{ now }}[{{ width - 1 }}:0])
    );

    // Only lane 0 has state.
    logic unused_{{ next }};
    assign {{ now }}[`HW_LANE*{{ width }}-1:{{ width }}] = '0;
    assign unused_{{ next }} = &{{ next }}[`HW_LANE*{{ width }}-1:{{ width }}];
{%- endif %}
{%- endfor %}
{%- endif %}

    // ---- Arithmetic

    logic [VECTOR_BITS-1:0] computed;

    {{ names.datapath }} #(
        .LANES(`HW_LANE)
    ) u_datapath (
        .clk    (clk),
        .reset  (reset),
{%- if built.datapath.stalls %}
        .start  (start),
        .op     (job.op),
        .mask   (job.tag.mask),
{%- else %}
        .start  (accept),
        .op     (op),
        .mask   (opf_hw_lane_mask),
{%- endif %}
{%- for (port, value) in self.datapath_operands() %}
        .{{ port }}      ({{ value }}),
{%- endfor %}
{%- for state in states.iter() %}
{%- let (now, next) = crate::rtl::state_ports(**state) %}
        .{{ now }} ({{ now }}),
        .{{ next }}  ({{ next }}),
{%- endfor %}
        .result (computed)
    );

    // ---- Outputs

    always_ff @(posedge clk, posedge reset)
        if (reset) {{ names.stem }}_valid <= 1'b0;
        else {{ names.stem }}_valid <= finish;

    always_ff @(posedge clk)
        if (finish) begin
            {{ names.stem }}_inst_scheduled <= finished.instruction;
            {{ names.stem }}_hw_lane_mask   <= finished.mask;
        end

    // A form that is not built gives 0. As a synchronous reset, that takes no LUTs. It may also clear the
    // result in an idle cycle, which does no harm: the core reads it only while {{ names.stem }}_valid is set.
    always_ff @(posedge clk)
        if (!finished.built) {{ names.stem }}_result <= '0;
        else if (finish) {{ names.stem }}_result <= computed;

`ifndef SYNTHESIS
    always @(posedge clk)
        if (accept && !built)
            $error("{{ names.module }}: opcode %0d is not built in form %b, at PC %h", opcode, form, opf_inst_scheduled.pc);
`endif

endmodule
