module misoforge_subjects;
{%- for subject in subjects %}
    (* keep *) {{ subject.top }} u{{ loop.index }} ();
{%- endfor %}
endmodule
