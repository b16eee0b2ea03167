//! Finds the small structs that one object file passes in memory, and another in registers.
//!
//! IR for most targets gives such a struct the type of a number, or leaves it out if it is empty.
//! So each object marks its functions that pass one in memory, and the linker compares the marks.

use rustc_hash::FxHashSet;

use super::api::{Api, ValueKind, ValueRef, opcode};
use super::ir::Linkage;
use super::{Program, demangled};
use crate::host::{Error, Result};

/// Followed by the function's symbol.
const IN_MEMORY: &str = "__misoforge_small_struct_";
/// Marks an object that was made from IR for another target.
const FOREIGN: &str = "__misoforge_foreign";
/// Stands for all the functions that are called through a pointer.
const POINTER: &str = "__misoforge_pointer";
/// A larger struct is in memory on RISC-V too.
const MOST_BYTES: u64 = 8;

impl Program {
    pub(super) fn mark_small_structs(&mut self) {
        let api = self.api;
        // SAFETY: the module is live.
        unsafe {
            let functions = api.functions(self.module);
            let is_marked =
                |&&it: &&_| api.linkage(it) != Linkage::Local && self.has_small_struct(it);
            let marked = functions.iter().filter(is_marked);
            let mut marks =
                Vec::from_iter(marked.map(|&it| format!("{IN_MEMORY}{}", api.name(it))));
            let indirect = indirect_ends(api, &functions);
            if indirect.iter().any(|&it| self.has_small_struct(it)) {
                marks.push(format!("{IN_MEMORY}{POINTER}"));
            }
            if self.is_foreign {
                marks.push(FOREIGN.into());
                marks.extend((!indirect.is_empty()).then(|| POINTER.into()));
            }
            let emitter = self.emitter();
            for mark in marks {
                emitter.weak_global(&mark, emitter.constant(0, 8));
            }
        }
    }

    /// Whether a function or a call has a small struct in memory, as its result or an argument.
    unsafe fn has_small_struct(&self, end: ValueRef) -> bool {
        let api = self.api;
        let (count, attribute) = match api.kind(end) {
            ValueKind::Function => (
                (api.CountParamTypes)((api.GlobalGetValueType)(end)),
                api.GetEnumAttributeAtIndex,
            ),
            _ => ((api.GetNumArgOperands)(end), api.GetCallSiteEnumAttribute),
        };
        let layout = (api.GetModuleDataLayout)(self.module);
        let kinds = ["sret", "byval"].map(|name| api.attribute_kind(name));
        let all = (1..=count).flat_map(|at| kinds.map(|kind| attribute(end, at, kind)));
        let size = |it| (api.ABISizeOfType)(layout, (api.GetTypeAttributeValue)(it));
        all.filter(|it| !it.is_null())
            .any(|it| size(it) <= MOST_BYTES)
    }
}

/// The functions whose address is taken, and the calls through a pointer.
unsafe fn indirect_ends(api: &Api, functions: &[ValueRef]) -> Vec<ValueRef> {
    let callee = |it| (api.opcode(it) == Some(opcode::CALL)).then(|| (api.GetCalledValue)(it));
    let is_taken = |&function: &_| {
        api.users(function)
            .into_iter()
            .any(|it| callee(it) != Some(function))
    };
    let is_pointer = |it| !matches!(api.kind(it), ValueKind::Function | ValueKind::Assembly);
    let insts = functions.iter().flat_map(|&it| api.instructions(it));
    let calls = insts.filter(|&it| callee(it).is_some_and(is_pointer));
    functions
        .iter()
        .copied()
        .filter(is_taken)
        .chain(calls)
        .collect()
}

/// `symbols` are those that the files share, each after the name of its file.
pub(crate) fn refuse_unlike_structs(symbols: &[(&str, &str)]) -> Result<()> {
    let all: FxHashSet<_> = symbols.iter().copied().collect();
    let foreign = Vec::from_iter(symbols.iter().filter(|it| it.1 == FOREIGN).map(|it| it.0));
    let own = symbols.iter().filter(|it| !foreign.contains(&it.0));
    let mut clashes = own.filter_map(|&(file, mark)| {
        let function = mark.strip_prefix(IN_MEMORY)?;
        // C++ keeps a class with a destructor in memory on every target, so both files may have the mark.
        let differs = |other: &str| {
            all.contains(&(other, function))
                && (function == POINTER || !all.contains(&(other, mark)))
        };
        Some((function, file, foreign.iter().find(|it| differs(it))?))
    });
    let Some((function, file, other)) = clashes.next() else {
        return Ok(());
    };
    let what = match function {
        POINTER => "a call through a pointer".into(),
        _ => format!("`{}`", demangled(function)),
    };
    Err(Error::new(format!(
        "in {file}, {what} passes a small struct, which the IR of {other} would pass in another way"
    ))
    .help(FOREIGN_IR_HELP))
}

pub(crate) const FOREIGN_IR_HELP: &str =
    "pass the C files instead of IR, or make the IR with `cc -S -emit-llvm`";
