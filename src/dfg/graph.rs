//! The graph and its builder.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Index;

use itertools::Itertools;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Expand, Op, State, Table, Width, mask};

/// Ids are dense and in topological order, so `id.index()` can index a side table.
pub type NodeId = NodeIndex;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub width: Width,
    pub operands: SmallVec<[NodeId; 3]>,
}

impl Node {
    pub fn constant(&self) -> Option<u64> {
        match self.op {
            Op::Const(value) => Some(value),
            _ => None,
        }
    }

    /// The operands' entries in a table that has one for each node.
    pub(crate) fn operands_in<T: Clone>(&self, table: &[T]) -> impl Iterator<Item = T> {
        self.operands.iter().map(|id| table[id.index()].clone())
    }
}

/// An expression with shared subexpressions. Nodes are in depth-first order from the root, which
/// is last, so graphs of the same structure are equal. Names are no part of equality.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Edges run from an operand to its user.
    dag: DiGraph<Node, ()>,
    names: FxHashMap<NodeId, String>,
}

impl Graph {
    pub fn root(&self) -> NodeId {
        NodeId::new(self.node_count() - 1)
    }

    pub fn node_count(&self) -> usize {
        self.dag.node_count()
    }

    /// Every node, operands before their users.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> + Clone {
        self.dag.node_indices().map(|id| (id, &self.dag[id]))
    }

    /// The nodes that read `id`, once for each use.
    pub fn users(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.dag.neighbors_directed(id, Direction::Outgoing)
    }

    /// Whether `id` is an inner link of a chain: its one user has the same [`Op::chain`].
    pub(crate) fn continues_chain(&self, id: NodeId) -> bool {
        let chain = self[id].op.chain();
        let continues = |user: NodeId| self[user].op.chain() == chain;
        chain.is_some() && self.users(id).exactly_one().is_ok_and(continues)
    }

    /// The operands of `head` from left to right, with each that `is_link` replaced by its own
    /// operands. Each comes with whether it is subtracted.
    pub(crate) fn terms(
        &self,
        head: &Node,
        is_link: impl Fn(NodeId) -> bool,
    ) -> SmallVec<[(NodeId, bool); 4]> {
        let (mut terms, mut pending) = (SmallVec::new(), SmallVec::<[_; 8]>::new());
        let mut link = Some((head, false));
        while let Some((node, negated)) = link.take() {
            for (position, &operand) in node.operands.iter().enumerate().rev() {
                let negates = matches!((node.op, position), (Op::Neg, 0) | (Op::Sub, 1));
                pending.push((operand, negated ^ negates));
            }
            while link.is_none()
                && let Some((id, negated)) = pending.pop()
            {
                if is_link(id) {
                    link = Some((&self[id], negated));
                } else {
                    terms.push((id, negated));
                }
            }
        }
        terms
    }

    /// The name that the user gave to a value.
    pub fn name(&self, id: NodeId) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    /// The width of the result.
    pub fn width(&self) -> Width {
        self[self.root()].width
    }

    /// The width of a node's first operand, or its own if it has none.
    pub(crate) fn operand_width(&self, node: &Node) -> Width {
        node.operands
            .first()
            .map_or(node.width, |&first| self[first].width)
    }

    /// The value of a node's operand at `position`, if it has one and that is a constant.
    pub(crate) fn constant_operand(&self, node: &Node, position: usize) -> Option<u64> {
        self[*node.operands.get(position)?].constant()
    }

    /// The highest input that is read, counted from 1: a graph that reads only `c` has three.
    pub fn input_count(&self) -> usize {
        let count = |(_, node): (_, &Node)| match node.op {
            Op::Input(index) | Op::Gather(index) => usize::from(index) + 1,
            _ => 0,
        };
        self.nodes().map(count).max().unwrap_or(0)
    }

    /// The sources of an instruction that computes this. An immediate counts, and only an
    /// instruction with state can have none.
    pub(crate) fn source_count(&self, immediate: bool) -> usize {
        let least = if immediate {
            2
        } else {
            usize::from(!self.has_state())
        };
        self.input_count().max(least)
    }

    /// Whether the result depends on an input, in this lane or another.
    pub(crate) fn reads_input(&self, input: usize) -> bool {
        self.nodes().any(|(_, node)| match node.op {
            Op::Input(index) | Op::Gather(index) => usize::from(index) == input,
            _ => false,
        })
    }

    /// The chain of writes from the root, and then the result or `Nothing`.
    fn writes(&self) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(self.root()), |&id| {
            matches!(self[id].op, Op::Write(_)).then(|| self[id].operands[1])
        })
    }

    /// The value for the destination register, if the instruction writes one.
    pub fn result(&self) -> Option<NodeId> {
        self.writes()
            .last()
            .filter(|&id| self[id].op != Op::Nothing)
    }

    /// Each register that it writes, with its new value.
    pub fn updates(&self) -> impl Iterator<Item = (State, NodeId)> {
        self.writes().filter_map(|id| match self[id].op {
            Op::Write(state) => Some((state, self[id].operands[0])),
            _ => None,
        })
    }

    /// The result, without a register, and then the updates.
    pub fn outputs(&self) -> impl Iterator<Item = (Option<State>, NodeId)> {
        let updates = self.updates().map(|(state, id)| (Some(state), id));
        self.result()
            .map(|id| (None, id))
            .into_iter()
            .chain(updates)
    }

    /// The registers that it reads or writes, in the order of their names.
    pub fn states(&self) -> Vec<State> {
        let state = |(_, node): (_, &Node)| match node.op {
            Op::State(state) | Op::Write(state) => Some(state),
            _ => None,
        };
        self.nodes().filter_map(state).sorted().dedup().collect()
    }

    pub fn has_state(&self) -> bool {
        self.nodes()
            .any(|(_, node)| matches!(node.op, Op::State(_) | Op::Write(_)))
    }

    /// The tables that it reads.
    pub fn tables(&self) -> Vec<Table> {
        let table = |(_, node): (_, &Node)| match node.op {
            Op::Lookup(table) => Some(table),
            _ => None,
        };
        self.nodes().filter_map(table).unique().collect()
    }

    pub fn is_sum(&self) -> bool {
        self[self.root()].op == Op::Sum
    }

    /// Whether a lane's result depends on more than that lane's inputs.
    pub fn crosses_lanes(&self) -> bool {
        self.nodes()
            .any(|(_, node)| matches!(node.op, Op::Lane | Op::Gather(_) | Op::Sum))
    }

    /// The graph as it runs on registers of `width` bits: inputs are cut from whole registers, and
    /// the result is zero-extended or cut to one.
    pub fn on_registers(&self, width: Width) -> Graph {
        let mut builder = Builder::new();
        let root = builder.import(self, |builder, node| {
            let register =
                matches!(node.op, Op::Input(_)).then(|| builder.add(node.op, width, &[]))?;
            Some(builder.resize(register, node.width, false))
        });
        let root = builder.resize(root, width, false);
        builder.finish(root)
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.dag[id]
    }
}

impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        self.nodes().eq(other.nodes())
    }
}

impl Eq for Graph {}

impl Hash for Graph {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nodes().for_each(|(_, node)| node.hash(state));
    }
}

/// Makes graphs. Equal nodes are made once; nothing else is simplified unless a method says so.
#[derive(Default)]
pub struct Builder {
    nodes: indexmap::IndexSet<Node, rustc_hash::FxBuildHasher>,
    names: FxHashMap<NodeId, String>,
}

impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Adds a node, whose widths must suit its operator.
    pub fn add(&mut self, op: Op, width: Width, operands: &[NodeId]) -> NodeId {
        debug_assert!(
            self.is_well_typed(op, width, operands),
            "{op:?}:{width} is ill-typed"
        );
        let node = Node {
            op,
            width,
            operands: operands.into(),
        };
        NodeId::new(self.nodes.insert_full(node).0)
    }

    /// Like [`Self::add`], but an operator on constants gives a constant.
    pub fn folded(&mut self, op: Op, width: Width, operands: &[NodeId]) -> NodeId {
        let value = |at| operands.get(at).map_or(Some(0), |&id| self[id].constant());
        match (operands, [0, 1, 2].map(value)) {
            (&[first, ..], [Some(x), Some(y), Some(z)]) if !matches!(op, Op::Write(_)) => {
                self.constant(op.apply(width, self[first].width, [x, y, z]), width)
            }
            _ => self.add(op, width, operands),
        }
    }

    pub fn is_well_typed(&self, op: Op, width: Width, operands: &[NodeId]) -> bool {
        let widths: SmallVec<[Width; 3]> = operands.iter().map(|&id| self[id].width).collect();
        (1..=64).contains(&width)
            && widths.len() == op.arity()
            && match op {
                Op::Const(value) => value <= mask(width),
                Op::Lane | Op::Gather(_) | Op::Nothing => width == 32,
                Op::Lookup(table) => width == table.width(),
                Op::State(state) => width == state.width(),
                Op::Write(state) => widths[..] == [state.width(), width],
                Op::Sum => width == 32 && widths[0] == 32,
                Op::ZExt | Op::SExt => widths[0] < width,
                Op::Trunc => widths[0] > width,
                Op::Select => widths[..] == [1, width, width],
                Op::BSwap => widths[0] == width && width.is_multiple_of(8),
                _ if op.is_comparison() => width == 1 && widths[0] == widths[1],
                _ => widths.iter().all(|&operand| operand == width),
            }
    }

    pub fn input(&mut self, index: u8, width: Width) -> NodeId {
        self.add(Op::Input(index), width, &[])
    }

    pub fn state(&mut self, state: State) -> NodeId {
        self.add(Op::State(state), state.width(), &[])
    }

    /// A constant index gives a constant.
    pub fn lookup(&mut self, table: Table, index: NodeId) -> NodeId {
        self.folded(Op::Lookup(table), table.width(), &[index])
    }

    /// The root of an instruction that gives these registers new values. One that would keep its
    /// value is left out.
    pub fn with_updates(
        &mut self,
        result: Option<NodeId>,
        updates: impl IntoIterator<Item = (State, NodeId)>,
    ) -> NodeId {
        let mut root = result.unwrap_or_else(|| self.add(Op::Nothing, 32, &[]));
        for (state, value) in updates.into_iter().sorted().rev() {
            if self[value].op != Op::State(state) {
                root = self.add(Op::Write(state), self[root].width, &[value, root]);
            }
        }
        root
    }

    /// The low `width` bits of `value`.
    pub fn constant(&mut self, value: u64, width: Width) -> NodeId {
        self.add(Op::Const(value & mask(width)), width, &[])
    }

    pub fn unary(&mut self, op: Op, x: NodeId) -> NodeId {
        self.add(op, self[x].width, &[x])
    }

    pub fn binary(&mut self, op: Op, x: NodeId, y: NodeId) -> NodeId {
        let width = if op.is_comparison() { 1 } else { self[x].width };
        self.add(op, width, &[x, y])
    }

    /// A binary operator whose second operand is a constant.
    pub fn with_constant(&mut self, op: Op, x: NodeId, y: u64) -> NodeId {
        let y = self.constant(y, self[x].width);
        self.binary(op, x, y)
    }

    pub fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        self.add(Op::Select, self[then].width, &[condition, then, otherwise])
    }

    /// Extends or cuts `x` to `width`. A constant stays a constant.
    pub fn resize(&mut self, x: NodeId, width: Width, signed: bool) -> NodeId {
        let from = self[x].width;
        let op = match width.cmp(&from) {
            Ordering::Equal => return x,
            Ordering::Less => Op::Trunc,
            Ordering::Greater if signed => Op::SExt,
            Ordering::Greater => Op::ZExt,
        };
        self.folded(op, width, &[x])
    }

    /// One bit: whether `x` is not zero.
    pub(crate) fn truth(&mut self, x: NodeId) -> NodeId {
        match &self[x] {
            node if node.width == 1 => x,
            node if node.op == Op::ZExt && self[node.operands[0]].width == 1 => node.operands[0],
            _ => self.with_constant(Op::Ne, x, 0),
        }
    }

    /// Names a value. The first name stays.
    pub(crate) fn set_name(&mut self, id: NodeId, name: &str) {
        self.names.entry(id).or_insert_with(|| name.to_owned());
    }

    /// Copies `graph` in and gives its root. `replace` sees each node, with its operands already
    /// copied, and may give another value for it.
    pub(crate) fn import(
        &mut self,
        graph: &Graph,
        mut replace: impl FnMut(&mut Self, &Node) -> Option<NodeId>,
    ) -> NodeId {
        let mut copies: Vec<NodeId> = Vec::with_capacity(graph.node_count());
        for (id, node) in graph.nodes() {
            let operands = node.operands_in(&copies).collect();
            let node = Node { operands, ..*node };
            let copy = replace(self, &node)
                .unwrap_or_else(|| self.add(node.op, node.width, &node.operands));
            graph.name(id).inspect(|name| self.set_name(copy, name));
            copies.push(copy);
        }
        copies[graph.root().index()]
    }

    /// The graph of `root` and all that it reads.
    pub fn finish(&self, root: NodeId) -> Graph {
        let mut graph = Graph {
            dag: DiGraph::new(),
            names: FxHashMap::default(),
        };
        let mut placed = FxHashMap::<NodeId, NodeId>::default();
        // No recursion: a chain can be thousands of nodes deep.
        let mut path = vec![root];
        while let Some(&id) = path.last() {
            let node = &self[id];
            let is_missing = |operand: &&NodeId| !placed.contains_key(*operand);
            if let Some(&next) = node.operands.iter().find(is_missing) {
                path.push(next);
                continue;
            }
            let operands: SmallVec<_> = node.operands.iter().map(|id| placed[id]).collect();
            let copy = graph.dag.add_node(Node {
                operands: operands.clone(),
                ..*node
            });
            for operand in operands {
                graph.dag.add_edge(operand, copy, ());
            }
            graph
                .names
                .extend(self.names.get(&id).map(|name| (copy, name.clone())));
            placed.insert(id, copy);
            path.pop();
        }
        graph
    }
}

impl Expand for Builder {
    type Value = NodeId;

    fn width_of(&self, &x: &NodeId) -> Width {
        self[x].width
    }

    fn constant_like(&mut self, &like: &NodeId, value: u64) -> NodeId {
        self.constant(value, self[like].width)
    }

    fn apply(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let from = self[operands[0]].width;
        self.folded(op, if op.is_comparison() { 1 } else { from }, operands)
    }
}

impl Index<NodeId> for Builder {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}
