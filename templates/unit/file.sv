{{ crate::target::marks::GENERATED_HEADER }} from {{ super::comment(origin) }}. Edit that, not this file.
{%- if let Some(timescale) = timescale %}
{{ timescale }}
{%- endif %}

