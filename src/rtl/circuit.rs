//! The datapath that is being written, and questions about it.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::arrays::Arrays;
use crate::datapath::Hardware;
use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::{Cell, Instructions, Label, Net, Output, Scope, Table};
use crate::dfg;
use crate::extension::{Instruction, Unit};

pub(crate) struct Circuit<'a> {
    pub core_names: &'a BTreeSet<String>,
    pub stem: &'a str,
    pub unit: &'a Unit,
    pub hardware: &'a Hardware,
    pub nets: &'a [Net],
    pub latency: u32,
    pub stalls: bool,
    pub users: Vec<Instructions>,
    pub readers: Vec<Vec<NetId>>,
    /// The labels, by their lowest bits.
    pub labels: FxHashMap<Bit, Vec<&'a Label>>,
    pub arrays: Arrays,
    pub inline_pieces: Vec<Option<usize>>,
    /// For the cells that get a wire.
    pub names: FxHashMap<NetId, String>,
}

impl<'a> Circuit<'a> {
    pub fn new(
        core_names: &'a BTreeSet<String>,
        stem: &'a str,
        unit: &'a Unit,
        hardware: &'a Hardware,
    ) -> Self {
        let netlist = &hardware.netlist;
        let labels = netlist.labels.iter();
        let labels = labels.filter_map(|label| Some((*label.bits.first()?, label)));
        let mut circuit = Self {
            core_names,
            stem,
            unit,
            hardware,
            nets: &netlist.nets,
            latency: hardware.schedule.latency,
            stalls: hardware.schedule.stalls,
            users: netlist.users(),
            readers: netlist.readers(),
            labels: labels.into_group_map().into_iter().collect(),
            arrays: Arrays::default(),
            inline_pieces: Vec::new(),
            names: FxHashMap::default(),
        };
        circuit.arrays = Arrays::find(&circuit);
        for id in 0..circuit.nets.len() {
            circuit.inline_pieces.push(circuit.pieces_if_inline(id));
        }
        circuit.names = circuit.find_names();
        circuit
    }

    /// Copies have the name of their leader, which need not be the first of them.
    pub fn name(&self, id: NetId) -> &str {
        &self.names[&self.arrays.leader[id]]
    }

    pub fn nets_in(&self, scope: Scope) -> impl Iterator<Item = (NetId, &'a Net)> + Clone {
        let all = self.nets.iter().enumerate();
        all.filter(move |(_, net)| net.scope == scope)
    }

    /// The cells that begin a statement or an inline expression, in the order of writing.
    pub fn leaders(&self) -> impl Iterator<Item = NetId> {
        let leads = |&id: &NetId| {
            self.arrays.leader[id] == id
                && !matches!(self.nets[id].cell, Cell::FromLane(_) | Cell::Enabled(_))
                && !self.continues_division(id)
        };
        let leaders = (0..self.nets.len()).filter(leads);
        leaders.sorted_by_key(|&id| self.stage(id))
    }

    /// `first`, and the steps of a long division that go on from it.
    pub fn steps(&self, first: NetId) -> impl Iterator<Item = NetId> {
        (first..).take_while(move |&id| id == first || self.continues_division(id))
    }

    /// Whether `id` is a step of long division that shares a loop with the net before it.
    fn continues_division(&self, id: NetId) -> bool {
        let Some(&Cell::Table(Table::DivideBy(divisor))) = self.nets.get(id).map(|net| &net.cell)
        else {
            return false;
        };
        let (kept, digit) = Table::step_bits(divisor);
        let follows = |(&last, &next): (&NetId, &NetId)| {
            let (index, remainder) = (&self.nets[next].operands[0], Bits::of_net(last, kept));
            let readers = self.readers[last].iter().filter(|&&reader| reader != next);
            let read = readers.flat_map(|&reader| self.nets[reader].bits());
            let results = self.hardware.netlist.result_bits();
            let [this, other] = [last, next].map(|id| (&self.nets[id].cell, self.stage(id)));
            let is_step = |net: NetId| self.nets[net].cell == *this.0;
            (last + 1, this, &remainder[..]) == (next, other, &index[digit..])
                && !read.chain(results).any(|bit| remainder.contains(&bit.plain()))
                // The bits of the dividend must not come from this loop.
                && index.unsigned(digit).nets().all(|net| !(net..next).all(is_step))
        };
        let [last, next] = [id - 1, id].map(|id| self.arrays.copies(id));
        last.len() == next.len() && last.iter().zip(next).all(follows)
    }

    pub fn instructions(&self, set: Instructions) -> impl Iterator<Item = &'a Instruction> {
        let all = self.unit.instructions.iter().enumerate();
        all.filter_map(move |(index, each)| (set >> index & 1 == 1).then_some(each))
    }

    /// Whether these instructions, in this scope, only add up their lanes.
    pub fn sums_lanes(&self, set: Instructions, scope: Scope) -> bool {
        scope == Scope::Once && self.instructions(set).all(|each| each.graph.is_sum())
    }

    /// Whether `id` is an arithmetic operator with an operand that `op` selects.
    pub fn selects_operands(&self, id: NetId) -> bool {
        use Cell::{Add, Divide, Funnel, Less, Multiply};
        let net = &self.nets[id];
        matches!(
            net.cell,
            Add | Multiply { .. } | Less { .. } | Funnel | Divide
        ) && self.hardware.netlist.is_shared(net)
    }

    pub fn stage(&self, net: NetId) -> u32 {
        self.hardware.schedule.stages[net]
    }

    pub fn state_stage(&self) -> u32 {
        self.hardware.schedule.state_stage
    }

    pub fn stage_of(&self, output: &Output) -> u32 {
        self.hardware.schedule.stage_of(output, self.latency)
    }

    /// Equal tables are one module, named after the first.
    pub fn rom_module(&self, table: dfg::Table) -> String {
        let mut tables = self
            .unit
            .instructions
            .iter()
            .flat_map(|it| it.graph.tables());
        let first = tables.find(|&other| other == table).unwrap_or(table);
        format!("{}_table_{}", self.stem, first.name())
    }

    pub fn ready_stage(&self, net: NetId) -> u32 {
        self.stage(net) + self.nets[net].cycles()
    }

    /// The cycle in which a divider loads, and the last in which it runs.
    pub fn timing(&self, divider: NetId) -> (u32, u32) {
        (self.stage(divider), self.ready_stage(divider) - 1)
    }

    /// The different timings of the dividers.
    pub fn timings(&self) -> Vec<(u32, u32)> {
        let dividers = self.nets.iter().positions(|net| net.cell == Cell::Divide);
        let all = dividers.map(|id| self.timing(id));
        all.sorted().dedup().collect()
    }
}

impl Output {
    /// The datapath's port for it.
    pub(super) fn port(&self) -> String {
        self.state
            .map_or_else(|| "result".to_owned(), |state| super::state_ports(state).1)
    }
}
