//! The shape of a function's control flow: order, dominators, loops and likely frequencies.

use std::ops::Range;

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};

use super::ir::Function;

/// How often a loop is taken to repeat.
const TRIP_COUNT: f32 = 8.0;

/// Block 0 is the entry. The tables are by block, and mean nothing for an unreachable one.
#[derive(Default)]
pub struct Cfg {
    /// The reachable blocks, each after its dominators.
    pub order: Vec<usize>,
    pub(crate) predecessors: Vec<Vec<usize>>,
    pub(crate) dominator: Vec<usize>,
    /// The header of the innermost loop around a block; a header is in its own loop.
    pub header: Vec<Option<usize>>,
    /// How many loops are around a block.
    pub depth: Vec<u32>,
    /// Executions for each call of the function, guessed from the shape alone.
    pub(crate) frequency: Vec<f32>,
    position: Vec<Option<usize>>,
    /// Numbers for the blocks that a block dominates, its own first.
    dominated: Vec<Range<usize>>,
}

impl Cfg {
    pub fn of(function: &Function) -> Cfg {
        let successors: Vec<_> = (0..function.blocks.len())
            .map(|block| function.successors(block))
            .collect();
        Cfg::new(&successors)
    }

    pub fn new(successors: &[Vec<usize>]) -> Cfg {
        let count = successors.len();
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: Vec<NodeIndex> = (0..count).map(|_| graph.add_node(())).collect();
        for (from, targets) in successors.iter().enumerate() {
            graph.extend_with_edges(targets.iter().map(|&to| (nodes[from], nodes[to])));
        }
        let Some(&entry) = nodes.first() else {
            return Cfg::default();
        };
        let mut order: Vec<usize> = DfsPostOrder::new(&graph, entry)
            .iter(&graph)
            .map(NodeIndex::index)
            .collect();
        order.reverse();
        let dominators = dominators::simple_fast(&graph, entry);
        let dominator = |&node| {
            dominators
                .immediate_dominator(node)
                .map_or(0, NodeIndex::index)
        };

        let mut cfg = Cfg {
            order,
            predecessors: vec![Vec::new(); count],
            dominator: nodes.iter().map(dominator).collect(),
            header: vec![None; count],
            depth: vec![0; count],
            frequency: vec![0.0; count],
            position: vec![None; count],
            dominated: vec![0..0; count],
        };
        for (position, &block) in cfg.order.iter().enumerate() {
            cfg.position[block] = Some(position);
            successors[block]
                .iter()
                .for_each(|&next| cfg.predecessors[next].push(block));
        }
        cfg.number_dominated();
        cfg.find_loops();
        cfg.guess_frequencies(successors);
        cfg
    }

    /// The place of a block in [`Cfg::order`], if it is reachable.
    pub fn position(&self, block: usize) -> Option<usize> {
        self.position[block]
    }

    pub(crate) fn dominates(&self, above: usize, block: usize) -> bool {
        self.dominated[above].contains(&self.dominated[block].start)
    }

    fn number_dominated(&mut self) {
        let mut sizes = vec![1; self.dominator.len()];
        for &block in self.order[1..].iter().rev() {
            sizes[self.dominator[block]] += sizes[block];
        }
        // Each range grows as the blocks under it take their shares.
        self.dominated[0] = 0..1;
        for &block in &self.order[1..] {
            let above = &mut self.dominated[self.dominator[block]];
            let start = above.end;
            above.end += sizes[block];
            self.dominated[block] = start..start + 1;
        }
    }

    fn find_loops(&mut self) {
        // Inner loops come later in the order, and claim their blocks first.
        let mut seen_by = vec![None; self.header.len()];
        for &header in self.order.iter().rev() {
            let entering = self.predecessors[header].iter().copied();
            let mut pending: Vec<usize> = entering
                .filter(|&from| self.dominates(header, from))
                .collect();
            while let Some(block) = pending.pop() {
                if seen_by[block].replace(header) != Some(header) {
                    self.header[block].get_or_insert(header);
                    self.depth[block] += 1;
                    if block != header {
                        pending.extend(&self.predecessors[block]);
                    }
                }
            }
        }
    }

    fn guess_frequencies(&mut self, successors: &[Vec<usize>]) {
        self.frequency[0] = 1.0;
        for &block in &self.order {
            if self.header[block] == Some(block) {
                self.frequency[block] *= TRIP_COUNT;
            }
            let (frequency, header) = (self.frequency[block], self.header[block]);
            let leaves = |next: usize| {
                header.filter(|_| self.header[next] != header && self.header[next] != Some(next))
            };
            let staying = successors[block]
                .iter()
                .filter(|&&next| leaves(next).is_none())
                .count();
            for &next in &successors[block] {
                let share = match leaves(next) {
                    Some(header) => frequency.min(self.frequency[header] / TRIP_COUNT),
                    None => frequency / staying as f32,
                };
                if self.position[next] > self.position[block] {
                    self.frequency[next] += share;
                }
            }
        }
    }
}
