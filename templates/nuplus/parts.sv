// What stands around each datapath, part by part, so that each gets its own figures.
{%- for part in parts %}

module {{ part.module }} (
{%- if let Role::Decoder(arms) = part.role %}
    input  logic [{{ part.width - 1 }}:0] fetched, issued,
    input  logic [2:0] form, flags_i,
    input  logic [3:0] pipe_i, issued_pipe,
    input  logic valid,
    output logic [2:0] flags_o,
    output logic [3:0] pipe_o,
    output logic [{{ part.depth.next_power_of_two().ilog2().max(1) - 1 }}:0] op,
    output logic accept, built
);
    // Which label the unit's pipe has makes no difference to the size.
    localparam logic [3:0] PIPE = 4'd9;
    assign accept = valid && issued_pipe == PIPE;
    always_comb begin
        // The decode stage sends the instruction to the unit.
        {pipe_o, flags_o} = {pipe_i, flags_i};
        case (fetched)
{%- for arm in arms %}
            {{ arm.opcode }}: {pipe_o, flags_o} = {PIPE, 3'd0};
{%- endfor %}
            default: ;
        endcase
        // The unit chooses the operation, and checks the form.
        {op, built} = 0;
        case (issued)
{%- for arm in arms %}
            {{ arm.opcode }}: begin
                op = {{ loop.index0 }};
                built = {% for form in arm.forms %}form == {{ form }}{% if !loop.last %} || {% endif %}{% endfor %};
            end
{%- endfor %}
            default: ;
        endcase
    end
{%- else if let Role::Multiplexer { output_bits } = part.role %}
    input  logic selected,
    input  logic [{{ part.width - 1 }}:0] request,
    input  logic [{{ output_bits - 1 }}:0] others,
    output logic [{{ output_bits - 1 }}:0] chosen
);
    // One more input to writeback's choice among the pipes. The lanes that a result lacks are zero.
    assign chosen = selected ? {{ output_bits }}'(request) : others;
{%- else %}
    input  logic clk, reset, push, pop,
    input  logic [{{ part.depth.next_power_of_two().ilog2().max(1) - 1 }}:0] select,
    input  logic [{{ part.width - 1 }}:0] value_i,
    output logic [{{ part.width - 1 }}:0] value_o,
    output logic [2:0] flags
);
{%- match part.role %}
{%- when Role::Staging %}
    {{ crate::cores::nuplus::emit::unit::STAGING }} #(.THREADS({{ part.depth }}), .WIDTH({{ part.width }})) u_part (
        .clk(clk), .thread(select), .write(push), .value_i(value_i), .value_o(value_o));
{%- when Role::State { lanes } %}
    // All registers as one. Any signals will do as the lanes' enables, if they differ.
    logic [{{ lanes - 1 }}:0] write;
    assign write = push ? value_i[{{ lanes - 1 }}:0] : '0;
    {{ crate::cores::nuplus::emit::unit::STATE }} #(.THREADS({{ part.depth }}), .LANES({{ lanes }}), .WIDTH({{ part.width / lanes }})) u_part (
        .clk(clk), .reset(reset), .thread(select), .write(write), .value_i(value_i), .value_o(value_o));
{%- when Role::Queue %}
    {{ crate::cores::nuplus::emit::unit::QUEUE }} #(.WIDTH({{ part.width }}), .CYCLES({{ part.depth }})) u_part (
        .clk(clk), .reset(reset), .push(push), .job_i(value_i), .job_o(value_o),
        .busy(flags[0]), .start(flags[1]), .finish(flags[2]));
{%- when Role::Delay %}
    {{ crate::cores::nuplus::emit::unit::DELAY }} #(.WIDTH({{ part.width }}), .CYCLES({{ part.depth }})) u_part (
        .clk(clk), .reset(reset), .valid_i(push), .value_i(value_i), .valid_o(flags[0]), .value_o(value_o));
{%- when Role::Output %}
    always_ff @(posedge clk) value_o <= value_i;
{%- when Role::Fifo %}
    // The FIFO is the core's own module; this one has its size.
    (* ram_style = "distributed" *) logic [{{ part.width - 1 }}:0] entries[{{ part.depth }}];
    logic [$clog2({{ part.depth }})-1:0] head, tail;
    logic [$clog2({{ part.depth }}):0] count;
    assign value_o = entries[head];
    assign flags = {1'b0, count == 0, count >= {{ part.depth / 2 }}};
    always_ff @(posedge clk) if (push) entries[tail] <= value_i;
    always_ff @(posedge clk, posedge reset)
        if (reset) {head, tail, count} <= 0;
        else begin
            head  <= head + pop;
            tail  <= tail + push;
            count <= count + push - pop;
        end
{%- else %}
{%- endmatch %}
{%- endif %}
endmodule
{%- endfor %}
