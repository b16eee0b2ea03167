`include "nuplus_define.sv"

// Holds each thread's PC and fetches one instruction a cycle, in two stages.
module instruction_fetch (
    input                 clk,
    input                 reset,

    input  thread_mask_t  thread_en,
    input                 hi_job_valid,
    input  thread_id_t    hi_job_thread_id,
    input  address_t      hi_job_pc,

    input  thread_mask_t  ib_fifo_full,
    input  thread_mask_t  rollback_valid,
    input  address_t      rollback_pc,

    output logic          read,
    output line_address_t read_address,
    input                 read_accepted,
    input                 read_done,
    input  line_t         read_line,

    output logic          if_valid,
    output thread_id_t    if_thread_selected_id,
    output register_t     if_pc_scheduled,
    output instruction_t  if_inst_scheduled
);

    address_t   pcs[`THREAD_NUMB];
    address_t   pc;
    thread_id_t thread;
    logic       hit;
    line_t      line;

    assign pc = pcs[thread];

    line_buffer u_line_buffer (
        .clk           (clk),
        .reset         (reset),
        .requests      (thread_en & ~ib_fifo_full),
        .thread        (thread),
        .address       (pc[31:6]),
        .hit           (hit),
        .line          (line),
        .update        (1'b0),
        .updated_line  ('0),
        .read          (read),
        .read_address  (read_address),
        .read_accepted (read_accepted),
        .read_done     (read_done),
        .read_line     (read_line)
    );

    for (genvar thread_id = 0; thread_id < `THREAD_NUMB; thread_id++) begin : PROGRAM_COUNTERS
        always_ff @(posedge clk)
            if (hi_job_valid && hi_job_thread_id == thread_id) pcs[thread_id] <= hi_job_pc;
            else if (rollback_valid[thread_id]) pcs[thread_id] <= rollback_pc;
            else if (hit && thread == thread_id) pcs[thread_id] <= pc + 4;
    end

    logic         fetched_valid;
    thread_id_t   fetched_thread;
    address_t     fetched_pc;
    instruction_t fetched_word;

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            fetched_valid <= 1'b0;
            if_valid      <= 1'b0;
        end else begin
            fetched_valid <= hit && !rollback_valid[thread];
            if_valid      <= fetched_valid && !rollback_valid[fetched_thread];
        end

    always_ff @(posedge clk) begin
        fetched_thread        <= thread;
        fetched_pc            <= pc;
        fetched_word          <= line[32 * pc[5:2] +: 32];
        if_thread_selected_id <= fetched_thread;
        if_pc_scheduled       <= fetched_pc;
        if_inst_scheduled     <= fetched_word;
    end

endmodule
