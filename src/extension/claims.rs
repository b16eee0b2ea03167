//! Who holds each opcode of an extension: its instructions, and the one that stages `c` and `d`.

use serde::{Deserialize, Serialize};

use super::{BuiltFor, Extension, Instruction, Place, Room, STAGE_MNEMONIC, Swap};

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
    pub immediate: bool,
    /// The unit whose swap it is.
    swap_of: Option<&'a str>,
    room: &'a Room,
}

impl Claim<'_> {
    /// Whether `old` is this instruction. Postfix lines are compared by what they compute, because
    /// adding a comment changes their numbers.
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
        (!self.is_line).then(|| match self.swap_of {
            Some(unit) => format!("the line `swap_opcode = {opcode}` under [unit.{unit}]"),
            None if self.is_staging() => {
                format!("the line `staging_opcode = {opcode}` under [core]")
            }
            None => format!("the line `opcode = {opcode}`"),
        })
    }

    pub fn is_staging(&self) -> bool {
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
            swap_of: (self.units.iter().map(|unit| unit.name.as_str()))
                .find(|unit| instruction.swap.is_some() && Swap::name(unit) == instruction.name),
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
}
