//! Questions about a parsed file, and the errors for an anchor that is missing or ambiguous.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Node, Parser, Tree};

use super::Preprocessor;
use super::{Spot, Word};
use crate::host::{Error, Result, Source};

pub struct Parsed<'a> {
    pub path: String,
    /// The macros in force at the end of the file.
    pub preprocessor: Preprocessor<'a>,
    stock: &'a [u8],
    code: Source,
    tree: Tree,
}

impl<'a> Parsed<'a> {
    /// `shown` is the file's name in errors.
    pub fn new(
        mut preprocessor: Preprocessor<'a>,
        path: &str,
        stock: &'a [u8],
        shown: &str,
    ) -> Self {
        // The grammar has no rule for a macro as the size of a literal or of a replication.
        static SIZE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u)(`\w+)\s*['{]").expect("the pattern is fixed"));
        let code = preprocessor.active_code(path);
        let mut parsable = code.clone().into_bytes();
        for size in SIZE.captures_iter(&code).filter_map(|found| found.get(1)) {
            parsable[size.range()].fill(b' ');
            parsable[size.end() - 1] = b'1';
        }
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_systemverilog::LANGUAGE.into())
            .expect("the grammar suits the library");
        let tree = parser
            .parse(&parsable, None)
            .expect("the parser has a language");
        Self {
            path: path.to_owned(),
            preprocessor,
            stock,
            code: Source::new(shown, code),
            tree,
        }
    }

    pub fn root(&self) -> Syntax<'_> {
        Syntax {
            file: self,
            node: self.tree.root_node(),
        }
    }

    pub fn code(&self) -> &str {
        self.code.text()
    }

    pub fn module(&self, name: &str) -> Result<Syntax<'_>> {
        let named = |module: &Syntax| {
            module
                .first("simple_identifier")
                .is_some_and(|own| own.text() == name)
        };
        self.root().one(
            self.root().all("module_declaration").filter(named),
            &format!("module `{name}`"),
        )
    }

    /// The `typedef` of a name.
    pub fn typedef(&self, name: &str) -> Result<Syntax<'_>> {
        let named = |typedef: &Syntax| identifiers(typedef.text()).last() == Some(name);
        self.root().one(
            self.root().all("type_declaration").filter(named),
            &format!("the typedef `{name}`"),
        )
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.code, span)
    }
}

/// The identifiers, keywords and macro names in a piece of code.
pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    let is_word = |word: &&str| word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(is_word)
}

/// A node of the syntax tree. Kinds are named as in the grammar of IEEE 1800.
#[derive(Clone, Copy)]
pub struct Syntax<'a> {
    file: &'a Parsed<'a>,
    node: Node<'a>,
}

pub struct Assignment<'a> {
    pub target: Syntax<'a>,
    pub value: Syntax<'a>,
}

pub struct Instance<'a> {
    pub whole: Syntax<'a>,
    pub module: &'a str,
}

impl<'a> Syntax<'a> {
    pub fn kind(self) -> &'a str {
        self.node.kind()
    }

    pub fn span(self) -> Range<usize> {
        self.node.byte_range()
    }

    pub fn text(self) -> &'a str {
        &self.file.code()[self.span()]
    }

    /// The text on one line.
    pub fn compact(self) -> String {
        itertools::join(self.text().split_whitespace(), " ")
    }

    pub fn mentions(self, name: &str) -> bool {
        identifiers(self.text()).any(|word| word == name)
    }

    /// Whether this is compiled whenever `other` is, whatever is defined.
    pub fn comes_with(self, other: Self) -> bool {
        let conditionals = self.file.preprocessor.conditionals.iter();
        conditionals
            .filter_map(|conditional| conditional.branch_at(&self.file.path, self.start()))
            .all(|branch| branch.contains(&other.start()))
    }

    pub fn children(self) -> Vec<Self> {
        self.node
            .children(&mut self.node.walk())
            .map(|node| Self { node, ..self })
            .collect()
    }

    pub fn child(self, kind: &str) -> Option<Self> {
        self.children()
            .into_iter()
            .find(|child| child.kind() == kind)
    }

    /// This node and all below it, in source order.
    fn descendants(self) -> impl Iterator<Item = Self> {
        let mut cursor = Some(self.node.walk());
        std::iter::from_fn(move || {
            let walk = cursor.as_mut()?;
            let node = walk.node();
            if !walk.goto_first_child() {
                while !walk.goto_next_sibling() {
                    if !walk.goto_parent() {
                        cursor = None;
                        break;
                    }
                }
            }
            Some(Self { node, ..self })
        })
    }

    pub fn all(self, kind: &'a str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |inner| inner.kind() == kind)
    }

    pub fn first(self, kind: &'a str) -> Option<Self> {
        self.all(kind).next()
    }

    /// Continuous and blocking assignments.
    pub fn assignments(self) -> impl Iterator<Item = Assignment<'a>> {
        let kinds = [
            "net_assignment",
            "variable_assignment",
            "operator_assignment",
        ];
        self.descendants()
            .filter(move |inner| kinds.contains(&inner.kind()))
            .filter_map(|assignment| {
                let parts = assignment.children();
                Some(Assignment {
                    target: *parts.first()?,
                    value: *parts.last()?,
                })
            })
    }

    pub fn instances(self) -> impl Iterator<Item = Instance<'a>> {
        let instance = |whole: Self| {
            Some(Instance {
                whole,
                module: identifiers(whole.text()).next()?,
            })
        };
        self.all("module_instantiation").filter_map(instance)
    }

    /// The one candidate, or an error that names this node's file and what was sought.
    pub fn one<T: Located>(
        self,
        candidates: impl IntoIterator<Item = T>,
        sought: &str,
    ) -> Result<T> {
        let mut candidates = candidates.into_iter();
        match (candidates.next(), candidates.next()) {
            (Some(only), None) => Ok(only),
            (Some(first), Some(second)) => Err(self
                .file
                .error(
                    second.start()..second.start() + 1,
                    format!("{sought} is ambiguous: here is a second one"),
                )
                .also(first.start()..first.start() + 1, "the first")
                .help("misoforge edits only a place that it can tell from all others")),
            (None, _) => Err(self.missing(sought)),
        }
    }

    pub fn missing(self, sought: &str) -> Error {
        let unreadable = self
            .descendants()
            .find(|inner| inner.node.is_error() || inner.node.is_missing());
        let help = match unreadable {
            Some(fault) => format!(
                "the syntax at line {} was not understood",
                self.file.code.line_of(fault.span().start)
            ),
            None => "docs/patching.md lists what misoforge looks for in a core".to_owned(),
        };
        let start = self.span().start;
        self.file
            .error(start..start + 1, format!("cannot find {sought}"))
            .help(help)
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        self.file.error(self.span(), message)
    }

    /// Before this node, indented like `like`.
    pub fn before(self, like: Self) -> Spot {
        Spot::before(
            &self.file.path,
            self.file.stock,
            self.span().start,
            like.span().start,
        )
    }

    pub fn after(self) -> Spot {
        Spot::after(
            &self.file.path,
            self.file.stock,
            self.span().end,
            self.span().start,
        )
    }

    /// Before this node, on its line.
    pub fn prefix(self) -> Spot {
        Spot::inline(&self.file.path, self.span().start)
    }

    /// After the last `item` of this node, just before its child `closer`.
    pub fn tail(self, item: &'a str, closer: &str, sought: &str) -> Result<Spot> {
        let closer = self
            .children()
            .into_iter()
            .rfind(|child| child.kind() == closer && !child.node.is_missing());
        let last = self.all(item).last();
        closer
            .zip(last)
            .map(|(closer, last)| closer.before(last))
            .ok_or_else(|| self.missing(sought))
    }

    pub fn word(self) -> Word {
        Word {
            file: self.file.path.clone(),
            span: self.span(),
        }
    }
}

impl<'a> Instance<'a> {
    /// The named ports or parameters, each with what it is given.
    fn named(&self, kind: &'a str) -> impl Iterator<Item = (&'a str, Syntax<'a>)> {
        self.whole.all(kind).filter_map(|connection| {
            let name = connection.first("simple_identifier")?;
            // `.clk` is short for `.clk(clk)`.
            let shorthand = connection.child("(").is_none().then_some(name);
            let value = connection
                .children()
                .into_iter()
                .find(|child| child.kind().ends_with("expression"));
            Some((name.text(), value.or(shorthand)?))
        })
    }

    pub fn ports(&self) -> impl Iterator<Item = (&'a str, Syntax<'a>)> {
        self.named("named_port_connection")
    }

    pub fn parameters(&self) -> impl Iterator<Item = (&'a str, Syntax<'a>)> {
        self.named("named_parameter_assignment")
    }

    /// After the last port connection.
    pub fn tail(&self) -> Result<Spot> {
        let sought = format!("the named ports of the `{}` instance", self.module);
        let ports = self
            .whole
            .one(self.whole.all("hierarchical_instance"), &sought)?;
        ports.tail("named_port_connection", ")", &sought)
    }
}

/// A candidate for an anchor.
pub trait Located {
    fn start(&self) -> usize;
}

impl Located for Syntax<'_> {
    fn start(&self) -> usize {
        self.span().start
    }
}

impl Located for Assignment<'_> {
    fn start(&self) -> usize {
        self.target.start()
    }
}

impl Located for Instance<'_> {
    fn start(&self) -> usize {
        self.whole.start()
    }
}

impl<T> Located for (T, Syntax<'_>) {
    fn start(&self) -> usize {
        self.1.start()
    }
}
