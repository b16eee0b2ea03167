//! The library that every program is linked with.

use rustc_hash::FxHashMap;

use crate::dfg::Op;
use crate::host::{Error, Result};
use crate::llvm::ir::{Module, Symbol};

pub(crate) const SOURCE: &str = include_str!("runtime.c");

/// The dividers for 32 and for 64 bits.
pub(crate) const DIVIDERS: [[&str; 4]; 2] = [
    ["__udivsi3", "__divsi3", "__umodsi3", "__modsi3"],
    ["__udivdi3", "__divdi3", "__umoddi3", "__moddi3"],
];

/// The functions that the code generator calls of its own accord.
#[derive(Clone)]
pub(crate) struct Runtime {
    indices: FxHashMap<&'static str, usize>,
}

impl Runtime {
    pub fn find(module: &Module) -> Result<Runtime> {
        let find = |name: &'static str| {
            let index = module.functions.iter().position(|each| each.name == name);
            index.map(|index| (name, index)).ok_or_else(|| {
                Error::new(format!(
                    "the program was loaded without the library's `{name}`"
                ))
            })
        };
        let names = DIVIDERS
            .into_iter()
            .flatten()
            .chain(["memcpy", "memmove", "memset"]);
        Ok(Runtime {
            indices: names.map(find).collect::<Result<_>>()?,
        })
    }

    pub fn function(&self, name: &str) -> Symbol {
        Symbol::Function(self.indices[name])
    }

    pub fn divider(&self, op: Op, bits: u32) -> Symbol {
        let position =
            usize::from(op.is_signed()) + 2 * usize::from(matches!(op, Op::URem | Op::SRem));
        self.function(DIVIDERS[usize::from(bits > 32)][position])
    }
}
