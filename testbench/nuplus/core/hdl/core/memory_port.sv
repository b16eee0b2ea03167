`include "nuplus_define.sv"

// Shares the memory port: a store first, then a read of data, then a read of code.
// One read is outstanding at a time.
module memory_port (
    input                   clk,
    input                   reset,

    input                   code_read,
    input  line_address_t   code_address,
    output logic            code_accepted,
    output logic            code_done,

    input                   data_read,
    input  line_address_t   data_address,
    output logic            data_accepted,
    output logic            data_done,

    input                   data_write,
    input  line_address_t   write_address,
    input  line_mask_t      write_mask,
    input  line_t           write_line,

    input                   memory_available,
    output memory_request_t memory_request,
    input                   memory_response_valid
);

    logic awaiting_code, awaiting_data, can_read;

    assign can_read      = memory_available && !data_write && !awaiting_code && !awaiting_data;
    assign data_accepted = can_read && data_read;
    assign code_accepted = can_read && code_read && !data_read;
    assign data_done     = memory_response_valid && awaiting_data;
    assign code_done     = memory_response_valid && awaiting_code;

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            awaiting_code  <= 1'b0;
            awaiting_data  <= 1'b0;
            memory_request <= '0;
        end else begin
            awaiting_code          <= code_accepted || awaiting_code && !code_done;
            awaiting_data          <= data_accepted || awaiting_data && !data_done;
            memory_request.read    <= data_accepted || code_accepted;
            memory_request.write   <= data_write;
            memory_request.address <= data_write ? write_address : data_read ? data_address : code_address;
            if (data_write) begin
                memory_request.mask <= write_mask;
                memory_request.data <= write_line;
            end
        end

endmodule
