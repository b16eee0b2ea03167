`include "nuplus_define.sv"

// The pipeline: fetch, decode, buffer, issue, operand fetch, the execution pipes and writeback.
module nuplus_core #(
    parameter bit FPU = 1
) (
    input                   clk,
    input                   reset,

    input  thread_mask_t    thread_en,
    input                   hi_job_valid,
    input  thread_id_t      hi_job_thread_id,
    input  address_t        hi_job_pc,
    input  register_t       hi_read_cr_request,
    output register_t       cr_response,

    input                   memory_available,
    output memory_request_t memory_request,
    input                   memory_response_valid,
    input  line_t           memory_response
);

    logic                 if_valid;
    thread_id_t           if_thread_selected_id;
    register_t            if_pc_scheduled;
    instruction_t         if_inst_scheduled;

    logic                 dec_valid;
    instruction_decoded_t dec_instr;

    thread_mask_t         ib_fifo_full;
    thread_mask_t         ib_instructions_valid;
    instruction_decoded_t [`THREAD_NUMB - 1:0] ib_instructions;

    thread_mask_t         is_thread_scheduled_mask;
    logic                 is_instruction_valid;
    thread_id_t           is_thread_id;
    instruction_decoded_t is_instruction;
    scoreboard_t          is_destination_mask;

    logic                 opf_valid;
    instruction_decoded_t opf_inst_scheduled;
    vec_reg_size_t        opf_fecthed_op0;
    vec_reg_size_t        opf_fecthed_op1;
    hw_lane_mask_t        opf_hw_lane_mask;

    register_t            cr_result;

    logic                 int_valid;
    instruction_decoded_t int_inst_scheduled;
    vec_reg_size_t        int_result;
    hw_lane_mask_t        int_hw_lane_mask;

    logic                 fp_valid;
    instruction_decoded_t fp_inst_scheduled;
    vec_reg_size_t        fp_result;
    hw_lane_mask_t        fp_hw_lane_mask;

    thread_mask_t         at_barrier;
    thread_mask_t         barrier_released;

    logic                 l1d_valid;
    instruction_decoded_t l1d_instruction;
    vec_reg_size_t        l1d_result;
    hw_lane_mask_t        l1d_hw_lane_mask;
    address_t             l1d_address;
    thread_mask_t         l1d_almost_full;

    logic                 bc_rollback_enable;
    thread_id_t           bc_rollback_thread_id;
    address_t             bc_rollback_pc;
    thread_mask_t         rollback_valid;
    scoreboard_t [`THREAD_NUMB - 1:0] rollback_clear_bitmap;

    logic                 wb_valid;
    thread_id_t           wb_thread_id;
    wb_result_t           wb_result;
    ex_pipe_mask_t        wb_fifo_full;

    logic                 code_read, code_accepted, code_done;
    logic                 data_read, data_accepted, data_done, data_write;
    line_address_t        code_address, data_address, write_address;
    line_mask_t           write_mask;
    line_t                write_line;

    instruction_fetch u_instruction_fetch (
        .clk                   (clk),
        .reset                 (reset),
        .thread_en             (thread_en),
        .hi_job_valid          (hi_job_valid),
        .hi_job_thread_id      (hi_job_thread_id),
        .hi_job_pc             (hi_job_pc),
        .ib_fifo_full          (ib_fifo_full),
        .rollback_valid        (rollback_valid),
        .rollback_pc           (bc_rollback_pc),
        .read                  (code_read),
        .read_address          (code_address),
        .read_accepted         (code_accepted),
        .read_done             (code_done),
        .read_line             (memory_response),
        .if_valid              (if_valid),
        .if_thread_selected_id (if_thread_selected_id),
        .if_pc_scheduled       (if_pc_scheduled),
        .if_inst_scheduled     (if_inst_scheduled)
    );

    decode u_decode (
        .clk                   (clk),
        .reset                 (reset),
        .if_valid              (if_valid),
        .if_thread_selected_id (if_thread_selected_id),
        .if_pc_scheduled       (if_pc_scheduled),
        .if_inst_scheduled     (if_inst_scheduled),
        .rollback_valid        (rollback_valid),
        .dec_valid             (dec_valid),
        .dec_instr             (dec_instr)
    );

    instruction_buffer u_instruction_buffer (
        .clk                      (clk),
        .reset                    (reset),
        .dec_valid                (dec_valid),
        .dec_instr                (dec_instr),
        .is_thread_scheduled_mask (is_thread_scheduled_mask),
        .l1d_full                 (l1d_almost_full),
        .rb_valid                 (rollback_valid),
        .ib_fifo_full             (ib_fifo_full),
        .ib_instructions_valid    (ib_instructions_valid),
        .ib_instructions          (ib_instructions)
    );

    instruction_scheduler u_instruction_scheduler (
        .clk                      (clk),
        .reset                    (reset),
        .ib_instructions_valid    (ib_instructions_valid),
        .ib_instructions          (ib_instructions),
        .wb_valid                 (wb_valid),
        .wb_thread_id             (wb_thread_id),
        .wb_result                (wb_result),
        .wb_fifo_full             (wb_fifo_full),
        .rb_valid                 (rollback_valid),
        .rb_destination_mask      (rollback_clear_bitmap),
        .barrier_released         (barrier_released),
        .is_thread_scheduled_mask (is_thread_scheduled_mask),
        .is_instruction_valid     (is_instruction_valid),
        .is_thread_id             (is_thread_id),
        .is_instruction           (is_instruction),
        .is_destination_mask      (is_destination_mask)
    );

    operand_fetch u_operand_fetch (
        .clk                  (clk),
        .reset                (reset),
        .issue_valid          (is_instruction_valid),
        .issue_inst_scheduled (is_instruction),
        .rollback_valid       (rollback_valid),
        .wb_valid             (wb_valid),
        .wb_thread_id         (wb_thread_id),
        .wb_result            (wb_result),
        .opf_valid            (opf_valid),
        .opf_inst_scheduled   (opf_inst_scheduled),
        .opf_fecthed_op0      (opf_fecthed_op0),
        .opf_fecthed_op1      (opf_fecthed_op1),
        .opf_hw_lane_mask     (opf_hw_lane_mask)
    );

    int_pipe u_int_pipe (
        .clk                (clk),
        .reset              (reset),
        .opf_valid          (opf_valid),
        .opf_inst_scheduled (opf_inst_scheduled),
        .opf_fecthed_op0    (opf_fecthed_op0),
        .opf_fecthed_op1    (opf_fecthed_op1),
        .opf_hw_lane_mask   (opf_hw_lane_mask),
        .cr_result          (cr_result),
        .int_valid          (int_valid),
        .int_inst_scheduled (int_inst_scheduled),
        .int_result         (int_result),
        .int_hw_lane_mask   (int_hw_lane_mask)
    );

    if (FPU) begin : WITH_FPU
        fp_pipe u_fp_pipe (
            .clk                (clk),
            .reset              (reset),
            .opf_valid          (opf_valid),
            .opf_inst_scheduled (opf_inst_scheduled),
            .opf_fecthed_op0    (opf_fecthed_op0),
            .opf_fecthed_op1    (opf_fecthed_op1),
            .opf_hw_lane_mask   (opf_hw_lane_mask),
            .fp_valid           (fp_valid),
            .fp_inst_scheduled  (fp_inst_scheduled),
            .fp_result          (fp_result),
            .fp_hw_lane_mask    (fp_hw_lane_mask)
        );
    end else begin : WITHOUT_FPU
        assign {fp_valid, fp_inst_scheduled, fp_result, fp_hw_lane_mask} = '0;
    end

    barrier_core u_barrier_core (
        .clk                (clk),
        .reset              (reset),
        .opf_valid          (opf_valid),
        .opf_inst_scheduled (opf_inst_scheduled),
        .id                 (opf_fecthed_op0[0]),
        .others             (opf_fecthed_op1[0]),
        .accesses_pending   (l1d_almost_full),
        .at_barrier         (at_barrier),
        .barrier_released   (barrier_released)
    );

    control_register u_control_register (
        .clk                (clk),
        .reset              (reset),
        .opf_valid          (opf_valid),
        .opf_inst_scheduled (opf_inst_scheduled),
        .value              (opf_fecthed_op0[0]),
        .index              (opf_fecthed_op1[0]),
        .hi_read_cr_request (hi_read_cr_request),
        .thread_en          (thread_en),
        .at_barrier         (at_barrier),
        .cr_result          (cr_result),
        .cr_response        (cr_response)
    );

    branch_control u_branch_control (
        .opf_valid             (opf_valid),
        .opf_inst_scheduled    (opf_inst_scheduled),
        .operand               (opf_fecthed_op0[0]),
        .bc_rollback_enable    (bc_rollback_enable),
        .bc_rollback_thread_id (bc_rollback_thread_id),
        .bc_rollback_pc        (bc_rollback_pc)
    );

    load_store_unit u_load_store_unit (
        .clk                (clk),
        .reset              (reset),
        .opf_valid          (opf_valid),
        .opf_inst_scheduled (opf_inst_scheduled),
        .base               (opf_fecthed_op0[0]),
        .opf_fecthed_op1    (opf_fecthed_op1),
        .opf_hw_lane_mask   (opf_hw_lane_mask),
        .ldst_almost_full   (l1d_almost_full),
        .read               (data_read),
        .read_address       (data_address),
        .read_accepted      (data_accepted),
        .read_done          (data_done),
        .read_line          (memory_response),
        .can_write          (memory_available),
        .write              (data_write),
        .write_address      (write_address),
        .write_mask         (write_mask),
        .write_line         (write_line),
        .ldst_valid         (l1d_valid),
        .ldst_instruction   (l1d_instruction),
        .ldst_result        (l1d_result),
        .ldst_hw_lane_mask  (l1d_hw_lane_mask),
        .ldst_address       (l1d_address)
    );

    memory_port u_memory_port (
        .clk                   (clk),
        .reset                 (reset),
        .code_read             (code_read),
        .code_address          (code_address),
        .code_accepted         (code_accepted),
        .code_done             (code_done),
        .data_read             (data_read),
        .data_address          (data_address),
        .data_accepted         (data_accepted),
        .data_done             (data_done),
        .data_write            (data_write),
        .write_address         (write_address),
        .write_mask            (write_mask),
        .write_line            (write_line),
        .memory_available      (memory_available),
        .memory_request        (memory_request),
        .memory_response_valid (memory_response_valid)
    );

    rollback_handler u_rollback_handler (
        .clk                   (clk),
        .reset                 (reset),
        .is_instruction_valid  (is_instruction_valid),
        .is_thread_id          (is_thread_id),
        .is_destination_mask   (is_destination_mask),
        .bc_rollback_enable    (bc_rollback_enable),
        .bc_rollback_thread_id (bc_rollback_thread_id),
        .rollback_valid        (rollback_valid),
        .rollback_clear_bitmap (rollback_clear_bitmap)
    );

    writeback u_writeback (
        .clk                 (clk),
        .reset               (reset),
        .fp_valid            (fp_valid),
        .fp_inst_scheduled   (fp_inst_scheduled),
        .fp_result           (fp_result),
        .fp_hw_lane_mask     (fp_hw_lane_mask),
        .int_valid           (int_valid),
        .int_inst_scheduled  (int_inst_scheduled),
        .int_result          (int_result),
        .int_hw_lane_mask    (int_hw_lane_mask),
        .ldst_valid          (l1d_valid),
        .ldst_inst_scheduled (l1d_instruction),
        .ldst_result         (l1d_result),
        .ldst_hw_lane_mask   (l1d_hw_lane_mask),
        .ldst_address        (l1d_address),
        .wb_valid            (wb_valid),
        .wb_thread_id        (wb_thread_id),
        .wb_result           (wb_result),
        .wb_fifo_full        (wb_fifo_full)
    );

endmodule
