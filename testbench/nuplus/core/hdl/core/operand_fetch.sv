`include "nuplus_define.sv"

// The register files. An instruction reaches the pipes two cycles after it enters, with scalars
// and immediates copied to every lane.
module operand_fetch (
    input                        clk,
    input                        reset,

    input                        issue_valid,
    input  instruction_decoded_t issue_inst_scheduled,

    input  thread_mask_t         rollback_valid,

    input                        wb_valid,
    input  thread_id_t           wb_thread_id,
    /* verilator lint_off UNUSEDSIGNAL */
    input  wb_result_t           wb_result,
    /* verilator lint_on UNUSEDSIGNAL */

    output logic                 opf_valid,
    output instruction_decoded_t opf_inst_scheduled,
    output vec_reg_size_t        opf_fecthed_op0,
    output vec_reg_size_t        opf_fecthed_op1,
    output hw_lane_mask_t        opf_hw_lane_mask
);

    register_t     scalars[`THREAD_NUMB * `REGISTER_NUMBER];
    vec_reg_size_t vectors[`THREAD_NUMB * `REGISTER_NUMBER];
    hw_lane_mask_t [`THREAD_NUMB - 1:0] lane_masks;

    logic                 reading_valid;
    instruction_decoded_t reading;

    function automatic vec_reg_size_t read_register(logic is_vector, reg_addr_t number);
        if (is_vector) return vectors[{reading.thread_id, number}];
        return {`HW_LANE{number == `PC_REG ? reading.pc : scalars[{reading.thread_id, number}]}};
    endfunction

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            reading_valid <= 1'b0;
            opf_valid     <= 1'b0;
        end else begin
            reading_valid <= issue_valid && !rollback_valid[issue_inst_scheduled.thread_id];
            opf_valid     <= reading_valid && !rollback_valid[reading.thread_id];
        end

    always_ff @(posedge clk) begin
        reading <= issue_inst_scheduled;
        if (reading_valid) begin
            opf_inst_scheduled <= reading;
            opf_hw_lane_mask   <= reading.mask_enable ? lane_masks[reading.thread_id] : '1;
            opf_fecthed_op0    <= read_register(reading.is_source0_vectorial, reading.source0);
            if (reading.is_source1_immediate) opf_fecthed_op1 <= {`HW_LANE{reading.immediate}};
            else opf_fecthed_op1 <= read_register(reading.is_source1_vectorial, reading.source1);
        end
    end

    logic [$bits(thread_id_t) + $bits(reg_addr_t) - 1:0] target;
    register_t     written_bits;
    vec_reg_size_t written_lanes;

    assign target = {wb_thread_id, wb_result.wb_result_register};

    always_comb begin
        for (int index = 0; index < 4; index++)
            written_bits[8 * index +: 8] = {8{wb_result.wb_result_write_byte_enable[index]}};
        for (int lane = 0; lane < `HW_LANE; lane++)
            written_lanes[lane] = wb_result.wb_result_hw_lane_mask[lane] ? written_bits : '0;
    end

    always_ff @(posedge clk)
        if (wb_valid) begin
            if (wb_result.wb_result_is_scalar)
                scalars[target] <= scalars[target] & ~written_bits | wb_result.wb_result_data[0] & written_bits;
            else
                vectors[target] <= vectors[target] & ~written_lanes | wb_result.wb_result_data & written_lanes;
        end

    always_ff @(posedge clk, posedge reset)
        if (reset) lane_masks <= '0;
        else if (wb_valid && wb_result.wb_result_register == `MASK_REG)
            lane_masks[wb_thread_id] <= hw_lane_mask_t'(wb_result.wb_result_data[0]);

endmodule
