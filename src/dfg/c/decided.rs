//! Refuses a comparison whose outcome its types decide, such as `a < 0` of an unsigned `a`.

use std::ops::Range;

use itertools::Itertools;
use regex::regex;

use super::typed::Type;
use crate::dfg::{Builder, NodeId, Op, SyntaxError, mask};

/// A comparison, `min` or `max` in the text.
pub(crate) struct Comparison {
    pub node: NodeId,
    /// Where each operand of the node is written.
    pub operands: [Range<usize>; 2],
}

pub fn check(text: &str, builder: &Builder, all: &[Comparison]) -> Result<(), SyntaxError> {
    let last = all.iter().map(|each| each.node).max();
    let constants = last.map_or(vec![], |last| constants_up_to(builder, last));
    all.iter().try_for_each(|comparison| {
        let operands = &builder[comparison.node].operands;
        match [0, 1].map(|side| constants[operands[side].index()]) {
            [None, Some(constant)] => comparison.check(text, builder, 0, constant),
            [Some(constant), None] => comparison.check(text, builder, 1, constant),
            _ => Ok(()),
        }
    })
}

/// The value of each node that is made of constants alone.
fn constants_up_to(builder: &Builder, last: NodeId) -> Vec<Option<u64>> {
    let mut constants: Vec<Option<u64>> = Vec::new();
    for node in (0..=last.index()).map(|index| &builder[NodeId::new(index)]) {
        let is_outside = node.op.varies() || node.op == Op::Lane;
        let operand =
            |at: usize| (node.operands.get(at)).map_or(Some(0), |id| constants[id.index()]);
        let operands = || Some([operand(0)?, operand(1)?, operand(2)?]);
        let operand_width = node
            .operands
            .first()
            .map_or(node.width, |&id| builder[id].width);
        let known = operands().filter(|_| !is_outside);
        constants.push(known.map(|known| node.op.apply(node.width, operand_width, known)));
    }
    constants
}

impl Comparison {
    /// The operand at `side` varies, and the other is `constant`.
    fn check(
        &self,
        text: &str,
        builder: &Builder,
        side: usize,
        constant: u64,
    ) -> Result<(), SyntaxError> {
        let node = &builder[self.node];
        let is_extension = |id: &NodeId| matches!(builder[*id].op, Op::ZExt | Op::SExt);
        let inward = |id: &NodeId| is_extension(id).then(|| builder[*id].operands[0]);
        let chain = std::iter::successors(Some(node.operands[side]), inward).collect_vec();
        let (&narrowest, extensions) = chain.split_last().expect("the operand is in the chain");
        let (bits, width) = (builder[narrowest].width, builder[chain[0]].width);
        let extend = |value| {
            extensions.iter().rev().fold(value, |value, &id| {
                let cast = &builder[id];
                cast.op
                    .apply(cast.width, builder[cast.operands[0]].width, [value, 0, 0])
            })
        };
        // Extension keeps the order within each half of the range, so testing their ends is enough.
        let half = mask(bits) >> 1;
        let probes = [0, half, half + 1, mask(bits), constant & mask(bits)].map(extend);
        let results = probes.map(|probe| {
            let mut operands = [constant, constant, 0];
            operands[side] = probe;
            node.op.apply(node.width, width, operands)
        });
        let outcome = match (node.op.is_comparison(), results.iter().all_equal()) {
            (true, true) => format!("comparison is always {}", results[0] == 1),
            (false, true) => format!("always gives `{}`", &text[self.operands[1 - side].clone()]),
            (false, _) if results == probes => {
                format!("always gives `{}`", &text[self.operands[side].clone()])
            }
            _ => return Ok(()),
        };

        let [left, right] = &self.operands;
        let span = left.start.min(right.start)..left.end.max(right.end);
        let written = text[self.operands[side].clone()]
            .split_whitespace()
            .join(" ");
        if bits == 1 {
            let message = format!("this {outcome}, because `{written}` is 0 or 1");
            return Err(SyntaxError::new(span, message)
                .help("to test a range, join two comparisons: `0 < x && x < 10`"));
        }
        let signed = match extensions.last() {
            Some(&first) => builder[first].op == Op::SExt,
            None => node.op.is_signed(),
        };
        let operand = if regex!("^[A-Za-z0-9_]*$").is_match(&written) {
            written.clone()
        } else {
            format!("({written})")
        };
        let (own, other) = (Type::new(bits, signed), Type::new(bits, !signed));
        let message = format!("this {outcome}, because `{written}` has the range of {own}");
        let help = format!("cast to the type that you mean, such as `({other}){operand}`");
        Err(SyntaxError::new(span, message).help(help))
    }
}
