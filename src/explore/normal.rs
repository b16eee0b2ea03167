//! The form in which an instruction is built, written and recognised.
//!
//! Narrow arithmetic becomes arithmetic on words with masks, as C has it, and idioms such as the two
//! shifts of a rotate get one spelling. So an expression and the IR of the same C meet in one graph.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::dfg::canonical::{Canonical, canonical};
use crate::dfg::{Builder, Graph, Node, NodeId, Op, Width, mask, signed};

/// Sorting operands can bring an idiom's parts together, but seldom more than once.
const MAX_ROUNDS: usize = 4;
/// Logic on up to this many values is compared by what it computes.
const MAX_LOGIC_INPUTS: usize = 4;

/// Takes a graph on whole registers that does not cross lanes.
pub fn normal(graph: &Graph) -> Canonical {
    let mut result = canonical(&Words::rewrite(graph));
    for _ in 1..MAX_ROUNDS {
        let again = Words::rewrite(&result.graph);
        if again == result.graph {
            break;
        }
        result = result.then(canonical(&again));
    }
    result
}

/// A normal graph with its logic as an exclusive or of products, which is poor hardware but is the
/// same for `(a & b) | (~a & c)` and `c ^ (a & (b ^ c))`.
pub fn with_normal_logic(normal: &Canonical) -> Canonical {
    type Polynomial = BTreeSet<BTreeSet<NodeId>>;
    let add = |x: &Polynomial, y: &Polynomial| x ^ y;
    let multiply = |x: &Polynomial, y: &Polynomial| {
        let products = x
            .iter()
            .cartesian_product(y)
            .map(|(x, y)| Polynomial::from([x | y]));
        products.fold(Polynomial::new(), |sum, product| add(&sum, &product))
    };
    let one = Polynomial::from([BTreeSet::new()]);
    let mut builder = Builder::new();
    let mut values: Vec<(NodeId, Polynomial)> = Vec::new();
    for (_, node) in normal.graph.nodes() {
        let (operands, parts): (Vec<NodeId>, Vec<&Polynomial>) = node
            .operands
            .iter()
            .map(|id| (values[id.index()].0, &values[id.index()].1))
            .unzip();
        let is_small =
            parts.iter().copied().flatten().flatten().unique().count() <= MAX_LOGIC_INPUTS;
        let polynomial = match (node.op, &parts[..]) {
            (Op::Not, [x]) => Some(add(x, &one)),
            (Op::Xor, [x, y]) if is_small => Some(add(x, y)),
            (Op::And, [x, y]) if is_small => Some(multiply(x, y)),
            (Op::Or, [x, y]) if is_small => Some(add(&add(x, y), &multiply(x, y))),
            _ => None,
        };
        values.push(match polynomial {
            Some(polynomial) => {
                let ones = builder.constant(u64::MAX, node.width);
                let mut join =
                    |op, ids: Vec<NodeId>| ids.into_iter().reduce(|x, y| builder.binary(op, x, y));
                let products = polynomial.iter().map(|factors| {
                    join(Op::And, factors.iter().copied().collect()).unwrap_or(ones)
                });
                let products = products.collect();
                let sum = join(Op::Xor, products);
                (
                    sum.unwrap_or_else(|| builder.constant(0, node.width)),
                    polynomial,
                )
            }
            None => {
                let id = builder.add(node.op, node.width, &operands);
                (id, Polynomial::from([BTreeSet::from([id])]))
            }
        });
    }
    normal.then(canonical(&builder.finish(values[values.len() - 1].0)))
}

/// Builds on 32 and 64 bits, simplifying as it goes. A narrower value is the low bits of a word.
#[derive(Default)]
struct Words {
    builder: Builder,
    /// For each node, the bits that may be set.
    possible: Vec<u64>,
}

fn word(width: Width) -> Width {
    if width <= 32 { 32 } else { 64 }
}

impl Words {
    fn rewrite(graph: &Graph) -> Graph {
        let mut words = Words::default();
        let mut values: Vec<NodeId> = Vec::with_capacity(graph.node_count());
        for (_, node) in graph.nodes() {
            let operand = |position: usize| {
                node.operands
                    .get(position)
                    .map_or(NodeId::end(), |id| values[id.index()])
            };
            values.push(words.widen(node, graph.operand_width(node), [0, 1, 2].map(operand)));
        }
        let root = words.extend(values[graph.root().index()], graph.width(), false);
        words.builder.finish(root)
    }

    fn widen(&mut self, node: &Node, from: Width, [x, y, z]: [NodeId; 3]) -> NodeId {
        use Op::*;
        let Node { op, width, .. } = *node;
        let spare = u64::from(word(from) - from);
        let is_signed = matches!(
            op,
            SDiv | SRem | AShr | SLt | SLe | SMin | SMax | Abs | SExt
        );
        match op {
            Input(_) | Const(_) | Lane => self.add(op, word(width), &[]),
            Gather(_) | Sum | Neg | Not => self.unary(op, x),
            Add | Sub | Mul | And | Or | Xor => self.binary(op, x, y),
            UDiv | SDiv | URem | SRem | UMin | UMax | SMin | SMax | Eq | Ne | ULt | ULe | SLt
            | SLe => {
                let [x, y] = [x, y].map(|operand| self.extend(operand, from, is_signed));
                let value = self.binary(op, x, y);
                self.resize(value, word(width), false)
            }
            Shl | LShr | AShr => {
                let x = if op == Shl {
                    x
                } else {
                    self.extend(x, from, is_signed)
                };
                let count = self.extend(y, from, false);
                self.binary(op, x, count)
            }
            RotL | RotR if spare == 0 => self.binary(op, x, y),
            RotL | RotR => {
                let [x, count] = [x, y].map(|operand| self.extend(operand, from, false));
                let bits = self.constant(from.into(), word(from));
                let count = self.binary(URem, count, bits);
                let rest = self.binary(Sub, bits, count);
                let (left, right) = if op == RotL {
                    (count, rest)
                } else {
                    (rest, count)
                };
                let (high, low) = (self.binary(Shl, x, left), self.binary(LShr, x, right));
                self.binary(Or, high, low)
            }
            Select => {
                let bit = self.extend(x, 1, false);
                let condition = self.with_constant(Ne, bit, 0);
                self.select(condition, y, z)
            }
            ZExt | SExt => {
                let x = self.extend(x, from, is_signed);
                self.resize(x, word(width), is_signed)
            }
            Trunc => self.resize(x, word(width), false),
            Abs | Popcount | Clz => {
                let x = self.extend(x, from, is_signed);
                let value = self.unary(op, x);
                self.with_constant(Sub, value, if op == Clz { spare } else { 0 })
            }
            Ctz => {
                let stopped = self.with_constant(Or, x, !mask(from));
                self.unary(Ctz, stopped)
            }
            BSwap | BitRev => {
                let mirrored = self.unary(op, x);
                self.with_constant(LShr, mirrored, spare)
            }
        }
    }

    fn add(&mut self, op: Op, width: Width, operands: &[NodeId]) -> NodeId {
        let mut values = [0; 3];
        let known = operands
            .iter()
            .zip(&mut values)
            .map(|(&id, value)| self.value(id).map(|known| *value = known));
        if !operands.is_empty() && known.collect::<Option<()>>().is_some() {
            return self.constant(op.apply(width, self.width(operands[0]), values), width);
        }
        let id = self.builder.add(op, width, operands);
        if id.index() == self.possible.len() {
            let bits = |position: usize| self.possible[operands[position].index()];
            let count = operands.get(1).and_then(|&count| self.value(count));
            let possible = match (op, count) {
                (Op::Const(value), _) => value,
                (Op::And, _) => bits(0) & bits(1),
                (Op::Or | Op::Xor, _) => bits(0) | bits(1),
                (Op::Select, _) => bits(1) | bits(2),
                (Op::ZExt | Op::Trunc, _) => bits(0),
                (Op::Shl | Op::LShr, Some(count)) => op.apply(width, width, [bits(0), count, 0]),
                (Op::UMin, _) => u64::MAX
                    .checked_shr(bits(0).min(bits(1)).leading_zeros())
                    .unwrap_or(0),
                _ => u64::MAX,
            };
            self.possible.push(possible & mask(width));
        }
        id
    }

    fn constant(&mut self, value: u64, width: Width) -> NodeId {
        self.add(Op::Const(value & mask(width)), width, &[])
    }

    fn value(&self, id: NodeId) -> Option<u64> {
        self.builder[id].constant()
    }

    fn width(&self, id: NodeId) -> Width {
        self.builder[id].width
    }

    /// The operand of a unary `op`.
    fn under(&self, id: NodeId, op: Op) -> Option<NodeId> {
        (self.builder[id].op == op).then(|| self.builder[id].operands[0])
    }

    /// The first operand and the constant of `x op constant`.
    fn split(&self, id: NodeId, op: Op) -> Option<(NodeId, u64)> {
        Some((
            self.under(id, op)?,
            self.value(self.builder[id].operands[1])?,
        ))
    }

    /// The word and the number of its bits that a sign extension keeps.
    fn sign_extended(&self, id: NodeId) -> Option<(NodeId, Width)> {
        let cut = self.under(id, Op::SExt)?;
        let whole = self
            .under(cut, Op::Trunc)
            .filter(|&whole| self.width(whole) == self.width(id))?;
        Some((whole, self.width(cut)))
    }

    /// Fills the bits of a word above `width`.
    fn extend(&mut self, x: NodeId, width: Width, is_signed: bool) -> NodeId {
        let whole = self.width(x);
        if width == whole {
            return x;
        }
        if !is_signed {
            return self.with_constant(Op::And, x, mask(width));
        }
        if width == 1 {
            let bit = self.extend(x, 1, false);
            return self.unary(Op::Neg, bit);
        }
        match (self.sign_extended(x), self.split(x, Op::And)) {
            (Some((_, kept)), _) if kept <= width => x,
            (Some((source, _)), _) => self.extend(source, width, true),
            (_, Some((source, kept))) if kept & mask(width) == mask(width) => {
                self.extend(source, width, true)
            }
            _ => {
                let cut = self.add(Op::Trunc, width, &[x]);
                self.add(Op::SExt, whole, &[cut])
            }
        }
    }

    fn resize(&mut self, x: NodeId, width: Width, is_signed: bool) -> NodeId {
        let extended = self.under(x, Op::ZExt).or(self.under(x, Op::SExt));
        match width.cmp(&self.width(x)) {
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => {
                self.add(if is_signed { Op::SExt } else { Op::ZExt }, width, &[x])
            }
            std::cmp::Ordering::Less => {
                match extended.filter(|&source| self.width(source) == width) {
                    Some(source) => source,
                    None => self.add(Op::Trunc, width, &[x]),
                }
            }
        }
    }

    fn unary(&mut self, op: Op, x: NodeId) -> NodeId {
        match self.under(x, op) {
            Some(twice) if matches!(op, Op::Neg | Op::Not | Op::BSwap | Op::BitRev) => twice,
            _ => self.add(op, self.width(x), &[x]),
        }
    }

    fn with_constant(&mut self, op: Op, x: NodeId, y: u64) -> NodeId {
        let y = self.constant(y, self.width(x));
        self.binary(op, x, y)
    }

    fn binary(&mut self, op: Op, x: NodeId, y: NodeId) -> NodeId {
        let width = self.width(x);
        let simpler = match (self.value(x), self.value(y)) {
            (Some(_), Some(_)) => None,
            (Some(_), None) if op.is_commutative() => Some(self.binary(op, y, x)),
            (Some(0), None) if op == Op::Sub => Some(self.unary(Op::Neg, y)),
            (Some(bound), None) if is_least(op, bound, width) == Some(false) => {
                let below = self.constant(bound.wrapping_sub(1), width);
                Some(self.binary(strict(op), below, y))
            }
            (None, Some(constant)) => self.by_constant(op, x, constant),
            _ if matches!(op, Op::Or | Op::Xor | Op::Add) => {
                self.rotation(x, y).or_else(|| self.rotation(y, x))
            }
            // Rotation counts wrap by themselves.
            _ if matches!(op, Op::RotL | Op::RotR) => match self.split(y, Op::And) {
                Some((count, kept)) if kept == u64::from(width - 1) => {
                    Some(self.binary(op, x, count))
                }
                _ => None,
            },
            _ => None,
        };
        simpler.unwrap_or_else(|| self.add(op, if op.is_comparison() { 1 } else { width }, &[x, y]))
    }

    fn by_constant(&mut self, op: Op, x: NodeId, constant: u64) -> Option<NodeId> {
        use Op::*;
        let width = self.width(x);
        let bits = u64::from(width);
        let possible = self.possible[x.index()];
        if let Some((inner, first)) = self.split(x, op).filter(|_| op.is_associative()) {
            return Some(self.with_constant(
                op,
                inner,
                op.apply(width, width, [first, constant, 0]),
            ));
        }
        Some(match op {
            Add | Or | Xor | Shl | LShr | AShr | RotL if constant == 0 => x,
            Sub => self.with_constant(Add, x, constant.wrapping_neg()),
            Xor if constant == mask(width) => self.unary(Not, x),
            And if possible & !constant == 0 => x,
            And if let Some(is_set) = self.as_condition(x) => {
                let [value, zero] = [constant, 0].map(|value| self.constant(value, width));
                self.select(is_set, value, zero)
            }
            SMax | UMax
                if let Some((inner, high)) =
                    self.split(x, if op == SMax { SMin } else { UMin })
                    && op.apply(width, width, [constant, high, 0]) == high =>
            {
                let raised = self.with_constant(op, inner, constant);
                self.with_constant(self.builder[x].op, raised, high)
            }
            And if constant & !possible != 0 => self.with_constant(And, x, constant & possible),
            And => {
                let (source, _) = self
                    .sign_extended(x)
                    .filter(|&(_, kept)| constant <= mask(kept))?;
                self.with_constant(And, source, constant)
            }
            Mul if constant.is_power_of_two() => {
                self.with_constant(Shl, x, constant.ilog2().into())
            }
            UDiv if constant.is_power_of_two() => {
                self.with_constant(LShr, x, constant.ilog2().into())
            }
            URem if constant.is_power_of_two() => self.with_constant(And, x, constant - 1),
            RotR => self.with_constant(RotL, x, (bits - constant % bits) % bits),
            RotL if constant >= bits => self.with_constant(RotL, x, constant % bits),
            AShr if constant < bits - 1 => {
                let (source, _) = self.split(x, Shl).filter(|&(_, count)| count == constant)?;
                self.extend(source, width - constant as Width, true)
            }
            Ne if constant == 0 => self.under(x, ZExt).filter(|&bit| self.width(bit) == 1)?,
            ULe | SLe if is_least(op, !constant, width) == Some(false) => {
                self.with_constant(strict(op), x, constant.wrapping_add(1))
            }
            _ => return None,
        })
    }

    /// For a value that is all ones or zero, whether it is all ones.
    fn as_condition(&mut self, x: NodeId) -> Option<NodeId> {
        match (self.under(x, Op::Neg), self.split(x, Op::AShr)) {
            (Some(bit), _) if self.possible[bit.index()] == 1 => {
                Some(self.with_constant(Op::Ne, bit, 0))
            }
            (_, Some((value, count))) if count == u64::from(self.width(x) - 1) => {
                Some(self.with_constant(Op::SLt, value, 0))
            }
            _ => None,
        }
    }

    fn rotation(&mut self, high: NodeId, low: NodeId) -> Option<NodeId> {
        let ((x, left), (same, right)) = (self.split(high, Op::Shl)?, self.split(low, Op::LShr)?);
        let is_rotation = x == same && left.checked_add(right) == Some(self.width(x).into());
        is_rotation.then(|| self.with_constant(Op::RotL, x, left))
    }

    /// Keeps conditions to `==` and `<`, and finds minima and maxima.
    fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let Node { op, operands, .. } = self.builder[condition].clone();
        let [x, y] = match (op, &operands[..]) {
            (Op::Const(holds), _) => return if holds != 0 { then } else { otherwise },
            (_, &[x, y]) => [x, y],
            _ => return self.add(Op::Select, self.width(then), &[condition, then, otherwise]),
        };
        let (min, max) = if op == Op::SLt {
            (Op::SMin, Op::SMax)
        } else {
            (Op::UMin, Op::UMax)
        };
        match op {
            Op::Ne | Op::ULe | Op::SLe => {
                let opposite = self.binary(if op == Op::Ne { Op::Eq } else { strict(op) }, y, x);
                self.select(opposite, otherwise, then)
            }
            Op::ULt | Op::SLt if (then, otherwise) == (x, y) => self.binary(min, x, y),
            Op::ULt | Op::SLt if (then, otherwise) == (y, x) => self.binary(max, x, y),
            // A clamp: `x < low ? low : min(x, high)`.
            Op::ULt | Op::SLt
                if then == y
                    && self.split(otherwise, min).zip(self.value(y)).is_some_and(
                        |((same, high), low)| {
                            same == x
                                && max.apply(self.width(x), self.width(x), [low, high, 0]) == high
                        },
                    ) =>
            {
                self.binary(max, otherwise, y)
            }
            Op::SLt
                if self.value(y) == Some(0)
                    && otherwise == x
                    && self.under(then, Op::Neg) == Some(x) =>
            {
                self.unary(Op::Abs, x)
            }
            _ => self.add(Op::Select, self.width(then), &[condition, then, otherwise]),
        }
    }
}

fn strict(op: Op) -> Op {
    if op == Op::ULe { Op::ULt } else { Op::SLt }
}

/// For `<=`, whether `value` is the least that the comparison knows.
fn is_least(op: Op, value: u64, width: Width) -> Option<bool> {
    match op {
        Op::ULe => Some(value & mask(width) == 0),
        Op::SLe => Some(signed(value, width) == signed(1 << (width - 1), width)),
        _ => None,
    }
}
