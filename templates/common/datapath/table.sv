// The table {{ table.name() }}, as a ROM of {{ table.values().len() }} entries.
{%- if !self.is_full() %} An entry beyond those is 0.{% endif %}

module {{ name }} (
    input  logic [{{ self.index_bits() - 1 }}:0] index,
    output logic [{{ self.entry_bits() - 1 }}:0] entry
);

    always_comb begin
        case (index)
        {%- for row in self.rows() %}
            {{ row }}
        {%- endfor %}
        {%- if !self.is_full() %}
            default: entry = '0;
        {%- endif %}
        endcase
    end

endmodule
