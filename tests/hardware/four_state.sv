// Drives the unit `UNIT with the instructions of stimulus.hex, and prints each result. Every input is X
// unless the stimulus gives it a value. `PIPE and `STAGING_PIPE are labels of pipeline_disp_t.

`include "nuplus_define.sv"

module four_state;

    localparam int VECTOR_BITS = `HW_LANE * 32;

    logic [2*VECTOR_BITS+`HW_LANE+19:0] stimulus[0:`STEPS-1];

    logic                   clk = 1'b0, reset = 1'b1, valid = 1'b0, done, stalled;
    logic [3:0]             is_valid, is_stage, form;
    logic [7:0]             opcode;
    logic [VECTOR_BITS-1:0] first, second, result;
    hw_lane_mask_t          mask, mask_done;
    instruction_decoded_t   instruction, instruction_done;

`ifdef STALLS
    thread_mask_t stop;
    assign stalled = |stop;
    `UNIT u_unit (clk, reset, valid, instruction, first, second, mask, done, instruction_done, result, mask_done, stop);
`else
    assign stalled = 1'b0;
    `UNIT u_unit (clk, reset, valid, instruction, first, second, mask, done, instruction_done, result, mask_done);
`endif

    task automatic tick;
        #1 clk = 1'b1;
        #1 clk = 1'b0;
        if (done !== 1'b0) $display("%b %h", done, result);
        valid = 1'b0;
        {instruction, first, second, mask} = 'x;
    endtask

    initial begin
        $readmemh("stimulus.hex", stimulus);
        tick();
        reset = 1'b0;
        for (int step = 0; step < `STEPS; step++) begin
            while (stalled) tick();
            {is_valid, is_stage, form, opcode, mask, second, first} = stimulus[step];
            valid = is_valid[0];
            if (valid) begin
                instruction.thread_id = 1;
                instruction.pipe_sel = is_stage[0] ? `STAGING_PIPE : `PIPE;
                instruction.op_code = opcode;
                instruction.is_destination_vectorial = form[2];
                instruction.is_source0_vectorial = form[1];
                instruction.is_source1_vectorial = form[0];
            end
            tick();
        end
        repeat (`LATENCY + 1) tick();
        $finish;
    end

endmodule
