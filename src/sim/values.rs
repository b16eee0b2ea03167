//! Operand values that are likely to show a fault.

use fastrand::Rng;
use itertools::Itertools;

use crate::dfg::Graph;

const CORNERS: [u32; 22] = [
    0,
    1,
    2,
    31,
    32,
    33,
    0x7f,
    0x80,
    0xff,
    0x7fff,
    0x8000,
    0xffff,
    0x1_0000,
    0x5555_5555,
    0x7f7f_7f7f,
    0x7fff_7fff,
    0x7fff_ffff,
    0x8000_0000,
    0x8000_8000,
    0x8080_8080,
    0xffff_fffe,
    0xffff_ffff,
];
const CORNER_BYTES: [u8; 6] = [0, 1, 0x7f, 0x80, 0xfe, 0xff];

pub(crate) struct Values {
    /// The constants of the expressions, and the values next to them, at which a comparison flips.
    constants: Vec<u32>,
    /// The constants with all their bits, for state.
    wide: Vec<u64>,
}

impl Values {
    pub fn for_graphs<'a>(graphs: impl IntoIterator<Item = &'a Graph>) -> Self {
        let nodes = graphs.into_iter().flat_map(Graph::nodes);
        let constants = nodes.filter_map(|(_, node)| node.constant());
        let wide = constants.chain([0]).unique().collect_vec();
        let constants = wide.iter().map(|&value| value as u32);
        let around = |value: u32| {
            [
                value,
                value.wrapping_sub(1),
                value.wrapping_add(1),
                value.wrapping_neg(),
            ]
        };
        Self {
            constants: constants.flat_map(around).unique().collect(),
            wide,
        }
    }

    /// Every pair of corner values.
    pub fn corner_pairs() -> impl Iterator<Item = (u32, u32)> {
        CORNERS.into_iter().cartesian_product(CORNERS)
    }

    pub fn word(&self, rng: &mut Rng) -> u32 {
        match rng.u8(..12) {
            0 => pick(rng, &CORNERS),
            1 => pick(rng, &self.constants),
            2 => u32::from_le_bytes(std::array::from_fn(|_| pick(rng, &CORNER_BYTES))),
            3 => rng.u32(..70),
            4 => 1 << rng.u32(..32),
            5 => rng.u32(..) >> rng.u32(..32),
            6 => !(rng.u32(..) >> rng.u32(..32)),
            _ => rng.u32(..),
        }
    }

    pub fn double_word(&self, rng: &mut Rng) -> u64 {
        match rng.u8(..6) {
            0 => pick(rng, &self.wide).wrapping_add_signed(rng.i64(-1..=1)),
            1 => self.word(rng) as i32 as u64,
            _ => u64::from(self.word(rng)) << 32 | u64::from(self.word(rng)),
        }
    }

    /// A value that is sometimes equal or close to `other`, in whole or in some bytes.
    pub fn beside(&self, other: u32, rng: &mut Rng) -> u32 {
        match rng.u8(..12) {
            0 => other,
            1 => other.wrapping_add_signed(rng.i32(-1..=1) << (8 * rng.u32(..4))),
            2 => !other,
            _ => self.word(rng),
        }
    }

    pub fn lane_mask(rng: &mut Rng) -> u32 {
        match rng.u8(..10) {
            0 => 0,
            1 => 1 << rng.u32(..16),
            2..=5 => rng.u16(..).into(),
            _ => 0xffff,
        }
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
