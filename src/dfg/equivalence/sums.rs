//! Sums and products as polynomials over bits.
//!
//! A polynomial does not depend on how its terms were grouped, factored, shifted or narrowed. Its
//! gates follow from it alone, from the lowest column up, so equal polynomials give the same bits.

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::gates::{Bit, Circuit};
use crate::dfg::{Width, mask, signed};

/// Two factors are not multiplied out if that makes more terms than this.
const MOST_TERMS: usize = 24_000;

/// Sorted bits, of which none is inverted or constant.
type Product = SmallVec<[Bit; 4]>;

/// The coefficient of each product, modulo 2^64.
#[derive(Clone, Default)]
pub(super) struct Polynomial(BTreeMap<Product, u64>);

impl Polynomial {
    pub fn constant(value: u64) -> Self {
        let mut result = Self::default();
        result.add_term(Product::new(), value);
        result
    }

    /// The number that these bits spell, the lowest first.
    pub fn of_bits(bits: &[Bit]) -> Self {
        let mut result = Self::default();
        for (place, &bit) in bits.iter().enumerate() {
            result.add_bit(bit, 1 << place);
        }
        result
    }

    pub fn add_bit(&mut self, bit: Bit, mut weight: u64) {
        if bit.is_inverted() {
            self.add_term(Product::new(), weight);
            weight = weight.wrapping_neg();
        }
        if !bit.is_constant() {
            self.add_term(smallvec![bit.plain()], weight);
        }
    }

    fn add_term(&mut self, product: Product, coefficient: u64) {
        let sum = self.0.entry(product).or_default();
        *sum = sum.wrapping_add(coefficient);
    }

    /// `self + factor * other`.
    pub fn plus(mut self, other: &Self, factor: u64) -> Self {
        for (product, coefficient) in &other.0 {
            self.add_term(product.clone(), coefficient.wrapping_mul(factor));
        }
        self
    }

    /// Right in the low `width` bits. `None` if it is too large.
    pub fn times(&self, other: &Self, width: Width) -> Option<Self> {
        if self.0.len() * other.0.len() > MOST_TERMS {
            return None;
        }
        let mut result = Self::default();
        for ((x, first), (y, second)) in self.0.iter().cartesian_product(&other.0) {
            let coefficient = first.wrapping_mul(*second);
            if coefficient & mask(width) != 0 {
                result.add_term(x.iter().merge(y).dedup().copied().collect(), coefficient);
            }
        }
        Some(result)
    }

    /// The same low `width` bits, from the coefficients that are nearest to zero.
    fn reduced(mut self, width: Width) -> Self {
        self.0.retain(|_, coefficient| {
            *coefficient = signed(*coefficient, width) as u64;
            *coefficient != 0
        });
        self
    }

    /// How many bits hold every value that it can have, and whether they are signed.
    fn range(&self) -> (usize, bool) {
        let (mut least, mut most) = (0i128, 0i128);
        for (product, &coefficient) in &self.0 {
            let value = i128::from(coefficient as i64);
            least += if product.is_empty() {
                value
            } else {
                value.min(0)
            };
            most += if product.is_empty() {
                value
            } else {
                value.max(0)
            };
        }
        let length = |value: i128| (i128::BITS - value.max(0).leading_zeros()) as usize;
        match least {
            0.. => (length(most), false),
            _ => (length(most).max(length(!least)) + 1, true),
        }
    }

    /// Each coefficient is written with the fewest digits of 1 and -1, so that a difference is as
    /// small as a sum. A digit of -1 adds the inverted product, and takes its weight off the constant.
    fn low_bits(&self, circuit: &mut Circuit, count: usize) -> Vec<Bit> {
        let mut columns = vec![VecDeque::new(); count + 1];
        let mut constant = 0u64;
        for (product, &coefficient) in &self.0 {
            let bits = product.iter().copied();
            let Some(bit) = bits.reduce(|x, y| circuit.and(x, y)) else {
                constant = constant.wrapping_add(coefficient);
                continue;
            };
            let mut rest = coefficient;
            while let place = rest.trailing_zeros() as usize
                && place < count
            {
                let (is_negative, weight) = (rest >> place & 2 != 0, 1 << place);
                columns[place].push_back(bit.inverted_if(is_negative));
                if is_negative {
                    (rest, constant) = (rest.wrapping_add(weight), constant.wrapping_sub(weight));
                } else {
                    rest -= weight;
                }
            }
        }
        let mut bits = Vec::new();
        for place in 0..count {
            let mut column = std::mem::take(&mut columns[place]);
            let mut add = |[x, y, z]: [Bit; 3]| {
                let (sum, carry) = circuit.add(x, y, z);
                columns[place + 1].extend((carry != Bit::ZERO).then_some(carry));
                sum
            };
            let take = |column: &mut VecDeque<Bit>| column.pop_front().unwrap_or(Bit::ZERO);
            while column.len() > 2 {
                let sum = add([(); 3].map(|()| take(&mut column)));
                column.push_back(sum);
            }
            // The constant joins last, so that it does not change how the others are grouped.
            let own = Bit::of(constant >> place & 1 == 1);
            bits.push(add([take(&mut column), take(&mut column), own]));
        }
        bits
    }
}

/// The polynomials that have become bits. By them, a sum is known again after any cast, mask or shift
/// that keeps its low bits.
#[derive(Default)]
pub(super) struct Sums(Vec<(Vec<Bit>, Polynomial)>);

impl Sums {
    /// The low `width` bits of a polynomial.
    pub fn write(&mut self, circuit: &mut Circuit, sum: Polynomial, width: Width) -> Vec<Bit> {
        let (sum, count) = (sum.reduced(width), usize::from(width));
        let (needed, is_signed) = sum.range();
        let mut bits = sum.low_bits(circuit, needed.min(count));
        bits.iter_mut().for_each(|bit| *bit = circuit.merged(*bit));
        // It cannot overflow, so its upper bits are known at any width.
        if needed <= count {
            let fill = bits.last().filter(|_| is_signed);
            bits.resize(64, fill.copied().unwrap_or(Bit::ZERO));
        }
        let low = bits[..count].to_vec();
        self.0.push((bits, sum));
        low
    }

    /// A polynomial whose low bits are these.
    pub fn read(&self, bits: &[Bit]) -> Polynomial {
        let split = |bits: &[Bit]| {
            let length = bits.iter().take_while(|bit| bit.is_constant()).count();
            let ones = bits[..length].iter().positions(|&bit| bit == Bit::ONE);
            (length, ones.map(|place| 1u64 << place).sum::<u64>())
        };
        let (start, below) = split(bits);
        let known = self.0.iter().filter(|_| start < bits.len());
        let mut found = known.filter_map(|(own, sum)| {
            let (own_start, own_below) = split(own);
            let shift = start.checked_sub(own_start)?;
            own[own_start..].starts_with(&bits[start..]).then(|| {
                Polynomial::constant(below.wrapping_sub(own_below << shift)).plus(sum, 1 << shift)
            })
        });
        let sum = found.next().unwrap_or_else(|| Polynomial::of_bits(bits));
        sum.reduced(bits.len() as Width)
    }
}
