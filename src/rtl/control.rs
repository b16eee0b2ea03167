//! The control signals, which the top module makes for itself and for all lanes.

use super::circuit::Circuit;
use crate::datapath::netlist::Cell;
use crate::rtl::op_label;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Control {
    Clock,
    /// Whether a stage holds an instruction, and which.
    Valid(u32),
    Op(u32),
    /// For the dividers of one of `Circuit::timings`.
    Load(usize),
    Run(usize),
}

impl Control {
    pub fn name(self) -> String {
        match self {
            Self::Clock => "clk".to_owned(),
            Self::Valid(0) => "start".to_owned(),
            Self::Valid(stage) => format!("valid_q{stage}"),
            Self::Op(0) => "op".to_owned(),
            Self::Op(stage) => format!("op_q{stage}"),
            Self::Load(0) => "divider_load".to_owned(),
            Self::Load(timing) => format!("divider_load_{}", timing + 1),
            Self::Run(0) => "divider_run".to_owned(),
            Self::Run(timing) => format!("divider_run_{}", timing + 1),
        }
    }
}

impl Circuit<'_> {
    /// The names that no wire may take, as they depend on the unit.
    pub fn reserved_names(&self) -> impl Iterator<Item = String> {
        let stages = (1..self.latency).flat_map(|at| [Control::Valid(at), Control::Op(at)]);
        let timings = 0..self.timings().len();
        let dividers = timings.flat_map(|at| [Control::Load(at), Control::Run(at)]);
        let functions = self.nets.iter().filter_map(|net| match net.cell {
            Cell::Table(table) => Some(table.function()),
            _ => None,
        });
        let controls = stages.chain(dividers).map(Control::name);
        let labels = self.unit.instructions.iter().map(op_label);
        controls.chain(functions).chain(labels)
    }
}
