//! Values in words, for the names of wires: `majority`, `b_and_not_a`, `d_plus_addend`.

use indexmap::IndexSet;
use itertools::Itertools;

use super::circuit::Circuit;
use super::operators::subtracts;
use crate::datapath::bits::{Bit, Bits, NetId};
use crate::datapath::netlist::{Cell, Gate};

/// A longer phrase makes no name.
const LONGEST: usize = 28;

fn joined(words: &[String], link: &str) -> Option<String> {
    Some(words.join(link)).filter(|phrase| phrase.len() <= LONGEST && words.iter().all_unique())
}

impl Circuit<'_> {
    /// An operand that is one value in its place. With `nests`, it may be a gate of such values.
    fn phrase(&self, bits: &Bits, nests: bool) -> Option<String> {
        let (id, is_inverted) = (bits[0].source()?.0, bits[0].is_inverted());
        let width = self.nets[id].width.min(bits.len());
        let is_own = |at: usize| bits[at] == Bit::new(id, at).inverted_if(is_inverted);
        let own = (0..width).take_while(|&at| is_own(at)).count();
        let is_fill = |bit: &Bit| bit.is_constant() || *bit == bits[own - 1];
        if 2 * own < width || !bits[own..].iter().all(is_fill) {
            return None;
        }
        let phrase = match (&self.nets[id].cell, self.label(id)) {
            (Cell::Input(_), _) => self.only_input([id].into_iter())?.to_owned(),
            (Cell::State(state), _) => state.name().to_owned(),
            (Cell::Choose(_), _) => return None,
            (_, Some(label)) => label.name.clone(),
            _ => self.gate_phrase(id, nests && !is_inverted)?,
        };
        Some(if is_inverted {
            format!("not_{phrase}")
        } else {
            phrase
        })
    }

    /// The usual name of a gate's function or, if it may be `spelled` out, its operands.
    pub fn gate_phrase(&self, id: NetId, spelled: bool) -> Option<String> {
        let net = &self.nets[id];
        let Cell::Gate(gate) = net.cell else {
            return None;
        };
        let mut inputs = IndexSet::new();
        let has_constant = net.operands.iter().any(|bits| bits.value().is_some());
        match self.truth_table(Bit::new(id, 0), true, &mut inputs) {
            Some(0b1110_1000) => return Some("majority".into()),
            // Each of three inputs can select between the others, either way round.
            Some(0xd8 | 0xe4 | 0xb8 | 0xe2 | 0xac | 0xca) => return Some("choice".into()),
            _ if gate == Gate::Xor && net.sources().all_equal() && !has_constant => {
                let input = self.only_input(net.sources());
                return Some(input.map_or("mix".into(), |input| format!("mix_of_{input}")));
            }
            _ => {}
        }
        let word = |bits| spelled.then(|| self.phrase(bits, false))?;
        let words: Vec<_> = net.operands.iter().map(word).collect::<Option<_>>()?;
        let link = match gate {
            Gate::And => "_and_",
            Gate::Or => "_or_",
            Gate::Xor => "_xor_",
        };
        joined(&words, link)
    }

    /// For a sum or product with one operand that `op` selects: the other, and what the first is called.
    pub fn fixed_operand(&self, id: NetId) -> Option<(String, &'static str)> {
        let net = &self.nets[id];
        let role = match net.cell {
            Cell::Add if net.operands[2][0] != Bit::ONE => "addend",
            Cell::Multiply { .. } => "factor",
            _ => return None,
        };
        let is_fixed = |bits: &&Bits| !bits.nets().any(|id| self.nets[id].cell.is_choice());
        let fixed = net.operands[..2]
            .iter()
            .filter(is_fixed)
            .exactly_one()
            .ok()?;
        Some((self.phrase(fixed, true)?, role))
    }

    /// A sum, difference or product by its operands.
    pub fn arithmetic_phrase(&self, id: NetId) -> Option<String> {
        let net = &self.nets[id];
        let (link, second) = match (&net.cell, net.operands.as_slice()) {
            (Cell::Add, [_, y, carry]) if subtracts(y, carry[0]) => ("_minus_", y.inverted()),
            (Cell::Add, [_, y, _]) => ("_plus_", y.clone()),
            (Cell::Multiply { .. }, [_, y]) => ("_times_", y.clone()),
            _ => return None,
        };
        if let Some((fixed, role)) = self.fixed_operand(id) {
            return Some(format!("{fixed}{link}{role}"));
        }
        let words = [
            self.phrase(&net.operands[0], true)?,
            self.phrase(&second, true)?,
        ];
        let carries = net.operands.get(2).is_some_and(|it| it[0] != Bit::ZERO) && link != "_minus_";
        joined(&words, link).filter(|_| !carries)
    }

    /// The value of `bit` for each setting of at most three `inputs`.
    fn truth_table(&self, bit: Bit, is_root: bool, inputs: &mut IndexSet<Bit>) -> Option<u8> {
        let id = bit.source()?.0;
        let table = match self.nets[id].cell {
            Cell::Gate(gate) if is_root || self.is_inline(id) => {
                let operands = self.nets[id].operands.iter();
                let tables = operands.map(|bits| self.truth_table(bits[0], false, inputs));
                tables.reduce(|x, y| match gate {
                    Gate::And => Some(x? & y?),
                    Gate::Or => Some(x? | y?),
                    Gate::Xor => Some(x? ^ y?),
                })??
            }
            _ => *[0xaa, 0xcc, 0xf0].get(inputs.insert_full(bit.plain()).0)?,
        };
        Some(if bit.is_inverted() { !table } else { table })
    }
}
