//! The reference for a proof: a graph in SystemVerilog, one wire for each node. It shares no code
//! with the datapath's generator.

use askama::Template;
use itertools::Itertools;

use crate::dfg::{Graph, Node, NodeId, Op, Table};

#[derive(Template)]
#[template(path = "common/synth/model.sv", escape = "none")]
pub(crate) struct Model {
    instructions: Vec<Instruction>,
    tables: Vec<Table>,
}

struct Instruction {
    inputs: Vec<String>,
    wires: Vec<Wire>,
    /// Each port with its wire.
    outputs: Vec<(String, String)>,
}

struct Wire {
    name: String,
    width: u8,
    value: String,
}

/// The name of the model's input port for the node `id`: an operand, state, or the lane's number.
pub(crate) fn port_name(instruction: usize, id: NodeId) -> String {
    format!("in{instruction}_{}", id.index())
}

pub(crate) fn is_port(node: &Node) -> bool {
    node.op.varies() || node.op == Op::Lane
}

/// The name of the model's output port for the node `id`.
pub(crate) fn output_name(instruction: usize, id: NodeId) -> String {
    format!("out{instruction}_{}", id.index())
}

fn function_name(table: Table) -> String {
    format!("table_{:x}", table.digest())
}

impl Model {
    pub fn new<'a>(graphs: impl Iterator<Item = &'a Graph> + Clone) -> Self {
        let instruction = |(index, graph): (usize, &Graph)| {
            let name = |id: NodeId| format!("n{index}_{}", id.index());
            let wire = |(id, node): (NodeId, &Node)| {
                let operands = node
                    .operands
                    .iter()
                    .map(|&operand| name(operand))
                    .collect_vec();
                let value = if is_port(node) {
                    port_name(index, id)
                } else {
                    value(node, graph.operand_width(node), &operands)
                };
                Wire {
                    name: name(id),
                    width: node.width,
                    value,
                }
            };
            Instruction {
                inputs: graph
                    .nodes()
                    .filter(|(_, node)| is_port(node))
                    .map(|(id, _)| port_name(index, id))
                    .collect(),
                wires: graph.nodes().map(wire).collect(),
                outputs: (graph.outputs().map(|(_, id)| id).unique())
                    .map(|id| (output_name(index, id), name(id)))
                    .collect(),
            }
        };
        Self {
            tables: graphs.clone().flat_map(Graph::tables).unique().collect(),
            instructions: graphs.enumerate().map(instruction).collect(),
        }
    }
}

fn value(node: &Node, width: u8, operands: &[String]) -> String {
    let [x, y, z] = [0, 1, 2].map(|at| operands.get(at).map_or("", String::as_str));
    let (sx, sy) = (format!("$signed({x})"), format!("$signed({y})"));
    let bits = || (0..width).map(|bit| format!("{x}[{bit}]"));
    let first_one = |bits: Vec<String>| {
        bits.iter()
            .enumerate()
            .map(|(count, bit)| format!("{bit} ? {count} : "))
            .join("")
            + &width.to_string()
    };
    // Yosys would build a whole divider for the remainder by a power of two.
    let turns = || {
        if width.is_power_of_two() {
            format!("({y} & 7'd{})", width - 1)
        } else {
            format!("{y} % 7'd{width}")
        }
    };
    // A concatenation keeps a signed operator from the unsigned context around it.
    match node.op {
        Op::Const(value) => format!("{}'h{value:x}", node.width),
        Op::Input(_) | Op::Gather(_) | Op::Lane | Op::State(_) => unreachable!("these are ports"),
        Op::Sum | Op::ZExt | Op::Trunc => x.to_owned(),
        Op::Lookup(table) => {
            let entries = table.values().len();
            format!("{x} < {entries} ? {}({x}) : 0", function_name(table))
        }
        Op::Write(_) => y.to_owned(),
        Op::Nothing => "0".to_owned(),
        Op::SExt => sx,
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::Eq | Op::Ne => {
            format!("{x} {} {y}", node.op.token())
        }
        Op::UDiv => format!("{y} == 0 ? ~{width}'d0 : {x} / {y}"),
        Op::SDiv => format!("{y} == 0 ? ~{width}'d0 : {{{sx} / {sy}}}"),
        Op::URem => format!("{y} == 0 ? {x} : {x} % {y}"),
        Op::SRem => format!("{y} == 0 ? {x} : {{{sx} % {sy}}}"),
        Op::Neg => format!("-{x}"),
        Op::Not => format!("~{x}"),
        Op::LShr => format!("{x} >> {y}"),
        Op::AShr => format!("{sx} >>> {y}"),
        Op::RotL => format!("({{{x}, {x}}} << {}) >> {width}", turns()),
        Op::RotR => format!("{{{x}, {x}}} >> {}", turns()),
        Op::ULt => format!("{x} < {y}"),
        Op::ULe => format!("{x} <= {y}"),
        Op::SLt => format!("{sx} < {sy}"),
        Op::SLe => format!("{sx} <= {sy}"),
        Op::Select => format!("{x} ? {y} : {z}"),
        Op::Clz => first_one(bits().rev().collect()),
        Op::Ctz => first_one(bits().collect()),
        Op::Popcount => format!("{{7'd0 + {}}}", bits().join(" + ")),
        Op::BSwap => format!(
            "{{{}}}",
            (0..width)
                .step_by(8)
                .map(|bit| format!("{x}[{bit} +: 8]"))
                .join(", ")
        ),
        Op::BitRev => format!("{{{}}}", bits().join(", ")),
        Op::UMin => format!("{x} < {y} ? {x} : {y}"),
        Op::UMax => format!("{x} < {y} ? {y} : {x}"),
        Op::SMin => format!("{sx} < {sy} ? {x} : {y}"),
        Op::SMax => format!("{sx} < {sy} ? {y} : {x}"),
        Op::Abs => format!("{x}[{}] ? -{x} : {x}", width - 1),
    }
}
