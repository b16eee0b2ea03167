//! Checks SystemVerilog that a person wrote for all that simulation and synthesis can read apart.
//!
//! What the text alone shows is refused. What depends on values, such as an index beyond an array, is
//! rewritten to give `'x` outright, which a proof and a two-state simulator then take for any value.

mod constructs;
mod hidden;
mod names;
mod preprocess;
mod processes;
mod syntax;
mod undefined;

use std::path::Path;

use itertools::Itertools;
use tree_sitter::Node;

use crate::host::{Error, Problems, Result, Source};
use names::Code;
use preprocess::{Expanded, expand};
use syntax::{Syntax, parse};

/// What tools define, each list for one tool.
const TOOLS: [&[&str]; 9] = [
    &[],
    &["SYNTHESIS", "YOSYS"],
    &["VERILATOR", "verilator"],
    &["SIMULATION"],
    &["XILINX_SIMULATOR"],
    &["MODEL_TECH", "QUESTA"],
    &["VCS"],
    &["INCA", "XCELIUM"],
    &["__ICARUS__"],
];
const SYNTHESIS: &[&str] = &["SYNTHESIS"];
const VERILATOR: &[&str] = TOOLS[2];

/// A file in which no difference was found.
pub struct Checked {
    source: Source,
    /// Why the check could not read all of the file.
    incomplete: Option<Error>,
}

/// Something to refuse, at an offset in the expanded text.
struct Fault {
    at: usize,
    cause: String,
    help: &'static str,
}

impl Fault {
    fn new(node: Node, cause: impl Into<String>, help: &'static str) -> Self {
        Self {
            at: node.start_byte(),
            cause: cause.into(),
            help,
        }
    }

    fn into_error(self, source: &Source, expanded: &Expanded) -> Error {
        Error::new(self.cause)
            .at(source, expanded.line_at(self.at, source))
            .help(self.help)
    }
}

impl Checked {
    pub fn new(path: &Path, text: &[u8]) -> Result<Self> {
        let source = Source::new(path.display().to_string(), String::from_utf8_lossy(text));
        let built = expand(&source, SYNTHESIS)?;
        let tree = parse(&built.text);
        let unreadable = tree
            .root_node()
            .descendants()
            .find(|it| it.is_error() || it.is_missing());
        if let Some(node) = unreadable {
            let cause = "a syntax error, or syntax that misoforge cannot check";
            let help = "put what is only for simulation under `ifndef SYNTHESIS";
            let error = Fault::new(node, cause, help).into_error(&source, &built);
            return Ok(Self {
                incomplete: built.foreign.or(Some(error)),
                source,
            });
        }
        let code = Code::new(&tree, &built.text);
        let mut problems = Problems::default();
        let faults = constructs::faults(&code)
            .into_iter()
            .chain(processes::faults(&code));
        for fault in
            faults.unique_by(|fault| (built.line_at(fault.at, &source), fault.cause.clone()))
        {
            problems.push(fault.into_error(&source, &built));
        }
        problems.into_result()?;
        let others = TOOLS.iter().map(|defined| expand(&source, defined));
        let others = others.collect::<Result<Vec<_>>>()?;
        for other in others
            .iter()
            .filter(|it| it.text != built.text)
            .unique_by(|it| &it.text)
        {
            hidden::compare(&source, (&built, &code), other)?;
        }
        Ok(Self {
            incomplete: built.foreign.clone(),
            source,
        })
    }

    /// Why the check could not read all of the file, if so.
    pub fn incomplete(&self) -> Option<&Error> {
        self.incomplete.as_ref()
    }

    /// The texts to prove. Where two items of a `unique case` match, a simulator takes the first and
    /// synthesis need not, so a file with one has two.
    pub fn for_proof(&self) -> Result<Vec<String>> {
        if let Some(error) = &self.incomplete {
            return Err(error.clone());
        }
        let trusting = undefined::made_plain(&expand(&self.source, SYNTHESIS)?.text);
        let mut plain = trusting.clone();
        let tree = parse(&trusting);
        let keywords = tree.root_node().all(&["unique", "unique0"]).collect_vec();
        for keyword in keywords.into_iter().rev() {
            let in_order = if keyword.is(&["unique"]) {
                "priority"
            } else {
                ""
            };
            plain.replace_range(keyword.byte_range(), in_order);
        }
        Ok([plain, trusting].into_iter().dedup().collect())
    }

    /// The text for Verilator, where that needs another than the file's own.
    pub fn for_verilator(&self) -> Result<Option<String>> {
        let Expanded { text, foreign, .. } = expand(&self.source, VERILATOR)?;
        let rewritten = undefined::made_plain(&text);
        let is_whole = self.incomplete.is_none() && foreign.is_none();
        Ok((is_whole && rewritten != text).then_some(rewritten))
    }
}
