//! Which code refers to which symbols.

use std::collections::BTreeSet;

use super::fault::{Line, line_of};
use crate::llvm::ir::{Function, Init, InstId, Module, Op, Symbol, Value};

pub(super) struct Use {
    pub user: Symbol,
    pub used: Symbol,
    /// In a function.
    inst: Option<InstId>,
}

/// What a function's code, or a global's first value, refers to.
pub(super) fn uses_in(module: &Module, user: Symbol) -> Vec<Use> {
    let found = |inst, used| Use { user, used, inst };
    match user {
        Symbol::Global(index) => match &module.globals[index].init {
            Init::Data { relocations, .. } => relocations
                .iter()
                .map(|it| found(None, it.symbol))
                .collect(),
            _ => Vec::new(),
        },
        Symbol::Function(index) => {
            let function = &module.functions[index];
            let operands = function
                .body()
                .flat_map(|(id, inst)| inst.operands.iter().map(move |value| (Some(id), value)));
            let members = function.constants.iter().flat_map(|it| &it.elements);
            let values = operands.chain(members.map(|value| (None, value)));
            values
                .filter_map(|(id, value)| Some(found(id, value.symbol()?)))
                .collect()
        }
    }
}

/// The uses in `roots` and in all that they lead to, without those in the `closed` symbols.
pub(super) fn uses_from(
    module: &Module,
    mut roots: Vec<Symbol>,
    mut closed: BTreeSet<Symbol>,
) -> Vec<Use> {
    let mut all = Vec::new();
    while let Some(symbol) = roots.pop() {
        if closed.insert(symbol) {
            let own = uses_in(module, symbol);
            roots.extend(own.iter().map(|it| it.used));
            all.extend(own);
        }
    }
    all
}

impl Use {
    pub fn line(&self, module: &Module) -> Option<Line> {
        let (function, id) = self.place(module)?;
        line_of(module, &function.insts[id])
    }

    /// False if it writes, or if the address goes where it could be written through.
    pub fn only_reads(&self, module: &Module) -> bool {
        let is_it = |value: Value| value.symbol() == Some(self.used);
        let place = self.place(module);
        place.is_some_and(|(function, id)| only_reads(function, id, &is_it))
    }

    fn place<'a>(&self, module: &'a Module) -> Option<(&'a Function, InstId)> {
        match self.user {
            Symbol::Function(index) => Some((&module.functions[index], self.inst?)),
            Symbol::Global(_) => None,
        }
    }
}

fn only_reads(function: &Function, id: InstId, is_address: &dyn Fn(Value) -> bool) -> bool {
    let inst = &function.insts[id];
    match &inst.op {
        Op::Load { .. } => true,
        Op::Intrinsic(name) if name == "memcpy" => !is_address(inst.operands[0]),
        Op::PtrAdd => {
            let own = Value::Inst(id);
            let mut users = function.body().filter(|(_, it)| it.operands.contains(&own));
            users.all(|(user, _)| only_reads(function, user, &|value| value == own))
        }
        _ => false,
    }
}
