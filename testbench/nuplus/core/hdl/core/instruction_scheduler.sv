`include "nuplus_define.sv"

// Issues one instruction a cycle, from a thread whose registers are all free. A destination is
// busy in its thread's scoreboard from issue until writeback.
module instruction_scheduler (
    input                                             clk,
    input                                             reset,

    input  thread_mask_t                              ib_instructions_valid,
    input  instruction_decoded_t [`THREAD_NUMB - 1:0] ib_instructions,

    input                                             wb_valid,
    input  thread_id_t                                wb_thread_id,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wb_result_t                                wb_result,
    /* verilator lint_on UNUSEDSIGNAL */
    input  ex_pipe_mask_t                             wb_fifo_full,

    input  thread_mask_t                              rb_valid,
    input  scoreboard_t [`THREAD_NUMB - 1:0]          rb_destination_mask,

    input  thread_mask_t                              barrier_released,

    output thread_mask_t                              is_thread_scheduled_mask,
    output logic                                      is_instruction_valid,
    output thread_id_t                                is_thread_id,
    output instruction_decoded_t                      is_instruction,
    output scoreboard_t                               is_destination_mask
);

    thread_mask_t         can_issue;
    logic                 issuing;
    thread_id_t           chosen_thread;
    instruction_decoded_t chosen;
    scoreboard_t          claimed, released;
    // From the issue of a barrier until its release, or until a jump before it discards it.
    thread_mask_t         parked;
    // Bit n is set if a float operation of latency n, issued now, would end together with another.
    fp_slots_t            fp_taken;

    assign chosen   = ib_instructions[chosen_thread];
    assign claimed  = scoreboard_t'(chosen.has_destination) << {chosen.is_destination_vectorial, chosen.destination};
    assign released = scoreboard_t'(wb_valid) << {!wb_result.wb_result_is_scalar, wb_result.wb_result_register};

    for (genvar thread_id = 0; thread_id < `THREAD_NUMB; thread_id++) begin : SCOREBOARDS
        /* verilator lint_off UNUSEDSIGNAL */
        instruction_decoded_t next;
        /* verilator lint_on UNUSEDSIGNAL */
        scoreboard_t busy;
        logic        hazard, fp_blocked;
        fp_latency_t latency;

        assign next   = ib_instructions[thread_id];
        assign hazard = next.has_source0 && busy[{next.is_source0_vectorial, next.source0}]
            || next.has_source1 && busy[{next.is_source1_vectorial, next.source1}]
            || next.has_destination && busy[{next.is_destination_vectorial, next.destination}]
            || next.mask_enable && busy[`MASK_REG];

        assign latency    = fp_latency(next.op_code.alu_opcode);
        assign fp_blocked = next.is_fp && (latency == '0 || fp_taken[latency]);

        assign can_issue[thread_id] = ib_instructions_valid[thread_id] && !hazard && !fp_blocked
            && wb_fifo_full == '0 && !rb_valid[thread_id] && !parked[thread_id];

        always_ff @(posedge clk, posedge reset)
            if (reset) busy <= '0;
            else
                busy <= busy
                    & ~(wb_thread_id == thread_id ? released : '0)
                    & ~(rb_valid[thread_id] ? rb_destination_mask[thread_id] : '0)
                    | (is_thread_scheduled_mask[thread_id] ? claimed : '0);
    end

    thread_arbiter u_arbiter (
        .clk      (clk),
        .reset    (reset),
        .requests (can_issue),
        .granted  (issuing),
        .chosen   (chosen_thread)
    );

    assign is_thread_scheduled_mask = thread_mask_t'(issuing) << chosen_thread;

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            is_instruction_valid <= 1'b0;
            parked               <= '0;
            fp_taken             <= '0;
        end else begin
            is_instruction_valid <= issuing;
            parked   <= parked & ~rb_valid & ~barrier_released | (chosen.pipe_sel == PIPE_SYNC ? is_thread_scheduled_mask : '0);
            fp_taken <= (fp_taken | fp_slots_t'(issuing && chosen.is_fp) << fp_latency(chosen.op_code.alu_opcode)) >> 1;
        end

    always_ff @(posedge clk) begin
        is_thread_id        <= chosen_thread;
        is_instruction      <= chosen;
        is_destination_mask <= claimed;
    end

endmodule
