//! Parsing, and ways to walk a syntax tree. Node kinds are named as in the grammar of IEEE 1800.

use tree_sitter::{Node, Parser, Tree};

pub fn parse(text: &str) -> Tree {
    let mut parser = Parser::new();
    let language = tree_sitter_systemverilog::LANGUAGE.into();
    parser
        .set_language(&language)
        .expect("the grammar suits the library");
    parser.parse(text, None).expect("the parser has a language")
}

pub(crate) trait Walk<'a>: Copy {
    fn node(self) -> Node<'a>;

    fn is(self, kinds: &[&str]) -> bool {
        kinds.contains(&self.node().kind())
    }

    /// Whether `other` lies within this node.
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

    /// The ancestors of these kinds, innermost first.
    fn enclosing(self, kinds: &[&str]) -> impl Iterator<Item = Node<'a>> {
        self.ancestors().filter(move |outer| outer.is(kinds))
    }

    fn inside(self, kinds: &[&str]) -> Option<Node<'a>> {
        self.enclosing(kinds).next()
    }

    fn is_inside(self, kinds: &[&str]) -> bool {
        self.inside(kinds).is_some()
    }

    /// This node and all below it in source order. Skips what is below a node that `enters`
    /// rejects.
    fn explore(self, enters: impl Fn(Node<'a>) -> bool) -> impl Iterator<Item = Node<'a>> {
        let mut cursor = Some(self.node().walk());
        std::iter::from_fn(move || {
            let walk = cursor.as_mut()?;
            let node = walk.node();
            if !(enters(node) && walk.goto_first_child()) {
                while !walk.goto_next_sibling() {
                    if !walk.goto_parent() {
                        cursor = None;
                        break;
                    }
                }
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

    /// The first place that the parser did not understand.
    fn syntax_error(self) -> Option<Node<'a>> {
        self.descendants()
            .find(|inner| inner.is_error() || inner.is_missing())
    }
}

impl<'a> Walk<'a> for Node<'a> {
    fn node(self) -> Node<'a> {
        self
    }
}
