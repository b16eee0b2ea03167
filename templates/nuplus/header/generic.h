{#- The generic and masked intrinsics of an instruction with vector forms; `base` is its form on vectors alone. #}
{%- if entry.inputs().is_empty() %}
#define miso_{{ name }} {{ entry.specific(entry.scalar().unwrap_or(base)) }}
{%- else %}
#ifdef __cplusplus
{%- for signature in entry.signatures %}
{%- if immediate %}
template <int imm> MISOFORGE_INLINE {{ signature.c_result() }} misoforge_generic_{{ name }}({{ signature.sources[0].c_type() }} a) { return {{ entry.specific(signature) }}(a, imm); }
{%- else %}
MISOFORGE_INLINE {{ signature.c_result() }} miso_{{ name }}({{ entry.parameters(signature) }}) { return {{ entry.specific(signature) }}({{ entry.arguments() }}); }
{%- endif %}
{%- endfor %}
{%- if immediate %}
#define miso_{{ name }}(a, imm) misoforge_generic_{{ name }}<MISOFORGE_IMM(imm)>(a)
{%- endif %}
#else
{%- if !immediate %}
#define miso_{{ name }}({{ entry.arguments() }}) _Generic( \
    (MISOFORGE_MIX({% for input in entry.inputs() %}MISOFORGE_IS_VECTOR({{ input }}) << {{ loop.index0 }}{% if !loop.last %} | {% endif %}{% endfor %}))0, \
{%- for signature in entry.signatures %}
    MISOFORGE_MIX({{ self::vector_bits(signature) }}): {{ entry.specific(signature) }}, \
{%- endfor %}
    default: misoforge_form_not_built)({{ entry.arguments() }})
{%- else if let Some(scalar) = entry.scalar() %}
#define miso_{{ name }}(a, imm) MISOFORGE_IF_VECTOR(a, \
    {{ entry.specific(base) }}(MISOFORGE_IF_VECTOR(a, a, misovec_splat(0)), imm), \
    {{ entry.specific(scalar) }}(MISOFORGE_IF_VECTOR(a, 0u, a), imm))
{%- else %}
#define miso_{{ name }} {{ entry.specific(base) }}
{%- endif %}
#endif
{%- endif %}
{%- if !is_sum && !has_effects %}
#define misom_{{ name }}(mask, old, {{ entry.arguments() }}) misovec_blend(mask, old, miso_{{ name }}({{ entry.arguments() }}))
{%- else %}
{%- let blends = base.writes && !is_sum %}
{%- let head = ["mask", "mask, old"][blends as usize] %}
#ifdef MISOFORGE_NATIVE
#define misom_{{ name }}({{ head }}{{ entry.more_arguments() }}) __extension__({ \
    uint32_t misoforge_saved; \
{%- if base.writes %}
    {{ base.c_result() }} misoforge_result{% if blends %} = (old){% endif %}; \
{%- endif %}
    __asm__ volatile("{{ entry.masked_assembly() }}" \
        : "=&s"(misoforge_saved){% if base.writes %}, "{% if blends %}+v{% else %}=&s{% endif %}"(misoforge_result){% endif %} : "s"((uint32_t)(mask))
        {%- for input in entry.inputs() %}, "{% if immediate && loop.last %}i{% else %}v{% endif %}"({{ self::widened(input) }}){% endfor %}); \
    {% if base.writes %}misoforge_result; {% endif %}})
#else
#define misom_{{ name }}({{ head }}{{ entry.more_arguments() }}) misoforge_{% if is_sum %}sum{% else %}masked{% endif %}_{{ name }}({{ head }}{% for input in entry.inputs() %}, {{ self::widened(input) }}{% endfor %})
#endif
{%- endif %}
