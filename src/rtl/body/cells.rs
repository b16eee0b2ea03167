//! The statement for each kind of cell.

use std::ops::Range;

use itertools::Itertools;

use super::{Body, RESULT};
use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::{Cell, Instructions, Table};
use crate::rtl::control::Control;
use crate::rtl::op_label;
use crate::rtl::operators::expression;
use crate::rtl::statement::{Statement, aligned, lines, sentence};
use crate::rtl::wires::{Spot, WireId};

/// The characters in a row of case labels.
const LABELS: usize = 50;

impl Body<'_> {
    /// Writes a cell, or the copies of one as an array.
    pub(super) fn cell(&mut self, copies: &[NetId]) {
        let (circuit, id) = (self.circuit, copies[0]);
        let (net, stage, users) = (&circuit.nets[id], circuit.stage(id), circuit.users[id]);
        self.enter_loop(copies);
        let is_register = net.cell == Cell::Mux && self.registers.selects(circuit, copies);
        let mut text = |bits: &Bits| self.operand(bits, stage, users);
        match (&net.cell, net.operands.as_slice()) {
            (Cell::Choose(sets), values) => self.case(copies, sets, values),
            (Cell::Row { step }, [data, steps]) => {
                let inputs = vec![("data", text(data)), ("steps", text(steps))];
                let outputs = [("shifted", self.wire_for(copies))];
                let sizes = [("WIDTH", net.width), ("STEP", *step)];
                let module = format!("{}_shift_row", circuit.stem);
                self.instance(users, module, &sizes, inputs, &outputs);
            }
            (&Cell::Rom(table), [index]) => {
                let inputs = vec![("index", text(index))];
                let outputs = [("entry", self.wire_for(copies))];
                self.instance(users, circuit.rom_module(table), &[], inputs, &outputs);
            }
            (Cell::Divide, [x, y]) => {
                let (dividend, divisor) = (text(x), text(y));
                let values = ["/", "%"].map(|operator| format!("{dividend} {operator} {divisor}"));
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
                    let name = format!("{}_{port}", circuit.name(id));
                    (port, self.declare(&name, &[copies], bits))
                });
                for ((_, wire), value) in outputs.iter().zip(&values) {
                    let target = self.wires[*wire].target();
                    self.routes.select(users, &target, value);
                }
                if circuit.selects_operands(id) {
                    self.explain_uses(users, &format!("{} and {}", values[0], values[1]));
                }
                let sizes = [("DIVIDEND_BITS", x.len()), ("DIVISOR_BITS", y.len())];
                let module = format!("{}_divider", circuit.stem);
                self.instance(users, module, &sizes, inputs, &outputs);
            }
            (&Cell::Table(Table::DivideBy(divisor)), _) => self.long_division(id, divisor),
            (Cell::Mux, [condition, set, clear]) if is_register => {
                let (condition, constant, other) = match set.value() {
                    Some(_) => (condition.clone(), set, clear),
                    None => (condition.inverted(), clear, set),
                };
                let texts = [&condition, constant, other].map(text);
                let wire = self.wire_for(copies);
                self.wires.last_block_read = 0;
                self.registers.selections.insert(wire, texts);
            }
            (cell, _) => {
                let value = expression(net, text);
                if let Cell::Table(table) = cell {
                    self.tables.insert(*table);
                }
                if circuit.is_inline(id) {
                    let first = Spot::first(self.wires.inline(&value, net.width));
                    copies.iter().for_each(|&id| self.connect(id, first));
                } else {
                    let wire = self.wire_for(copies);
                    self.explain(id);
                    if circuit.selects_operands(id) {
                        self.explain_uses(users, &value);
                    }
                    self.assign(users, wire, value);
                }
            }
        }
        self.enter_loop(&[id]);
    }

    fn explain(&mut self, id: NetId) {
        let notes = self.circuit.notes(id).into_iter();
        self.notes = notes.flat_map(sentence).collect();
    }

    /// From now on, what the first of `copies` reads is written as a function of the loop's index.
    fn enter_loop(&mut self, copies: &[NetId]) {
        let circuit = self.circuit;
        let read = |&id: &NetId| {
            let steps = circuit.steps(id);
            let bits = steps.flat_map(|id| circuit.nets[id].bits().map(Bit::plain));
            bits.filter_map(|bit| Some((bit, self.spots.get(&bit)?)))
        };
        let pairs = read(&copies[0]).zip(copies.iter().skip(1).take(1).flat_map(read));
        let step = |this: &Spot, next: &Spot| next.element + next.index - this.element - this.index;
        let steps = pairs.map(|((bit, this), (_, next))| (bit, step(this, next)));
        self.steps = steps.collect();
        self.wires.passes = copies.len();
    }

    /// The steps of a long division that follow one another from `first` on, as one loop.
    fn long_division(&mut self, first: NetId, divisor: u8) {
        let (circuit, (kept, digit)) = (self.circuit, Table::step_bits(divisor));
        let (stage, users) = (circuit.stage(first), circuit.users[first]);
        let steps = circuit.steps(first).map(|id| circuit.arrays.copies(id));
        let mut steps = steps.collect_vec();
        let index = |step: &[NetId]| &circuit.nets[step[0]].operands[0];
        let first_remainder = self.plain(&index(steps[0]).above(digit), stage);
        steps.reverse();
        let digits = steps.iter().flat_map(|step| &index(step)[..digit]);
        let digits: Bits = digits.copied().collect();
        let value = self.plain(&digits, stage);
        let name = |part: &str| format!("{}_{part}", circuit.name(first));
        let elements = Some(steps[0].len()).filter(|&count| count > 1);
        let digits = self.wires.add(&name("digits"), 0..digits.len(), elements);
        self.explain(first);
        self.assign(users, digits, value);
        let quotient = self.declare(&name("quotient"), &steps, kept..Table::INPUTS);
        let remainder = self.declare(&name("remainder"), &steps[..1], 0..kept);
        self.tables.insert(Table::DivideBy(divisor));
        let wires = [digits, quotient, remainder].map(|wire| self.wires[wire].target());
        self.wires.whole(digits);
        let division = Statement::LongDivision {
            divisor,
            steps: steps.len(),
            first_remainder,
            wires,
        };
        self.put(users, &[quotient, remainder], division);
    }

    /// A wire, or an array, that holds `bits` of each of `cells` side by side. Each cell has its copies.
    fn declare(&mut self, name: &str, cells: &[&[NetId]], bits: Range<usize>) -> WireId {
        let elements = Some(cells[0].len()).filter(|&count| count > 1);
        let wire = self.wires.add(name, 0..bits.len() * cells.len(), elements);
        for (at, copies) in cells.iter().enumerate() {
            for (element, &id) in copies.iter().enumerate() {
                let first = Spot::element(wire, element).above(at * bits.len());
                self.place(&Bits::of_net(id, bits.end)[bits.start..], first);
            }
        }
        wire
    }

    fn wire_for(&mut self, copies: &[NetId]) -> WireId {
        let (circuit, net) = (self.circuit, &self.circuit.nets[copies[0]]);
        let wire = self.declare(circuit.name(copies[0]), &[copies], 0..net.width);
        if matches!(net.cell, Cell::Mux | Cell::Choose(_)) && net.bits().any(Bit::is_constant) {
            self.registers.with_constants.insert(wire);
        }
        wire
    }

    /// The default repeats the arm of the most instructions, so that it costs nothing.
    fn case(&mut self, copies: &[NetId], sets: &[Instructions], values: &[Bits]) {
        let (circuit, id) = (self.circuit, copies[0]);
        let stage = circuit.stage(id);
        let (mut arms, mut default) = (Vec::new(), (0, String::new()));
        let mut selected = Vec::new();
        for (&set, value) in sets.iter().zip(values) {
            let labels = circuit.instructions(set).map(op_label).join(", ");
            let value = self.operand(value, stage, set);
            selected.push((set, value.clone()));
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
        for (set, value) in selected {
            self.routes.select(set, &self.wires[wire].target(), &value);
        }
        let case = Statement::Case {
            selector: self.control(Control::Op(if circuit.stalls { 0 } else { stage })),
            target: self.wires[wire].target(),
            arms: aligned(arms),
        };
        let operator = circuit.operator_after(id);
        let owners = operator.map_or(RESULT, |_| circuit.users[id]);
        self.explain(id);
        self.put(owners, &[wire], case);
    }

    /// An instance of one of the unit's helper modules.
    fn instance(
        &mut self,
        users: Instructions,
        module: String,
        parameters: &[(&'static str, usize)],
        inputs: Vec<(&str, String)>,
        outputs: &[(&str, WireId)],
    ) {
        let driven = outputs
            .iter()
            .map(|&(port, wire)| (port, self.wires[wire].target()));
        let connections = inputs.into_iter().chain(driven);
        let connections = connections.map(|(port, value)| (port.to_owned(), value));
        let wires = outputs.iter().map(|output| output.1).collect_vec();
        let name = format!("u_{}", self.wires[wires[0]].name).replace("_quotient", "");
        let instance = Statement::Instance {
            module,
            parameters: parameters.to_vec(),
            connections: aligned(connections.collect()),
            name: self.wires.fresh_name(&name),
        };
        self.put(users, &wires, instance);
    }
}
