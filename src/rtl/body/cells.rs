//! The statement for each kind of cell.

use itertools::Itertools;

use super::{Body, RESULT};
use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::{Cell, Instructions};
use crate::rtl::control::Control;
use crate::rtl::op_label;
use crate::rtl::operators::expression;
use crate::rtl::statement::{Statement, aligned, lines};
use crate::rtl::wires::{Spot, WireId};

/// A value that is read once gets no wire if its expression has at most this many characters.
const INLINE: usize = 48;
/// The characters in a row of case labels.
const LABELS: usize = 50;

impl Body<'_> {
    /// Writes a cell, or the copies of one as an array.
    pub(super) fn cell(&mut self, copies: &[NetId]) {
        let (circuit, id) = (self.circuit, copies[0]);
        let (net, stage, users) = (&circuit.nets[id], circuit.stage(id), circuit.users[id]);
        self.enter_loop(copies);
        let mut text = |bits: &Bits| self.operand(bits, stage, users);
        match (&net.cell, net.operands.as_slice()) {
            (Cell::Choose(sets), values) => self.case(copies, sets, values),
            (Cell::Row { step }, [data, steps]) => {
                let inputs = vec![("data", text(data)), ("steps", text(steps))];
                let outputs = [("shifted", self.wire_for(copies))];
                let sizes = [("WIDTH", net.width), ("STEP", *step)];
                self.instance(users, "shift_row", sizes, inputs, &outputs);
            }
            (Cell::Divide, [x, y]) => {
                let (dividend, divisor) = (text(x), text(y));
                let timing = circuit.timings().binary_search(&circuit.timing(id));
                let timing = timing.expect("every divider's timing is listed");
                let inputs = vec![
                    ("clk", self.control(Control::Clock)),
                    ("load", self.control(Control::Load(timing))),
                    ("run", self.control(Control::Run(timing))),
                    ("dividend", dividend),
                    ("divisor", divisor),
                ];
                let parts = [("quotient", 0..x.len()), ("remainder", x.len()..net.width)];
                let outputs = parts.map(|(port, bits)| {
                    let name = format!("{}_{port}", circuit.owner(users));
                    (port, self.wire_for_part(copies, &name, bits))
                });
                let sizes = [("DIVIDEND_BITS", x.len()), ("DIVISOR_BITS", y.len())];
                self.instance(users, "divider", sizes, inputs, &outputs);
            }
            (cell, _) => {
                let value = expression(net, text);
                if let Cell::Table(table) = cell {
                    self.tables.insert(*table);
                }
                if value.len() <= INLINE && self.can_inline(copies) {
                    let wire = self.wires.inline(&value, net.width);
                    copies
                        .iter()
                        .for_each(|&id| self.connect(id, Spot::first(wire)));
                } else {
                    let wire = self.wire_for(copies);
                    self.assign(users, wire, value);
                }
            }
        }
        self.enter_loop(&[id]);
    }

    /// From now on, what the first of `copies` reads is written as a function of the loop's index.
    fn enter_loop(&mut self, copies: &[NetId]) {
        let read = |&id: &NetId| {
            let bits = self.circuit.nets[id].bits().map(Bit::plain);
            bits.filter_map(|bit| Some((bit, self.spots.get(&bit)?)))
        };
        let pairs = read(&copies[0]).zip(copies.iter().skip(1).take(1).flat_map(read));
        let step = |this: &Spot, next: &Spot| next.element + next.index - this.element - this.index;
        self.steps = pairs
            .map(|((bit, this), (_, next))| (bit, step(this, next)))
            .collect();
        self.wires.passes = copies.len();
    }

    /// Whether each copy is an unnamed gate, comparison or sum that one operator reads in one piece.
    fn can_inline(&self, copies: &[NetId]) -> bool {
        let circuit = self.circuit;
        let fits = |(element, &id): (usize, &NetId)| {
            let [reader] = circuit.readers[id][..] else {
                return false;
            };
            let (net, readers) = (&circuit.nets[id], circuit.arrays.copies(reader));
            let operands = circuit.nets[reader].operands.iter();
            let Ok(operand) = operands
                .filter(|bits| bits.nets().contains(&id))
                .exactly_one()
            else {
                return false;
            };
            let is_own = |bit: &Bit| bit.source().is_some_and(|(source, _)| source == id);
            let runs = operand
                .split(|bit| !is_own(bit))
                .filter(|run| !run.is_empty());
            let whole = Bits::of_net(id, net.width);
            let is_whole = |run: &[Bit]| {
                let bits = run.iter().map(|bit| bit.inverted_if(run[0].is_inverted()));
                bits.dedup().eq(whole.iter().copied()) && (run.len() == net.width || net.width == 1)
            };
            let mut results = circuit.hardware.netlist.results();
            let is_simple = matches!(net.cell, Cell::Gate(_) | Cell::Less { .. } | Cell::Equal);
            (is_simple || net.cell == Cell::Add && *operand == whole)
                && runs.exactly_one().is_ok_and(is_whole)
                && circuit.operator_after(id).is_some()
                && circuit.stage(reader) == circuit.stage(id)
                && (readers.len(), readers.get(element)) == (copies.len(), Some(&reader))
                && !results.any(|(_, bits)| bits.nets().contains(&id))
        };
        circuit.label(copies[0]).is_none() && copies.iter().enumerate().all(fits)
    }

    fn wire_for(&mut self, copies: &[NetId]) -> WireId {
        let (name, net) = (self.circuit.name(copies[0]), &self.circuit.nets[copies[0]]);
        let wire = self.wire_for_part(copies, &name, 0..net.width);
        if matches!(net.cell, Cell::Mux | Cell::Choose(_)) && net.bits().any(Bit::is_constant) {
            self.registers.with_constants.insert(wire);
        }
        wire
    }

    fn wire_for_part(
        &mut self,
        copies: &[NetId],
        name: &str,
        bits: std::ops::Range<usize>,
    ) -> WireId {
        let elements = Some(copies.len()).filter(|&count| count > 1);
        let wire = self.wires.add(name, 0..bits.len(), elements);
        for (element, &id) in copies.iter().enumerate() {
            let first = Spot::element(wire, element);
            self.place(&Bits::of_net(id, bits.end)[bits.start..], first);
        }
        wire
    }

    /// The default repeats the arm of the most instructions, so that it costs nothing.
    fn case(&mut self, copies: &[NetId], sets: &[Instructions], values: &[Bits]) {
        let (circuit, id) = (self.circuit, copies[0]);
        let stage = circuit.stage(id);
        let (mut arms, mut default) = (Vec::new(), (0, String::new()));
        for (&set, value) in sets.iter().zip(values) {
            let labels = circuit.instructions(set).map(op_label).join(", ");
            let value = self.operand(value, stage, set);
            if set.count_ones() >= default.0 {
                default = (set.count_ones(), value.clone());
            }
            // Many labels take several rows, of which the last has the value.
            let mut rows = lines(&format!("{labels}:"), LABELS);
            let last = rows.pop().map(|row| (row, value));
            arms.extend(rows.into_iter().map(|row| (row, String::new())).chain(last));
        }
        arms.push(("default:".to_owned(), default.1));
        let wire = self.wire_for(copies);
        let case = Statement::Case {
            selector: self.control(Control::Op(if circuit.stalls { 0 } else { stage })),
            target: self.wires[wire].target(),
            arms: aligned(arms),
        };
        let owners = circuit
            .operator_after(id)
            .map_or(RESULT, |_| circuit.users[id]);
        self.put(owners, &[wire], case);
    }

    /// An instance of one of the unit's helper modules.
    fn instance(
        &mut self,
        users: Instructions,
        part: &str,
        parameters: [(&'static str, usize); 2],
        inputs: Vec<(&str, String)>,
        outputs: &[(&str, WireId)],
    ) {
        let driven = outputs
            .iter()
            .map(|&(port, wire)| (port, self.wires[wire].target()));
        let connections = inputs.into_iter().chain(driven);
        let instance = Statement::Instance {
            module: format!("{}_{part}", self.circuit.stem),
            parameters,
            connections: aligned(
                connections
                    .map(|(port, value)| (port.to_owned(), value))
                    .collect(),
            ),
            name: self.wires.fresh_name(&format!("u_{part}")),
        };
        self.put(
            users,
            &outputs.iter().map(|output| output.1).collect_vec(),
            instance,
        );
    }
}
