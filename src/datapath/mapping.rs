//! Predicts what synthesis makes of a netlist. Bitwise logic is packed into LUTs bit by bit, carry
//! chains ripple bit by bit, and the other cells are priced by the cost model's table.

mod arithmetic;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::arithmetic::WHOLE_DIVISOR_BITS;
use super::bits::{Bit, index_width};
use super::blocks::{block_area, rom_bit};
use super::builder::gate_as_wire;
use super::cost::{CostModel, Fpga};
use super::netlist::{Cell, Net, Netlist, Scope};

/// When a signal settles, by both measures of the clock budget.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Arrival {
    cells: f32,
    ps: f32,
}

impl Arrival {
    const NEVER: Self = Self {
        cells: f32::INFINITY,
        ps: f32::INFINITY,
    };

    fn new(cells: f64, ps: f64) -> Self {
        Self {
            cells: cells as f32,
            ps: ps as f32,
        }
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            cells: self.cells.max(other.cells),
            ps: self.ps.max(other.ps),
        }
    }

    pub fn after(self, delay: Self) -> Self {
        Self {
            cells: self.cells + delay.cells,
            ps: self.ps + delay.ps,
        }
    }
}

type Leaves = SmallVec<[Bit; 6]>;

/// The logic of one bit, back to the signals that must exist for it.
#[derive(Clone)]
struct Cone {
    leaves: Leaves,
    /// Inputs that are no bit of a net, such as select lines decoded from the opcode.
    controls: usize,
    luts: f32,
    leaves_ready: Arrival,
}

#[derive(Clone)]
enum Driver {
    Hard,
    Wire(Bit),
    Logic(Cone),
}

/// One net as it would be built in a given stage.
pub(crate) struct Mapped {
    /// The stage in which its value appears.
    pub stage: u32,
    /// When its last bit settles, or its last flip-flop's input.
    pub settled: Arrival,
    bits: Vec<(Arrival, Driver)>,
    /// LUTs beyond the cones of `bits`, and the signals that they read.
    hard_luts: f32,
    hard_inputs: Vec<Bit>,
    /// How many values a tree of adders has added up to here.
    terms: usize,
}

pub(crate) struct Mapper<'a> {
    cost: &'a CostModel,
    fpga: &'a Fpga,
    op_width: usize,
    pub nets: Vec<Mapped>,
}

impl<'a> Mapper<'a> {
    pub fn new(cost: &'a CostModel, fpga: &'a Fpga, instruction_count: usize) -> Self {
        Self {
            cost,
            fpga,
            op_width: index_width(instruction_count),
            nets: Vec::new(),
        }
    }

    /// `arrival` as a share of the clock period.
    pub fn load(&self, arrival: Arrival) -> f64 {
        (f64::from(arrival.cells) / self.cost.cycle.0)
            .max(f64::from(arrival.ps) / self.fpga.cycle_ps.0)
    }

    /// The delay of `net` with all its operands straight from registers.
    pub fn alone(&self, net: &Net) -> Arrival {
        self.map(net, u32::MAX / 2).settled
    }

    /// The LUTs in each lane, and those built once. All nets must have been mapped.
    pub fn area(&self, netlist: &Netlist) -> (f64, f64) {
        let none = |net: &Mapped| vec![false; net.bits.len()];
        let mut needed = self.nets.iter().map(none).collect_vec();
        let need = |needed: &mut [Vec<bool>], bits: &[Bit]| {
            let sources = bits.iter().filter_map(|bit| bit.source());
            sources.for_each(|(net, index)| needed[net][index] = true);
        };
        need(&mut needed, &netlist.result_bits().collect_vec());
        let (mut each_lane, mut once) = (0.0, 0.0);
        for (id, mapped) in self.nets.iter().enumerate().rev() {
            let mut luts = mapped.hard_luts;
            need(&mut needed, &mapped.hard_inputs);
            for (index, (_, driver)) in mapped.bits.iter().enumerate().rev() {
                match driver {
                    _ if !needed[id][index] => {}
                    Driver::Hard => {}
                    Driver::Wire(bit) => need(&mut needed, &[*bit]),
                    Driver::Logic(cone) => {
                        luts += cone.luts;
                        need(&mut needed, &cone.leaves);
                    }
                }
            }
            match netlist.nets[id].scope {
                Scope::Once => once += f64::from(luts),
                Scope::EachLane => each_lane += f64::from(luts),
            }
        }
        (each_lane, once)
    }

    /// How `bit` is driven within `stage`; nothing if it is a constant or comes from a register.
    fn driver(&self, bit: Bit, stage: u32) -> Option<&(Arrival, Driver)> {
        let (net, index) = bit.source()?;
        Some(&self.nets.get(net).filter(|net| net.stage == stage)?.bits[index])
    }

    fn ready(&self, bits: &[Bit], stage: u32) -> Arrival {
        let drivers = bits.iter().filter_map(|&bit| self.driver(bit, stage));
        drivers.fold(Arrival::default(), |latest, (ready, _)| latest.max(*ready))
    }

    fn cone(&self, bit: Bit, stage: u32) -> Option<&Cone> {
        match self.driver(bit, stage)? {
            (_, Driver::Logic(cone)) if cone.luts == 1.0 => Some(cone),
            _ => None,
        }
    }

    /// The different signals among `bits`, seen through cells that only pass them on.
    fn signals(&self, bits: impl IntoIterator<Item = Bit>, stage: u32) -> Leaves {
        let mut signals = Leaves::new();
        for mut bit in bits {
            if let Some((_, Driver::Wire(source))) = self.driver(bit, stage) {
                bit = *source;
            }
            if !bit.is_constant() && !signals.contains(&bit.plain()) {
                signals.push(bit.plain());
            }
        }
        signals
    }

    fn levels(&self, count: f64) -> Arrival {
        Arrival::new(count * self.fpga.lut_depth.0, count * self.fpga.lut_ps.0)
    }

    fn wire(&self, bit: Bit, stage: u32) -> (Arrival, Driver) {
        let source = self.signals([bit], stage).first().copied().unwrap_or(bit);
        (self.ready(&[bit], stage), Driver::Wire(source))
    }

    /// Any function of `inputs` and `controls` select lines. It takes in the logic of as many
    /// inputs as fit a LUT, the latest first.
    fn logic(&self, inputs: Leaves, controls: usize, stage: u32) -> (Arrival, Driver) {
        let capacity = self.fpga.lut_inputs.0;
        let decoded = f64::from(controls > 0 && self.op_width > controls);
        let mut cone = Cone {
            leaves: inputs,
            controls,
            luts: 1.0,
            leaves_ready: self.levels(decoded),
        };
        let with_cone = |&bit: &Bit| Some((bit, self.cone(bit, stage)?));
        let mut open: SmallVec<[_; 6]> = cone.leaves.iter().filter_map(with_cone).collect();
        open.sort_by(|(_, x), (_, y)| {
            let lateness = y.leaves_ready.cells.total_cmp(&x.leaves_ready.cells);
            lateness.then(x.leaves.len().cmp(&y.leaves.len()))
        });
        // Cones that overlap may fit together where none fits alone.
        let all = std::iter::once(open.as_slice()).filter(|all| all.len() > 1);
        for group in all.chain(open.chunks(1)) {
            let mut leaves = cone.leaves.clone();
            let mut controls = cone.controls;
            for (bit, inner) in group {
                if let Some(at) = leaves.iter().position(|leaf| leaf == bit) {
                    leaves.swap_remove(at);
                    controls += inner.controls;
                    for leaf in &inner.leaves {
                        leaves.extend((!leaves.contains(leaf)).then_some(*leaf));
                    }
                }
            }
            if leaves.len() + controls <= capacity {
                let inner_ready = group.iter().map(|(_, inner)| inner.leaves_ready);
                cone.leaves_ready = inner_ready.fold(cone.leaves_ready, Arrival::max);
                (cone.leaves, cone.controls) = (leaves, controls);
            }
        }
        cone.leaves_ready = cone.leaves_ready.max(self.ready(&cone.leaves, stage));
        let mut levels = 1;
        if cone.leaves.len() + cone.controls > capacity {
            // A tree of LUTs; in a multiplexer two inputs of each go to select lines.
            let fan_in = if controls > 0 { capacity - 2 } else { capacity };
            cone.luts = (cone.leaves.len().max(2) - 1).div_ceil(fan_in - 1).max(2) as f32;
            levels = ((cone.leaves.len().max(2) - 1).ilog(fan_in) + 1).max(2);
        }
        let ready = cone.leaves_ready.after(self.levels(levels.into()));
        (ready, Driver::Logic(cone))
    }

    /// One bit of a ROM.
    fn rom(&self, index: Leaves, stage: u32) -> (Arrival, Driver) {
        if index.len() <= self.fpga.lut_inputs.0 {
            return self.logic(index, 0, stage);
        }
        let (luts, depth) = rom_bit(self.fpga, index.len());
        let cone = Cone {
            leaves_ready: self.ready(&index, stage),
            leaves: index,
            controls: 0,
            luts: luts as f32,
        };
        (
            cone.leaves_ready.after(self.levels(depth)),
            Driver::Logic(cone),
        )
    }

    /// `net` built in `stage`, after the nets that have been mapped so far.
    pub fn map(&self, net: &Net, stage: u32) -> Mapped {
        let mut mapped = Mapped {
            stage: stage + net.cycles(),
            settled: Arrival::default(),
            bits: Vec::new(),
            hard_luts: 0.0,
            hard_inputs: Vec::new(),
            terms: 1,
        };
        let column = |index: usize| net.operands.iter().map(move |operand| operand[index]);
        let each = |bit: &dyn Fn(usize) -> (Arrival, Driver)| (0..net.width).map(bit).collect_vec();
        let logic = |inputs: &mut dyn Iterator<Item = Bit>| {
            self.logic(self.signals(inputs, stage), 0, stage)
        };
        mapped.bits = match &net.cell {
            Cell::Input(_) | Cell::Gather(..) | Cell::LaneConstant(_) | Cell::Enabled(_) => {
                each(&|_| (Arrival::default(), Driver::Hard))
            }
            // A RAM in LUTs, and the gate that gives its value after a reset.
            Cell::State(_) => each(&|_| (self.levels(2.0), Driver::Hard)),
            Cell::FromLane(_) => {
                mapped.hard_inputs.extend(net.bits());
                each(&|at| (self.ready(&[net.operands[0][at]], stage), Driver::Hard))
            }
            Cell::Gate(gate) => each(&|index| match gate_as_wire(*gate, column(index)) {
                Some(bit) => self.wire(bit, stage),
                None => logic(&mut column(index)),
            }),
            Cell::Mux => each(&|at| match [1, 2].map(|arm| net.operands[arm][at]) {
                [set, clear] if set == clear => self.wire(set, stage),
                [set, clear] => logic(&mut [net.operands[0][0], set, clear].into_iter()),
            }),
            Cell::Choose(_) => each(&|at| match column(at).sorted_unstable().dedup().count() {
                1 => self.wire(net.operands[0][at], stage),
                arms => self.logic(self.signals(column(at), stage), index_width(arms), stage),
            }),
            Cell::Table(_) => vec![logic(&mut net.bits()); net.width],
            Cell::Rom(_) => vec![self.rom(self.signals(net.bits(), stage), stage); net.width],
            Cell::Add => self.adder(net, stage, &mut mapped),
            Cell::Row { .. } => {
                mapped.hard_inputs.extend(net.bits());
                mapped.hard_luts = net.width as f32;
                let lut = Arrival::new(1.0, self.fpga.lut_ps.0);
                let ready = self.ready(&mapped.hard_inputs, stage).after(lut);
                each(&|_| (ready, Driver::Hard))
            }
            Cell::Less { .. } | Cell::Equal
                if self.signals(net.bits(), stage).len() <= self.fpga.lut_inputs.0 =>
            {
                vec![logic(&mut net.bits())]
            }
            Cell::Less { .. }
            | Cell::Equal
            | Cell::Funnel
            | Cell::Multiply { .. }
            | Cell::Divide => {
                mapped.hard_inputs.extend(net.bits());
                mapped.hard_luts = block_area(self.cost, net) as f32;
                let ready = self.ready(&mapped.hard_inputs, stage);
                if net.cell == Cell::Divide {
                    // Its operands must stand still from the start of the cycle that loads it.
                    mapped.settled = if ready.cells > 0.0 {
                        Arrival::NEVER
                    } else {
                        self.block_delay(net, 0)
                    };
                    each(&|_| (Arrival::default(), Driver::Hard))
                } else if net.cell == Cell::Funnel {
                    // Its last row has room for a little of the logic after it.
                    mapped.hard_luts = (mapped.hard_luts - net.width as f32).max(0.0);
                    let ready = ready.after(self.block_delay(net, 0));
                    let leaves_ready = ready.after(self.levels(-1.0));
                    let cone = Cone {
                        leaves: Leaves::new(),
                        controls: self.fpga.lut_inputs.0 - 2,
                        luts: 1.0,
                        leaves_ready,
                    };
                    vec![(ready, Driver::Logic(cone)); net.width]
                } else {
                    each(&|index| (ready.after(self.block_delay(net, index)), Driver::Hard))
                }
            }
        };
        if matches!(net.cell, Cell::Gate(_) | Cell::Mux) {
            self.merge_equal_bits(net, &mut mapped);
        }
        let arrivals = mapped.bits.iter().map(|bit| bit.0);
        mapped.settled = arrivals.fold(mapped.settled, Arrival::max);
        mapped
    }

    /// Bits with the same inputs, as under a constant mask, are built once.
    fn merge_equal_bits(&self, net: &Net, mapped: &mut Mapped) {
        let mut firsts = FxHashMap::<Leaves, usize>::default();
        let words = &net.operands[usize::from(net.cell == Cell::Mux)..];
        let bits = mapped.bits.iter_mut().enumerate();
        for (index, (_, driver)) in bits.filter(|(_, bit)| matches!(bit.1, Driver::Logic(_))) {
            let column = words.iter().map(|word| word[index]).collect();
            let first = *firsts.entry(column).or_insert(index);
            if first < index {
                *driver = Driver::Wire(Bit::new(self.nets.len(), first));
            }
        }
    }
}
