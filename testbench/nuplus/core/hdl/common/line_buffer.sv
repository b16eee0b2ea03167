`include "nuplus_define.sv"

// Keeps recent memory lines, direct-mapped, and serves one thread a cycle. It stands in for the
// caches of a full core, so that the issue timings do not depend on the memory's delay.
// A thread whose line is absent sleeps until the next line arrives.
module line_buffer (
    input                 clk,
    input                 reset,

    // Which thread has its turn; the owner answers with that thread's address.
    input  thread_mask_t  requests,
    output thread_id_t    thread,
    input  line_address_t address,
    output logic          hit,
    output line_t         line,

    // Replaces the line that hit.
    input                 update,
    input  line_t         updated_line,

    // Memory, one read at a time.
    output logic          read,
    output line_address_t read_address,
    input                 read_accepted,
    input                 read_done,
    input  line_t         read_line
);

    localparam int SLOT_BITS = $clog2(`BUFFERED_LINES);

    line_t                        lines[`BUFFERED_LINES];
    line_address_t                addresses[`BUFFERED_LINES];
    logic [`BUFFERED_LINES - 1:0] filled;

    logic [SLOT_BITS - 1:0] slot, read_slot;
    thread_mask_t asleep, first_served, candidates;
    thread_id_t   reader;
    logic         granted, reading;

    // The thread that asked for a line uses it first, before another can displace it.
    assign candidates = (requests & first_served) != '0 ? first_served : requests & ~asleep;

    thread_arbiter u_arbiter (
        .clk      (clk),
        .reset    (reset),
        .requests (candidates),
        .granted  (granted),
        .chosen   (thread)
    );

    assign slot      = address[SLOT_BITS - 1:0];
    assign read_slot = read_address[SLOT_BITS - 1:0];
    assign hit       = granted && filled[slot] && addresses[slot] == address;
    assign line      = lines[slot];

    always_ff @(posedge clk) begin
        if (update) lines[slot] <= updated_line;
        if (read_done) begin
            lines[read_slot]     <= read_line;
            addresses[read_slot] <= read_address;
        end
    end

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            filled       <= '0;
            asleep       <= '0;
            first_served <= '0;
            read         <= 1'b0;
            reading      <= 1'b0;
            reader       <= '0;
            read_address <= '0;
        end else begin
            first_served <= '0;
            if (read_accepted) read <= 1'b0;
            if (read_done) begin
                filled[read_slot]    <= 1'b1;
                asleep               <= '0;
                first_served[reader] <= 1'b1;
                reading              <= 1'b0;
            end else if (granted && !hit) begin
                asleep[thread] <= 1'b1;
                if (!reading) begin
                    read         <= 1'b1;
                    reading      <= 1'b1;
                    reader       <= thread;
                    read_address <= address;
                end
            end
        end

endmodule
