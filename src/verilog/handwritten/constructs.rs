//! Constructs that synthesis ignores, or reads otherwise than a simulator, wherever they stand.

use tree_sitter::Node;

use super::Fault;
use super::hidden::acting;
use super::names::{Code, Kind, Step};
use super::syntax::{NAMES, ROUTINES, Syntax, TIMING};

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
    nodes
        .filter_map(|node| fault(code, node))
        .chain(writes_afar(code))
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

/// Whether an event control is the one behind `always`.
fn heads_a_block(control: Node) -> bool {
    let statement = control
        .inside(&["statement"])
        .and_then(|statement| statement.parent());
    control
        .parent()
        .is_some_and(|it| it.is(&["procedural_timing_control_statement"]))
        && statement.is_some_and(|it| it.is(&["always_construct"]))
}

/// A literal with X or Z that is compared, where that is no wildcard.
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
    (!is_wildcard).then(|| {
        Fault::new(
            literal,
            cause,
            "for a bit that does not matter, write `?` in a `casez`",
        )
    })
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
    let target = code.resolve(name);
    let is_procedural = declared
        .inside(&["always_construct"])
        .or(declared.inside(ROUTINES))
        .is_some();
    let is_reused = || {
        code.accesses
            .iter()
            .any(|it| it.target == target && it.writer.is_some())
    };
    let cause = format!(
        "`{}` takes this value once, at time 0, and does not follow it",
        code.text(name)
    );
    let help = "assign it apart from its declaration, or declare a `wire`, or in a block an `automatic` variable";
    (code.signals(value).next().is_some() || is_procedural && is_reused())
        .then(|| Fault::new(name, cause, help))
}

/// Writes that reach out of a function or a task, or into another module.
fn writes_afar(code: &Code) -> impl Iterator<Item = Fault> {
    code.accesses
        .iter()
        .filter(|access| access.writer.is_some())
        .filter_map(|access| {
            let name = code.spelling(access);
            let has_member = access
                .steps
                .iter()
                .any(|step| matches!(step, Step::Member(_)));
            if code.is_a(Kind::Module, access) || access.target.is_none() && has_member {
                let cause = format!("synthesis ignores a write to `{name}`, in another module");
                return Some(Fault::new(
                    access.name,
                    cause,
                    "pass the value through a port",
                ));
            }
            let routine = access.name.inside(ROUTINES)?;
            let cause = format!("this function or task writes `{name}`, which is not its own");
            let is_own = code.is_local(access, routine) || code.is_a(Kind::Routine, access);
            // Old code shares one `integer` among all its loops.
            let is_counter = access
                .name
                .inside(&["for_initialization", "for_step"])
                .is_some();
            (!is_own && !is_counter).then(|| {
                Fault::new(
                    access.name,
                    cause,
                    "return the value, or pass it as an `output`",
                )
            })
        })
}
