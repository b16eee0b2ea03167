//! What a reviewer reads in generated datapaths: arrays, names, labels and comments that are true.

use crate::common::{Sandbox, repository};
use crate::rtl::{assert_right, build, text};
use crate::units::{Built, config, unit};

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
        ("divide", "decimal_lane"),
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
    assert_has(&text(&built), &[".remainder(x0_divider_remainder[i])"]);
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

#[test]
fn a_constant_that_changes_its_form_is_explained() {
    let instructions = [
        "min((int)a, 88) ^ max((int)b, -32768)",
        "((a & 15) * 1800 + 37536) ^ 0x1021",
        "(a & 255) / 10",
    ];
    let built = build("", &instructions);
    let explained = [
        "88 >> 3 = 11",
        "1800 = 2048 - 256 + 8",
        "x / 10 is (x >> 1) / 5",
    ];
    assert_has(&text(&built), &explained);
    assert_has(&text(&built), &["-32'd32768", "'d37536", "'h1021"]);
    assert_right(&built);
}

#[test]
fn a_register_takes_a_constant_by_its_reset_and_keeps_its_enable() {
    let built = build("clock_budget = 0.5", &["(a + b < c ? 7 : a) + d"]);
    assert_has(&text(&built), &["<= 32'd7; else if ("]);
    assert_right(&built);
}

#[test]
fn long_division_is_a_loop_in_each_stage_and_each_element() {
    // The second reads a remainder from the middle, and the third divides its own quotient.
    let cases = [
        ("clock_budget = 0.3", "(a & 0x3ff) / 3"),
        ("", "(a & 255) / 5 ^ (a >> 3 & 31) % 5"),
        ("", "((a & 31) % 5 << 3 | (a & 31) / 5) / 5"),
        ("", "(a >> 9) / 7 # element = 'u16'"),
    ];
    for (settings, instruction) in cases {
        let built = Built::new("u", unit(&config(settings, &[instruction])), 1, true).unwrap();
        assert_has(&text(&built), &["for (int k = "]);
        assert_right(&built);
    }
}

#[test]
fn wires_are_numbered_in_order_and_named_for_what_they_hold() {
    let instructions = [
        "((c & (a ^ b)) ^ (a & b)) + (rotr(c, 2) ^ rotr(c, 13))",
        "rotl(a + b, 3) ^ rotl(b + c, 5)",
    ];
    let text = text(&build("", &instructions));
    assert_has(&text, &["x0_majority =", "x0_mix_of_c ="]);
    let declared = |name| {
        text.find(name)
            .unwrap_or_else(|| panic!("no {name} in\n{text}"))
    };
    assert!(declared("x1_sum1;") < declared("x1_sum2;"));
}

#[test]
fn borrowed_bits_are_explained_only_where_they_occur() {
    assert_has(
        &text(&build("", &["a * b", "(uint16_t)(a >> 4) * b & 0xffff"])),
        &["borrows the top bits"],
    );
    assert!(!text(&build("", &["a * b", "c * b"])).contains("borrows"));
}

#[test]
fn shared_operators_say_what_they_compute_for_each_instruction() {
    let instructions = [
        "(a & c) + d",
        "(a ^ b) + d",
        "(b + d) >> 1 ^ a",
        "a * b",
        "a * c",
    ];
    let built = build("", &instructions);
    let said = [
        "x0_a_and_c =",
        "For x1: x1_a_xor_b + d",
        "it puts out d_plus_addend = x0_a_and_c + d",
        "it reads d_plus_addend = b + d",
        "it puts out a_times_factor = a * c",
    ];
    assert_has(&text(&built), &said);
    crate::rtl::lint(&built);
}
