// A coprocessor on the CORE-V extension interface, with the operands in the cycle of the issue.
// Cores differ in the types of that interface, so each field is a port.
// An instruction reaches the unit only when it is committed, so one that is killed leaves no trace.
{%- if self.has_third() %}
// The core must give three operands: X_NUM_RS = 3.
{%- endif %}
module misoforge_xif #(
    parameter int X_ID_WIDTH = 4
) (
    input  logic                  clk_i,
    input  logic                  rst_ni,

    input  logic                  issue_valid_i,
    output logic                  issue_ready_o,
    input  logic [31:0]           issue_instr_i,
    input  logic [X_ID_WIDTH-1:0] issue_id_i,
    output logic                  issue_accept_o,
    output logic                  issue_writeback_o,
    output logic [2:0]            issue_register_read_o,

    input  logic [95:0]           register_rs_i,  // rs3, rs2 and rs1
    input  logic [2:0]            register_rs_valid_i,

    input  logic                  commit_valid_i,
    input  logic [X_ID_WIDTH-1:0] commit_id_i,
    input  logic                  commit_kill_i,

    output logic                  result_valid_o,
    input  logic                  result_ready_i,
    output logic [X_ID_WIDTH-1:0] result_id_o,
    output logic [31:0]           result_data_o,
    output logic [4:0]            result_rd_o,
    output logic                  result_we_o
);

    logic        acts, acts_q;
    logic [5:0]  opcode, opcode_q;
    logic [31:0] a, a_q, b, b_q{% if self.has_third() %}, c, c_q{% else %}, unused{% endif %};

    assign a = register_rs_i[31:0];
    assign {% if self.has_third() %}c{% else %}unused{% endif %} = register_rs_i[95:64];

    misoforge_decoder u_decoder (
        .word   (issue_instr_i),
        .rs2    (register_rs_i[63:32]),
        .known  (issue_accept_o),
        .acts   (acts),
        .writes (issue_writeback_o),
        .reads  (issue_register_read_o),
        .opcode (opcode),
        .b      (b)
    );

    // `waiting_q` is set from an instruction's issue until its commit or kill. No other word is taken
    // before its result leaves, so the unit is always ready for the commit.
    logic unit_ready, taken, decided, waiting_q;

    assign issue_ready_o = unit_ready && !waiting_q && (issue_register_read_o & ~register_rs_valid_i) == 3'b000;
    assign taken = issue_valid_i && issue_ready_o && issue_accept_o;
    assign decided = commit_valid_i && (waiting_q ? commit_id_i == result_id_o : taken && commit_id_i == issue_id_i);

    always_ff @(posedge clk_i, negedge rst_ni)
        if (!rst_ni) waiting_q <= 1'b0;
        else waiting_q <= (taken || waiting_q) && !decided;

    always_ff @(posedge clk_i)
        if (taken) begin
            acts_q      <= acts;
            opcode_q    <= opcode;
            a_q         <= a;
            b_q         <= b;
{%- if self.has_third() %}
            c_q         <= c;
{%- endif %}
            result_id_o <= issue_id_i;
            result_rd_o <= issue_instr_i[11:7];
            result_we_o <= issue_writeback_o;
        end

    // An instruction that is committed in the cycle of its issue goes past the registers.
    misoforge_unit u_unit (
        .clk        (clk_i),
        .reset      (!rst_ni),
        .cmd_valid  (decided && !commit_kill_i),
        .cmd_ready  (unit_ready),
        .cmd_acts   (waiting_q ? acts_q : acts),
        .cmd_opcode (waiting_q ? opcode_q : opcode),
        .cmd_a      (waiting_q ? a_q : a),
        .cmd_b      (waiting_q ? b_q : b),
{%- if self.has_third() %}
        .cmd_c      (waiting_q ? c_q : c),
{%- endif %}
        .rsp_valid  (result_valid_o),
        .rsp_ready  (result_ready_i),
        .rsp_result (result_data_o)
    );

endmodule
