//! Decides by polynomials that two words are equal, where a solver on gates would never finish.
//!
//! Each adder and multiplier is an equation between its output bits and its input bits. Adding a
//! multiple of a true equation to the difference of two words keeps its value. So if that can make
//! the difference 0, the words are equal. How the multiples are chosen cannot make a proof wrong.

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::formula::Literal;
use super::word::{Operator, Word};
use crate::dfg::{mask, signed};

/// The search gives up before a product has more terms than this.
const MAX_TERMS: usize = 200_000;

/// A word with the literals of its value.
pub(super) struct Fact {
    pub word: Word,
    pub value: Vec<Literal>,
}

/// A product of different literals that are not inverted, in order.
type Monomial = SmallVec<[Literal; 4]>;

/// Its coefficients are modulo 2 to the `bits`, and none is 0.
#[derive(Clone)]
struct Polynomial {
    bits: u8,
    terms: FxHashMap<Monomial, u64>,
}

impl Polynomial {
    fn zero(bits: u8) -> Self {
        let terms = FxHashMap::default();
        Self { bits, terms }
    }

    /// The number that `literals` are. With `is_signed`, the last counts as negative.
    fn of(literals: &[Literal], is_signed: bool, bits: u8) -> Self {
        let mut number = Self::zero(bits);
        for (at, &literal) in literals.iter().enumerate().take(bits.into()) {
            let mut weight = 1u64 << at;
            if is_signed && at + 1 == literals.len() {
                weight = weight.wrapping_neg();
            }
            // An inverted literal is 1 less the plain one.
            if literal & 1 == 1 {
                number.add(Monomial::new(), weight);
                weight = weight.wrapping_neg();
            }
            if literal > 1 {
                number.add([literal & !1].into_iter().collect(), weight);
            }
        }
        number
    }

    fn add(&mut self, monomial: Monomial, coefficient: u64) {
        let known = self.terms.remove(&monomial).unwrap_or(0);
        match known.wrapping_add(coefficient) & mask(self.bits) {
            0 => {}
            sum => drop(self.terms.insert(monomial, sum)),
        }
    }

    fn plus(mut self, other: &Self, factor: i64) -> Self {
        for (monomial, coefficient) in &other.terms {
            self.add(monomial.clone(), coefficient.wrapping_mul(factor as u64));
        }
        self
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::zero(self.bits);
        (self.terms.len() * other.terms.len() <= MAX_TERMS).then_some(())?;
        for ((x, p), (y, q)) in iproduct!(&self.terms, &other.terms) {
            // The square of a bit is that bit.
            let monomial = x.iter().merge(y).dedup().copied().collect();
            product.add(monomial, p.wrapping_mul(*q));
        }
        Some(product)
    }

    fn has(&self, literal: Literal) -> bool {
        self.terms.keys().any(|it| it.contains(&literal))
    }
}

/// The least and the greatest number that at most 63 `literals` can be.
fn bounds(literals: &[Literal], is_signed: bool) -> [i128; 2] {
    let mut weights = indexmap::IndexMap::<Literal, i128>::new();
    for (at, &literal) in literals.iter().enumerate() {
        let is_sign = is_signed && at + 1 == literals.len();
        *weights.entry(literal).or_default() += if is_sign { -1 } else { 1 } << at;
    }
    let range = |[low, high]: [i128; 2], (literal, weight): (Literal, i128)| match literal {
        0 => [low, high],
        1 => [low + weight, high + weight],
        _ => [low + weight.min(0), high + weight.max(0)],
    };
    weights.into_iter().fold([0, 0], range)
}

impl Fact {
    /// Whether to read each operand and the value as signed, so that the operator cannot overflow.
    fn exact_signs(&self) -> Option<[bool; 3]> {
        let Word { operator, x, y } = &self.word;
        let both = [false, true];
        let mut readings = iproduct!(both, both, both).map(<[bool; 3]>::from);
        readings.find(|&[x_signed, y_signed, is_signed]| {
            let least = -(i128::from(is_signed) << (x.len() - 1));
            let mut ends = iproduct!(bounds(x, x_signed), bounds(y, y_signed));
            ends.all(|(x_end, y_end)| {
                (least..least + (1 << x.len())).contains(&match operator {
                    Operator::Add => x_end + y_end,
                    Operator::Subtract => x_end - y_end,
                    Operator::Multiply => x_end * y_end,
                })
            })
        })
    }

    /// The value less the operator's result, and the power of two by which that is a multiple of
    /// 2 to the `bits`.
    fn equation(&self, bits: u8) -> Option<(Polynomial, u32)> {
        let missing = u32::from(bits).saturating_sub(self.value.len() as u32);
        let exact = (missing > 0).then(|| self.exact_signs()).flatten();
        let signs = exact.unwrap_or_default();
        let [x, y, value] = [(&self.word.x, 0), (&self.word.y, 1), (&self.value, 2)]
            .map(|(literals, at)| Polynomial::of(literals, signs[at], bits));
        let result = match self.word.operator {
            Operator::Add => x.plus(&y, 1),
            Operator::Subtract => x.plus(&y, -1),
            Operator::Multiply => x.times(&y)?,
        };
        let scale = if exact.is_some() { 0 } else { missing };
        Some((value.plus(&result, -1), scale))
    }

    /// `goal` with this word's operands in place of its value, if it has that value as a whole.
    fn substituted(&self, goal: &Polynomial) -> Option<Polynomial> {
        let Word { x, y, .. } = &self.word;
        let is_new = |it: &Literal| *it > 1 && x.iter().chain(y).all(|other| other & !1 != *it);
        let outputs = self.value.iter().map(|it| it & !1).filter(is_new);
        let mut present = outputs.skip_while(|&output| !goal.has(output));
        let pivot = present.next()?;
        let (equation, scale) = self.equation(goal.bits)?;
        let weight = signed(*equation.terms.get(&[pivot][..])?, goal.bits);
        let mut multiple = Polynomial::zero(goal.bits);
        for (monomial, &coefficient) in goal.terms.iter().filter(|it| it.0.contains(&pivot)) {
            let times = signed(coefficient, goal.bits).wrapping_div(weight);
            // Any other multiple of the equation is not 0.
            (times.trailing_zeros() >= scale).then_some(())?;
            let rest = monomial.iter().copied().filter(|&it| it != pivot);
            multiple.add(rest.collect(), times as u64);
        }
        let rewritten = goal.clone().plus(&multiple.times(&equation)?, -1);
        let is_gone = !present.chain([pivot]).any(|output| rewritten.has(output));
        is_gone.then_some(rewritten)
    }
}

/// Whether `facts` show that two words of at most 64 bits are equal. Each fact comes after those
/// of its operands.
pub(super) fn are_equal(x: &[Literal], y: &[Literal], facts: &[Fact]) -> bool {
    let [x, y] = [x, y].map(|word| Polynomial::of(word, false, word.len() as u8));
    let mut goal = x.plus(&y, -1);
    for fact in facts.iter().rev() {
        if goal.terms.is_empty() {
            break;
        }
        goal = fact.substituted(&goal).unwrap_or(goal);
    }
    goal.terms.is_empty()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::synth::formula::Formula;
    use crate::synth::variable::Variable;

    /// Six variables, so that 64 trials are all their values.
    const VARIABLES: u32 = 6;

    #[test]
    fn words_are_called_equal_only_if_they_are() {
        let mut found = 0;
        for seed in 0..400 {
            let rng = &mut Rng::with_seed(seed);
            let mut formula = Formula::new();
            let inputs = (0..VARIABLES).map(|it| formula.variable(Variable::State(it)));
            let inputs = inputs.collect_vec();
            let mut words = inputs.chunks(2).map(<[_]>::to_vec).collect_vec();
            let resized = |word: &[Literal], width, rng: &mut Rng| {
                let fill = if rng.bool() { word[word.len() - 1] } else { 0 };
                let shifted = std::iter::repeat_n(0, rng.usize(..4) / 3).chain(word.to_vec());
                shifted
                    .chain(std::iter::repeat(fill))
                    .take(width)
                    .collect_vec()
            };
            let mut facts = Vec::new();
            for _ in 0..10 {
                let width = rng.usize(2..6);
                let [x, y] =
                    [(); 2].map(|()| resized(&words[rng.usize(..words.len())], width, rng));
                let operators = [Operator::Add, Operator::Subtract, Operator::Multiply];
                let operator = operators[rng.usize(..3)];
                let word = Word { operator, x, y };
                let value = word.gates(&mut formula);
                words.push(value.clone());
                facts.push(Fact { word, value });
            }
            let pattern = |it: u32| (0..64).map(|trial| (trial >> it & 1) << trial).sum();
            let trials = (0..VARIABLES).map(|it| (Variable::State(it), pattern(it)));
            let value = formula.evaluate(&trials.collect());
            for [x, y] in words.iter().array_combinations() {
                let width = rng.usize(2..7);
                let [x, y] = [x, y].map(|word| resized(word, width, rng));
                if x != y && are_equal(&x, &y, &facts) {
                    assert!(
                        x.iter().zip(&y).all(|(&x, &y)| value(x) == value(y)),
                        "seed {seed}"
                    );
                    found += 1;
                }
            }
        }
        assert!(found > 20, "{found}");
    }
}
