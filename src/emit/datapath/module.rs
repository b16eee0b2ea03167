//! Writes the cells of one scope as the body of a module: stage by stage, and within a stage one
//! paragraph for each instruction.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::design::{Design, members};
use super::operators::{noun, shift, sum};
use super::statement::{Block, Function, Statement, aligned, quoted};
use super::wires::{Tap, WireId, Wires};

use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::{Cell, Gate, Instructions, Label, Net, Scope, Table};

/// A value that waits this many cycles or more, unread, goes through one shift register.
const DELAY_LINE: u32 = 4;

/// The parts of a lane or of the top module that come from the netlist.
pub struct Body<'a> {
    design: &'a Design<'a>,
    scope: Scope,
    users: Vec<Instructions>,
    /// The user's names for values, by their lowest bits.
    labels: FxHashMap<Bits, Vec<&'a Label>>,
    pub wires: Wires,
    pub blocks: Vec<Block>,
    /// Where each net is in each stage that reads it: its wire, and the index there of its bit 0.
    places: FxHashMap<(NetId, u32), (WireId, usize)>,
    /// The block that declares each wire; ports have none.
    homes: FxHashMap<WireId, usize>,
    /// The last block of each set of instructions in this stage.
    open: FxHashMap<Instructions, usize>,
    /// The last block whose wires the statement under way has read.
    earliest_block: usize,
    aliases: FxHashMap<(usize, &'a str, Bits, u32), WireId>,
    quoted: Instructions,
    /// The opcode in each stage that selects by it.
    pub op: BTreeMap<u32, WireId>,
    /// Each divider's `load` and `run`.
    pub divider_controls: FxHashMap<NetId, [WireId; 2]>,
    pub clock: Option<WireId>,
    op_names: BTreeMap<usize, String>,
    tables: BTreeSet<Table>,
}

impl<'a> Body<'a> {
    pub fn new(design: &'a Design, scope: Scope) -> Self {
        let netlist = &design.hardware.netlist;
        let labels = netlist.labels.iter().filter(|label| label.scope == scope);
        Self {
            design,
            scope,
            users: netlist.users(),
            labels: labels
                .map(|label| (label.bits.unsigned(1), label))
                .into_group_map()
                .into_iter()
                .collect(),
            wires: Wires::new(design.core_names),
            blocks: Vec::new(),
            places: FxHashMap::default(),
            homes: FxHashMap::default(),
            open: FxHashMap::default(),
            earliest_block: 0,
            aliases: FxHashMap::default(),
            quoted: 0,
            op: BTreeMap::new(),
            divider_controls: FxHashMap::default(),
            clock: None,
            op_names: BTreeMap::new(),
            tables: BTreeSet::new(),
        }
    }

    /// Says that the port or lane result `net` is `wire`, from bit `offset` up.
    pub fn connect(&mut self, net: NetId, wire: WireId, offset: usize) {
        self.places
            .insert((net, self.design.ready_stage(net)), (wire, offset));
    }

    /// Writes all cells and registers, and gives an expression for each of `outputs` in its stage.
    pub fn write(&mut self, outputs: &[(Instructions, Bits, u32)]) -> Vec<String> {
        let design = self.design;
        let cells = design
            .nets(self.scope)
            .filter(|(_, net)| !net.cell.is_port() && !matches!(net.cell, Cell::FromLane(_)));
        let cells = cells.into_group_map_by(|&(id, _)| design.stage(id));
        let operands = cells.iter().flat_map(|(&stage, cells)| {
            cells
                .iter()
                .flat_map(move |(_, net)| net.operands.iter().map(move |operand| (operand, stage)))
        });
        let reads =
            design.reads(operands.chain(outputs.iter().map(|(_, bits, stage)| (bits, *stage))));
        let mut texts = vec![String::new(); outputs.len()];
        for stage in 0..design.latency() {
            let first_block = self.blocks.len();
            self.registers(stage, &reads);
            self.open.clear();
            cells
                .get(&stage)
                .into_iter()
                .flatten()
                .for_each(|&(id, net)| self.cell(id, net));
            for ((users, bits, _), text) in outputs
                .iter()
                .zip(&mut texts)
                .filter(|(output, _)| output.2 == stage)
            {
                *text = self.operand(bits, stage, *users);
            }
            if let Some(block) = self
                .blocks
                .get_mut(first_block)
                .filter(|_| design.latency() > 1)
            {
                block.stage = Some(stage);
            }
        }
        texts
    }

    /// Quotes those of `instructions` that needed no logic of their own.
    pub fn quote_the_rest(&mut self, instructions: Instructions) {
        let heading = members(instructions & !self.quoted)
            .flat_map(|index| self.heading(1 << index))
            .collect_vec();
        self.blocks.extend((!heading.is_empty()).then(|| Block {
            heading,
            ..Block::default()
        }));
    }

    /// The labels that the case statements used, as range and name, and value.
    pub fn op_constants(&self) -> Vec<(String, String)> {
        let width = self.design.op_width();
        let constant = |(index, name)| {
            (
                format!("[{}:0] {name}", width - 1),
                format!("{width}'d{index}"),
            )
        };
        aligned(self.op_names.iter().map(constant).collect())
    }

    pub fn functions(&self) -> Vec<Function> {
        self.tables.iter().copied().map(Function::new).collect()
    }

    pub fn use_clock(&mut self) -> String {
        let clock = *self
            .clock
            .get_or_insert_with(|| self.wires.add("clk", 0..1));
        self.wires.whole(clock)
    }

    /// The registers that bring each value to `stage`, if that reads it.
    fn registers(&mut self, stage: u32, reads: &BTreeMap<NetId, BTreeMap<u32, Range<usize>>>) {
        let mut block = Block::default();
        let mut transfers = Vec::new();
        for (&net, stages) in reads {
            let ready = self.design.ready_stage(net);
            let Some(bits) = stages.get(&stage).filter(|_| stage > ready).cloned() else {
                continue;
            };
            let before = stages
                .range(..stage)
                .next_back()
                .map_or(ready, |(&before, _)| before);
            let (wire, offset) = self.places[&(net, before)];
            let cell = &self.design.hardware.netlist.nets[net].cell;
            let stands_still = cell.is_port() || *cell == Cell::Divide || before > ready;
            if matches!(cell, Cell::LaneConstant(_)) || (self.design.stalls && stands_still) {
                self.places.insert((net, stage), (wire, offset));
                continue;
            }
            let source = self
                .wires
                .slice(wire, bits.start + offset..bits.end + offset);
            let name = self.wires.name(self.places[&(net, ready)].0);
            let ages = if self.design.stalls {
                0..1
            } else {
                before - ready..stage - ready
            };
            let register = self.delay(&name, source, bits, ages, &mut block, &mut transfers);
            self.places.insert((net, stage), (register, 0));
        }
        if !transfers.is_empty() {
            block
                .statements
                .insert(0, Statement::Registers(aligned(transfers)));
            self.blocks.push(block);
        }
    }

    /// Takes `bits` of the value `name` from `source`, at the first of `ages`, to the end of `ages`.
    pub fn delay(
        &mut self,
        name: &str,
        mut source: String,
        bits: Range<usize>,
        ages: Range<u32>,
        block: &mut Block,
        transfers: &mut Vec<(String, String)>,
    ) -> WireId {
        self.use_clock();
        let (stalls, home) = (self.design.stalls, self.blocks.len());
        let mut declare = |wires: &mut Wires, name: String, range| {
            let wire = wires.add(&name, range);
            block.declarations.push(wires.declaration(wire));
            self.homes.insert(wire, home);
            wire
        };
        let aged = |age| {
            if stalls {
                format!("{name}_q")
            } else {
                format!("{name}_q{age}")
            }
        };
        if ages.end - ages.start >= DELAY_LINE {
            let length = bits.len() * ages.len();
            let line = declare(&mut self.wires, format!("{name}_line_q"), 0..length);
            let (rest, oldest) = (0..length - bits.len(), length - bits.len()..length);
            transfers.push((
                self.wires.name(line),
                format!("{{{}, {source}}}", self.wires.slice(line, rest)),
            ));
            let end = declare(&mut self.wires, aged(ages.end), bits);
            block.assign(self.wires.name(end), self.wires.slice(line, oldest));
            return end;
        }
        let mut register = 0;
        for age in ages.clone() {
            if age > ages.start {
                source = self.wires.whole(register);
            }
            register = declare(&mut self.wires, aged(age + 1), bits.clone());
            transfers.push((self.wires.name(register), source.clone()));
        }
        register
    }

    fn heading(&mut self, owners: Instructions) -> Vec<String> {
        let instructions = &self.design.unit.instructions;
        if owners.count_ones() > 1 {
            let names = self.design.names(owners);
            let quotes = members(owners & !self.quoted).flat_map(|index| self.heading(1 << index));
            return quotes.chain([format!("Shared by {names}")]).collect();
        }
        let instruction = &instructions[owners.trailing_zeros() as usize];
        if self.quoted & owners != 0 {
            return vec![format!("Instruction {}, continued", instruction.name)];
        }
        self.quoted |= owners;
        quoted(&instruction.name, &instruction.text)
    }

    /// Declares `wires` and adds `statements` to the paragraph of `owners`, or to a new one if that
    /// comes before something that they read.
    fn put(&mut self, owners: Instructions, wires: &[WireId], statements: Vec<Statement>) {
        let earliest = std::mem::take(&mut self.earliest_block);
        let at = self
            .open
            .get(&owners)
            .copied()
            .filter(|&at| at >= earliest)
            .unwrap_or_else(|| {
                let heading = self.heading(owners);
                self.blocks.push(Block {
                    heading,
                    ..Block::default()
                });
                self.open.insert(owners, self.blocks.len() - 1);
                self.blocks.len() - 1
            });
        for &wire in wires {
            self.homes.insert(wire, at);
            self.blocks[at]
                .declarations
                .push(self.wires.declaration(wire));
        }
        self.blocks[at].statements.extend(statements);
    }

    /// `bits` as they are in `stage`.
    fn plain(&mut self, bits: &Bits, stage: u32) -> String {
        let tap = |bit: &Bit| match bit.source() {
            None => Tap::Constant(bit.is_inverted()),
            Some((net, index)) => {
                let (wire, offset) = self.places[&(net, stage)];
                self.earliest_block = self
                    .earliest_block
                    .max(self.homes.get(&wire).copied().unwrap_or(0));
                Tap::Wire {
                    wire,
                    index: index + offset,
                    inverted: bit.is_inverted(),
                }
            }
        };
        let taps = bits.iter().map(tap).collect_vec();
        self.wires.expression(&taps)
    }

    /// The label of one of `users` for a value that begins with `bits`.
    fn label(&self, bits: &Bits, users: Instructions) -> Option<&'a Label> {
        let fits = |label: &&Label| {
            // What several instructions read is not the result of one of them.
            let is_theirs = users >> label.instruction & 1 == 1
                && (!label.is_result || users.count_ones() == 1);
            is_theirs
                && label.bits.starts_with(bits)
                && 2 * bits.len() > label.bits.signed_width().min(16)
        };
        self.labels
            .get(&bits.unsigned(1))?
            .iter()
            .copied()
            .find(fits)
    }

    fn label_name(&self, label: &Label) -> String {
        format!(
            "{}_{}",
            self.design.unit.instructions[label.instruction].name, label.name
        )
    }

    /// `bits` under the user's name for them, which gets a wire here if no cell bears it.
    fn operand(&mut self, bits: &Bits, stage: u32, users: Instructions) -> String {
        let named_cell = bits[0].source().is_some_and(|(net, _)| {
            let whole = Bits::of_net(net, self.design.hardware.netlist.nets[net].width);
            let is_low_part = [false, true]
                .iter()
                .any(|&signed| whole.extended(bits.len(), signed) == *bits);
            is_low_part && self.cell_label(net).is_some()
        });
        let Some(label) = self
            .label(bits, users)
            .filter(|_| !named_cell && bits.value().is_none())
        else {
            return self.plain(bits, stage);
        };
        let key = (label.instruction, label.name.as_str(), bits.clone(), stage);
        let wire = self.aliases.get(&key).copied().unwrap_or_else(|| {
            let outer = std::mem::take(&mut self.earliest_block);
            let value = self.plain(bits, stage);
            let wire = self.wires.add(&self.label_name(label), 0..bits.len());
            self.put(
                1 << label.instruction,
                &[wire],
                vec![Statement::Assign {
                    target: self.wires.name(wire),
                    value,
                }],
            );
            self.earliest_block = outer;
            self.aliases.insert(key, wire);
            wire
        });
        self.earliest_block = self.earliest_block.max(self.homes[&wire]);
        self.wires.whole(wire)
    }

    /// The label that names a whole cell of a single instruction.
    fn cell_label(&self, id: NetId) -> Option<&'a Label> {
        let net = &self.design.hardware.netlist.nets[id];
        let whole = Bits::of_net(id, net.width);
        let extends = |label: &&Label| {
            [false, true].iter().any(|&signed| {
                whole.extended(label.bits.len().max(net.width), signed) == label.bits
            })
        };
        let own = self
            .labels
            .get(&whole.unsigned(1))?
            .iter()
            .copied()
            .filter(|label| self.users[id] == 1 << label.instruction);
        own.into_iter()
            .find(extends)
            .filter(|_| !net.cell.is_port())
    }

    fn cell_name(&self, id: NetId, net: &Net) -> String {
        if matches!(net.cell, Cell::Choose(_)) {
            return self.design.choice_name(id).to_owned();
        }
        let noun = noun(net, &self.design.hardware.netlist);
        match (self.cell_label(id), members(self.users[id]).exactly_one()) {
            (Some(label), _) => self.label_name(label),
            (None, Ok(index)) => format!("{}_{noun}", self.design.unit.instructions[index].name),
            (None, Err(_)) => format!("shared_{noun}"),
        }
    }

    fn cell(&mut self, id: NetId, net: &Net) {
        let (stage, users, width) = (self.design.stage(id), self.users[id], net.width);
        let wire = self.wires.add(&self.cell_name(id, net), 0..width);
        let target = self.wires.name(wire);
        let operands = net.operands.as_slice();
        let mut text = |bits: &Bits| self.operand(bits, stage, users);
        let value = match (&net.cell, operands) {
            (Cell::Gate(gate), _) => operands.iter().map(text).join(match gate {
                Gate::And => " & ",
                Gate::Or => " | ",
                Gate::Xor => " ^ ",
            }),
            (Cell::Mux, [condition, set, clear]) => {
                format!("{} ? {} : {}", text(condition), text(set), text(clear))
            }
            (Cell::Add, [x, y, carry]) => sum(x, y, carry[0], text),
            (Cell::Less { signed: true }, [x, y]) => {
                format!("$signed({}) < $signed({})", text(x), text(y))
            }
            (Cell::Less { .. }, [x, y]) => format!("{} < {}", text(x), text(y)),
            (Cell::Equal, [x, y]) => format!("{} == {}", text(x), text(y)),
            (Cell::Multiply { signed }, [x, y]) => {
                let [x, y] = [x, y].map(|factor| text(&factor.extended(width, *signed)));
                if *signed {
                    format!("$signed({x}) * $signed({y})")
                } else {
                    format!("{x} * {y}")
                }
            }
            (Cell::Funnel, [data, amount]) => shift(data, amount, width, text),
            (Cell::Row { step }, [data, steps]) => {
                let connections = vec![
                    ("data", text(data)),
                    ("steps", text(steps)),
                    ("shifted", target),
                ];
                return self.instance(
                    id,
                    wire,
                    "shift_row",
                    [("WIDTH", width), ("STEP", *step)],
                    connections,
                );
            }
            (Cell::Table(table), [index]) => {
                let index = text(index);
                self.tables.insert(*table);
                format!("{}({index})", Function::name(*table))
            }
            (Cell::Choose(arms), _) => return self.case(id, wire, arms, operands),
            (Cell::Divide, [x, y]) => return self.divider(id, wire, x, y),
            _ => unreachable!("ports have no statement"),
        };
        self.put(users, &[wire], vec![Statement::Assign { target, value }]);
        self.connect(id, wire, 0);
    }

    /// The arm of the most instructions is the default, which any other opcode takes too.
    fn case(&mut self, id: NetId, wire: WireId, sets: &[Instructions], values: &[Bits]) {
        let stage = self.design.stage(id);
        let default = sets
            .iter()
            .copied()
            .max_by_key(|set| set.count_ones())
            .unwrap_or(0);
        let mut arms = Vec::new();
        for (&set, value) in sets
            .iter()
            .zip(values)
            .sorted_by_key(|(set, _)| **set == default)
        {
            let labels = match set == default {
                true => "default".to_owned(),
                false => members(set).map(|index| self.op_name(index)).join(", "),
            };
            arms.push((labels + ":", self.operand(value, stage, set)));
        }
        let case = Statement::Case {
            selector: self.wires.whole(self.op[&stage]),
            target: self.wires.name(wire),
            arms: aligned(arms),
            by_default: self.design.names(default),
        };
        self.put(self.users[id], &[wire], vec![case]);
        self.connect(id, wire, 0);
    }

    fn op_name(&mut self, index: usize) -> String {
        let wish = format!(
            "OP_{}",
            self.design.unit.instructions[index].name.to_uppercase()
        );
        self.op_names
            .entry(index)
            .or_insert_with(|| self.wires.fresh_name(&wish))
            .clone()
    }

    fn divider(&mut self, id: NetId, wire: WireId, x: &Bits, y: &Bits) {
        let (stage, users, name) = (self.design.stage(id), self.users[id], self.wires.name(wire));
        let [load, run] = self.divider_controls[&id].map(|control| self.wires.whole(control));
        let connections = [
            ("clk", self.use_clock()),
            ("load", load),
            ("run", run),
            ("dividend", self.operand(x, stage, users)),
            ("divisor", self.operand(y, stage, users)),
            ("quotient", format!("{name}[{}:0]", x.len() - 1)),
            (
                "remainder",
                format!("{name}[{}:{}]", x.len() + y.len() - 1, x.len()),
            ),
        ];
        let sizes = [("DIVIDEND_BITS", x.len()), ("DIVISOR_BITS", y.len())];
        self.instance(id, wire, "divider", sizes, connections.into());
    }

    /// The cell `id` as an instance of one of the unit's helper modules.
    fn instance(
        &mut self,
        id: NetId,
        wire: WireId,
        part: &str,
        parameters: [(&'static str, usize); 2],
        connections: Vec<(&str, String)>,
    ) {
        let instance = Statement::Instance {
            module: self.design.module_name(part),
            name: self
                .wires
                .fresh_name(&format!("u_{}", self.wires.name(wire))),
            parameters,
            connections: aligned(
                connections
                    .into_iter()
                    .map(|(port, value)| (port.to_owned(), value))
                    .collect(),
            ),
        };
        self.put(self.users[id], &[wire], vec![instance]);
        self.connect(id, wire, 0);
    }
}
