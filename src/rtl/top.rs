//! The top module of a datapath: its control, its lanes, and the cells that are built once.

use askama::Template;

use super::body::{Body, Output};
use super::circuit::Circuit;
use super::control::Control;
use super::lane::Lane;
use super::statement::{Statement, folded};
use super::wires::{Spot, Wire, WireId};
use crate::datapath::bits::bit_length;
use crate::datapath::netlist::{Cell, Scope, Table};
use crate::dfg::c::INPUTS;

#[derive(Template)]
#[template(path = "common/datapath/top.sv", escape = "none")]
pub(crate) struct Top<'a> {
    pub body: Body<'a>,
    pub inputs: [WireId; 4],
    pub lane: Option<Lane<'a>>,
    /// Constants for each lane: what each is, its declaration and its value.
    pub lane_tables: Vec<(String, String, String)>,
    /// The arrays of what the lanes put out, unless that is `result` itself.
    pub lane_outputs: Vec<WireId>,
    /// The result of lane 0, if that is not just what the lane puts out.
    first_result: Option<String>,
}

impl<'a> Top<'a> {
    pub fn new(circuit: &'a Circuit) -> Self {
        let (netlist, lanes) = (&circuit.hardware.netlist, circuit.hardware.lanes);
        let mut body = Body::new(circuit, Scope::Once);
        let controls = ["clk", "reset", "start", "op"].map(|name| body.wires.add(name, 0..1, None));
        let mask = body.wires.add_per_lane("mask", 1, lanes);
        let inputs = INPUTS.map(|name| body.wires.add_per_lane(name, 32, lanes));
        for (id, net) in circuit.nets_in(Scope::Once) {
            match net.cell {
                Cell::Input(input) => body.connect(id, Spot::first(inputs[usize::from(input)])),
                Cell::Enabled(lane) => body.connect(id, Spot::bit(mask, lane)),
                _ => {}
            }
        }
        let mut top = Self {
            body,
            inputs,
            lane: None,
            lane_tables: vec![],
            lane_outputs: vec![],
            first_result: None,
        };
        if netlist.lane_result.is_some() || circuit.nets_in(Scope::EachLane).next().is_some() {
            top.lane = Some(Lane::new(&mut top));
        }
        if let Some((users, bits)) = netlist.first_result.clone() {
            let stage = circuit.latency - 1;
            top.first_result = top.body.write(&[Output { users, bits, stage }]).pop();
        }
        let has = |control| top.body.controls.contains(&control);
        let (valid_delay, op_delay) = top.delays();
        let reset = circuit.stalls || valid_delay > 0;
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
        cells.any(|cell| cell.is_port() && !matches!(cell, Cell::Input(_)))
            || self.lane_outputs.len() > netlist.lane_result.iter().len()
    }

    /// The last cycle in which a divider runs, and the bits that count to it.
    fn last_cycle(&self) -> Option<(u32, usize)> {
        let timings = self.body.circuit.timings();
        let last = timings.iter().map(|(_, end)| *end).max()?;
        Some((last, bit_length(last.into())))
    }
}
