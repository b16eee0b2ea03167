//! Checks hand-written SystemVerilog for code that simulation and synthesis treat differently.
//!
//! A difference that shows in the text is refused. One that depends on values, such as an index
//! beyond an array, is rewritten to give an explicit `'x`. A proof, and Verilator, then take that
//! for any value.

mod constructs;
mod fault;
mod hidden;
mod names;
mod preprocess;
mod processes;

mod undefined;

use std::path::Path;

use itertools::{Itertools, chain};

use super::walk::{Walk, parse};
use crate::host::{Error, Problems, Result, Source};
use fault::Fault;
use names::Code;
use preprocess::{Expanded, expand};

/// The macros that each tool defines by itself.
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
pub(crate) struct Checked {
    source: Source,
    /// Why the check could not read all of the file.
    incomplete: Option<Error>,
}

impl Checked {
    pub fn new(path: &Path, text: &[u8]) -> Result<Self> {
        let source = Source::new(path.display().to_string(), String::from_utf8_lossy(text));
        let built = expand(&source, SYNTHESIS)?;
        let tree = parse(&built.text);
        if let Some(node) = tree.root_node().syntax_error() {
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
        let faults = chain!(constructs::faults(&code), processes::faults(&code));
        let line_and_cause =
            |fault: &Fault| (built.line_at(fault.at, &source), fault.cause.clone());
        for fault in faults.unique_by(line_and_cause) {
            problems.push(fault.into_error(&source, &built));
        }
        problems.into_result()?;
        let others = TOOLS.iter().map(|defined| expand(&source, defined));
        let others = others.collect::<Result<Vec<_>>>()?;
        let differing = others.iter().filter(|it| it.text != built.text);
        for other in differing.unique_by(|it| &it.text) {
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

    /// The texts to prove: two if the file has a `unique case`, and otherwise one. Where two of its
    /// items match, a simulator takes the first, while synthesis may build anything.
    pub fn for_proof(&self) -> Result<Vec<String>> {
        if let Some(error) = &self.incomplete {
            return Err(error.clone());
        }
        let trusting = undefined::with_explicit_x(&expand(&self.source, SYNTHESIS)?.text);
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

    /// The text to give to Verilator; `None` means the file as it is.
    pub fn for_verilator(&self) -> Result<Option<String>> {
        let Expanded { text, foreign, .. } = expand(&self.source, VERILATOR)?;
        let rewritten = undefined::with_explicit_x(&text);
        let is_whole = self.incomplete.is_none() && foreign.is_none();
        Ok((is_whole && rewritten != text).then_some(rewritten))
    }
}
