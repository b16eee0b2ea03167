//! The table in which the core counts the threads that reach a barrier.

const ENTRIES: usize = 32;
const ID_BITS: u32 = (1 << 9) - 1;
const COUNT_BITS: u32 = (1 << 7) - 1;

/// For each entry, how many more threads it waits for. Ids that differ by a multiple of 32 share one.
#[derive(Default)]
pub(super) struct Barriers([u32; ENTRIES]);

impl Barriers {
    /// The part of `id` that the core looks at.
    pub fn id(id: u32) -> u32 {
        id & ID_BITS
    }

    /// Counts a thread, and tells whether the barrier opens. Only the first thread's `others`
    /// matters.
    pub fn arrive(&mut self, id: u32, others: u32) -> bool {
        let missing = &mut self.0[id as usize % ENTRIES];
        *missing = missing.checked_sub(1).unwrap_or(others & COUNT_BITS);
        *missing == 0
    }

    pub fn missing(&self, id: u32) -> u32 {
        self.0[id as usize % ENTRIES]
    }
}
