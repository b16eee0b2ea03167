//! The module of one lane, and what the top module connects to it.

use askama::Template;
use itertools::Itertools;

use super::body::{Body, Output};
use super::control::Control;
use super::statement::{Statement, aligned, declarations, folded};
use super::top::Top;
use super::wires::{Spot, WireId, literal};
use crate::datapath::bits::{Bits, index_width};
use crate::datapath::netlist::{Cell, Scope, Table};
use crate::dfg::c::INPUTS;

#[derive(Template)]
#[template(path = "common/datapath/lane.sv", escape = "none")]
pub(crate) struct Lane<'a> {
    body: Body<'a>,
    inputs: Vec<Port>,
    /// Each with its value, unless a `case` drives it, and its stage.
    outputs: Vec<(Port, Option<String>, u32)>,
}

struct Port {
    /// The range and the name.
    declaration: (String, String),
    /// What the top module connects in lane `i`.
    connection: String,
}

impl<'a> Lane<'a> {
    pub fn new(top: &mut Top<'a>) -> Self {
        let circuit = top.body.circuit;
        let mut body = Body::new(circuit, Scope::EachLane);
        let mut inputs = data_inputs(&mut body, top);
        let (values, ports): (Vec<_>, Vec<_>) = outputs(&mut body, top).into_iter().unzip();
        let texts = body.write(&values);
        let is_alone = ports.len() == 1;
        let value = |(port, text): (&Port, String)| {
            (!(is_alone && body.select_into(&text, &port.declaration.1))).then_some(text)
        };
        let texts = ports.iter().zip(texts).map(value).collect_vec();
        let controls = body.controls.iter().map(|&control| {
            let range = match control {
                Control::Op(_) => format!("[{}:0]", crate::rtl::op_bits(circuit.unit) - 1),
                _ => String::new(),
            };
            Port {
                declaration: (range, control.name()),
                connection: top.body.control(control),
            }
        });
        inputs.splice(..0, controls);
        let stages = values.iter().map(|value| value.stage);
        let outputs = itertools::izip!(ports, texts, stages).collect();
        Self {
            body,
            inputs,
            outputs,
        }
    }

    fn ports(&self) -> impl Iterator<Item = &Port> {
        let outputs = self.outputs.iter().map(|output| &output.0);
        self.inputs.iter().chain(outputs)
    }

    fn port_declarations(&self) -> Vec<String> {
        declarations(self.ports().map(|port| port.declaration.clone()).collect())
    }

    pub fn connections(&self) -> Vec<(String, String)> {
        let connection = |port: &Port| (port.declaration.1.clone(), port.connection.clone());
        aligned(self.ports().map(connection).collect())
    }
}

fn data_inputs(body: &mut Body, top: &mut Top) -> Vec<Port> {
    let circuit = body.circuit;
    let rank = |cell: &Cell| match cell {
        Cell::Input(input) => usize::from(*input),
        _ => INPUTS.len(),
    };
    let nets = circuit
        .nets_in(Scope::EachLane)
        .filter(|(_, net)| net.cell.is_port());
    let mut ports = Vec::new();
    for (id, net) in nets.sorted_by_key(|(_, net)| rank(&net.cell)) {
        let wire = body.wires.add(&circuit.names[&id], 0..net.width, None);
        body.connect(id, Spot::first(wire));
        let name = &body.wires[wire].name;
        let connection = match &net.cell {
            Cell::Input(input) => top.in_each_lane(top.inputs[usize::from(*input)], 32),
            Cell::State(state) => top.in_each_lane(top.states[state], net.width),
            Cell::Gather(input, sources) => {
                let input = usize::from(*input);
                for source in sources {
                    let first = Spot::bit(top.inputs[input], 32 * source);
                    top.body.wires.slice(first, 32);
                }
                let purpose = format!("the lane of `{}` that it reads as `{name}`", INPUTS[input]);
                let lanes = sources.iter().map(|&lane| lane as u64).collect_vec();
                let width = index_width(lanes.len()).max(1);
                let source = top.table(&format!("{name}_lane"), purpose, width, &lanes);
                format!("{}[32*{source} +: 32]", INPUTS[input])
            }
            Cell::LaneConstant(values) => {
                top.table(name, format!("its `{name}`"), net.width, values)
            }
            _ => unreachable!("only the top module reads the mask"),
        };
        let declaration = body.wires[wire].declaration();
        ports.push(Port {
            declaration,
            connection,
        });
    }
    ports
}

/// What the lanes put out, each with its port: their outputs, and what the top module reads.
fn outputs(body: &mut Body, top: &mut Top) -> Vec<(Output, Port)> {
    let circuit = body.circuit;
    let (netlist, lanes) = (&circuit.hardware.netlist, circuit.hardware.lanes);
    // Each value, with the output that it is for. One that the top module does not read goes
    // straight to that port.
    let mut values = Vec::new();
    for (at, output) in netlist.outputs.iter().enumerate() {
        let stage = circuit.stage_of(output);
        let value = output
            .lane
            .clone()
            .map(|(users, bits)| Output { users, bits, stage });
        values.extend(value.map(|value| (value, Some(at))));
    }
    let is_direct =
        |port: Option<usize>| port.is_some_and(|at| netlist.outputs[at].first.is_none());
    let mut reads = Vec::new();
    for (id, net) in circuit.nets_in(Scope::Once) {
        if let Cell::FromLane(source) = net.cell {
            let (bits, stage) = (net.operands[0].clone(), circuit.stage(id));
            let known = values.iter().position(|(value, port)| {
                value.stage == stage && value.bits.starts_with(&bits) && !is_direct(*port)
            });
            let at = known.unwrap_or_else(|| {
                values.push((
                    Output {
                        users: 0,
                        bits,
                        stage,
                    },
                    None,
                ));
                values.len() - 1
            });
            values[at].0.users |= circuit.users[id];
            reads.push((at, id, source));
        }
    }
    let output = |(at, (value, port)): (usize, (Output, Option<usize>))| {
        let (width, wish) = (
            value.bits.len(),
            port.map_or("term", |at| &top.ports[at].name),
        );
        let name = body.wires.fresh_name(wish);
        let mut connection = format!("{wish}[{width}*i +: {width}]");
        if !is_direct(port) {
            let wires = &mut top.body.wires;
            let wire = wires.add(&format!("lane_{name}"), 0..width, Some(lanes));
            connection = wires[wire].target();
            match port {
                // The values of the other lanes go straight to the port.
                Some(port) => {
                    (1..lanes).for_each(|lane| drop(wires.slice(Spot::element(wire, lane), width)));
                    top.ports[port].lanes = Some(connection.clone());
                }
                None => top.reads_terms = true,
            }
            top.lane_outputs.push(wire);
            for &(_, id, source) in reads.iter().filter(|read| read.0 == at) {
                top.body.connect(id, Spot::element(wire, source));
            }
        }
        let declaration = (format!("[{}:0]", width - 1), name);
        (
            value,
            Port {
                declaration,
                connection,
            },
        )
    };
    values.into_iter().enumerate().map(output).collect()
}

impl Top<'_> {
    /// Lane `i`'s part of a wire of `width` bits for each lane.
    fn in_each_lane(&mut self, wire: WireId, width: usize) -> String {
        let (wires, step) = (&mut self.body.wires, width);
        wires.passes = self.body.circuit.hardware.lanes;
        let first = Spot::first(wire);
        let part = wires.slice(Spot { step, ..first }, width);
        wires.passes = 1;
        part
    }

    /// Declares a constant for each lane, and gives lane `i`'s.
    fn table(&mut self, wish: &str, purpose: String, width: usize, values: &[u64]) -> String {
        let wires = &mut self.body.wires;
        let wire = wires.add_per_lane(&wish.to_uppercase(), width, values.len());
        let entry = |&value: &u64| literal(&Bits::constant(value.into(), width));
        let entries = values.iter().rev().map(entry).join(", ");
        let declaration = format!("[{}:0] {}", values.len() * width - 1, wires[wire].name);
        self.lane_tables.push((purpose, declaration, entries));
        self.in_each_lane(wire, width)
    }
}
