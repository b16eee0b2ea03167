//! Sums and products that a proof keeps as words, so that it can reason about them by algebra.

use super::formula::{Formula, Literal};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
}

/// An operator modulo 2 to the width of its operands, whose lowest bits come first.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Word {
    pub operator: Operator,
    pub x: Vec<Literal>,
    pub y: Vec<Literal>,
}

impl Word {
    /// Its value, from ripple-carry adders.
    pub fn gates(&self, formula: &mut Formula) -> Vec<Literal> {
        let (x, y) = (&self.x, &self.y);
        match self.operator {
            Operator::Add => add(formula, x, y.iter().copied(), 0),
            Operator::Subtract => add(formula, x, y.iter().map(|bit| bit ^ 1), 1),
            Operator::Multiply => {
                let mut total = vec![0; x.len()];
                for (shift, &factor) in y.iter().enumerate().filter(|(_, it)| **it != 0) {
                    let row = x[..x.len() - shift].iter();
                    let row: Vec<_> = row.map(|&bit| formula.and(bit, factor)).collect();
                    let sum = add(formula, &total[shift..], row, 0);
                    total[shift..].copy_from_slice(&sum);
                }
                total
            }
        }
    }
}

fn add(
    formula: &mut Formula,
    x: &[Literal],
    y: impl IntoIterator<Item = Literal>,
    mut carry: Literal,
) -> Vec<Literal> {
    let column = |(&x, y)| {
        let (both, one) = (formula.and(x, y), formula.xor(x, y));
        let (sum, passed) = (formula.xor(one, carry), formula.and(one, carry));
        carry = formula.or(both, passed);
        sum
    };
    x.iter().zip(y).map(column).collect()
}
