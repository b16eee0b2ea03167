//! Keeps other objects from the variables that instructions have taken over.
//!
//! Such a variable becomes a local symbol, so an object that only declares it fails to link. One
//! that defines it too, as C++'s `inline` and `-fcommon` allow, would use its own copy. So a mark
//! stays behind, which misoforge's linker reads. For GNU ld the object also declares the name
//! as thread-local, since it refuses to join that with an ordinary variable.

use std::collections::BTreeSet;

use crate::llvm::Program;
use crate::llvm::api::linkage;
use crate::llvm::ir::Linkage;

const MARK: &str = "__misoforge_hides_";

/// If `symbol` is a mark, the symbol of its variable.
pub(crate) fn hidden_by(symbol: &str) -> Option<&str> {
    symbol.strip_prefix(MARK)
}

impl Program {
    /// Makes these symbols local, and marks those that are variables.
    pub(in crate::llvm) fn hide(&mut self, names: &BTreeSet<String>) {
        let api = self.api;
        // SAFETY: the module is live, and the symbols are listed before one is added.
        unsafe {
            let emitter = self.emitter();
            for symbol in self.symbols().filter(|&it| names.contains(&api.name(it))) {
                if (api.IsDeclaration)(symbol) == 0 {
                    (api.SetLinkage)(symbol, linkage::INTERNAL);
                    // Otherwise the linker could drop it for another object's.
                    (api.SetComdat)(symbol, std::ptr::null_mut());
                }
            }
            let variables = api.globals(self.module).into_iter().map(|it| api.name(it));
            for name in variables.filter(|name| names.contains(name)) {
                emitter.weak_global(&format!("{MARK}{name}"), emitter.constant(0, 8));
            }
        }
    }

    /// Declares each hidden variable's name as thread-local, for a stock code generator.
    pub(crate) fn reserve_hidden_names(&mut self) {
        let api = self.api;
        // SAFETY: the module is live, and LLVM copies the texts.
        unsafe {
            let globals = api.globals(self.module);
            let names: Vec<_> = globals.iter().map(|&it| api.name(it)).collect();
            for name in names.iter().filter_map(|it| hidden_by(it)) {
                let is_it = |&it: &_| api.name(it) == name && api.linkage(it) == Linkage::Local;
                if let Some(variable) = globals.iter().copied().find(is_it) {
                    let other = format!("{name}.hidden");
                    (api.SetValueName2)(variable, other.as_ptr().cast(), other.len());
                }
                let text = format!(".weak \"{name}\"\n.type \"{name}\", @tls_object");
                (api.AppendModuleInlineAsm)(self.module, text.as_ptr().cast(), text.len());
            }
        }
    }
}
