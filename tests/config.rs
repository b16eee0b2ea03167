//! What a config may say, and the error for each thing that it may not.

mod common;

use common::{Sandbox, config_of};
use itertools::Itertools;

/// One instruction, with `rest` from line 3.
fn one(rest: &str) -> String {
    format!("[[instruction]]\nname = \"x\"\n{rest}\n")
}

fn many(count: usize, expr: &str) -> String {
    let names = (0..count).map(|n| format!("i{n}")).collect_vec();
    config_of(names.iter().map(|name| (name.as_str(), expr)))
}

fn opcodes(config: &str) -> Vec<u64> {
    let sandbox = Sandbox::new();
    sandbox.write("x.toml", config);
    let json = sandbox.run("gen x.toml --json").succeeds().json();
    json["instructions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["opcode"].as_u64().unwrap())
        .collect()
}

#[test]
fn bad_input_refuses_with_its_line_and_a_hint_and_nothing_is_written() {
    let expr = |text: &str| one(&format!("expr = \"{text}\""));
    let unit = |keys: &str| format!("[unit.miso]\n{keys}\n{}", expr("a * b * a * b"));
    let units = (0..8)
        .map(|n| format!("[[instruction]]\nname = \"i{n}\"\nunit = \"u{n}\"\nexpr = \"a\"\n"))
        .join("");
    let cases = [
        (String::new(), 1, "no instruction"),
        ("[[instruction]\n".to_owned(), 1, ""),
        (
            "[[instructions]]\n".to_owned(),
            1,
            "unknown key `instructions`",
        ),
        (one("expr = \"a\"\nlatency = 2"), 4, "unknown key `latency`"),
        (one("expr = 5"), 3, "invalid type"),
        (one("expr = “a”"), 3, "U+201C"),
        (one("expr\u{a0}= \"a\""), 3, "U+00A0"),
        (one(""), 2, "has no `expr`"),
        (one("expr = \"a\"\nrpn = \"$1\""), 4, "both"),
        (expr("a +"), 3, "expected a value"),
        (expr("a + e"), 3, "`e` is not declared"),
        (expr("rotrr(a, 1)"), 3, "did you mean `rotr`"),
        (expr("(long)a"), 3, "fixed width"),
        (expr("a + 1l"), 3, "fixed width"),
        (expr("a + 09"), 3, "base 8"),
        (expr("a--b"), 3, "as one operator"),
        (expr("a < 0 ? b : c"), 3, "always false"),
        (expr("abs(a - b)"), 3, "changes nothing"),
        (expr("b + imm"), 3, "`imm` goes with `a` alone"),
        (expr("a[b]"), 3, "lane index"),
        (expr("int i = b; a[i]"), 3, "lane index"),
        (expr("sum(a) + 1"), 3, "outermost"),
        (
            expr(&format!("{}a{}", "(".repeat(257), ")".repeat(257))),
            3,
            "256 deep",
        ),
        (
            expr(&format!("a{}", "^b".repeat(4097))),
            3,
            "4096 operators",
        ),
        (one("expr = \"\"\"\nuint32_t t = a;\nt $ b\"\"\""), 5, "'$'"),
        (one("rpn = \"$1 $2 ^-1 *\""), 3, "order of a division"),
        (one("rpn = \"$1 $2\""), 3, "2 values are left"),
        (
            one("rpn = \"$1 4294967296 +\""),
            3,
            "-2147483648 to 4294967295",
        ),
        (one("rpn = \"$1 @2 +\""), 3, "no earlier token"),
        (one("rpn = \"$5\""), 3, "at most 4"),
        (
            one("expr = \"a[lane]\"\nform = \"scalar\""),
            4,
            "only the vector form",
        ),
        (one("expr = \"a\"\nopcode = 4"), 4, "taken by `ADD`"),
        (one("expr = \"a\"\nopcode = 64"), 4, "out of range"),
        (
            one("expr = \"a + imm\"\nopcode = 46"),
            4,
            "26, 27, 28, 29, 30, 31",
        ),
        (
            one("expr = \"a\"\ntests = [{ a = 1, result = 2 }]"),
            4,
            "gives 0x00000001",
        ),
        (
            one("expr = \"a + b\"\ntests = [{ a = 1, result = 1 }]"),
            4,
            "needs a value for `b`",
        ),
        (
            config_of([("twin", "a"), ("TWIN", "b")]),
            5,
            "already an instruction named `twin`",
        ),
        (config_of([("Mullo", "a")]), 2, "already has"),
        (config_of([("stage", "a")]), 2, "already has"),
        (config_of([("jmp", "a")]), 2, "already has"),
        (
            config_of([("my-op", "a")]),
            2,
            "not a valid instruction name",
        ),
        (many(21, "a"), 62, "no opcode is left"),
        (many(7, "a + imm"), 20, "as `imm` needs"),
        (many(20, "a + c"), 2, "to stage"),
        (units, 31, "room for 7"),
        (
            format!("[unit.idle]\n{}", expr("a")),
            1,
            "no instruction is in the unit",
        ),
        (unit("latency = 65"), 2, "out of range"),
        (unit("latency = 1"), 2, "latency"),
        (unit("clock_budget = 0"), 2, "positive"),
        (
            unit("datapath = \"absent.sv\"\nlatency = 1"),
            2,
            "cannot read",
        ),
        (
            unit("datapath = \"x.toml\"\nlatency = 1"),
            2,
            "no module `miso_datapath`",
        ),
    ];
    let sandbox = Sandbox::new();
    let mut shown = String::new();
    for (config, line, message) in cases {
        sandbox.write("x.toml", &config);
        shown += &sandbox
            .run("gen x.toml")
            .refuses(&[&format!("x.toml:{line}:"), message, "help:"])
            .stderr;
        assert!(!sandbox.path("rtl-out").exists(), "{config}");
    }
    insta::assert_snapshot!("errors", shown);
}

#[test]
fn all_problems_of_a_file_come_in_one_run() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "x.toml",
        one("colour = 1\nsize = 2\nexpr = \"a +\"") + &config_of([("add", "a"), ("y", "q")]),
    );
    let run = sandbox.run("gen x.toml --json").refuses(&[]);
    let lines = run.json()["errors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| error["line"].as_u64().unwrap())
        .collect_vec();
    assert_eq!(lines, [3, 4, 5, 7, 11]);
    insta::assert_snapshot!(run.stderr);
}

#[test]
fn input_at_the_limits_works_and_past_them_refuses() {
    let sandbox = Sandbox::new();
    let nested = format!("{}a{}", "(a^b|a&b==a<b<<a+b*".repeat(256), ")".repeat(256));
    sandbox.write(
        "x.toml",
        config_of([
            ("long_", format!("a{}", "+b".repeat(4096)).as_str()),
            ("deep", &nested),
        ]),
    );
    assert_eq!(
        sandbox.run("eval x.toml long_ 1 1").succeeds().stdout,
        "0x00001001\n"
    );
    sandbox.write("x.toml", "#".repeat((1 << 20) + 1));
    sandbox.run("gen x.toml").refuses(&["1 MiB"]);
    sandbox.run("gen /dev/zero").refuses(&["1 MiB"]);
    sandbox.write("x.miso.txt", "$1 $2 +\n".repeat(5000));
    sandbox
        .run("gen x.miso.txt")
        .refuses(&["misoforge explore"]);
}

#[test]
fn opcodes_go_in_file_order_around_the_pinned_ones() {
    let all = [46, 47]
        .into_iter()
        .chain(51..=62)
        .chain(26..=31)
        .collect_vec();
    assert_eq!(opcodes(&many(20, "a")), all);
    let config = config_of([
        ("first", "a"),
        ("small", "a + imm"),
        ("crp", "a * b"),
        ("pinned", "a"),
    ]) + "opcode = 46\n";
    assert_eq!(opcodes(&config), [47, 26, 63, 46]);
}

#[test]
fn files_as_people_save_them_give_the_same_output() {
    let clean =
        one("description = \"Fünf à côté\"\nexpr = \"\"\"\nuint32_t t = a ^ b;\nt + 1\"\"\"");
    let postfix = "$1 $2 + 3 <<\n\n$1 5 << @1 27 >>> |\n";
    for (name, clean) in [("x.toml", clean.as_str()), ("x.miso.txt", postfix)] {
        let outputs = [
            clean.to_owned(),
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean
                .replace(" = ", "\t=\t")
                .replace(" <<", "\t<<")
                .replace("|\n", "|  \n")
                .replace("t\t=\t", "t = "),
            clean.trim_end().to_owned(),
        ]
        .map(|text| {
            let sandbox = Sandbox::new();
            sandbox.write(&format!("my configs/{name}"), text);
            sandbox.run(&format!("gen 'my configs/{name}'")).succeeds();
            sandbox.read_tree("rtl-out/x")
        });
        for (variant, output) in outputs.iter().enumerate() {
            let differing = output
                .keys()
                .filter(|&file| output[file] != outputs[0][file])
                .collect_vec();
            assert!(
                differing.is_empty(),
                "{name}, variant {variant}: {differing:?}"
            );
        }
    }
}

#[test]
fn a_postfix_line_is_named_by_its_number() {
    let sandbox = Sandbox::new();
    sandbox.write("x.miso.txt", "$1 $2 +\n\n$1 $2 -\n");
    assert_eq!(
        sandbox.run("eval x.miso.txt miso3 9 2").succeeds().stdout,
        "0x00000007\n"
    );
}
