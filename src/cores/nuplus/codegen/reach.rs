//! Finds what a program needs, so that unused code may hold anything.

use indexmap::IndexSet;

use super::runtime::Runtime;
use crate::llvm::ir::{Init, Module, Op, Symbol};

/// The functions and globals that `roots` reach, starting with those. Nothing is searched that
/// `is_end` holds for.
pub(crate) fn reach(
    module: &Module,
    runtime: &Runtime,
    roots: &[Symbol],
    is_end: impl Fn(Symbol) -> bool,
) -> IndexSet<Symbol> {
    let mut found: IndexSet<Symbol> = roots.iter().copied().collect();
    let mut searched = 0;
    while let Some(&symbol) = found.get_index(searched) {
        searched += 1;
        if !is_end(symbol) {
            found.extend(needs(module, runtime, symbol));
        }
    }
    found
}

/// What `symbol` refers to, and the dividers that instruction selection may call from it.
pub(super) fn needs(module: &Module, runtime: &Runtime, symbol: Symbol) -> Vec<Symbol> {
    let mut needs: Vec<_> = references(module, symbol)
        .into_iter()
        .map(|(used, _)| used)
        .collect();
    if let Symbol::Function(index) = symbol {
        let function = &module.functions[index];
        let divisions = function
            .body()
            .filter(|(_, inst)| function.is_long_division(inst));
        needs.extend(
            divisions.filter_map(|(_, inst)| Some(runtime.divider(inst.op.operator()?, 32))),
        );
    }
    needs
}

/// Each symbol that `symbol` refers to, and whether by a direct call.
pub(crate) fn references(module: &Module, symbol: Symbol) -> Vec<(Symbol, bool)> {
    let function = match symbol {
        Symbol::Function(index) => &module.functions[index],
        Symbol::Global(index) => {
            let Init::Data { relocations, .. } = &module.globals[index].init else {
                return Vec::new();
            };
            return relocations
                .iter()
                .map(|pointer| (pointer.symbol, false))
                .collect();
        }
    };
    let mut found = Vec::new();
    for constant in &function.constants {
        let symbols = constant.elements.iter().filter_map(|value| value.symbol());
        found.extend(symbols.map(|symbol| (symbol, false)));
    }
    for (_, inst) in function.body() {
        for (position, value) in inst.operands.iter().enumerate() {
            let is_callee = inst.op == Op::Call && position == 0;
            found.extend(value.symbol().map(|symbol| (symbol, is_callee)));
        }
    }
    found
}
