//! What each name in a file stands for, and where it is read and written.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use tree_sitter::{Node, Tree};

use crate::verilog::walk::Walk;

pub(crate) const NAMES: &[&str] = &["simple_identifier", "escaped_identifier"];
pub(crate) const ROUTINES: &[&str] = &["function_declaration", "task_declaration"];
const SCOPES: &[&str] = &[
    "seq_block",
    "loop_statement",
    "function_declaration",
    "task_declaration",
    "generate_block",
    "loop_generate_construct",
    "module_declaration",
    "package_declaration",
    "struct_union_member",
    "source_file",
];
const ASSIGNMENTS: &[&str] = &[
    "blocking_assignment",
    "operator_assignment",
    "nonblocking_assignment",
    "clocking_drive",
    "variable_assignment",
    "net_assignment",
    "inc_or_dec_expression",
];

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meaning {
    Signal,
    /// A parameter, a genvar or a name of an enum.
    Constant,
    Type,
    Routine,
    /// A module or an instance.
    Module,
}

pub(crate) struct Declaration<'a> {
    /// Its index in `Code::declarations`.
    pub id: usize,
    pub name: Node<'a>,
    pub meaning: Meaning,
    pub scope: Node<'a>,
    pub is_port: bool,
}

impl Declaration<'_> {
    pub fn has_initialiser(&self) -> bool {
        self.name.parent().and_then(|it| it.part(&["="])).is_some()
    }
}

/// A use of a name, with the selects and members that follow it.
pub(crate) struct Access<'a> {
    pub name: Node<'a>,
    pub span: Range<usize>,
    /// Its text without spaces.
    pub spelling: String,
    /// The `id` of its declaration.
    pub target: Option<usize>,
    pub steps: Vec<Step<'a>>,
    /// The assignment or the call that writes it.
    pub writer: Option<Node<'a>>,
    pub reads: bool,
}

pub(crate) enum Step<'a> {
    Member(Node<'a>),
    /// What stands between the brackets.
    Select(Node<'a>),
}

impl Access<'_> {
    pub fn is_write(&self) -> bool {
        self.writer.is_some()
    }

    /// Whether it stands in the first or the third part of a `for` header.
    pub fn is_loop_counter(&self) -> bool {
        self.name.is_inside(&["for_initialization", "for_step"])
    }

    /// Whether this is the whole of the variable that `other` uses.
    pub fn is_all_of(&self, other: &Access) -> bool {
        self.target == other.target && self.steps.is_empty()
    }

    /// Whether both name the same part of the same variable, in the same words.
    pub fn is_same_as(&self, other: &Access) -> bool {
        self.target == other.target && self.spelling == other.spelling
    }

    pub fn covers(&self, other: &Access) -> bool {
        self.is_all_of(other) || self.is_same_as(other)
    }

    /// Whether this write's assignment ends before `read` starts, in the text.
    pub fn is_done_before(&self, read: &Access) -> bool {
        self.writer
            .is_some_and(|it| it.end_byte() <= read.span.start)
    }

    pub fn is_nonblocking(&self) -> bool {
        self.writer
            .is_some_and(|writer| writer.is(&["nonblocking_assignment", "clocking_drive"]))
    }
}

pub(crate) struct Code<'a> {
    pub root: Node<'a>,
    pub source: &'a str,
    pub declarations: Vec<Declaration<'a>>,
    /// In source order.
    pub accesses: Vec<Access<'a>>,
    by_name: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Code<'a> {
    pub fn new(tree: &'a Tree, source: &'a str) -> Self {
        let root = tree.root_node();
        let mut code = Self {
            root,
            source,
            declarations: vec![],
            accesses: vec![],
            by_name: FxHashMap::default(),
        };
        let tokens = root
            .descendants()
            .filter(|node| node.child_count() == 0)
            .collect_vec();
        let names = (0..tokens.len()).filter(|&at| tokens[at].is(NAMES));
        let uses = names.filter(|&at| !code.declare(tokens[at])).collect_vec();
        code.accesses = uses
            .into_iter()
            .filter_map(|at| code.access(&tokens, at))
            .collect();
        code
    }

    pub fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    /// Every access to the variable that `access` uses.
    pub fn same_variable(&self, access: &Access) -> impl Iterator<Item = &Access<'a>> {
        self.accesses.iter().filter(|it| it.target == access.target)
    }

    pub fn within(&self, node: Node) -> &[Access<'a>] {
        let before = |end| {
            self.accesses
                .partition_point(|it| it.name.start_byte() < end)
        };
        &self.accesses[before(node.start_byte())..before(node.end_byte())]
    }

    pub fn declaration(&self, access: &Access) -> Option<&Declaration<'a>> {
        access.target.map(|target| &self.declarations[target])
    }

    pub fn is_a(&self, meaning: Meaning, access: &Access) -> bool {
        self.declaration(access)
            .is_some_and(|it| it.meaning == meaning)
    }

    pub fn signals<'s>(&'s self, node: Node) -> impl Iterator<Item = &'s Access<'a>> + use<'s, 'a> {
        self.within(node)
            .iter()
            .filter(|access| self.is_a(Meaning::Signal, access))
    }

    pub fn writes<'s>(&'s self, node: Node) -> impl Iterator<Item = &'s Access<'a>> + use<'s, 'a> {
        self.signals(node).filter(|it| it.is_write())
    }

    /// Whether `node` writes the signal that `access` uses.
    pub fn is_written_in(&self, access: &Access, node: Node) -> bool {
        self.writes(node).any(|it| it.target == access.target)
    }

    pub fn is_local(&self, access: &Access, node: Node) -> bool {
        self.declaration(access)
            .is_some_and(|it| node.holds(it.scope))
    }

    /// Whether `node` has a value only at run time: it reads a signal other than a loop counter.
    pub fn varies(&self, node: Node) -> bool {
        let counts = |access: &Access| {
            let loops = access.name.enclosing(&["loop_statement"]);
            let mut steps = loops.filter_map(|outer| outer.part(&["for_step"]));
            steps.any(|step| self.is_written_in(access, step))
        };
        self.signals(node).any(|access| !counts(access))
    }

    /// Every declaration of a name, in any scope.
    pub fn named(&self, name: Node) -> impl Iterator<Item = &Declaration<'a>> {
        let all = self.by_name.get(self.text(name)).into_iter().flatten();
        all.map(|&index| &self.declarations[index])
    }

    pub fn resolve(&self, name: Node) -> Option<&Declaration<'a>> {
        let visible = self.named(name).filter(|it| it.scope.holds(name));
        let innermost = visible.min_by_key(|it| it.scope.byte_range().len());
        let imported = || {
            self.named(name)
                .find(|it| it.scope.is(&["package_declaration"]))
        };
        innermost.or_else(imported)
    }

    /// Records `name` if this is its declaration.
    fn declare(&mut self, name: Node<'a>) -> bool {
        let Some(owner) = name.parent() else {
            return false;
        };
        let Some(meaning) = declared(owner, name) else {
            return false;
        };
        let mut scopes = name.enclosing(SCOPES);
        let names_its_scope = meaning == Meaning::Routine || owner.kind().ends_with("header");
        let scope = scopes.nth(names_its_scope.into()).unwrap_or(self.root);
        let is_port = owner.kind().contains("port_") || owner.is_inside(&["port_declaration"]);
        let mut declaration = Declaration {
            id: self.declarations.len(),
            name,
            meaning,
            scope,
            is_port,
        };
        // `output q; reg [3:0] q;` is one signal.
        let earlier = self.named(name).find(|it| it.scope == scope);
        if let Some(&Declaration { id, is_port, .. }) = earlier {
            declaration.id = id;
            declaration.is_port |= is_port;
            self.declarations[id] = declaration;
        } else {
            let same_name = self.by_name.entry(self.text(name)).or_default();
            same_name.push(declaration.id);
            self.declarations.push(declaration);
        }
        true
    }

    fn access(&self, tokens: &[Node<'a>], at: usize) -> Option<Access<'a>> {
        let (name, owner) = (tokens[at], tokens[at].parent()?);
        let is_shorthand = owner.is(&["named_port_connection"]) && owner.part(&["("]).is_none();
        let is_label = owner.is(&[
            "seq_block",
            "generate_block",
            "statement",
            "port_reference",
            "port",
        ]);
        if is_label || !is_shorthand && tokens[at.saturating_sub(1)].kind() == "." {
            return None;
        }
        let (mut steps, mut next) = (vec![], at + 1);
        let mut target = self.resolve(name);
        loop {
            match tokens[next..] {
                [dot, member, ..] if dot.kind() == "." && member.is(NAMES) => {
                    if target.is_none() {
                        // The path has so far named a generate block.
                        let module = name.inside(&["module_declaration"]);
                        target = self.named(member).find(|it| {
                            it.scope.is(&["generate_block"])
                                && module.is_some_and(|module| module.holds(it.name))
                        });
                    }
                    steps.push(Step::Member(member));
                    next += 2;
                }
                [open, ..] if open.kind() == "[" => {
                    let inside = open.next_sibling()?;
                    steps.push(Step::Select(inside));
                    next =
                        tokens.partition_point(|token| token.start_byte() < inside.end_byte()) + 1;
                    next = next.min(tokens.len());
                }
                _ => break,
            }
        }
        let (writer, reads) = self.role(name);
        let span = name.start_byte()..tokens[next - 1].end_byte();
        Some(Access {
            name,
            spelling: self.source[span.clone()].split_whitespace().collect(),
            span,
            target: target.map(|it| it.id),
            steps,
            writer,
            reads,
        })
    }

    /// What writes `name` here, and whether it is read.
    fn role(&self, name: Node<'a>) -> (Option<Node<'a>>, bool) {
        let targets = ["variable_lvalue", "net_lvalue", "clockvar_expression"];
        let nearest = name.ancestors().find(|it| {
            it.is(&targets) || it.is(&["expression", "constant_expression", "statement"])
        });
        match nearest {
            Some(target) if target.is(&targets) => {
                let writer = target
                    .ancestors()
                    .find(|outer| !outer.is(&targets))
                    .unwrap_or(target);
                let operator = writer.part(&["assignment_operator", "inc_or_dec_operator"]);
                let writer = if writer.is(ASSIGNMENTS) {
                    writer
                } else {
                    target
                };
                (
                    Some(writer),
                    operator.is_some_and(|operator| self.text(operator) != "="),
                )
            }
            Some(argument) => match self.direction(argument) {
                Some((call, "output")) => (Some(call), false),
                Some((call, "inout" | "ref")) => (Some(call), true),
                _ => (None, true),
            },
            None => (None, true),
        }
    }

    /// The call that `argument` belongs to, and the direction of its port.
    fn direction(&self, argument: Node<'a>) -> Option<(Node<'a>, &'a str)> {
        let list = argument
            .parent()
            .filter(|it| it.is(&["list_of_arguments"]))?;
        let call = list.parent().filter(|it| it.is(&["tf_call"]))?;
        let called = self.resolve(call.all(NAMES).next()?)?;
        let routine = called.name.inside(ROUTINES)?;
        let mut ports = self.declarations.iter().filter(|it| {
            it.scope == routine && it.name.is_inside(&["tf_port_item", "tf_port_declaration"])
        });
        let label = argument.prev_named_sibling().filter(|it| it.is(NAMES));
        let port = match label {
            Some(label) => ports.find(|it| self.text(it.name) == self.text(label)),
            None => {
                let before = list.parts().into_iter().take_while(|&it| it != argument);
                ports.nth(before.filter(|it| it.kind() == ",").count())
            }
        }?;
        let directions = routine.all(&["tf_port_direction"]);
        let direction = directions
            .take_while(|it| it.start_byte() < port.name.start_byte())
            .last()?;
        Some((call, self.text(direction)))
    }
}

/// What `owner` declares its child `name` to be.
fn declared(owner: Node, name: Node) -> Option<Meaning> {
    Some(match owner.kind() {
        "variable_decl_assignment"
        | "net_decl_assignment"
        | "ansi_port_declaration"
        | "tf_port_item"
        | "for_variable_declaration"
        | "list_of_tf_variable_identifiers"
        | "list_of_port_identifiers"
        | "list_of_variable_identifiers"
        | "list_of_variable_port_identifiers"
        | "loop_variables" => Meaning::Signal,
        "param_assignment"
        | "enum_name_declaration"
        | "list_of_genvar_identifiers"
        | "genvar_initialization" => Meaning::Constant,
        "type_declaration" => Meaning::Type,
        "function_body_declaration" | "task_body_declaration"
            if owner.part(NAMES) == Some(name) =>
        {
            Meaning::Routine
        }
        "module_ansi_header" | "module_nonansi_header" | "name_of_instance" => Meaning::Module,
        _ => return None,
    })
}
