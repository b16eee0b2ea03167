//! The form in which an instruction is built, written and recognised.
//!
//! Narrow arithmetic becomes arithmetic on words with masks, as C has it, and idioms such as the two
//! shifts of a rotate get one spelling. So an expression and the IR of the same C meet in one graph.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::dfg::canonical::{Canonical, canonical};
use crate::dfg::{Builder, Expand, Graph, Node, NodeId, Op, Table, Width, mask, signed};

/// Sorting operands can bring an idiom's parts together, but seldom more than once.
const MAX_ROUNDS: usize = 4;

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

impl Expand for Words {
    type Value = NodeId;

    fn width_of(&self, &x: &NodeId) -> Width {
        self.width(x)
    }

    fn constant_like(&mut self, &like: &NodeId, value: u64) -> NodeId {
        self.constant(value, self.width(like))
    }

    fn apply(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        match *operands {
            [x, y] => self.binary(op, x, y),
            _ => self.unary(op, operands[0]),
        }
    }
}

impl Words {
    fn rewrite(graph: &Graph) -> Graph {
        let mut words = Words::default();
        let mut values: Vec<NodeId> = Vec::with_capacity(graph.node_count());
        for (_, node) in graph.nodes() {
            let mut operands = SmallVec::<[NodeId; 3]>::new();
            for (position, &id) in node.operands.iter().enumerate() {
                let value = values[id.index()];
                operands.push(node.op.extension(position).map_or(value, |cast| {
                    words.extend(value, graph[id].width, cast.is_signed())
                }));
            }
            values.push(words.node(node, graph.operand_width(node), &operands));
        }
        let root = words.extend(values[graph.root().index()], graph.width(), false);
        words.builder.finish(root)
    }

    /// `node` on words. Its first operand had `from` bits, and all are extended as it needs.
    fn node(&mut self, &Node { op, width, .. }: &Node, from: Width, operands: &[NodeId]) -> NodeId {
        match *operands {
            [] => self.add(op, word(width), &[]),
            [x] if op.is_cast() => self.resize(x, word(width), op.is_signed()),
            [index] if let Op::Lookup(table) = op => self.lookup(table, index),
            [bit, then, otherwise] => {
                let condition = self.with_constant(Op::Ne, bit, 0);
                self.select(condition, then, otherwise)
            }
            _ => {
                let value = self.widened(op, from, operands);
                self.resize(value, word(width), false)
            }
        }
    }

    fn add(&mut self, op: Op, width: Width, operands: &[NodeId]) -> NodeId {
        let id = self.builder.folded(op, width, operands);
        if id.index() == self.possible.len() {
            let bits = |position: usize| self.possible[operands[position].index()];
            let count = operands.get(1).and_then(|&count| self.value(count));
            let possible = self.builder[id].op.possible_bits(width, bits, count);
            self.possible.push(possible);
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
        let first = self.under(id, op)?;
        Some((first, self.value(self.builder[id].operands[1])?))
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
            Ordering::Equal => x,
            Ordering::Greater => self.add(if is_signed { Op::SExt } else { Op::ZExt }, width, &[x]),
            Ordering::Less => match extended.filter(|&source| self.width(source) == width) {
                Some(source) => source,
                None => self.add(Op::Trunc, width, &[x]),
            },
        }
    }

    /// Reads a table of words, which has only the entries that the index can reach.
    fn lookup(&mut self, table: Table, index: NodeId) -> NodeId {
        let reach = |x: NodeId| self.possible[x.index()];
        let is_row =
            |&(x, start): &(NodeId, u64)| reach(x).saturating_add(start) < mask(self.width(x));
        let (index, start) = self
            .split(index, Op::Add)
            .filter(is_row)
            .unwrap_or((index, 0));
        let values = table.values().iter().copied().skip(start as usize);
        let values = values.take(reach(index).saturating_add(1) as usize);
        let table = Table::new(table.name(), word(table.width()), values);
        self.add(Op::Lookup(table), table.width(), &[index])
    }

    fn unary(&mut self, op: Op, x: NodeId) -> NodeId {
        match self.under(x, op) {
            Some(twice) if matches!(op, Op::Neg | Op::Not | Op::BSwap | Op::BitRev) => twice,
            _ => self.add(op, self.width(x), &[x]),
        }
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
            let merged = op.apply(width, width, [first, constant, 0]);
            return Some(self.with_constant(op, inner, merged));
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
            // Only the low bits of the sum are kept, and for those `+ 37536` is `- 28000`.
            And if let (Some((term, addend)), 0xff | 0xffff) = (self.split(x, Add), constant)
                && let nearest =
                    signed(addend, constant.count_ones() as Width) as u64 & mask(width)
                && nearest != addend =>
            {
                let sum = self.with_constant(Add, term, nearest);
                self.with_constant(And, sum, constant)
            }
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

/// For `<=`, whether `value` is the lowest number of its width and signedness.
fn is_least(op: Op, value: u64, width: Width) -> Option<bool> {
    match op {
        Op::ULe => Some(value & mask(width) == 0),
        Op::SLe => Some(signed(value, width) == signed(1 << (width - 1), width)),
        _ => None,
    }
}
