//! Logic that one tool sees and another does not, through `ifdef or `translate_off`.

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::fault::Fault;
use super::names::{Access, Code, Meaning, NAMES, Step};
use super::preprocess::Expanded;

use crate::host::{Result, Source};
use crate::verilog::walk::{Walk, parse};

const LISTS_OF_ITEMS: &[&str] = &[
    "source_file",
    "module_declaration",
    "generate_block",
    "generate_region",
];
/// These act on other code, though they assign nothing.
const ACTS_AFAR: &[&str] = &[
    "bind_directive",
    "net_alias",
    "parameter_override",
    "package_import_declaration",
    "specify_block",
];
pub(crate) const TIMING: &[&str] = &[
    "delay_control",
    "delay2",
    "delay3",
    "cycle_delay",
    "event_control",
    "wait_statement",
];
const JUMPS: &[&str] = &["jump_statement", "disable_statement"];
/// Prefixes of the system tasks that write to an argument.
const WRITING_TASKS: &[&str] = &[
    "$readmem", "$deposit", "$cast", "$sscanf", "$fscanf", "$fread", "$fgets", "$value", "$swrite",
];

/// Whether `node` only watches, as an assertion does: it changes no name for which `matters` holds.
pub(crate) fn only_watches(code: &Code, node: Node, matters: &impl Fn(Node) -> bool) -> bool {
    let writes = |access: &Access| {
        let member = |step: &Step| matches!(step, Step::Member(name) if matters(*name));
        access.is_write()
            && !code.is_local(access, node)
            && (matters(access.name) || access.steps.iter().any(member))
    };
    if code.within(node).iter().any(writes) {
        return false;
    }
    let is_statement = node.is(&["statement_item"]);
    let acts = |inner: Node| match inner.kind() {
        "simple_identifier" | "escaped_identifier" => {
            matters(inner)
                && code
                    .named(inner)
                    .any(|it| it.name == inner && (!node.holds(it.scope) || it.scope == code.root))
        }
        "system_tf_identifier" => WRITING_TASKS
            .iter()
            .any(|task| code.text(inner).starts_with(task)),
        "module_instantiation" => !is_checker(code, inner),
        _ => inner.is(ACTS_AFAR) || is_statement && (inner.is(JUMPS) || inner.is(TIMING)),
    };
    !node.descendants().any(acts)
}

/// Whether an instance is of a module in this file that has only inputs.
fn is_checker(code: &Code, instance: Node) -> bool {
    let has_only_inputs = |module: Node| {
        let mut directions = module.all(&["port_direction"]);
        !module.has(&["output_declaration", "inout_declaration"])
            && directions.all(|it| code.text(it) == "input")
    };
    let name = instance.part(NAMES).into_iter();
    name.flat_map(|name| code.named(name))
        .filter(|it| it.meaning == Meaning::Module)
        .filter_map(|it| it.name.parent())
        .filter(|owner| owner.kind().ends_with("header"))
        .filter_map(|header| header.inside(&["module_declaration"]))
        .any(has_only_inputs)
}

/// The code without the items and statements that only watch.
pub(crate) fn acting<'a>(code: &Code<'a>, matters: impl Fn(Node) -> bool) -> Vec<Node<'a>> {
    let mut nodes = vec![];
    let mut pending = vec![(code.root, false)];
    while let Some((node, is_item)) = pending.pop() {
        let is_whole = is_item && node.child_count() > 0 || node.is(&["statement_item"]);
        if !(is_whole && only_watches(code, node, &matters)) {
            nodes.push(node);
            let lists = node.is(LISTS_OF_ITEMS);
            let is_item = |part: Node| lists && !part.kind().ends_with("header");
            let parts = node.parts().into_iter().rev();
            pending.extend(parts.map(|part| (part, is_item(part))));
        }
    }
    nodes
}

/// Fails unless `other`, the file as another tool sees it, has the logic that synthesis builds.
pub fn compare(source: &Source, (built, code): (&Expanded, &Code), other: &Expanded) -> Result<()> {
    let tree = parse(&other.text);
    let seen = Code::new(&tree, &other.text);
    let names: FxHashSet<_> = code.root.all(NAMES).map(|name| code.text(name)).collect();
    let tokens = |code| tokens(code, &names);
    let difference = tokens(code)
        .into_iter()
        .zip_longest(tokens(&seen))
        .find_map(|pair| match pair {
            EitherOrBoth::Both(one, two) if code.text(one) == seen.text(two) => None,
            EitherOrBoth::Both(one, two) if one.start_position().row < two.start_position().row => {
                Some((one, built))
            }
            EitherOrBoth::Left(one) => Some((one, built)),
            EitherOrBoth::Both(_, two) | EitherOrBoth::Right(two) => Some((two, other)),
        });
    let cause = "simulation and synthesis see different logic here";
    let help = "code under `ifdef or translate_off may check and print, but not assign or declare what the design uses";
    difference.map_or(Ok(()), |(token, text)| {
        Err(Fault::new(token, cause, help).into_error(source, text))
    })
}

fn tokens<'a>(code: &Code<'a>, names: &FxHashSet<&str>) -> Vec<Node<'a>> {
    let mut nodes = acting(code, |name| names.contains(code.text(name)));
    nodes.retain(|node| node.child_count() == 0);
    nodes
}
