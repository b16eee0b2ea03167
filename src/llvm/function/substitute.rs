//! Puts an instruction in place of each call of its function, and of the function's body.

use std::collections::BTreeSet;

use super::names::{plain, spelled};
use crate::dfg::Op::LShr;
use crate::dfg::{Graph, State};
use crate::extension::Extension;
use crate::extension::function::Function;
use crate::host::{Error, Result};
use crate::llvm::Program;
use crate::llvm::api::{TypeRef, ValueKind, ValueRef, linkage, list, opcode, type_kind};
use crate::llvm::emitter::{Emitter, UNNAMED};
use crate::llvm::intrinsics::{CALL_PREFIX, INTRINSIC_PREFIX};
use crate::llvm::ir::{Linkage, Module};

const WORD: u32 = 32;
/// Followed by a variable's name, a symbol that says that the variable has become state. Where a
/// file has its own copy the symbol is strong, so that the linker refuses a second such file.
const STATE_MARK: &str = "__misoforge_state_";

/// An instruction that takes the place of a C function.
#[derive(Clone, Debug)]
pub struct Substitute {
    pub(super) name: String,
    pub(super) graph: Graph,
    pub(super) function: Function,
}

impl Substitute {
    pub(crate) fn all(extension: &Extension) -> Vec<Self> {
        let substitute = |instruction: &crate::extension::Instruction| {
            Some(Self {
                function: instruction.replaced_function()?.clone(),
                name: instruction.name.clone(),
                graph: instruction.graph.clone(),
            })
        };
        extension.instructions().filter_map(substitute).collect()
    }

    /// The state that its variables have become in a program whose calls are replaced.
    pub(crate) fn state_in(&self, module: &Module) -> impl Iterator<Item = State> {
        let marks = module
            .globals
            .iter()
            .filter_map(|it| it.name.strip_prefix(STATE_MARK));
        let variables = self.function.variables.iter().filter(move |variable| {
            let first = variable.registers.first();
            first.is_some_and(|first| marks.clone().any(|name| name == first.state.name()))
        });
        variables.flat_map(|it| &it.registers).map(|it| it.state)
    }

    /// The function that stands for it in the IR that `apply` writes.
    pub(super) fn definition(&self) -> String {
        format!("{CALL_PREFIX}{}", self.name)
    }

    /// Whether a program's symbol names this function. A header's function has another symbol in C++ than in C.
    pub(super) fn is(&self, symbol: &str, is_declaration: bool) -> bool {
        let own = &self.function.symbol;
        let is_same = spelled(symbol) == spelled(own);
        match is_declaration {
            true => is_same && !self.function.is_static,
            false => {
                is_same
                    || symbol.starts_with("_Z") != own.starts_with("_Z")
                        && plain(symbol) == plain(own)
            }
        }
    }
}

/// Threads share a `static`, and each has its own state. So they must not meet one that became state.
pub(crate) fn refuse_shared_state<'a>(
    mut symbols: impl Iterator<Item = &'a String>,
    threads: usize,
) -> Result<()> {
    match symbols.find_map(|name| name.strip_prefix(STATE_MARK)) {
        Some(name) if threads > 1 => Err(Error::new(format!(
            "the program's {threads} threads share the variable `{name}`, but as state each would have its own"
        ))
        .help("use --threads 1; or, to give each its own, call the header's `miso_NAME` in place of the function, and leave that out of the program")),
        _ => Ok(()),
    }
}

impl Program {
    /// Must come before the optimiser, which would inline the calls. A program that `is_whole` meets
    /// no other object, and so no other definition.
    pub(in crate::llvm) fn substitute(
        &mut self,
        substitutes: &[&Substitute],
        is_whole: bool,
    ) -> Result<()> {
        let (api, mut checked, mut unchecked) = (self.api, BTreeSet::new(), BTreeSet::new());
        // SAFETY: the module is live. A call is erased only after its function's uses are listed.
        unsafe {
            let emitter = self.emitter();
            for function in api.functions(self.module) {
                let (symbol, is_declaration) =
                    (api.name(function), (api.IsDeclaration)(function) != 0);
                if let Some(own) = substitutes.iter().find(|it| it.is(&symbol, is_declaration)) {
                    let has_replaced = emitter.replace_calls(function, own);
                    if is_declaration {
                        unchecked.extend(has_replaced.then_some(&own.name));
                    } else {
                        emitter.replace_body(function, own);
                        let is_offered = api.linkage(function) != Linkage::Local;
                        checked.extend(is_offered.then_some(&own.name));
                    }
                    emitter.mark_state(own, is_declaration);
                }
            }
        }
        if !is_whole {
            (checked.into_iter()).try_for_each(|name| self.give_receipt(name))?;
            (unchecked.into_iter()).try_for_each(|name| self.demand_receipt(name))?;
        }
        Ok(())
    }

    /// Makes the assembly of each substitute a call to `misoforge.NAME`, as [`Program::replace`]
    /// does for a use, so that any compiler takes the IR.
    pub(crate) fn define_substitutes(&mut self, substitutes: &[Substitute]) {
        let api = self.api;
        // SAFETY: the module is live, and the instructions are listed before one is erased.
        unsafe {
            let emitter = self.emitter();
            let functions = api.functions(self.module).into_iter();
            let insts: Vec<_> = functions.flat_map(|it| api.instructions(it)).collect();
            for call in insts {
                let Some(text) = api.assembly(call) else {
                    continue;
                };
                let is_it =
                    |it: &&Substitute| text.contains(&format!("\"{INTRINSIC_PREFIX}{}\"", it.name));
                let Some(substitute) = substitutes.iter().find(is_it) else {
                    continue;
                };
                let arguments = emitter.arguments(call);
                let callee =
                    emitter.function(&substitute.definition(), emitter.ty(WORD), &arguments);
                (api.PositionBuilderBefore)(emitter.builder, call);
                let result = emitter.call(callee, &arguments);
                if substitute.function.result.is_some() {
                    (api.ReplaceAllUsesWith)(call, result);
                }
                (api.InstructionEraseFromParent)(call);
                if (api.IsDeclaration)(callee) != 0 {
                    emitter.define(callee, &substitute.graph);
                }
            }
        }
    }
}

impl Emitter<'_> {
    /// A call with other types, through an old-style declaration, is left to reach the body.
    /// Gives whether any call was replaced.
    unsafe fn replace_calls(&self, function: ValueRef, substitute: &Substitute) -> bool {
        let (api, mut has_replaced) = (self.api, false);
        let uses = list((api.GetFirstUse)(function), api.GetNextUse);
        let mut calls: Vec<ValueRef> = uses.into_iter().map(|it| (api.GetUser)(it)).collect();
        calls.retain(|&it| {
            api.kind(it) == ValueKind::Instruction
                && (api.GetInstructionOpcode)(it) == opcode::CALL
                && (api.GetCalledValue)(it) == function
        });
        for call in calls {
            let arguments = self.arguments(call);
            let Function {
                parameters, result, ..
            } = &substitute.function;
            let widths = arguments.iter().map(|&it| self.width((api.TypeOf)(it)));
            if widths.eq(parameters.iter().copied().map(Some))
                && self.width((api.TypeOf)(call)) == *result
            {
                (api.PositionBuilderBefore)(self.builder, call);
                if let Some(value) = self.instruction(substitute, &arguments) {
                    (api.ReplaceAllUsesWith)(call, value);
                }
                (api.InstructionEraseFromParent)(call);
                has_replaced = true;
            }
        }
        has_replaced
    }

    /// For calls through a pointer, and from other objects. The old blocks can no longer be reached.
    unsafe fn replace_body(&self, function: ValueRef, substitute: &Substitute) {
        let api = self.api;
        let first = (api.GetFirstBasicBlock)(function);
        let entry = (api.InsertBasicBlockInContext)(self.context, first, UNNAMED);
        (api.PositionBuilderAtEnd)(self.builder, entry);
        (api.SetCurrentDebugLocation2)(self.builder, std::ptr::null_mut());
        let parameters = list((api.GetFirstParam)(function), api.GetNextParam);
        let result = self.instruction(substitute, &parameters);
        // Null makes it `ret void`.
        (api.BuildRet)(self.builder, result.unwrap_or(std::ptr::null_mut()));
    }

    /// The inline assembly that the header's intrinsic is.
    unsafe fn instruction(
        &self,
        substitute: &Substitute,
        arguments: &[ValueRef],
    ) -> Option<ValueRef> {
        let (
            api,
            Substitute {
                name,
                graph,
                function,
            },
        ) = (self.api, substitute);
        let mut words = Vec::new();
        for (&argument, &bits) in arguments.iter().zip(&function.parameters) {
            // Poison in an argument that the function would not have read must not spread.
            let argument = (api.BuildFreeze)(self.builder, argument, UNNAMED);
            words.push(self.resize(argument, WORD, false));
            if bits > WORD {
                let high = self.binary(LShr, argument, self.constant(WORD.into(), bits));
                words.push(self.resize(high, WORD, false));
            }
        }
        words.resize(graph.source_count(false), self.constant(0, WORD));
        let text = format!("{INTRINSIC_PREFIX}{name}");
        let call = self.assembly(
            &text,
            &words,
            None,
            function.result.is_some(),
            graph.has_state(),
        );
        function.result.map(|bits| self.resize(call, bits, false))
    }

    unsafe fn mark_state(&self, substitute: &Substitute, is_declaration: bool) {
        let api = self.api;
        for variable in &substitute.function.variables {
            let Some(register) = variable.registers.first() else {
                continue;
            };
            let name = format!("{STATE_MARK}{}", register.state.name());
            let mark = self.weak_global(&name, self.constant(0, 8));
            if variable.is_static && !is_declaration {
                (api.SetLinkage)(mark, linkage::EXTERNAL);
            }
        }
    }

    pub unsafe fn arguments(&self, call: ValueRef) -> Vec<ValueRef> {
        let mut operands = self.api.operands(call);
        operands.truncate((self.api.GetNumArgOperands)(call) as usize);
        operands
    }

    unsafe fn width(&self, ty: TypeRef) -> Option<u32> {
        ((self.api.GetTypeKind)(ty) == type_kind::INTEGER).then(|| (self.api.GetIntTypeWidth)(ty))
    }
}
