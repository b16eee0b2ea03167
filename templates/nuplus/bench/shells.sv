// Empty shells for modules whose sources Verilator cannot read. Every port is an input.
{%- for (module, connections) in modules %}
module {{ module }} (
{%- for port in connections.ports %}
    input {{ port }}{% if !loop.last %},{% endif %}
{%- endfor %}
);
{%- for parameter in connections.parameters %}
    parameter {{ parameter }} = 0;
{%- endfor %}
endmodule
{%- endfor %}
