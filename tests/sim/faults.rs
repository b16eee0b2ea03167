//! The kinds of hardware fault that users of such tools report. Each is shown to be absent, and
//! where it can be seeded, the regression is shown to see it.

use itertools::Itertools;
use misoforge::sim::Failure;

use crate::common::{Run, Sandbox, config_of};
use crate::support::{
    Board, assert_passes, chosen_core, config, edited, generate, regression, table,
};

/// `bump` counts how often it has run.
const COUNTERS: &str = "
    unit.slow.latency = 16
    instruction = [
        { name = 'bump', unit = 'quick', expr = 'a + 1' },
        { name = 'add3', unit = 'quick', expr = 'a + b + c' },
        { name = 'slow_bump', unit = 'slow', expr = 'a + 1' },
    ]";

/// The failures of a group of cases on the reference core with one text replaced.
fn failures_with(file: &str, from: &str, to: &str, group: &str) -> Vec<Failure> {
    let generated = generate(&config(COUNTERS), None);
    let report = regression(
        &generated,
        &edited(&generated.sources, file, from, to),
        Some(group),
    );
    report
        .failures()
        .map(|(_, failure)| failure.clone())
        .collect()
}

#[track_caller]
fn assert_reports(failures: &[Failure], part: &str) {
    let texts = failures.iter().map(Failure::to_string).collect_vec();
    assert!(
        texts.iter().any(|text| text.contains(part)),
        "no {part:?} in {texts:#?}"
    );
}

fn assert_unit_bench_passes(text: &str) {
    let generated = generate(&config(text), None);
    assert_passes(&regression(&generated, &generated.sources, Some("unit")));
}

#[test]
fn nothing_runs_in_a_branch_shadow() {
    let code = "
        movei s1, 5
        movei s2, 100
        movei s3, 0
        stage s1, s1
        move s4, s2
        move s5, s4
        beqz s3, after
        stage s2, s2
        bump s1, s1
        after: add3 s4, s3, s3
        store32 s1, 0(s50)
        store32 s4, 4(s50)";
    assert_eq!(Board::new(&config(COUNTERS)).run(code, "")[..2], [5, 5]);
    let failures = failures_with(
        "operand_fetch.sv",
        "reading_valid && !rollback_valid[reading.thread_id]",
        "reading_valid",
        "directed/bump",
    );
    assert_reports(&failures, "instead of this one");
}

#[test]
fn a_core_that_reports_another_signature_fails() {
    let failures = failures_with(
        "control_register.sv",
        "cr_result = /* misoforge begin */",
        "cr_result = ~",
        "directed/core-signature",
    );
    assert_reports(&failures, "read_cr");
}

#[test]
fn nothing_runs_twice_after_a_cache_miss() {
    // Every load and every line of code is new, and so misses.
    let round =
        "load32 s2, 0(s1)\n bump s3, s3\n slow_bump s4, s4\n addi s1, s1, 64\n add s5, s5, s2\n";
    let code = format!(
        "li s1, ones\n {} store32 s3, 0(s50)\n store32 s4, 4(s50)\n store32 s5, 8(s50)",
        round.repeat(40)
    );
    assert_eq!(
        Board::new(&config(COUNTERS)).run(&code, &table("ones", [1; 40 * 16]))[..3],
        [40; 3]
    );
    // This fetch stage repeats an instruction when another thread's line arrives. That takes
    // threads which have drifted apart, as they do in the random programs.
    let failures = failures_with(
        "instruction_fetch.sv",
        "hit && thread == thread_id) pcs[thread_id] <= pc + 4",
        "hit && thread == thread_id && !read_done) pcs[thread_id] <= pc + 4",
        "random",
    );
    assert_reports(&failures, "instead of this one");
}

#[test]
fn results_depend_on_neither_idle_cycles_nor_code_alignment() {
    let board = Board::new(&config(COUNTERS));
    for (padding, gap) in (0..16).map(|padding| (padding, padding % 5)) {
        let [padding, gap] = [padding, gap].map(|count| {
            (0..count)
                .map(|index| format!("movei s{}, 0\n", 20 + index))
                .join("")
        });
        let code = format!(
            "movei s1, 1\n movei s2, 10\n movei s3, 100\n {padding} stage s3, s3\n {gap} add3 s4, s1, s2\n {gap} stage s2, s2\n\
             add3 s5, s1, s1\n {gap} bump s6, s3\n store32 s4, 0(s50)\n store32 s5, 4(s50)\n store32 s6, 8(s50)"
        );
        assert_eq!(board.run(&code, "")[..3], [111, 12, 101]);
    }
    let failures = failures_with(
        "quick_pipe.sv",
        "assign finish = accept;",
        "assign finish = accept && !quick_valid;",
        "unit/quick",
    );
    assert_reports(&failures, "belongs to another instruction");
}

#[test]
fn a_slow_and_a_fast_write_land_in_order() {
    let code = "
        movei s2, 7
        li s3, value
        slow_bump s1, s2
        movei s1, 1
        load32 s4, 0(s3)
        bump s4, s2
        store32 s1, 0(s50)
        store32 s4, 4(s50)";
    assert_eq!(
        Board::new(&config(COUNTERS)).run(code, &table("value", [99]))[..2],
        [1, 8]
    );
    let failures = failures_with(
        "instruction_scheduler.sv",
        "next.has_destination && busy",
        "1'b0 && busy",
        "directed/slow_bump",
    );
    assert_reports(&failures, "this result was due in");
}

#[test]
fn a_branch_that_frees_an_older_destination_is_seen() {
    let three_back = "scoreboard_t t1, t2;
        always_ff @(posedge clk) {t2, t1} <= {t1, scoreboard_set_issue_t0};
        assign rollback_clear_bitmap[thread_id] = t1 | t2 |";
    let failures = failures_with(
        "rollback_handler.sv",
        "assign rollback_clear_bitmap[thread_id] =",
        three_back,
        "directed/bump",
    );
    assert_reports(&failures, "defect A");
}

#[test]
fn a_lost_result_and_a_full_queue_are_reported() {
    let failures = failures_with(
        "writeback.sv",
        "PIPE_SLOW_FIFO_SIZE = ",
        "PIPE_SLOW_FIFO_SIZE = WB_FIFO_SIZE; // ",
        "directed/slow_bump",
    );
    assert_reports(&failures, "lost");

    let generated = generate(&config(&config_of([("quotient", "a / b")])), None);
    let never_stops = edited(
        &generated.sources,
        "miso_pipe.sv",
        "{`THREAD_NUMB{busy}}",
        "'0",
    );
    let report = regression(&generated, &never_stops, Some("unit"));
    assert_reports(
        &report
            .failures()
            .map(|(_, failure)| failure.clone())
            .collect_vec(),
        "full queue",
    );
}

#[test]
fn a_move_that_writes_too_little_a_stray_store_and_a_fatal_start_are_reported() {
    let faults = [
        (
            "writeback.sv",
            "= 4'b1100;",
            "= 4'b0100;",
            "instruction  moveih",
        ),
        (
            "load_store_unit.sv",
            "write_address = access.address[31:6]",
            "write_address = access.address[31:6] ^ (size == 0 ? 26'h4000 : 0)",
            "memory at 0x10",
        ),
        (
            "writeback.sv",
            "genvar i;",
            "genvar i; initial $fatal(1, \"no go\");",
            "no go",
        ),
    ];
    for (file, from, to, report) in faults {
        assert_reports(&failures_with(file, from, to, "random"), report);
    }
}

#[test]
fn a_hang_and_the_coverage_name_the_instruction_whose_result_never_came() {
    let failures = failures_with(
        "writeback.sv",
        "writeback_valid = slow_valid",
        "writeback_valid = 1'b0",
        "coverage",
    );
    assert_reports(&failures, "time-out");
    assert_reports(&failures, "this result never reached");
    assert_reports(&failures, "instruction  slow_bump");
    assert_reports(&failures, "never run on the core: ");
    assert_reports(&failures, "slow_bump (ss), slow_bump (vv)");
}

#[test]
fn signed_operators_stay_signed_inside_unsigned_expressions() {
    assert_unit_bench_passes(
        "instruction = [
            { name = 'shifted', expr = '(((int)a >> (b & 31)) + 1u) ^ c', tests = [{ a = -64, b = 4, c = 0, result = -3 }] },
            { name = 'chosen', expr = 'c ? (int)a >> 4 : b', tests = [{ a = -64, b = 0, c = 1, result = -4 }] },
            { name = 'compared', expr = '((int)a < (int)b) + c', tests = [{ a = -1, b = 1, c = 5, result = 6 }] },
            { name = 'wide', expr = '(uint64_t)((int64_t)(int)a * (int)b >> 40) + c', tests = [{ a = -1, b = 1, c = 0, result = -1 }] },
            { name = 'narrow', element = 'i8', expr = 'max(a >> 1, b)', tests = [{ a = 0x80, b = 0x90, result = 0xc0 }] },
        ]",
    );
}

#[test]
fn division_by_zero_and_overflow_are_as_defined() {
    let board = Board::new(&crate::support::example("divide"));
    let code = "
        li s1, 0x80000000
        li s2, -1
        movei s3, 0
        li s4, -7\n"
        .to_owned()
        + &[
            "divs s5, s1, s2",
            "rems s5, s1, s2",
            "divs s5, s4, s3",
            "rems s5, s4, s3",
            "divu s5, s4, s3",
            "remu s5, s4, s3",
        ]
        .iter()
        .enumerate()
        .map(|(index, line)| format!("{line}\n store32 s5, {}(s50)\n", 4 * index))
        .join("");
    assert_eq!(board.run(&code, "")[..6], [0x8000_0000, 0, !0, !6, !0, !6]);
}

/// Yosys, like Vivado, refuses a slice of a literal or of an expression, and an index into one bit.
#[test]
fn slices_of_constants_expressions_and_single_bits_are_legal() {
    let text = config_of([
        (
            "of_constant",
            "(uint8_t)(0x12345678 >> (a & 31)) + (int8_t)0x1f3",
        ),
        ("of_sum", "(uint16_t)((a + b) >> 7) + (int8_t)(a * b)"),
        (
            "of_bit",
            "-(int)(a < b) >> 1 ^ bitrev(a == b) ^ popcount(a > b) ^ rotl(!a, b)",
        ),
        ("of_nothing", "bswap(5) + clz(!b) + ctz(a != 0)"),
    ]);
    assert_unit_bench_passes(&text);
    let sandbox = Sandbox::new();
    let generated = generate(&config(&text), None);
    let is_datapath = |name: &&String| name.contains("/miso_") && !name.ends_with("_pipe.sv");
    let files = generated.sources.keys().filter(is_datapath).join(" ");
    sandbox.write_tree(".", &generated.sources);
    Run::of(sandbox.command("yosys").args([
        "-q",
        "-e",
        ".",
        "-p",
        &format!("read_verilog -sv {files}; hierarchy -check -top miso_datapath"),
    ]))
    .succeeds();
}

#[test]
fn the_selector_reaches_each_of_1_2_4_and_5_operations() {
    let unit = |count: u32| {
        (0..count).map(move |op| format!("[[instruction]]\nname = 'op{op}_of{count}'\nunit = 'of{count}'\nexpr = 'rotl(a, {op}) ^ b + {count}'\n"))
    };
    assert_unit_bench_passes(&[1, 2, 4, 5].into_iter().flat_map(unit).join(""));
}

#[test]
fn keywords_and_existing_labels_are_good_names() {
    let text = "instruction = [
        { name = 'logic', unit = 'int', expr = 'uint32_t wire = a ^ b, begin = wire + 1, clk = begin * 2; clk ^ wire' },
        { name = 'module', unit = 'mem', expr = 'a + b + c' },
        { name = 'two__underscores', unit = 'unit__x', expr = 'a - b' },
    ]";
    let generated = generate(&config(text), chosen_core());
    assert_passes(&regression(&generated, &generated.sources, None));
}
