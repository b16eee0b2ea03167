//! Finds the cells that do the same to each packed element, each lane or each pair of a tree's
//! level. Such copies are written once, as an array in a generate loop.

use itertools::Itertools;

use super::circuit::Circuit;
use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::{Cell, Table};

#[derive(Default)]
pub(crate) struct Arrays {
    /// For each net, the one of its copies that is built first.
    pub leader: Vec<NetId>,
    /// For each leader, its copies in the order of the loop.
    copies: Vec<Vec<NetId>>,
    /// The index of each net in its array, if it is in one.
    element: Vec<Option<usize>>,
}

impl Arrays {
    /// The copies of `id`, which is among them.
    pub fn copies(&self, id: NetId) -> &[NetId] {
        &self.copies[self.leader[id]]
    }

    pub fn find(circuit: &Circuit) -> Self {
        let ids = 0..circuit.nets.len();
        let mut depths = Vec::new();
        for net in circuit.nets {
            depths.push(net.sources().map(|id| depths[id] + 1).max().unwrap_or(0));
        }
        let mut arrays = Self {
            leader: ids.clone().collect(),
            copies: ids.clone().map(|id| vec![id]).collect(),
            element: vec![None; ids.len()],
        };
        let lane = |id: NetId| match circuit.nets[id].cell {
            Cell::FromLane(lane) | Cell::Enabled(lane) => Some(lane),
            _ => None,
        };
        let source = |&id: &NetId| (&circuit.nets[id].operands, circuit.stage(id));
        let from_lanes = ids.clone().filter(|&id| lane(id).is_some());
        for group in from_lanes.into_group_map_by(source).values() {
            for &id in group {
                (arrays.leader[id], arrays.element[id]) = (group[0], lane(id));
            }
        }
        let cells = ids.filter(|&id| depths[id] > 0 && lane(id).is_none());
        for (_, level) in cells.into_group_map_by(|&id| depths[id]).iter().sorted() {
            let alike = level.iter().copied().into_group_map_by(|&id| {
                let (net, users) = (&circuit.nets[id], circuit.users[id]);
                let name = circuit.label(id).map(|label| &label.name);
                let shape = arrays.shape(circuit, id);
                (&net.cell, net.width, circuit.stage(id), users, name, shape)
            });
            for group in alike.into_values() {
                arrays.join(circuit, group);
            }
        }
        arrays
    }

    /// Where a loop that reads this bit stands: at an element of an array, or at a bit of a wire.
    fn position(&self, circuit: &Circuit, net: NetId, index: usize) -> (usize, usize) {
        match self.element[net] {
            // A division's bits are in two wires.
            None if !matches!(
                circuit.nets[net].cell,
                Cell::Divide | Cell::Table(Table::DivideBy(_))
            ) =>
            {
                (index, 0)
            }
            element => (element.unwrap_or(0), index),
        }
    }

    /// The operands of `id`, without what changes from copy to copy.
    fn shape(&self, circuit: &Circuit, id: NetId) -> Vec<Bits> {
        let bit = |net, index| Bit::new(self.leader[net], self.position(circuit, net, index).1);
        let operands = circuit.nets[id].operands.iter();
        operands.map(|operand| operand.mapped(bit)).collect()
    }

    /// Makes cells of one shape an array, if they step evenly through all that they read.
    fn join(&mut self, circuit: &Circuit, mut group: Vec<NetId>) {
        let positions = |&id: &NetId| {
            let place = |(net, index)| (self.leader[net], self.position(circuit, net, index).0);
            let sources = circuit.nets[id].bits().filter_map(Bit::source);
            sources.map(place).collect_vec()
        };
        let leader = group[0];
        group.sort_by_cached_key(positions);
        let pairs = group.iter().map(positions).tuple_windows();
        let steps = pairs.flat_map(|(this, next)| std::iter::zip(this, next));
        let steps = steps.map(|((source, this), (_, next))| (source, next.checked_sub(this)));
        let steps = steps.unique().collect_vec();
        let is_even = steps.iter().all(|(_, step)| step.is_some())
            && steps.iter().map(|(source, _)| source).all_unique();
        // Elsewhere, two cells that look alike are most often a coincidence.
        let mut users = circuit.instructions(circuit.users[leader]);
        let repeats = users.all(|each| each.element.is_some())
            || steps.iter().any(|&(id, _)| self.element[id].is_some());
        if is_even && group.len() >= if repeats { 2 } else { 3 } {
            for (element, &id) in group.iter().enumerate() {
                (self.leader[id], self.element[id]) = (leader, Some(element));
            }
            self.copies[leader] = group;
        }
    }
}
