//! Refuses the values that would cross into another object file, and that the nu+ compiler passes
//! in another way. It widens or splits a vector of an odd length, and keeps every struct in memory.

use rustc_hash::FxHashSet;

use super::Refusal;
use crate::host::Result;
use crate::llvm::FOREIGN_IR_HELP;
use crate::llvm::calls::address_taken;
use crate::llvm::ir::{Inst, Module, Op, Symbol, Type, Value, Varargs};

/// Only IR that was made for another target has these.
fn in_registers() -> (String, &'static str) {
    ("a struct in registers".into(), FOREIGN_IR_HELP)
}

pub(super) struct Boundary {
    /// What another object may call, by name or through a pointer.
    exposed: FxHashSet<Symbol>,
    lanes: u32,
}

impl Boundary {
    /// `offered` is what other objects can name.
    pub fn new(module: &Module, offered: &[Symbol], lanes: u32) -> Boundary {
        Boundary {
            exposed: address_taken(module)
                .chain(offered.iter().copied())
                .collect(),
            lanes,
        }
    }

    /// Checks the function `index`, before it is legalised.
    pub fn check(&self, module: &Module, index: usize) -> Result<()> {
        let function = &module.functions[index];
        let is_exposed = self.exposed.contains(&Symbol::Function(index));
        let refuse_unnamed = |inst: &Inst| {
            let construct = "IR for riscv32 passes unnamed arguments of 64 bits in another way than an object file";
            let error = Refusal::at(inst, construct.into()).within(module, function);
            Err(error.help(FOREIGN_IR_HELP))
        };
        let pads = module.varargs == Varargs::AlignedWords;
        if pads && is_exposed && function.variadic {
            return refuse_unnamed(&function.insts[function.terminator(0)]);
        }
        if function.is_library {
            return Ok(());
        }
        let refuse = |inst: &Inst, types: &[Type], has_small_struct: bool| {
            let by_type = types.iter().find_map(|&ty| self.mismatch(ty));
            let Some((construct, help)) = by_type.or(has_small_struct.then(in_registers)) else {
                return Ok(());
            };
            let construct = format!("{construct} cannot pass between object files");
            Err(Refusal::at(inst, construct)
                .within(module, function)
                .help(help))
        };
        let stays_inside = |callee: Value| callee.symbol().is_some_and(|it| module.defines(it));
        for (id, inst) in function.body() {
            match &inst.op {
                Op::Call if !stays_inside(inst.operands[0]) => {
                    let arguments = inst.operands[1..].iter();
                    let types = arguments.map(|&value| module.type_of(function, value));
                    let site = &function.calls[&id];
                    let mut unnamed = types.clone().skip(site.named.unwrap_or(usize::MAX));
                    if pads && unnamed.any(|ty| ty == Type::Int(64)) {
                        return refuse_unnamed(inst);
                    }
                    refuse(
                        inst,
                        &Vec::from_iter(types.chain([inst.ty])),
                        site.passes_small_struct,
                    )?
                }
                Op::Intrinsic(name) if name == "va_arg" && is_exposed => {
                    refuse(inst, &[inst.ty], false)?
                }
                _ => {}
            }
        }
        let own = function.body().map(|(_, inst)| inst);
        // Its first line, and not one that was inlined into it.
        let first = own.min_by_key(|it| (it.line == 0, module.frames[it.frame].len(), it.line));
        match first.filter(|_| is_exposed) {
            Some(inst) => refuse(
                inst,
                &[&function.params[..], &[function.result]].concat(),
                function.takes_small_struct,
            ),
            None => Ok(()),
        }
    }

    /// What cannot pass, and the help for it.
    fn mismatch(&self, ty: Type) -> Option<(String, &'static str)> {
        match ty {
            Type::Vector { lanes, bits } if lanes != self.lanes || bits > 32 => Some((
                format!("a vector with {lanes} lanes of {bits} bits"),
                "the nu+ compiler passes it in another way; \
                pass its address, or make the function `static` and call it directly",
            )),
            Type::Aggregate(_) => Some(in_registers()),
            _ => None,
        }
    }
}
