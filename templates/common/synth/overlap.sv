// Where two items of a `unique case` match at once, synthesis may build any value.
(* techmap_celltype = "$pmux" *)
module _10_overlap (A, B, S, Y);
    parameter WIDTH = 1, S_WIDTH = 1;
    input  [WIDTH-1:0]         A;
    input  [WIDTH*S_WIDTH-1:0] B;
    input  [S_WIDTH-1:0]       S;
    output [WIDTH-1:0]         Y;
    wire [WIDTH*(S_WIDTH+1)-1:0] value;
    assign value[WIDTH-1:0] = A;
    genvar i;
    for (i = 0; i < S_WIDTH; i = i + 1)
        assign value[WIDTH*(i+1) +: WIDTH] = S[i] ? B[WIDTH*i +: WIDTH] : value[WIDTH*i +: WIDTH];
    assign Y = |(S & S - 1'b1) ? {WIDTH{1'bx}} : value[WIDTH*S_WIDTH +: WIDTH];
endmodule
