//! The datapath that is being written, and questions about it.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::arrays::Arrays;
use crate::datapath::Hardware;
use crate::datapath::bits::{Bit, NetId};
use crate::datapath::netlist::{Cell, Instructions, Label, Net, Scope};
use crate::extension::{Instruction, Unit};

pub struct Circuit<'a> {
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
}

impl<'a> Circuit<'a> {
    pub fn new(
        core_names: &'a BTreeSet<String>,
        stem: &'a str,
        unit: &'a Unit,
        hardware: &'a Hardware,
    ) -> Self {
        let netlist = &hardware.netlist;
        let labels = netlist
            .labels
            .iter()
            .filter_map(|label| Some((*label.bits.first()?, label)));
        let mut circuit = Self {
            core_names,
            stem,
            unit,
            hardware,
            nets: &netlist.nets,
            latency: hardware.schedule.latency,
            stalls: netlist.stalls(),
            users: netlist.users(),
            readers: netlist.readers(),
            labels: labels.into_group_map().into_iter().collect(),
            arrays: Arrays::default(),
        };
        circuit.arrays = Arrays::find(&circuit);
        circuit
    }

    pub fn nets_in(&self, scope: Scope) -> impl Iterator<Item = (NetId, &'a Net)> + Clone {
        let all = self.nets.iter().enumerate();
        all.filter(move |(_, net)| net.scope == scope)
    }

    pub fn instructions(&self, set: Instructions) -> impl Iterator<Item = &'a Instruction> {
        let all = self.unit.instructions.iter().enumerate();
        all.filter_map(move |(index, each)| (set >> index & 1 == 1).then_some(each))
    }

    /// Whether these instructions, in this scope, only add up their lanes.
    pub fn sums_lanes(&self, set: Instructions, scope: Scope) -> bool {
        scope == Scope::Once && self.instructions(set).all(|each| each.graph.is_sum())
    }

    pub fn stage(&self, net: NetId) -> u32 {
        self.hardware.schedule.stages[net]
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
