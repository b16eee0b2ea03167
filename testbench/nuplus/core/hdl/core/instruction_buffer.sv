`include "nuplus_define.sv"

// Queues each thread's decoded instructions, and offers the oldest unless its pipe is busy.
module instruction_buffer (
    input                                             clk,
    input                                             reset,

    input                                             dec_valid,
    input  instruction_decoded_t                      dec_instr,

    input  thread_mask_t                              is_thread_scheduled_mask,
    input  thread_mask_t                              l1d_full,
    input  thread_mask_t                              rb_valid,

    output thread_mask_t                              ib_fifo_full,
    output thread_mask_t                              ib_instructions_valid,
    output instruction_decoded_t [`THREAD_NUMB - 1:0] ib_instructions
);

    localparam int DEPTH = 16;

    // Room for the instructions that fetch and decode still hold when fetch is told to stop.
    localparam int SLACK = 5;

    genvar thread_id;
    generate
        for (thread_id = 0; thread_id < `THREAD_NUMB; thread_id++) begin : THREAD_FIFOS
            logic fifo_empty;

            sync_fifo #(
                .WIDTH                 ($bits(instruction_decoded_t)),
                .SIZE                  (DEPTH),
                .ALMOST_FULL_THRESHOLD (DEPTH - SLACK)
            ) instruction_fifo (
                .clk         (clk),
                .reset       (reset),
                .flush_en    (rb_valid[thread_id]),
                .enqueue_en  (dec_valid && dec_instr.thread_id == thread_id),
                .value_i     (dec_instr),
                .dequeue_en  (is_thread_scheduled_mask[thread_id]),
                .value_o     (ib_instructions[thread_id]),
                .empty       (fifo_empty),
                .almost_full (ib_fifo_full[thread_id])
            );

            assign ib_instructions_valid[thread_id] = ~fifo_empty
                & ~(l1d_full[thread_id] & ib_instructions[thread_id].pipe_sel == PIPE_MEM);
        end
    endgenerate

endmodule
