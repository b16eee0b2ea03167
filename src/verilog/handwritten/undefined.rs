//! Writes out the `'x` that IEEE 1800 implies, where Yosys and Verilator would choose a value.
//!
//! Both ignore the high bits of an index that is beyond its array. And where a combinational block
//! reads a variable before writing it, Yosys takes the value that the block writes later.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::names::{Access, Code, Declaration, Meaning, NAMES, Step};
use super::processes::{Processes, body, is_combinational};
use crate::verilog::walk::{Walk, parse};

const RANGES: &[&str] = &["constant_range", "indexed_range", "constant_indexed_range"];
/// A longer chain of `typedef`s is a loop.
const DEEPEST_TYPE: usize = 16;

/// Text to put before and after a span.
struct Wrap(Range<usize>, String, String);

/// The text with each implied `'x` written out. Every line keeps its number.
pub(crate) fn with_explicit_x(text: &str) -> String {
    let tree = parse(text);
    let code = Code::new(&tree, text);
    let processes = Processes::new(&code);
    let blocks = code
        .root
        .descendants()
        .filter(|&node| is_combinational(node));
    let forgetting = blocks
        .filter_map(body)
        .flat_map(|body| forget(&code, &processes, body));
    let guards = code.accesses.iter().filter_map(|it| guard(&code, it));
    let wraps = forgetting.chain(guards.flatten());
    // Where wraps meet at one offset they must nest: inner ones close first, outer ones open first.
    let mut insertions = vec![];
    for (order, Wrap(span, before, after)) in (0..).zip(wraps) {
        let length = span.len() as isize;
        insertions.extend([
            ((span.start, 1, -length, order), before),
            ((span.end, 0, length, -order), after),
        ]);
    }
    let (mut done, mut position) = (String::new(), 0);
    for ((offset, ..), inserted) in insertions.into_iter().sorted() {
        done += &text[position..offset];
        done += &inserted.replace('\n', " ");
        position = offset;
    }
    done + &text[position..]
}

/// Makes a block begin by setting to `'x` what it both writes and reads.
fn forget<'a>(code: &'a Code<'a>, processes: &Processes<'a>, body: Node<'a>) -> Vec<Wrap> {
    let is_set_first = |read: &Access| {
        code.writes(body).any(|write| {
            let statements = write.name.enclosing(&["statement_or_null"]);
            let mut enclosing = statements
                .filter_map(|it| it.parent())
                .filter(|&it| body.holds(it));
            write.is_all_of(read)
                && write.is_done_before(read)
                && enclosing.all(|it| {
                    it.is(&["seq_block"])
                        || it.is(&["loop_statement"]) && it.holds(read.name)
                        || it
                            .parts()
                            .iter()
                            .any(|branch| branch.holds(write.name) && branch.holds(read.name))
                })
        })
    };
    let early = processes
        .reads(body)
        .filter(|it| !is_set_first(it))
        .chain(processes.read_by_calls(body));
    let early: FxHashSet<_> = early.map(|it| it.target).collect();

    let writes = code
        .writes(body)
        .filter(|it| early.contains(&it.target) && !it.is_loop_counter() && !it.is_nonblocking());
    // A variable of an inner block is set to `'x` at the start of that block.
    let place = |write: &Access| {
        let declaration = code.declaration(write)?;
        if !body.holds(declaration.scope) {
            return Some((body, body));
        }
        let first = declaration.scope.part(&["statement_or_null"])?;
        (!declaration.has_initialiser()).then_some((declaration.scope, first))
    };
    let statements = writes
        .filter_map(|it| place(it).map(|(scope, first)| (first, forgetting(code, it, scope))));
    let wrap = |(first, statement): (Node, _)| {
        let before = format!(" begin {statement}");
        Wrap(first.byte_range(), before, " end ".into())
    };
    statements.unique().map(wrap).collect()
}

/// A statement that sets to `'x` all that `write` can reach. It repeats the loops and the constant
/// conditions that surround `write`.
fn forgetting(code: &Code, write: &Access, body: Node) -> String {
    let varying = write.steps.iter().find_map(|step| match step {
        Step::Select(index) if code.varies(*index) => index.prev_sibling(),
        _ => None,
    });
    let end = varying.map_or(write.span.end, |bracket| bracket.start_byte());
    let mut target = code.source[write.span.start..end].to_owned();
    let mut statement = String::new();
    // Yosys cannot assign to a whole array.
    let selected = write
        .steps
        .iter()
        .filter(|it| matches!(it, Step::Select(index) if index.end_byte() < end))
        .count();
    let shape = code
        .declaration(write)
        .map(|it| Shape::of(code, it, 0))
        .unwrap_or_default();
    let unpacked = shape.bounds.iter().enumerate().take(shape.unpacked);
    for (at, [left, right]) in unpacked.skip(selected) {
        let index = format!("misoforge_{at}");
        statement += &format!(
            "for (int {index} = ({left}) < ({right}) ? ({left}) : ({right}); {index} <= ({left}) || {index} <= ({right}); {index}++) "
        );
        target += &format!("[{index}]");
    }
    statement += &format!("{target} = 'x; ");
    let mut inner = write.name;
    for outer in write.name.ancestors().take_while(|&it| body.holds(it)) {
        if outer.is(&["loop_statement"])
            && outer.part(&["for", "foreach"]).is_some()
            && !write.steps.is_empty()
        {
            let header = &code.source[outer.start_byte()..inner.start_byte()];
            statement = format!("{header} begin {statement}end ");
        } else if outer.is(&["conditional_statement"]) {
            let before = outer.parts().into_iter().take_while(|&part| part != inner);
            for condition in before.filter(|&it| it.is(&["cond_predicate"]) && !code.varies(it)) {
                let is_own = condition.next_named_sibling() == Some(inner);
                let otherwise = if is_own { "" } else { "begin end else " };
                let condition = code.text(condition);
                statement = format!("if ({condition}) {otherwise}begin {statement}end ");
            }
        }
        inner = outer;
    }
    statement
}

/// The dimensions of a variable, from the outermost.
#[derive(Default)]
struct Shape<'a> {
    bounds: Vec<[String; 2]>,
    unpacked: usize,
    /// For each signed type in it, how many indices it takes to reach that type.
    signed: Vec<usize>,
    /// The type of its elements, if that is a `struct` or a `union`.
    base: Option<Node<'a>>,
}

impl<'a> Shape<'a> {
    fn of(code: &Code<'a>, declaration: &Declaration<'a>, depth: usize) -> Self {
        let name = declaration.name;
        let mut shape = Self::default();
        let behind = std::iter::successors(name.next_named_sibling(), Node::next_named_sibling);
        for dimension in behind.take_while(|it| it.kind().ends_with("_dimension")) {
            shape.add(code, dimension);
        }
        shape.unpacked = shape.bounds.len();
        let mut named = None;
        let (mut is_integer, mut signing) = (false, None);
        let leaves = [
            "packed_dimension",
            "struct_union_member",
            "enum_name_declaration",
        ];
        for node in type_of(name)
            .into_iter()
            .flat_map(|part| part.explore(move |it| !it.is(&leaves)))
        {
            match node.kind() {
                "packed_dimension" => shape.add(code, node),
                "struct_union" => shape.base = node.parent(),
                "signed" | "unsigned" => signing = Some(node.kind() == "signed"),
                "integer_atom_type" => is_integer = true,
                _ if node.is(NAMES) => named = code.resolve(node),
                _ => {}
            }
        }
        if signing.unwrap_or(is_integer) {
            shape.signed.push(shape.unpacked);
        }
        if let Some(named) = named.filter(|it| it.meaning == Meaning::Type && depth < DEEPEST_TYPE)
        {
            let inner = Self::of(code, named, depth + 1);
            shape
                .signed
                .extend(inner.signed.iter().map(|it| it + shape.bounds.len()));
            shape.base = inner.base;
            shape.unpacked += inner.unpacked;
            shape.bounds.extend(inner.bounds);
        }
        shape
    }

    fn add(&mut self, code: &Code, dimension: Node) {
        let Some(size) = dimension
            .explore(|it| it.kind().ends_with("_dimension"))
            .find(|it| it.is_named() && !it.kind().ends_with("_dimension"))
        else {
            return;
        };
        self.bounds.push(match size.parts()[..] {
            [left, colon, right] if size.is(RANGES) && colon.kind() == ":" => {
                [left, right].map(|it| code.text(it).to_owned())
            }
            _ => ["0".into(), format!("({}) - 1", code.text(size))],
        });
    }
}

/// The nodes that give the type of a declared name.
fn type_of(name: Node) -> Vec<Node> {
    let is_list =
        |it: &Node| it.kind().starts_with("list_of") || it.kind().ends_with("_assignment");
    let Some(mut owner) = name.ancestors().find(|it| !is_list(it)) else {
        return vec![];
    };
    // In `input logic [7:0] a, b`, the second port takes the type of the first.
    while owner.child(0).is_some_and(|first| first.is(NAMES)) && owner.kind().contains("port_") {
        let Some(earlier) = owner.prev_named_sibling() else {
            break;
        };
        owner = earlier;
    }
    let mut parts = owner.parts();
    let own = parts.iter().rposition(|it| it.is(NAMES) || is_list(it));
    parts.truncate(own.unwrap_or(parts.len()));
    parts
}

/// Makes an access give or write `'x` when an index is out of range.
fn guard(code: &Code, access: &Access) -> Option<Vec<Wrap>> {
    let own = code
        .declaration(access)
        .filter(|it| matches!(it.meaning, Meaning::Signal | Meaning::Constant))?;
    // A path may begin with a generate block.
    let is_reached = code.text(own.name) == code.text(access.name);
    let mut shape = if is_reached {
        Shape::of(code, own, 0)
    } else {
        Shape::default()
    };
    let (mut depth, mut is_part, mut varies) = (0, false, false);
    let (mut conditions, mut wraps) = (vec![], vec![]);
    for step in &access.steps {
        let selected = match *step {
            Step::Select(selected) => selected,
            Step::Member(member) => {
                let is_member =
                    |it: &&Declaration| shape.base.is_some_and(|base| base.holds(it.name));
                let members = code
                    .named(member)
                    .filter(|it| is_member(it) || it.name == own.name);
                let outermost = members.min_by_key(|it| it.name.ancestors().count());
                shape = outermost
                    .map(|it| Shape::of(code, it, 0))
                    .unwrap_or_default();
                depth = 0;
                continue;
            }
        };
        depth += 1;
        is_part = selected.is(RANGES);
        let index = if is_part {
            selected.part(&["+:"]).and(selected.child(0))
        } else {
            Some(selected)
        };
        let (Some(index), Some([left, right])) = (index, shape.bounds.get(depth - 1)) else {
            continue;
        };
        varies |= code.varies(index);
        if code.varies(index) || !is_part && shape.bounds.len() + shape.unpacked > 1 {
            let (text, value) = (code.text(index), format!("$unsigned({})", code.text(index)));
            conditions.push(format!("!(({text}) < 1'sb0) && ({value} >= ({left}) || {value} >= ({right})) && ({value} <= ({left}) || {value} <= ({right}))"));
            // Yosys would compute the index in the width of the array's address.
            wraps.extend(
                code.varies(index)
                    .then(|| Wrap(index.byte_range(), "$unsigned(".into(), ")".into())),
            );
        }
    }
    if conditions.is_empty() || depth < shape.unpacked {
        return None;
    }
    let inside = conditions.join(" && ");
    wraps.push(if let Some(writer) = access.writer {
        let statement = writer
            .inside(&["statement_item"])
            .filter(|it| it.start_byte() == writer.start_byte() && !writer.is(&["tf_call"]))?;
        let operator = if access.is_nonblocking() { "<=" } else { "=" };
        let otherwise = format!(
            " else {} {operator} 'x; end ",
            &code.source[access.span.clone()]
        );
        Wrap(
            statement.byte_range(),
            format!(" begin if ({inside}) "),
            otherwise,
        )
    } else {
        // A port connection with constant indices may be an output, which cannot take a `?:`.
        let is_wired = access
            .name
            .is_inside(&["list_of_port_connections", "gate_instantiation"]);
        let is_measured = access
            .name
            .inside(&["system_tf_call"])
            .is_some_and(|call| !code.text(call).contains("signed"));
        if is_wired && !varies || is_measured || access.name.is_inside(&["event_control"]) {
            return None;
        }
        let cast = if !is_part && shape.signed.contains(&depth) {
            "$signed"
        } else {
            "$unsigned"
        };
        Wrap(
            access.span.clone(),
            format!(" {cast}({inside} ? "),
            " : 'x)".into(),
        )
    });
    Some(wraps)
}
