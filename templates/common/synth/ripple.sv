// A solver follows a plain ripple of carries far more easily than Yosys's look-ahead tree.
(* techmap_celltype = "$lcu" *)
module _10_ripple (P, G, CI, CO);
    parameter WIDTH = 1;
    input  [WIDTH-1:0] P, G;
    input              CI;
    output [WIDTH-1:0] CO;
    wire [WIDTH:0] carry = {CO, CI};
    assign CO = G | P & carry[WIDTH-1:0];
endmodule
