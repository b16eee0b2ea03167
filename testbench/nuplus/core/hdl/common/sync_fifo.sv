// A queue of SIZE entries, a power of two. The oldest entry is always on value_o.
module sync_fifo #(
    parameter int WIDTH                 = 32,
    parameter int SIZE                  = 4,
    parameter int ALMOST_FULL_THRESHOLD = SIZE
) (
    input                      clk,
    input                      reset,
    input                      flush_en,
    input                      enqueue_en,
    input        [WIDTH - 1:0] value_i,
    input                      dequeue_en,
    output logic [WIDTH - 1:0] value_o,
    output logic               empty,
    output logic               almost_full
);

    localparam int INDEX_BITS = $clog2(SIZE);

    // One bit more than an index, to tell full from empty.
    typedef logic [INDEX_BITS:0] position_t;

    logic [WIDTH - 1:0] entries[SIZE];
    position_t written, taken, held;

    assign held        = written - taken;
    assign empty       = held == '0;
    assign almost_full = held >= position_t'(ALMOST_FULL_THRESHOLD);
    assign value_o     = entries[taken[INDEX_BITS - 1:0]];

    always_ff @(posedge clk)
        if (enqueue_en) entries[written[INDEX_BITS - 1:0]] <= value_i;

    always_ff @(posedge clk, posedge reset)
        if (reset) begin
            written <= '0;
            taken   <= '0;
        end else begin
            if (enqueue_en && !flush_en) begin
                assert (held != position_t'(SIZE)) else $error("an entry was lost: the FIFO is full");
                written <= written + 1'b1;
            end
            taken <= flush_en ? written : taken + position_t'(dequeue_en);
        end

endmodule
