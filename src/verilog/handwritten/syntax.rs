//! Ways through a syntax tree. Kinds are named as in the grammar of IEEE 1800.

use tree_sitter::{Node, Parser, Tree};

pub const NAMES: &[&str] = &["simple_identifier", "escaped_identifier"];
pub const ROUTINES: &[&str] = &["function_declaration", "task_declaration"];
pub const TIMING: &[&str] = &[
    "delay_control",
    "delay2",
    "delay3",
    "cycle_delay",
    "event_control",
    "wait_statement",
];

pub fn parse(text: &str) -> Tree {
    let mut parser = Parser::new();
    let language = tree_sitter_systemverilog::LANGUAGE.into();
    parser
        .set_language(&language)
        .expect("the grammar suits the library");
    parser.parse(text, None).expect("the parser has a language")
}

pub trait Syntax<'a>: Copy {
    fn node(self) -> Node<'a>;

    fn is(self, kinds: &[&str]) -> bool {
        kinds.contains(&self.node().kind())
    }

    fn holds(self, other: Node) -> bool {
        self.node().start_byte() <= other.start_byte() && other.end_byte() <= self.node().end_byte()
    }

    fn parts(self) -> Vec<Node<'a>> {
        self.node().children(&mut self.node().walk()).collect()
    }

    fn part(self, kinds: &[&str]) -> Option<Node<'a>> {
        self.parts().into_iter().find(|part| part.is(kinds))
    }

    /// From the parent outwards.
    fn ancestors(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::successors(self.node().parent(), Node::parent)
    }

    fn inside(self, kinds: &[&str]) -> Option<Node<'a>> {
        self.ancestors().find(|outer| outer.is(kinds))
    }

    /// This node and all below it in source order, but for those below a node that `enters` rejects.
    fn explore(self, enters: impl Fn(Node<'a>) -> bool) -> impl Iterator<Item = Node<'a>> {
        let mut pending = vec![self.node()];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            if enters(node) {
                pending.extend(node.parts().into_iter().rev());
            }
            Some(node)
        })
    }

    fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        self.explore(|_| true)
    }

    fn all(self, kinds: &[&str]) -> impl Iterator<Item = Node<'a>> {
        self.descendants().filter(move |inner| inner.is(kinds))
    }

    fn has(self, kinds: &[&str]) -> bool {
        self.all(kinds).next().is_some()
    }
}

impl<'a> Syntax<'a> for Node<'a> {
    fn node(self) -> Node<'a> {
        self
    }
}
