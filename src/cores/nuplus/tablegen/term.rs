//! Trees of 32-bit operations, kept in the form that LLVM's combiners give them. A pattern only
//! matches that form, whatever the source said.

use crate::dfg::Op::{
    self, AShr, Add, And, LShr, Mul, Or, SLe, SLt, Shl, Sub, UDiv, ULe, ULt, URem, Xor,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Input(u8),
    /// The operand in the instruction word.
    Immediate,
    Const(u32),
    Apply(Op, Vec<Term>),
    /// A comparison written the other way round: `y > x` for `x < y`.
    Mirrored(Op, Vec<Term>),
    /// The upper half of a product, with `SExt` or `ZExt` operands.
    MulHigh(Op, Vec<Term>),
}

use Term::{Apply, Const};

impl Term {
    pub fn operands(&self) -> &[Term] {
        match self {
            Apply(_, operands) | Term::Mirrored(_, operands) | Term::MulHigh(_, operands) => {
                operands
            }
            Term::Input(_) | Term::Immediate | Const(_) => &[],
        }
    }

    pub fn with_operands(&self, operands: Vec<Term>) -> Term {
        match self {
            Apply(op, _) => Apply(*op, operands),
            Term::Mirrored(op, _) => Term::Mirrored(*op, operands),
            Term::MulHigh(op, _) => Term::MulHigh(*op, operands),
            leaf => leaf.clone(),
        }
    }

    pub fn any(&self, test: &impl Fn(&Term) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.any(test))
    }

    pub fn operators(&self) -> usize {
        usize::from(!self.operands().is_empty())
            + self.operands().iter().map(Term::operators).sum::<usize>()
    }

    /// Known when the user's program is compiled.
    pub fn is_constant(&self) -> bool {
        matches!(self, Const(_) | Term::Immediate)
    }

    /// The parts of `x op constant`.
    pub fn with_constant(&self) -> Option<(Op, &Term, u32)> {
        match (self, self.operands()) {
            (Apply(op, _), [x, Const(constant)]) => Some((*op, x, *constant)),
            _ => None,
        }
    }

    /// The operands, if this applies `op`.
    pub fn applying(&self, op: Op) -> Option<&[Term]> {
        matches!(self, Apply(own, _) if *own == op).then(|| self.operands())
    }

    /// The bits that can be set. The target leaves the upper bits of a comparison undefined.
    fn possible_bits(&self) -> u32 {
        let bits = |index: usize| self.operands()[index].possible_bits().into();
        let count = self.with_constant().map(|(.., count)| count.into());
        match self {
            Const(value) => *value,
            Apply(op, _) => op.possible_bits(32, bits, count) as u32,
            _ => u32::MAX,
        }
    }

    /// `self` as a term times a constant.
    fn scaled(&self) -> (&Term, u32) {
        match self.with_constant() {
            Some((Shl, x, count)) => (x, 1 << count),
            Some((Mul, x, factor)) => (x, factor),
            _ => (self, 1),
        }
    }

    fn complemented(&self) -> Option<Term> {
        self.with_constant()
            .filter(|&(op, _, bits)| op == Xor && bits == u32::MAX)
            .map(|(_, x, _)| x.clone())
    }
}

fn fold(op: Op, x: u32, y: u32) -> u32 {
    op.apply(32, 32, [x.into(), y.into(), 0]) as u32
}

pub fn unary(op: Op, x: Term) -> Term {
    match x {
        Const(value) => Const(fold(op, value, 0)),
        _ => Apply(op, vec![x]),
    }
}

pub fn binary(op: Op, x: Term, y: Term) -> Term {
    match (op, &x, &y) {
        (_, Const(x), Const(y)) => Const(fold(op, *x, *y)),
        _ if op.is_commutative() && x.is_constant() && !y.is_constant() => binary(op, y, x),
        (_, _, Const(y)) => by_constant(op, x, *y),
        (ULe, Const(low @ 1..), _) => Apply(ULt, vec![Const(low - 1), y]),
        (SLe, Const(low), _) if *low != 1 << 31 => Apply(SLt, vec![Const(low.wrapping_sub(1)), y]),
        (Add | Sub, ..) if x.scaled().0 == y.scaled().0 => by_constant(
            Mul,
            x.scaled().0.clone(),
            fold(op, x.scaled().1, y.scaled().1),
        ),
        (Add | Xor, ..) if are_disjoint(&x, &y) => binary(Or, x, y),
        _ if let Some(factored) = factor(op, &x, &y) => factored,
        (And | Or, ..) if let (Some(x), Some(y)) = (x.complemented(), y.complemented()) => {
            let dual = if op == And { Or } else { And };
            by_constant(Xor, binary(dual, x, y), u32::MAX)
        }
        // A constant moves to the outside of its chain.
        _ if let Some((inner, rest, constant)) = x.with_constant()
            && inner == op
            && op.is_associative() =>
        {
            by_constant(op, binary(op, rest.clone(), y), constant)
        }
        _ if op.is_associative() && y.with_constant().is_some_and(|(inner, ..)| inner == op) => {
            binary(op, y, x)
        }
        _ => Apply(op, vec![x, y]),
    }
}

/// Whether no bit is set in both.
fn are_disjoint(x: &Term, y: &Term) -> bool {
    let excludes = |x: &Term, y: &Term| {
        let [masks, others] = [x, y].map(|term| term.applying(And).unwrap_or_default());
        masks
            .iter()
            .filter_map(Term::complemented)
            .any(|mask| others.contains(&mask))
    };
    x.possible_bits() & y.possible_bits() == 0 || excludes(x, y) || excludes(y, x)
}

/// `(s & p) ^ (s & q)` as `(p ^ q) & s`, and likewise for the other operators that distribute.
fn factor(op: Op, x: &Term, y: &Term) -> Option<Term> {
    let inner = match op {
        Or | Xor => And,
        And => Or,
        Add | Sub => Mul,
        _ => return None,
    };
    let (x, y) = (x.applying(inner)?, y.applying(inner)?);
    let (i, j) = [(0, 0), (0, 1), (1, 0), (1, 1)]
        .into_iter()
        .find(|&(i, j)| x[i] == y[j])?;
    let rest = binary(op, x[1 - i].clone(), y[1 - j].clone());
    Some(binary(inner, rest, x[i].clone()))
}

pub(crate) fn by_constant(op: Op, x: Term, y: u32) -> Term {
    if let Const(x) = x {
        return Const(fold(op, x, y));
    }
    let bits = x.possible_bits();
    match (op, y) {
        (Add | Or | Xor | Shl | LShr | AShr, 0) | (Mul, 1) => x,
        (Mul, 0) | (Shl | LShr, 32..) => Const(0),
        (AShr, 32..) => by_constant(AShr, x, 31),
        (AShr, _) if bits >> 31 == 0 => by_constant(LShr, x, y),
        (Add, u32::MAX) if let Some([Const(1), count]) = x.applying(Shl) => {
            by_constant(Xor, binary(Shl, Const(u32::MAX), count.clone()), u32::MAX)
        }
        (Sub, _) => by_constant(Add, x, y.wrapping_neg()),
        (Mul, u32::MAX) => Apply(Sub, vec![Const(0), x]),
        (Mul, _) if y.is_power_of_two() => by_constant(Shl, x, y.ilog2()),
        (UDiv, _) if y.is_power_of_two() => by_constant(LShr, x, y.ilog2()),
        (URem, _) if y.is_power_of_two() => by_constant(And, x, y - 1),
        (And, _) if bits & y == 0 => Const(0),
        (And, _) if bits & !y == 0 => x,
        (And, _) if y & !bits != 0 => by_constant(And, x, y & bits),
        (Add | Xor, _) if bits & y == 0 => by_constant(Or, x, y),
        (ULe, _) if y != u32::MAX => by_constant(ULt, x, y + 1),
        (SLe, _) if y != i32::MAX as u32 => by_constant(SLt, x, y.wrapping_add(1)),
        _ => merge_constants(op, &x, y).unwrap_or_else(|| Apply(op, vec![x, Const(y)])),
    }
}

/// Simplifies `(x inner first) outer second`.
fn merge_constants(outer: Op, operand: &Term, second: u32) -> Option<Term> {
    let (inner, x, first) = operand.with_constant()?;
    let x = x.clone();
    Some(match (inner, outer) {
        _ if inner == outer && outer.is_associative() => {
            by_constant(outer, x, fold(outer, first, second))
        }
        (Shl, Shl) | (LShr, LShr) | (AShr, AShr) => by_constant(outer, x, first + second),
        (Shl, LShr) | (LShr, Shl) => {
            let direction = if first > second { inner } else { outer };
            let shifted = by_constant(direction, x, first.abs_diff(second));
            let kept = fold(outer, fold(inner, u32::MAX, first), second);
            by_constant(And, shifted, kept)
        }
        (And | Or | Xor, Shl | LShr) | (Add, Shl | Mul) => by_constant(
            inner,
            by_constant(outer, x, second),
            fold(outer, first, second),
        ),
        (AShr, And) if second & !(u32::MAX >> first) == 0 => {
            by_constant(And, by_constant(LShr, x, first), second)
        }
        _ => return None,
    })
}

/// `None` unless `condition` is one comparison.
pub fn select(condition: Term, then: Term, otherwise: Term) -> Option<Term> {
    let (Apply(op, _), [x, y]) = (&condition, condition.operands()) else {
        return None;
    };
    let inverse = |op| Apply(op, vec![y.clone(), x.clone()]);
    let operands = match op {
        Op::Eq | ULt | SLt => vec![condition, then, otherwise],
        Op::Ne => vec![
            Apply(Op::Eq, condition.operands().to_vec()),
            otherwise,
            then,
        ],
        ULe => vec![inverse(ULt), otherwise, then],
        SLe => vec![inverse(SLt), otherwise, then],
        _ => return None,
    };
    Some(shrink_select(&operands).unwrap_or(Apply(Op::Select, operands)))
}

/// Moves an operation out of one arm of a selection.
fn shrink_select(operands: &[Term]) -> Option<Term> {
    let [condition, then, otherwise] = operands else {
        return None;
    };
    let choose = |then: &Term, otherwise: &Term| {
        let operands = vec![condition.clone(), then.clone(), otherwise.clone()];
        Apply(Op::Select, operands)
    };
    // A saturating subtraction becomes a maximum.
    if let (Some([low, high]), Some([x, y]), Const(0)) =
        (condition.applying(ULt), then.applying(Sub), otherwise)
        && (high, low) == (x, y)
    {
        return Some(binary(Sub, choose(x, y), y.clone()));
    }
    let applied_to = |arm: &Term, base: &Term| match (arm, arm.operands()) {
        (Apply(op @ (Add | Sub | Or | Xor), _), [x, y]) if x == base && !y.is_constant() => {
            Some((*op, y.clone()))
        }
        _ => None,
    };
    match (applied_to(then, otherwise), applied_to(otherwise, then)) {
        (Some((op, y)), _) => Some(binary(op, otherwise.clone(), choose(&y, &Const(0)))),
        (_, Some((op, y))) => Some(binary(op, then.clone(), choose(&Const(0), &y))),
        _ => None,
    }
}
