//! Values that live as long as the process, so that an operator can name one and stay `Copy`.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxBuildHasher;

pub(super) struct Pool<T: 'static>(Mutex<HashSet<&'static T, FxBuildHasher>>);

impl<T: Eq + Hash> Pool<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(HashSet::with_hasher(FxBuildHasher)))
    }

    /// Equal values are kept once.
    pub fn keep(&self, value: T) -> &'static T {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.get(&value).copied().unwrap_or_else(|| {
            let new = &*Box::leak(Box::new(value));
            kept.insert(new);
            new
        })
    }
}
