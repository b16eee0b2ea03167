//! Constructs that synthesis ignores, or treats differently from a simulator, in any context.

use tree_sitter::Node;

use super::fault::Fault;
use super::hidden::{TIMING, acting};
use super::names::{Access, Code, Meaning, NAMES, ROUTINES, Step};
use crate::verilog::walk::Walk;

/// Their values are the same in a simulator and in hardware.
const PURE_FUNCTIONS: &[&str] = &[
    "$signed",
    "$unsigned",
    "$clog2",
    "$bits",
    "$size",
    "$left",
    "$right",
    "$low",
    "$high",
    "$increment",
    "$dimensions",
    "$unpacked_dimensions",
    "$countones",
    "$onehot",
    "$onehot0",
    "$readmemh",
    "$readmemb",
    "$rtoi",
    "$itor",
    "$ln",
    "$log10",
    "$exp",
    "$sqrt",
    "$pow",
    "$floor",
    "$ceil",
    "$sin",
    "$cos",
    "$tan",
    "$atan",
];
const FOR_SIMULATION: &str = "remove it, or put it in a check under `ifndef SYNTHESIS";

pub fn faults(code: &Code) -> Vec<Fault> {
    let nodes = acting(code, |_| true).into_iter();
    let writes = code.accesses.iter().filter(|access| access.is_write());
    nodes
        .filter_map(|node| fault(code, node))
        .chain(writes.filter_map(|write| write_out_of_scope(code, write)))
        .collect()
}

fn fault(code: &Code, node: Node) -> Option<Fault> {
    let text = code.text(node);
    let refuse = |cause: String| Some(Fault::new(node, cause, FOR_SIMULATION));
    match node.kind() {
        "event_control" if heads_a_block(node) => None,
        _ if node.is(TIMING) => refuse("synthesis ignores a delay or a wait".into()),
        "procedural_continuous_assignment"
        | "par_block"
        | "disable_statement"
        | "bind_directive"
        | "net_alias"
        | "specify_block"
        | "drive_strength"
        | "iff" => {
            let word = text
                .split(|c: char| !c.is_alphanumeric())
                .find(|word| !word.is_empty())?;
            refuse(format!(
                "synthesis does not build `{word}` as a simulator runs it"
            ))
        }
        "net_type" if !["wire", "tri", "uwire"].contains(&text) => Some(Fault::new(
            node,
            format!("tools differ on what a `{text}` net holds"),
            "declare a `wire`",
        )),
        "===" | "!==" => {
            let cause = format!("`{text}` tells X and Z from 0 and 1, which hardware cannot");
            Some(Fault::new(node, cause, "write `==` or `!=`"))
        }
        "system_tf_identifier" if !PURE_FUNCTIONS.contains(&text) => {
            refuse(format!("`{text}` has no value in hardware"))
        }
        "inc_or_dec_expression" | "operator_assignment" if node.parent()?.is(&["expression"]) => {
            let cause = "tools differ on when an assignment inside an expression happens";
            Some(Fault::new(node, cause, "give it a statement of its own"))
        }
        "primary_literal" => unknown_compared(code, node),
        "variable_decl_assignment" | "net_decl_assignment" | "ansi_port_declaration" => {
            initialiser(code, node)
        }
        _ => None,
    }
}

/// Whether an event control is the one that follows `always`.
fn heads_a_block(control: Node) -> bool {
    let statement = control
        .inside(&["statement"])
        .and_then(|statement| statement.parent());
    control
        .parent()
        .is_some_and(|it| it.is(&["procedural_timing_control_statement"]))
        && statement.is_some_and(|it| it.is(&["always_construct"]))
}

/// Refuses a comparison with a literal that has X or Z, unless those are wildcards of a `case`.
fn unknown_compared(code: &Code, literal: Node) -> Option<Fault> {
    let (_, digits) = code
        .text(literal)
        .split_once('\'')
        .filter(|_| !literal.has(&["string_literal"]))?;
    let (has_x, has_z) = (
        digits.contains(['x', 'X']),
        digits.contains(['z', 'Z', '?']),
    );
    if !has_x && !has_z {
        return None;
    }
    let is_comparison = |outer: Node| outer.part(&["==", "!=", "<", "<=", ">", ">="]).is_some();
    let mut users = literal
        .ancestors()
        .take_while(|outer| !outer.is(&["statement_item"]));
    let user = users.find(|&outer| {
        outer.is(&["case_item_expression", "case_expression", "cond_predicate"])
            || outer.is(&["expression"]) && is_comparison(outer)
    })?;
    let keyword = user
        .inside(&["case_statement"])
        .and_then(|case| case.part(&["case_keyword"]));
    let is_wildcard = user.is(&["case_item_expression"])
        && keyword.is_some_and(|it| code.text(it) == "casex" || code.text(it) == "casez" && !has_x);
    let cause = "a simulator never finds X or Z equal to 0 or 1, and synthesis may";
    let help = "for a bit that does not matter, write `?` in a `casez`";
    (!is_wildcard).then(|| Fault::new(literal, cause, help))
}

fn initialiser(code: &Code, declared: Node) -> Option<Fault> {
    let value = declared.part(&["="])?.next_sibling()?;
    let name = declared.part(NAMES)?;
    // The grammar takes a variable of a named type for a net.
    let is_net = declared
        .inside(&["net_declaration"])
        .is_some_and(|it| it.part(&["net_type"]).is_some());
    let lifetime = |outer: Node| outer.part(&["lifetime"]).map(|it| code.text(it));
    let mut holders = declared
        .ancestors()
        .filter(|it| it.is(&["data_declaration"]) || it.is(ROUTINES));
    if is_net || holders.find_map(lifetime) == Some("automatic") {
        return None;
    }
    let target = code.resolve(name).map(|it| it.id);
    let is_procedural = declared.is_inside(&["always_construct"]) || declared.is_inside(ROUTINES);
    let is_reused = || {
        code.accesses
            .iter()
            .any(|it| it.target == target && it.is_write())
    };
    let cause = format!(
        "`{}` takes this value once, at time 0, and does not follow it",
        code.text(name)
    );
    let help = "assign it apart from its declaration, or declare a `wire`, or in a block an `automatic` variable";
    (code.signals(value).next().is_some() || is_procedural && is_reused())
        .then(|| Fault::new(name, cause, help))
}

/// Refuses a write that reaches out of a function or a task, or into another module.
fn write_out_of_scope(code: &Code, write: &Access) -> Option<Fault> {
    let name = &write.spelling;
    let has_member = write.steps.iter().any(|it| matches!(it, Step::Member(_)));
    if code.is_a(Meaning::Module, write) || write.target.is_none() && has_member {
        let cause = format!("synthesis ignores a write to `{name}`, in another module");
        return Some(Fault::new(
            write.name,
            cause,
            "pass the value through a port",
        ));
    }
    let routine = write.name.inside(ROUTINES)?;
    let is_own = code.is_local(write, routine) || code.is_a(Meaning::Routine, write);
    let cause = format!("this function or task writes `{name}`, which is not its own");
    let help = "return the value, or pass it as an `output`";
    // Verilog-95 code shares one `integer` among all its loops.
    (!is_own && !write.is_loop_counter()).then(|| Fault::new(write.name, cause, help))
}
