// The core, with the bench's ports. An input that is not named here is 0.
`include "link.svh"

module misoforge_core_bench (
    input  logic               clk,
    input  misoforge_inputs_t  inputs,
    output misoforge_outputs_t outputs
);
    localparam logic [31:0] BOOT = 32'h{{ "{:x}"|format(MEMORY) }}, VECTORS = 32'h{{ "{:x}"|format(VECTORS) }};

    misoforge_inputs_t given;
{%- if kind == Kind::Cv32e40x %}
    // Only a part of this core is evaluated again when an input changes, but all of it for a register.
    always_ff @(posedge inputs.round[0], negedge inputs.round[0]) given <= inputs;
{%- else %}
    assign given = inputs;
{%- endif %}

    wire misoforge_response_t response = given.response;
    wire reset = given.reset[0], interrupt = given.interrupt[0];

    logic        valid, commit_valid, commit_kill, result_ready, halted;
    logic [2:0]  rs_valid;
    logic [3:0]  id, commit_id;
    logic [31:0] word, rs1, rs2, rs3;
    // Side 0 of the memory gives instructions, and side 1 takes all else.
    logic        fetches, accesses, writes;
    logic [3:0]  strobes;
    logic [31:0] fetch_address, address, data;

    assign outputs = {
        32'(halted), writes ? 32'(strobes) : 32'd0, data, address, 32'(accesses), 64'd0, fetch_address, 32'(fetches),
        32'(result_ready), 32'(commit_kill), 32'(commit_id), 32'(commit_valid), 32'(rs_valid), rs3, rs2, rs1, 32'(id), word, 32'(valid), 32'd0
    };
{% if kind.interface() == Interface::CvXIf %}
    // On OBI, the data follows the grant by a cycle.
    logic        fetched_q, accessed_q;
    logic [31:0] instruction_q, read_q;

    always_ff @(posedge clk) begin
        fetched_q     <= !reset && fetches && given.go0[0];
        accessed_q    <= !reset && accesses && given.go1[0];
        instruction_q <= given.read0;
        read_q        <= given.read1;
    end

    assign halted = 1'b0;
{%- else %}
    assign {commit_valid, commit_kill, rs_valid, id, commit_id, rs3} = '0;
{%- endif %}
{% match kind %}
{%- when Kind::PicoRv32 %}
    assign {fetches, fetch_address, result_ready} = '0;
    assign writes = 1'b1;

    {{ module }} #(
        .ENABLE_PCPI(1), .ENABLE_FAST_MUL(1), .ENABLE_DIV(1), .BARREL_SHIFTER(1),
        .ENABLE_IRQ(1), .LATCHED_IRQ(32'd0), .PROGADDR_RESET(BOOT), .PROGADDR_IRQ(VECTORS)
    ) core (
        .clk, .resetn(!reset), .trap(halted), .irq({28'd0, interrupt, 3'd0}),
        .mem_valid(accesses), .mem_ready(accesses && given.go1[0]), .mem_addr(address),
        .mem_wdata(data), .mem_wstrb(strobes), .mem_rdata(given.read1),
        .pcpi_valid(valid), .pcpi_insn(word), .pcpi_rs1(rs1), .pcpi_rs2(rs2),
        .pcpi_wr(response.we[0]), .pcpi_rd(response.data), .pcpi_wait(response.waits[0]), .pcpi_ready(response.result_valid[0])
    );
{%- when Kind::VexRiscv %}
    logic [9:0] function_id;
    logic [1:0] cycle, strobe;

    assign word = {function_id[9:3], 10'd0, function_id[2:0], 12'h00b};
    assign {accesses, fetches} = cycle & strobe;
    assign {halted, fetch_address[1:0], address[1:0]} = '0;

    {{ module }} core (
        .clk, .reset, .externalResetVector(BOOT), .externalInterruptArray(32'(interrupt)),
        .iBusWishbone_CYC(cycle[0]), .iBusWishbone_STB(strobe[0]), .iBusWishbone_ACK(fetches && given.go0[0]),
        .iBusWishbone_ADR(fetch_address[31:2]), .iBusWishbone_DAT_MISO(given.read0),
        .dBusWishbone_CYC(cycle[1]), .dBusWishbone_STB(strobe[1]), .dBusWishbone_ACK(accesses && given.go1[0]),
        .dBusWishbone_ADR(address[31:2]), .dBusWishbone_DAT_MISO(given.read1),
        .dBusWishbone_WE(writes), .dBusWishbone_SEL(strobes), .dBusWishbone_DAT_MOSI(data),
        .CfuPlugin_bus_cmd_valid(valid), .CfuPlugin_bus_cmd_ready(response.ready[0]),
        .CfuPlugin_bus_cmd_payload_function_id(function_id),
        .CfuPlugin_bus_cmd_payload_inputs_0(rs1), .CfuPlugin_bus_cmd_payload_inputs_1(rs2),
        .CfuPlugin_bus_rsp_valid(response.result_valid[0]), .CfuPlugin_bus_rsp_ready(result_ready),
        .CfuPlugin_bus_rsp_payload_outputs_0(response.data)
    );
{%- when Kind::Cve2 %}
    cve2_pkg::x_issue_req_t  issue;
    cve2_pkg::x_issue_resp_t verdict;
    cve2_pkg::x_register_t   registers;
    cve2_pkg::x_commit_t     commit;
    cve2_pkg::x_result_t     result;

    assign {word, id, rs3, rs2, rs1, rs_valid} = {issue.instr, issue.id, registers.rs, registers.rs_valid};
    assign {commit_id, commit_kill} = {commit.id, commit.commit_kill};
    assign verdict = '{accept: response.accept[0], writeback: response.writeback[0], register_read: response.reads[2:0]};
    assign result = '{hartid: '0, id: response.id[3:0], data: response.data, rd: response.rd[4:0], we: response.we[0]};

    {{ module }} #(.XInterface(1'b1)) core (
        {% include "riscv/bench/obi.sv" %}
        .irq_external_i(interrupt),
        .x_issue_valid_o(valid), .x_issue_ready_i(response.ready[0]), .x_issue_req_o(issue), .x_issue_resp_i(verdict),
        .x_register_o(registers), .x_commit_valid_o(commit_valid), .x_commit_o(commit),
        .x_result_valid_i(response.result_valid[0]), .x_result_ready_o(result_ready), .x_result_i(result)
    );
{%- when Kind::Cv32e40x %}
    {{ bundle }} #(.X_NUM_RS(3)) xif ();

    assign {valid, word, id} = {xif.issue_valid, xif.issue_req.instr, xif.issue_req.id};
    assign {rs3, rs2, rs1, rs_valid} = {xif.issue_req.rs, xif.issue_req.rs_valid};
    assign {commit_valid, commit_id, commit_kill} = {xif.commit_valid, xif.commit.id, xif.commit.commit_kill};
    assign result_ready = xif.result_ready;
    assign xif.issue_ready = response.ready[0];
    assign xif.issue_resp = '{accept: response.accept[0], writeback: response.writeback[0], default: '0};
    assign xif.result_valid = response.result_valid[0];
    assign xif.result = '{id: response.id[3:0], data: response.data, rd: response.rd[4:0], we: response.we[0], default: '0};
    assign xif.compressed_ready = 1'b1;
    assign {xif.compressed_resp, xif.mem_valid, xif.mem_req} = '0;

    {{ module }} #(.X_EXT(1'b1), .X_NUM_RS(3)) core (
        {% include "riscv/bench/obi.sv" %}
        .mtvec_addr_i(VECTORS), .irq_i({20'd0, interrupt, 11'd0}), .fencei_flush_ack_i(1'b1),
        .xif_compressed_if(xif), .xif_issue_if(xif), .xif_commit_if(xif),
        .xif_mem_if(xif), .xif_mem_result_if(xif), .xif_result_if(xif)
    );
{%- endmatch %}
endmodule
