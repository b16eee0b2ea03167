{#- The generic and masked intrinsics of an instruction with vector forms; `base` is its form on vectors alone. #}
#ifdef __cplusplus
{%- for signature in entry.signatures %}
{%- if immediate %}
template <int imm> MISOFORGE_INLINE {{ signature.result.c_type() }} misoforge_generic_{{ name }}({{ signature.sources[0].c_type() }} a) { return {{ entry.specific(signature) }}(a, imm); }
{%- else %}
MISOFORGE_INLINE {{ signature.result.c_type() }} miso_{{ name }}({{ entry.parameters(signature) }}) { return {{ entry.specific(signature) }}({{ entry.arguments() }}); }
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
{%- if !is_sum %}
#define misom_{{ name }}(mask, old, {{ entry.arguments() }}) misovec_blend(mask, old, miso_{{ name }}({{ entry.arguments() }}))
{%- else %}
#ifdef MISOFORGE_NATIVE
#define misom_{{ name }}(mask, {{ entry.arguments() }}) __extension__({ \
    uint32_t misoforge_result, misoforge_saved; \
    __asm__ volatile("move_i32 %1, rm\n\tand_i32 rm, %1, %2\n\t{{ entry.sum_assembly() }}\n\tmove_i32 rm, %1" \
        : "=&s"(misoforge_result), "=&s"(misoforge_saved) : "s"((uint32_t)(mask))
        {%- for input in entry.inputs() %}, "{% if immediate && loop.last %}i{% else %}v{% endif %}"({{ self::widened(input) }}){% endfor %}); \
    misoforge_result; })
#else
#define misom_{{ name }}(mask, {{ entry.arguments() }}) misoforge_sum_{{ name }}(mask{% for input in entry.inputs() %}, {{ self::widened(input) }}{% endfor %})
#endif
{%- endif %}
