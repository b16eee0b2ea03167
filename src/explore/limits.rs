//! The user's limits on a candidate, and the caps that keep the search polynomial on any input.

use std::collections::BTreeSet;
use std::fmt;

pub(crate) use crate::extension::MAX_LATENCY;

pub(crate) const MAX_CONE_OPERATORS: usize = 512;
/// For each root, the partial cones that the search visits.
pub(crate) const MAX_STEPS: usize = 20_000;
/// Once the uses of candidates fill this many bytes, only those of small cones are still kept.
pub(crate) const MAX_USE_BYTES: usize = 512 << 20;
pub(crate) const SMALL_CONE: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_inputs: usize,
    /// In operators below the root; left out, as deep as [`MAX_LATENCY`] allows.
    pub max_depth: Option<u32>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            max_inputs: 4,
            max_depth: None,
        }
    }
}

/// A cap that left candidates out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cap {
    Operators,
    Steps,
    Constants,
    Memory,
    Shortlist { kept: usize, of: usize },
}

pub(crate) type Caps = BTreeSet<Cap>;

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cap::Operators => write!(
                f,
                "cap reached: cones of more than {MAX_CONE_OPERATORS} operators were left out"
            ),
            Cap::Steps => write!(
                f,
                "cap reached: the search from one root stopped after {MAX_STEPS} steps"
            ),
            Cap::Constants => write!(
                f,
                "cap reached: in large cones, not every set of constants was tried as inputs"
            ),
            Cap::Memory => write!(
                f,
                "cap reached: after {} MiB of uses, cones of more than {SMALL_CONE} operators were left out",
                MAX_USE_BYTES >> 20
            ),
            Cap::Shortlist { kept, of } => write!(
                f,
                "cap reached: the search chose among the {kept} most promising of {of} candidates"
            ),
        }
    }
}
