`include "nuplus_define.sv"

// Integer arithmetic, moves, control register reads and the link of a call, in one cycle.
module int_pipe (
    input                        clk,
    input                        reset,

    input                        opf_valid,
    input  instruction_decoded_t opf_inst_scheduled,
    input  vec_reg_size_t        opf_fecthed_op0,
    input  vec_reg_size_t        opf_fecthed_op1,
    input  hw_lane_mask_t        opf_hw_lane_mask,

    input  register_t            cr_result,

    output logic                 int_valid,
    output instruction_decoded_t int_inst_scheduled,
    output vec_reg_size_t        int_result,
    output hw_lane_mask_t        int_hw_lane_mask
);

    typedef logic [$clog2(`HW_LANE) - 1:0] lane_t;

    function automatic register_t alu(alu_op_t op, register_t x, register_t y);
        // One copy for all lanes keeps the simulator's build short.
        /* verilator no_inline_task */
        case (op)
            NOT:     return ~x;
            OR:      return x | y;
            AND:     return x & y;
            XOR:     return x ^ y;
            ADD:     return x + y;
            SUB:     return x - y;
            MULLO:   return x * y;
            MULHI:   return 32'((64'(signed'(x)) * 64'(signed'(y))) >> 32);
            MULHU:   return 32'((64'(x) * 64'(y)) >> 32);
            ASHR:    return 32'({{32{x[31]}}, x} >> y);
            SHR:     return x >> y;
            SHL:     return x << y;
            CLZ:     return 32 - $clog2(33'(x) + 33'd1);
            CTZ:     return $countones(~x & (x - 1));
            CMPEQ:   return 32'(x == y);
            CMPNE:   return 32'(x != y);
            CMPGT:   return 32'(signed'(x) > signed'(y));
            CMPGE:   return 32'(signed'(x) >= signed'(y));
            CMPLT:   return 32'(signed'(x) < signed'(y));
            CMPLE:   return 32'(signed'(x) <= signed'(y));
            CMPGT_U: return 32'(x > y);
            CMPGE_U: return 32'(x >= y);
            CMPLT_U: return 32'(x < y);
            CMPLE_U: return 32'(x <= y);
            SEXT8:   return 32'(signed'(x[7:0]));
            SEXT16:  return 32'(signed'(x[15:0]));
            MOVE, SEXT32, CRT_MASK: return x;
            default: return '0;
        endcase
    endfunction

    function automatic vec_reg_size_t execute(alu_op_t op, logic vector_sources, vec_reg_size_t x, vec_reg_size_t y);
        vec_reg_size_t lanes;
        hw_lane_mask_t bitmap;
        for (int lane = 0; lane < `HW_LANE; lane++) begin
            lanes[lane]  = op inside {SHUFFLE, GETLANE} ? x[lane_t'(y[lane])] : alu(op, x[lane], y[lane]);
            bitmap[lane] = lanes[lane][0];
        end
        if (op == CRT_MASK || op inside {[CMPEQ : CMPLE_U]} && vector_sources) lanes[0] = register_t'(bitmap);
        return lanes;
    endfunction

    logic        accepted;
    logic [15:0] half;

    assign accepted = opf_valid && opf_inst_scheduled.has_destination
        && opf_inst_scheduled.pipe_sel inside {PIPE_INT, PIPE_CR, PIPE_BRANCH};
    assign half = opf_inst_scheduled.immediate[15:0];

    always_ff @(posedge clk, posedge reset)
        if (reset) int_valid <= 1'b0;
        else int_valid <= accepted;

    always_ff @(posedge clk)
        if (accepted) begin
            int_inst_scheduled <= opf_inst_scheduled;
            int_hw_lane_mask   <= opf_hw_lane_mask;
            // Defect of the real core: a call through a register links to its own target.
            if (opf_inst_scheduled.pipe_sel == PIPE_BRANCH)
                int_result[0] <= (opf_inst_scheduled.branch_type == JBA ? opf_fecthed_op0[0] : opf_inst_scheduled.pc) + 4;
            else if (opf_inst_scheduled.pipe_sel == PIPE_CR) int_result[0] <= cr_result;
            else if (opf_inst_scheduled.is_movei)
                int_result <= {`HW_LANE{opf_inst_scheduled.op_code == MOVEI_H ? {half, 16'd0} : {16'd0, half}}};
            else
                int_result <= execute(
                    opf_inst_scheduled.op_code.alu_opcode,
                    opf_inst_scheduled.is_source0_vectorial || opf_inst_scheduled.is_source1_vectorial,
                    opf_fecthed_op0,
                    opf_fecthed_op1
                );
        end

endmodule
