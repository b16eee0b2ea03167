//! What each opcode has computed, so that it keeps its meaning for the programs compiled with it.
//!
//! An output folder, a patched core and `explore` each store one. Later releases must read them.

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::claims::{Claim, Holder};
use super::{BuiltFor, Extension, MANIFEST};
use crate::host::{Problems, Result, digest};

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct History {
    instructions: Vec<Holder>,
    staging_opcode: Option<u8>,
    pub retired: Vec<Holder>,
    /// The file that it was read from.
    #[serde(skip)]
    file: String,
}

impl History {
    pub fn of(extension: &Extension) -> Self {
        Self {
            instructions: extension.instructions().map(Holder::of).collect(),
            staging_opcode: extension.staging_opcode(),
            ..Self::default()
        }
    }

    /// For a core whose patch records only names and opcodes.
    pub(crate) fn of_labels(labels: &[(String, u8)]) -> Self {
        let holder = |(name, opcode): &(String, u8)| Holder::named(&name.to_lowercase(), *opcode);
        let instructions = labels.iter().map(holder).collect();
        Self {
            instructions,
            ..Self::default()
        }
    }

    pub(crate) fn read_from(self, path: &Path) -> Self {
        let file = path.display().to_string();
        Self { file, ..self }
    }

    /// `None` if it records nothing.
    pub(crate) fn digest(&self) -> Option<String> {
        let text = serde_json::json!(self).to_string();
        self.holders().next().map(|_| digest(text.as_bytes()))
    }

    /// Retires the opcodes of the `earlier` histories that this one does not use.
    pub fn after(mut self, earlier: &[History]) -> Self {
        let in_use = self.in_use().map(|holder| holder.opcode).collect_vec();
        self.retired = (earlier.iter().flat_map(History::holders))
            .filter(|holder| !in_use.contains(&holder.opcode))
            .unique_by(|holder| holder.opcode)
            .sorted_by_key(|holder| holder.opcode)
            .collect();
        self
    }

    fn in_use(&self) -> impl Iterator<Item = Holder> {
        (self.instructions.iter().cloned()).chain(self.staging_opcode.map(Holder::staging))
    }

    fn holders(&self) -> impl Iterator<Item = Holder> {
        self.in_use().chain(self.retired.iter().cloned())
    }

    pub(crate) fn holder(&self, opcode: u8) -> Option<Holder> {
        self.holders().find(|holder| holder.opcode == opcode)
    }

    /// The names of the instructions that `next` removes, moves or changes.
    pub(crate) fn outdated_by(&self, next: &History) -> impl Iterator<Item = String> {
        let is_outdated = |old: &Holder| match next.in_use().find(|new| new.opcode == old.opcode) {
            Some(new) if old.expression.is_empty() => !new.has_id_of(old),
            Some(new) => {
                let loses_form = new.form != old.form && new.form != Some(BuiltFor::Both);
                new.expression != old.expression || loses_form && old.form.is_some()
            }
            None => self.in_use().any(|each| each.opcode == old.opcode),
        };
        self.holders().filter(is_outdated).map(|old| old.name)
    }

    /// Refuses to move an unpinned opcode and, without `force`, to pass one to an unrelated instruction.
    pub fn check(histories: &[History], extension: &Extension, force: bool) -> Result<()> {
        let claims = extension.claims();
        let mut fresh = extension.room.free_opcodes(false).collect_vec();
        fresh.retain(|&opcode| histories.iter().all(|each| each.holder(opcode).is_none()));
        let mut problems = Problems::default();
        for claim in &claims {
            let mut check = |history: &History| {
                history.check_stays(claim, &claims)?;
                if force {
                    Ok(())
                } else {
                    history.check_inherits(claim, &mut fresh)
                }
            };
            problems.check(histories.iter().try_for_each(&mut check));
        }
        problems.into_result()
    }

    fn check_stays(&self, claim: &Claim, all: &[Claim]) -> Result<()> {
        let is_kept = |old: &Holder| {
            all.iter()
                .any(|new| new.is(old) && new.holder.opcode == old.opcode)
        };
        let olds = self.in_use().filter(|old| claim.is(old)).collect_vec();
        let Some(old) = olds
            .first()
            .filter(|_| !claim.pinned && !olds.iter().any(is_kept))
        else {
            return Ok(());
        };
        let help = match claim.pin(old.opcode) {
            Some(line) => format!("pin it with {line}"),
            None => "add new lines at the end, or choose another folder with --out".to_owned(),
        };
        let message = format!(
            "`{}` would move from opcode {}, which {} records, to {}, and compiled programs would break",
            claim.holder.name, old.opcode, self.file, claim.holder.opcode
        );
        Err(claim.place.error(message).help(help))
    }

    /// Refuses an opcode whose last holder had neither the same id nor the same expression. The
    /// error suggests an opcode, and removes it from `fresh`.
    fn check_inherits(&self, claim: &Claim, fresh: &mut Vec<u8>) -> Result<()> {
        let new = &claim.holder;
        // A postfix line that is added where one was removed has its number by chance.
        let is_new_line = claim.is_line && self.retired.iter().any(|old| old.opcode == new.opcode);
        let is_related =
            |old: &Holder| old.expression == new.expression || new.has_id_of(old) && !is_new_line;
        let Some(old) = self.holder(new.opcode).filter(|old| !is_related(old)) else {
            return Ok(());
        };
        let offered = fresh.iter().position(|&opcode| claim.fits(opcode));
        let line = offered.and_then(|at| claim.pin(fresh.remove(at)));
        let offer = line.map_or(String::new(), |line| {
            format!("give it a fresh one with {line}, or ")
        });
        let message = format!(
            "`{}` would take opcode {}, which {} records for `{}`, and programs compiled with that would run it instead",
            new.name, new.opcode, self.file, old.name
        );
        let mut help = format!("{offer}pass --force if no such program is left");
        if self.file.ends_with(MANIFEST) {
            help += "; a different config needs its own --out";
        }
        Err(claim.place.error(message).help(help))
    }
}
