`ifndef NUPLUS_DEFINE_SV
`define NUPLUS_DEFINE_SV

`include "user_define.sv"

`define HW_LANE         16
`define REGISTER_NUMBER 64
`define REGISTER_SIZE   32
`define OP_CODE_WIDTH   8
`define NUM_EX_PIPE     3

`define MASK_REG 59
`define RA_REG   62
`define PC_REG   63

typedef logic [31:0]                           address_t;
typedef logic [`REGISTER_SIZE - 1:0]           register_t;
typedef register_t [`HW_LANE - 1:0]            vec_reg_size_t;
typedef logic [`HW_LANE - 1:0]                 hw_lane_mask_t;
typedef logic [$clog2(`REGISTER_NUMBER) - 1:0] reg_addr_t;
typedef logic [$clog2(`THREAD_NUMB) - 1:0]     thread_id_t;
typedef logic [`THREAD_NUMB - 1:0]             thread_mask_t;
typedef logic [`NUM_EX_PIPE - 1:0]             ex_pipe_mask_t;

// One bit a register: the scalar file, then the vector file.
typedef logic [2 * `REGISTER_NUMBER - 1:0] scoreboard_t;

// Memory moves in lines of 64 bytes, the size of a vector register.
typedef logic [511:0] line_t;
typedef logic [63:0]  line_mask_t;
typedef logic [25:0]  line_address_t;

// CRP_V_32 is reserved: this core has no pipe for it.
typedef enum logic [`OP_CODE_WIDTH - 1:0] {
    NOT      = 8'd0,
    OR       = 8'd1,
    AND      = 8'd2,
    XOR      = 8'd3,
    ADD      = 8'd4,
    SUB      = 8'd5,
    MULLO    = 8'd6,
    MULHI    = 8'd7,
    MULHU    = 8'd8,
    ASHR     = 8'd9,
    SHR      = 8'd10,
    SHL      = 8'd11,
    CLZ      = 8'd12,
    CTZ      = 8'd13,
    CMPEQ    = 8'd14,
    CMPNE    = 8'd15,
    CMPGT    = 8'd16,
    CMPGE    = 8'd17,
    CMPLT    = 8'd18,
    CMPLE    = 8'd19,
    CMPGT_U  = 8'd20,
    CMPGE_U  = 8'd21,
    CMPLT_U  = 8'd22,
    CMPLE_U  = 8'd23,
    SHUFFLE  = 8'd24,
    GETLANE  = 8'd25,
    MOVE     = 8'd32,
    ADD_FP   = 8'd33,
    SUB_FP   = 8'd34,
    MUL_FP   = 8'd35,
    DIV_FP   = 8'd36,
    CMPEQ_FP = 8'd37,
    CMPNE_FP = 8'd38,
    CMPGT_FP = 8'd39,
    CMPGE_FP = 8'd40,
    CMPLT_FP = 8'd41,
    CMPLE_FP = 8'd42,
    SEXT8    = 8'd43,
    SEXT16   = 8'd44,
    SEXT32   = 8'd45,
    ITOF     = 8'd48,
    FTOI     = 8'd49,
    CRT_MASK = 8'd50,
    CRP_V_32 = 8'd63
} alu_op_t;

// A bit for each cycle in which a result can leave the floating-point pipe.
typedef logic [31:0] fp_slots_t;
typedef logic [4:0]  fp_latency_t;

// The cycles that an operation takes beyond those of the integer pipe; 0 if it is no float operation.
function automatic fp_latency_t fp_latency(alu_op_t operation);
    case (operation)
        CMPEQ_FP, CMPNE_FP, CMPGT_FP, CMPGE_FP, CMPLT_FP, CMPLE_FP: return 1;
        MUL_FP:         return 2;
        FTOI:           return 4;
        ADD_FP, SUB_FP: return 5;
        ITOF:           return 6;
        DIV_FP:         return 17;
        default:        return 0;
    endcase
endfunction

typedef enum logic [`OP_CODE_WIDTH - 1:0] {
    LOAD_8      = 8'd0,
    LOAD_16     = 8'd1,
    LOAD_32     = 8'd2,
    LOAD_8_U    = 8'd4,
    LOAD_16_U   = 8'd5,
    LOAD_32_U   = 8'd6,
    LOAD_V_8    = 8'd7,
    LOAD_V_16   = 8'd8,
    LOAD_V_32   = 8'd9,
    LOAD_V_8_U  = 8'd11,
    LOAD_V_16_U = 8'd12,
    LOAD_V_32_U = 8'd13,
    STORE_8     = 8'd32,
    STORE_16    = 8'd33,
    STORE_32    = 8'd34,
    STORE_V_8   = 8'd36,
    STORE_V_16  = 8'd37,
    STORE_V_32  = 8'd38
} memory_op_t;

typedef enum logic [`OP_CODE_WIDTH - 1:0] {
    MOVEI_L = 8'd0,
    MOVEI_H = 8'd1,
    MOVEI   = 8'd2
} movei_t;

typedef enum logic [`OP_CODE_WIDTH - 1:0] {
    JMP        = 8'd0,
    JMPSR      = 8'd1,
    JRET       = 8'd3,
    BRANCH_EQZ = 8'd5,
    BRANCH_NEZ = 8'd6
} j_op_t;

typedef enum logic [`OP_CODE_WIDTH - 1:0] {
    BARRIER_CORE = 8'd0,
    FLUSH        = 8'd2,
    READ_CR      = 8'd3,
    WRITE_CR     = 8'd4
} control_op_t;

typedef union packed {
    alu_op_t     alu_opcode;
    memory_op_t  mem_opcode;
    movei_t      movei_opcode;
    j_op_t       j_opcode;
    control_op_t contr_opcode;
} opcode_t;

typedef enum logic [3:0] {
    PIPE_MEM,
    PIPE_INT,
    PIPE_CR,
    PIPE_BRANCH,
    PIPE_FP,
    PIPE_SPM,
    PIPE_SFU,
    PIPE_SYNC,
    PIPE_CRP
} pipeline_disp_t;

// A jump goes to the address in a register (JBA, unless conditional) or by an offset (JRA).
typedef enum logic {
    JBA,
    JRA
} branch_type_t;

typedef struct packed {
    opcode_t     opcode;
    logic [23:0] body;
} instruction_t;

typedef struct packed {
    address_t       pc;
    thread_id_t     thread_id;
    logic           is_valid;
    pipeline_disp_t pipe_sel;
    opcode_t        op_code;

    logic           has_destination;
    logic           is_destination_vectorial;
    reg_addr_t      destination;
    logic           has_source0;
    logic           is_source0_vectorial;
    reg_addr_t      source0;
    logic           has_source1;
    logic           is_source1_vectorial;
    reg_addr_t      source1;
    logic           is_source1_immediate;
    register_t      immediate;
    logic           mask_enable;

    logic           is_int;
    logic           is_fp;
    logic           is_movei;
    logic           is_memory_access;
    logic           is_load;
    logic           is_control;
    logic           is_branch;
    branch_type_t   branch_type;
} instruction_decoded_t;

typedef struct packed {
    register_t     wb_result_pc;
    logic          wb_result_is_scalar;
    reg_addr_t     wb_result_register;
    hw_lane_mask_t wb_result_hw_lane_mask;
    logic [3:0]    wb_result_write_byte_enable;
    vec_reg_size_t wb_result_data;
} wb_result_t;

// A request to memory: a read of one line, or a write of the bytes in `mask`.
typedef struct packed {
    logic          read;
    logic          write;
    line_address_t address;
    line_mask_t    mask;
    line_t         data;
} memory_request_t;

typedef enum logic [5:0] {
    THREAD_ID          = 6'd2,
    GLOBAL_ID          = 6'd3,
    GCOUNTER_LOW_ID    = 6'd4,
    GCOUNTER_HIGH_ID   = 6'd5,
    THREAD_EN_ID       = 6'd6,
    THREAD_STATUS_ID   = 6'd11,
    ARGC_ID            = 6'd12,
    ARGV_ID            = 6'd13,
    THREAD_NUMB_ID     = 6'd14,
    KERNEL_WORK        = 6'd16,
    UNCOHERENCE_MAP_ID = 6'd19,
    DEBUG_BASE_ADDR    = 6'd20
} control_register_index_t;

`endif
