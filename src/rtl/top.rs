//! The top module of a datapath: its control, its lanes, and the cells that are built once.

use std::collections::BTreeMap;

use askama::Template;
use itertools::Itertools;

use super::body::{Body, Output};
use super::circuit::Circuit;
use super::control::Control;
use super::lane::Lane;
use super::statement::{Statement, folded};
use super::wires::{Spot, Wire, WireId};
use crate::datapath::bits::bit_length;
use crate::datapath::netlist::{Cell, Scope, Table};
use crate::dfg::State;
use crate::dfg::c::INPUTS;

#[derive(Template)]
#[template(path = "common/datapath/top.sv", escape = "none")]
pub(crate) struct Top<'a> {
    pub body: Body<'a>,
    pub inputs: [WireId; 4],
    pub states: BTreeMap<State, WireId>,
    pub lane: Option<Lane<'a>>,
    /// Constants for each lane: what each is, its declaration and its value.
    pub lane_tables: Vec<(String, String, String)>,
    /// The arrays of what the lanes put out, unless that is `result` itself.
    pub lane_outputs: Vec<WireId>,
    /// One for each output of the netlist.
    pub ports: Vec<Port>,
    /// Whether it adds up values of the lanes, or reads one before the end.
    pub reads_terms: bool,
}

/// An output port. With neither `lanes` nor `first`, it is driven by the lanes or is 0.
pub(crate) struct Port {
    pub name: String,
    pub width: usize,
    /// Whether the lanes have a value for it.
    pub in_lanes: bool,
    /// Lane `i`'s value, if the lane does not drive the port itself.
    pub lanes: Option<String>,
    /// The value in lane 0, if that is not just what the lane puts out.
    first: Option<String>,
}

impl<'a> Top<'a> {
    pub fn new(circuit: &'a Circuit) -> Self {
        let (netlist, lanes) = (&circuit.hardware.netlist, circuit.hardware.lanes);
        let mut body = Body::new(circuit, Scope::Once);
        let controls = ["clk", "reset", "start", "op"].map(|name| body.wires.add(name, 0..1, None));
        let mask = body.wires.add_per_lane("mask", 1, lanes);
        let inputs = INPUTS.map(|name| body.wires.add_per_lane(name, 32, lanes));
        let mut states = BTreeMap::new();
        for state in circuit.unit.states() {
            let (now, next) = super::state_ports(state);
            states.insert(
                state,
                body.wires.add_port(&now, state.width().into(), lanes),
            );
            body.wires.fresh_name(&next);
        }
        let ports = netlist.outputs.iter().map(|output| Port {
            name: output.port(),
            width: output.width(),
            in_lanes: output.lane.is_some(),
            lanes: None,
            first: None,
        });
        for (id, net) in circuit.nets_in(Scope::Once) {
            match net.cell {
                Cell::Input(input) => body.connect(id, Spot::first(inputs[usize::from(input)])),
                Cell::State(state) => body.connect(id, Spot::first(states[&state])),
                Cell::Enabled(lane) => body.connect(id, Spot::bit(mask, lane)),
                _ => {}
            }
        }
        let mut top = Self {
            body,
            inputs,
            states,
            lane: None,
            lane_tables: vec![],
            lane_outputs: vec![],
            ports: ports.collect(),
            reads_terms: false,
        };
        if top.ports.iter().any(|port| port.in_lanes)
            || circuit.nets_in(Scope::EachLane).next().is_some()
        {
            top.lane = Some(Lane::new(&mut top));
        }
        let firsts = netlist
            .outputs
            .iter()
            .enumerate()
            .filter_map(|(at, output)| {
                let ((users, bits), stage) = (output.first.clone()?, circuit.stage_of(output));
                Some((at, Output { users, bits, stage }))
            });
        let (places, values): (Vec<_>, Vec<_>) = firsts.unzip();
        if !values.is_empty() {
            for (at, text) in places.into_iter().zip_eq(top.body.write(&values)) {
                top.ports[at].first = Some(text);
            }
        }
        let has = |control| top.body.controls.contains(&control);
        let (valid_delay, op_delay) = top.delays();
        let reset = top.last_cycle().is_some() || valid_delay > 0;
        let clocked = reset || op_delay > 0;
        let [clk, start] = [Control::Clock, Control::Valid(0)].map(|it| clocked || has(it));
        let is_read = [clk, reset, start, op_delay > 0 || has(Control::Op(0))];
        for (wire, _) in controls.into_iter().zip(is_read).filter(|pair| pair.1) {
            top.body.wires.whole(wire);
        }
        top
    }

    /// Whether registers wait for `start`.
    fn has_enables(&self) -> bool {
        self.body.controls.contains(&Control::Valid(0)) || self.delays() != (0, 0)
    }

    /// For how many cycles `start` and `op` are delayed.
    fn delays(&self) -> (u32, u32) {
        let controls = self.body.controls.iter();
        controls.fold((0, 0), |(valid, op), control| match *control {
            Control::Valid(stage) => (valid.max(stage), op),
            Control::Op(stage @ 1..) => (valid.max(stage - 1), op.max(stage)),
            _ => (valid, op),
        })
    }

    fn lane_arrays(&self) -> Vec<&Wire> {
        let wires = self.lane_outputs.iter();
        wires.map(|&wire| &self.body.wires[wire]).collect()
    }

    /// Whether the wiring holds for this number of lanes only.
    fn is_fixed(&self) -> bool {
        let netlist = &self.body.circuit.hardware.netlist;
        let mut cells = netlist.nets.iter().map(|net| &net.cell);
        cells.any(|cell| cell.is_port() && !matches!(cell, Cell::Input(_) | Cell::State(_)))
            || self.reads_terms
    }

    /// The last cycle in which a divider runs, and the bits that count to it.
    fn last_cycle(&self) -> Option<(u32, usize)> {
        let timings = self.body.circuit.timings();
        let last = timings.iter().map(|(_, end)| *end).max()?;
        Some((last, bit_length(last.into())))
    }
}
