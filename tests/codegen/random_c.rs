//! Seeded random C programs that have no undefined behaviour, so gcc's result is the only right one.

use fastrand::Rng;
use itertools::Itertools;

const INTEGERS: [&str; 10] = [
    "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int32_t", "uint32_t",
    "int64_t", "uint64_t",
];
/// The element type, its width and the lane count. The first two fit the core's registers whole.
const VECTORS: [(&str, u32, u32); 6] = [
    ("uint32_t", 32, 16),
    ("uint32_t", 32, 16),
    ("uint16_t", 16, 16),
    ("uint8_t", 8, 16),
    ("uint32_t", 32, 4),
    ("uint64_t", 64, 2),
];
const CORNERS: [u64; 12] = [
    0,
    1,
    2,
    7,
    255,
    256,
    0x7fff,
    0xffff,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    u64::MAX,
];
const FUNCTIONS: usize = 4;

const PRELUDE: &str = r"
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#define DIVIDE(T, op, x, y) ((T)(y) == 0 || (T)(y) == (T)-1 ? (T)(x) : (T)((T)(x) op (T)(y)))
#define ROTATE(T, x, n) ((T)((T)(x) << ((n) % (8 * sizeof(T))) | (T)(x) >> (-(n) % (8 * sizeof(T)))))
#define OVERFLOWS(T, op, x, y) ({ T r_; int o_ = __builtin_##op##_overflow((T)(x), (T)(y), &r_); (uint64_t)r_ + o_; })
struct record { int8_t a; uint32_t b; int16_t c; uint64_t d; signed e : 5; unsigned f : 19; };
struct __attribute__((packed)) packed { uint8_t a; int32_t b; uint16_t c; int64_t d; uint64_t e : 40; };
struct record records[2];
struct packed packs[2];
uint64_t sum;
static void mix(uint64_t x) { sum = (sum ^ x ^ sum >> 29) * 0x9e3779b97f4a7c15u + 1; }
__attribute__((noinline)) static uint64_t unnamed(int first, ...) {
    va_list list;
    va_start(list, first);
    uint64_t x = va_arg(list, uint64_t), y = va_arg(list, uint32_t), z = va_arg(list, uint64_t);
    va_end(list);
    return x * 3 + y * 5 + z + (uint32_t)first;
}
";

pub fn program(seed: u64) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        variables: Vec::new(),
        function: 0,
    };
    let mut text = PRELUDE.to_owned();
    for (index, ty) in INTEGERS.iter().enumerate() {
        text += &format!(
            "{ty} array{index}[16] = {{{}}};\n",
            (0..16)
                .map(|_| format!("({ty}){}", writer.constant()))
                .join(", ")
        );
    }
    let (element, bits, lanes) = writer.pick(&VECTORS);
    for (name, ty) in [("vec", element), ("signed_vec", &element[1..])] {
        text += &format!(
            "typedef {ty} {name} __attribute__((vector_size({})));\n",
            bits * lanes / 8
        );
    }
    let row = |writer: &mut Writer| {
        (0..lanes)
            .map(|_| format!("({element}){}", writer.constant()))
            .join(", ")
    };
    text += &format!("#define LANES {lanes}\n#define BITS {bits}\ntypedef {element} element;\n");
    text += &format!(
        "vec vectors[2] = {{{{{}}}, {{{}}}}};\n",
        row(&mut writer),
        row(&mut writer)
    );
    text += &format!("static const vec ramp = {{{}}};\n", row(&mut writer));
    text += "typedef uint64_t function(int depth, int8_t p0, uint32_t p1, int64_t p2, struct record p3);\n";
    text += &format!(
        "function {};\n",
        (0..FUNCTIONS).map(|index| format!("f{index}")).join(", ")
    );
    text += &format!(
        "function *table[] = {{{}}};\n",
        (0..FUNCTIONS).map(|index| format!("f{index}")).join(", ")
    );
    for function in 0..FUNCTIONS {
        writer.function = function;
        text += &writer.definition();
    }
    text + &format!(
        "int main(void) {{
    for (int i = 0; i < 6; i++) mix(table[i % {FUNCTIONS}](2, (int8_t)sum, (uint32_t)(sum >> 8), (int64_t)sum, records[i & 1]));
    for (int i = 0; i < 16; i++) {{ {} mix(vectors[i & 1][i % LANES]); }}
    return (int)(sum ^ sum >> 32);\n}}\n",
        (0..INTEGERS.len()).map(|index| format!("mix(array{index}[i]);")).join(" ")
    )
}

struct Writer {
    rng: Rng,
    /// What may be assigned in the current function.
    variables: Vec<String>,
    function: usize,
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn definition(&mut self) -> String {
        self.variables = ["p0", "p1", "p2", "p3.b", "p3.e"].map(String::from).into();
        let mut body = format!(
            "uint16_t local[{}] = {{0}};\n vec v = vectors[0], w = vectors[1];\n",
            self.pick(&[16, 16, 400])
        );
        // Some functions have more live values than there are registers.
        for index in 0..self.pick(&[3, 5, 8, 8, 12, 48]) {
            body += &format!(
                "{} x{index} = {};\n",
                self.pick(&INTEGERS),
                self.expression(1)
            );
            self.variables.push(format!("x{index}"));
        }
        body += &self.block(2, 6);
        let result = self
            .variables
            .iter()
            .fold("(uint64_t)local[p1 & 15]".to_owned(), |total, variable| {
                format!("({total}) * 33 + (uint64_t){variable}")
            });
        format!(
            "uint64_t f{}(int depth, int8_t p0, uint32_t p1, int64_t p2, struct record p3) {{\n{body}vectors[p1 & 1] ^= v + w;\nreturn {result};\n}}\n",
            self.function
        )
    }

    fn block(&mut self, nesting: u32, most: usize) -> String {
        (0..self.rng.usize(most.div_ceil(2)..=most))
            .map(|_| self.statement(nesting) + "\n")
            .collect()
    }

    fn statement(&mut self, nesting: u32) -> String {
        let (x, y) = (self.expression(3), self.expression(1));
        match self.rng.u32(..if nesting == 0 { 15 } else { 22 }) {
            0..7 => format!("{} = {x};", self.place()),
            7 => format!("mix({x});"),
            8 => {
                let callee = if self.rng.bool() {
                    format!("f{}", self.rng.usize(..FUNCTIONS))
                } else {
                    format!("table[(uint32_t){y} % {FUNCTIONS}]")
                };
                let variable = self.variable();
                // The depth is used up, so that calls in loops cannot multiply.
                format!(
                    "if (depth > 0) {{ uint64_t r = {callee}(--depth, {y}, {x}, {}, p3); {variable} = r; }}",
                    self.expression(1)
                )
            }
            9 => self
                .pick(&[
                    "records[p1 & 1] = p3;",
                    "p3 = records[p0 & 1];",
                    "packs[p1 & 1] = packs[~p1 & 1];",
                ])
                .into(),
            10 => {
                let length = if self.rng.bool() {
                    format!("({y} & 7)")
                } else {
                    self.rng.u32(..9).to_string()
                };
                let [to, from] = [(); 2].map(|()| {
                    format!(
                        "(char *)array{} + {}",
                        self.rng.usize(..INTEGERS.len()),
                        self.rng.u32(..8)
                    )
                });
                match self.rng.u32(..3) {
                    0 => format!("memmove({to}, {from}, {length});"),
                    1 => format!("memset({to}, (int){x}, {length});"),
                    _ => format!(
                        "memcpy(local, {from}, {length}); mix(memcmp({to}, local, {length}) < 0);"
                    ),
                }
            }
            11 | 12 => format!("{} = {};", self.pick(&["v", "w"]), self.vector(3)),
            13 => format!(
                "v[(uint32_t){y} % LANES] = {x}; {} = w[{} % LANES];",
                self.variable(),
                self.pick(&["p1", "3", "14"])
            ),
            14 => format!("mix(unnamed((int){y}, (uint64_t){x}, (uint32_t)p1, (uint64_t)p2));"),
            15 | 16 => format!(
                "if ({x}) {{\n{}}} else {{\n{}}}",
                self.block(nesting - 1, 3),
                self.block(nesting - 1, 2)
            ),
            17..20 => {
                let count = if self.rng.bool() {
                    format!("({y} & 15)")
                } else {
                    self.rng.u32(1..17).to_string()
                };
                let (array, exit) = (
                    self.rng.usize(..INTEGERS.len()),
                    self.pick(&["break", "continue", ""]),
                );
                let (variable, body) = (self.variable(), self.block(nesting - 1, 3));
                format!(
                    "for (int i = 0, n = {count}; i < n; i++) {{\n{variable} ^= array{array}[i];\nif (({y} & 7) == 3) {exit};\n{body}local[i] = {x};\n}}"
                )
            }
            _ => {
                let stride = self.pick(&[1, 1, 37, 0x1_0000_0001u64]);
                let cases: String = (0..self.rng.u64(1..8))
                    .map(|case| {
                        format!(
                            "case {}u: {} {}\n",
                            case * stride,
                            self.statement(0),
                            self.pick(&["break;", "break;", ""])
                        )
                    })
                    .collect();
                format!(
                    "switch (((uint64_t){x} & 7) * {stride}u) {{\n{cases}default: {}\n}}",
                    self.statement(0)
                )
            }
        }
    }

    fn variable(&mut self) -> String {
        self.variables[self.rng.usize(..self.variables.len())].clone()
    }

    fn place(&mut self) -> String {
        let index = self.variable();
        match self.rng.u32(..10) {
            0 | 1 => format!("array{}[{index} & 15]", self.rng.usize(..INTEGERS.len())),
            2 => format!(
                "{}[{index} & 1].{}",
                self.pick(&["records", "packs"]),
                self.pick(&["a", "b", "c", "d", "e"])
            ),
            3 => format!("local[{index} & 15]"),
            _ => index,
        }
    }

    fn constant(&mut self) -> String {
        let value = match self.rng.u32(..3) {
            0 => self.pick(&CORNERS),
            1 => self.rng.u64(..).wrapping_shr(self.rng.u32(..64)),
            _ => self.rng.i64(-300..300) as u64,
        };
        format!("{value}ull")
    }

    /// In parentheses, of an exact-width type, and without side effects.
    fn expression(&mut self, depth: u32) -> String {
        let ty = self.pick(&INTEGERS);
        if depth == 0 {
            return format!(
                "(({ty}){})",
                if self.rng.u32(..4) == 0 {
                    self.constant()
                } else {
                    self.place()
                }
            );
        }
        let (wide, bits) = if ty.contains("64") {
            ("uint64_t", 64)
        } else {
            ("uint32_t", 32)
        };
        let (x, shallower) = (self.expression(depth - 1), self.rng.u32(..depth));
        let y = self.expression(shallower);
        let count = if self.rng.bool() {
            format!("({y} & {})", bits - 1)
        } else {
            self.rng.u32(..bits).to_string()
        };
        let text = match self.rng.u32(..22) {
            0..8 => format!(
                "({wide}){x} {} ({wide}){y}",
                self.pick(&["+", "-", "*", "&", "|", "^", "+", "^"])
            ),
            8 => format!("({wide}){x} << {count}"),
            9 | 10 => format!("({ty}){x} >> {count}"),
            11 => format!("DIVIDE({ty}, {}, {x}, {y})", self.pick(&["/", "%"])),
            12 => format!(
                "DIVIDE({ty}, {}, {x}, {})",
                self.pick(&["/", "%"]),
                self.constant()
            ),
            13 => format!(
                "{x} {} {y}",
                self.pick(&["<", "<=", ">", ">=", "==", "!=", "&&", "||"])
            ),
            14 => format!("{} ? {x} : {y}", self.expression(shallower)),
            15 => format!(
                "({ty}){x} {} ({ty}){y} ? ({ty}){x} : ({ty}){y}",
                self.pick(&["<", ">"])
            ),
            16 => format!(
                "ROTATE(u{}, {x}, (uint32_t){count})",
                ty.trim_start_matches('u')
            ),
            17 => format!("{}({wide}){x}", self.pick(&["~", "-", "!"])),
            18 => format!(
                "OVERFLOWS({ty}, {}, {x}, {y})",
                self.pick(&["add", "sub", "mul"])
            ),
            19 => format!(
                "__builtin_{}({x})",
                self.pick(&[
                    "popcount",
                    "popcountll",
                    "bswap16",
                    "bswap32",
                    "bswap64",
                    "parity"
                ])
            ),
            20 => format!(
                "__builtin_{}({x} | 1u << {})",
                self.pick(&["clz", "clzll", "ctz", "ctzll"]),
                self.rng.u32(..32)
            ),
            _ => format!("({ty}){x} < 0 ? -({wide}){x} : ({wide}){x}"),
        };
        format!("(({ty})({text}))")
    }

    fn vector(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.pick(&["v", "w", "vectors[1]", "ramp"]).into();
        }
        let (x, y, scalar) = (
            self.vector(depth - 1),
            self.vector(depth / 2),
            self.expression(0),
        );
        let (operator, order) = (
            self.pick(&["+", "-", "*", "&", "|", "^"]),
            self.pick(&["<", ">=", "==", "!="]),
        );
        match self.rng.u32(..10) {
            0..3 => format!("({x} {operator} {y})"),
            3 => format!("({x} {operator} (element){scalar})"),
            4 => format!("({x} {} ({y} & (BITS - 1)))", self.pick(&["<<", ">>"])),
            5 => format!("(vec)((signed_vec){x} >> {})", self.rng.u32(..8)),
            6 => format!("((vec)({x} {order} {y}) & {})", self.vector(0)),
            7 => format!("(vec)((signed_vec){x} {order} (signed_vec){y})"),
            8 => format!(
                "({x} {} {})",
                self.pick(&["/", "%"]),
                self.pick(&["7", "10", "(w | 1)"])
            ),
            _ => format!("({x} << 3 | {x} >> (BITS - 3))"),
        }
    }
}
