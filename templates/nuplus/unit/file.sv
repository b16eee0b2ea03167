{{ crate::cores::nuplus::tree::marks::GENERATED_HEADER }} from {{ crate::rtl::comment(origin) }}. Edit that, not this file.
{%- if let Some(timescale) = timescale %}
{{ timescale }}
{%- endif %}

