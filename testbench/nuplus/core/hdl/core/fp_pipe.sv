`include "nuplus_define.sv"

// Single-precision floating point, with the latencies and the defects of the real core's unit. It
// computes a result at once and holds it back. The scheduler sees to it that no two leave together.
module fp_pipe (
    input                        clk,
    input                        reset,

    input                        opf_valid,
    input  instruction_decoded_t opf_inst_scheduled,
    input  vec_reg_size_t        opf_fecthed_op0,
    input  vec_reg_size_t        opf_fecthed_op1,
    input  hw_lane_mask_t        opf_hw_lane_mask,

    output logic                 fp_valid,
    output instruction_decoded_t fp_inst_scheduled,
    output vec_reg_size_t        fp_result,
    output hw_lane_mask_t        fp_hw_lane_mask
);

    // Defect: rounding raises the exponent one step too early. So a value that rounds up to a power
    // of two is halved, and one that rounds up to the float before that is doubled.
    function automatic register_t from_int(register_t x);
        register_t  magnitude, normal;
        logic [7:0] top;
        logic       up;
        magnitude = x[31] ? -x : x;
        top       = 8'($clog2(33'(magnitude) + 33'd1) - 1);
        normal    = magnitude << (31 - top);
        up        = normal[7] && (normal[8] || normal[6:0] != '0);
        if (x == '0) return '0;
        return {x[31], 8'd127 + top + 8'(up && normal[31:8] == 24'hfffffe), normal[30:8] + 23'(up)};
    endfunction

    // Defect: magnitudes from 128 to 256 give 0.
    function automatic register_t to_int(register_t x);
        register_t magnitude;
        magnitude = {1'b1, x[22:0], 8'd0} >> (158 - x[30:23]);
        if (x[30:23] > 158) return 32'h7fffffff;
        if (x[30:23] == 134) return '0;
        return x[31] ? -magnitude : magnitude;
    endfunction

    function automatic register_t lane_result(alu_op_t op, register_t x, register_t y);
        /* verilator no_inline_task */
        // Defect: the sign is compared and then the magnitude, even if both numbers are negative.
        logic less;
        less = {!x[31], x[30:0]} < {!y[31], y[30:0]};
        case (op)
`ifndef SYNTHESIS
            ADD_FP:   return float_arithmetic::calculate("+", x, y);
            SUB_FP:   return float_arithmetic::calculate("+", x, {!y[31], y[30:0]});
            MUL_FP:   return float_arithmetic::calculate("*", x, y);
            DIV_FP:   return float_arithmetic::calculate("/", x, y);
`endif
            CMPEQ_FP: return 32'(x == y);
            CMPNE_FP: return 32'(x != y);
            CMPGT_FP: return 32'(!less && x != y);
            CMPGE_FP: return 32'(!less);
            CMPLT_FP: return 32'(less);
            CMPLE_FP: return 32'(less || x == y);
            ITOF:     return from_int(x);
            FTOI:     return to_int(x);
            default:  return '0;
        endcase
    endfunction

    // A compare gives a bit for each lane. With a scalar first source, all are that of lane 0.
    function automatic vec_reg_size_t execute(alu_op_t op, logic is_vector, vec_reg_size_t x, vec_reg_size_t y);
        vec_reg_size_t lanes;
        hw_lane_mask_t bitmap;
        for (int lane = 0; lane < `HW_LANE; lane++) begin
            lanes[lane]  = lane_result(op, x[lane], y[lane]);
            bitmap[lane] = is_vector ? lanes[lane][0] : lanes[0][0];
        end
        if (op inside {[CMPEQ_FP : CMPLE_FP]}) lanes[0] = register_t'(bitmap);
        return lanes;
    endfunction

    // Each result waits in the slot for the cycle in which it leaves.
    instruction_decoded_t instructions[$bits(fp_slots_t)];
    hw_lane_mask_t        lane_masks[$bits(fp_slots_t)];
    vec_reg_size_t        results[$bits(fp_slots_t)];
    fp_slots_t            filled;
    fp_latency_t          now, due;
    logic                 accepted;

    assign accepted = opf_valid && opf_inst_scheduled.is_fp;
    assign due      = now + fp_latency(opf_inst_scheduled.op_code.alu_opcode);

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            now      <= '0;
            filled   <= '0;
            fp_valid <= 1'b0;
        end else begin
            now      <= now + 1'b1;
            filled   <= filled & ~(fp_slots_t'(1) << now) | fp_slots_t'(accepted) << due;
            fp_valid <= filled[now];
        end

    always_ff @(posedge clk) begin
        if (accepted) begin
            instructions[due] <= opf_inst_scheduled;
            lane_masks[due]   <= opf_hw_lane_mask;
            results[due]      <= execute(
                opf_inst_scheduled.op_code.alu_opcode,
                opf_inst_scheduled.is_source0_vectorial,
                opf_fecthed_op0,
                opf_fecthed_op1
            );
        end
        if (filled[now]) begin
            fp_inst_scheduled <= instructions[now];
            fp_hw_lane_mask   <= lane_masks[now];
            fp_result         <= results[now];
        end
    end

endmodule
