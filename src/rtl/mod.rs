//! A built datapath as SystemVerilog: `<unit>_datapath`, the module of one lane, and their helpers.

mod arrays;
mod body;
mod circuit;
mod control;
mod inline;
mod lane;
mod names;
mod operators;
mod phrases;
mod rom;
mod statement;
mod top;
mod wires;

use std::collections::BTreeSet;

use askama::Template;
use itertools::Itertools;
use regex::regex;

use self::circuit::Circuit;
use self::rom::Rom;
pub(crate) use self::statement::folded;
use self::top::Top;
use crate::datapath::netlist::Cell;
use crate::datapath::{Datapath, Hardware};
use crate::dfg::State;
use crate::dfg::c::INPUTS;
use crate::extension::Unit;
use crate::host::Result;

/// One module, which belongs in a file of its name.
pub struct Module {
    pub name: String,
    pub text: String,
}

/// The modules of `unit`'s datapath, each after those that it instantiates. `stem` begins their
/// names, and no wire takes one of `core_names`. A hand-written datapath is not among them.
pub fn modules_among(
    core_names: &BTreeSet<String>,
    stem: &str,
    unit: &Unit,
    datapath: &Datapath,
) -> Result<Vec<Module>> {
    match (
        &datapath.hardware,
        datapath.swap.as_ref().zip(unit.split_off_swap()),
    ) {
        (Some(hardware), _) => generated(core_names, stem, unit, hardware),
        (None, None) => Ok(vec![]),
        (None, Some((hardware, (own, swap)))) => {
            let mut modules = generated(core_names, &swap.name, &swap, hardware)?;
            let both = WithSwap {
                unit,
                own: &own,
                swap: &swap,
                lanes: hardware.lanes,
                latency: datapath.latency,
            };
            modules.push(Module {
                name: top_module(stem, unit),
                text: both.render()? + "\n",
            });
            Ok(modules)
        }
    }
}

/// The module that has all instructions of `unit`.
pub fn top_module(stem: &str, unit: &Unit) -> String {
    let has_swap = unit.instructions.iter().any(|each| each.swap.is_some());
    match (&unit.handwritten, has_swap) {
        (None, _) => format!("{stem}_datapath"),
        (Some(_), false) => format!("{}_datapath", unit.name),
        (Some(_), true) => format!("{}_with_swap", unit.name),
    }
}

/// The ports of a datapath that have a register's value, and its next one. Neither ends in `_t`,
/// because the name of one of the core's types cannot be that of a port.
pub fn state_ports(state: State) -> (String, String) {
    let name = state.name();
    let end = if regex!("(^|_)t_*$").is_match(name) {
        "_"
    } else {
        ""
    };
    (format!("state_{name}{end}"), format!("next_{name}{end}"))
}

fn generated(
    core_names: &BTreeSet<String>,
    stem: &str,
    unit: &Unit,
    hardware: &Hardware,
) -> Result<Vec<Module>> {
    let circuit = Circuit::new(core_names, stem, unit, hardware);
    let top = Top::new(&circuit);
    let mut cells = circuit.nets.iter().map(|net| &net.cell);
    let has_rows = cells.any(|cell| matches!(cell, Cell::Row { .. }));
    let dividers = circuit.nets.iter().filter(|net| net.cell == Cell::Divide);
    let widest = dividers.map(|net| net.operands[1].len()).max();
    let divider = widest.map(|widest_divisor| Divider {
        stem,
        widest_divisor,
    });
    let parts = [
        ("divider", divider.as_ref().map(Template::render)),
        ("shift_row", has_rows.then(|| ShiftRow { stem }.render())),
        ("lane", top.lane.as_ref().map(Template::render)),
        ("datapath", Some(top.render())),
    ];
    let mut modules = Vec::new();
    let tables = circuit.nets.iter().filter_map(|net| match net.cell {
        Cell::Rom(table) => Some(table),
        _ => None,
    });
    for table in tables.unique() {
        let name = circuit.rom_module(table);
        let text = Rom {
            name: name.clone(),
            table,
        }
        .render()?
            + "\n";
        modules.push(Module { name, text });
    }
    for (part, text) in parts {
        let (name, text) = (format!("{stem}_{part}"), text.transpose()?);
        modules.extend(text.map(|text| Module {
            name,
            text: text + "\n",
        }));
    }
    Ok(modules)
}

#[derive(Template)]
#[template(path = "common/datapath/divider.sv", escape = "none")]
struct Divider<'a> {
    widest_divisor: usize,
    stem: &'a str,
}

#[derive(Template)]
#[template(path = "common/datapath/shift_row.sv", escape = "none")]
struct ShiftRow<'a> {
    stem: &'a str,
}

#[derive(Template)]
#[template(path = "common/datapath/with_swap.sv", escape = "none")]
struct WithSwap<'a> {
    unit: &'a Unit,
    own: &'a Unit,
    swap: &'a Unit,
    lanes: usize,
    latency: u32,
}

/// A user's text on one line, fit to stand in a comment of SystemVerilog, C or TableGen. It must
/// not come first in the comment, where tools look for pragmas.
pub(crate) fn comment(text: &str) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let mut line = itertools::join(words, " ")
        .replace("*/", "* /")
        .replace("/*", "/ *")
        .replace("??/", "?? /");
    // In C, a backslash at the end takes the next line into the comment.
    if line.ends_with('\\') {
        line.push('.');
    }
    line
}

/// An instruction's opcode, name and description, as comment lines.
pub(crate) fn opcode_comment(instruction: &crate::extension::Instruction) -> Vec<String> {
    let title = format!("Opcode {}, {}", instruction.opcode, instruction.name);
    let description = instruction.description.as_deref().map(comment);
    statement::sentence(&itertools::join(
        std::iter::once(title).chain(description),
        ": ",
    ))
}

/// The width of the port by which a unit tells its datapath which instruction to compute.
pub(crate) fn op_bits(unit: &Unit) -> usize {
    crate::datapath::bits::index_width(unit.instructions.len()).max(1)
}

/// An instruction's label in its unit's `op_e`. The names of instructions differ in more than case.
pub(crate) fn op_label(instruction: &crate::extension::Instruction) -> String {
    format!("OP_{}", instruction.name.to_uppercase())
}

pub(crate) fn aligned_op_labels(unit: &Unit) -> Vec<String> {
    let labels = unit.instructions.iter().map(op_label);
    let width = labels.clone().map(|label| label.len()).max().unwrap_or(0);
    labels.map(|label| format!("{label:width$}")).collect()
}
