//! C's integer types, promotions and operators, as graph nodes.

use std::fmt;

use regex::regex;

use crate::dfg::{Builder, NodeId, Op, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub bits: Width,
    pub signed: bool,
}

/// The keywords of C's types, in the order in which they are usually written.
const TYPE_WORDS: [&str; 11] = [
    "const", "signed", "unsigned", "int", "short", "char", "long", "float", "double", "bool",
    "_Bool",
];

impl Type {
    pub(crate) const BOOL: Self = Self::new(1, false);
    pub const INT: Self = Self::new(32, true);
    pub(crate) const UNSIGNED: Self = Self::new(32, false);
    pub(crate) const INT64: Self = Self::new(64, true);
    pub(crate) const UINT64: Self = Self::new(64, false);

    pub const fn new(bits: Width, signed: bool) -> Self {
        Self { bits, signed }
    }

    /// Whether `word` can be part of a type's name.
    pub(crate) fn is_word(word: &str) -> bool {
        TYPE_WORDS.contains(&word) || Self::from_stdint(word).is_some()
    }

    /// The type that these words name, if its width and sign are the same on every machine.
    pub(crate) fn from_words(mut words: Vec<&str>) -> Option<Self> {
        let signed = !words.contains(&"unsigned");
        words.retain(|&word| word != "const");
        words.sort_by_key(|&word| TYPE_WORDS.iter().position(|&known| known == word));
        let bits = match words[..] {
            ["signed" | "unsigned", "char"] => 8,
            ["signed" | "unsigned", "short"] | ["signed" | "unsigned", "int", "short"] => 16,
            ["short"] | ["int", "short"] => 16,
            ["signed" | "unsigned" | "int"] | ["signed" | "unsigned", "int"] => 32,
            ["signed" | "unsigned", "long", "long"]
            | ["signed" | "unsigned", "int", "long", "long"] => 64,
            ["long", "long"] | ["int", "long", "long"] => 64,
            ["bool" | "_Bool"] => return Some(Self::BOOL),
            [name] => return Self::from_stdint(name),
            _ => return None,
        };
        Some(Self { bits, signed })
    }

    fn from_stdint(name: &str) -> Option<Self> {
        let (_, [sign, bits]) = regex!("^(u?)int(8|16|32|64)_t$").captures(name)?.extract();
        Some(Self::new(bits.parse().ok()?, sign.is_empty()))
    }

    pub(crate) fn promoted(self) -> Self {
        if self.bits < 32 { Self::INT } else { self }
    }

    /// The usual arithmetic conversions.
    fn common(self, other: Self) -> Self {
        std::cmp::max_by_key(self.promoted(), other.promoted(), |each| {
            (each.bits, !each.signed)
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.signed { "" } else { "u" };
        match *self {
            Self::BOOL => write!(f, "bool"),
            _ => write!(f, "{sign}int{}_t", self.bits),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Value {
    pub(crate) node: NodeId,
    pub c_type: Type,
}

impl Value {
    pub(crate) fn constant(builder: &mut Builder, value: u64, c_type: Type) -> Self {
        let node = builder.constant(value, c_type.bits);
        Self { node, c_type }
    }

    pub(crate) fn convert(self, builder: &mut Builder, c_type: Type) -> Self {
        let node = match c_type {
            Type::BOOL => builder.truth(self.node),
            _ => builder.resize(self.node, c_type.bits, self.c_type.signed),
        };
        Self { node, c_type }
    }

    /// What a compound assignment leaves in this variable. Where the upper bits do not matter it
    /// is computed in the variable's width, so that no cast breaks a chain of additions.
    pub(crate) fn updated(self, builder: &mut Builder, operator: Binary, right: Self) -> Self {
        match operator {
            Binary::Usual { unsigned: op, .. }
                if op.extension(0).is_none() && self.c_type != Type::BOOL =>
            {
                let right = right.convert(builder, self.c_type);
                let node = builder.binary(op, self.node, right.node);
                Self { node, ..self }
            }
            _ => self
                .binary(builder, operator, right)
                .convert(builder, self.c_type),
        }
    }

    fn from_truth(builder: &mut Builder, bit: NodeId) -> Self {
        Self {
            node: builder.resize(bit, 32, false),
            c_type: Type::INT,
        }
    }

    /// Applies `op` to the promoted value. A negated literal stays one constant.
    pub fn map(self, builder: &mut Builder, op: Option<Op>) -> Self {
        let Self { node, c_type } = self.convert(builder, self.c_type.promoted());
        let node = match (op, builder[node].constant()) {
            (None, _) => node,
            (Some(Op::Neg), Some(value)) => builder.constant(value.wrapping_neg(), c_type.bits),
            (Some(op), _) => builder.unary(op, node),
        };
        Self { node, c_type }
    }

    /// A function of this value and perhaps a second.
    pub fn call(self, builder: &mut Builder, op: Op, second: Option<Self>) -> Self {
        let usual = |unsigned| Binary::Usual {
            signed: op,
            unsigned,
        };
        match (op, second) {
            (Op::SMin, Some(second)) => self.binary(builder, usual(Op::UMin), second),
            (Op::SMax, Some(second)) => self.binary(builder, usual(Op::UMax), second),
            (Op::Abs, _) => self.map(builder, Some(op)),
            _ => {
                let operands: Vec<_> = std::iter::once(self)
                    .chain(second)
                    .map(|value| value.convert(builder, Type::UNSIGNED).node)
                    .collect();
                Self {
                    node: builder.add(op, 32, &operands),
                    c_type: Type::UNSIGNED,
                }
            }
        }
    }

    pub(crate) fn logical_not(self, builder: &mut Builder) -> Self {
        let zero = builder.with_constant(Op::Eq, self.node, 0);
        Self::from_truth(builder, zero)
    }

    pub fn select(self, builder: &mut Builder, then: Self, otherwise: Self) -> Self {
        let c_type = then.c_type.common(otherwise.c_type);
        let condition = builder.truth(self.node);
        let [then, otherwise] = [then, otherwise].map(|value| value.convert(builder, c_type).node);
        Self {
            node: builder.select(condition, then, otherwise),
            c_type,
        }
    }

    pub fn binary(self, builder: &mut Builder, operator: Binary, right: Self) -> Self {
        match operator {
            Binary::Usual { signed, unsigned } => {
                let c_type = self.c_type.common(right.c_type);
                let [x, y] = [self, right].map(|value| value.convert(builder, c_type).node);
                let op = if c_type.signed { signed } else { unsigned };
                let node = builder.binary(op, x, y);
                if op.is_comparison() {
                    Self::from_truth(builder, node)
                } else {
                    Self { node, c_type }
                }
            }
            Binary::Mirrored { signed, unsigned } => {
                right.binary(builder, Binary::Usual { signed, unsigned }, self)
            }
            Binary::Shift { signed, unsigned } => {
                let Self { node, c_type } = self.map(builder, None);
                let mut count = right.map(builder, None).node;
                // Cutting a wider count must not turn a huge one into a small one.
                if builder[count].width > c_type.bits
                    && builder[count].constant().is_none_or(|n| n > 64)
                {
                    count = builder.with_constant(Op::UMin, count, c_type.bits.into());
                }
                let count = builder.resize(count, c_type.bits, false);
                let op = if c_type.signed { signed } else { unsigned };
                let node = builder.binary(op, node, count);
                Self { node, c_type }
            }
            Binary::Logical(op) => {
                let [x, y] = [self, right].map(|value| builder.truth(value.node));
                let bit = builder.binary(op, x, y);
                Self::from_truth(builder, bit)
            }
        }
    }
}

/// How a binary operator converts its operands, and the graph operator for each signedness.
#[derive(Clone, Copy)]
pub(crate) enum Binary {
    Usual { signed: Op, unsigned: Op },
    Mirrored { signed: Op, unsigned: Op },
    Shift { signed: Op, unsigned: Op },
    Logical(Op),
}

impl Binary {
    /// The operator that a symbol names, and how tightly it binds.
    pub fn from_symbol(symbol: &str) -> Option<(Self, u8)> {
        use Op::*;
        let usual = |signed, unsigned| Self::Usual { signed, unsigned };
        let mirrored = |signed, unsigned| Self::Mirrored { signed, unsigned };
        let shift = |signed, unsigned| Self::Shift { signed, unsigned };
        Some(match symbol {
            "||" => (Self::Logical(Or), 1),
            "&&" => (Self::Logical(And), 2),
            "|" => (usual(Or, Or), 3),
            "^" => (usual(Xor, Xor), 4),
            "&" => (usual(And, And), 5),
            "==" => (usual(Eq, Eq), 6),
            "!=" => (usual(Ne, Ne), 6),
            "<" => (usual(SLt, ULt), 7),
            "<=" => (usual(SLe, ULe), 7),
            ">" => (mirrored(SLt, ULt), 7),
            ">=" => (mirrored(SLe, ULe), 7),
            "<<" => (shift(Shl, Shl), 8),
            ">>" => (shift(AShr, LShr), 8),
            "+" => (usual(Add, Add), 9),
            "-" => (usual(Sub, Sub), 9),
            "*" => (usual(Mul, Mul), 10),
            "/" => (usual(SDiv, UDiv), 10),
            "%" => (usual(SRem, URem), 10),
            _ => return None,
        })
    }
}
