//! Finds the functions whose result is a struct in one object file, and a number in another.
//!
//! IR for most targets returns a small struct as a number, and nothing in it tells the two apart.
//! So each object marks its functions that return one in memory, and the linker compares.

use rustc_hash::FxHashSet;

use super::ir::Linkage;
use super::{Program, demangled};
use crate::host::{Error, Result};

/// Followed by the function's symbol.
const IN_MEMORY: &str = "__misoforge_returns_struct_";
/// Marks an object that was made from IR.
const FROM_IR: &str = "__misoforge_from_ir";
/// Every target returns a larger struct in memory.
const MOST_BYTES: u64 = 16;

impl Program {
    pub(super) fn mark_struct_results(&mut self, has_ir: bool) {
        let api = self.api;
        // SAFETY: the module is live.
        unsafe {
            let (emitter, layout) = (self.emitter(), (api.GetModuleDataLayout)(self.module));
            let returns_one = |&function: &_| {
                let result = (api.GetEnumAttributeAtIndex)(function, 1, api.attribute_kind("sret"));
                api.linkage(function) != Linkage::Local
                    && !result.is_null()
                    && (api.ABISizeOfType)(layout, (api.GetTypeAttributeValue)(result))
                        <= MOST_BYTES
            };
            let functions = api.functions(self.module).into_iter().filter(returns_one);
            let marks = functions.map(|it| format!("{IN_MEMORY}{}", api.name(it)));
            for mark in marks.chain(has_ir.then(|| FROM_IR.into())) {
                emitter.weak_global(&mark, emitter.constant(0, 8));
            }
        }
    }
}

/// `symbols` are those that the files share, each after the name of its file.
pub(crate) fn refuse_unlike_results(symbols: &[(&str, &str)]) -> Result<()> {
    let all: FxHashSet<_> = symbols.iter().copied().collect();
    let from_ir = Vec::from_iter(symbols.iter().filter(|it| it.1 == FROM_IR).map(|it| it.0));
    let clashes = symbols.iter().filter_map(|&(file, mark)| {
        let function = mark.strip_prefix(IN_MEMORY)?;
        let differs =
            |&&other: &&&str| all.contains(&(other, function)) && !all.contains(&(other, mark));
        Some((demangled(function), file, from_ir.iter().find(differs)?))
    });
    clashes.min().map_or(Ok(()), |(function, file, other)| {
        Err(Error::new(format!(
            "`{function}` returns a struct in {file}, and a number in the IR of {other}"
        ))
        .help("pass the C files instead of IR, or make the IR with `cc -S -emit-llvm`"))
    })
}
