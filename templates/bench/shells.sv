// Empty shells for modules whose sources Verilator cannot read. Their connections are ignored.
{%- for module in modules %}
module {{ module }};
endmodule
{%- endfor %}
