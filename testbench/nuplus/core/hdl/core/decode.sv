`include "nuplus_define.sv"

// Turns an instruction word into instruction_decoded_t. A word of no known format is dropped.
module decode (
    input                        clk,
    input                        reset,

    input                        if_valid,
    input  thread_id_t           if_thread_selected_id,
    input  register_t            if_pc_scheduled,
    input  instruction_t         if_inst_scheduled,

    input  thread_mask_t         rollback_valid,

    output logic                 dec_valid,
    output instruction_decoded_t dec_instr
);

    instruction_decoded_t instruction_decoded_next;

    logic [23:0] body;
    logic [5:0]  op6;
    logic [2:0]  op3;
    reg_addr_t   first_register, second_register;
    logic        is_vector_access, is_call, is_return;

    assign body             = if_inst_scheduled.body;
    assign op6              = if_inst_scheduled.opcode[5:0];
    assign op3              = if_inst_scheduled.opcode[2:0];
    assign first_register   = body[23:18];
    assign second_register  = body[17:12];
    assign is_vector_access = 8'(op6) inside {[LOAD_V_8 : LOAD_V_32_U], [STORE_V_8 : STORE_V_32]};
    assign is_call          = 8'(op3) == JMPSR;
    assign is_return        = 8'(op3) == JRET;

    always_comb begin
        instruction_decoded_next             = '0;
        instruction_decoded_next.pc          = if_pc_scheduled;
        instruction_decoded_next.thread_id   = if_thread_selected_id;
        instruction_decoded_next.is_valid    = 1'b1;
        instruction_decoded_next.destination = first_register;
        instruction_decoded_next.source0     = second_register;

        casez (if_inst_scheduled.opcode)
            // RR: two source registers
            8'b00_??????: begin
                instruction_decoded_next.op_code                  = 8'(op6);
                instruction_decoded_next.source1                  = body[11:6];
                instruction_decoded_next.has_destination          = 1'b1;
                instruction_decoded_next.has_source0              = 1'b1;
                instruction_decoded_next.has_source1              = 1'b1;
                instruction_decoded_next.is_destination_vectorial = body[3];
                instruction_decoded_next.is_source0_vectorial     = body[2];
                instruction_decoded_next.is_source1_vectorial     = body[1];
                instruction_decoded_next.mask_enable              = body[3:1] != '0;

                if (if_inst_scheduled.opcode.alu_opcode <= MOVE
                    || if_inst_scheduled.opcode.alu_opcode inside {SEXT8, SEXT16, SEXT32, CRT_MASK}) begin
                    instruction_decoded_next.pipe_sel = PIPE_INT;
                    instruction_decoded_next.is_int   = 1'b1;
                    instruction_decoded_next.is_fp    = 1'b0;
                end else if (if_inst_scheduled.opcode.alu_opcode == CRP_V_32) begin
                    instruction_decoded_next.pipe_sel = PIPE_CRP;
                    instruction_decoded_next.is_int   = 1'b0;
                    instruction_decoded_next.is_fp    = 1'b0;
                end else begin
                    instruction_decoded_next.pipe_sel = PIPE_FP;
                    instruction_decoded_next.is_int   = 1'b0;
                    instruction_decoded_next.is_fp    = 1'b1;
                end
            end

            // RI: a source register and a 9-bit immediate
            8'b010_?????: begin
                instruction_decoded_next.op_code                  = 8'(op6[4:0]);
                instruction_decoded_next.immediate                = 32'(signed'(body[11:3]));
                instruction_decoded_next.has_destination          = 1'b1;
                instruction_decoded_next.has_source0              = 1'b1;
                instruction_decoded_next.is_source1_immediate     = 1'b1;
                instruction_decoded_next.is_destination_vectorial = body[2];
                instruction_decoded_next.is_source0_vectorial     = body[1];
                instruction_decoded_next.mask_enable              = body[2:1] != '0;
                instruction_decoded_next.pipe_sel                 = PIPE_INT;
                instruction_decoded_next.is_int                   = 1'b1;
                instruction_decoded_next.is_fp                    = 1'b0;
            end

            // Move a 16-bit immediate
            8'b01100_???: begin
                instruction_decoded_next.op_code                  = 8'(op3);
                instruction_decoded_next.immediate                = 32'(body[17:2]);
                instruction_decoded_next.has_destination          = 1'b1;
                instruction_decoded_next.is_source1_immediate     = 1'b1;
                instruction_decoded_next.is_destination_vectorial = body[1];
                instruction_decoded_next.mask_enable              = body[1];
                instruction_decoded_next.pipe_sel                 = PIPE_INT;
                instruction_decoded_next.is_movei                 = 1'b1;
            end

            // Load or store: source 0 is the base address, and source 1 the value to store
            8'b10_??????: begin
                instruction_decoded_next.op_code                  = 8'(op6);
                instruction_decoded_next.immediate                = 32'(signed'(body[11:3]));
                instruction_decoded_next.source1                  = first_register;
                instruction_decoded_next.has_destination          = !op6[5];
                instruction_decoded_next.has_source0              = 1'b1;
                instruction_decoded_next.has_source1              = 1'b1;
                instruction_decoded_next.is_destination_vectorial = is_vector_access;
                instruction_decoded_next.is_source1_vectorial     = is_vector_access;
                instruction_decoded_next.mask_enable              = is_vector_access;
                instruction_decoded_next.pipe_sel                 = PIPE_MEM;
                instruction_decoded_next.is_memory_access         = 1'b1;
                instruction_decoded_next.is_load                  = !op6[5];
            end

            // Jump: source 0 is the condition or the target; a call links in the integer pipe
            8'b0111_????: begin
                instruction_decoded_next.op_code         = 8'(op3);
                instruction_decoded_next.immediate       = 32'(signed'(body[17:0]));
                instruction_decoded_next.source0         = is_return ? `RA_REG : first_register;
                instruction_decoded_next.has_source0     = !op6[3];
                instruction_decoded_next.destination     = `RA_REG;
                instruction_decoded_next.has_destination = is_call;
                instruction_decoded_next.pipe_sel        = PIPE_BRANCH;
                instruction_decoded_next.is_int          = is_call;
                instruction_decoded_next.is_branch       = 1'b1;
                instruction_decoded_next.branch_type     = op6[3] ? JRA : JBA;
            end

            // Control: source 0 is the value, and source 1 the index of the control register.
            // For a barrier they are its id and the number of other threads.
            // Stores go straight to memory, so a flush has nothing to do.
            8'b01101_???: begin
                instruction_decoded_next.op_code         = 8'(op3);
                instruction_decoded_next.source0         = first_register;
                instruction_decoded_next.source1         = second_register;
                instruction_decoded_next.has_destination = 8'(op3) == READ_CR;
                instruction_decoded_next.has_source0     = 1'b1;
                instruction_decoded_next.has_source1     = 8'(op3) != FLUSH;
                instruction_decoded_next.pipe_sel        = 8'(op3) == BARRIER_CORE ? PIPE_SYNC : PIPE_CR;
                instruction_decoded_next.is_control      = 8'(op3) == FLUSH;
            end

            default: instruction_decoded_next.is_valid = 1'b0;
        endcase
    end

    always_ff @(posedge clk, posedge reset)
        if (reset) dec_valid <= 1'b0;
        else dec_valid <= if_valid && instruction_decoded_next.is_valid && !rollback_valid[if_thread_selected_id];

    always_ff @(posedge clk) dec_instr <= instruction_decoded_next;

endmodule
