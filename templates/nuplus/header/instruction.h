{%- let name = entry.instruction.name.as_str() %}
{%- let is_sum = entry.instruction.graph.is_sum() %}
{%- let has_effects = entry.instruction.has_effects() %}
{%- let immediate = entry.instruction.immediate -%}
// ---- {{ name }}{% if let Some(description) = entry.instruction.description %}: {{ self::comment(description) }}{% endif %}
// {{ self::comment(entry.instruction.text) }}
{%- if let Some(element) = entry.instruction.element %}, on each {{ element.c_name() }}{% endif %}
{%- if entry.scalar().is_none() %}
#ifdef MISOFORGE_VECTORS
{%- endif %}
{% if has_effects %}
#ifdef MISOFORGE_MODELLED
{%- endif %}
MISOFORGE_INLINE {% if entry.model.result.is_some() %}uint32_t{% else %}void{% endif %} misoforge_model_{{ name }}({{ entry.model_parameters() }}) {
{%- for statement in entry.model.statements %}
    {{ statement }}
{%- endfor %}
{%- if let Some(result) = entry.model.result %}
    return {{ result }};
{%- endif %}
}
{%- if has_effects %}
#endif
{%- endif %}
{%- for group in entry.groups() %}
{%- let base = group.base() %}
{%- let vector = base.on_vectors() %}
{% if vector && entry.scalar().is_some() %}
#ifdef MISOFORGE_VECTORS
{%- endif %}
{%- if is_sum %}
MISOFORGE_INLINE uint32_t misoforge_sum_{{ name }}({{ self.mask_type() }} mask, {{ entry.parameters(base) }}) {
    uint32_t result = 0;
    for (uint32_t lane = 0; lane < MISOFORGE_LANES; lane++)
        if (mask >> lane & 1) result += misoforge_model_{{ name }}({{ entry.lane_arguments() }});
    return result;
}
{%- else if has_effects && vector %}
{%- include "nuplus/header/lanes.h" %}
{%- endif %}
#ifndef MISOFORGE_NATIVE
MISOFORGE_INLINE {{ base.c_result() }} misoforge_op_{{ base.builtin(entry.instruction) }}({{ entry.parameters(base) }}) {
{%- if has_effects && vector %}
    {{ entry.returning() }}misoforge_lanes_{{ name }}(MISOFORGE_MASK{{ entry.more_arguments() }});
{%- else %}
#ifdef MISOFORGE_EXTERN
{%- if base.writes %}
    {{ base.c_result() }} result;
{%- endif %}
    __asm__{% if has_effects %} volatile{% endif %}("misoforge {{ name }}" : {% if base.writes %}"=r"(result) {% endif %}: {% for input in entry.inputs() %}"r"({{ input }}){% if !loop.last %}, {% endif %}{% endfor %});
{%- if base.writes %}
    return result;
{%- endif %}
#else
{%- if is_sum %}
    return misoforge_sum_{{ name }}({{ self.all_lanes() }}, {{ entry.arguments() }});
{%- else if vector %}
    misovec result = {0};
    for (uint32_t lane = 0; lane < MISOFORGE_LANES; lane++) result[lane] = misoforge_model_{{ name }}({{ entry.lane_arguments() }});
    return result;
{%- else %}
    {{ entry.returning() }}misoforge_model_{{ name }}({{ entry.scalar_arguments() }});
{%- endif %}
#endif
{%- endif %}
}
#endif
{%- for signature in group.signatures %}
{%- if immediate %}
#define {{ entry.specific(signature) }}(a, imm) MISOFORGE_OP({{ base.builtin(entry.instruction) }})(a, MISOFORGE_IMM(imm))
{%- else %}
MISOFORGE_INLINE {{ signature.c_result() }} {{ entry.specific(signature) }}({{ entry.parameters(signature) }}) {
    {{ entry.returning() }}MISOFORGE_OP({{ base.builtin(entry.instruction) }})({{ entry.broadcast_arguments(signature) }});
}
{%- endif %}
{%- endfor %}
{%- if vector %}
{% include "nuplus/header/generic.h" %}
{%- if let Some(scalar) = entry.scalar() %}
#else
#define miso_{{ name }} {{ entry.specific(scalar) }}
{%- endif %}
#endif
{%- else if entry.groups().len() == 1 %}
#define miso_{{ name }} {{ entry.specific(base) }}
{%- endif %}
{%- endfor %}
