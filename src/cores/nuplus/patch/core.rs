//! The edits that wire the units into a core, and the repairs.

use std::cmp::Reverse;
use std::ops::Range;

use askama::Template;
use itertools::Itertools;
use regex::{Captures, regex};

use super::Edits;
use crate::cores::nuplus::tree::anchors::{FieldSource, Repair};
use crate::cores::nuplus::tree::marks::GENERATED_FOLDER;
use crate::cores::nuplus::{BoundDesign, UnitNames};
use crate::extension::Instruction;
use crate::host::{FileSet, Problems, Result};
use crate::verilog::spot::{indent_at, line_ending};
use crate::verilog::{Macro, Preprocessor, Spot, Word, blank_comments, file_name};

/// An undefined macro. The compiler's error shows its name, which explains the cause.
const UNPATCHED: &str = "`misoforge_did_not_patch_this_branch";
/// Defect A frees a register too early after a taken branch. From this latency up, the result has
/// not been written by then.
const LATENCY_THAT_DEFECT_A_CORRUPTS: u32 = 6;

/// The flags that decode sets from the destination field. A write to the program counter is a branch.
const NO_DESTINATION: [&str; 2] = ["has_destination", "is_branch"];

/// Every source of the core with the extension in it. `modules` are the generated files.
pub(crate) fn patched_core(
    design: &BoundDesign,
    modules: Vec<(String, Vec<u8>)>,
) -> Result<FileSet> {
    let core = &design.core;
    let mut edits = Edits::new(&core.files);
    let text = Fragments {
        design,
        immediate: false,
        thread: "",
    };
    let immediate = Fragments {
        immediate: true,
        ..text
    };
    for (spot, fragment) in [
        (&core.defines.pipes_tail, text.as_pipes().render()),
        (&core.defines.opcodes_tail, text.as_opcodes().render()),
        (&core.decode.register_arm, text.as_decode().render()),
        (&core.decode.immediate_arm, immediate.as_decode().render()),
        (&core.writeback.ports, text.as_writeback_ports().render()),
        (
            &core.writeback.requests,
            text.as_writeback_requests().render(),
        ),
        (&core.writeback.fifo_size, text.as_fifo_size().render()),
        (
            &core.writeback.result_labels,
            text.as_result_labels().render(),
        ),
        (&core.top.wires, text.as_wires().render()),
        (
            &core.top.writeback_ports,
            text.as_writeback_connections().render(),
        ),
        (&core.top.instances, text.as_instances().render()),
    ] {
        edits.insert(spot, &fragment?);
    }
    if !text.stalling().is_empty() {
        let buffer = core.instruction_buffer.clone()?;
        edits.insert(&buffer.ports, &text.as_buffer_ports().render()?);
        let gate = text.for_thread(&buffer.thread).as_buffer_gate().render()?;
        edits.insert(&buffer.valid, &gate);
        edits.insert(
            &core.top.buffer_ports.clone()?,
            &text.as_buffer_connections().render()?,
        );
    }
    for zero in core.signature_reads.iter().flat_map(|reads| &reads.zeros) {
        edits.insert(zero, &text.as_signature().render()?);
    }
    for repair in repairs(design)? {
        match repair {
            Repair::NotNeeded => {}
            Repair::Rollback { value, thread } => {
                edits.insert(&value, &text.for_thread(&thread).as_rollback().render()?)
            }
            Repair::Fetch { pc, line_address } => edits.replace(&pc, line_address),
        }
    }
    stop_unpatched_branches(&core.files, &mut edits);
    count_pipes(design, &mut edits);
    list_for_modelsim(design, &modules, &mut edits);
    let mut files = edits.apply();
    files.extend(modules);
    Ok(files)
}

/// Only the active branch of an `ifdef is patched. This makes the other branches fail to compile,
/// so that none gives a core without the units.
fn stop_unpatched_branches(files: &FileSet, edits: &mut Edits) {
    for (file, offsets) in edits.places() {
        let mut preprocessor = Preprocessor::new(files);
        preprocessor.active_code(&file);
        for conditional in &preprocessor.conditionals {
            let patched = offsets
                .iter()
                .find_map(|&offset| conditional.branch_at(&file, offset));
            // An include guard can be an `ifdef with an empty first branch.
            let has_code = |branch: &Range<usize>| {
                !blank_comments(&files[&file][branch.clone()])
                    .trim()
                    .is_empty()
            };
            let is_other = |branch: &&Range<usize>| {
                patched.is_some_and(|own| own != *branch && has_code(branch))
            };
            for other in conditional.branches.iter().filter(is_other) {
                edits.insert(
                    &Spot::after(&file, &files[&file], other.start, other.start),
                    UNPATCHED,
                );
            }
        }
    }
}

fn count_pipes(design: &BoundDesign, edits: &mut Edits) {
    let added = design.units.len();
    for Macro { file, span, body } in design.core.defines.pipe_count_macros.iter().cloned() {
        let count = match body.parse::<usize>() {
            Ok(stock) => stock.saturating_add(added).to_string(),
            Err(_) => format!("(({})+{added})", body.split_whitespace().join("")),
        };
        edits.replace(&Word { file, span }, &count);
    }
}

fn repairs(design: &BoundDesign) -> Result<Vec<Repair>> {
    let core = &design.core;
    let mut problems = Problems::default();
    let Some(declined) = &design.extension.repairs_declined else {
        let repairs = [&core.rollback_repair, &core.fetch_repair]
            .map(|repair| problems.check(repair.clone()));
        return problems
            .into_result()
            .map(|()| repairs.into_iter().flatten().collect());
    };
    let has_defect = !matches!(core.rollback_repair, Ok(Repair::NotNeeded));
    for (unit, built) in design
        .each_unit()
        .filter(|(_, built)| has_defect && built.latency >= LATENCY_THAT_DEFECT_A_CORRUPTS)
    {
        let message = format!(
            "without repairs, a taken branch would let programs read stale results of the unit `{}`, whose latency is {}",
            unit.name, built.latency
        );
        problems.push(declined.error(message).help(format!(
            "allow repairs, or keep latencies below {LATENCY_THAT_DEFECT_A_CORRUPTS}"
        )));
    }
    problems.into_result().map(|()| vec![])
}

fn list_for_modelsim(design: &BoundDesign, modules: &[(String, Vec<u8>)], edits: &mut Edits) {
    let Some(list) = &design.core.modelsim else {
        return;
    };
    let script = &design.core.files[&list.file];
    let continuation = format!(
        " \\{}{}",
        line_ending(script, list.offset),
        indent_at(script, list.offset)
    );
    for (path, _) in modules {
        let name = format!("{GENERATED_FOLDER}/{}", file_name(path));
        let word = [
            &list.before_name,
            name.as_bytes(),
            &list.after_name,
            continuation.as_bytes(),
        ]
        .concat();
        edits.splice(&list.file, list.offset..list.offset, word);
    }
}

#[derive(Clone, Copy, Template)]
#[template(path = "nuplus/patch/core.sv", escape = "none", blocks = [
    "pipes", "opcodes", "decode", "writeback_ports", "writeback_requests", "fifo_size", "result_labels", "wires",
    "instances", "writeback_connections", "buffer_ports", "buffer_connections", "buffer_gate", "rollback",
    "signature",
])]
struct Fragments<'a> {
    design: &'a BoundDesign,
    /// Which arm of decode the text is for.
    immediate: bool,
    /// The variable of the loop over the threads in which the text goes.
    thread: &'a str,
}

/// Opcodes that decode treats alike.
struct Route<'a> {
    labels: Vec<&'a str>,
    pipe: &'a str,
    cleared: Vec<&'static str>,
}

/// The flags to clear, so that an instruction neither waits for nor writes the register that an
/// unused field names.
fn unused_fields(instruction: &Instruction) -> Vec<&'static str> {
    let sources = ["has_source0", "has_source1"];
    let mut unused = sources[instruction.inputs().min(2)..].to_vec();
    if !instruction.writes_register() {
        unused.extend(NO_DESTINATION);
    }
    unused
}

impl<'a> Fragments<'a> {
    fn for_thread(self, thread: &'a str) -> Self {
        Self { thread, ..self }
    }

    fn routes(&self) -> Vec<Route<'a>> {
        let design = self.design;
        let route = |labels, pipe, further: &[&'static str]| Route {
            labels,
            pipe,
            cleared: [&["is_int", "is_fp"], further].concat(),
        };
        let mut routes = Vec::new();
        for (unit, built) in design.each_unit() {
            let in_this_arm = unit
                .instructions
                .iter()
                .filter(|instruction| instruction.immediate == self.immediate);
            let alike = in_this_arm.into_group_map_by(|instruction| unused_fields(instruction));
            for (unused, instructions) in alike
                .into_iter()
                .sorted_by_key(|(unused, _)| Reverse(unused.clone()))
            {
                let labels = instructions
                    .into_iter()
                    .map(|instruction| design.label(instruction))
                    .collect();
                routes.push(route(labels, built.names.pipe.as_str(), &unused));
            }
        }
        if let Some(staging) = design.staging.as_ref().filter(|_| !self.immediate) {
            routes.push(route(vec![&staging.label], &staging.pipe, &NO_DESTINATION));
        }
        routes
    }

    fn stalling(&self) -> Vec<&'a UnitNames> {
        self.design
            .units
            .iter()
            .filter(|built| built.datapath.stalls)
            .map(|built| &built.names)
            .collect()
    }

    /// An expression from the loop over the FIFOs, with one pipe's index in place of the variable.
    fn for_pipe(&self, expression: &str, pipe: &str) -> String {
        let variable = &self.design.core.writeback.fifo_index;
        let with_index = |found: &Captures| match &found[0] {
            word if word == variable => format!("{pipe}_ID"),
            word => word.to_owned(),
        };
        regex!(r"(?-u)\w+")
            .replace_all(expression, with_index)
            .into_owned()
    }
}
