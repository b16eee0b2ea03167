// Single-precision arithmetic as the real core's FloPoCo operators do it, for simulation only.
// Their format treats all 256 exponents as ordinary ones, which shows near the limits.
package float_arithmetic;
`ifndef SYNTHESIS

    // A double's exponent field less a float's.
    localparam int EXTRA_BIAS = 1023 - 127;

    // A denormal below half the smallest normal number counts as zero.
    function automatic real widen(logic [31:0] x);
        if (x[30:22] == '0) return $bitstoreal({x[31], 63'd0});
        if (x[30:23] == '0) return $bitstoreal({x[31], 11'(EXTRA_BIAS), x[21:0], 30'd0});
        return $bitstoreal({x[31], x[30:23] == '1 ? 11'h7ff : 11'(x[30:23]) + 11'(EXTRA_BIAS), x[22:0], 29'd0});
    endfunction

    // Rounds to even. A result from 2^128 to 2^129 keeps its fraction, and so looks like a NaN.
    function automatic logic [31:0] narrow(real value);
        logic [63:0] x;
        logic [33:0] rounded;
        int          exponent;
        x        = $realtobits(value);
        rounded  = x[62:29] + 34'(x[28] && (x[29] || x[27:0] != '0));
        exponent = 32'(rounded[33:23]) - EXTRA_BIAS;
        if (x[62:52] == '1 && x[51:0] != '0) return 32'h7f800001;
        if (exponent > 255) return {x[63], 31'h7f800000};
        if (exponent > 0) return {x[63], exponent[7:0], rounded[22:0]};
        return {x[63], exponent == 0 ? {9'd1, rounded[22:1]} : 31'd0};
    endfunction

    // `operation` is "+", "*" or "/".
    function automatic logic [31:0] calculate(logic [7:0] operation, logic [31:0] x, logic [31:0] y);
        // One copy for all lanes keeps the simulator's build short.
        /* verilator no_inline_task */
        real a, b;
        a = widen(x);
        b = widen(y);
        return narrow(operation == "+" ? a + b : operation == "*" ? a * b : a / b);
    endfunction

`endif
endpackage
