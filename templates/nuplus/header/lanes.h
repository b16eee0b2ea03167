{#- The vector form of an instruction with state, in the lanes of a mask. The others give 0. #}
#ifndef MISOFORGE_NATIVE
MISOFORGE_INLINE {{ base.c_result() }} misoforge_lanes_{{ name }}({{ self.mask_type() }} mask{{ entry.more_parameters(base) }}) {
{%- if base.writes %}
    misovec result = {0};
{%- endif %}
#ifdef MISOFORGE_EXTERN
    __asm__ volatile("misoforge {{ name }}" : {% if base.writes %}"=r"(result) {% endif %}: {% for input in entry.inputs() %}"r"({{ input }}), {% endfor %}"r"(mask));
#else
    for (uint32_t lane = 0; lane < MISOFORGE_LANES; lane++)
        if (mask >> lane & 1) {% if base.writes %}result[lane] = {% endif %}misoforge_model_{{ name }}({{ entry.lane_arguments() }});
#endif
{%- if base.writes %}
    return result;
{%- endif %}
}
MISOFORGE_INLINE {{ base.c_result() }} misoforge_masked_{{ name }}({{ self.mask_type() }} mask{% if base.writes %}, misovec old{% endif %}{{ entry.more_parameters(base) }}) {
    mask &= MISOFORGE_MASK;
{%- if base.writes %}
    return misovec_blend(mask, old, misoforge_lanes_{{ name }}(mask{{ entry.more_arguments() }}));
{%- else %}
    misoforge_lanes_{{ name }}(mask{{ entry.more_arguments() }});
{%- endif %}
}
#endif
