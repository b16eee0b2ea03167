//! Finds what `main` needs, so that unused code may hold anything.

use indexmap::IndexSet;

use super::INTEGER_CODE_ONLY;
use super::data::EXIT;
use super::runtime::Runtime;
use crate::host::{Error, Result};
use crate::llvm::ir::{Init, Module, Op, Symbol, Type};

/// The functions and globals that `main` reaches, starting with itself. `visit` may rewrite each
/// function before it is searched.
pub(crate) fn reach(
    module: &mut Module,
    runtime: &Runtime,
    mut visit: impl FnMut(&mut Module, usize) -> Result<()>,
) -> Result<Vec<Symbol>> {
    let main = module.main().ok_or_else(|| {
        Error::new("the program has no `main`")
            .help("add an `int main(void)` that calls the code and returns a checksum")
    })?;
    if module.functions[main].result != Type::Int(32) {
        return Err(Error::new("`main` does not return `int`")
            .help("its result shows that both builds computed the same"));
    }
    let mut found = IndexSet::from([Symbol::Function(main)]);
    let mut searched = 0;
    while let Some(&symbol) = found.get_index(searched) {
        searched += 1;
        if let Symbol::Function(index) = symbol
            && !module.functions[index].is_declaration()
        {
            visit(module, index)?;
        }
        for (needed, called) in references(module, symbol)
            .into_iter()
            .chain(dividers(module, runtime, symbol))
        {
            check(module, needed, called).map_err(|(problem, help)| {
                let (user, used) = (name(module, symbol), name(module, needed));
                Error::new(format!("`{user}` uses `{used}`, {problem}")).help(help)
            })?;
            found.insert(needed);
        }
    }
    Ok(found.into_iter().collect())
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

/// The library functions that instruction selection may call from `symbol`.
fn dividers(module: &Module, runtime: &Runtime, symbol: Symbol) -> Vec<(Symbol, bool)> {
    let Symbol::Function(index) = symbol else {
        return Vec::new();
    };
    let function = &module.functions[index];
    function
        .body()
        .filter(|(_, inst)| function.is_long_division(inst))
        .filter_map(|(_, inst)| Some((runtime.divider(inst.op.operator()?, 32), true)))
        .collect()
}

/// The error is the problem and a hint.
fn check(module: &Module, symbol: Symbol, called: bool) -> Result<(), (String, &'static str)> {
    let undefined = || {
        Err((
            "which is not defined".into(),
            "pass the file that defines it; the library has the common functions of string.h, \
             and no input, output or heap",
        ))
    };
    match symbol {
        Symbol::Function(index) => match &module.functions[index] {
            function if function.is_declaration() && function.name != EXIT => undefined(),
            function if function.variadic && !called => Err((
                "a variadic function, through a pointer".into(),
                "call it directly",
            )),
            _ => Ok(()),
        },
        Symbol::Global(index) => match &module.globals[index].init {
            Init::External => undefined(),
            Init::Unsupported(what) => Err((format!("which holds {what}"), INTEGER_CODE_ONLY)),
            Init::Data { .. } => Ok(()),
        },
    }
}

fn name(module: &Module, symbol: Symbol) -> &str {
    match symbol {
        Symbol::Function(index) => &module.functions[index].name,
        Symbol::Global(index) => &module.globals[index].name,
    }
}
