//! Sums, products, quotients, shifts and bit counts, from the cells of `builder`.

use itertools::Itertools;

use super::bits::{Bit, Bits, bit_length, index_width};
use super::builder::Builder;
use super::netlist::{Cell, Gate, NamedBy, Table};

/// A constant factor with at most this many signed digits becomes shifts and adders.
const SHIFT_ADD_DIGITS: usize = 4;
/// An odd divisor up to this one is divided out by tables, a few bits at a time.
const TABLE_DIVISOR: u128 = 15;

/// One operand of a long sum.
#[derive(Clone)]
pub(crate) struct Term {
    pub value: Bits,
    pub negative: bool,
    /// A rank for when the value is ready: late terms are added last.
    pub depth: usize,
}

impl Term {
    pub fn new(value: Bits, negative: bool, depth: usize) -> Self {
        Self {
            value,
            negative,
            depth,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shift {
    Left,
    Right,
    Arithmetic,
}

impl Builder {
    pub fn add(&mut self, x: &Bits, y: &Bits) -> Bits {
        self.add_with_carry(x, y, Bit::ZERO)
    }

    pub(crate) fn subtract(&mut self, x: &Bits, y: &Bits) -> Bits {
        self.add_with_carry(x, &y.inverted(), Bit::ONE)
    }

    pub(crate) fn negate_if(&mut self, x: &Bits, negate: Bit) -> Bits {
        let flipped = self.gate(Gate::Xor, &[x.clone(), Bits::repeat(negate, x.len())]);
        let first = self.cell_count();
        let value = self.add_with_carry(&Bits::zeros(x.len()), &flipped, negate);
        self.explain(first, "To negate, flip the bits and add 1.");
        value
    }

    pub(crate) fn magnitude(&mut self, x: &Bits) -> Bits {
        let narrow = x.trimmed(true);
        let magnitude = self.negate_if(&narrow, x.sign()).unsigned(x.len());
        self.name("magnitude", magnitude.clone());
        magnitude
    }

    /// The greater or the lesser of two values.
    pub(crate) fn extreme(&mut self, x: &Bits, y: &Bits, signed: bool, greater: bool) -> Bits {
        let [(x_low, x_high), (y_low, y_high)] =
            [x, y].map(|value| value.extended(x.len() + 1, signed).bounds());
        if x_high <= y_low || y_high <= x_low {
            return if (x_high <= y_low) == greater { y } else { x }.clone();
        }
        // Against a constant, either side of a tie will do: take the test that is simpler.
        let swap = y.first() == Some(&Bit::ONE);
        let (x, y) = if swap { (y, x) } else { (x, y) };
        let x_is_less = self.compare(x, y, signed);
        self.mux(x_is_less.inverted_if(greater), x, y)
    }

    pub(crate) fn add_with_carry(&mut self, x: &Bits, y: &Bits, carry: Bit) -> Bits {
        let width = x.len();
        let columns = x.iter().zip(y.iter());
        let mut ripple = carry;
        let wires = columns.map_while(|(&x, &y)| {
            let (sum, next) = full_adder_as_wires([x, y, ripple])?;
            ripple = next;
            Some(sum)
        });
        let wires: Bits = wires.collect();
        if wires.len() == width {
            return wires;
        }
        // A wired prefix helps only where it leaves the carry as it was.
        let skip = if ripple == carry { wires.len() } else { 0 };
        let (x, y) = (x.above(skip), y.above(skip));
        let (needed, signed) = sum_width(&x, &y, carry);
        let [x, y] = [x, y].map(|operand| operand.unsigned(needed));
        let sum = if needed == 1 {
            self.gate(Gate::Xor, &[x, y, carry.into()])
        } else {
            let swap = self.has(Cell::Add, needed, &[&y, &x, &carry.into()]);
            let (x, y) = if swap { (y, x) } else { (x, y) };
            let first = self.cell_count();
            let sum = self.cell(Cell::Add, needed, vec![x, y, carry.into()]);
            if wires[..skip].iter().any(|bit| !bit.is_constant()) {
                self.explain(first, "The lowest bits of the result come from one term alone, and bypass this adder.");
            }
            sum
        };
        let sum = sum.extended(width - skip, signed);
        wires.unsigned(skip).below(&sum)
    }

    /// The sum of `terms` as a tree that is shallow for the late ones.
    pub fn sum(&mut self, terms: Vec<Term>, width: usize) -> Bits {
        let mut constant = 0u128;
        let mut open = Vec::<Term>::new();
        for mut term in terms {
            // Equal terms cancel, or double.
            while let Some(at) = open.iter().position(|other| other.value == term.value) {
                let doubles = open.remove(at).negative == term.negative;
                term.value = term.value.shifted_left(if doubles { 1 } else { width });
            }
            match term.value.value() {
                Some(value) if term.negative => constant = constant.wrapping_sub(value),
                Some(value) => constant = constant.wrapping_add(value),
                None => open.push(term),
            }
        }
        let constant = Bits::constant(constant, width);
        if !constant.is_zero() || open.iter().all(|term| term.negative) {
            open.push(Term::new(constant, false, 0));
        }
        while open.len() > 1 {
            open.sort_by_key(|term| term.depth);
            let (x, y) = (open.remove(0), open.remove(0));
            let value = match (x.negative, y.negative) {
                (false, true) => self.subtract(&x.value, &y.value),
                (true, false) => self.subtract(&y.value, &x.value),
                _ => self.add(&x.value, &y.value),
            };
            open.push(Term::new(value, x.negative && y.negative, y.depth + 1));
        }
        open.remove(0).value
    }

    /// `multiply`, with names and a note for the cells that stand for a constant factor.
    pub(crate) fn product(&mut self, x: &Bits, y: &Bits) -> Bits {
        let (first, product) = (self.cell_count(), self.multiply(x, y));
        if let Some(constant) = y.value().or(x.value()) {
            let factor = Bits::constant(constant, x.len()).bounds().0;
            let (digits, twos) = (signed_digits(constant, x.len()), factor.trailing_zeros());
            let term = |&(at, minus)| format!("{} {}", ["+", "-"][usize::from(minus)], 1u128 << at);
            if digits.len() <= SHIFT_ADD_DIGITS {
                let sum = digits.iter().rev().map(term).join(" ");
                let sum = sum.replacen(' ', "", 1);
                let note = format!(
                    "Shifted copies are added up: {factor} = {}.",
                    sum.trim_start_matches('+')
                );
                self.explain(first, &note);
                let name = format!("times_{factor}_part").replace('-', "minus_");
                if digits.len() > 2 {
                    self.describe(first, NamedBy::Operator, &name);
                }
            } else if twos > 0 {
                let note = format!("The factor {factor} is {} << {twos}.", factor >> twos);
                self.explain(first, &note);
            }
        }
        product
    }

    /// The low half of the product.
    pub(crate) fn multiply(&mut self, x: &Bits, y: &Bits) -> Bits {
        let width = x.len();
        let (x_zeros, y_zeros) = (x.trailing(Bit::ZERO), y.trailing(Bit::ZERO));
        let zeros = x_zeros + y_zeros;
        if zeros >= width {
            return Bits::zeros(width);
        }
        if zeros > 0 {
            let [x, y] =
                [(x, x_zeros), (y, y_zeros)].map(|(v, n)| v.above(n).unsigned(width - zeros));
            return Bits::zeros(zeros).below(&self.multiply(&x, &y));
        }
        for (value, factor) in [(x, y), (y, x)] {
            if let Some(constant) = factor.value() {
                let digits = signed_digits(constant, width);
                if digits.len() <= SHIFT_ADD_DIGITS || value.value().is_some() {
                    let term = |(shift, minus)| Term::new(value.shifted_left(shift), minus, 0);
                    return self.sum(digits.into_iter().map(term).collect(), width);
                }
            } else if factor.unsigned_width() == 1 {
                return self.gate(Gate::And, &[value.clone(), Bits::repeat(factor[0], width)]);
            }
        }
        let size = |signed| x.trimmed(signed).len() * y.trimmed(signed).len();
        let signed = size(true) < size(false);
        let [x, y] = [x, y].map(|operand| operand.trimmed(signed));
        let needed = width.min(x.len() + y.len());
        let cell = Cell::Multiply { signed };
        let swap = x.value().is_some() || self.has(cell.clone(), needed, &[&y, &x]);
        self.cell(cell, needed, if swap { vec![y, x] } else { vec![x, y] })
            .extended(width, signed)
    }

    /// The quotient and the remainder.
    pub(crate) fn divide(&mut self, x: &Bits, y: &Bits, signed: bool) -> (Bits, Bits) {
        if !signed || (x.sign() == Bit::ZERO && y.sign() == Bit::ZERO) {
            return self.divide_unsigned(x, y);
        }
        let width = x.len();
        let positive = y.value().filter(|_| y.sign() == Bit::ZERO);
        if let Some(divisor) = positive.filter(|v| v.is_power_of_two()) {
            // Adding divisor - 1 to a negative dividend makes the shift round towards zero.
            let shift = divisor.ilog2() as usize;
            let bias = Bits::repeat(x.sign(), shift).unsigned(width);
            let biased = self.add(x, &bias);
            let remainder = self.subtract(&biased.unsigned(shift).unsigned(width), &bias);
            return (biased.above(shift).extended(width, true), remainder);
        }
        let (x_size, y_size) = (self.magnitude(x), self.magnitude(y));
        let (quotient, remainder) = self.divide_unsigned(&x_size, &y_size);
        let signs_differ = self.bit_gate(Gate::Xor, x.sign(), y.sign());
        let by_zero = self.is_zero(y);
        let first = self.cell_count();
        let negative = self.bit_gate(Gate::And, signs_differ, !by_zero);
        self.explain(first, "By zero, the quotient stays all ones.");
        self.name("is_negative", negative.into());
        let [quotient, remainder] =
            [(quotient, negative), (remainder, x.sign())].map(|(size, negative)| {
                let narrow = size.unsigned(width.min(size.unsigned_width() + 1));
                self.negate_if(&narrow, negative).extended(width, true)
            });
        (quotient, remainder)
    }

    fn divide_unsigned(&mut self, x: &Bits, y: &Bits) -> (Bits, Bits) {
        let width = x.len();
        let (quotient, remainder) = match y.value() {
            Some(0) => (Bits::repeat(Bit::ONE, width), x.clone()),
            Some(divisor) => self.divide_by_constant(&x.trimmed(false), divisor),
            None => {
                let [dividend, divisor] = [x, y].map(|v| v.unsigned(v.unsigned_width().max(2)));
                let (steps, kept) = (dividend.len(), divisor.len());
                let both = self.cell(Cell::Divide, steps + kept, vec![dividend, divisor]);
                let by_zero = self.is_zero(y);
                let rest = x.above(kept);
                let rest = self.mux(by_zero, &rest, &Bits::zeros(rest.len()));
                let quotient = both.unsigned(steps).resized(width, by_zero);
                (quotient, both.above(steps).below(&rest))
            }
        };
        (quotient.unsigned(width), remainder.unsigned(width))
    }

    fn divide_by_constant(&mut self, x: &Bits, divisor: u128) -> (Bits, Bits) {
        let twos = divisor.trailing_zeros() as usize;
        let (odd, high) = (divisor >> twos, x.above(twos));
        let first = self.cell_count();
        let (quotient, remainder) = if odd == 1 {
            (high, Bits::default())
        } else if odd >> high.len() != 0 {
            (Bits::default(), high)
        } else if odd <= TABLE_DIVISOR {
            self.long_division(&high, odd as u8)
        } else {
            let quotient = self.multiply_by_reciprocal(&high, odd);
            let kept = bit_length(odd);
            let whole = self.multiply(&quotient.unsigned(kept), &Bits::constant(odd, kept));
            let remainder = self.subtract(&high.unsigned(kept), &whole);
            (quotient, remainder)
        };
        if twos > 0 {
            let note = format!("Any x / {divisor} is (x >> {twos}) / {odd}.");
            self.explain(first, &note);
        }
        (quotient, x.unsigned(twos).below(&remainder))
    }

    /// School division in which each step is a table of the remainder so far and the next bits.
    fn long_division(&mut self, x: &Bits, divisor: u8) -> (Bits, Bits) {
        let (kept, digit) = Table::step_bits(divisor);
        // Fewer bits than the divisor has are their own remainder.
        let width = x.len() - (kept - 1);
        let steps = width.div_ceil(digit);
        let (mut quotient, mut remainder) =
            (Bits::default(), x.above(steps * digit).unsigned(kept));
        for step in (0..steps).rev() {
            let index = x.above(step * digit).unsigned(digit).below(&remainder);
            let both = self.table(Table::DivideBy(divisor), &index);
            (quotient, remainder) = (both.above(kept).below(&quotient), both.unsigned(kept));
        }
        (quotient.unsigned(width), remainder)
    }

    /// For every divisor, a reciprocal of `x`'s width is exact either rounded up, or rounded down
    /// with `x + 1` in place of `x` (Robison, "N-bit unsigned division via N-bit multiply-add").
    fn multiply_by_reciprocal(&mut self, x: &Bits, divisor: u128) -> Bits {
        let (width, extra) = (x.len(), divisor.ilog2() as usize);
        let power = 1u128 << (width + extra);
        let round_up = divisor - power % divisor <= 1 << extra;
        let reciprocal = Bits::constant(power / divisor + u128::from(round_up), 2 * width);
        let first = self.cell_count();
        let mut product = self.multiply(&x.unsigned(2 * width), &reciprocal);
        if !round_up {
            product = self.add(&product, &reciprocal);
        }
        let cut = width + extra;
        let note = format!("The reciprocal 2^{cut} / {divisor} stands for a division.");
        self.explain(first, &note);
        product.above(cut)
    }

    /// A count from the width up leaves only zeros, or the sign.
    pub fn shift(&mut self, x: &Bits, count: &Bits, shift: Shift) -> Bits {
        let width = x.len();
        let low = count.unsigned(index_width(width)).trimmed(false);
        let reach = (1 << low.len()) - 1;
        let fill = x.extended(width + 1, shift == Shift::Arithmetic).sign();
        let moved = match shift {
            Shift::Left => self.funnel(&Bits::zeros(reach).below(x), &low.inverted(), width),
            _ => self.funnel(&x.resized(width + reach, fill), &low, width),
        };
        let in_range = self.is_zero(&count.above(index_width(width)));
        self.mux(in_range, &moved, &Bits::repeat(fill, width))
    }

    /// The count is taken modulo the width.
    pub fn rotate(&mut self, x: &Bits, count: &Bits, left: bool) -> Bits {
        let width = x.len();
        let (_, count) = self.divide_by_constant(&count.trimmed(false), width as u128);
        let count = count.unsigned(index_width(width)).trimmed(false);
        let reach = (1 << count.len()) - 1;
        // Left by n is right by reach - n, which is ~n, from a start that is reach further left.
        let start = if left { width - reach % width } else { 0 };
        let ring = x.iter().copied().cycle().skip(start);
        let ring = ring.take(width + reach).collect();
        self.funnel(&ring, &if left { count.inverted() } else { count }, width)
    }

    pub(crate) fn count_ones(&mut self, x: &Bits) -> Bits {
        let live: Bits = x.iter().copied().filter(|&bit| bit != Bit::ZERO).collect();
        let count = |group: &[Bit]| {
            let value = self.table(Table::CountOnes, &group.iter().copied().collect());
            Term::new(value.unsigned(x.len()), false, 0)
        };
        let terms = live.chunks(Table::INPUTS).map(count).collect();
        self.sum(terms, x.len())
            .unsigned(bit_length(live.len() as u128))
            .unsigned(x.len())
    }

    /// A binary search for the lowest one: each step gives a bit of the count and halves the value.
    pub(crate) fn count_trailing_zeros(&mut self, x: &Bits) -> Bits {
        let none = self.is_zero(x);
        let mut rest = x.unsigned(x.len().next_power_of_two());
        let mut count = Bits::default();
        while rest.len() > 1 {
            let (low, high) = (rest.unsigned(rest.len() / 2), rest.above(rest.len() / 2));
            let skip = self.is_zero(&low);
            count = Bits::from(skip).below(&count);
            rest = self.mux(skip, &high, &low);
        }
        let all = Bits::constant(x.len() as u128, x.len());
        self.mux(none, &all, &count.unsigned(x.len()))
    }
}

/// The sum and the carry of three bits, if two of them are equal or opposite.
fn full_adder_as_wires([x, y, carry]: [Bit; 3]) -> Option<(Bit, Bit)> {
    let pairs = [(x, y, carry), (x, carry, y), (y, carry, x)];
    let (first, second, third) = pairs.into_iter().find(|it| it.0.plain() == it.1.plain())?;
    Some(match first == second {
        true => (third, first),
        false => (!third, third),
    })
}

/// How many bits a sum takes, and whether they extend with their sign.
fn sum_width(x: &Bits, y: &Bits, carry: Bit) -> (usize, bool) {
    if x.signed_width().max(y.signed_width()) > 125 {
        return (x.len(), false);
    }
    let ((x_low, x_high), (y_low, y_high)) = (x.bounds(), y.bounds());
    let low = x_low + y_low + i128::from(carry == Bit::ONE);
    let high = x_high + y_high + i128::from(carry != Bit::ZERO);
    let needed = bit_length(high.max(!low).cast_unsigned()) + usize::from(low < 0);
    (needed.clamp(1, x.len()), low < 0)
}

/// The fewest powers of two that add up to `value` modulo 2^`width`, as (exponent, subtracted).
fn signed_digits(mut value: u128, width: usize) -> Vec<(usize, bool)> {
    let mut digits = Vec::new();
    for exponent in 0..width {
        if value & 1 == 1 {
            // A lone pair of ones costs two digits either way, and adding keeps the sum unsigned.
            let negative = value & 3 == 3 && value & 15 != 3;
            digits.push((exponent, negative));
            value = value.wrapping_add(negative.into());
        }
        value >>= 1;
    }
    digits
}
