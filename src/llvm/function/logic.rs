//! Builds a function's graph, without the clutter of unoptimised IR.

use rustc_hash::FxHashMap;

use crate::dfg::Op::{self, *};
use crate::dfg::{Builder, Expand, Graph, NodeId, Width, mask};

#[derive(Default)]
pub(super) struct Logic {
    pub nodes: Builder,
    names: FxHashMap<NodeId, String>,
}

impl Logic {
    pub fn constant(&mut self, value: u64, width: Width) -> NodeId {
        self.nodes.constant(value, width)
    }

    pub fn known(&self, x: NodeId) -> Option<u64> {
        self.nodes[x].constant()
    }

    pub fn width(&self, x: NodeId) -> Width {
        self.nodes[x].width
    }

    /// The first operand of `x`, if its operator is `op`.
    pub fn inside(&self, op: Op, x: NodeId) -> Option<NodeId> {
        (self.nodes[x].op == op).then(|| self.nodes[x].operands[0])
    }

    pub fn not(&mut self, x: NodeId) -> NodeId {
        let inner = self.inside(Not, x);
        inner.unwrap_or_else(|| self.nodes.apply(Not, &[x]))
    }

    pub fn binary(&mut self, op: Op, x: NodeId, y: NodeId) -> NodeId {
        let (width, ones) = (self.width(x), mask(self.width(x)));
        match (op, self.known(x), self.known(y)) {
            (_, Some(_), Some(_)) => self.nodes.apply(op, &[x, y]),
            (_, Some(_), None) if op.is_commutative() => self.binary(op, y, x),
            (Add | Sub | Or | Xor | Shl | LShr | AShr | RotL | RotR, _, Some(0))
            | (Mul | UDiv | SDiv, _, Some(1))
            | (Shl | LShr | AShr, Some(0), _) => x,
            (And | Mul, _, Some(0)) => y,
            (And, _, Some(all)) if all == ones => x,
            (Or, _, Some(all)) if all == ones => y,
            (Xor, _, Some(all)) if all == ones => self.not(x),
            (Sub, Some(0), _) => self.nodes.unary(Neg, y),
            (And | Or, ..) if x == y => x,
            (Sub | Xor, ..) if x == y => self.constant(0, width),
            (Eq | Ne, _, Some(value @ (0 | 1))) if let Some(bit) = self.as_bit(x) => {
                match (op == Eq) == (value == 1) {
                    true => bit,
                    false => self.not(bit),
                }
            }
            // A loop that shifts a variable along makes these.
            (Shl | LShr | AShr, _, Some(count @ ..64))
                if let Some(inner) = self.inside(op, x)
                    && let Some(before @ ..64) = self.known(self.nodes[x].operands[1])
                    && before + count < width.into() =>
            {
                self.with_constant(op, inner, before + count)
            }
            _ => self.nodes.binary(op, x, y),
        }
    }

    fn as_bit(&self, x: NodeId) -> Option<NodeId> {
        Some(self.inside(ZExt, x).unwrap_or(x)).filter(|&bit| self.width(bit) == 1)
    }

    pub fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        if let Some(opposite) = self.inside(Not, condition) {
            return self.select(opposite, otherwise, then);
        }
        let arm = |value: NodeId, at: usize| match self.inside(Select, value) == Some(condition) {
            true => self.nodes[value].operands[at],
            false => value,
        };
        let (then, otherwise) = (arm(then, 1), arm(otherwise, 2));
        let is_bit = self.width(then) == 1;
        match [condition, then, otherwise].map(|each| self.known(each)) {
            [Some(0), ..] => otherwise,
            [Some(_), ..] => then,
            _ if then == otherwise => then,
            [_, Some(1), Some(0)] => self.resize(condition, self.width(then), false),
            [_, Some(1), _] if is_bit => self.binary(Or, condition, otherwise),
            [_, _, Some(0)] if is_bit => self.binary(And, condition, then),
            _ if let Some((op, term)) = self.added_term(condition, then, otherwise) => {
                let nothing = self.constant_like(&term, 0);
                let term = self.select(condition, term, nothing);
                self.binary(op, otherwise, term)
            }
            _ => self.nodes.select(condition, then, otherwise),
        }
    }

    /// For `if (condition) before += term`, the operator and the term. A row of those is best built
    /// as a tree of terms that may be 0, unless each condition has to wait for the sum before it.
    fn added_term(&self, condition: NodeId, after: NodeId, before: NodeId) -> Option<(Op, NodeId)> {
        let node = &self.nodes[after];
        let (Add | Sub | Or | Xor, &[first, term]) = (node.op, &node.operands[..]) else {
            return None;
        };
        (first == before && !self.reads(condition, before)).then_some((node.op, term))
    }

    /// True too if finding out would take long.
    fn reads(&self, user: NodeId, value: NodeId) -> bool {
        let mut pending = vec![user];
        for _ in 0..256 {
            match pending.pop() {
                None => return false,
                Some(id) if id == value => break,
                // Operands are older than their users.
                Some(id) => {
                    pending.extend(self.nodes[id].operands.iter().filter(|&&it| it >= value))
                }
            }
        }
        true
    }

    pub fn resize(&mut self, x: NodeId, width: Width, signed: bool) -> NodeId {
        let (op, is_cut) = (self.nodes[x].op, width < self.width(x));
        match op {
            _ if width == self.width(x) => x,
            ZExt | SExt | Trunc if is_cut || op == ZExt || op == SExt && signed => {
                self.resize(self.nodes[x].operands[0], width, op == SExt)
            }
            // C widens a narrow variable for each `+=`.
            Add | Sub | And | Or | Xor
                if let [wide, other] = self.nodes[x].operands[..]
                    && let Some(own) = self.inside(ZExt, wide).or(self.inside(SExt, wide))
                    && self.width(own) == width =>
            {
                let other = self.resize(other, width, false);
                self.binary(op, own, other)
            }
            _ => self.nodes.resize(x, width, signed),
        }
    }

    /// Gives a value the name of the variable that holds it. In `sum += x` over a loop, only the
    /// last sum keeps the name, so that the datapath may add in a tree.
    pub fn name(&mut self, x: NodeId, name: &str) {
        let node = &self.nodes[x];
        if node.operands.is_empty() || self.names.contains_key(&x) {
            return;
        }
        for operand in &node.operands {
            let continues = node.op.chain().is_some()
                && self.nodes[*operand].op.chain() == node.op.chain()
                && self.names.get(operand).is_some_and(|own| own == name);
            if continues {
                self.names.remove(operand);
            }
        }
        self.names.insert(x, name.to_owned());
    }

    pub fn finish(mut self, root: NodeId) -> Graph {
        for (&id, name) in &self.names {
            self.nodes.set_name(id, name);
        }
        self.nodes.finish(root)
    }
}

impl Expand for Logic {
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
            _ => self.nodes.apply(op, operands),
        }
    }
}
