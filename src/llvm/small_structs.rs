//! Finds the small structs that one object file passes in memory, and another in registers.
//!
//! IR for most targets gives such a struct the type of a number, or leaves it out if it is empty.
//! So each object marks its functions that pass one in memory, and the linker compares the marks.

use rustc_hash::FxHashSet;

use super::api::{AttributeRef, ValueKind, ValueRef, opcode};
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
            let layout = (api.GetModuleDataLayout)(self.module);
            let kinds = ["sret", "byval"].map(|name| api.attribute_kind(name));
            let has_one = |count: u32, attribute: &dyn Fn(u32, u32) -> AttributeRef| {
                let all = (1..=count).flat_map(|at| kinds.map(|kind| attribute(at, kind)));
                let mut types = all
                    .filter(|it| !it.is_null())
                    .map(|it| (api.GetTypeAttributeValue)(it));
                types.any(|ty| (api.ABISizeOfType)(layout, ty) <= MOST_BYTES)
            };
            let is_call = |inst| api.opcode(inst) == Some(opcode::CALL);
            let (mut marks, mut has_pointers) = (Vec::new(), false);
            let mut note_pointer = |has_one: bool, marks: &mut Vec<String>| {
                has_pointers = true;
                marks.extend(has_one.then(|| format!("{IN_MEMORY}{POINTER}")));
            };
            for function in api.functions(self.module) {
                let count = (api.CountParamTypes)((api.GlobalGetValueType)(function));
                let own = has_one(count, &|at, kind| {
                    (api.GetEnumAttributeAtIndex)(function, at, kind)
                });
                if own && api.linkage(function) != Linkage::Local {
                    marks.push(format!("{IN_MEMORY}{}", api.name(function)));
                }
                let calls_it =
                    |user: ValueRef| is_call(user) && (api.GetCalledValue)(user) == function;
                if !api.users(function).into_iter().all(calls_it) {
                    note_pointer(own, &mut marks);
                }
                for call in api
                    .instructions(function)
                    .into_iter()
                    .filter(|&it| is_call(it))
                {
                    let callee = api.kind((api.GetCalledValue)(call));
                    if !matches!(callee, ValueKind::Function | ValueKind::Assembly) {
                        let count = (api.GetNumArgOperands)(call);
                        let attribute = |at, kind| (api.GetCallSiteEnumAttribute)(call, at, kind);
                        note_pointer(has_one(count, &attribute), &mut marks);
                    }
                }
            }
            if self.is_foreign {
                marks.push(FOREIGN.into());
                marks.extend(has_pointers.then(|| POINTER.into()));
            }
            let emitter = self.emitter();
            for mark in marks {
                emitter.weak_global(&mark, emitter.constant(0, 8));
            }
        }
    }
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
