`include "nuplus_define.sv"

// One core with a host port and a memory port. A read is a one-cycle pulse, answered later by a
// one-cycle valid; a write carries a byte mask.
module nuplus_system (
    input                clk,
    input                reset,

    output thread_mask_t hi_thread_en,

    input                mem2nup_request_available,
    input                mem2nup_response_valid,
    // Only one read is outstanding, so the answer's address says nothing new.
    /* verilator lint_off UNUSEDSIGNAL */
    input  address_t     mem2nup_response_address,
    /* verilator lint_on UNUSEDSIGNAL */
    input  line_t        mem2nup_response_data,

    output address_t     nup2mem_request_address,
    output line_mask_t   nup2mem_request_dirty_mask,
    output line_t        nup2mem_request_data,
    output logic         nup2mem_request_read,
    output logic         nup2mem_request_write,
    output logic         nup_available,

    input  register_t    item_data_i,
    input                item_valid_i,
    output logic         item_avail_o,
    output register_t    item_data_o,
    output logic         item_valid_o,
    input                item_avail_i
);

    logic            hi_job_valid;
    thread_id_t      hi_job_thread_id;
    address_t        hi_job_pc;
    register_t       hi_read_cr_request;
    register_t       cr_response;
    memory_request_t memory_request;

    assign nup2mem_request_address    = {memory_request.address, 6'd0};
    assign nup2mem_request_dirty_mask = memory_request.mask;
    assign nup2mem_request_data       = memory_request.data;
    assign nup2mem_request_read       = memory_request.read;
    assign nup2mem_request_write      = memory_request.write;
    assign nup_available              = 1'b1;

    host_interface u_host_interface (
        .clk                (clk),
        .reset              (reset),
        .item_data_i        (item_data_i),
        .item_valid_i       (item_valid_i),
        .item_avail_o       (item_avail_o),
        .item_data_o        (item_data_o),
        .item_valid_o       (item_valid_o),
        .item_avail_i       (item_avail_i),
        .hi_thread_en       (hi_thread_en),
        .hi_job_valid       (hi_job_valid),
        .hi_job_thread_id   (hi_job_thread_id),
        .hi_job_pc          (hi_job_pc),
        .hi_read_cr_request (hi_read_cr_request),
        .cr_response        (cr_response)
    );

    nuplus_core u_nuplus_core (
        .clk                   (clk),
        .reset                 (reset),
        .thread_en             (hi_thread_en),
        .hi_job_valid          (hi_job_valid),
        .hi_job_thread_id      (hi_job_thread_id),
        .hi_job_pc             (hi_job_pc),
        .hi_read_cr_request    (hi_read_cr_request),
        .cr_response           (cr_response),
        .memory_available      (mem2nup_request_available),
        .memory_request        (memory_request),
        .memory_response_valid (mem2nup_response_valid),
        .memory_response       (mem2nup_response_data)
    );

endmodule
