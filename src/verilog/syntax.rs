//! Questions about a parsed file, and the errors for a place that is missing or ambiguous.

use std::ops::Range;

use regex::regex;
use tree_sitter::{Node, Tree};

use super::walk::{Walk, parse};
use super::{Preprocessor, Spot, Word};
use crate::host::{Error, FileSet, Result, Source};

pub struct Parsed<'a> {
    pub path: String,
    /// The macros in force at the end of the file.
    pub(crate) preprocessor: Preprocessor<'a>,
    stock: &'a [u8],
    code: Source,
    tree: Tree,
}

impl<'a> Parsed<'a> {
    /// `shown` is the file's name in errors.
    pub fn new(files: &'a FileSet, path: &str, shown: &str) -> Self {
        let mut preprocessor = Preprocessor::new(files);
        let code = preprocessor.active_code(path);
        // The grammar has no rule for a macro as the size of a literal or of a replication.
        let sizes = regex!(r"(?-u)(`\w+)\s*['{]").captures_iter(&code);
        let mut parsable = code.clone();
        for size in sizes.filter_map(|found| found.get(1)) {
            parsable.replace_range(size.range(), &format!("{:>1$}", 1, size.len()));
        }
        Self {
            path: path.to_owned(),
            preprocessor,
            stock: &files[path],
            code: Source::new(shown, code),
            tree: parse(&parsable),
        }
    }

    pub(crate) fn root(&self) -> Syntax<'_> {
        Syntax {
            file: self,
            node: self.tree.root_node(),
        }
    }

    pub fn code(&self) -> &str {
        self.code.text()
    }

    pub fn module(&self, name: &str) -> Result<Syntax<'_>> {
        let modules = self.root().all("module_declaration");
        let named = modules.filter(|module| module.name() == Some(name));
        self.root().one(named, &format!("module `{name}`"))
    }

    /// The `typedef` of a name.
    pub(crate) fn typedef(&self, name: &str) -> Result<Syntax<'_>> {
        let typedefs = self.root().all("type_declaration");
        let named = typedefs.filter(|typedef| identifiers(typedef.text()).last() == Some(name));
        self.root().one(named, &format!("the typedef `{name}`"))
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.code, span)
    }
}

/// The identifiers, keywords and macro names in a piece of code.
pub(crate) fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    let is_word = |word: &&str| word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(is_word)
}

/// A node of the syntax tree, with its file.
#[derive(Clone, Copy)]
pub struct Syntax<'a> {
    file: &'a Parsed<'a>,
    node: Node<'a>,
}

pub(crate) struct Assignment<'a> {
    pub target: Syntax<'a>,
    pub value: Syntax<'a>,
}

pub(crate) struct Instance<'a> {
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

    /// The first identifier in this node, such as the name of a module.
    pub fn name(self) -> Option<&'a str> {
        self.first("simple_identifier").map(Self::text)
    }

    /// The text between the first pair of square brackets.
    pub fn index(self) -> Option<&'a str> {
        let (_, rest) = self.text().split_once('[')?;
        Some(rest.split_once(']')?.0.trim())
    }

    /// The names of the fields of a struct.
    pub(crate) fn fields(self) -> Vec<String> {
        let name = |field: Self| identifiers(field.text()).next().map(String::from);
        self.all("variable_decl_assignment")
            .filter_map(name)
            .collect()
    }

    /// The text on one line.
    pub(crate) fn compact(self) -> String {
        itertools::join(self.text().split_whitespace(), " ")
    }

    pub(crate) fn mentions(self, name: &str) -> bool {
        identifiers(self.text()).any(|word| word == name)
    }

    /// Whether every `ifdef branch around this node also holds `other`.
    pub(crate) fn comes_with(self, other: Self) -> bool {
        let conditionals = self.file.preprocessor.conditionals.iter();
        conditionals
            .filter_map(|conditional| conditional.branch_at(&self.file.path, self.start()))
            .all(|branch| branch.contains(&other.start()))
    }

    fn at(self, node: Node<'a>) -> Self {
        Self { node, ..self }
    }

    pub(crate) fn children(self) -> Vec<Self> {
        let parts = self.node.parts().into_iter();
        parts.map(|node| self.at(node)).collect()
    }

    pub(crate) fn child(self, kind: &str) -> Option<Self> {
        self.node.part(&[kind]).map(|node| self.at(node))
    }

    fn descendants(self) -> impl Iterator<Item = Self> {
        self.node.descendants().map(move |node| self.at(node))
    }

    pub fn all(self, kind: &'a str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |inner| inner.kind() == kind)
    }

    pub fn first(self, kind: &'a str) -> Option<Self> {
        self.all(kind).next()
    }

    /// Continuous and blocking assignments.
    pub(crate) fn assignments(self) -> impl Iterator<Item = Assignment<'a>> {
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

    /// The assignments to the variable `name`, or to a part of it.
    pub(crate) fn assignments_to(self, name: &str) -> impl Iterator<Item = Assignment<'a>> {
        self.assignments()
            .filter(move |it| identifiers(it.target.text()).next() == Some(name))
    }

    pub(crate) fn instances(self) -> impl Iterator<Item = Instance<'a>> {
        let instance = |whole: Self| {
            Some(Instance {
                whole,
                module: identifiers(whole.text()).next()?,
            })
        };
        self.all("module_instantiation").filter_map(instance)
    }

    /// The one candidate, or an error that names this node's file and what was sought.
    pub(crate) fn one<T: Located>(
        self,
        candidates: impl IntoIterator<Item = T>,
        sought: &str,
    ) -> Result<T> {
        let mut candidates = candidates.into_iter();
        let first = candidates.next().ok_or_else(|| self.missing(sought))?;
        let Some(second) = candidates.next() else {
            return Ok(first);
        };
        let message = format!("{sought} is ambiguous: here is a second one");
        Err(self
            .file
            .error(second.first_byte(), message)
            .also(first.first_byte(), "the first")
            .help("misoforge edits only a place that it can tell from all others"))
    }

    pub(crate) fn missing(self, sought: &str) -> Error {
        let help = match self.node.syntax_error() {
            Some(fault) => format!(
                "the syntax at line {} was not understood",
                self.file.code.line_of(fault.start_byte())
            ),
            None => "docs/patching.md lists what misoforge looks for in a core".to_owned(),
        };
        let message = format!("cannot find {sought}");
        self.file.error(self.first_byte(), message).help(help)
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        self.file.error(self.span(), message)
    }

    /// Before this node, indented like `like`.
    pub(crate) fn before(self, like: Self) -> Spot {
        Spot::before(&self.file.path, self.file.stock, self.start(), like.start())
    }

    pub(crate) fn after(self) -> Spot {
        let Range { start, end } = self.span();
        Spot::after(&self.file.path, self.file.stock, end, start)
    }

    /// Before this node, on its line.
    pub fn prefix(self) -> Spot {
        Spot::inline(&self.file.path, self.span().start)
    }

    /// After the last `item` of this node, just before its child `closer`.
    pub(crate) fn tail(self, item: &'a str, closer: &str, sought: &str) -> Result<Spot> {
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

    /// After the last port of this module.
    pub(crate) fn ports_tail(self) -> Result<Spot> {
        let sought = "the port declarations in the module's header";
        let ports = self.first("list_of_port_declarations");
        let ports = ports.ok_or_else(|| self.missing(sought))?;
        ports.tail("ansi_port_declaration", ")", sought)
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

    /// The value that this instance gives to a parameter. `sought` describes it in errors.
    pub fn parameter(&self, name: &str, sought: &str) -> Result<Syntax<'a>> {
        let all = self.named("named_parameter_assignment");
        Ok(self.whole.one(all.filter(|it| it.0 == name), sought)?.1)
    }

    /// The one port that has any of these spellings, and its signal.
    pub fn port(&self, spellings: &[&str], sought: &str) -> Result<(&'a str, Syntax<'a>)> {
        let ports = self.ports().filter(|(port, _)| spellings.contains(port));
        self.whole.one(ports, sought)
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

/// Something at an offset in a file, so that an error can point at it.
pub(crate) trait Located {
    fn start(&self) -> usize;

    fn first_byte(&self) -> Range<usize> {
        self.start()..self.start() + 1
    }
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
