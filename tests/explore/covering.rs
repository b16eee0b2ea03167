//! Covering with instructions that people write.

use misoforge::cores::nuplus::cost::COST_MODEL;
use misoforge::datapath::CostModel;
use misoforge::dfg::c;
use misoforge::explore::{Pattern, find_uses};
use misoforge::llvm::Replacement;
use misoforge::llvm::ir::Module;

use crate::support::{aise_model, function, load, module};

fn uses_in(module: &Module, expressions: &[&str], model: &CostModel) -> Vec<Replacement> {
    let parsed: Vec<_> = expressions
        .iter()
        .map(|text| c::parse(text, None).unwrap())
        .collect();
    let patterns = parsed.iter().map(|each| Pattern {
        graph: &each.graph,
        scalar: true,
        vector: false,
        immediate: each.immediate,
    });
    let latencies: Vec<u32> = parsed
        .iter()
        .map(|each| model.estimate(&each.graph).latency)
        .collect();
    find_uses(module, &patterns.collect::<Vec<_>>(), &latencies, model)
}

#[test]
fn an_expression_is_found_in_what_clang_makes_of_it() {
    let cases = [
        ("rotr(a, 7) ^ rotr(a, 18) ^ (a >> 3)", ""),
        ("(a << 5) | (a >> 27)", ""),
        ("(a & b) ^ (~a & c)", ""),
        ("(a & b) ^ (a & c) ^ (b & c)", ""),
        ("(a & b) | (a & c) | (b & c)", ""),
        ("a * b + c", ""),
        ("rotl(a ^ b, 16)", ""),
        ("rotl(a, b)", ""),
        ("rotl(a, imm)", "rotl(a, 9)"),
        ("a < b ? a : b", ""),
        (
            "min(max((int)a, -128), 127)",
            "(int)a < -128 ? -128 : (int)a > 127 ? 127 : a",
        ),
        ("abs((int)(a - b))", "__builtin_abs(a - b)"),
        ("popcount(a ^ b)", "__builtin_popcount(a ^ b)"),
        ("(uint64_t)a * b >> 40", ""),
        ("(a >> 8 & 0xff) + (int8_t)b", ""),
        ("a >= 10 ? b + 1 : b ^ a", ""),
        ("a * 8 + b", ""),
        ("(a >> 1) ^ (0xedb88320 & -(a & 1))", ""),
        ("(a >> 1) ^ (a & 1 ? 0xedb88320 : 0)", ""),
    ];
    let mut text = String::from(
        "#include <stdint.h>\n#define rotl(x, n) __builtin_rotateleft32(x, n)\n#define rotr(x, n) ((x) >> (n) | (x) << (32 - (n)))\n",
    );
    for (index, (expr, code)) in cases.iter().enumerate() {
        let code = if code.is_empty() { expr } else { code };
        text += &format!(
            "uint32_t f{index}(uint32_t a, uint32_t b, uint32_t c) {{ return {code}; }}\n"
        );
    }
    let module = load(".c", &text).module();
    let is_found = |index: usize, expr: &str| {
        let whole = module.functions[index].blocks[0].insts.len() - 1;
        uses_in(&module, &[expr], &COST_MODEL)
            .iter()
            .any(|found| found.function == index && found.inner.len() + 1 == whole)
    };
    let missed: Vec<_> = cases
        .iter()
        .enumerate()
        .filter(|(index, case)| !is_found(*index, case.0))
        .collect();
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn a_near_miss_is_not_a_use() {
    let module = module(&function(
        "%x = lshr i32 %a, 3; %y = sub i32 %x, %b; ret i32 %y",
    ));
    assert_eq!(uses_in(&module, &["(a >> 3) - b"], &COST_MODEL).len(), 1);
    for expr in [
        "((int)a >> 3) - b",
        "(b >> 3) - b",
        "b - (a >> 3)",
        "(a >> 3) - b + (a == 77777)",
    ] {
        assert_eq!(uses_in(&module, &[expr], &COST_MODEL), [], "{expr}");
    }
}

#[test]
fn the_best_of_overlapping_uses_are_taken() {
    // Taking the three-operator cone in the middle would leave nothing for the others.
    let chain = "%v = shl i32 %a, 1; %w = xor i32 %v, 2; %x = and i32 %w, 13; %y = lshr i32 %x, 2; %z = mul i32 %y, %y; %r = or i32 %z, 5; ret i32 %r";
    let expressions = [
        "((a ^ 2) & 13) >> 2",
        "((a << 1) ^ 2) & 13",
        "uint32_t t = a >> 2; t * t | 5",
    ];
    let uses = uses_in(&module(&function(chain)), &expressions, &COST_MODEL);
    assert_eq!(
        uses.iter()
            .map(|found| found.instruction)
            .collect::<Vec<_>>(),
        [1, 2]
    );
}

#[test]
fn covering_never_makes_a_block_slower() {
    let module = module(&function(
        "%x = add i32 %a, %b; %y = add i32 %x, %x; %z = add i32 %y, %y; ret i32 %z",
    ));
    let slow = "uint32_t x = a + b; x + x + x + x";
    assert_eq!(uses_in(&module, &[slow], &aise_model()), []);
}

#[test]
fn staging_is_charged() {
    let select = module(&function("%x = shl i32 %a, 7; ret i32 %x"));
    assert_eq!(uses_in(&select, &["(a << 7) + (c & 0)"], &COST_MODEL), []);
    let model = &COST_MODEL;
    assert_eq!(model.custom_time(1, 3), model.stock_time(2));
}
