`include "nuplus_define.sv"

// Loads and stores, in each thread's own order. A load whose line is buffered takes three cycles.
// A store changes the buffered line and is written through to memory.
module load_store_unit (
    input                        clk,
    input                        reset,

    input                        opf_valid,
    input  instruction_decoded_t opf_inst_scheduled,
    input  register_t            base,
    input  vec_reg_size_t        opf_fecthed_op1,
    input  hw_lane_mask_t        opf_hw_lane_mask,

    // Stops a thread's next access; three more may be on their way.
    output thread_mask_t         ldst_almost_full,

    output logic                 read,
    output line_address_t        read_address,
    input                        read_accepted,
    input                        read_done,
    input  line_t                read_line,
    input                        can_write,
    output logic                 write,
    output line_address_t        write_address,
    output line_mask_t           write_mask,
    output line_t                write_line,

    output logic                 ldst_valid,
    output instruction_decoded_t ldst_instruction,
    output vec_reg_size_t        ldst_result,
    output hw_lane_mask_t        ldst_hw_lane_mask,
    output address_t             ldst_address
);

    typedef struct packed {
        instruction_decoded_t instruction;
        hw_lane_mask_t        lane_mask;
        address_t             address;
        vec_reg_size_t        data;
    } access_t;

    // The base-2 logarithm of the bytes in one element.
    function automatic logic [1:0] element_size(memory_op_t op);
        case (op)
            LOAD_8, LOAD_8_U, LOAD_V_8, LOAD_V_8_U, STORE_8, STORE_V_8:       return 0;
            LOAD_16, LOAD_16_U, LOAD_V_16, LOAD_V_16_U, STORE_16, STORE_V_16: return 1;
            default:                                                          return 2;
        endcase
    endfunction

    // Four waiting accesses a thread, in one memory.
    access_t                        waiting[`THREAD_NUMB * 4];
    logic [`THREAD_NUMB - 1:0][2:0] written, taken;

    thread_id_t thread, arriving_thread;
    access_t    access;
    logic       arriving, hit;
    line_t      line;
    logic [1:0] size;
    logic [6:0] bytes;

    assign arriving        = opf_valid && opf_inst_scheduled.pipe_sel == PIPE_MEM;
    assign arriving_thread = opf_inst_scheduled.thread_id;
    assign access          = waiting[{thread, taken[thread][1:0]}];
    assign size            = element_size(access.instruction.op_code.mem_opcode);
    assign bytes           = 7'(access.instruction.is_source1_vectorial ? `HW_LANE : 1) << size;

    always_comb
        for (int id = 0; id < `THREAD_NUMB; id++) ldst_almost_full[id] = written[id] != taken[id];

    always_ff @(posedge clk)
        if (arriving)
            waiting[{arriving_thread, written[arriving_thread][1:0]}] <=
                {opf_inst_scheduled, opf_hw_lane_mask, base + opf_inst_scheduled.immediate, opf_fecthed_op1};

    line_buffer u_line_buffer (
        .clk           (clk),
        .reset         (reset),
        .requests      (can_write ? ldst_almost_full : '0),
        .thread        (thread),
        .address       (access.address[31:6]),
        .hit           (hit),
        .line          (line),
        .update        (write),
        .updated_line  (write_line),
        .read          (read),
        .read_address  (read_address),
        .read_accepted (read_accepted),
        .read_done     (read_done),
        .read_line     (read_line)
    );

    // The line with `count` bytes replaced from `offset` on, each element taken from its own lane.
    function automatic line_t store(line_t old, logic [5:0] offset, logic [6:0] count, logic [1:0] shift, line_t lanes);
        store = old;
        for (int index = 0; index < count; index++)
            store[8 * (32'(offset) + index) +: 8] = lanes[32 * (index >> shift) + 8 * (index % (1 << shift)) +: 8];
    endfunction

    assign write         = hit && !access.instruction.is_load;
    assign write_address = access.address[31:6];
    assign write_mask    = ~('1 << bytes) << access.address[5:0];

    always_comb begin
        write_line = line;
        if (write) write_line = store(line, access.address[5:0], bytes, size, access.data);
    end

    // The element at byte `offset` of a word, extended to 32 bits.
    function automatic register_t extend(memory_op_t op, register_t word, logic [1:0] offset);
        /* verilator no_inline_task */
        case (op)
            LOAD_8, LOAD_V_8:       return 32'(signed'(word[8 * offset +: 8]));
            LOAD_8_U, LOAD_V_8_U:   return 32'(word[8 * offset +: 8]);
            LOAD_16, LOAD_V_16:     return 32'(signed'(word[16 * offset[1] +: 16]));
            LOAD_16_U, LOAD_V_16_U: return 32'(word[16 * offset[1] +: 16]);
            default:                return word;
        endcase
    endfunction

    logic    loaded_valid;
    access_t loaded;

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            written      <= '0;
            taken        <= '0;
            loaded_valid <= 1'b0;
            ldst_valid   <= 1'b0;
        end else begin
            if (arriving) written[arriving_thread] <= written[arriving_thread] + 1'b1;
            if (hit) begin
                assert ((7'(access.address[5:0]) & (bytes - 1'b1)) == '0)
                else $error("misaligned access to %h at pc %h", access.address, access.instruction.pc);
                taken[thread] <= taken[thread] + 1'b1;
            end
            loaded_valid <= hit && access.instruction.is_load;
            ldst_valid   <= loaded_valid;
        end

    always_ff @(posedge clk) begin
        if (hit) loaded <= {access.instruction, access.lane_mask, access.address, line};
        if (loaded_valid) begin
            ldst_instruction  <= loaded.instruction;
            ldst_hw_lane_mask <= loaded.lane_mask;
            ldst_address      <= loaded.address;
            // A vector load gives each lane its own word of the line, whatever the element's size.
            for (int lane = 0; lane < `HW_LANE; lane++)
                ldst_result[lane] <= extend(
                    loaded.instruction.op_code.mem_opcode,
                    loaded.data[loaded.instruction.is_destination_vectorial ? lane : 32'(loaded.address[5:2])],
                    loaded.address[1:0]
                );
        end
    end

endmodule
