//! The best set of cones that do not overlap.
//!
//! A cone is the top of its root's subtree in the tree of post-dominators, so one pass from the
//! leaves up is exact. A root's `lead` is what its best cone gains over the best that the cone's
//! inner values could do by themselves; all leads add up to the whole gain.

/// A cone that an instruction could replace. Nodes are numbered with operands before their users.
pub(crate) struct Tile<'a> {
    pub root: u32,
    pub inner: &'a [u32],
    pub gain: i64,
}

/// Keeps its memory from one tiling to the next.
#[derive(Default)]
pub(crate) struct Tiler {
    leads: Vec<i64>,
    /// Each tile that led at its root for a time.
    leaders: Vec<usize>,
}

impl Tiler {
    /// Of the tiles `0..count`, whose roots must rise, visits those to use, from the last to the
    /// first. The gain is never below zero.
    pub fn tile<'a>(
        &mut self,
        count: usize,
        tile: impl Fn(usize) -> Tile<'a>,
        mut chosen: impl FnMut(usize),
    ) -> i64 {
        let nodes = count
            .checked_sub(1)
            .map_or(0, |last| tile(last).root as usize + 1);
        self.leads.resize(self.leads.len().max(nodes), 0);
        let mut total = 0;
        for index in 0..count {
            let Tile { root, inner, gain } = tile(index);
            let lead = gain
                - inner
                    .iter()
                    .map(|&node| self.leads[node as usize])
                    .sum::<i64>();
            let best = &mut self.leads[root as usize];
            if lead > *best {
                total += lead - std::mem::replace(best, lead);
                self.leaders.push(index);
            }
        }
        while let Some(index) = self.leaders.pop() {
            let Tile { root, inner, .. } = tile(index);
            if std::mem::take(&mut self.leads[root as usize]) > 0 {
                inner.iter().for_each(|&node| self.leads[node as usize] = 0);
                chosen(index);
            }
        }
        total
    }
}
