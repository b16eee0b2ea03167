//! `expr` and `rpn` mean what the manual says. gcc is the oracle.

mod common;

use common::expr::{Expression, PRELUDE, operand};
use common::{Run, Sandbox, config_of};
use itertools::Itertools;
use misoforge::dfg::c::{self, Element};
use misoforge::dfg::postfix;

/// gcc's result for each body on each row of operands.
fn gcc_results(bodies: &[String], rows: &[[u32; 4]]) -> Vec<Vec<u64>> {
    let functions = bodies
        .iter()
        .enumerate()
        .map(|(n, body)| format!("static uint32_t f{n}(const uint32_t *in) {{ {body} }}"))
        .join("\n");
    let table = (0..bodies.len()).map(|n| format!("f{n}")).join(",");
    let rows_in_c = rows
        .iter()
        .map(|row| format!("{{{}u}}", row.iter().join("u,")))
        .join(",");
    let sandbox = Sandbox::new();
    sandbox.write("oracle.c", format!(
        "{PRELUDE}#include <stdio.h>\n{functions}\nuint32_t (*all[])(const uint32_t *) = {{{table}}};\nuint32_t rows[][4] = {{{rows_in_c}}};\n\
         int main(void) {{ for (int f = 0; f < {}; f++) for (int r = 0; r < {}; r++) printf(\"%u\\n\", all[f](rows[r])); }}",
        bodies.len(),
        rows.len()
    ));
    Run::of(sandbox.command("gcc").args([
        "-fwrapv",
        "-w",
        "-ftrack-macro-expansion=0",
        "oracle.c",
        "-o",
        "oracle",
    ]))
    .succeeds();
    let printed = Run::of(&mut sandbox.command(sandbox.path("oracle").to_str().unwrap()))
        .succeeds()
        .stdout;
    printed
        .lines()
        .map(|line| line.parse().unwrap())
        .collect_vec()
        .chunks(rows.len())
        .map(<[u64]>::to_vec)
        .collect()
}

#[test]
fn random_expressions_agree_with_gcc_and_survive_the_postfix_form() {
    let mut rng = fastrand::Rng::with_seed(1);
    let rows = (0..40)
        .map(|_| [(); 4].map(|()| operand(&mut rng)))
        .collect_vec();
    let packed = [Element::U8, Element::I8, Element::U16, Element::I16].map(Some);
    let elements = std::iter::repeat_n(None, 2000).chain(packed.into_iter().cycle().take(400));
    let cases = elements
        .map(|element| (element, Expression::random_of(&mut rng, 4, true, element)))
        .collect_vec();
    let body = |(element, expression): &(Option<Element>, Expression)| {
        let element = element.map_or("uint32_t".to_owned(), Element::c_name);
        format!(
            "union {{ uint32_t word; {element} part[4]; }} w[5] = {{{{in[0]}}, {{in[1]}}, {{in[2]}}, {{in[3]}}}};
             for (int i = 0; i < 4 / sizeof({element}); i++) {{
                 {element} a = w[0].part[i], b = w[1].part[i], c = w[2].part[i], d = w[3].part[i];
                 w[4].part[i] = {};
             }}
             return w[4].word;",
            expression.c
        )
    };
    let expected = gcc_results(&cases.iter().map(body).collect_vec(), &rows);
    assert_eq!(expected.len(), 2400);
    for ((element, Expression { expr, .. }), expected) in cases.iter().zip(expected) {
        let graph = c::parse(expr, *element)
            .unwrap_or_else(|fault| panic!("{expr}: {fault}"))
            .graph;
        for (row, expected) in rows.iter().zip(expected) {
            assert_eq!(
                graph.eval(&row.map(u64::from)),
                expected,
                "{expr} of {row:x?} as {element:?}"
            );
        }
        let printed = postfix::print(&graph);
        assert!(postfix::parse(&printed).unwrap() == graph, "{printed}");
    }
}

#[test]
fn a_comparison_is_refused_exactly_if_gcc_gives_one_result_for_its_whole_type() {
    let types = [
        "int8_t", "uint8_t", "int16_t", "uint16_t", "int", "unsigned",
    ];
    let constants: [i64; 12] = [
        0,
        1,
        -1,
        127,
        128,
        -128,
        255,
        256,
        65535,
        -32769,
        0x7fff_ffff,
        0xffff_ffff,
    ];
    let spell = |constant: i64| match constant {
        ..0 => format!("({constant})"),
        _ => format!("{constant:#x}"),
    };
    let exprs = itertools::iproduct!(types, ["<", "<=", ">", ">=", "=="], constants)
        .map(|(cast, symbol, constant)| format!("({cast})a {symbol} {}", spell(constant)))
        .collect_vec();
    let near = constants.into_iter().flat_map(|at| at - 1..=at + 1);
    let rows = near
        .chain([0x7fff, 0x8000])
        .map(|a| [a as u32, 0, 0, 0])
        .collect_vec();
    let body = |expr: &String| format!("uint32_t a = in[0]; return {expr};");
    let results = gcc_results(&exprs.iter().map(body).collect_vec(), &rows);
    for (expr, results) in exprs.iter().zip(results) {
        let fault = c::parse(expr, None).err().map(|fault| fault.message);
        assert_eq!(
            fault.is_some(),
            results.iter().all_equal(),
            "{expr}: {fault:?}"
        );
        assert!(fault.is_none_or(|fault| fault.contains(&format!("always {}", results[0] == 1))));
    }
}

#[test]
fn a_decided_comparison_gets_the_cast_as_its_hint() {
    for (expr, element, message, hint) in [
        ("a < 0 ? a + 7681 : a", None, "always false", "`(int32_t)a`"),
        ("0 <= a - b", None, "always true", "`(int32_t)(a - b)`"),
        ("int64_t t = a; t < 1 - 1", None, "uint32_t", "`(int32_t)t`"),
        ("max(a, 0)", None, "always gives `a`", "`(int32_t)a`"),
        ("min(0, a)", None, "always gives `0`", "`(int32_t)a`"),
        ("a == 0xff", Some(Element::I8), "int8_t", "`(uint8_t)a`"),
        ("5 < a < 10", None, "`5 < a` is 0 or 1", "&&"),
    ] {
        let fault = c::parse(expr, element).err().expect(expr);
        assert!(fault.message.contains(message), "{expr}: {fault}");
        assert!(fault.help.unwrap().contains(hint), "{expr}");
    }
    for expr in [
        "(int)a < 0",
        "max((int)a, 0)",
        "0 < 1",
        "(a < b) == 1",
        "lane < 0",
    ] {
        assert!(c::parse(expr, None).is_ok(), "{expr}");
    }
}

#[test]
fn a_backslash_joins_lines_as_in_gcc() {
    let exprs = [
        "a // twice \\\n + a\n + 1",
        "a // twice \\ \r\n + a\n + 1",
        "a <\\\n< 1\\\n0",
        "a /* x *\\\n/ + 1 /* y */",
    ];
    let body = |expr| format!("uint32_t a = in[0]; return {expr}\n;");
    let expected = gcc_results(&exprs.map(body), &[[5, 0, 0, 0]]);
    for (expr, expected) in exprs.into_iter().zip(expected) {
        assert_eq!(
            c::parse(expr, None).unwrap().graph.eval(&[5]),
            expected[0],
            "{expr}"
        );
    }
    let faulty = "a \\\n+ \\\nno\\\nne\\\n + 1";
    assert_eq!(
        &faulty[c::parse(faulty, None).err().unwrap().span],
        "no\\\nne"
    );
}

#[test]
fn long_long_has_64_bits() {
    let graph = |name: &str| {
        c::parse(&format!("(({name})a - b) >> 40"), None)
            .unwrap()
            .graph
    };
    assert!(graph("long long") == graph("int64_t"));
    assert!(graph("signed long long int") == graph("int64_t"));
    assert!(graph("unsigned long long") == graph("uint64_t"));
}

#[test]
fn what_c_leaves_undefined_has_the_documented_value() {
    for (expr, a, b, expected) in [
        ("a << b", 1u32, 32u32, 0u32),
        ("a << (int)b", 1, u32::MAX, 0),
        ("a << ((uint64_t)b << 32)", 1, 1, 0),
        ("(int)a >> b", 0x8000_0000, 99, u32::MAX),
        ("a / b", 7, 0, u32::MAX),
        ("(int)a / (int)b", 0xffff_fff9, 0, u32::MAX),
        ("(int)a % (int)b", 0xffff_fff9, 0, 0xffff_fff9),
        ("(int)a / (int)b", 0x8000_0000, u32::MAX, 0x8000_0000),
        ("(int)a % (int)b", 0x8000_0000, u32::MAX, 0),
        ("abs((int)a)", 0x8000_0000, 0, 0x8000_0000),
        ("clz(a) + ctz(b)", 0, 0, 64),
        ("a + imm", 1, 0x1ff, 0),
    ] {
        assert_eq!(
            c::parse(expr, None)
                .unwrap()
                .graph
                .eval(&[a.into(), b.into()]),
            u64::from(expected),
            "{expr}"
        );
    }
}

#[test]
fn unmarked_postfix_is_signed_and_32_bits_wide() {
    for (rpn, a, b, expected) in [
        ("$1 5 << @1 27 >>> |", 0x8000_0001u32, 0u32, 0x30u32),
        ("$1 $2 >>", 0x8000_0000, 31, u32::MAX),
        ("$1 $2 <", u32::MAX, 0, 1),
        ("$1 $2 <u", u32::MAX, 0, 0),
        ("$1 $2 >= 10 +", 1, 0, 11),
        ("$1 $2 /", 0xffff_fffa, 2, 0xffff_fffd),
        ("$1 $2 *-1 4294967295 +3", 9, 3, 5),
        ("$1 $2 -2147483648 ?:", 2, 5, 5),
        (
            "$1 zext:64 $2 zext:64 *:64 32:64 >>>:64 trunc",
            u32::MAX,
            u32::MAX,
            0xffff_fffe,
        ),
    ] {
        assert_eq!(
            postfix::parse(rpn).unwrap().eval(&[a.into(), b.into()]),
            u64::from(expected),
            "{rpn}"
        );
    }
}

#[test]
fn eval_prints_words_and_lists() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "x.toml",
        config_of([
            ("minus", "a - b"),
            ("rolli", "rotl(a, imm)"),
            ("left", "a[lane - 1]"),
            ("total", "sum(a * lane)"),
        ]),
    );
    let eval = |arguments: &str| {
        sandbox
            .run(&format!("eval x.toml {arguments}"))
            .succeeds()
            .stdout
    };
    let ramp = (1..=16).join(",");
    assert_eq!(eval("minus 1 -0x10"), "0x00000011\n");
    assert_eq!(eval("rolli 1 -1"), "0x80000000\n");
    assert!(eval(&format!("left {ramp}")).starts_with("0x00000010,0x00000001,"));
    assert_eq!(eval(&format!("total {ramp} --mask 0b110")), "0x00000008\n");
    assert_eq!(
        sandbox.run("eval x.toml minus 7 2 --json").json()["result"],
        5
    );
    sandbox
        .run("eval x.toml minus 1")
        .refuses(&["needs a value for `b`"]);
    sandbox
        .run("eval x.toml minus 1 2 3")
        .refuses(&["has no input `c`"]);
    sandbox
        .run("eval x.toml minus 1 0x100000000")
        .refuses(&["32 bits"]);
    sandbox
        .run("eval x.toml rolli 1 256")
        .refuses(&["-256 to 255"]);
    sandbox
        .run("eval x.toml left 1,2,3")
        .refuses(&["3 values", "16 lanes"]);
    sandbox
        .run("eval x.toml nothing 1")
        .refuses(&["minus, rolli"]);
}
