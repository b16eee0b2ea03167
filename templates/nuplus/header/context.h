
// ---- Saving and restoring, for a trap handler or a task switch
// Both functions take all lanes, whatever the lane mask is. Saving leaves the state as it is.
{%- let in_lanes = self.has_context_in_lanes() %}
{%- if in_lanes %}
#ifdef MISOFORGE_VECTORS
{%- endif %}

typedef struct {
{%- for swap in swaps %}
{%- if swap.words.words > 0 %}
    {{ swap.kind.c_type() }} {{ swap.name }}[{{ swap.words.words }}];
{%- endif %}
{%- if swap.words.staged > 0 %}
    {{ swap.kind.c_type() }} staged[{{ swap.words.staged }}];
{%- endif %}
{%- endfor %}
} misoforge_context;
{% for swap in swaps %}
MISOFORGE_INLINE {{ swap.kind.c_type() }} misoforge_exchange_{{ swap.name }}({{ swap.kind.c_type() }} word, uint32_t index) {
{%- if swap.kind.is_vector() %}
#ifndef MISOFORGE_NATIVE
    return misoforge_lanes_{{ swap.name }}({{ self.all_lanes() }}, word, misovec_splat(index));
#else
    return miso_{{ swap.name }}(word, index);
#endif
{%- else %}
    return miso_{{ swap.name }}(word, index);
{%- endif %}
}
{%- endfor %}

#ifdef MISOFORGE_NATIVE
// The compiler moves vector code across a write of the mask, but not out of a function.
#define MISOFORGE_APART static __attribute__((__noinline__, __unused__))
#else
#define MISOFORGE_APART MISOFORGE_INLINE
#endif

MISOFORGE_APART void misoforge_save_enabled(misoforge_context *context) {
{%- for swap in swaps %}
{%- let exchange = format!("misoforge_exchange_{}", swap.name) %}
{%- let zero = ["0u", "misovec_splat(0u)"][swap.kind.is_vector() as usize] %}
{%- for word in 0..swap.words.staged %}
    context->staged[{{ word }}] = {{ exchange }}({{ zero }}, {{ swap.words.words + word }}u);
{%- endfor %}
{%- for word in 0..swap.words.words %}
    context->{{ swap.name }}[{{ word }}] = {{ exchange }}({{ zero }}, {{ word }}u);
{%- endfor %}
{%- for word in 0..swap.words.words %}
    (void){{ exchange }}(context->{{ swap.name }}[{{ word }}], {{ word }}u);
{%- endfor %}
{%- endfor %}
}

MISOFORGE_APART void misoforge_restore_enabled(const misoforge_context *context) {
    (void)context;
{%- for swap in swaps %}
{%- for word in 0..swap.words.words %}
    (void)misoforge_exchange_{{ swap.name }}(context->{{ swap.name }}[{{ word }}], {{ word }}u);
{%- endfor %}
{%- if swap.words.staged > 0 %}
{%- let last = swap.words.staged - 1 %}
{%- let class = swap.kind.letter() %}
#if defined(MISOFORGE_NATIVE)
    __asm__ volatile("stage %0, %1" : : "{{ class }}"(context->staged[0]), "{{ class }}"(context->staged[{{ last }}]));
#elif defined(MISOFORGE_EXTERN)
    __asm__ volatile("misoforge stage" : : "r"(context->staged[0]), "r"(context->staged[{{ last }}]));
#endif
{%- endif %}
{%- endfor %}
}
{% for (verb, qualifier) in [("save", ""), ("restore", "const ")] %}
MISOFORGE_INLINE void misoforge_{{ verb }}({{ qualifier }}misoforge_context *context) {
{%- if in_lanes %}
#ifdef MISOFORGE_NATIVE
    int mask = MISOFORGE_OP(read_mask_reg)();
    MISOFORGE_OP(write_mask_reg)(0xffff);
#endif
{%- endif %}
    misoforge_{{ verb }}_enabled(context);
{%- if in_lanes %}
#ifdef MISOFORGE_NATIVE
    MISOFORGE_OP(write_mask_reg)(mask);
#endif
{%- endif %}
}
{% endfor %}
{%- if in_lanes -%}
#endif
{%- endif %}
