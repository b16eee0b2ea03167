//! Cuts a netlist into stages that each meet the clock budget, where the fewest bits cross.

use itertools::Itertools;
use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};

use super::bits::Bit;
use super::cost::{CostModel, Fpga};
use super::mapping::{Arrival, Mapper};
use super::netlist::{Cell, Net, Netlist, Scope};

/// What a netlist is built for.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub cost: &'a CostModel,
    pub fpga: &'a Fpga,
    /// A stage's delay, as a share of the cost model's cycle.
    pub budget: f64,
    pub lanes: usize,
}

/// A stage for each net, and what the netlist then comes to.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub(crate) stages: Vec<u32>,
    pub latency: u32,
    /// The delay of each stage, as a share of the cost model's cycle.
    pub(crate) loads: Vec<f64>,
    /// The area in each lane.
    pub(crate) lane_area: f64,
    /// The area that is built once.
    pub(crate) single_area: f64,
}

impl Schedule {
    pub fn worst_load(&self) -> f64 {
        self.loads.iter().copied().fold(0.0, f64::max)
    }

    pub fn area(&self, lanes: usize) -> f64 {
        self.lane_area * lanes as f64 + self.single_area
    }
}

impl<'a> Target<'a> {
    fn mapper(&self, netlist: &Netlist) -> Mapper<'a> {
        Mapper::new(self.cost, self.fpga, netlist.instruction_count)
    }

    pub fn fits(&self, load: f64) -> bool {
        load <= self.budget + 1e-6
    }

    /// A test for the cells of `netlist` that overrun a stage all by themselves.
    pub fn too_slow(self, netlist: &Netlist) -> impl Fn(&Net) -> bool + use<'a> {
        let mapper = self.mapper(netlist);
        move |net| !self.fits(mapper.load(mapper.alone(net)))
    }

    /// Each cell in the earliest stage that has room for it: the least latency.
    pub fn earliest(&self, netlist: &Netlist) -> Schedule {
        let mut mapper = self.mapper(netlist);
        for net in &netlist.nets {
            let stages = net.sources().map(|source| mapper.nets[source].stage);
            let stage = stages.max().unwrap_or(0);
            let mut mapped = mapper.map(net, stage);
            if !self.fits(mapper.load(mapped.settled)) {
                mapped = mapper.map(net, stage + 1);
            }
            mapper.nets.push(mapped);
        }
        summarise(netlist, &mapper, 1)
    }

    /// The schedule of `latency` stages with the fewest register bits that was found. A stalling
    /// unit holds its operands, so there each value needs one register wherever the cuts are.
    pub fn spread(&self, netlist: &Netlist, earliest: &Schedule, latency: u32) -> Schedule {
        let schedule = |mut stages: Vec<u32>| {
            register_in_lanes(netlist, &mut stages, latency);
            let mut mapper = self.mapper(netlist);
            for (net, stage) in netlist.nets.iter().zip(stages) {
                mapper.nets.push(mapper.map(net, stage));
            }
            summarise(netlist, &mapper, latency)
        };
        let narrow = (!netlist.stalls())
            .then(|| schedule(self.narrowest_cuts(netlist, &earliest.stages, latency)));
        let narrow = narrow.filter(|narrow| self.fits(narrow.worst_load()));
        narrow.unwrap_or_else(|| schedule(earliest.stages.clone()))
    }

    /// From the last register to the first, a minimum cut between the cells that cannot be earlier
    /// and those that cannot be later.
    fn narrowest_cuts(&self, netlist: &Netlist, earliest: &[u32], latency: u32) -> Vec<u32> {
        let nets = &netlist.nets;
        let mapper = self.mapper(netlist);
        let delays = nets.iter().map(|net| mapper.alone(net)).collect_vec();
        let readers = Readers::new(netlist, self.lanes);
        // Lane 0 chooses last, or its own result would pass through two sets of registers.
        let is_last_choice = |id: usize| {
            netlist.lane_result.is_some()
                && nets[id].scope == Scope::Once
                && readers.is_result[id]
                && nets[id].cell.is_choice()
        };
        let mut stages = vec![latency - 1; nets.len()];
        for stage in (1..latency).rev() {
            let mut to_end = vec![Arrival::default(); nets.len()];
            let mut sides = vec![Side::After; nets.len()];
            for id in (0..nets.len()).rev().filter(|&id| stages[id] == stage) {
                let rests = readers.users[id].iter().map(|&user| to_end[user]);
                let rest = rests.fold(Arrival::default(), Arrival::max);
                to_end[id] = rest.after(delays[id]);
                sides[id] = match earliest[id] < stage && !is_last_choice(id) {
                    true if nets[id].cell.is_port() || !self.fits(mapper.load(to_end[id])) => {
                        Side::Before
                    }
                    true => Side::Either,
                    false => Side::After,
                };
            }
            readers.minimum_cut(&mut sides);
            for (stage, side) in stages.iter_mut().zip(sides) {
                *stage -= u32::from(side == Side::Before);
            }
        }
        stages
    }
}

fn summarise(netlist: &Netlist, mapper: &Mapper, least_latency: u32) -> Schedule {
    let ends = mapper.nets.iter().map(|mapped| mapped.stage + 1);
    let latency = ends.fold(least_latency, u32::max);
    let mut loads = vec![0.0f64; latency as usize];
    let mut stages = Vec::with_capacity(netlist.nets.len());
    for (net, mapped) in netlist.nets.iter().zip(&mapper.nets) {
        let stage = mapped.stage - net.cycles();
        loads[stage as usize] = loads[stage as usize].max(mapper.load(mapped.settled));
        stages.push(stage);
    }
    let (lane_area, single_area) = mapper.area(netlist);
    Schedule {
        stages,
        latency,
        loads,
        lane_area,
        single_area,
    }
}

/// Moves each read of a lane to where it is used, so that its registers are the lane's own.
fn register_in_lanes(netlist: &Netlist, stages: &mut [u32], latency: u32) {
    let mut first_use = vec![latency - 1; stages.len()];
    for (id, net) in netlist.nets.iter().enumerate().rev() {
        if matches!(net.cell, Cell::FromLane(_)) {
            stages[id] = first_use[id];
        }
        net.sources()
            .for_each(|source| first_use[source] = first_use[source].min(stages[id]));
    }
}

/// Where a cell is, seen from one row of registers.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Before,
    Either,
    After,
}

struct Readers {
    users: Vec<Vec<usize>>,
    is_result: Vec<bool>,
    /// The flip-flops that it takes to delay each net by a cycle.
    flip_flops: Vec<u64>,
}

impl Readers {
    fn new(netlist: &Netlist, lanes: usize) -> Self {
        let count = netlist.nets.len();
        let mut read = vec![0u128; count];
        let operands = netlist.nets.iter().flat_map(Net::bits);
        let bits = operands.chain(netlist.result_bits());
        for (net, index) in bits.filter_map(Bit::source) {
            read[net] |= 1 << index;
        }
        let nets = netlist.nets.iter().zip(read);
        let flip_flops = nets.map(|(net, read)| match (&net.cell, net.scope) {
            (Cell::LaneConstant(_), _) => 0,
            (_, Scope::EachLane) => u64::from(read.count_ones()) * lanes as u64,
            (_, Scope::Once) => read.count_ones().into(),
        });
        Self {
            users: netlist.readers(),
            is_result: (0..count).map(|id| netlist.is_result(id)).collect(),
            flip_flops: flip_flops.collect(),
        }
    }

    /// Settles each `Either`. Of several minimum cuts it takes the latest.
    fn minimum_cut(&self, sides: &mut [Side]) {
        const UNCUT: u64 = 1 << 40;
        let mut network = DiGraph::<(), u64>::new();
        let (source, sink) = (network.add_node(()), network.add_node(()));
        let node = |side: &Side| match side {
            Side::Before => source,
            Side::Either => network.add_node(()),
            Side::After => sink,
        };
        let nodes: Vec<NodeIndex> = sides.iter().map(node).collect();
        for id in sides.iter().positions(|&side| side != Side::After) {
            let users = self.users[id].iter().map(|&user| nodes[user]);
            let users = users.chain(self.is_result[id].then_some(sink));
            let users = users.unique().collect_vec();
            if users == [source] && nodes[id] == source {
                continue;
            }
            // One register serves all later users, and no cell may be later than a user.
            let register = network.add_node(());
            network.add_edge(nodes[id], register, self.flip_flops[id]);
            for user in users {
                network.add_edge(register, user, UNCUT);
                if user != sink && nodes[id] != source {
                    network.add_edge(user, nodes[id], UNCUT);
                }
            }
        }
        let (_, flows) = dinics(&network, source, sink);
        let mut towards_sink = network.filter_map(|_, _| Some(()), |_, _| None);
        for edge in network.edge_references() {
            let flow = flows[edge.id().index()];
            if flow < *edge.weight() {
                towards_sink.add_edge(edge.target(), edge.source(), ());
            }
            if flow > 0 {
                towards_sink.add_edge(edge.source(), edge.target(), ());
            }
        }
        let mut after = Dfs::new(&towards_sink, sink);
        while after.next(&towards_sink).is_some() {}
        for (side, node) in sides.iter_mut().zip(nodes) {
            *side = match *side {
                Side::Either if after.discovered[node.index()] => Side::After,
                Side::Either => Side::Before,
                settled => settled,
            };
        }
    }
}
