//! A table of constants, which `Op::Lookup` reads.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::pool::Pool;
use super::{Width, mask};

/// Tables of one width and the same values are equal, whatever their names.
#[derive(Clone, Copy)]
pub struct Table(&'static Contents);

#[derive(PartialEq, Eq, Hash)]
struct Contents {
    name: String,
    width: Width,
    values: Vec<u64>,
    digest: u128,
}

impl Table {
    pub const MAX_ENTRIES: usize = 4096;

    /// Each value is cut to `width`.
    pub fn new(name: &str, width: Width, values: impl IntoIterator<Item = u64>) -> Self {
        static POOL: Pool<Contents> = Pool::new();
        let values: Vec<u64> = values.into_iter().map(|it| it & mask(width)).collect();
        let bytes = values.iter().flat_map(|value| value.to_le_bytes());
        let bytes: Vec<u8> = bytes.chain([width]).collect();
        Self(POOL.keep(Contents {
            name: name.to_owned(),
            width,
            values,
            digest: xxhash_rust::xxh3::xxh3_128(&bytes),
        }))
    }

    pub fn name(self) -> &'static str {
        &self.0.name
    }

    pub fn width(self) -> Width {
        self.0.width
    }

    pub fn values(self) -> &'static [u64] {
        &self.0.values
    }

    /// The narrowest unsigned type of C that holds every entry, in bits.
    pub(crate) fn c_width(self) -> Width {
        let largest = self.values().iter().copied().max().unwrap_or(0);
        let mut widths = [8, 16, 32].into_iter();
        widths.find(|&width| largest <= mask(width)).unwrap_or(64)
    }

    /// An entry beyond the end reads as 0.
    pub fn get(self, index: u64) -> u64 {
        let index = usize::try_from(index).ok();
        index
            .and_then(|at| self.values().get(at).copied())
            .unwrap_or(0)
    }

    /// Stands for the width and the values. Signatures depend on it, so it must not change.
    pub(crate) fn digest(self) -> u128 {
        self.0.digest
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Eq for Table {}

impl PartialOrd for Table {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Table {
    fn cmp(&self, other: &Self) -> Ordering {
        self.digest().cmp(&other.digest())
    }
}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest().hash(state);
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}[{}]", self.name(), self.values().len())
    }
}
