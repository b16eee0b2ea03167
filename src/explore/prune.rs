//! Dropping the instructions that gain too little to be worth their hardware.

use std::collections::VecDeque;

use itertools::Itertools;

use super::problem::{Evaluator, Point, Problem};
use super::search::without;
use crate::host::Result;

/// An instruction is kept only if the program is this many times slower without it.
pub(crate) const LEAST_GAIN: f64 = 1.005;

/// What is left of `point` when each instruction gains enough beside the others, as `time` measures it.
pub(crate) fn prune(
    problem: &Problem,
    mut point: Point,
    time: impl Fn(&Point) -> Result<u64>,
) -> Result<Point> {
    let mut evaluator = Evaluator::default();
    let mut rest_of =
        |point: &Point, index| problem.evaluate(&mut evaluator, &without(&point.set, index));
    // The least useful by the model is tried first, so of two equivalent ones the better stays.
    let mut queue: VecDeque<u32> = (point.set.iter().copied())
        .sorted_by_cached_key(|&index| rest_of(&point, index).cost)
        .collect();
    let (mut now, mut kept) = (time(&point)?, 0);
    while kept < queue.len() {
        let rest = rest_of(&point, queue[0]);
        let then = time(&rest)?;
        if (then as f64) < now as f64 * LEAST_GAIN {
            // The others' gains have changed, so each is tried again.
            queue.retain(|index| rest.set.contains(index));
            (point, now, kept) = (rest, then, 0);
        } else {
            queue.rotate_left(1);
            kept += 1;
        }
    }
    // The baseline can be another build of the program, which even the whole set does not beat.
    Ok(match now < problem.base_cost {
        true => point,
        false => problem.evaluate(&mut Evaluator::default(), &[]),
    })
}
