//! Names that say where an instruction comes from and what it does: `sha256_block_sigma`.

use itertools::Itertools;

use crate::dfg::{Graph, Op};

/// With two words and a number after it, a name stays within 64 characters.
const LONGEST_FUNCTION: usize = 40;

/// A valid name for `graph` in the source function `function`.
pub fn name(function: &str, graph: &Graph) -> String {
    let from_letter = function.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let start: String = from_letter.chars().take(LONGEST_FUNCTION).collect();
    let parts = start.split(|c: char| !c.is_ascii_alphanumeric());
    let parts = parts.filter(|part| !part.is_empty());
    let place = parts.pad_using(1, |_| "custom").join("_").to_lowercase();
    format!("{place}_{}", purpose(graph))
}

/// Numbers the second and later of equal names. No name ends in a number before that.
pub fn make_unique<'a>(names: impl Iterator<Item = &'a mut String>) {
    let mut counts = rustc_hash::FxHashMap::<String, usize>::default();
    for name in names {
        let count = counts.entry(name.clone()).or_default();
        *count += 1;
        if *count > 1 {
            *name = format!("{name}_{count}");
        }
    }
}

/// The usual name of an idiom, or else the last two kinds of operator in the order that they run.
fn purpose(graph: &Graph) -> String {
    let nodes = || graph.nodes().map(|(_, node)| node);
    let words = nodes().filter_map(|node| word(node.op)).collect_vec();
    let count = |wanted| words.iter().filter(|&&word| word == wanted).count();
    let rotations = nodes().filter(|node| word(node.op) == Some("rotate"));
    let rotates_twice = !rotations.map(|node| node.operands[0]).all_unique();
    match (count("mul"), count("add")) {
        _ if rotates_twice && count("xor") > 0 => "sigma".into(),
        _ if count("min") > 0 && count("max") > 0 => "clamp".into(),
        (2.., 1..) => "dot".into(),
        (1, 1..) => "mul_add".into(),
        _ if words.is_empty() => "copy".into(),
        _ => {
            let last = words.iter().rev().unique().take(2).collect_vec();
            last.iter().rev().join("_")
        }
    }
}

fn word(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Input(_) | Op::Const(_) | Op::ZExt | Op::Trunc => return None,
        Op::SExt => "extend",
        Op::RotL | Op::RotR => "rotate",
        Op::Shl | Op::LShr | Op::AShr => "shift",
        Op::Select => "select",
        Op::UMin | Op::SMin => "min",
        Op::UMax | Op::SMax => "max",
        Op::UDiv | Op::SDiv => "div",
        Op::URem | Op::SRem => "rem",
        op if op.is_comparison() => "compare",
        op => op.name(),
    })
}
