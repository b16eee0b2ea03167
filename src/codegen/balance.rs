//! Regroups sums and other associative chains, so that the terms that are ready last join last.
//!
//! LLVM leaves them as one long chain, in which each link would wait 7 cycles for the one before.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;
use smallvec::smallvec;

use super::schedule::{ALU_DELAY, CUSTOM_DELAY, LOAD_DELAY};
use crate::llvm::ir::{Function, Inst, InstId, Op, Value};

/// `latencies` are those of the custom instructions in `function`. No instruction is added.
pub fn balance(function: &mut Function, latencies: &[u32]) {
    let mut users = vec![Vec::new(); function.insts.len()];
    let mut homes = vec![0; function.insts.len()];
    for (block, id) in function
        .blocks
        .iter()
        .enumerate()
        .flat_map(|(index, block)| block.insts.iter().map(move |&id| (index, id)))
    {
        homes[id] = block;
        function.insts[id]
            .operands
            .iter()
            .filter_map(instruction)
            .for_each(|operand| users[operand].push(id));
    }
    let is_inner = |id: InstId| matches!(users[id][..], [user] if homes[user] == homes[id] && is_link(&function.insts[id]) && is_link(&function.insts[user]) && function.insts[user].op == function.insts[id].op);
    let inner = (0..function.insts.len()).map(is_inner).collect_vec();

    let Function { blocks, insts, .. } = function;
    // The cycle in its block at which each value is ready, and its place there.
    let (mut ready, mut places) = (vec![0; insts.len()], vec![(0, 0); insts.len()]);
    for (index, block) in blocks.iter_mut().enumerate() {
        for (position, &id) in block
            .insts
            .iter()
            .enumerate()
            .filter(|(_, id)| !inner[**id])
        {
            let local =
                |value: &Value| instruction(value).filter(|&operand| homes[operand] == index);
            let time =
                |ready: &[u32], value: &Value| local(value).map_or(0, |operand| ready[operand]);
            let (mut links, mut terms) = (vec![id], Vec::new());
            let mut expanded = 0;
            while let Some(&link) = links.get(expanded) {
                expanded += 1;
                for operand in &insts[link].operands {
                    match instruction(operand).filter(|&operand| inner[operand]) {
                        Some(operand) => links.push(operand),
                        None => terms.push(*operand),
                    }
                }
            }
            if links.len() > 1 {
                let mut waiting: BinaryHeap<_> = terms
                    .iter()
                    .enumerate()
                    .map(|(term, value)| Reverse((time(&ready, value), term)))
                    .collect();
                for (order, &link) in links.iter().rev().enumerate() {
                    let [x, y] =
                        [(); 2].map(|()| waiting.pop().map_or((0, 0), |Reverse(term)| term));
                    let pair = [terms[x.1], terms[y.1]];
                    // LLVM's form, which covering and lowering expect, has a constant second.
                    insts[link].operands = if local(&pair[0]).is_none() {
                        smallvec![pair[1], pair[0]]
                    } else {
                        pair[..].into()
                    };
                    ready[link] = y.0 + ALU_DELAY;
                    // Right behind its operands, so that they die early.
                    let behind = pair
                        .iter()
                        .filter_map(local)
                        .map(|operand| places[operand])
                        .max()
                        .unwrap_or_default();
                    places[link] = (
                        behind.0.max(first_free(&block.insts, insts)),
                        behind.1 + order + 1,
                    );
                    waiting.push(Reverse((ready[link], terms.len())));
                    terms.push(Value::Inst(link));
                }
            }
            let operands = insts[id]
                .operands
                .iter()
                .map(|value| time(&ready, value))
                .max()
                .unwrap_or(0);
            ready[id] = if matches!(insts[id].op, Op::Phi(_)) {
                0
            } else {
                operands + delay(&insts[id], latencies)
            };
            places[id] = (position + 1, 0);
        }
        block.insts.sort_by_key(|&id| places[id]);
    }
}

/// The place behind a block's phis.
fn first_free(block: &[InstId], insts: &[Inst]) -> usize {
    block
        .iter()
        .take_while(|&&id| matches!(insts[id].op, Op::Phi(_)))
        .count()
}

fn instruction(value: &Value) -> Option<InstId> {
    match *value {
        Value::Inst(id) => Some(id),
        _ => None,
    }
}

fn is_link(inst: &Inst) -> bool {
    matches!(inst.op, Op::Add | Op::Xor | Op::Or)
        && !inst.address
        && inst.operands[1].signed().is_none()
}

/// Roughly the cycles from an operation's operands to its result.
fn delay(inst: &Inst, latencies: &[u32]) -> u32 {
    match inst.op {
        Op::Load { .. } => LOAD_DELAY,
        Op::Custom(index) => CUSTOM_DELAY + latencies[index],
        Op::Trunc | Op::ZExt | Op::SExt | Op::Alloca { .. } => 0,
        Op::PtrAdd if inst.operands[1].signed().is_some() => 0,
        Op::FunnelLeft | Op::FunnelRight => 2 * ALU_DELAY,
        Op::Select | Op::Abs | Op::UMin | Op::UMax | Op::SMin | Op::SMax => 3 * ALU_DELAY,
        _ => ALU_DELAY,
    }
}
