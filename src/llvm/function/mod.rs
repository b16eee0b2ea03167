//! C functions as instructions: from a config's source to a graph, and from a program's calls to
//! uses of the instruction.
//!
//! The IR is taken as clang's front end leaves it. So names and lines survive, undefined behaviour
//! is not exploited, and the graph does not depend on the optimiser of one LLVM version.

mod arithmetic;
mod bounds;
mod compiler;
mod debug;
mod fault;
mod hiding;
mod logic;
mod machine;
mod memory;
mod names;
mod objects;
mod operate;
mod paths;
mod receipts;
mod start;
mod substitute;
mod uses;
mod value;
mod variables;
mod verify;

pub(crate) use compiler::Compiler;
pub(crate) use hiding::hidden_by;
pub(crate) use receipts::{is_demand, refuse_unchecked, unchecked};
pub use start::StateStart;
pub(crate) use start::{KEEPS_STATE, SignatureCheck};
pub use substitute::Substitute;
pub(crate) use substitute::refuse_shared_state;
pub(super) use verify::{Verified, verify};

use self::machine::Code;
use super::api::{ValueRef, linkage, list};
use super::ir::Op;
use super::{Program, read};

/// After the user's flags. With lifetime markers, all ways out of a block would share their code.
pub(super) const PLAIN_IR: [&str; 5] = [
    "-O2",
    "-gline-tables-only",
    "-w",
    "-Xclang",
    "-disable-lifetime-markers",
];

impl Program {
    fn code(&self) -> Code {
        // SAFETY: the module is live and verified, and `origins` point into it.
        unsafe {
            let (module, origins) = read::read_with(self, true);
            let mut locals = rustc_hash::FxHashMap::default();
            for (index, function) in module.functions.iter().enumerate() {
                let own = function
                    .body()
                    .filter(|(_, inst)| matches!(inst.op, Op::Alloca { .. }));
                locals.extend(
                    own.map(|(id, _)| ((index, id), self.api.name(origins[index].insts[id]))),
                );
            }
            // Not the linkages of C++'s `inline` and templates, whose copies must all be the same.
            let weak = [
                linkage::WEAK,
                linkage::LINK_ONCE,
                linkage::EXTERNAL_WEAK,
                linkage::COMMON,
            ];
            let symbols = self
                .symbols()
                .filter(|&it| weak.contains(&(self.api.GetLinkage)(it)));
            let replaceable = symbols.map(|it| self.api.name(it)).collect();
            Code {
                module,
                locals,
                replaceable,
            }
        }
    }

    unsafe fn symbols(&self) -> impl Iterator<Item = ValueRef> {
        let (api, module) = (self.api, self.module);
        let aliases = list((api.GetFirstGlobalAlias)(module), api.GetNextGlobalAlias);
        [api.functions(module), api.globals(module), aliases]
            .into_iter()
            .flatten()
    }
}
