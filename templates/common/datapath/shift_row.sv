// One row of a shifter: `shifted` is `data` shifted right by `steps` times STEP. That is exactly one
// LUT6 a bit, and the boundary is kept because a mapper that sees through it needs a third more.

(* keep_hierarchy = "yes" *)
module {{ stem }}_shift_row #(
    parameter int WIDTH = 32,
    parameter int STEP  = 1
) (
    input  logic [WIDTH+3*STEP-1:0] data,
    input  logic [1:0]              steps,
    output logic [WIDTH-1:0]        shifted
);

    always_comb begin
        unique case (steps)
            2'd0:    shifted = data[0*STEP +: WIDTH];
            2'd1:    shifted = data[1*STEP +: WIDTH];
            2'd2:    shifted = data[2*STEP +: WIDTH];
            default: shifted = data[3*STEP +: WIDTH];
        endcase
    end

endmodule
