{%- let bits = crate::rtl::op_bits(unit) %}

    // The instructions, as `op` numbers them.
    typedef enum logic [{{ bits - 1 }}:0] {
    {%- for label in crate::rtl::aligned_op_labels(unit) %}
        {{ label }} = {{ bits }}'d{{ loop.index0 }}{% if !loop.last %},{% endif %}
    {%- endfor %}
    } op_e;
