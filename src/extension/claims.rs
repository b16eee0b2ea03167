//! Who holds each opcode of an extension: its instructions, and the one that stages `c` and `d`.

use itertools::{Itertools, iproduct};
use serde::{Deserialize, Serialize};

use super::{BuiltFor, Extension, History, Instruction, Place, Room, STAGE_MNEMONIC};

/// What a history stores of the instruction that has, or last had, an opcode.
#[derive(Clone, Deserialize, Serialize)]
pub struct Holder {
    pub name: String,
    pub opcode: u8,
    /// See [`Instruction::digest`]. Empty if it is not known.
    pub expression: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<BuiltFor>,
}

impl Holder {
    pub(super) fn of(instruction: &Instruction) -> Self {
        Self {
            expression: instruction.digest(),
            id: instruction.id.clone(),
            form: Some(instruction.form),
            ..Self::named(&instruction.name, instruction.opcode)
        }
    }

    pub(super) fn staging(opcode: u8) -> Self {
        let expression = STAGE_MNEMONIC.to_owned();
        Self {
            expression,
            ..Self::named(STAGE_MNEMONIC, opcode)
        }
    }

    pub(super) fn named(name: &str, opcode: u8) -> Self {
        Self {
            name: name.to_owned(),
            opcode,
            expression: String::new(),
            id: None,
            form: None,
        }
    }

    /// The name stands in for a missing `id`.
    pub(super) fn has_id_of(&self, other: &Holder) -> bool {
        let [own, other] = [self, other].map(|each| each.id.as_ref().unwrap_or(&each.name));
        own.eq_ignore_ascii_case(other)
    }
}

pub(super) struct Claim<'a> {
    pub holder: Holder,
    pub place: &'a Place,
    pub pinned: bool,
    /// Whether the config is postfix lines, which are named by number and cannot be pinned.
    pub is_line: bool,
    immediate: bool,
    room: &'a Room,
}

impl Claim<'_> {
    /// A line's number changes when a comment is added, so a line is known by what it computes.
    pub fn is(&self, old: &Holder) -> bool {
        match self.is_line {
            true => self.holder.expression == old.expression,
            false => self.holder.has_id_of(old),
        }
    }

    pub fn fits(&self, opcode: u8) -> bool {
        self.room.fits(opcode, self.immediate)
    }

    /// The line of the config that would give it `opcode`.
    pub fn pin(&self, opcode: u8) -> Option<String> {
        (!self.is_line).then(|| match self.is_staging() {
            true => format!("the line `staging_opcode = {opcode}` under [core]"),
            false => format!("the line `opcode = {opcode}`"),
        })
    }

    fn is_staging(&self) -> bool {
        self.holder.name == STAGE_MNEMONIC
    }
}

impl Extension {
    /// In the order of the file, with staging last.
    pub(super) fn claims(&self) -> Vec<Claim<'_>> {
        let claim = |instruction: &'_ Instruction, place| Claim {
            holder: Holder::of(instruction),
            place,
            pinned: instruction.pinned,
            is_line: self.is_numbered,
            immediate: instruction.immediate,
            room: &self.room,
        };
        let staged = self.instructions().find(|each| each.staged);
        let staging = self.staging.zip(staged).map(|(opcode, staged)| Claim {
            holder: Holder::staging(opcode.value),
            pinned: opcode.pinned,
            ..claim(staged, &staged.place)
        });
        let own = self.instructions().map(|each| claim(each, &each.place));
        own.chain(staging).collect()
    }

    /// Opcodes for the instructions in file order, and then for staging. Each keeps the opcode that
    /// computed the same before, and otherwise takes a fresh one. When none is left, the opcodes
    /// of the last `histories` go before those of the first.
    pub fn opcodes_after(&self, histories: &[History], room: &Room) -> Vec<u8> {
        let claims = self.claims();
        let free = room.free_opcodes(false).collect_vec();
        let rank = |&(who, which): &(usize, usize)| {
            let claim: &Claim = &claims[who];
            let computes_same = |history: &History| {
                let old = history.holder(free[which]);
                old.map(|old| old.expression == claim.holder.expression)
            };
            let same = histories.iter().map(computes_same).collect_vec();
            let displaces = same.iter().map(|&same| same == Some(false)).collect_vec();
            let order = if claim.is_staging() {
                free.len() - which
            } else {
                which
            };
            (displaces, !same.contains(&Some(true)), who, order)
        };
        let mut given = vec![None; claims.len()];
        for (who, which) in iproduct!(0..claims.len(), 0..free.len()).sorted_by_cached_key(rank) {
            let is_open = |opcode: &u8| !given.contains(&Some(*opcode));
            let is_low = |opcode: &u8| room.fits(*opcode, true);
            let waiting =
                (claims.iter().zip(&given)).filter(|(claim, own)| claim.immediate && own.is_none());
            let has_spare_low = free
                .iter()
                .filter(|each| is_low(each) && is_open(each))
                .count()
                > waiting.count();
            let (claim, opcode) = (&claims[who], free[which]);
            let suits = if is_low(&opcode) {
                claim.immediate || has_spare_low
            } else {
                !claim.immediate
            };
            if given[who].is_none() && is_open(&opcode) && suits {
                given[who] = Some(opcode);
            }
        }
        given.into_iter().flatten().collect()
    }
}
