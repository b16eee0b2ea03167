`include "nuplus_define.sv"

// Carries out the host's commands, which arrive one item at a time:
//   0, thread, pc             sets a thread's PC
//   1, mask                   enables threads
//   2, thread << 16 | index   reads a control register, and answers with one item
module host_interface (
    input                clk,
    input                reset,

    input  register_t    item_data_i,
    input                item_valid_i,
    output logic         item_avail_o,
    output register_t    item_data_o,
    output logic         item_valid_o,
    input                item_avail_i,

    output thread_mask_t hi_thread_en,
    output logic         hi_job_valid,
    output thread_id_t   hi_job_thread_id,
    output address_t     hi_job_pc,
    output register_t    hi_read_cr_request,
    input  register_t    cr_response
);

    enum logic [2:0] {
        AWAIT_COMMAND,
        AWAIT_THREAD,
        AWAIT_PC,
        AWAIT_MASK,
        AWAIT_INDEX,
        ANSWER
    } state;

    assign item_avail_o = state != ANSWER;
    assign item_valid_o = state == ANSWER;
    assign item_data_o  = cr_response;
    assign hi_job_valid = state == AWAIT_PC && item_valid_i;
    assign hi_job_pc    = item_data_i;

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            state              <= AWAIT_COMMAND;
            hi_thread_en       <= '0;
            hi_job_thread_id   <= '0;
            hi_read_cr_request <= '0;
        end else if (state == ANSWER ? item_avail_i : item_valid_i) begin
            state <= AWAIT_COMMAND;
            case (state)
                AWAIT_COMMAND: begin
                    if (item_data_i == 0) state <= AWAIT_THREAD;
                    if (item_data_i == 1) state <= AWAIT_MASK;
                    if (item_data_i == 2) state <= AWAIT_INDEX;
                end
                AWAIT_THREAD: begin
                    hi_job_thread_id <= thread_id_t'(item_data_i);
                    state            <= AWAIT_PC;
                end
                AWAIT_MASK: hi_thread_en <= thread_mask_t'(item_data_i);
                AWAIT_INDEX: begin
                    hi_read_cr_request <= item_data_i;
                    state              <= ANSWER;
                end
                default: ;
            endcase
        end

endmodule
