//! Opcodes for a new selection, chosen so that earlier ones keep their meaning.

use itertools::{Itertools, iproduct};

use super::claims::Claim;
use super::{Extension, History, Room};

impl Extension {
    /// Opcodes for the instructions in file order, and then for staging. Each keeps the opcode that
    /// computed the same before, and otherwise takes a fresh one. When none is left, the opcodes
    /// of the last `histories` go before those of the first.
    pub(crate) fn opcodes_after(&self, histories: &[History], room: &Room) -> Vec<u8> {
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
