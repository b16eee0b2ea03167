//! And-inverter graphs, which ABC reads.

use std::hash::Hash;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Twice a node's number, plus one if inverted. Node 0 is false.
pub type Literal = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<V> {
    False,
    Variable(V),
    And(Literal, Literal),
}

/// A variable that is no input: in each step it has the value that `next` had in the one before.
pub struct Latch<V> {
    pub variable: V,
    pub first: bool,
    pub next: Literal,
}

/// Boolean functions of variables `V`. Functions of the same structure are the same literal.
pub struct Formula<V> {
    nodes: IndexSet<Node<V>, FxBuildHasher>,
}

impl<V: Copy + Eq + Hash> Formula<V> {
    pub fn new() -> Self {
        Self {
            nodes: [Node::False].into_iter().collect(),
        }
    }

    fn literal(&mut self, node: Node<V>) -> Literal {
        2 * self.nodes.insert_full(node).0 as Literal
    }

    pub fn variable(&mut self, variable: V) -> Literal {
        self.literal(Node::Variable(variable))
    }

    pub fn and(&mut self, x: Literal, y: Literal) -> Literal {
        match (x.min(y), x.max(y)) {
            (0, _) => 0,
            (1, other) => other,
            _ if x == y => x,
            _ if x == y ^ 1 => 0,
            (x, y) => self.literal(Node::And(x, y)),
        }
    }

    pub fn select(&mut self, condition: Literal, then: Literal, otherwise: Literal) -> Literal {
        if then == otherwise {
            return then;
        }
        let (x, y) = (
            self.and(condition, then),
            self.and(condition ^ 1, otherwise),
        );
        self.and(x ^ 1, y ^ 1) ^ 1
    }

    /// Whether two words differ in any bit.
    pub fn differ(&mut self, x: &[Literal], y: &[Literal]) -> Literal {
        let same = x.iter().zip(y).fold(1, |same, (&x, &y)| {
            let (more, less) = (self.and(x, y ^ 1), self.and(x ^ 1, y));
            let equal = self.and(more ^ 1, less ^ 1);
            self.and(same, equal)
        });
        same ^ 1
    }

    /// The values of any literal in 64 trials, given those of each variable.
    pub fn evaluate(&self, trials: &FxHashMap<V, u64>) -> impl Fn(Literal) -> u64 + use<V> {
        let read = |values: &[u64], literal: Literal| {
            values[literal as usize / 2] ^ u64::from(literal & 1).wrapping_neg()
        };
        let mut values = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            values.push(match *node {
                Node::False => 0,
                Node::Variable(variable) => trials.get(&variable).copied().unwrap_or(0),
                Node::And(x, y) => read(&values, x) & read(&values, y),
            });
        }
        move |literal| read(&values, literal)
    }

    /// The nodes that `roots` depend on, in order.
    fn cone(&self, roots: impl IntoIterator<Item = Literal>) -> Vec<(usize, Node<V>)> {
        let mut needed = vec![false; self.nodes.len()];
        for root in roots {
            needed[root as usize / 2] = true;
        }
        let mut cone = vec![];
        for (id, &node) in self.nodes.iter().enumerate().rev() {
            if needed[id] {
                if let Node::And(x, y) = node {
                    needed[x as usize / 2] = true;
                    needed[y as usize / 2] = true;
                }
                cone.push((id, node));
            }
        }
        cone.reverse();
        cone
    }

    /// The variables that `goal` depends on.
    pub fn support(&self, goal: Literal) -> Vec<V> {
        let variable = |(_, node)| match node {
            Node::Variable(variable) => Some(variable),
            _ => None,
        };
        self.cone([goal]).into_iter().filter_map(variable).collect()
    }

    /// `goal` as a binary AIGER file, and the variable of each of its inputs.
    pub fn to_aiger(&self, goal: Literal, latches: &[Latch<V>]) -> (Vec<u8>, Vec<V>) {
        let id_of = |latch: &Latch<V>| {
            let id = self.nodes.get_index_of(&Node::Variable(latch.variable));
            id.expect("a latch is a variable of the formula")
        };
        let firsts: FxHashMap<_, _> = latches.iter().map(|it| (id_of(it), it.first)).collect();
        let (mut inputs, mut gates) = (Vec::new(), Vec::new());
        for (id, node) in self.cone(latches.iter().map(|latch| latch.next).chain([goal])) {
            match node {
                Node::Variable(variable) if !firsts.contains_key(&id) => {
                    inputs.push((id, variable))
                }
                Node::And(x, y) => gates.push((id, [x, y])),
                _ => {}
            }
        }
        inputs.reverse();
        let mut literals = vec![0; self.nodes.len()];
        let order = inputs
            .iter()
            .map(|input| input.0)
            .chain(latches.iter().map(id_of))
            .chain(gates.iter().map(|gate| gate.0));
        // The file's latches start at 0, so one that starts at 1 is stored inverted.
        for (id, number) in order.zip(1..) {
            literals[id] = 2 * number + Literal::from(firsts.get(&id) == Some(&true));
        }
        let renumbered = |literal: Literal| literals[literal as usize / 2] ^ (literal & 1);
        let counts = [inputs.len(), latches.len(), gates.len()];
        let [input_count, latch_count, gate_count] = counts;
        let nexts = latches
            .iter()
            .map(|latch| renumbered(latch.next) ^ Literal::from(latch.first));
        let header = format!(
            "aig {} {input_count} {latch_count} 1 {gate_count}\n{}\n",
            counts.iter().sum::<usize>(),
            nexts.chain([renumbered(goal)]).join("\n")
        );
        let mut file = header.into_bytes();
        for (id, operands) in gates {
            let [x, y] = operands.map(renumbered);
            for mut step in [literals[id] - x.max(y), x.abs_diff(y)] {
                while step >= 0x80 {
                    file.push(step as u8 | 0x80);
                    step >>= 7;
                }
                file.push(step as u8);
            }
        }
        (file, inputs.into_iter().map(|input| input.1).collect())
    }
}
