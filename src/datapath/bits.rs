//! Wiring. An operand is a list of bits, each a constant or a bit of some net, inverted or not, so
//! slices, constant shifts and masks need no cell and known bits need no analysis.

use std::ops::{Deref, Not, Range};

/// The position of a net in its netlist.
pub(crate) type NetId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Bit(u32);

impl Bit {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    pub fn new(net: NetId, index: usize) -> Self {
        Self(((net + 1) << 9 | index << 1) as u32)
    }

    pub fn constant(value: bool) -> Self {
        Self(value.into())
    }

    /// The net and the index in it; a constant has none.
    pub fn source(self) -> Option<(NetId, usize)> {
        let net = (self.0 as usize >> 9).checked_sub(1)?;
        Some((net, self.0 as usize >> 1 & 0xff))
    }

    pub fn value(self) -> Option<bool> {
        self.is_constant().then_some(self.is_inverted())
    }

    pub fn is_constant(self) -> bool {
        self.0 < 2
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn inverted_if(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }

    /// The same bit without its inversion.
    pub fn plain(self) -> Self {
        Self(self.0 & !1)
    }
}

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

/// A value of at most 128 bits, the lowest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bits(Vec<Bit>);

impl Bits {
    pub fn of_net(net: NetId, width: usize) -> Self {
        (0..width).map(|index| Bit::new(net, index)).collect()
    }

    pub fn constant(value: u128, width: usize) -> Self {
        (0..width)
            .map(|index| Bit::constant(value >> index & 1 == 1))
            .collect()
    }

    pub fn repeat(bit: Bit, width: usize) -> Self {
        Self(vec![bit; width])
    }

    pub fn zeros(width: usize) -> Self {
        Self::repeat(Bit::ZERO, width)
    }

    /// The value, if every bit is a constant.
    pub fn value(&self) -> Option<u128> {
        self.iter()
            .rev()
            .try_fold(0, |value, bit| Some(value << 1 | u128::from(bit.value()?)))
    }

    pub fn is_zero(&self) -> bool {
        self.iter().all(|&bit| bit == Bit::ZERO)
    }

    pub fn sign(&self) -> Bit {
        self.last().copied().unwrap_or(Bit::ZERO)
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        Self(self.0[range].to_vec())
    }

    /// The bits from `start` up.
    pub fn above(&self, start: usize) -> Self {
        self.iter().skip(start).copied().collect()
    }

    /// These bits with `high` above them.
    pub fn below(&self, high: &[Bit]) -> Self {
        Self([&self.0, high].concat())
    }

    /// Cut to `width`, or padded to it with `fill`.
    pub fn resized(&self, width: usize, fill: Bit) -> Self {
        (0..width)
            .map(|index| self.get(index).copied().unwrap_or(fill))
            .collect()
    }

    pub fn unsigned(&self, width: usize) -> Self {
        self.resized(width, Bit::ZERO)
    }

    pub fn extended(&self, width: usize, signed: bool) -> Self {
        self.resized(width, if signed { self.sign() } else { Bit::ZERO })
    }

    /// Whether these bits are `value`, cut or extended with zeros or with its sign.
    pub fn extends(&self, value: &Self) -> bool {
        let is_extension = |signed| value.extended(self.len(), signed) == *self;
        is_extension(false) || is_extension(true)
    }

    pub fn shifted_left(&self, count: usize) -> Self {
        Self::zeros(count.min(self.len()))
            .below(self)
            .unsigned(self.len())
    }

    pub fn reversed(&self) -> Self {
        self.iter().rev().copied().collect()
    }

    pub fn inverted(&self) -> Self {
        self.iter().map(|&bit| !bit).collect()
    }

    /// How many low bits are left without the zeros on top.
    pub fn unsigned_width(&self) -> usize {
        self.iter()
            .rposition(|&bit| bit != Bit::ZERO)
            .map_or(0, |top| top + 1)
    }

    /// How many low bits are left without the copies of the sign.
    pub fn signed_width(&self) -> usize {
        let below_sign = self.iter().rposition(|&bit| bit != self.sign());
        below_sign.map_or(1, |top| top + 2).min(self.len())
    }

    /// Without the bits that extension would bring back.
    pub fn trimmed(&self, signed: bool) -> Self {
        self.unsigned(if signed {
            self.signed_width()
        } else {
            self.unsigned_width()
        })
    }

    /// How many of the lowest bits are `bit`.
    pub fn trailing(&self, bit: Bit) -> usize {
        self.iter().take_while(|&&other| other == bit).count()
    }

    /// The least and the greatest value in two's complement, for up to 127 significant bits.
    pub fn bounds(&self) -> (i128, i128) {
        let width = self.signed_width();
        let bits = self[..width].iter().enumerate();
        bits.fold((0, 0), |(low, high), (index, bit)| {
            let weight = (if index + 1 == width { -1i128 } else { 1 }) << index;
            match bit.value() {
                Some(false) => (low, high),
                Some(true) => (low + weight, high + weight),
                None => (low + weight.min(0), high + weight.max(0)),
            }
        })
    }

    /// The nets that the bits come from, with repeats.
    pub fn nets(&self) -> impl Iterator<Item = NetId> {
        let mut previous = None;
        let nets = self.iter().filter_map(|bit| Some(bit.source()?.0));
        nets.filter(move |&net| previous.replace(net) != Some(net))
    }

    /// Each bit that is not a constant replaced by `image(net, index)`.
    pub fn mapped(&self, image: impl Fn(NetId, usize) -> Bit) -> Self {
        let map = |bit: &Bit| match bit.source() {
            Some((net, index)) => image(net, index).inverted_if(bit.is_inverted()),
            None => *bit,
        };
        self.iter().map(map).collect()
    }
}

impl Deref for Bits {
    type Target = [Bit];

    fn deref(&self) -> &[Bit] {
        &self.0
    }
}

impl FromIterator<Bit> for Bits {
    fn from_iter<I: IntoIterator<Item = Bit>>(bits: I) -> Self {
        Self(bits.into_iter().collect())
    }
}

impl From<Bit> for Bits {
    fn from(bit: Bit) -> Self {
        Self(vec![bit])
    }
}

/// The number of bits that `value` takes.
pub(crate) fn bit_length(value: u128) -> usize {
    (128 - value.leading_zeros()) as usize
}

/// The number of bits that an index into `count` things takes.
pub(crate) fn index_width(count: usize) -> usize {
    bit_length(count.saturating_sub(1) as u128)
}
