//! The two modules around the cells: their ports, the lanes' instances, and the control that all
//! lanes have in common.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use itertools::Itertools;

use super::design::Design;
use super::module::Body;
use super::statement::{Block, Layout, Role, Statement, aligned, declarations, folded};
use super::wires::{WireId, literal};
use crate::datapath::bits::{Bits, NetId, bit_length};
use crate::datapath::netlist::{Cell, Instructions, Scope};
use crate::dfg::c::INPUTS;

/// The lane module, if any instruction needs one, and the top module.
pub fn layouts(design: &Design) -> Vec<Layout> {
    let netlist = &design.hardware.netlist;
    let mut top = Top::new(design);
    top.control();
    let has_lanes = netlist.lane_result.is_some() || design.nets(Scope::EachLane).next().is_some();
    let lane = has_lanes.then(|| top.lanes());
    lane.into_iter().chain([top.finish()]).collect()
}

struct Top<'a> {
    design: &'a Design<'a>,
    body: Body<'a>,
    reset: WireId,
    start: WireId,
    op: WireId,
    inputs: [WireId; 4],
    /// The wire of all lanes' results, where lane 0's is not the last word.
    lane_results: Option<WireId>,
    tables: Vec<(String, String)>,
}

impl<'a> Top<'a> {
    fn new(design: &'a Design) -> Self {
        let lanes = design.hardware.lanes;
        let mut body = Body::new(design, Scope::Once);
        body.clock = Some(body.wires.add("clk", 0..1));
        let [reset, start] = ["reset", "start"].map(|name| body.wires.add(name, 0..1));
        let op = body.wires.add("op", 0..design.op_width());
        let mask = body.wires.add_per_lane("mask", 1, lanes);
        let inputs = INPUTS.map(|name| body.wires.add_per_lane(name, 32, lanes));
        for (id, net) in design.nets(Scope::Once) {
            match net.cell {
                Cell::Input(input) => body.connect(id, inputs[usize::from(input)], 0),
                Cell::Enabled(lane) => body.connect(id, mask, lane),
                _ => {}
            }
        }
        Self {
            design,
            body,
            reset,
            start,
            op,
            inputs,
            lane_results: None,
            tables: vec![],
        }
    }

    /// The opcode for each stage that selects by it, and the timing of the dividers.
    fn control(&mut self) {
        let (design, body) = (self.design, &mut self.body);
        let mut block = Block::headed("The opcode follows its instruction down the pipeline.");
        let mut transfers = Vec::new();
        let (mut wire, mut age) = (self.op, 0);
        for stage in
            &selecting_stages(design, Scope::EachLane) | &selecting_stages(design, Scope::Once)
        {
            if stage > age && !design.stalls {
                let source = body.wires.whole(wire);
                wire = body.delay(
                    "op",
                    source,
                    0..design.op_width(),
                    age..stage,
                    &mut block,
                    &mut transfers,
                );
                age = stage;
            }
            body.op.insert(stage, wire);
        }
        if !transfers.is_empty() {
            block
                .statements
                .insert(0, Statement::Registers(aligned(transfers)));
            body.blocks.push(block);
        }
        if design.stalls {
            self.divider_control();
        }
    }

    fn divider_control(&mut self) {
        let (design, body) = (self.design, &mut self.body);
        let nets = design
            .hardware
            .netlist
            .nets
            .iter()
            .positions(|net| net.cell == Cell::Divide)
            .collect_vec();
        let last = nets
            .iter()
            .map(|&id| design.ready_stage(id) - 1)
            .max()
            .unwrap_or(0);
        let width = bit_length(last.into());
        let start = body.wires.whole(self.start);
        body.wires.whole(self.reset);
        body.use_clock();
        let mut block = Block::headed("The cycles since `start` time the dividers.");
        block
            .declarations
            .push((format!("[{}:0]", width - 1), "cycle_q".to_owned()));
        block.statements.push(Statement::Counter { width, last });
        let timings = nets
            .into_iter()
            .map(|id| ((design.stage(id), design.ready_stage(id) - 1), id))
            .into_group_map();
        for ((first, end), dividers) in timings.into_iter().sorted() {
            let load = if first == 0 {
                start.clone()
            } else {
                format!("cycle_q == {width}'d{first}")
            };
            let until = if end == last {
                String::new()
            } else {
                format!(" && cycle_q <= {width}'d{end}")
            };
            let run = format!("cycle_q > {width}'d{first}{until}");
            let controls = [("divider_load", load), ("divider_run", run)].map(|(name, value)| {
                let wire = body.wires.add(name, 0..1);
                block.declarations.push(body.wires.declaration(wire));
                block.assign(body.wires.name(wire), value);
                wire
            });
            body.divider_controls
                .extend(dividers.into_iter().map(|id| (id, controls)));
        }
        body.blocks.push(block);
    }

    /// Writes the lane module and instantiates it.
    fn lanes(&mut self) -> Layout {
        let design = self.design;
        let mut lane = Lane {
            body: Body::new(design, Scope::EachLane),
            ports: vec![],
        };
        lane.body.wires.fresh_name("result");
        self.lane_controls(&mut lane);
        self.lane_inputs(&mut lane);
        let mut block = Block::headed("The lanes");
        let outputs = self.lane_outputs(&mut lane, &mut block);
        let (values, names): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
        let texts = lane.body.write(&values);
        lane.body
            .quote_the_rest(values.iter().fold(0, |all, (users, ..)| all | users));
        let mut results = Block::default();
        names
            .into_iter()
            .zip(texts)
            .for_each(|(name, text)| results.assign(name, text));
        lane.body.blocks.push(results);
        if lane.body.clock.is_some() {
            let declaration = (String::new(), "clk".to_owned());
            lane.ports.insert(
                0,
                LanePort {
                    direction: "input ",
                    declaration,
                    connection: self.body.use_clock(),
                },
            );
        }
        let name = design.module_name("lane");
        let connections = lane
            .ports
            .iter()
            .map(|port| (port.declaration.1.clone(), port.connection.clone()));
        block.statements.push(Statement::Lanes {
            module: name.clone(),
            connections: aligned(connections.collect()),
        });
        self.body.blocks.push(block);
        let ports = lane
            .ports
            .into_iter()
            .map(|port| (port.direction, port.declaration))
            .collect();
        layout(design, name, Role::Lane, ports, lane.body)
    }

    fn lane_controls(&mut self, lane: &mut Lane) {
        let design = self.design;
        let mut passed = Vec::<(WireId, WireId)>::new();
        let (op, dividers) = (self.body.op.clone(), self.body.divider_controls.clone());
        let mut pass = |lane: &mut Lane, outer: WireId, width: usize| {
            passed
                .iter()
                .find(|pair| pair.0 == outer)
                .map(|pair| pair.1)
                .unwrap_or_else(|| {
                    let name = self.body.wires.whole(outer);
                    let inner = lane.input(&name, width, name.clone());
                    passed.push((outer, inner));
                    inner
                })
        };
        for stage in selecting_stages(design, Scope::EachLane) {
            let wire = pass(lane, op[&stage], design.op_width());
            lane.body.op.insert(stage, wire);
        }
        for (id, _) in design
            .nets(Scope::EachLane)
            .filter(|(_, net)| net.cell == Cell::Divide)
        {
            let controls = dividers[&id].map(|outer| pass(lane, outer, 1));
            lane.body.divider_controls.insert(id, controls);
        }
    }

    fn lane_inputs(&mut self, lane: &mut Lane) {
        let rank = |cell: &Cell| match cell {
            Cell::Input(input) | Cell::Gather(input, _) => usize::from(*input),
            _ => INPUTS.len(),
        };
        let ports = self
            .design
            .nets(Scope::EachLane)
            .filter(|(_, net)| net.cell.is_port());
        for (id, net) in ports.sorted_by_key(|(_, net)| rank(&net.cell)) {
            let wire = match &net.cell {
                Cell::Input(input) => {
                    let name = self.body.wires.whole(self.inputs[usize::from(*input)]);
                    lane.input(&name, 32, format!("{name}[32*i +: 32]"))
                }
                Cell::Gather(input, sources) => {
                    let name = INPUTS[usize::from(*input)];
                    let source = self.table(
                        &format!("{name}_from"),
                        32,
                        sources.iter().map(|&lane| lane as u64),
                    );
                    lane.input(
                        &format!("{name}_across"),
                        32,
                        format!("{name}[32*{source} +: 32]"),
                    )
                }
                Cell::LaneConstant(values) => {
                    let value = self.table("by_lane", net.width, values.iter().copied());
                    lane.input("by_lane", net.width, value)
                }
                _ => unreachable!("only the top module reads the mask"),
            };
            lane.body.connect(id, wire, 0);
        }
    }

    /// Declares a constant for each lane, and gives lane `i`'s.
    fn table(
        &mut self,
        wish: &str,
        width: usize,
        values: impl DoubleEndedIterator<Item = u64>,
    ) -> String {
        let name = self.body.wires.fresh_name(&wish.to_uppercase());
        let entries = values
            .rev()
            .map(|value| literal(&Bits::constant(value.into(), width)))
            .join(", ");
        let declaration = format!("[{}*{width}-1:0] {name}", self.design.hardware.lanes);
        self.tables.push((
            declaration,
            folded("", &format!("{{{entries}}}")).replace('\n', "\n    "),
        ));
        format!("{name}[{width}*i +: {width}]")
    }

    /// What the lanes put out, each with its port: their results, and what the top module reads.
    fn lane_outputs(
        &mut self,
        lane: &mut Lane,
        block: &mut Block,
    ) -> Vec<((Instructions, Bits, u32), String)> {
        let (design, lanes) = (self.design, self.design.hardware.lanes);
        let netlist = &design.hardware.netlist;
        let (users, last) = (netlist.users(), design.latency() - 1);
        let mut values: IndexSet<_> = netlist
            .lane_result
            .iter()
            .map(|(_, bits)| (bits.clone(), last))
            .collect();
        let mut reads = Vec::<(NetId, usize, usize)>::new();
        for (id, net) in design.nets(Scope::Once) {
            if let Cell::FromLane(source) = net.cell {
                let (value, stage) = (&net.operands[0], design.stage(id));
                let known = values
                    .iter()
                    .position(|(bits, at)| *at == stage && bits.starts_with(value));
                reads.push((
                    id,
                    source,
                    known.unwrap_or_else(|| values.insert_full((value.clone(), stage)).0),
                ));
            }
        }
        let mut outputs = Vec::new();
        for (at, (bits, stage)) in values.into_iter().enumerate() {
            let result = netlist.lane_result.as_ref().filter(|_| at == 0);
            let name = if result.is_some() {
                "result".to_owned()
            } else {
                lane.body.wires.fresh_name("term")
            };
            let (width, mut owners) = (bits.len(), result.map_or(0, |(owners, _)| *owners));
            let mut outer = "result".to_owned();
            if netlist.first_result.is_some() {
                let wire = self
                    .body
                    .wires
                    .add_per_lane(&format!("lane_{name}"), width, lanes);
                outer = self.body.wires.name(wire);
                block
                    .declarations
                    .push((format!("[LANES*{width}-1:0]"), outer.clone()));
                self.lane_results = self.lane_results.or(result.map(|_| wire));
                for &(id, source, _) in reads.iter().filter(|read| read.2 == at) {
                    self.body.connect(id, wire, source * width);
                    owners |= users[id];
                }
            }
            let declaration = (format!("[{}:0]", width - 1), name.clone());
            lane.ports.push(LanePort {
                direction: "output",
                declaration,
                connection: format!("{outer}[{width}*i +: {width}]"),
            });
            outputs.push(((owners, bits, stage), name));
        }
        outputs
    }

    fn finish(mut self) -> Layout {
        let design = self.design;
        let netlist = &design.hardware.netlist;
        if let Some((owners, bits)) = &netlist.first_result {
            let first = self
                .body
                .write(&[(*owners, bits.clone(), design.latency() - 1)])
                .remove(0);
            self.body.quote_the_rest(
                owners & !netlist.lane_result.as_ref().map_or(0, |result| result.0),
            );
            let others = self.lane_results.map_or("32'd0".to_owned(), |wire| {
                format!("{}[32*i +: 32]", self.body.wires.name(wire))
            });
            let mut block = Block::headed("A scalar result is in lane 0.");
            block.statements.push(Statement::Results { first, others });
            self.body.blocks.push(block);
        }
        let wired_across = |cell: &Cell| {
            matches!(
                cell,
                Cell::Gather(..) | Cell::LaneConstant(_) | Cell::Enabled(_)
            )
        };
        let fixed = netlist.nets.iter().any(|net| wired_across(&net.cell));
        let port =
            |direction, range: &str, name: &str| (direction, (range.to_owned(), name.to_owned()));
        let mut ports = ["clk", "reset", "start"]
            .map(|name| port("input ", "", name))
            .to_vec();
        ports.push(("input ", self.body.wires.declaration(self.op)));
        ports.push(port("input ", "[LANES-1:0]", "mask"));
        ports.extend(INPUTS.map(|name| port("input ", "[LANES*32-1:0]", name)));
        ports.push(port("output", "[LANES*32-1:0]", "result"));
        let role = Role::Top {
            lanes: design.hardware.lanes,
            fixed,
        };
        let mut layout = layout(
            design,
            design.module_name("datapath"),
            role,
            ports,
            self.body,
        );
        layout.constants.extend(self.tables);
        layout
    }
}

struct Lane<'a> {
    body: Body<'a>,
    ports: Vec<LanePort>,
}

struct LanePort {
    direction: &'static str,
    declaration: (String, String),
    /// What the top module connects in lane `i`.
    connection: String,
}

impl Lane<'_> {
    fn input(&mut self, wish: &str, width: usize, connection: String) -> WireId {
        let wire = self.body.wires.add(wish, 0..width);
        self.ports.push(LanePort {
            direction: "input ",
            declaration: self.body.wires.declaration(wire),
            connection,
        });
        wire
    }
}

fn selecting_stages(design: &Design, scope: Scope) -> BTreeSet<u32> {
    let choices = design
        .nets(scope)
        .filter(|(_, net)| matches!(net.cell, Cell::Choose(_)));
    choices.map(|(id, _)| design.stage(id)).collect()
}

fn layout(
    design: &Design,
    name: String,
    role: Role,
    ports: Vec<(&'static str, (String, String))>,
    body: Body,
) -> Layout {
    let (directions, ports): (Vec<_>, Vec<_>) = ports.into_iter().unzip();
    Layout {
        name,
        unit: design.unit.name.clone(),
        role,
        latency: design.latency(),
        stalls: design.stalls,
        ports: directions.into_iter().zip(declarations(ports)).collect(),
        constants: body.op_constants(),
        functions: body.functions(),
        unused: body
            .wires
            .unread()
            .map(|list| folded("", &list).replace('\n', "\n    ")),
        blocks: body.blocks,
    }
}
