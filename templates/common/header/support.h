{% include "common/header/operators.h" %}
{%- for table in tables %}
// {{ self::comment(table.name()) }}
static const {{ self::entry_type(table) }} misoforge_table{{ loop.index0 }}[{{ table.values().len() }}] = {
{%- for row in self::rows(table) %}
    {{ row }},
{%- endfor %}
};
{% endfor %}
{%- if !states.is_empty() %}
#ifdef MISOFORGE_MODELLED
// One thread's state, by lane. A register is kept exclusive-ored with its first value, so all start as 0.
struct {{ state_symbol }}_type {
{%- for (state, in_lanes) in states %}
    {{ self::state_type(state) }} state_{{ state.name() }}[{% if in_lanes %}MISOFORGE_LANES{% else %}1{% endif %}];
{%- endfor %}
};
// All files of a program share one definition.
#if defined(MISOFORGE_THREAD)
__attribute__((__weak__)) struct {{ state_symbol }}_type {{ state_symbol }}[MISOFORGE_THREADS];
#define MISOFORGE_STATE {{ state_symbol }}[MISOFORGE_THREAD()]
#else
#if defined(__GNUC__)
__attribute__((__weak__)) __thread
#else
// Without weak symbols, exactly one file defines MISOFORGE_DEFINE_STATE.
#ifndef MISOFORGE_DEFINE_STATE
extern
#endif
#ifdef __cplusplus
thread_local
#else
_Thread_local
#endif
#endif
struct {{ state_symbol }}_type {{ state_symbol }};
#define MISOFORGE_STATE {{ state_symbol }}
#endif
#endif
{% endif %}
