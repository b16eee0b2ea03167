{{ arithmetic }}
// Stand-ins for FloPoCo's VHDL entities, each as many cycles deep as the entity.
{%- for module in modules %}
{%- let ports = module.connections.ports %}
module {{ module.entity.name }} (
{%- for port in ports %}
    {% if module.role == Role::Double || port.len() > 1 %}input{% else if port == "R" %}output [33:0]{% else %}input [33:0]{% endif %} {{ port }}{% if !loop.last %},{% endif %}
{%- endfor %}
);
{%- match module.role %}
{%- when Role::Conversion %}
    assign R = 34'(X[31:0]);
{%- when Role::Operator(operation) %}
    // Each result waits in the slot for the cycle in which it is due.
    logic [31:0] results[{{ self::SLOTS }}];
    logic [$clog2({{ self::SLOTS }}) - 1:0] now = '0;

    always @(posedge clk) begin
        now <= now + 1'b1;
        {% if ports.contains("ce") %}if (ce) {% endif %}results[$bits(now)'(now + {{ module.entity.depth }})] <= misoforge_floats::calculate("{{ operation }}", X[31:0], Y[31:0]);
    end

    assign R = 34'(results[now]);
{%- when Role::Double %}
{%- endmatch %}
endmodule
{%- endfor %}
