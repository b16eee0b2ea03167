`include "nuplus_define.sv"

// The control registers, read by programs and by the host. Only a thread's status can be written.
module control_register (
    input                        clk,
    input                        reset,

    input                        opf_valid,
    /* verilator lint_off UNUSEDSIGNAL */
    input  instruction_decoded_t opf_inst_scheduled,
    input  register_t            value,
    input  register_t            index,
    // The thread in the upper half, the index in the lower.
    input  register_t            hi_read_cr_request,
    /* verilator lint_on UNUSEDSIGNAL */

    output register_t            cr_result,
    output register_t            cr_response
);

    logic [63:0]                    cycles;
    logic [`THREAD_NUMB - 1:0][2:0] status;

    function automatic register_t read(thread_id_t thread, logic [5:0] number);
        case (number)
            THREAD_ID, GLOBAL_ID: return register_t'(thread);
            GCOUNTER_LOW_ID:      return cycles[31:0];
            GCOUNTER_HIGH_ID:     return cycles[63:32];
            THREAD_STATUS_ID:     return register_t'(status[thread]);
            THREAD_NUMB_ID:       return `THREAD_NUMB;
            default:              return '0;
        endcase
    endfunction

    always_comb cr_result   = read(opf_inst_scheduled.thread_id, index[5:0]);
    always_comb cr_response = read(hi_read_cr_request[16 +: $bits(thread_id_t)], hi_read_cr_request[5:0]);

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            cycles <= '0;
            status <= '0;
        end else begin
            cycles <= cycles + 1;
            if (opf_valid && opf_inst_scheduled.pipe_sel == PIPE_CR && opf_inst_scheduled.op_code == WRITE_CR
                && index[5:0] == THREAD_STATUS_ID)
                status[opf_inst_scheduled.thread_id] <= value[2:0];
        end

endmodule
