//! An instruction's graph in columns, inputs on the left and the result on the right.

use itertools::Itertools;

use crate::dfg::c::print::rotates_right;
use crate::dfg::{Graph, Node, Op, c::INPUTS, signed};

pub(crate) const BOX_HEIGHT: usize = 22;
const ROW: usize = 32;
const GAP: usize = 26;
const CHARACTER: usize = 7;
const MARGIN: usize = 4;
/// Where the root stands at first, far enough down that no height is negative.
const ORIGIN: f64 = 1e6;

pub(crate) struct Drawing {
    pub width: usize,
    pub height: usize,
    pub boxes: Vec<Labelled>,
    /// SVG paths.
    pub wires: Vec<String>,
}

pub(crate) struct Labelled {
    pub x: usize,
    /// Of its middle.
    pub y: usize,
    pub width: usize,
    pub label: String,
    /// `input`, `operator` or `result`.
    pub class: &'static str,
}

/// A place in a column: a node, or its wire on the way to a later column.
#[derive(Clone, Copy)]
struct Slot {
    node: usize,
    y: usize,
}

impl Drawing {
    pub fn of(graph: &Graph, immediate: bool) -> Drawing {
        let nodes = graph.nodes().map(|(_, node)| node).collect_vec();
        // Constants are written in their operator's label.
        let wired = |node: usize| {
            nodes[node]
                .operands
                .iter()
                .map(|id| id.index())
                .filter(|&operand| nodes[operand].constant().is_none())
        };

        // From the root backwards, so that each node stands as late as it can, level with its users.
        let mut unplaced_users = vec![0; nodes.len()];
        (0..nodes.len())
            .flat_map(wired)
            .for_each(|operand| unplaced_users[operand] += 1);
        let mut column_of = vec![usize::MAX; nodes.len()];
        let mut columns: Vec<Vec<Slot>> = Vec::new();
        let mut wanted = vec![(graph.root().index(), ORIGIN)];
        while !wanted.is_empty() {
            let column = arrange(&wanted);
            wanted.clear();
            let (placed, passing): (Vec<Slot>, Vec<Slot>) = column
                .iter()
                .partition(|slot| unplaced_users[slot.node] == 0);
            wanted.extend(passing.iter().map(|slot| (slot.node, slot.y as f64)));
            for slot in placed {
                column_of[slot.node] = columns.len();
                let count = wired(slot.node).count() as f64;
                for (position, operand) in wired(slot.node).enumerate() {
                    unplaced_users[operand] -= 1;
                    let rows_down = position as f64 - (count - 1.0) / 2.0;
                    wanted.push((operand, slot.y as f64 + rows_down * ROW as f64));
                }
            }
            columns.push(column);
        }

        let labels = nodes
            .iter()
            .map(|node| label(graph, node, immediate))
            .collect_vec();
        let highest = columns.iter().flatten().map(|slot| slot.y).min();
        let top = highest.unwrap_or(0) - BOX_HEIGHT / 2 - MARGIN;
        let mut drawing = Drawing {
            width: MARGIN,
            height: 0,
            boxes: Vec::new(),
            wires: Vec::new(),
        };
        for (index, column) in columns.iter().enumerate().rev() {
            let own = column.iter().filter(|slot| column_of[slot.node] == index);
            let longest = own.map(|slot| labels[slot.node].chars().count()).max();
            let width = longest.unwrap_or(0) * CHARACTER + 16;
            let x = drawing.width;
            let from = |node: usize, to: usize| {
                let start = columns[index + 1]
                    .iter()
                    .find(|slot| slot.node == node)
                    .map_or(to, |slot| slot.y - top);
                format!(
                    "M{} {start}C{middle} {start} {middle} {to} {x} {to}",
                    x - GAP,
                    middle = x - GAP / 2
                )
            };
            for slot in column {
                let y = slot.y - top;
                drawing.height = drawing.height.max(y + BOX_HEIGHT / 2 + MARGIN);
                if column_of[slot.node] != index {
                    drawing
                        .wires
                        .push(format!("{}h{width}", from(slot.node, y)));
                    continue;
                }
                let count = wired(slot.node).count();
                let port = |position: usize| {
                    y - BOX_HEIGHT / 2 + BOX_HEIGHT * (position + 1) / (count + 1)
                };
                for (position, operand) in wired(slot.node).enumerate() {
                    drawing.wires.push(from(operand, port(position)));
                }
                let class = if index == 0 {
                    "result"
                } else if count == 0 {
                    "input"
                } else {
                    "operator"
                };
                drawing.boxes.push(Labelled {
                    x,
                    y,
                    width,
                    label: labels[slot.node].clone(),
                    class,
                });
            }
            drawing.width += width + if index == 0 { MARGIN } else { GAP };
        }
        drawing
    }
}

/// One slot for each node, in the order of the heights that its readers want, a row apart.
fn arrange(wanted: &[(usize, f64)]) -> Vec<Slot> {
    let heights = wanted.iter().copied().into_group_map().into_iter();
    let heights = heights.map(|(node, all)| (node, all.iter().sum::<f64>() / all.len() as f64));
    let heights = heights
        .sorted_by(|x, y| x.1.total_cmp(&y.1).then(x.0.cmp(&y.0)))
        .collect_vec();
    let mut floor = f64::MIN;
    let spread = heights.iter().map(|&(_, height)| {
        floor = height.max(floor + ROW as f64);
        floor
    });
    let spread = spread.collect_vec();
    let pushes = spread
        .iter()
        .zip(&heights)
        .map(|(y, (_, height))| y - height);
    let pushed = pushes.sum::<f64>() / spread.len() as f64;
    let slot = |(&(node, _), y): (&(usize, f64), f64)| Slot {
        node,
        y: (y - pushed).round() as usize,
    };
    heights.iter().zip(spread).map(slot).collect()
}

fn label(graph: &Graph, node: &Node, immediate: bool) -> String {
    let constant = |position: usize| {
        let operand = &graph[*node.operands.get(position)?];
        operand
            .constant()
            .map(|value| match signed(value, operand.width) {
                small @ -65536..=65536 => small.to_string(),
                _ => format!("{value:#x}"),
            })
    };
    let symbol = match node.op {
        Op::Input(1) if immediate => return "imm".into(),
        Op::Input(index) => {
            return INPUTS
                .get(usize::from(index))
                .map_or_else(|| format!("${}", index + 1), |&name| name.into());
        }
        Op::Const(value) => return value.to_string(),
        Op::State(state) => return state.name().into(),
        Op::Write(state) => return format!("{} =", state.name()),
        Op::Nothing => return "no result".into(),
        Op::Select => {
            let arm = |position| constant(position).unwrap_or("·".into());
            return format!("? {} : {}", arm(1), arm(2));
        }
        op if op.is_cast() => return format!("{} {}", op.name(), node.width),
        // As the expression has it.
        Op::RotL
            if let (32, Some(count @ 1..32)) = (node.width, graph[node.operands[1]].constant())
                && rotates_right(graph) =>
        {
            return format!("rotr {}", 32 - count);
        }
        Op::Neg => "−",
        Op::LShr => ">>",
        Op::AShr => ">>s",
        op => op.token(),
    };
    [constant(0), Some(symbol.into()), constant(1)]
        .into_iter()
        .flatten()
        .join(" ")
}
