{% extends "common/datapath/module.sv" %}

{% block header -%}
// One lane of the unit {{ body.circuit.unit.name }}.
{%- if !body.controls.contains(&Control::Clock) %} It is combinational.
{%- else %}
{%- for (port, _, stage) in outputs %}
// `{{ port.declaration.1 }}` {% if *stage == 0 %}is combinational{% else %}follows the inputs by {{ stage }} clock edge{{ stage|pluralize }}{% endif %}.
{%- endfor %}
{%- let stage = body.circuit.state_stage() %}
{%- if stage > 0 %}
// The state also arrives {{ stage }} clock edge{{ stage|pluralize }} after the other inputs.
{%- endif %}
{%- if body.circuit.stalls %} The inputs must stand still until then.{% endif %}
{%- endif %}
{%- endblock %}

{% block ports -%}
module {{ body.circuit.stem }}_lane (
{%- for port in self.port_declarations() %}
    {% if loop.index0 < inputs.len() %}input {% else %}output{% endif %} logic {{ port }}{% if !loop.last %},{% endif %}
{%- endfor %}
);
{%- endblock %}

{% block after %}
{%- for (port, value, _) in outputs %}
{%- if let Some(value) = value %}
{% if loop.first %}
{% endif %}{{ self::folded(&format!("    assign {} = ", port.declaration.1), value) }};
{%- endif %}
{%- endfor %}
{%- endblock %}
