// What an instruction word asks of the unit.
module misoforge_decoder (
    input  logic [31:0] word,
    input  logic [31:0] rs2,
    output logic        known,   // it is one of these instructions
    output logic        acts,    // it computes or stages; otherwise the unit gives its signature
    output logic        writes,  // it writes rd
    output logic [2:0]  reads,   // rs3, rs2 and rs1
    output logic [5:0]  opcode,
    output logic [31:0] b        // rs2, or the constant in the word
);

    logic [5:0] flags;

    assign {known, acts, writes, reads} = flags;

    always_comb
        casez (word)
{%- for encoding in encodings.all %}
            {{ Self::word_pattern(encoding) }}: flags = 6'b{{ Self::flags(encoding) }};  // for {{ encoding.name() }}
{%- endfor %}
            default: flags = 6'b0_0_0_000;
        endcase

    // These matter only for a word that is known, so they test few of its bits.
{%- if encodings.has(Form::Immediate) || encodings.has(Form::ShortImmediate) %}
    logic has_constant;
{% if encodings.has(Form::Immediate) %}
    assign has_constant = word[6:5] == 2'b01;
    assign b = has_constant ? 32'($signed(word[31:20])) : rs2;
{%- else %}
    assign has_constant = word[31];
    assign b = has_constant ? 32'($signed(word[30:25])) : rs2;
{%- endif %}
    assign opcode[5:3] = has_constant ? 3'd0 : {% else %}
    assign b = rs2;
    assign opcode[5:3] = {% endif %}{% if self.has_third() %}word[6] ? {word[5], word[26:25]} : {% endif %}word[27:25];
    assign opcode[2:0] = word[14:12];

endmodule
