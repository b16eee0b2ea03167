`include "nuplus_define.sv"

// The control registers, read by programs and by the host. Programs can write a thread's status,
// the two arguments and the debug registers. The counters of misses and blocked cycles stay at 0.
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

    input  thread_mask_t         thread_en,
    input  thread_mask_t         at_barrier,

    output register_t            cr_result,
    output register_t            cr_response
);

    localparam int DEBUG_REGISTERS = 16;

    localparam int STATUS_RUNNING = 1, STATUS_AT_BARRIER = 4;

    logic [63:0]                       cycles;
    logic [`THREAD_NUMB - 1:0][2:0]    status;
    register_t                         kernel_cycles, argc, argv;
    register_t [DEBUG_REGISTERS - 1:0] debug;
    logic                              kernel_runs;

    function automatic logic is_debug(logic [5:0] number);
        return number >= DEBUG_BASE_ADDR && number < DEBUG_BASE_ADDR + 6'(DEBUG_REGISTERS);
    endfunction

    function automatic register_t read(thread_id_t thread, logic [5:0] number);
        case (number)
            THREAD_ID, GLOBAL_ID: return register_t'(thread);
            GCOUNTER_LOW_ID:      return cycles[31:0];
            GCOUNTER_HIGH_ID:     return cycles[63:32];
            THREAD_EN_ID:         return register_t'(thread_en);
            THREAD_STATUS_ID:     return at_barrier[thread] ? STATUS_AT_BARRIER : register_t'(status[thread]);
            ARGC_ID:              return argc;
            ARGV_ID:              return argv;
            THREAD_NUMB_ID:       return `THREAD_NUMB;
            KERNEL_WORK:          return kernel_cycles;
            default:              return is_debug(number) ? debug[4'(number - DEBUG_BASE_ADDR)] : '0;
        endcase
    endfunction

    // The map of regions that need no coherence can only be written. This core has no use for it.
    always_comb
        case (index[5:0])
            UNCOHERENCE_MAP_ID: cr_result = 0;
            default:            cr_result = read(opf_inst_scheduled.thread_id, index[5:0]);
        endcase

    always_comb
        case (hi_read_cr_request[5:0])
            UNCOHERENCE_MAP_ID: cr_response = 0;
            default:            cr_response = read(hi_read_cr_request[16 +: $bits(thread_id_t)], hi_read_cr_request[5:0]);
        endcase

    always_comb begin
        kernel_runs = at_barrier != '0;
        for (int thread = 0; thread < `THREAD_NUMB; thread++) kernel_runs |= 32'(status[thread]) == STATUS_RUNNING;
    end

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            cycles        <= '0;
            kernel_cycles <= '0;
            status        <= '0;
            argc          <= '0;
            argv          <= '0;
            debug         <= '0;
        end else begin
            cycles <= cycles + 1;
            if (kernel_runs) kernel_cycles <= kernel_cycles + 1;
            if (opf_valid && opf_inst_scheduled.pipe_sel == PIPE_CR && opf_inst_scheduled.op_code == WRITE_CR)
                case (index[5:0])
                    THREAD_STATUS_ID: status[opf_inst_scheduled.thread_id] <= value[2:0];
                    ARGC_ID:          argc <= value;
                    ARGV_ID:          argv <= value;
                    default:          if (is_debug(index[5:0])) debug[4'(index[5:0] - DEBUG_BASE_ADDR)] <= value;
                endcase
        end

endmodule
