//! Blocks whose result in a simulator depends on when they run, which synthesis does not model.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::fault::Fault;
use super::hidden::acting;
use super::names::{Access, Code, Meaning, ROUTINES, Step};
use crate::verilog::walk::Walk;

const CONTINUOUS: &[&str] = &[
    "continuous_assign",
    "net_decl_assignment",
    "module_instantiation",
    "gate_instantiation",
];

pub(crate) struct Processes<'a> {
    code: &'a Code<'a>,
    /// The nodes outside assertions and messages.
    acting: FxHashSet<Node<'a>>,
}

/// The `@...` of an `always`.
fn control(block: Node) -> Option<Node> {
    block
        .part(&["statement"])?
        .part(&["statement_item"])?
        .child(0)?
        .part(&["event_control"])
}

fn is_clocked(block: Node) -> bool {
    control(block).is_some_and(|control| control.has(&["edge_identifier"]))
}

pub(crate) fn is_combinational(node: Node) -> bool {
    node.is(&["always_construct"]) && !is_clocked(node)
}

/// The statement that an `always` repeats.
pub fn body(block: Node) -> Option<Node> {
    control(block).map_or(block.part(&["statement"]), |control| {
        control.next_named_sibling()
    })
}

pub fn faults(code: &Code) -> Vec<Fault> {
    let processes = Processes::new(code);
    let nodes = processes
        .acting
        .iter()
        .copied()
        .sorted_by_key(Node::start_byte);
    let faults = nodes.flat_map(|node| match node.kind() {
        "initial_construct" => vec![processes.initial(node)],
        "always_construct" if is_clocked(node) => vec![
            processes.mixed(node),
            processes.race(node),
            processes.shared_entry(node),
        ],
        "always_construct" => vec![
            processes.mixed(node),
            processes.stale(node),
            processes.late(node),
            processes.sensitivity(node),
        ],
        _ if node.is(CONTINUOUS) => vec![processes.unseen_by(node)],
        _ => vec![],
    });
    faults.flatten().collect()
}

impl<'a> Processes<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        Self {
            code,
            acting: acting(code, |_| true).into_iter().collect(),
        }
    }

    pub fn reads(&self, node: Node) -> impl Iterator<Item = &'a Access<'a>> {
        self.code
            .signals(node)
            .filter(|it| it.reads && self.acting.contains(&it.name))
    }

    /// A fault at `access`, whose name replaces `NAME` in `cause`.
    fn fault(&self, access: &Access, cause: &str, help: &'static str) -> Fault {
        let name = format!("`{}`", self.code.text(access.name));
        Fault::new(access.name, cause.replace("NAME", &name), help)
    }

    /// The signals that the functions called in `node` read without taking them as arguments.
    pub fn read_by_calls(&self, node: Node<'a>) -> Vec<&'a Access<'a>> {
        let code = self.code;
        let (mut callers, mut reads) = (vec![node], vec![]);
        let mut next = 0;
        while let Some(&caller) = callers.get(next) {
            next += 1;
            let called = code
                .within(caller)
                .iter()
                .filter(|it| self.acting.contains(&it.name) && code.is_a(Meaning::Routine, it))
                .filter_map(|it| code.declaration(it)?.name.inside(ROUTINES));
            for routine in called {
                if !callers.contains(&routine) {
                    callers.push(routine);
                    reads.extend(self.reads(routine).filter(|it| !self.is_own(it, routine)));
                }
            }
        }
        reads
    }

    /// Whether `node` declares or writes the signal.
    fn is_own(&self, access: &Access, node: Node) -> bool {
        self.code.is_local(access, node) || self.code.is_written_in(access, node)
    }

    /// Whether a signal changes after time 0, unlike a table that `initial` fills.
    fn changes(&self, access: &Access) -> bool {
        let declaration = self.code.declaration(access);
        let may_drive = |it: &Access| {
            it.name.is_inside(&["module_instantiation"])
                || it.is_write() && !it.name.is_inside(&["initial_construct"])
        };
        declaration.is_some_and(|it| it.is_port || it.name.is_inside(&["net_declaration"]))
            || self.code.same_variable(access).any(may_drive)
    }

    fn initial(&self, block: Node<'a>) -> Option<Fault> {
        let mut reads = self.reads(block).chain(self.read_by_calls(block));
        if let Some(read) = reads.find(|it| !self.is_own(it, block) && self.changes(it)) {
            let cause = "an `initial` block reads NAME once, at time 0, and does not follow it";
            return Some(self.fault(read, cause, "compute the value in `always_comb`"));
        }
        let others = self
            .code
            .accesses
            .iter()
            .filter(|it| it.is_write() && !block.holds(it.name))
            .filter(|it| it.name.is_inside(&["initial_construct"]))
            .collect_vec();
        let is_racing = |it: &&Access<'a>| {
            !it.is_loop_counter() && others.iter().any(|other| other.is_same_as(it))
        };
        let write = self.code.writes(block).find(is_racing)?;
        let cause = "two `initial` blocks write NAME, and either may run last";
        Some(self.fault(write, cause, "join them into one"))
    }

    fn mixed(&self, block: Node) -> Option<Fault> {
        let (late, at_once): (Vec<_>, Vec<_>) =
            self.code.writes(block).partition(|it| it.is_nonblocking());
        let write = at_once
            .into_iter()
            .find(|it| late.iter().any(|late| late.target == it.target))?;
        let cause = "NAME is assigned with both `=` and `<=`";
        Some(self.fault(write, cause, "use one of them"))
    }

    /// A blocking assignment on a clock edge. Another block may read the old value or the new one.
    fn race(&self, block: Node) -> Option<Fault> {
        let races = |write: &&Access| {
            let Some(declaration) = self.code.declaration(write) else {
                return false;
            };
            let is_repeated = block
                .inside(&["loop_generate_construct"])
                .is_some_and(|it| !it.holds(declaration.name));
            let is_own_part = |read: &Access| {
                self.code
                    .writes(block)
                    .any(|it| it.spelling == read.spelling)
            };
            let mut reads = self
                .reads(declaration.scope)
                .filter(|it| it.target == write.target);
            declaration.is_port
                || self.is_wired_by_name(write)
                || reads.any(|read| {
                    if block.holds(read.name) {
                        return is_repeated && !is_own_part(read);
                    }
                    // No race if the reader sets the variable itself, as with a shared loop
                    // counter.
                    let reader = read.name.inside(&[
                        "always_construct",
                        "initial_construct",
                        "function_declaration",
                    ]);
                    !reader.is_some_and(|it| self.code.writes(it).any(|it| it.is_all_of(read)))
                })
        };
        let blocking = self
            .code
            .writes(block)
            .filter(|it| !it.is_nonblocking() && !self.code.is_local(it, block));
        let write = blocking.unique_by(|it| it.target).find(races)?;
        let cause = "NAME is assigned with `=` on a clock edge and read elsewhere, which is a race";
        Some(self.fault(write, cause, "assign it with `<=`"))
    }

    /// Two blocks that may write one entry of an array. Yosys builds two write ports, and so does
    /// not report two drivers.
    fn shared_entry(&self, block: Node) -> Option<Fault> {
        let code = self.code;
        let may_meet = |steps: (&Step, &Step)| match steps {
            (&Step::Select(one), &Step::Select(two)) => {
                code.varies(one)
                    || code.varies(two)
                    || code.text(one) == code.text(two) && code.within(one).is_empty()
            }
            _ => false,
        };
        let branch = |node: Node<'_>| node.inside(&["generate_block"]).map(|it| it.id());
        let is_shared = |write: &&Access| {
            code.same_variable(write).any(|other| {
                other.is_nonblocking()
                    && other.span.end <= block.start_byte()
                    && other.name.is_inside(&["always_construct"])
                    && branch(other.name) == branch(write.name)
                    && write.steps.iter().zip(&other.steps).all(may_meet)
            })
        };
        let write = self
            .code
            .writes(block)
            .filter(|it| !it.steps.is_empty())
            .find(is_shared)?;
        let cause = "an earlier block may write the same part of NAME, which is a race";
        Some(self.fault(write, cause, "join them into one"))
    }

    /// Whether a `.*` hands the signal to another module.
    fn is_wired_by_name(&self, access: &Access) -> bool {
        let mut namesakes = self.code.named(access.name);
        let declaration = self.code.declaration(access);
        namesakes.any(|it| it.is_port && it.scope.is(&["module_declaration"]))
            && declaration.is_some_and(|it| it.scope.has(&[".*"]))
    }

    /// A read that always comes before the block's write. `undefined.rs` handles a read that does
    /// so only for some values.
    fn stale(&self, block: Node) -> Option<Fault> {
        let body = body(block)?;
        let writes = self.code.writes(body).into_group_map_by(|it| it.target);
        let is_stale = |read: &&Access| {
            let Some(writes) = writes.get(&read.target) else {
                return false;
            };
            let may_precede = |write: &&Access| {
                let mut loops = write.name.enclosing(&["loop_statement"]);
                !write.is_nonblocking()
                    && (write.is_done_before(read)
                        || write.span != read.span && loops.any(|it| it.holds(read.name)))
            };
            let covers = |write: &&Access| write.covers(read) || write.is_nonblocking();
            let declaration = self.code.declaration(read);
            let is_initialised =
                declaration.is_some_and(|it| block.holds(it.name) && it.has_initialiser());
            !is_initialised && !writes.iter().any(may_precede) && writes.iter().any(covers)
        };
        let cause = "NAME is read before this block writes it, so a simulator gives its last value";
        let read = self.reads(body).find(is_stale)?;
        Some(self.fault(read, cause, "write it first, with `=`"))
    }

    /// A clock that is copied with `<=` rises only after the registers on the original have
    /// changed.
    fn late(&self, block: Node) -> Option<Fault> {
        let is_edge = |it: &Access| {
            let control = it.name.inside(&["event_control"]);
            control.is_some_and(|it| it.has(&["edge_identifier"]))
        };
        let is_clock = |read: &Access| {
            self.code.text(read.name) == "clk" || self.code.same_variable(read).any(is_edge)
        };
        let write = self.code.writes(block).find(|it| it.is_nonblocking())?;
        let cause = "NAME follows a clock or a reset through `<=`, which is a race";
        self.reads(block)
            .any(is_clock)
            .then(|| self.fault(write, cause, "use `assign`"))
    }

    fn sensitivity(&self, block: Node<'a>) -> Option<Fault> {
        let (body, help) = (body(block)?, "write `always_comb`");
        let Some(control) = control(block) else {
            let is_plain = self.code.text(block.child(0)?) == "always";
            return is_plain
                .then(|| Fault::new(block, "an `always` without `@` never lets time pass", help));
        };
        let is_input = |it: &&Access| {
            !self.code.is_local(it, block) && !self.code.writes(body).any(|write| write.covers(it))
        };
        if !control.has(&["event_expression"]) {
            let wakes =
                self.code.within(body).iter().filter(is_input).any(|it| {
                    it.reads && (it.target.is_none() || self.code.is_a(Meaning::Signal, it))
                });
            let cause = "this `always @*` reads no signal, so a simulator never runs it";
            let never_runs = (!wakes).then(|| Fault::new(block, cause, help));
            return self.unseen_by(body).or(never_runs);
        }
        // An expression in the list wakes the block only when its own value changes.
        let events = control
            .all(&["event_expression"])
            .map(|it| it.byte_range())
            .collect_vec();
        let listed = self
            .code
            .within(control)
            .iter()
            .filter(|it| events.contains(&it.span))
            .collect_vec();
        let is_listed = |read: &Access| listed.iter().any(|it| it.covers(read));
        let mut reads = self
            .reads(body)
            .chain(self.read_by_calls(body))
            .filter(is_input);
        let missing = reads.find(|it| !is_listed(it) && self.changes(it))?;
        Some(self.fault(missing, "NAME is missing from the sensitivity list", help))
    }

    /// A function that reads a signal which is not its argument. When that signal changes, only an
    /// `always_comb` calls the function again.
    fn unseen_by(&self, node: Node<'a>) -> Option<Fault> {
        let is_seen = |read: &Access| {
            node.is_inside(&["always_construct"])
                && self.code.signals(node).any(|it| it.is_all_of(read))
        };
        let unseen = self
            .read_by_calls(node)
            .into_iter()
            .find(|it| !is_seen(it) && self.changes(it))?;
        let cause =
            "NAME is no argument, so a simulator does not call this function again when it changes";
        let help = "pass it as an argument, or call the function in `always_comb`";
        Some(self.fault(unseen, cause, help))
    }
}
