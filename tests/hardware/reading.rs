//! What a reviewer reads in generated datapaths: arrays, names, labels and comments that are true.

use crate::common::{Sandbox, repository};
use crate::rtl::{assert_right, build, text};

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let words = itertools::join(text.split_whitespace(), " ");
    for part in parts {
        assert!(words.contains(part), "no {part:?} in\n{text}");
    }
}

#[test]
fn the_examples_read_as_they_were_reviewed() {
    let reviewed = [
        ("dsp", "reduce_lane"),
        ("dsp", "reduce_datapath"),
        ("dsp", "saturate_lane"),
        ("divide", "divide_datapath"),
    ];
    for (config, module) in reviewed {
        let sandbox = Sandbox::new();
        let path = repository(&format!("configs/{config}.toml"));
        sandbox.write("u.toml", std::fs::read(path).unwrap());
        sandbox.run("gen u.toml --out out").succeeds();
        let file = sandbox.read(&format!("out/core/hdl/core/misoforge/{module}.sv"));
        insta::assert_snapshot!(module, file);
    }
}

#[test]
fn packed_elements_stay_arrays_through_registers_and_instances() {
    let built = build(
        "clock_budget = 0.3",
        &["uint8_t t = max(a, b) - min(a, b); t > c ? t - c : t + c # element = 'u8'"],
    );
    assert_has(&text(&built), &["logic [7:0] x0_t[4];", "_q1[i] <="]);
    assert_right(&built);
    let packed = ["a % b # element = 'u8'", "sum(a >> 1) # element = 'i16'"];
    let built = build("", &packed);
    assert_has(&text(&built), &[".remainder(x0_remainder[i])"]);
    crate::rtl::lint(&built);
}

#[test]
fn cells_that_only_look_alike_are_not_rolled_into_a_loop() {
    assert_right(&build(
        "",
        &[
            "((a & 15) + (b >> 4 & 15)) ^ ((a >> 8 & 15) + (b & 15)) ^ ((a >> 12 & 15) + (b >> 20 & 15))",
            "((a & 15) + (b >> 4)) ^ ((a >> 4) + (b & 15)) # element = 'u8'",
        ],
    ));
}

#[test]
fn registers_load_only_for_an_instruction() {
    let built = build("clock_budget = 0.5", &["((a + b ^ c) + a ^ b) + c ^ a"]);
    assert_has(&text(&built), &["if (start) begin", "if (valid_q1) begin"]);
    assert_right(&built);
}

#[test]
fn constants_keep_their_sign_and_their_value() {
    let built = build(
        "latency = 3",
        &["(int)a < -3 ? a - 7 : b * 1138", "c * 1703", "c * 1365"],
    );
    assert_has(
        &text(&built),
        &["< -32'sd3", "- 32'd7", "times_1138_part", "11'd1703"],
    );
    crate::rtl::lint(&built);
}
