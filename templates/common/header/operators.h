{#- The operators that C lacks or leaves undefined. `width` is that of a value narrower than its type. -#}
{%- for (op, bits) in helpers %}
{%- let uint = self::unsigned_type(bits.clone()) %}
{%- let int = self::signed_type(bits.clone()) %}
{#- A core's <stdint.h> may have no limits. #}
{%- let ones = format!("({uint})-1") %}
{%- let long = ["", "ll"][(*bits == 64) as usize] %}
MISOFORGE_INLINE {% if op.is_comparison() %}uint32_t{% else %}{{ uint }}{% endif %} misoforge_{{ op.name() }}{{ bits }}({{ uint }} x
{%- if op.arity() == 2 %}, {{ uint }} y{% endif %}
{%- match op %}
{%- when Op::SExt | Op::RotL | Op::RotR | Op::Clz | Op::Ctz | Op::BSwap | Op::BitRev %}, unsigned width
{%- else %}
{%- endmatch %}) {
{%- match op %}
{%- when Op::Gather(_) %}
    return ({{ uint }})(({{ int }})x % MISOFORGE_LANES + MISOFORGE_LANES) % MISOFORGE_LANES;
{%- when Op::SExt %}
    return ({{ uint }})(({{ int }})(x << ({{ bits }} - width)) >> ({{ bits }} - width));
{%- when Op::Shl %}
    return y < {{ bits }} ? x << y : 0;
{%- when Op::LShr %}
    return y < {{ bits }} ? x >> y : 0;
{%- when Op::AShr %}
    return ({{ uint }})(({{ int }})x >> (y < {{ bits }} ? y : {{ bits }} - 1));
{%- when Op::RotL %}
    return x << y % width | x >> (width - y % width) % width;
{%- when Op::RotR %}
    return x >> y % width | x << (width - y % width) % width;
{%- when Op::UDiv %}
    return y == 0 ? {{ ones }} : x / y;
{%- when Op::URem %}
    return y == 0 ? x : x % y;
{%- when Op::SDiv %}
    return y == 0 ? {{ ones }} : y == {{ ones }} ? 0 - x : ({{ uint }})(({{ int }})x / ({{ int }})y);
{%- when Op::SRem %}
    return y == 0 ? x : y == {{ ones }} ? 0 : ({{ uint }})(({{ int }})x % ({{ int }})y);
{%- when Op::Eq | Op::Ne %}
    return x {{ op.token() }} y;
{%- when Op::ULt %}
    return x < y;
{%- when Op::ULe %}
    return x <= y;
{%- when Op::SLt | Op::SLe %}
    return ({{ int }})x {{ op.token() }} ({{ int }})y;
{%- when Op::UMin %}
    return x < y ? x : y;
{%- when Op::UMax %}
    return x > y ? x : y;
{%- when Op::SMin %}
    return ({{ int }})x < ({{ int }})y ? x : y;
{%- when Op::SMax %}
    return ({{ int }})x > ({{ int }})y ? x : y;
{%- when Op::Abs %}
    return ({{ int }})x < 0 ? 0 - x : x;
{%- when Op::Clz %}
#ifdef __GNUC__
    return x == 0 ? width : (unsigned)__builtin_clz{{ long }}(x) - ({{ bits }} - width);
#else
    for (; x != 0; x >>= 1) width--;
    return width;
#endif
{%- when Op::Ctz %}
#ifdef __GNUC__
    return x == 0 ? width : (unsigned)__builtin_ctz{{ long }}(x);
#else
    unsigned zeros = 0;
    while (zeros < width && (x >> zeros & 1) == 0) zeros++;
    return zeros;
#endif
{%- when Op::Popcount %}
    x -= x >> 1 & {{ ones }} / 3;
    x = (x & {{ ones }} / 5) + (x >> 2 & {{ ones }} / 5);
    return ((x + (x >> 4)) & {{ ones }} / 17) * ({{ ones }} / 255) >> ({{ bits }} - 8);
{%- when Op::BSwap | Op::BitRev %}
    // Swaps halves, then quarters, and so on.
    {{ uint }} lower = {{ ones }};
    for (unsigned step = {{ bits }} / 2; step >= {% if *op == Op::BSwap %}8{% else %}1{% endif %}; step /= 2) {
        lower ^= lower << step;
        x = (x >> step & lower) | (x & lower) << step;
    }
    return x >> ({{ bits }} - width);
{%- else %}
#error "misoforge has no C for `{{ op.name() }}`"
{%- endmatch %}
}
{% endfor %}
