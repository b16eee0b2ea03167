//! Rewrites a graph in the operations that reach nu+'s instruction selector. By then LLVM has
//! widened or split every value to 32 bits, and expanded the operators that the core lacks.

use super::term::{Term, binary, by_constant, select, unary};
use crate::dfg::{Expand, Graph, Node, Op, Width, mask};

/// A pattern is a tree, so a shared value counts once for each use.
const MAX_OPERATORS: usize = 96;

/// Why plain C cannot reach an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it works across lanes")]
    CrossLane,
    #[error("it has state")]
    State,
    #[error("no pattern can match a load from a table")]
    Table,
    #[error("the compiler rewrites division before selection")]
    Division,
    #[error("the compiler splits its 64-bit arithmetic into carry chains")]
    Wide,
    #[error("the compiler has no fixed form for its `{}`", .0.name())]
    Operator(Op),
    #[error("the compiler folds arithmetic on `imm` into other constants")]
    FoldedImmediate,
    #[error("its pattern would be too large")]
    TooLarge,
    #[error("one stock instruction does as much")]
    Trivial,
    #[error("the compiler has no vector compare or select to match")]
    VectorCompare,
}

type Result<T> = std::result::Result<T, Obstacle>;

/// A narrow value has undefined upper bits in `low`. An upper half that cannot be expressed is an
/// obstacle only if something reads it.
#[derive(Clone)]
struct Value {
    low: Term,
    high: Result<Term>,
}

pub(crate) fn legalize(graph: &Graph, immediate: bool) -> Result<Term> {
    if !graph.tables().is_empty() {
        return Err(Obstacle::Table);
    }
    let mut values: Vec<Value> = Vec::new();
    for (_, node) in graph.nodes() {
        let operands: Vec<&Value> = node.operands.iter().map(|id| &values[id.index()]).collect();
        let from = graph.operand_width(node);
        let value = if node.width.max(from) > 32 {
            wide(node, from, &operands)?
        } else {
            let operands = operands.iter().map(|value| value.low.clone()).collect();
            let low = match node.op {
                Op::Input(1) if immediate => Term::Immediate,
                _ => narrow(node, from, operands)?,
            };
            Value {
                low,
                high: Err(Obstacle::Wide),
            }
        };
        let is_too_large = |half: &Term| half.operators() > MAX_OPERATORS;
        if is_too_large(&value.low) || value.high.as_ref().is_ok_and(is_too_large) {
            return Err(Obstacle::TooLarge);
        }
        values.push(value);
    }
    let term = values.swap_remove(graph.root().index()).low;
    match term {
        _ if term.any(&|part| matches!(part, Term::Apply(op, _) if op.is_division())) => {
            Err(Obstacle::Division)
        }
        _ if term.any(&folds_immediate) => Err(Obstacle::FoldedImmediate),
        _ if term.operators() < 2 => Err(Obstacle::Trivial),
        _ => Ok(term),
    }
}

fn folds_immediate(term: &Term) -> bool {
    let operands = term.operands();
    let subtracted = matches!(term.applying(Op::Sub), Some([_, Term::Immediate]));
    subtracted || operands.contains(&Term::Immediate) && operands.iter().all(Term::is_constant)
}

/// The low `width` bits of `x` as a whole register.
fn extend(x: Term, width: Width, signed: bool) -> Term {
    let spare = u32::from(32 - width);
    match x {
        Term::Immediate if signed && width >= 9 => x,
        _ if signed => by_constant(Op::AShr, by_constant(Op::Shl, x, spare), spare),
        _ => by_constant(Op::And, x, mask(width) as u32),
    }
}

fn narrow(node: &Node, from: Width, operands: Vec<Term>) -> Result<Term> {
    use Op::*;
    let op = node.op;
    let operand = |index: usize| match op.extension(index) {
        Some(cast) if op != Select => extend(operands[index].clone(), from, cast.is_signed()),
        _ => operands[index].clone(),
    };
    let (x, y) = (|| operand(0), || operand(1));
    let choose = |condition, then, otherwise| {
        select(condition, then, otherwise).ok_or(Obstacle::Operator(op))
    };
    let less = if op.is_signed() { SLt } else { ULt };
    Ok(match op {
        Input(index) => Term::Input(index),
        Const(value) => Term::Const(value as u32),
        Lookup(_) => return Err(Obstacle::Table),
        State(_) | Write(_) | Nothing => return Err(Obstacle::State),
        Lane | Gather(_) | Sum => return Err(Obstacle::CrossLane),
        Trunc | ZExt | SExt => x(),
        Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | UDiv | SDiv | URem | SRem | Eq
        | Ne | ULt | ULe | SLt | SLe => binary(op, x(), y()),
        Neg => binary(Sub, Term::Const(0), x()),
        Not => by_constant(Xor, x(), u32::MAX),
        Select => choose(x(), y(), operand(2))?,
        UMin | SMin => choose(binary(less, x(), y()), x(), y())?,
        UMax | SMax => choose(binary(less, y(), x()), x(), y())?,
        Abs => {
            let sign = by_constant(AShr, x(), 31);
            binary(Xor, binary(Add, x(), sign.clone()), sign)
        }
        Popcount => Terms.popcount(x()),
        RotL | RotR | Clz | Ctz | BSwap if from < 32 => return Err(Obstacle::Operator(op)),
        RotL | RotR => {
            let (forth, back) = if op == RotL { (Shl, LShr) } else { (LShr, Shl) };
            let shift = |op, count| binary(op, x(), by_constant(And, count, 31));
            let negated = binary(Sub, Term::Const(0), y());
            binary(Or, shift(forth, y()), shift(back, negated))
        }
        Clz | Ctz => unary(op, x()),
        BSwap => {
            let byte = |op, count, bits| by_constant(And, by_constant(op, x(), count), bits);
            let upper = binary(Or, byte(Shl, 24, 0xff00_0000), byte(Shl, 8, 0xff_0000));
            let lower = binary(Or, byte(LShr, 8, 0xff00), byte(LShr, 24, 0xff));
            binary(Or, upper, lower)
        }
        BitRev => return Err(Obstacle::Operator(op)),
    })
}

/// Builds terms for the shared expansions.
struct Terms;

impl Expand for Terms {
    type Value = Term;

    fn width_of(&self, _: &Term) -> Width {
        32
    }

    fn constant_like(&mut self, _: &Term, value: u64) -> Term {
        Term::Const(value as u32)
    }

    fn apply(&mut self, op: Op, operands: &[Term]) -> Term {
        match operands {
            [x, y] => binary(op, x.clone(), y.clone()),
            _ => unary(op, operands[0].clone()),
        }
    }
}

/// A node that reads or gives more than 32 bits.
fn wide(node: &Node, from: Width, operands: &[&Value]) -> Result<Value> {
    use Op::*;
    let op = node.op;
    let low = |index: usize| operands[index].low.clone();
    let high = |index: usize| operands[index].high.clone();
    let sign = |x: Term| by_constant(AShr, x, 31);
    let (low, high) = match op {
        Trunc if node.width <= 32 => (low(0), Err(Obstacle::Wide)),
        _ if op.is_division() => return Err(Obstacle::Division),
        _ if node.width != 64 => return Err(Obstacle::Wide),
        Const(value) => (
            Term::Const(value as u32),
            Ok(Term::Const((value >> 32) as u32)),
        ),
        ZExt if from <= 32 => (extend(low(0), from, false), Ok(Term::Const(0))),
        SExt if from <= 32 => (
            extend(low(0), from, true),
            Ok(sign(extend(low(0), from, true))),
        ),
        And | Or | Xor => (
            binary(op, low(0), low(1)),
            high(0).and_then(|x| Ok(binary(op, x, high(1)?))),
        ),
        Add | Sub => (binary(op, low(0), low(1)), Err(Obstacle::Wide)),
        Mul => {
            let mut factors = vec![low(0), low(1)];
            factors.sort_by_key(Term::is_constant);
            let upper = if (0..2).all(|index| high(index) == Ok(Term::Const(0))) {
                Ok(Term::MulHigh(ZExt, factors))
            } else if (0..2).all(|index| high(index) == Ok(sign(low(index)))) {
                Ok(Term::MulHigh(SExt, factors))
            } else {
                Err(Obstacle::Wide)
            };
            (binary(Mul, low(0), low(1)), upper)
        }
        LShr | AShr if let (Term::Const(count @ 1..64), Ok(Term::Const(0))) = (low(1), high(1)) => {
            let lower = match count {
                32.. => by_constant(op, high(0)?, count - 32),
                _ => binary(
                    Or,
                    by_constant(LShr, low(0), count),
                    by_constant(Shl, high(0)?, 32 - count),
                ),
            };
            (lower, Ok(by_constant(op, high(0)?, count)))
        }
        _ => return Err(Obstacle::Wide),
    };
    Ok(Value { low, high })
}
