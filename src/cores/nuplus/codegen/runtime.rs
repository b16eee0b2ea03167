//! The functions of the library that the code generator calls of its own accord.

use rustc_hash::FxHashMap;

use crate::dfg::Op;
use crate::llvm::ir::{self, Function, Module, Symbol};

/// The dividers for 32 and for 64 bits.
pub(crate) const DIVIDERS: [[&str; 4]; 2] = [
    ["__udivsi3", "__divsi3", "__umodsi3", "__modsi3"],
    ["__udivdi3", "__divdi3", "__umoddi3", "__moddi3"],
];
#[rustfmt::skip]
const OTHERS: [&str; 11] = [
    "memcpy", "memmove", "memset", "fmodf", "fminf", "fmaxf", "__powisf2",
    "__floatundisf", "__floatdisf", "__fixunssfdi", "__fixsfdi",
];

/// The names that must be linked in any case. The function for a floating-point intrinsic is
/// linked if the intrinsic is used.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    DIVIDERS.into_iter().flatten().chain(OTHERS)
}

/// Finds functions by name.
#[derive(Clone)]
pub(crate) struct Runtime(FxHashMap<String, usize>);

impl Runtime {
    pub fn new(module: &Module) -> Runtime {
        let names = module.functions.iter().map(|each| each.name.clone());
        Runtime(names.zip(0..).collect())
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.0.get(name).copied().map(Symbol::Function)
    }

    /// All that the code generator may add a call to.
    pub fn callees(&self, module: &Module) -> Vec<Symbol> {
        let insts = module.functions.iter().flat_map(Function::body);
        let for_floats = insts.filter_map(|(_, inst)| match &inst.op {
            ir::Op::Intrinsic(name) => self.find(&format!("{name}f")),
            _ => None,
        });
        names()
            .filter_map(|name| self.find(name))
            .chain(for_floats)
            .collect()
    }

    /// One of [`names`].
    pub fn function(&self, name: &str) -> Symbol {
        self.find(name).expect("it was linked")
    }

    pub fn divider(&self, op: Op, bits: u32) -> Symbol {
        let position =
            usize::from(op.is_signed()) + 2 * usize::from(matches!(op, Op::URem | Op::SRem));
        self.function(DIVIDERS[usize::from(bits > 32)][position])
    }
}
