//! The registers that carry values from stage to stage.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;

use super::Body;
use crate::datapath::bits::{Bit, NetId};
use crate::datapath::netlist::Cell;
use crate::rtl::circuit::Circuit;
use crate::rtl::control::Control;
use crate::rtl::statement::{Block, Statement, aligned};
use crate::rtl::wires::WireId;

/// A value that waits this many cycles or more, unread, goes through shift-register LUTs.
const DELAY_LINE: u32 = 3;

#[derive(Default)]
pub(crate) struct Registers {
    /// For the stage after the one that computes them, the bits that are read later, and when.
    planned: BTreeMap<u32, Vec<(Bit, u32)>>,
    /// For each wire and the stage that computes it, the bits that each later stage reads.
    reads: BTreeMap<(WireId, u32), BTreeMap<u32, Range<usize>>>,
    /// The wires of multiplexers that have a constant input.
    pub with_constants: BTreeSet<WireId>,
    /// For each net, the first stage that reads it.
    first_reads: BTreeMap<NetId, u32>,
    /// The multiplexers that are left to a register: when it takes a constant, which, and what else.
    pub selections: BTreeMap<WireId, [String; 3]>,
    /// The registers that stand for those, whose wires are never declared.
    stand_ins: BTreeMap<WireId, WireId>,
    /// The register that holds a wire's value from a stage on.
    holders: BTreeMap<(WireId, u32), WireId>,
}

impl Registers {
    /// Notes that `stage` reads `bits`.
    pub fn plan(&mut self, circuit: &Circuit, bits: impl Iterator<Item = Bit>, stage: u32) {
        for (bit, (net, _)) in bits.filter_map(|bit| Some((bit, bit.source()?))) {
            let (cell, ready) = (&circuit.nets[net].cell, circuit.ready_stage(net));
            let first = self.first_reads.entry(net).or_insert(stage);
            *first = stage.min(*first);
            let stands_still = matches!(cell, Cell::LaneConstant(_) | Cell::Divide)
                || circuit.stalls && cell.is_port();
            if stage > ready && !stands_still {
                let later = self.planned.entry(ready + 1).or_default();
                later.push((bit.plain(), stage));
            }
        }
    }

    /// Whether a register can stand for these multiplexers, with its reset for a constant input.
    pub fn selects(&self, circuit: &Circuit, copies: &[NetId]) -> bool {
        let wait = copies
            .iter()
            .map(|id| self.first_reads[id] - circuit.stage(*id))
            .min();
        let arms = &circuit.nets[copies[0]].operands[1..];
        !circuit.stalls
            && matches!(wait, Some(1..DELAY_LINE))
            && arms.iter().any(|arm| arm.value().is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.holders.is_empty()
    }

    pub fn first_declared(&self, wire: WireId) -> WireId {
        self.stand_ins.get(&wire).copied().unwrap_or(wire)
    }

    pub fn holder(&self, wire: WireId, stage: u32) -> WireId {
        let latest = self.holders.range((wire, 0)..=(wire, stage)).next_back();
        latest.map_or(wire, |(_, &register)| register)
    }
}

fn hull(x: Range<usize>, y: Range<usize>) -> Range<usize> {
    x.start.min(y.start)..x.end.max(y.end)
}

impl Body<'_> {
    /// The registers that begin `stage`.
    pub(super) fn write_registers(&mut self, stage: u32) {
        for (bit, read) in self.registers.planned.remove(&stage).unwrap_or_default() {
            let spot = self.spots[&bit];
            let reads = self.registers.reads.entry((spot.wire, stage - 1));
            let one = spot.index..spot.index + 1;
            let known = reads.or_default().entry(read).or_insert(one.clone());
            *known = hull(known.clone(), one);
        }
        let stalls = self.circuit.stalls;
        let (mut loads, mut line_ends) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (&(wire, ready), reads) in &self.registers.reads {
            let later = reads.range(stage..);
            let (Some((&next, _)), age) = (later.clone().next(), stage - ready) else {
                continue;
            };
            let needed = later.map(|(_, bits)| bits.clone());
            let bits = needed.fold(reads[&next].clone(), hull);
            let before = reads.range(..stage).next_back();
            let wait = next - before.map_or(ready, |(&before, _)| before);
            let is_line = wait >= DELAY_LINE && !stalls;
            // A stalling unit holds its inputs, so one register keeps a value to the end.
            if (stalls && age > 1) || (is_line && stage < next) {
                continue;
            }
            let (name, elements) = (self.wires[wire].name.clone(), self.wires[wire].elements);
            let source = self.registers.holder(wire, stage);
            let mut value = self.wires.of_each(source, bits.clone());
            let aged = match stalls {
                true => format!("{name}_q"),
                false => format!("{name}_q{age}"),
            };
            let mut register = self.wires.add(&aged, bits.clone(), elements);
            self.registers.holders.insert((wire, stage), register);
            if self.registers.selections.contains_key(&source) {
                self.registers.stand_ins.insert(source, register);
            } else if bits.start == 0 {
                let target = self.wires[register].target();
                self.routes.delay(target, value.clone());
            }
            if is_line {
                let (end, oldest) = (register, bits.len() * (wait as usize - 1));
                let all = 0..oldest + bits.len();
                let line = format!("{name}_line_q");
                register = self.wires.add(&line, all.clone(), elements);
                value = format!("{{{}, {value}}}", self.wires.of_each(register, 0..oldest));
                line_ends.push((end, self.wires.of_each(register, oldest..all.end)));
            }
            let mut reset = None;
            let enable = if let Some([condition, constant, other]) =
                self.registers.selections.remove(&source)
            {
                (reset, value) = (Some((condition, constant)), other);
                Ok(Control::Valid(stage - 1))
            } else if is_line {
                Err("A shift register in LUTs moves in every cycle.")
            } else if stalls && ready > 0 {
                Err("No enable is needed, since the inputs stand still.")
            } else if self.registers.with_constants.contains(&source) {
                Err(
                    "No enable, so that a synchronous reset can make the constants here, which saves LUTs.",
                )
            } else {
                Ok(Control::Valid(stage - 1))
            };
            let alike = loads.entry((elements, enable, reset)).or_default();
            alike.push((register, value));
        }
        let at = self.blocks.len();
        self.blocks.extend((!loads.is_empty()).then(Block::default));
        for ((_, enable, reset), transfers) in loads {
            self.control(Control::Clock);
            let wires = transfers.iter().map(|transfer| transfer.0).collect_vec();
            let row = |(wire, value): (WireId, _)| (self.wires[wire].target(), value);
            let registers = Statement::Registers {
                transfers: aligned(transfers.into_iter().map(row).collect()),
                reset,
                enable: enable.map(|enable| self.control(enable)),
            };
            self.append(at, &wires, registers);
        }
        for (end, value) in line_ends {
            let target = self.wires[end].target();
            self.append(at, &[end], Statement::Assign { target, value });
        }
    }
}
