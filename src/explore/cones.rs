//! Every cone of a root: a subgraph with one output and few inputs.
//!
//! No inner value of a cone has a user outside it, which also makes it convex. The search decides
//! the values at the cone's edge from the latest to the earliest, so it meets each cone once. It
//! gives up on an edge from which too many disjoint paths lead to values that can only be inputs.

use smallvec::SmallVec;

use super::dataflow::{Dataflow, NodeIndex, NodeKind};
use super::limits::{Cap, Caps, Limits, MAX_CONE_OPERATORS, MAX_STEPS};

type Edge = SmallVec<[NodeIndex; 12]>;

pub(crate) struct ConeSearch<'a> {
    flow: &'a Dataflow<'a>,
    limits: Limits,
    max_delay: f64,
    root: NodeIndex,
    /// The root first, and each operator before its operands.
    cone: Vec<NodeIndex>,
    /// For the operators in the cone, the longest path from the root in operators and in delay.
    reach: Vec<Option<(u32, f64)>>,
    /// Marks the nodes on the disjoint paths; a new count clears all marks.
    marks: Vec<u32>,
    mark: u32,
    steps: usize,
    pub caps: Caps,
}

impl<'a> ConeSearch<'a> {
    pub fn new(flow: &'a Dataflow<'a>, limits: Limits, max_delay: f64) -> Self {
        let count = flow.nodes.len();
        ConeSearch {
            flow,
            limits,
            max_delay,
            root: 0,
            cone: Vec::new(),
            reach: vec![None; count],
            marks: vec![0; count],
            mark: 0,
            steps: 0,
            caps: Caps::new(),
        }
    }

    /// Visits the operators of each cone, root first, in falling order. Constants count as wired in.
    pub fn run(&mut self, root: NodeIndex, visit: &mut impl FnMut(&[NodeIndex])) {
        if self.flow[root].fits_register {
            (self.root, self.steps) = (root, 0);
            self.take(root, (0, self.flow[root].delay), Edge::new(), 0, visit);
        }
    }

    /// Adds `node` to the cone. Of the edge, `decided` values are inputs, and `open` are not decided.
    fn take(
        &mut self,
        node: NodeIndex,
        reach: (u32, f64),
        mut open: Edge,
        mut decided: usize,
        visit: &mut impl FnMut(&[NodeIndex]),
    ) {
        let flow = self.flow;
        self.cone.push(node);
        self.reach[node as usize] = Some(reach);
        self.steps += 1;
        for &operand in &flow[node].operands {
            if !matches!(flow[operand].kind, NodeKind::Constant(_))
                && let Err(place) = open.binary_search(&operand)
            {
                open.insert(place, operand);
            }
        }
        let room = self.limits.max_inputs - decided;
        if open.len() <= room && open.iter().all(|&input| flow[input].fits_register) {
            visit(&self.cone);
        }
        if open.len() <= room || !self.needs_more_inputs(&open, room) {
            while let Some(next) = open.pop() {
                if let Some(reach) = self.may_take(next) {
                    self.take(next, reach, open.clone(), decided, visit);
                }
                decided += 1;
                if decided > self.limits.max_inputs || !flow[next].fits_register {
                    break;
                }
            }
        }
        self.reach[node as usize] = None;
        self.cone.pop();
    }

    fn is_only_an_input(&self, node: NodeIndex) -> bool {
        self.flow[node].post_dominator > self.root
    }

    fn may_take(&mut self, node: NodeIndex) -> Option<(u32, f64)> {
        if self.is_only_an_input(node) {
            return None;
        }
        let (mut depth, mut delay) = (0, 0.0f64);
        for &user in &self.flow[node].users {
            let above = self.reach[user as usize]?;
            depth = depth.max(above.0 + 1);
            delay = delay.max(above.1 + self.flow[node].delay);
        }
        if self.is_too_deep(depth, delay) {
            return None;
        }
        if self.cone.len() == MAX_CONE_OPERATORS || self.steps >= MAX_STEPS {
            self.caps.insert(if self.steps >= MAX_STEPS {
                Cap::Steps
            } else {
                Cap::Operators
            });
            return None;
        }
        Some((depth, delay))
    }

    fn is_too_deep(&self, depth: u32, delay: f64) -> bool {
        self.limits
            .max_depth
            .map_or(delay > self.max_delay, |most| depth > most)
    }

    /// Each path from the edge to a value that cannot be taken has an input on it.
    fn needs_more_inputs(&mut self, open: &[NodeIndex], room: usize) -> bool {
        self.mark += 1;
        open.iter()
            .for_each(|&node| self.marks[node as usize] = self.mark);
        let mut paths = open
            .iter()
            .filter(|&&node| self.is_only_an_input(node))
            .count();
        for &node in open {
            if paths > room {
                break;
            }
            if !self.is_only_an_input(node) && self.finds_path(node, 1, 0.0) {
                paths += 1;
            }
        }
        paths > room
    }

    fn finds_path(&mut self, node: NodeIndex, depth: u32, delay: f64) -> bool {
        let flow = self.flow;
        if self.is_only_an_input(node)
            || self.is_too_deep(depth, delay)
            || depth as usize > MAX_CONE_OPERATORS
        {
            return true;
        }
        // The nearest end first, so that a long path is walked only where there is no short one.
        for ends_here in [true, false] {
            for &operand in &flow[node].operands {
                let is_free = self.marks[operand as usize] != self.mark
                    && !matches!(flow[operand].kind, NodeKind::Constant(_));
                if is_free && self.is_only_an_input(operand) == ends_here {
                    self.marks[operand as usize] = self.mark;
                    if self.finds_path(operand, depth + 1, delay + flow[operand].delay) {
                        return true;
                    }
                }
            }
        }
        false
    }
}
