`include "nuplus_define.sv"

// Chooses one of the requesting threads, starting after the one chosen last.
module thread_arbiter (
    input                clk,
    input                reset,
    input  thread_mask_t requests,
    output logic         granted,
    output thread_id_t   chosen
);

    thread_id_t last;

    assign granted = requests != '0;

    always_comb begin
        chosen = last;
        for (int distance = `THREAD_NUMB; distance > 0; distance--)
            if (requests[last + thread_id_t'(distance)]) chosen = last + thread_id_t'(distance);
    end

    always_ff @(posedge clk, posedge reset)
        if (reset) last <= '1;
        else last <= chosen;

endmodule
