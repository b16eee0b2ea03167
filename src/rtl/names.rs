//! Names each wire for what it holds: by the user's name for the value, or by its operator.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::circuit::Circuit;
use super::operators::is_difference;
use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::{Cell, Gate, Instructions, Label, NamedBy, Net, Scope, Table};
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
        let labels = labels.filter(|label| label.by != NamedBy::Note);
        let is_common = |label: &&Label| {
            let namesakes = labels.clone().filter(|other| other.name == label.name);
            namesakes.fold(0, |all, other| all | 1 << other.instruction) == users
                && (label.by != NamedBy::Result || users.is_power_of_two())
        };
        labels.clone().filter(is_common).min_by_key(|it| it.by)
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

    /// The sentences that explain a cell.
    pub fn notes(&self, id: NetId) -> Vec<&'a str> {
        let labels = self.labels.get(&Bit::new(id, 0)).into_iter().flatten();
        let notes = labels.filter(|label| label.by == NamedBy::Note);
        notes.map(|label| label.name.as_str()).unique().collect()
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

    /// A name for each cell that gets a wire, or a stem if it gets several. An operator that
    /// instructions share has one stem for its result and for the operands that `op` selects.
    pub fn find_names(&self) -> FxHashMap<NetId, String> {
        let wired = || self.leaders().filter(|&id| !self.is_inline(id));
        let stems = self.numbered(wired().filter_map(|id| Some((id, self.stem(id)?))));
        let name = |id: NetId| match (&self.nets[id].cell, stems.get(&id)) {
            (Cell::Divide, Some(stem)) => stem.clone(),
            (_, Some(stem)) if stem.starts_with("negate") => format!("{stem}_result"),
            (_, Some(stem)) if stem.contains('_') => stem.clone(),
            (Cell::Less { .. }, Some(stem)) => format!("{stem}_{}", self.noun(id)),
            (_, Some(stem)) => format!("shared_{stem}"),
            (Cell::Choose(_), _) => self.choice(id, &stems),
            _ => self.own_name(id),
        };
        self.numbered(wired().map(|id| (id, name(id))))
    }

    /// Names that occur more than once in a module are all numbered, from 1.
    fn numbered(&self, names: impl Iterator<Item = (NetId, String)>) -> FxHashMap<NetId, String> {
        let groups = names.map(|(id, name)| ((self.nets[id].scope, name), id));
        let mut numbered = FxHashMap::default();
        for ((_, name), ids) in groups.into_group_map() {
            let has_digit = name.ends_with(|c: char| c.is_ascii_digit());
            let gap = if has_digit { "_" } else { "" };
            numbered.extend(ids.iter().zip(1..).map(|(&id, number)| match ids.len() {
                1 => (id, name.clone()),
                _ => (id, format!("{name}{gap}{number}")),
            }));
        }
        numbered
    }

    /// What an operator that instructions share computes, unless the value has a name of its own:
    /// a phrase such as `d_plus_addend`, or else one word.
    fn stem(&self, id: NetId) -> Option<String> {
        let (net, users) = (&self.nets[id], self.users[id]);
        let selects = self.hardware.netlist.is_shared(net);
        let is_named = self.label(id).is_some() || self.sums_lanes(users, net.scope);
        let is_last = || self.operator_after(id).is_none() && self.selected_for(id).is_none();
        let word = match net.cell {
            _ if users.is_power_of_two() || is_named && !selects => return None,
            Cell::Add if self.negates(net) => "negate",
            _ if let Some(phrase) = self.arithmetic_phrase(id) => return Some(phrase),
            Cell::Add if is_difference(&net.operands[1], net.operands[2][0]) => "difference",
            Cell::Add if is_last() => "total",
            Cell::Add => "sum",
            Cell::Multiply { .. } => "product",
            Cell::Less { .. } => "comparison",
            Cell::Funnel => "shift",
            Cell::Divide => "divider",
            _ => return None,
        };
        Some(word.to_owned())
    }

    /// The operator that reads `id` through a selection by `op`.
    fn selected_for(&self, id: NetId) -> Option<&'a Net> {
        let readers = self.readers[id].iter();
        let mut choices = readers.filter(|&&reader| self.nets[reader].cell.is_choice());
        Some(&self.nets[choices.find_map(|&choice| self.operator_after(choice))?])
    }

    /// Whether an adder only adds its carry to bits that may have been flipped.
    fn negates(&self, adder: &Net) -> bool {
        let is_flip = |id: NetId| self.nets[id].cell == Cell::Gate(Gate::Xor);
        let may_flip = |id: NetId| match self.nets[id].cell {
            Cell::Choose(_) => self.nets[id].sources().any(is_flip),
            _ => is_flip(id),
        };
        let [x, y, carry] = [0, 1, 2].map(|at| &adder.operands[at]);
        x.is_zero() && !carry[0].is_constant() && y.nets().any(may_flip)
    }

    fn own_name(&self, id: NetId) -> String {
        let (net, users) = (&self.nets[id], self.users[id]);
        let noun = match (&net.cell, self.label(id)) {
            (Cell::Input(input), _) => return INPUTS[usize::from(*input)].to_owned(),
            (Cell::State(state), _) => return super::state_ports(*state).0,
            _ if self.sums_lanes(users, net.scope) => return self.noun(id),
            (_, Some(label)) => &label.name,
            (_, None) => return format!("{}_{}", self.owner(users), self.noun(id)),
        };
        // What several instructions make of one input is named after that.
        let near = net.sources().flat_map(|id| match self.nets[id].cell {
            Cell::Gate(_) => self.nets[id].sources().collect(),
            _ => vec![id],
        });
        let input = self.only_input(near).filter(|_| !users.is_power_of_two());
        format!("{}_{noun}", input.unwrap_or(self.owner(users)))
    }

    pub fn only_input(&self, nets: impl Iterator<Item = NetId>) -> Option<&'static str> {
        match self.nets[nets.unique().exactly_one().ok()?].cell {
            Cell::Input(input) => Some(INPUTS[usize::from(input)]),
            _ => None,
        }
    }

    fn noun(&self, id: NetId) -> String {
        let net = &self.nets[id];
        let by_one_bit = |bits: &Bits| bits.len() > 1 && bits.iter().all_equal();
        let is_row = |id: NetId| matches!(self.nets[id].cell, Cell::Row { .. });
        let is_choice = |id: NetId| self.nets[id].cell.is_choice();
        let word = match (&net.cell, net.operands.as_slice()) {
            (Cell::Gather(input, _), _) => {
                return format!("{}_gathered", INPUTS[usize::from(*input)]);
            }
            (Cell::LaneConstant(_), _) if net.width == 1 => "lane_condition",
            (Cell::LaneConstant(_), _) => "lane_constant",
            (Cell::Gate(Gate::Xor), [_, y]) if by_one_bit(y) => "flipped",
            (Cell::Gate(Gate::And), [x, y]) if by_one_bit(x) || by_one_bit(y) => "gated",
            (Cell::Gate(_), _) if let Some(phrase) = self.gate_phrase(id, true) => return phrase,
            (Cell::Gate(Gate::And), _) => "masked",
            (Cell::Gate(Gate::Or), _) => "merged",
            (Cell::Gate(Gate::Xor), _) => "mixed",
            (Cell::Add, [x, _, carry]) if x.is_zero() && carry[0] == Bit::ONE => "negated",
            (Cell::Add, [_, y, carry]) if is_difference(y, carry[0]) => "difference",
            (Cell::Add, _) if self.terms(id) > 1 => return format!("sum_of_{}", self.terms(id)),
            (Cell::Add, _) if self.selected_for(id).is_some_and(|it| it.cell == Cell::Add) => {
                "partial_sum"
            }
            (Cell::Add, _) => "sum",
            (Cell::Less { .. }, [x, _]) if x.value().is_some() => "is_greater",
            (Cell::Less { .. }, _) => "is_less",
            (Cell::Equal, [_, y]) if y.is_zero() => "is_zero",
            (Cell::Equal, _) => "is_equal",
            (Cell::Multiply { .. }, _) => "product",
            (Cell::Funnel, _) => "shifted",
            (Cell::Mux, _) if net.sources().any(is_row) && net.sources().any(is_choice) => {
                "shifted"
            }
            (Cell::Row { step }, _) => return format!("shifted_step{step}"),
            (Cell::Table(Table::CountOnes), _) => "ones",
            (Cell::Table(Table::DivideBy(_)), _) => "division",
            (Cell::Rom(table), _) => return format!("{}_entry", table.name()),
            (Cell::Divide, _) => "divider",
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
    fn choice(&self, id: NetId, stems: &FxHashMap<NetId, String>) -> String {
        let Some(reader) = self.operator_after(id) else {
            let outputs = &self.hardware.netlist.outputs;
            let port = outputs
                .iter()
                .find(|it| it.reads(id))
                .unwrap_or(&outputs[0])
                .port();
            return match self.nets[id].scope {
                Scope::Once => format!("scalar_{port}"),
                _ if self.sums_lanes(self.users[id], Scope::Once) => "selected_term".to_owned(),
                _ => format!("selected_{port}"),
            };
        };
        let (net, stem) = (&self.nets[reader], stems.get(&self.arrays.leader[reader]));
        let at = net.operand_with(id).unwrap_or(0);
        let roles = match net.cell {
            Cell::Mux if self.nets[id].width == 1 => ["select", "fill", "fill"],
            Cell::Mux => ["select", "data", "data"],
            Cell::Rom(table) => return format!("{}_index", table.name()),
            Cell::Row { .. } | Cell::Funnel => ["data", "amount", ""],
            _ if stem.is_none() => return "shared_operand".to_owned(),
            Cell::Add if self.negates(net) => ["zero", "flipped", "enable"],
            Cell::Divide => ["dividend", "divisor", ""],
            _ if at < 2
                && let Some((fixed, role)) = self.fixed_operand(reader) =>
            {
                return format!("{fixed}_{role}");
            }
            Cell::Add => ["left_term", "right_term", "carry_in"],
            Cell::Multiply { .. } => ["left_factor", "right_factor", ""],
            _ => ["left", "right", ""],
        };
        let role = roles[at];
        format!("{}_{role}", stem.map_or("shifter", String::as_str))
    }

    /// The operator whose operand the selection `id` is; none if it selects a result.
    pub fn operator_after(&self, id: NetId) -> Option<NetId> {
        let mut readers = self.readers[id].iter().copied();
        readers.find(|&id| !matches!(self.nets[id].cell, Cell::Choose(_) | Cell::FromLane(_)))
    }
}
