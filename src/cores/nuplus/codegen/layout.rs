//! Orders a function's blocks so that the likely way needs no jump.

use itertools::Itertools;

use super::line::{Line, Link};
use crate::cores::nuplus::isa::Instruction;
use crate::llvm::cfg::Cfg;

/// The blocks that are left, in order, each with its number.
pub(crate) fn lay_out(mut blocks: Vec<Vec<Line>>, cfg: &Cfg) -> Vec<(usize, Vec<Line>)> {
    let forwarded = (0..blocks.len())
        .map(|block| forward(&blocks, block))
        .collect_vec();
    let kept = cfg
        .order
        .iter()
        .copied()
        .filter(|&block| block == 0 || forwarded[block] == block)
        .collect_vec();

    // Placing a block next saves a whole jump. After a branch it only makes one way cheaper.
    let mut edges = Vec::new();
    for &block in &kept {
        let last_first = blocks[block].iter().rev();
        let exits = last_first.map_while(jump_target).collect_vec();
        for &next in &exits {
            let goes_back = cfg.position(forwarded[next]) <= cfg.position(block);
            let weight = match exits.len() {
                1 => 2.0 * cfg.frequency[block],
                _ if goes_back => 0.0,
                _ => cfg.frequency[next],
            };
            edges.push((weight, block, forwarded[next]));
        }
        // If neither successor comes next, the likelier one is spared the second jump.
        if let [jumped, branched] = exits[..]
            && cfg.frequency[jumped] > cfg.frequency[branched]
        {
            invert(&mut blocks[block]);
        }
        for line in &mut blocks[block] {
            if let Some(Link::Block(next)) = &mut line.link {
                *next = forwarded[*next];
            }
        }
    }
    edges.sort_by(|x, y| y.0.total_cmp(&x.0));
    let (mut follower, mut follows) = (vec![None; blocks.len()], vec![false; blocks.len()]);
    let mut chains = petgraph::unionfind::UnionFind::new(blocks.len());
    for (_, from, to) in edges {
        if follower[from].is_none() && !follows[to] && chains.union(from, to) {
            (follower[from], follows[to]) = (Some(to), true);
        }
    }
    let heads = kept.iter().copied().filter(|&block| !follows[block]);
    let order = heads
        .flat_map(|head| std::iter::successors(Some(head), |&block| follower[block]))
        .collect_vec();

    let nexts = order.iter().skip(1).copied().map(Some).chain([None]);
    let finish = |(&block, next): (&usize, _)| {
        let lines = std::mem::take(&mut blocks[block]);
        (block, fall_through(lines, next))
    };
    order.iter().zip(nexts).map(finish).collect()
}

fn jump_target(line: &Line) -> Option<usize> {
    match (line.instruction, line.link) {
        (Instruction::Jump { .. } | Instruction::Branch { .. }, Some(Link::Block(block))) => {
            Some(block)
        }
        _ => None,
    }
}

/// Where control ends up from `start`, past blocks that only jump. An empty endless loop stays.
fn forward(blocks: &[Vec<Line>], start: usize) -> usize {
    let next = |&block: &usize| match &blocks[block][..] {
        [only] => jump_target(only),
        _ => None,
    };
    let way = std::iter::successors(Some(start), next).take(blocks.len() + 1);
    way.last()
        .filter(|end| next(end).is_none())
        .unwrap_or(start)
}

fn fall_through(mut lines: Vec<Line>, next: Option<usize>) -> Vec<Line> {
    let Some(next) = next else { return lines };
    if matches!(&lines[..], [.., branch, _] if jump_target(branch) == Some(next)) {
        invert(&mut lines);
    }
    lines.pop_if(|line| jump_target(line) == Some(next));
    lines
}

/// Exchanges the targets of a final branch and jump.
fn invert(lines: &mut [Line]) {
    if let [.., branch, jump] = lines
        && let Instruction::Branch { if_zero, .. } = &mut branch.instruction
    {
        *if_zero = !*if_zero;
        std::mem::swap(&mut branch.link, &mut jump.link);
    }
}
