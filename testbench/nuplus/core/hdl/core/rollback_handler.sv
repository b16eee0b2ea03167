`include "nuplus_define.sv"

// On a taken jump, discards the thread's younger instructions. At most two have been issued, and
// only their destinations are freed: an older instruction still owns its own.
module rollback_handler (
    input                                    clk,
    input                                    reset,

    input                                    is_instruction_valid,
    input  thread_id_t                       is_thread_id,
    input  scoreboard_t                      is_destination_mask,

    input                                    bc_rollback_enable,
    input  thread_id_t                       bc_rollback_thread_id,

    output thread_mask_t                     rollback_valid,
    output scoreboard_t [`THREAD_NUMB - 1:0] rollback_clear_bitmap
);

    genvar thread_id;
    generate
        for (thread_id = 0; thread_id < `THREAD_NUMB; thread_id++) begin : THREADS
            // The destinations of the instructions issued in this cycle and in the one before.
            scoreboard_t scoreboard_set_issue, scoreboard_set_issue_t0;

            assign scoreboard_set_issue = is_instruction_valid && is_thread_id == thread_id ? is_destination_mask : '0;

            always_ff @(posedge clk, posedge reset)
                if (reset) scoreboard_set_issue_t0 <= '0;
                else scoreboard_set_issue_t0 <= scoreboard_set_issue;

            assign rollback_valid[thread_id]        = bc_rollback_enable && bc_rollback_thread_id == thread_id;
            assign rollback_clear_bitmap[thread_id] = scoreboard_set_issue | scoreboard_set_issue_t0;
        end
    endgenerate

endmodule
