//! Random C functions of three words, with no undefined behaviour under `-fwrapv`.

use fastrand::Rng;
use itertools::Itertools;

const TYPES: [&str; 9] = [
    "uint32_t", "int32_t", "uint8_t", "int8_t", "uint16_t", "int16_t", "uint64_t", "int64_t",
    "_Bool",
];
const OPERATORS: [&str; 16] = [
    "+", "-", "^", "&", "|", "+", "^", "-", "*", "<", ">=", "==", "!=", ">", "&&", "||",
];

struct Writer {
    rng: Rng,
    /// Starts each name outside the function.
    name: String,
    /// What can be assigned. A loop's counter can only be read.
    variables: Vec<String>,
    counters: Vec<String>,
    has_helpers: bool,
    /// Loops multiply what is in them, so there are few.
    loops_left: u32,
}

/// The function `name`, with its tables, statics and helpers.
pub fn function(name: &str, seed: u64) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        name: name.into(),
        variables: vec!["x".into(), "y".into()],
        counters: Vec::new(),
        has_helpers: false,
        loops_left: 0,
    };
    writer.whole()
}

impl Writer {
    fn whole(&mut self) -> String {
        let name = self.name.clone();
        let [entry, cell, left, right, first, second, third, kept] =
            [(); 8].map(|()| self.pick(&TYPES));
        let [a, b, c, result] = [(); 4].map(|()| self.pick(&TYPES[..6]));
        let mut numbers = |count| {
            (0..count)
                .map(|_| self.rng.i64(..) >> self.rng.u32(..64))
                .join(", ")
        };
        let (table, grid, start) = (numbers(16), numbers(12), numbers(1));
        let mut text = format!(
            "static const {entry} {name}_table[16] = {{{table}}};
            static const struct {{ uint8_t low; int16_t high[2]; }} {name}_grid[4] = {{{grid}}};
            struct {name}_pair {{ {left} left; {right} right; }};\n"
        );
        text += &format!(
            "static {first} {name}_help({second} x, {third} y) {{ {} return {}; }}
            static void {name}_mix(struct {name}_pair *to, struct {name}_pair from) {{
                {left} x = from.left; {right} y = from.right; to->left = {}; from.right++; to->right ^= from.right;
            }}\n",
            self.statement(1),
            self.expression(2),
            self.expression(1),
        );
        (self.has_helpers, self.loops_left) = (true, 2);
        self.variables = [
            "a",
            "b",
            "c",
            "x",
            "y",
            "*p",
            "pair.left",
            "pair.right",
            "row[1]",
            "row[b & 3]",
        ]
        .map(String::from)
        .into();
        if self.rng.u32(..3) == 0 {
            text += &format!("static {kept} {name}_kept = {start};\n");
            self.variables
                .extend([format!("{name}_kept"), "history[c & 1]".into()]);
        }
        let body = (0..self.rng.u32(3..7))
            .map(|_| self.statement(3))
            .join("\n");
        text + &format!(
            "{result} {name}({a} a, {b} b, {c} c) {{
                static {cell} history[2] = {{1}};
                {first} x = a; {second} y = b ^ 5;
                {cell} row[4] = {{a, 7, c}}, *p = c & 4 ? &row[a & 3] : row;
                struct {name}_pair pair = {{b, c}};
                {body}
                return {} + x + y + row[a & 3] + pair.left + pair.right;
            }}\n",
            self.expression(2)
        )
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.rng.usize(..words.len())]
    }

    fn variable(&mut self) -> String {
        self.rng.choice(&self.variables).unwrap().clone()
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.rng.u32(..8) {
                0 => format!("({})", self.rng.i32(..) >> self.rng.u32(..32)),
                1 | 2 if !self.counters.is_empty() => {
                    self.rng.choice(&self.counters).unwrap().clone()
                }
                _ => format!("({})", self.variable()),
            };
        }
        let [x, y] = [depth - 1, self.rng.u32(..depth)].map(|depth| self.expression(depth));
        let name = self.name.clone();
        match self.rng.u32(..16) {
            0 => format!("({x} {} ({y} & 31))", self.pick(&["<<", ">>"])),
            1 => format!(
                "({x} {} {})",
                self.pick(&["<<", ">>", "/", "%"]),
                self.rng.u32(1..17)
            ),
            2 => format!("({x} ? {y} : {})", self.expression(0)),
            3 => format!("({}){x}", self.pick(&TYPES)),
            4 => format!("({} {x})", self.pick(&["-", "~", "!"])),
            5 | 6 => format!("{name}_table[{x} & 15]"),
            7 => format!("{name}_grid[{x} & 3].high[{y} & 1]"),
            8 if self.has_helpers => format!("{name}_help({x}, {y})"),
            _ => format!("({x} {} {y})", self.pick(&OPERATORS)),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        let statements = (0..self.rng.u32(1..3)).map(|_| self.statement(depth - 1));
        format!("{{ {} }}", statements.collect_vec().join(" "))
    }

    fn statement(&mut self, depth: u32) -> String {
        let (value, target) = (self.expression(2), self.variable());
        match self.rng.u32(..if depth == 0 { 5 } else { 14 }) {
            0 if !self.counters.is_empty() => {
                format!("if ({value}) {};", self.pick(&["break", "continue"]))
            }
            1 if self.rng.bool() => format!("if ({value} & 1) return {};", self.expression(1)),
            2 if self.has_helpers && self.rng.bool() => format!("{}_mix(&pair, pair);", self.name),
            5 | 6 => format!(
                "if ({value}) {} else {}",
                self.block(depth),
                self.block(depth)
            ),
            7 => format!("if ({value}) {}", self.block(depth)),
            8 => {
                let case = |label| {
                    format!(
                        "{label}: {} {}",
                        self.statement(depth - 1),
                        self.pick(&["break;", "break;", ""])
                    )
                };
                let cases = ["case 0", "case 2: case 5", "default", "case 3"].map(case);
                format!("switch ({value} & 7) {{ {} }}", cases.join(" "))
            }
            9.. if self.loops_left > 0 => self.repeated(depth, &value),
            _ => format!(
                "{target} {}= {value};",
                self.pick(&["", "+", "^", "-", "|"])
            ),
        }
    }

    fn repeated(&mut self, depth: u32, value: &str) -> String {
        self.loops_left -= 1;
        let (i, count) = (format!("i{}", self.loops_left), self.rng.u32(1..5));
        self.counters.push(i.clone());
        let body = self.block(depth.min(2));
        self.counters.pop();
        match self.rng.u32(..6) {
            0 => format!("for (uint8_t {i} = {value}; {i}; {i} >>= 3) {body}"),
            1 => format!("for (int {i} = {value} & 3; {i}--;) {body}"),
            2 => format!("for (unsigned {i} = {value} & 0x111; {i}; {i} &= {i} - 1) {body}"),
            3 => format!("{{ int {i} = 0; do {body} while (++{i} < {count} && {value}); }}"),
            _ => format!("for (int {i} = 0; {i} < {count}; {i}++) {body}"),
        }
    }
}
