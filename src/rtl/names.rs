//! Names each wire for what it holds: by the user's name for the value, or by its operator.

use itertools::Itertools;

use super::circuit::Circuit;
use super::operators::is_difference;
use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::{Cell, Gate, Instructions, Label, NamedBy, Scope, Table};
use crate::dfg::c::INPUTS;

impl<'a> Circuit<'a> {
    /// The best label whose bits pass `test`, and by whose name all of `users` know the value.
    fn common_label(
        &self,
        lowest: Bit,
        users: Instructions,
        test: impl Fn(&Label) -> bool,
    ) -> Option<&'a Label> {
        let labels = self.labels.get(&lowest)?.iter().copied();
        let labels = labels.filter(|label| users >> label.instruction & 1 == 1 && test(label));
        let is_common = |label: &&Label| {
            let namesakes = labels.clone().filter(|other| other.name == label.name);
            namesakes.fold(0, |all, other| all | 1 << other.instruction) == users
                && (label.by != NamedBy::Result || users.is_power_of_two())
        };
        labels
            .clone()
            .filter(is_common)
            .min_by_key(|label| label.by)
    }

    /// The label for all of a net's value.
    pub fn label(&self, id: NetId) -> Option<&'a Label> {
        let net = &self.nets[id];
        let whole = Bits::of_net(id, net.width);
        self.common_label(whole[0], self.users[id], |label| {
            label.bits.len() >= net.width
                && label.bits.extends(&whole)
                && !(net.cell.is_port() && label.by == NamedBy::Result)
        })
    }

    /// A name for `bits`, if they are a result or a value of the user's, and no cell bears it.
    pub fn alias(&self, bits: &Bits, users: Instructions) -> Option<String> {
        let is_named = bits[0].source().is_some_and(|(id, _)| {
            bits.extends(&Bits::of_net(id, self.nets[id].width))
                && self.label(id).is_some_and(|it| it.by != NamedBy::Operator)
        });
        let label = self.common_label(bits[0], users, |label| {
            label.by != NamedBy::Operator
                && label.bits.starts_with(bits)
                && 2 * bits.len() > label.bits.signed_width().min(16)
        });
        let label = label.filter(|_| !is_named && bits.value().is_none())?;
        Some(format!("{}_{}", self.owner(users), label.name))
    }

    pub fn owner(&self, users: Instructions) -> &'a str {
        let only = self.instructions(users).exactly_one();
        only.map_or("shared", |instruction| &instruction.name)
    }

    pub fn name(&self, id: NetId) -> String {
        let (net, users) = (&self.nets[id], self.users[id]);
        let noun = match (&net.cell, self.label(id)) {
            (Cell::Input(input), _) => return INPUTS[usize::from(*input)].to_owned(),
            (Cell::Choose(_), _) => return self.choice(id).to_owned(),
            _ if self.sums_lanes(users, net.scope) => return self.noun(id),
            (_, Some(label)) => &label.name,
            (_, None) => return format!("{}_{}", self.owner(users), self.noun(id)),
        };
        // What several instructions make of one input is named after that.
        let near = net.sources().flat_map(|id| match self.nets[id].cell {
            Cell::Gate(_) => self.nets[id].sources().collect(),
            _ => vec![id],
        });
        match near.unique().exactly_one().map(|id| &self.nets[id].cell) {
            Ok(&Cell::Input(input)) if !users.is_power_of_two() => {
                format!("{}_{noun}", INPUTS[usize::from(input)])
            }
            _ => format!("{}_{noun}", self.owner(users)),
        }
    }

    fn noun(&self, id: NetId) -> String {
        let net = &self.nets[id];
        let by_one_bit = |bits: &Bits| bits.len() > 1 && bits.iter().all_equal();
        let word = match (&net.cell, net.operands.as_slice()) {
            (Cell::Gather(input, _), _) => {
                return format!("{}_gathered", INPUTS[usize::from(*input)]);
            }
            (Cell::LaneConstant(_), _) if net.width == 1 => "lane_condition",
            (Cell::LaneConstant(_), _) => "lane_constant",
            (Cell::Gate(Gate::Xor), [_, y]) if by_one_bit(y) => "flipped",
            (Cell::Gate(Gate::And), [x, y]) if by_one_bit(x) || by_one_bit(y) => "gated",
            (Cell::Gate(Gate::And), _) => "and",
            (Cell::Gate(Gate::Or), _) => "or",
            (Cell::Gate(Gate::Xor), _) => "xor",
            (Cell::Add, [x, _, carry]) if x.is_zero() && carry[0] == Bit::ONE => "negated",
            (Cell::Add, [_, y, carry]) if is_difference(y, carry[0]) => "difference",
            (Cell::Add, _) if self.terms(id) > 1 => return format!("sum_of_{}", self.terms(id)),
            (Cell::Add, _) => "sum",
            (Cell::Less { .. }, [x, _]) if x.value().is_some() => "is_greater",
            (Cell::Less { .. }, _) => "is_less",
            (Cell::Equal, [_, y]) if y.is_zero() => "is_zero",
            (Cell::Equal, _) => "is_equal",
            (Cell::Multiply { .. }, _) => "product",
            (Cell::Funnel, _) => "shifted",
            (Cell::Row { step }, _) => return format!("shifted_step{step}"),
            (Cell::Table(Table::CountOnes), _) => "ones",
            (Cell::Table(Table::DivideBy(_)), _) => "step",
            _ if self.sums_lanes(self.users[id], net.scope) => "masked_term",
            (Cell::Mux, [_, set, clear]) if set.is_zero() || clear.is_zero() => "gated",
            _ => "selected",
        };
        word.to_owned()
    }

    /// How many elements of an array a tree has added up at `id`.
    fn terms(&self, id: NetId) -> usize {
        let (net, leader) = (&self.nets[id], &self.arrays.leader);
        match net.sources().collect_tuple() {
            Some((x, y)) if net.cell == Cell::Add && leader[x] == leader[y] && x != y => {
                2 * self.terms(x)
            }
            _ => 1,
        }
    }

    /// What a selection by `op` is for.
    fn choice(&self, id: NetId) -> &'static str {
        let net = &self.nets[id];
        let Some(reader) = self.operator_after(id).map(|reader| &self.nets[reader]) else {
            return match net.scope {
                Scope::Once => "scalar_result",
                _ if self.sums_lanes(self.users[id], Scope::Once) => "selected_term",
                _ => "selected_result",
            };
        };
        let mut operands = reader.operands.iter();
        let position = operands.position(|bits| bits.nets().contains(&id));
        match (&reader.cell, position.unwrap_or(0)) {
            (Cell::Add, at) => ["adder_a", "adder_b", "adder_carry"][at],
            (Cell::Multiply { .. }, at) => ["multiplier_a", "multiplier_b"][at],
            (Cell::Less { .. }, at) => ["comparator_a", "comparator_b"][at],
            (Cell::Row { .. }, at) => ["shifter_data", "shifter_amount"][at],
            (Cell::Divide, at) => ["dividend", "divisor"][at],
            (Cell::Mux, 0) => "shifter_select",
            (Cell::Mux, _) if net.width == 1 => "shifter_fill",
            _ => "operand",
        }
    }

    /// The operator whose operand the selection `id` is; none if it selects a result.
    pub fn operator_after(&self, id: NetId) -> Option<NetId> {
        let mut readers = self.readers[id].iter().copied();
        readers.find(|&id| !matches!(self.nets[id].cell, Cell::Choose(_) | Cell::FromLane(_)))
    }
}
