`include "nuplus_define.sv"

// Counts the threads that reach each barrier. The first says how many others will come, and the last
// releases all that wait with its id. A thread counts once its loads and stores are done.
module barrier_core (
    input                        clk,
    input                        reset,

    input                        opf_valid,
    /* verilator lint_off UNUSEDSIGNAL */
    input  instruction_decoded_t opf_inst_scheduled,
    input  register_t            id,
    input  register_t            others,
    /* verilator lint_on UNUSEDSIGNAL */

    input  thread_mask_t         accesses_pending,

    output thread_mask_t         at_barrier,
    output thread_mask_t         barrier_released
);

    // Ids that differ by a multiple of this share an entry, as on the real core.
    localparam int ENTRIES = 32;

    typedef logic [8:0] id_t;
    typedef logic [6:0] count_t;

    id_t    [`THREAD_NUMB - 1:0] ids;
    count_t [`THREAD_NUMB - 1:0] counts;
    count_t [ENTRIES - 1:0]      missing;
    thread_mask_t                uncounted, arriving;

    logic                         counting;
    thread_id_t                   thread;
    logic [$clog2(ENTRIES) - 1:0] entry;
    count_t                       still_missing;

    thread_arbiter u_arbiter (
        .clk      (clk),
        .reset    (reset),
        .requests (uncounted & ~accesses_pending),
        .granted  (counting),
        .chosen   (thread)
    );

    assign arriving      = thread_mask_t'(opf_valid && opf_inst_scheduled.pipe_sel == PIPE_SYNC) << opf_inst_scheduled.thread_id;
    assign entry         = $bits(entry)'(ids[thread]);
    assign still_missing = missing[entry] == '0 ? counts[thread] : missing[entry] - 1'b1;

    always_comb begin
        barrier_released = '0;
        if (counting && still_missing == '0)
            for (int other = 0; other < `THREAD_NUMB; other++)
                barrier_released[other] = at_barrier[other] && ids[other] == ids[thread]
                    && (!uncounted[other] || thread_id_t'(other) == thread);
    end

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            at_barrier <= '0;
            uncounted  <= '0;
            missing    <= '0;
        end else begin
            at_barrier <= at_barrier & ~barrier_released | arriving;
            uncounted  <= uncounted & ~(thread_mask_t'(counting) << thread) | arriving;
            if (counting) missing[entry] <= still_missing;
        end

    always_ff @(posedge clk)
        if (arriving != '0) begin
            ids[opf_inst_scheduled.thread_id]    <= id_t'(id);
            counts[opf_inst_scheduled.thread_id] <= count_t'(others);
        end

endmodule
