//! Seeded random expressions, each with C that means the same to gcc.

use fastrand::Rng;
use misoforge::dfg::c::{self, Element};

/// What gcc needs to read `Expression::c`. It defines only what C leaves undefined or unnamed.
pub const PRELUDE: &str = r"
#include <stdint.h>
#define BOTH(x, y, result) ({ __auto_type pair_ = (struct { __typeof__((x) + (y)) l, r; }){x, y}; result; })
#define L pair_.l
#define R pair_.r
#define SIGNED(x) ((__typeof__(x))-1 < 0)
#define SHIFT(x, n, result) ({ __auto_type pair_ = (struct { __typeof__(+(x)) l; uint64_t r; }){x, n}; result; })
#define SHL(x, n) SHIFT(x, n, R >= 8 * sizeof L ? 0 : L << R)
#define SHR(x, n) SHIFT(x, n, R >= 8 * sizeof L ? -(L < 0) : L >> R)
#define DIV(x, y) BOTH(x, y, R == 0 ? -1 : SIGNED(R) && R == -1 ? -L : L / R)
#define REM(x, y) BOTH(x, y, R == 0 ? L : SIGNED(R) && R == -1 ? 0 : L % R)
#define min(x, y) BOTH(x, y, L < R ? L : R)
#define max(x, y) BOTH(x, y, L > R ? L : R)
#define abs(x) BOTH(x, 0, L < 0 ? -L : L)
static uint32_t rotl(uint32_t x, uint32_t n) { return x << (n & 31) | x >> (-n & 31); }
static uint32_t rotr(uint32_t x, uint32_t n) { return x >> (n & 31) | x << (-n & 31); }
static uint32_t clz(uint32_t x) { return x ? __builtin_clz(x) : 32; }
static uint32_t ctz(uint32_t x) { return x ? __builtin_ctz(x) : 32; }
static uint32_t popcount(uint32_t x) { return __builtin_popcount(x); }
static uint32_t bswap(uint32_t x) { return __builtin_bswap32(x); }
static uint32_t bitrev(uint32_t x) { uint32_t r = 0; for (int i = 0; i < 32; i++) r = r << 1 | (x >> i & 1); return r; }
";

const TYPES: [&str; 10] = [
    "int", "unsigned", "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t",
    "int64_t", "uint64_t",
];
const LITERALS: [&str; 20] = [
    "0",
    "1",
    "2",
    "7",
    "31",
    "32",
    "33",
    "255",
    "017",
    "0b101",
    "'a'",
    "3u",
    "0x7fffffff",
    "0x80000000",
    "2147483648",
    "4294967295",
    "0xffffffffU",
    "5ll",
    "0x123456789abcdef0ULL",
    "0xffffffffffffffff",
];
const OPERATORS: [(&str, u8); 14] = [
    ("||", 1),
    ("&&", 2),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("==", 6),
    ("!=", 6),
    ("<", 7),
    ("<=", 7),
    (">", 7),
    (">=", 7),
    ("+", 9),
    ("-", 9),
    ("*", 10),
];
const TIGHTEST: u8 = 11;

/// The two texts differ only where C's own operator would be undefined.
pub struct Expression {
    pub expr: String,
    pub c: String,
    binding: u8,
}

impl Expression {
    /// Declarations and a result over the first `inputs` inputs; `c` is a statement expression.
    pub fn random(rng: &mut Rng, inputs: usize, divides: bool) -> Self {
        Self::random_of(rng, inputs, divides, None)
    }

    /// Leaves out those with a comparison that its types decide, which are refused.
    pub fn random_of(
        rng: &mut Rng,
        inputs: usize,
        divides: bool,
        element: Option<Element>,
    ) -> Self {
        let is_decided = |drawn: &Self| {
            c::parse(&drawn.expr, element).is_err_and(|fault| fault.message.contains("always"))
        };
        let mut drawn = std::iter::repeat_with(|| Self::any(rng, inputs, divides));
        drawn.find(|each| !is_decided(each)).unwrap()
    }

    fn any(rng: &mut Rng, inputs: usize, divides: bool) -> Self {
        let mut maker = Maker {
            rng,
            names: ["a", "b", "c", "d"][..inputs].to_vec(),
            divides,
        };
        let mut parts = Vec::new();
        for name in ["t", "u"].into_iter().take(maker.rng.usize(..3)) {
            let declared = maker.pick(&TYPES);
            parts.push(Self::fill(
                &format!("{declared} {name} = #; "),
                0,
                [maker.value(2)],
            ));
            maker.names.push(name);
        }
        parts.push(maker.value(3));
        let whole = Self::fill(&"#".repeat(parts.len()), 0, parts);
        Self {
            c: format!("({{ {}; }})", whole.c),
            ..whole
        }
    }

    fn fill(pattern: &str, binding: u8, parts: impl IntoIterator<Item = Self>) -> Self {
        Self::fill_each(pattern, pattern, binding, parts)
    }

    fn fill_each(expr: &str, c: &str, binding: u8, parts: impl IntoIterator<Item = Self>) -> Self {
        let start = Self {
            expr: expr.to_owned(),
            c: c.to_owned(),
            binding,
        };
        parts.into_iter().fold(start, |whole, part| Self {
            expr: whole.expr.replacen('#', &part.expr, 1),
            c: whole.c.replacen('#', &part.c, 1),
            binding,
        })
    }

    /// Brackets only where they are needed, so that precedence is tested.
    fn at_least(self, binding: u8) -> Self {
        if self.binding >= binding {
            self
        } else {
            Self::fill("(#)", TIGHTEST, [self])
        }
    }
}

struct Maker<'a> {
    rng: &'a mut Rng,
    names: Vec<&'static str>,
    divides: bool,
}

impl Maker<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn value(&mut self, depth: u32) -> Expression {
        if depth == 0 || self.rng.u8(..12) == 0 {
            let leaf = if self.rng.u8(..3) == 0 {
                self.pick(&LITERALS)
            } else {
                self.pick(&self.names.clone())
            };
            return Expression::fill(leaf, TIGHTEST, []);
        }
        let [x, y] = [(); 2].map(|()| self.value(depth - 1));
        let call =
            |pattern: &str, parts: Vec<Expression>| Expression::fill(pattern, TIGHTEST, parts);
        match self.rng.u8(..if self.divides { 20 } else { 18 }) {
            0..=6 => {
                // Comparisons give only 0 or 1, so arithmetic gets more weight.
                let (symbol, binding) = if self.rng.bool() {
                    self.pick(&OPERATORS)
                } else {
                    self.pick(&[OPERATORS[3], OPERATORS[11], OPERATORS[12], OPERATORS[13]])
                };
                Expression::fill(
                    &format!("# {symbol} #"),
                    binding,
                    [x.at_least(binding), y.at_least(binding + 1)],
                )
            }
            7 => call(
                &format!("{} #", self.pick(&["-", "~", "!", "+"])),
                vec![x.at_least(TIGHTEST)],
            ),
            8..=10 => call(
                &format!("({})#", self.pick(&TYPES)),
                vec![x.at_least(TIGHTEST)],
            ),
            11 => Expression::fill("# ? # : #", 0, [self.value(depth - 1).at_least(1), x, y]),
            12 | 13 => Expression::fill(
                &format!("# {} (# & 31)", self.pick(&["<<", ">>"])),
                8,
                [x.at_least(8), y.at_least(5)],
            ),
            14 => self.defined_by_macro(&[("<<", "SHL"), (">>", "SHR")], x, y),
            15 => call(
                &format!("{}(#, #)", self.pick(&["rotl", "rotr", "min", "max"])),
                vec![x, y],
            ),
            16 => call(
                &format!(
                    "{}(#)",
                    self.pick(&["clz", "ctz", "popcount", "bswap", "bitrev"])
                ),
                vec![x],
            ),
            17 => call(
                &format!(
                    "abs(({})#)",
                    self.pick(&["int", "int8_t", "uint16_t", "int64_t"])
                ),
                vec![x.at_least(TIGHTEST)],
            ),
            18 => Expression::fill(
                &format!(
                    "# {} {}",
                    self.pick(&["/", "%"]),
                    self.pick(&["3", "8", "10u", "7ll"])
                ),
                10,
                [x.at_least(10)],
            ),
            _ => self.defined_by_macro(&[("/", "DIV"), ("%", "REM")], x, y),
        }
    }

    fn defined_by_macro(
        &mut self,
        choices: &[(&str, &str)],
        x: Expression,
        y: Expression,
    ) -> Expression {
        let (symbol, name) = self.pick(choices);
        Expression::fill_each(
            &format!("(# {symbol} #)"),
            &format!("{name}(#, #)"),
            TIGHTEST,
            [x.at_least(TIGHTEST), y.at_least(TIGHTEST)],
        )
    }
}

/// A word that is often a corner case.
pub fn operand(rng: &mut Rng) -> u32 {
    let corners = [
        0,
        1,
        31,
        32,
        64,
        0x7f,
        0x80,
        0x8000,
        0x7fff_ffff,
        0x8000_0000,
        0xffff_ff80,
        0xffff_ffff,
    ];
    if rng.bool() {
        corners[rng.usize(..corners.len())]
    } else {
        rng.u32(..)
    }
}
