`include "nuplus_define.sv"

// Queues each pipe's results, and writes one a cycle to the registers. The lowest FIFO goes first.
module writeback (
    input                        clk,
    input                        reset,

    /* verilator lint_off UNUSEDSIGNAL */
    input                        fp_valid,
    input  instruction_decoded_t fp_inst_scheduled,
    input  vec_reg_size_t        fp_result,
    input  hw_lane_mask_t        fp_hw_lane_mask,

    input                        int_valid,
    input  instruction_decoded_t int_inst_scheduled,
    input  vec_reg_size_t        int_result,
    input  hw_lane_mask_t        int_hw_lane_mask,

    input                        ldst_valid,
    input  instruction_decoded_t ldst_inst_scheduled,
    input  vec_reg_size_t        ldst_result,
    input  hw_lane_mask_t        ldst_hw_lane_mask,
    input  address_t             ldst_address,

    output logic                 wb_valid,
    output thread_id_t           wb_thread_id,
    output wb_result_t           wb_result,

    // Any bit stops all issue.
    output [`NUM_EX_PIPE - 1:0]  wb_fifo_full
);
    /* verilator lint_on UNUSEDSIGNAL */

    typedef struct packed {
        logic           writeback_valid;
        register_t      pc;
        thread_id_t     thread_id;
        pipeline_disp_t pipe_sel;
        opcode_t        op_code;
        logic           is_movei;
        logic           has_destination;
        logic           is_destination_vectorial;
        reg_addr_t      destination;
        address_t       result_address;
        hw_lane_mask_t  writeback_hw_lane_mask;
        vec_reg_size_t  writeback_result;
    } writeback_request_t;

    localparam PIPE_FP_ID  = 0;
    localparam PIPE_INT_ID = 1;
    localparam PIPE_MEM_ID = 2;

    localparam WB_FIFO_SIZE = 2 * `THREAD_NUMB;

    writeback_request_t input_wb_request[`NUM_EX_PIPE];
    writeback_request_t output_wb_request[`NUM_EX_PIPE];

    logic [`NUM_EX_PIPE - 1:0]         writeback_fifo_empty;
    logic [`NUM_EX_PIPE - 1:0]         selected_request_oh;
    logic [$clog2(`NUM_EX_PIPE) - 1:0] selected_pipe;

    assign input_wb_request[PIPE_FP_ID].writeback_valid          = fp_valid;
    assign input_wb_request[PIPE_FP_ID].pc                       = fp_inst_scheduled.pc;
    assign input_wb_request[PIPE_FP_ID].thread_id                = fp_inst_scheduled.thread_id;
    assign input_wb_request[PIPE_FP_ID].pipe_sel                 = fp_inst_scheduled.pipe_sel;
    assign input_wb_request[PIPE_FP_ID].op_code                  = fp_inst_scheduled.op_code;
    assign input_wb_request[PIPE_FP_ID].is_movei                 = fp_inst_scheduled.is_movei;
    assign input_wb_request[PIPE_FP_ID].has_destination          = fp_inst_scheduled.has_destination;
    assign input_wb_request[PIPE_FP_ID].is_destination_vectorial = fp_inst_scheduled.is_destination_vectorial;
    assign input_wb_request[PIPE_FP_ID].destination              = fp_inst_scheduled.destination;
    assign input_wb_request[PIPE_FP_ID].result_address           = '0;
    assign input_wb_request[PIPE_FP_ID].writeback_hw_lane_mask   = fp_hw_lane_mask;
    assign input_wb_request[PIPE_FP_ID].writeback_result         = fp_result;

    assign input_wb_request[PIPE_INT_ID].writeback_valid          = int_valid;
    assign input_wb_request[PIPE_INT_ID].pc                       = int_inst_scheduled.pc;
    assign input_wb_request[PIPE_INT_ID].thread_id                = int_inst_scheduled.thread_id;
    assign input_wb_request[PIPE_INT_ID].pipe_sel                 = int_inst_scheduled.pipe_sel;
    assign input_wb_request[PIPE_INT_ID].op_code                  = int_inst_scheduled.op_code;
    assign input_wb_request[PIPE_INT_ID].is_movei                 = int_inst_scheduled.is_movei;
    assign input_wb_request[PIPE_INT_ID].has_destination          = int_inst_scheduled.has_destination;
    assign input_wb_request[PIPE_INT_ID].is_destination_vectorial = int_inst_scheduled.is_destination_vectorial;
    assign input_wb_request[PIPE_INT_ID].destination              = int_inst_scheduled.destination;
    assign input_wb_request[PIPE_INT_ID].result_address           = '0;
    assign input_wb_request[PIPE_INT_ID].writeback_hw_lane_mask   = int_hw_lane_mask;
    assign input_wb_request[PIPE_INT_ID].writeback_result         = int_result;

    assign input_wb_request[PIPE_MEM_ID].writeback_valid          = ldst_valid;
    assign input_wb_request[PIPE_MEM_ID].pc                       = ldst_inst_scheduled.pc;
    assign input_wb_request[PIPE_MEM_ID].thread_id                = ldst_inst_scheduled.thread_id;
    assign input_wb_request[PIPE_MEM_ID].pipe_sel                 = ldst_inst_scheduled.pipe_sel;
    assign input_wb_request[PIPE_MEM_ID].op_code                  = ldst_inst_scheduled.op_code;
    assign input_wb_request[PIPE_MEM_ID].is_movei                 = ldst_inst_scheduled.is_movei;
    assign input_wb_request[PIPE_MEM_ID].has_destination          = ldst_inst_scheduled.has_destination;
    assign input_wb_request[PIPE_MEM_ID].is_destination_vectorial = ldst_inst_scheduled.is_destination_vectorial;
    assign input_wb_request[PIPE_MEM_ID].destination              = ldst_inst_scheduled.destination;
    assign input_wb_request[PIPE_MEM_ID].result_address           = ldst_address;
    assign input_wb_request[PIPE_MEM_ID].writeback_hw_lane_mask   = ldst_hw_lane_mask;
    assign input_wb_request[PIPE_MEM_ID].writeback_result         = ldst_result;

    genvar i;
    generate
        for (i = 0; i < `NUM_EX_PIPE; i++) begin : WB_FIFOS
            sync_fifo #(
                .WIDTH                 ($bits(writeback_request_t)),
                .SIZE                  (WB_FIFO_SIZE),
                .ALMOST_FULL_THRESHOLD (WB_FIFO_SIZE - `THREAD_NUMB)
            ) writeback_request_fifo (
                .clk         (clk),
                .reset       (reset),
                .flush_en    (1'b0),
                .enqueue_en  (input_wb_request[i].writeback_valid),
                .value_i     (input_wb_request[i]),
                .dequeue_en  (selected_request_oh[i]),
                .value_o     (output_wb_request[i]),
                .empty       (writeback_fifo_empty[i]),
                .almost_full (wb_fifo_full[i])
            );
        end
    endgenerate

    // Adding one carries through the empty FIFOs and stops at the first that holds a result.
    assign selected_request_oh = ~writeback_fifo_empty & (writeback_fifo_empty + 1'b1);
    assign selected_pipe       = $bits(selected_pipe)'($clog2(selected_request_oh));

    wb_result_t wb_next;

    always_comb begin
        case (output_wb_request[selected_pipe].pipe_sel)
            PIPE_MEM,
            PIPE_INT,
            PIPE_FP,
            PIPE_CR,
            PIPE_BRANCH,
            PIPE_CRP: wb_next.wb_result_data = output_wb_request[selected_pipe].writeback_result;
            default: wb_next.wb_result_data = '0;
        endcase

        wb_next.wb_result_pc           = output_wb_request[selected_pipe].pc;
        wb_next.wb_result_is_scalar    = !output_wb_request[selected_pipe].is_destination_vectorial;
        wb_next.wb_result_register     = output_wb_request[selected_pipe].destination;
        wb_next.wb_result_hw_lane_mask = output_wb_request[selected_pipe].writeback_hw_lane_mask;

        wb_next.wb_result_write_byte_enable = 4'b1111;
        if (output_wb_request[selected_pipe].is_movei) begin
            if (output_wb_request[selected_pipe].op_code == MOVEI_L) wb_next.wb_result_write_byte_enable = 4'b0011;
            if (output_wb_request[selected_pipe].op_code == MOVEI_H) wb_next.wb_result_write_byte_enable = 4'b1100;
        end
    end

    always_ff @(posedge clk, posedge reset)
        if (reset) wb_valid <= 1'b0;
        else wb_valid <= selected_request_oh != '0 && output_wb_request[selected_pipe].has_destination;

    always_ff @(posedge clk) begin
        wb_thread_id <= output_wb_request[selected_pipe].thread_id;
        wb_result    <= wb_next;
    end

endmodule
