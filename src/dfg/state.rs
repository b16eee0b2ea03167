//! The registers that a unit keeps between instructions, and their values.

use super::pool::Pool;
use super::{Width, mask, signed};

/// A register in a unit. No two in an extension have the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State(&'static Register);

#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Register {
    name: String,
    width: Width,
    signed: bool,
    initial: u64,
}

impl State {
    pub fn new(name: &str, width: Width, signed: bool, initial: u64) -> Self {
        static POOL: Pool<Register> = Pool::new();
        Self(POOL.keep(Register {
            name: name.to_owned(),
            width,
            signed,
            initial: initial & mask(width),
        }))
    }

    pub fn name(self) -> &'static str {
        &self.0.name
    }

    pub fn width(self) -> Width {
        self.0.width
    }

    pub fn is_signed(self) -> bool {
        self.0.signed
    }

    /// The value after a reset.
    pub fn initial(self) -> u64 {
        self.0.initial
    }

    /// The number that `bits` are in this register's type.
    pub fn number(self, bits: u64) -> i128 {
        match self.is_signed() {
            true => signed(bits, self.width()).into(),
            false => bits.into(),
        }
    }
}

/// One thread's state, in each lane. The default is the state after a reset.
#[derive(Clone, Debug, Default)]
pub struct Store(Vec<(State, Vec<u64>)>);

impl Store {
    pub fn get(&self, state: State, lane: usize) -> u64 {
        let lanes = self.0.iter().find(|(own, _)| *own == state);
        let value = lanes.and_then(|(_, lanes)| lanes.get(lane));
        value.copied().unwrap_or(state.initial())
    }

    pub fn set(&mut self, state: State, lane: usize, value: u64) {
        let known = self.0.iter().position(|(own, _)| *own == state);
        let at = known.unwrap_or_else(|| {
            self.0.push((state, Vec::new()));
            self.0.len() - 1
        });
        let lanes = &mut self.0[at].1;
        lanes.resize(lanes.len().max(lane + 1), state.initial());
        lanes[lane] = value & mask(state.width());
    }
}
