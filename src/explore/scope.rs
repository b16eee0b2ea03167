//! The part of a program to explore. A function counts wherever it was inlined.

use itertools::Itertools;

use super::dataflow::{Dataflow, NodeIndex};
use crate::host::{Error, Result};
use crate::llvm::ir::{Function, InstId, Module};

pub struct Scope<'a> {
    pub module: &'a Module,
    /// Empty for the whole program.
    names: &'a [String],
    /// For each instruction of each function, an index into [`Module::frames`].
    frames: Vec<Vec<usize>>,
}

impl<'a> Scope<'a> {
    pub fn new(module: &'a Module, names: &'a [String]) -> Result<Self> {
        let defined = module
            .functions
            .iter()
            .filter(|function| !function.is_declaration());
        let known = defined
            .map(|function| &function.name)
            .chain(module.frames.iter().flatten());
        if let Some(unknown) = names.iter().find(|name| !known.clone().contains(name)) {
            let nearest = known
                .unique()
                .sorted_by_key(|name| strsim::levenshtein(name, unknown))
                .take(8)
                .join(", ");
            let help = if nearest.is_empty() {
                "it defines no function".into()
            } else {
                format!("it defines {nearest}")
            };
            return Err(Error::new(format!("the program has no function `{unknown}`")).help(help));
        }
        Ok(Scope {
            module,
            names,
            frames: module.functions.iter().map(frames).collect(),
        })
    }

    /// The functions that hold anything to explore, with their indices.
    pub fn functions(&self) -> impl Iterator<Item = (usize, &'a Function)> {
        self.module
            .functions
            .iter()
            .enumerate()
            .filter(|(index, function)| function.body().any(|(id, _)| self.contains(*index, id)))
    }

    pub fn contains(&self, function: usize, id: InstId) -> bool {
        let inlined = &self.module.frames[self.frames[function][id]];
        self.names.is_empty()
            || self
                .names
                .iter()
                .any(|name| *name == self.module.functions[function].name || inlined.contains(name))
    }

    /// The function in which an instruction was written.
    pub fn source_function(&self, function: usize, id: InstId) -> &'a str {
        self.module.frames[self.frames[function][id]]
            .first()
            .unwrap_or(&self.module.functions[function].name)
    }

    /// The innermost function in which `root` and all of `others` were written or inlined.
    pub fn function_around(
        &self,
        function: usize,
        root: InstId,
        others: impl Iterator<Item = InstId> + Clone,
    ) -> &'a str {
        let frames = |id: InstId| &self.module.frames[self.frames[function][id]];
        let holds_all = |name: &&String| others.clone().all(|id| frames(id).contains(name));
        let found = frames(root).iter().find(holds_all);
        found.unwrap_or(&self.module.functions[function].name)
    }

    pub(super) fn roots(
        &self,
        function: usize,
        flow: &Dataflow,
    ) -> impl Iterator<Item = NodeIndex> {
        flow.operators()
            .filter(move |&(_, id)| self.contains(function, id))
            .map(|(index, _)| index)
    }
}

/// An instruction that a pass made up belongs with the next one in its block.
fn frames(function: &Function) -> Vec<usize> {
    let mut frames = vec![0; function.insts.len()];
    for block in &function.blocks {
        let mut known = block
            .insts
            .iter()
            .map(|&id| function.insts[id].frame)
            .filter(|&frame| frame != 0);
        let mut next = known.next_back().unwrap_or(0);
        for &id in block.insts.iter().rev() {
            if function.insts[id].frame != 0 {
                next = function.insts[id].frame;
            }
            frames[id] = next;
        }
    }
    frames
}
