// Tells testbench/nuplus/harness/core_bench.cpp what the core issues and what it writes to its registers.
{%- for header in design.core.defines.headers %}
`include "{{ header }}"
{%- endfor %}

import "DPI-C" pure function int unsigned misoforge_signature();

module misoforge_issue_probe (
    input                       clk,
    input                       reset,
    input                       valid,
    input instruction_decoded_t instruction,
    input [31:0]                value,
    input [31:0]                index,
    input                       unit_stopped
);
    import "DPI-C" function void misoforge_issued(input int thread, input int pc, input bit ends_thread, input bit is_barrier);
    import "DPI-C" function void misoforge_unit_stopped();

    wire ends_thread = instruction.pipe_sel == PIPE_CR && instruction.op_code == WRITE_CR
        && index == {{ crate::cores::nuplus::isa::control::THREAD_STATUS }} && value == {{ crate::cores::nuplus::isa::control::STATUS_ENDED }};

    always @(posedge clk)
        if (!reset) begin
            if (valid) misoforge_issued(32'(instruction.thread_id), instruction.pc, ends_thread, instruction.pipe_sel == PIPE_SYNC);
            if (unit_stopped) misoforge_unit_stopped();
        end
endmodule

module misoforge_write_probe (
    input             clk,
    input             reset,
    input             valid,
    input thread_id_t thread,
    input wb_result_t result,
    input             fifo_full
);
    import "DPI-C" function void misoforge_written(
        input int thread, input int pc, input int target, input int mask, input int bits, input bit [511:0] data);
    import "DPI-C" function void misoforge_fifo_full();

    wire [3:0] bytes = result.wb_result_write_byte_enable;

    always @(posedge clk)
        if (!reset) begin
            if (valid)
                misoforge_written(
                    32'(thread),
                    result.wb_result_pc,
                    32'({!result.wb_result_is_scalar, result.wb_result_register}),
                    32'(result.wb_result_hw_lane_mask),
                    { {8{bytes[3]} }, {8{bytes[2]} }, {8{bytes[1]} }, {8{bytes[0]} } },
                    result.wb_result_data
                );
            if (fifo_full) misoforge_fifo_full();
        end
endmodule

{% let signal = design.core.top.unit_inputs -%}
bind {{ design.core.top.module }} misoforge_issue_probe misoforge_probe (
    .clk         ({{ signal[0].1 }}),
    .reset       ({{ signal[1].1 }}),
    .valid       ({{ signal[2].1 }}),
    .instruction ({{ signal[3].1 }}),
    .value       (32'({{ signal[4].1 }})),
    .index       (32'({{ signal[5].1 }})),
    .unit_stopped(1'b0{% for unit in design.units %}{% if unit.datapath.stalls %} || {{ unit.names.stem }}_stop != 0{% endif %}{% endfor %})
);

bind writeback misoforge_write_probe misoforge_probe (
    .clk      (clk),
    .reset    (reset),
    .valid    (wb_valid),
    .thread   (wb_thread_id),
    .result   (wb_result),
    .fifo_full(wb_fifo_full != 0)
);
