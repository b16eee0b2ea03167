//! Passes that copy a netlist into a new one: narrowing, and splitting cells that are too slow.

use std::ops::Range;

use itertools::Itertools;

use super::bits::{Bit, Bits, NetId};
use super::builder::Builder;
use super::netlist::{Cell, Gate, Label, NamedBy, Net, Netlist, Output};

/// A netlist in the making, and where each bit of the old one went.
pub(crate) struct Rewrite<'a> {
    old: &'a Netlist,
    pub builder: Builder,
    /// For each old net, the index of the first bit that was copied, and the copies.
    images: Vec<(usize, Bits)>,
}

impl<'a> Rewrite<'a> {
    pub fn new(old: &'a Netlist) -> Self {
        Self {
            old,
            builder: Builder::new(),
            images: vec![Default::default(); old.nets.len()],
        }
    }

    fn bit(&self, net: NetId, index: usize) -> Option<Bit> {
        let (start, image) = &self.images[net];
        image.get(index.checked_sub(*start)?).copied()
    }

    /// The new bits for `old` ones, which must have been copied.
    pub fn image(&self, old: &Bits) -> Bits {
        old.mapped(|net, index| {
            self.bit(net, index)
                .expect("operands are copied before users")
        })
    }

    pub fn set(&mut self, old: NetId, image: Bits) {
        self.images[old] = (0, image);
    }

    /// The operands of `net` in the new netlist, with the builder set to its scope.
    pub fn enter(&mut self, net: &Net) -> Vec<Bits> {
        self.builder.scope = net.scope;
        net.operands.iter().map(|it| self.image(it)).collect()
    }

    pub fn keep(&mut self, id: NetId) {
        let net = &self.old.nets[id];
        let operands = self.enter(net);
        let image = self.builder.simplified(&net.cell, net.width, operands);
        self.set(id, image);
    }

    pub fn finish(self) -> Netlist {
        let result = |result: &Option<(_, Bits)>| {
            result.as_ref().map(|(set, bits)| (*set, self.image(bits)))
        };
        let output = |old: &Output| Output {
            state: old.state,
            lane: result(&old.lane),
            first: result(&old.first),
        };
        let label = |label: &Label| {
            let copied = |bit: &&Bit| {
                bit.source()
                    .is_none_or(|(net, at)| self.bit(net, at).is_some())
            };
            let bits = self.image(&label.bits.iter().take_while(copied).copied().collect());
            bits.value().is_none().then(|| Label {
                bits,
                name: label.name.clone(),
                ..*label
            })
        };
        // A note holds for a cell, whichever instruction uses it. A name is given for each.
        let notes = self.builder.names.iter().flat_map(|(by, name, bits)| {
            let count = if *by == NamedBy::Note {
                1
            } else {
                self.old.instruction_count
            };
            (0..count).map(|instruction| Label {
                instruction,
                name: name.clone(),
                by: *by,
                bits: bits.clone(),
            })
        });
        Netlist {
            labels: self
                .old
                .labels
                .iter()
                .filter_map(label)
                .chain(notes)
                .collect(),
            instruction_count: self.old.instruction_count,
            outputs: self.old.outputs.iter().map(output).collect(),
            nets: self.builder.finish(),
        }
    }
}

/// Drops the cells and the bits on which no result depends, until nothing more goes.
pub fn narrow(mut netlist: Netlist) -> Netlist {
    loop {
        let wanted = wanted_bits(&netlist);
        let mut pairs = netlist.nets.iter().zip(&wanted);
        if pairs.all(|(net, range)| *range == (0..net.width)) {
            return netlist;
        }
        let mut copy = Rewrite::new(&netlist);
        for (id, (net, range)) in netlist.nets.iter().zip(wanted).enumerate() {
            if !range.is_empty() {
                copy.builder.scope = net.scope;
                let operands = operands_for(net, &range);
                let operands = operands.iter().map(|old| copy.image(old)).collect();
                let image = copy.builder.simplified(&net.cell, range.len(), operands);
                copy.images[id] = (range.start, image);
            }
        }
        netlist = copy.finish();
    }
}

/// For each net, the range of its bits that must be built.
fn wanted_bits(netlist: &Netlist) -> Vec<Range<usize>> {
    fn want(wanted: &mut [Range<usize>], bits: impl Iterator<Item = Bit>) {
        for (net, index) in bits.filter_map(Bit::source) {
            let Range { start, end } = wanted[net];
            let start = if end == 0 { index } else { start.min(index) };
            wanted[net] = start..end.max(index + 1);
        }
    }
    let mut wanted = vec![0..0; netlist.nets.len()];
    want(&mut wanted, netlist.result_bits());
    for (id, net) in netlist.nets.iter().enumerate().rev() {
        if wanted[id].is_empty() {
            continue;
        }
        wanted[id] = match net.cell {
            Cell::Gate(_)
            | Cell::Mux
            | Cell::Choose(_)
            | Cell::Funnel
            | Cell::Row { .. }
            | Cell::FromLane(_) => wanted[id].clone(),
            Cell::Add | Cell::Multiply { .. } => 0..wanted[id].end,
            _ => 0..net.width,
        };
        for operand in operands_for(net, &wanted[id]) {
            want(&mut wanted, operand.iter().copied());
        }
    }
    wanted
}

/// The operands of a cell that computes only `range` of `net`.
fn operands_for(net: &Net, range: &Range<usize>) -> Vec<Bits> {
    let operand = |(position, bits): (usize, &Bits)| match (&net.cell, position) {
        (Cell::Mux, 0) | (Cell::Add, 2) | (Cell::Funnel | Cell::Row { .. }, 1) => bits.clone(),
        (Cell::Funnel | Cell::Row { .. }, _) => {
            bits.slice(range.start..range.end + bits.len() - net.width)
        }
        (Cell::Multiply { .. }, _) => bits.unsigned(bits.len().min(range.end)),
        (Cell::Gate(_) | Cell::Mux | Cell::Choose(_) | Cell::Add | Cell::FromLane(_), _) => {
            bits.slice(range.clone())
        }
        _ => bits.clone(),
    };
    net.operands.iter().enumerate().map(operand).collect()
}

/// Where a multiplier selects among constants, gives them back the bits that they have in common,
/// so that they read as they were written. Synthesis takes those bits out again.
pub(crate) fn restore_factors(netlist: &mut Netlist) {
    for (id, readers) in netlist.readers().into_iter().enumerate() {
        let (&[reader], false) = (&readers[..], netlist.is_result(id)) else {
            continue;
        };
        let (earlier, later) = netlist.nets.split_at_mut(reader);
        let (choice, product) = (&mut earlier[id], &mut later[0]);
        let operands = product.operands.iter_mut();
        let factor = operands.filter(|bits| bits.nets().contains(&id));
        if let (Cell::Choose(_), Cell::Multiply { .. }) = (&choice.cell, &product.cell)
            && let Ok(factor) = factor.exactly_one()
            && factor.nets().all(|net| net == id)
            && choice.sources().next().is_none()
        {
            for arm in &mut choice.operands {
                *arm = factor.mapped(|_, index| arm[index]);
            }
            (choice.width, *factor) = (factor.len(), Bits::of_net(id, factor.len()));
        }
    }
}

/// Halves every cell that `too_slow` names until none is left, so that registers can go between the
/// halves. A cell that cannot be halved stays.
pub fn split(netlist: Netlist, too_slow: impl Fn(&Net) -> bool) -> Netlist {
    replace_all(netlist, |_, net| can_halve(net) && too_slow(net), halve)
}

/// Rebuilds the cells that `picks` names, until it names none.
pub(crate) fn replace_all(
    mut netlist: Netlist,
    picks: impl Fn(&Netlist, &Net) -> bool,
    build: fn(&mut Builder, &Net, &[Bits]) -> Bits,
) -> Netlist {
    while netlist.nets.iter().any(|net| picks(&netlist, net)) {
        let mut copy = Rewrite::new(&netlist);
        for (id, net) in netlist.nets.iter().enumerate() {
            if picks(&netlist, net) {
                let operands = copy.enter(net);
                let image = build(&mut copy.builder, net, &operands);
                copy.set(id, image);
            } else {
                copy.keep(id);
            }
        }
        netlist = narrow(copy.finish());
    }
    netlist
}

fn can_halve(net: &Net) -> bool {
    match net.cell {
        Cell::Add | Cell::Less { .. } | Cell::Equal => net.operands[0].len() > 4,
        Cell::Multiply { .. } => net.operands.iter().any(|operand| operand.len() > 18),
        Cell::Gate(_) | Cell::Choose(_) => net.operands.len() > 2,
        Cell::Funnel => true,
        _ => false,
    }
}

fn halve(builder: &mut Builder, net: &Net, operands: &[Bits]) -> Bits {
    let halves = |bits: &Bits| (bits.unsigned(bits.len() / 2), bits.above(bits.len() / 2));
    let ((x_low, x_high), (y_low, y_high)) = (halves(&operands[0]), halves(&operands[1]));
    let middle = operands.len() / 2;
    match &net.cell {
        Cell::Add => {
            let kept = x_low.len();
            let [x_low, y_low] = [x_low, y_low].map(|low| low.unsigned(kept + 1));
            let low = builder.add_with_carry(&x_low, &y_low, operands[2][0]);
            let high = builder.add_with_carry(&x_high, &y_high, low[kept]);
            low.unsigned(kept).below(&high)
        }
        Cell::Less { signed } => {
            let tie = builder.equal(&x_high, &y_high);
            let low = builder.less(&x_low, &y_low, false);
            let high = builder.less(&x_high, &y_high, *signed);
            builder.mux(tie, &low.into(), &high.into())
        }
        Cell::Equal => {
            let low = builder.equal(&x_low, &y_low);
            let high = builder.equal(&x_high, &y_high);
            builder.bit_gate(Gate::And, low, high).into()
        }
        Cell::Multiply { signed } => {
            let wide = usize::from(operands[1].len() > operands[0].len());
            let (low, high) = halves(&operands[wide]);
            let other = operands[1 - wide].extended(net.width, *signed);
            let high = high.extended(net.width, *signed).shifted_left(low.len());
            let parts = [low.unsigned(net.width), high].map(|part| builder.multiply(&part, &other));
            builder.add(&parts[0], &parts[1])
        }
        Cell::Funnel => builder.rows(&operands[0], &operands[1]),
        Cell::Gate(gate) => {
            let parts =
                [&operands[..middle], &operands[middle..]].map(|part| builder.gate(*gate, part));
            builder.gate(*gate, &parts)
        }
        Cell::Choose(arms) => {
            let parts = [0..middle, middle..arms.len()].map(|part| {
                let all = arms[part.clone()].iter().fold(0, |all, arm| all | arm);
                let part = part.map(|arm| (arms[arm], operands[arm].clone()));
                (all, builder.choose(part))
            });
            builder.choose(parts)
        }
        _ => unreachable!("`can_halve` lists the cells above"),
    }
}
