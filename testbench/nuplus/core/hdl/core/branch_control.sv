`include "nuplus_define.sv"

// Decides whether a jump is taken, and where to.
module branch_control (
    input                        opf_valid,
    /* verilator lint_off UNUSEDSIGNAL */
    input  instruction_decoded_t opf_inst_scheduled,
    /* verilator lint_on UNUSEDSIGNAL */
    input  register_t            operand,

    output logic                 bc_rollback_enable,
    output thread_id_t           bc_rollback_thread_id,
    output address_t             bc_rollback_pc
);

    logic conditional, taken;

    assign conditional = opf_inst_scheduled.op_code.j_opcode inside {BRANCH_EQZ, BRANCH_NEZ};
    assign taken       = !conditional || (operand == '0) == (opf_inst_scheduled.op_code == BRANCH_EQZ);

    assign bc_rollback_enable    = opf_valid && opf_inst_scheduled.is_branch && taken;
    assign bc_rollback_thread_id = opf_inst_scheduled.thread_id;
    assign bc_rollback_pc        = conditional || opf_inst_scheduled.branch_type == JRA
        ? opf_inst_scheduled.pc + opf_inst_scheduled.immediate
        : operand;

endmodule
