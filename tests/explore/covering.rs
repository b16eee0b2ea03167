//! Covering with instructions that people write.

use misoforge::cores::nuplus::cost::COST_MODEL;
use misoforge::datapath::CostModel;
use misoforge::dfg::c;
use misoforge::explore::{Pattern, find_uses};
use misoforge::llvm::Replacement;
use misoforge::llvm::ir::Module;

use crate::common::matching::{idioms, random};
use crate::common::{Sandbox, config_of};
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

#[test]
fn an_instruction_is_used_for_a_function_of_the_same_text() {
    let chosen = [
        "clamp to 10 bits",
        "RGB565",
        "Montgomery reduction",
        "Q31 product",
        "Q16 quotient",
        "base64 digit",
    ];
    let idioms = idioms().filter(|case| chosen.contains(&&case.name[..]));
    let mut counted = 0;
    for case in idioms.chain((0..4).map(random)) {
        let outcome = case.try_it();
        let is_used = outcome.used_by_run && outcome.used_by_apply;
        assert!(is_used || !outcome.could_gain, "{}", case.expr);
        counted += usize::from(outcome.could_gain);
    }
    assert!(counted > chosen.len(), "{counted}");
}

/// The uses of each instruction in `run`, which fails if the result differs from the base build's.
/// The program that `apply` writes must have as many, and give that result too.
fn uses_in_program(config: &str, program: &str) -> Vec<u64> {
    let sandbox = Sandbox::new();
    sandbox.write("x.toml", config);
    sandbox.write("p.c", format!("#include <stdint.h>\n{program}"));
    let run = sandbox
        .run("run x.toml p.c --no-rtl --json --out out")
        .succeeds()
        .json();
    let applied = sandbox
        .run("apply x.toml p.c -o new.ll --json")
        .succeeds()
        .json();
    let native = crate::applying::run_natively(&sandbox, "new.ll");
    assert_eq!(native, run["base"]["result"].to_string());
    let [by_run, by_apply] = [&run["custom"], &applied["instructions"]].map(|all| {
        let each = all.as_array().unwrap().iter();
        Vec::from_iter(each.map(|each| each["uses"].as_u64().unwrap()))
    });
    assert_eq!(by_run, by_apply);
    by_run
}

#[test]
fn narrow_operands_and_results_are_extended_and_cut() {
    let config = config_of([
        ("mean", "(int)(a * 3 + b) >> 2"),
        ("mix", "(a ^ a >> 3) * 5 + b"),
        ("mac", "a * b + (c >> 4)"),
    ]);
    let program = "
        int16_t x[2] = {-30000, -77}; uint8_t y[3] = {0xf7, 0x93}; uint32_t z[2] = {0x87654321, 99};
        #define F __attribute__((noinline))
        F void mean(int16_t *p) { p[0] = (p[0] * 3 + p[1]) >> 2; }
        F void mix(uint8_t *p) { p[2] = (p[0] ^ p[0] >> 3) * 5 + p[1]; }
        F uint32_t square(uint32_t a, uint32_t c) { return a * a + (c >> 4); }
        int main(void) { mean(x); mix(y); return x[0] ^ y[2] << 16 ^ square(z[0], z[1]); }";
    assert_eq!(uses_in_program(&config, program), [1, 1, 1]);
}

#[test]
fn a_branch_stays_unless_all_that_it_decides_is_replaced() {
    let config = config_of([("ratio", "b ? a / b + 1 : 7")]);
    let program = "
        uint32_t in[2] = {1000, 0}, count;
        #define F __attribute__((noinline))
        F uint32_t plain(uint32_t a, uint32_t b) { return b ? a / b + 1 : 7; }
        F uint32_t stores(uint32_t a, uint32_t b) { return b ? count++, a / b + 1 : 7; }
        F uint32_t two(uint32_t a, uint32_t b) {
            uint32_t x = 7, y = 3;
            if (b) x = a / b + 1, y = b % a;
            return count = y, x;
        }
        int main(void) {
            uint32_t a = in[0], b = in[1];
            return plain(a, b) + plain(a, b + 9) * 10 + stores(a, b) * 1000 + two(a, b + 3) * 10000 + count;
        }";
    assert_eq!(uses_in_program(&config, program), [1]);
}

#[test]
fn a_load_from_a_constant_array_is_a_lookup() {
    let config = r#"
        table.sbox = { type = "u8", values = [12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2] }
        table.steps = { type = "i16", values = [-700, 9, 31000, -2] }
        instruction = [
            { name = "substitute", expr = "sbox[a & 15] ^ b" },
            { name = "step", expr = "steps[a >> 30] + b" },
        ]"#;
    let program = "
        #define VALUES {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2}
        static const uint8_t sbox[16] = VALUES, rows[3][16] = {{1}, VALUES, {2}};
        static const uint32_t words[16] = VALUES;
        static const uint8_t other[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 3};
        uint8_t variable[16] = VALUES;
        static const int16_t pairs[4][3] = {{1, -700}, {2, 9}, {3, 31000}, {4, -2}};
        uint32_t in[2] = {0x9abc123f, 0x87654321};
        #define F(name, value) __attribute__((noinline)) uint32_t name(uint32_t a, uint32_t b) { return value; }
        F(bytes, sbox[a & 15] ^ b)
        F(row, rows[1][a & 15] ^ b)
        F(wider, words[a & 15] ^ b)
        F(differs, other[a & 15] ^ b)
        F(is_data, variable[a & 15] ^ b)
        F(column, pairs[a >> 30][1] + b)
        F(cases, ({ int x; switch (a >> 30) { case 0: x = -700; break; case 1: x = 9; break; case 2: x = 31000; break; default: x = -2; } x + b; }))
        int main(void) {
            uint32_t a = in[0], b = in[1];
            return cases(a, column(a, is_data(a, differs(a, wider(b, row(a >> 4, bytes(a, b)))))));
        }";
    assert_eq!(uses_in_program(config, program), [3, 2]);
}

#[test]
fn run_names_the_instructions_that_have_no_use() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "x.toml",
        config_of([("used", "a * 5 + 3"), ("spare", "a * 5 + 4")]),
    );
    sandbox.write(
        "p.c",
        "unsigned x = 9; int main(void) { return x * 5 + 3; }",
    );
    let printed = sandbox
        .run("run x.toml p.c --no-rtl --out out")
        .succeeds()
        .stdout;
    assert!(printed.contains("\n`spare` is not used"), "{printed}");
}
