// Where the language leaves a value undefined, Yosys would pick the one that is cheapest to build.

// Bits from beyond the end.
(* techmap_celltype = "$shiftx" *)
module _10_select (A, B, Y);
    parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
    input  [A_WIDTH-1:0] A;
    input  [B_WIDTH-1:0] B;
    output [Y_WIDTH-1:0] Y;
    wire [Y_WIDTH-1:0] bits, in_range;
    \$shift #(.A_SIGNED(0), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
        u_bits (.A(A), .B(B), .Y(bits)), u_range (.A({A_WIDTH{1'b1}}), .B(B), .Y(in_range));
    assign Y = bits | ~in_range & {Y_WIDTH{1'bx}};
endmodule

// A quotient or a remainder by zero.
(* techmap_celltype = "$div $mod" *)
module _10_division (A, B, Y);
    parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
    parameter _TECHMAP_CELLTYPE_ = "";
    input  [A_WIDTH-1:0] A;
    input  [B_WIDTH-1:0] B;
    output [Y_WIDTH-1:0] Y;
    wire [Y_WIDTH-1:0] value;
    if (_TECHMAP_CELLTYPE_ == "$div")
        \$div #(.A_SIGNED(A_SIGNED), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
            u_value (.A(A), .B(B), .Y(value));
    else
        \$mod #(.A_SIGNED(A_SIGNED), .B_SIGNED(B_SIGNED), .A_WIDTH(A_WIDTH), .B_WIDTH(B_WIDTH), .Y_WIDTH(Y_WIDTH))
            u_value (.A(A), .B(B), .Y(value));
    assign Y = B == 0 ? {Y_WIDTH{1'bx}} : value;
endmodule
