//! Tables and state on the simulated core, and the faults in them that the regression must see.

use itertools::Itertools;
use misoforge::cores::nuplus::Patched;
use misoforge::cores::nuplus::bench::Program;

use crate::common::{Run, Sandbox};
use crate::support::{Board, assert_passes, chosen_core, config, edited, generate, regression};

/// Each shape of instruction that the examples lack. The unit `slow` stalls.
const KINDS: &str = "
    state = { acc.type = 'u64', count.type = 'i16', product.type = 'u64', rest.type = 'u32' }
    table.steps = { type = 'i8', values = [3, -1, 4, -1, 5] }
    instruction = [
        { name = 'mac', unit = 'quick', expr = 'acc += (uint64_t)a * b + c;' },
        { name = 'high', unit = 'quick', expr = 'acc >> 32' },
        { name = 'step', unit = 'quick', expr = 'count += steps[count & 7] + 1;' },
        { name = 'bump', unit = 'quick', form = 'scalar', expr = 'count += imm; count + a' },
        { name = 'counted', unit = 'quick', expr = 'count' },
        { name = 'grow', unit = 'slow', form = 'scalar', expr = 'product = product * a * b + 1; product >> 16' },
        { name = 'reduce', unit = 'slow', form = 'scalar', expr = 'rest = (rest ^ a) % b; rest' },
    ]";

#[test]
fn every_kind_of_instruction_passes_with_and_without_a_swap() {
    for saves in [true, false] {
        let text = format!("core.save_state = {saves}\n{KINDS}");
        let generated = generate(&config(&text), chosen_core());
        let report = regression(&generated, &generated.sources, None);
        assert_passes(&report);
        let met = report.coverage.hazards.iter().filter(|it| it.times > 0);
        let of_state = met.filter(|it| it.key.starts_with("update") || it.key == "stalled_cycles");
        assert_eq!(of_state.count(), 6);
    }
}

#[test]
fn an_accumulation_takes_one_instruction_a_cycle() {
    const TERMS: usize = 6;
    let board = Board::new(&config(KINDS));
    let (x, y) = (0xfedc_ba98_u32, 0x1234_5678_u32);
    // The second round is timed, when the code has been fetched.
    let code = format!(
        "li s1, {x}\n li s2, {y}\n movei s9, 2\n movei s8, 0\n stage s8\n
         again: subi s9, s9, 1\n move s7, s9\n move s7, s7\n first: {} high s3\n bnez s9, again
         store32 s3, 0(s50)",
        "mac s1, s2\n".repeat(TERMS)
    );
    let sum = (u64::from(x) * u64::from(y)).wrapping_mul(2 * TERMS as u64);
    assert_eq!(board.run(&code, "")[0], (sum >> 32) as u32);

    let image = board.assemble(&code, "");
    let program = Program {
        trace: true,
        ..Program::new(&image.bytes, 10_000)
    };
    let issues = board.bench.run(&program).unwrap().issues;
    let first = issues.iter().rposition(|it| it.pc == image.labels["first"]);
    let cycles = issues[first.unwrap()..][..=TERMS].iter().map(|it| it.cycle);
    let gaps = cycles.tuple_windows().map(|(one, next)| next - one);
    assert_eq!(gaps.collect_vec(), [1; TERMS]);
    let latency = board.distance("high s1\n second: add s2, s1, s8") - 6;
    assert!(latency > 1, "the multiplier is not pipelined");
}

#[test]
fn a_register_that_an_instruction_does_not_use_is_not_awaited() {
    let board = Board::new(&config(KINDS));
    for pair in [
        "mull s0, s8, s8\n second: high s1",
        "mull s0, s8, s8\n second: mac s8, s8",
        "movei v0, 1\n second: step.v",
        "mac s8, s8\n second: move s1, s0",
        "step.v\n second: move v1, v0",
    ] {
        assert_eq!(board.distance(pair), 1, "{pair}");
    }
}

/// The first failure of a group of cases with one text replaced.
#[track_caller]
fn first_failure(generated: &Patched, [file, from, to]: [&str; 3], group: &str) -> String {
    let sources = edited(&generated.sources, file, from, to);
    let report = regression(generated, &sources, Some(group));
    let (_, failure) = report.failures().next().expect("the fault is found");
    failure.to_string()
}

#[test]
fn a_failure_shows_the_state_and_its_last_update() {
    // Even without a swap.
    let generated = generate(&config(&format!("core.save_state = false\n{KINDS}")), None);
    let unmasked = [
        "quick_pipe.sv",
        "writes_acc ? updated_lanes :",
        "writes_acc ? '1 :",
    ];
    for (group, update) in [("unit/quick/mac", "mac (-"), ("directed/mac", " at 0x")] {
        let failure = first_failure(&generated, unmasked, group);
        let mut rows = failure
            .lines()
            .skip_while(|it| !it.contains("state        acc = 0x"));
        assert!(
            rows.nth(1).is_some_and(|it| it.contains(update)),
            "{failure}"
        );
    }
}

#[test]
fn one_wrong_entry_of_a_large_table_is_found() {
    let values = (0..4096).map(|index| index * 7 % 4099).join(", ");
    let text = format!(
        "table.big = {{ type = 'u16', values = [{values}] }}
        instruction = [{{ name = 'f', form = 'scalar', expr = 'big[(a >> 9 ^ b) & 4095]' }}]"
    );
    let generated = generate(&config(&text), None);
    assert_passes(&regression(&generated, &generated.sources, Some("unit")));
    let failure = first_failure(
        &generated,
        ["table_big.sv", "12'h9c4: entry = ", "12'h9c4: entry = 1 ^ "],
        "unit/miso/f",
    );
    assert!(failure.contains("wrong result"), "{failure}");
}

/// Simulates `acc += a * b` on a datapath of latency 2, in which `logic` drives `sum`.
fn by_hand(logic: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write(
        "u.toml",
        "unit.u = { latency = 2, datapath = 'own.sv' }
        state.acc.type = 'u32'
        instruction = [{ name = 'f', unit = 'u', expr = 'acc += a * b;', form = 'scalar' }]",
    );
    let module = format!(
        "module u_datapath #(parameter int LANES = 16) (input clk, reset, start, op,
            input [LANES-1:0] mask, input [LANES*32-1:0] a, b, c, d, state_acc,
            output [LANES*32-1:0] next_acc, result);
        logic [31:0] product, sum;
        always_ff @(posedge clk) product <= a[31:0] * b[31:0];
        assign next_acc = sum;
        assign result = 0;
        {logic}
        endmodule"
    );
    sandbox.write("own.sv", module);
    sandbox.run("sim u.toml --only unit")
}

#[test]
fn a_datapath_written_by_hand_must_read_its_state_in_the_right_cycle() {
    by_hand("assign sum = state_acc[31:0] + product;").succeeds();
    let early = by_hand(
        "logic [31:0] old; always_ff @(posedge clk) old <= state_acc[31:0]; assign sum = old + product;",
    );
    assert!(
        early.status == 1 && early.stdout.contains("last update  f (-ss)"),
        "{}{}",
        early.stdout,
        early.stderr
    );
}
