//! Converts a call: of a function, of an intrinsic, or of inline assembly.

use regex::regex;

use super::Reader;
use crate::llvm::api::{AttributeRef, ValueKind, ValueRef};
use crate::llvm::convention::is_small_struct;
use crate::llvm::intrinsics::{CORE_PREFIX, FENCE, INTRINSIC_PREFIX, instruction_in};
use crate::llvm::ir::Op::{self, Arith};
use crate::llvm::ir::{CallSite, Passing, Type, Value};
use crate::llvm::operators::{INTRINSICS, OTHER_INTRINSICS, Table};

/// Intrinsics that compute nothing.
const MARKERS: [&str; 9] = [
    "lifetime.",
    "dbg.",
    "assume",
    "experimental.noalias.scope.decl",
    "invariant.",
    "donothing",
    "sideeffect",
    "prefetch",
    "pseudoprobe",
];

impl Reader<'_, '_> {
    pub(super) unsafe fn call(&mut self, call: ValueRef, ty: Type) -> Value {
        let api = self.api;
        let callee = (api.GetCalledValue)(call);
        let kind = api.kind(callee);
        let name = if kind == ValueKind::Function {
            api.name(callee)
        } else {
            String::new()
        };
        let intrinsic = name.strip_prefix("llvm.").map(untyped);
        if intrinsic.is_some_and(|name| MARKERS.iter().any(|marker| name.starts_with(marker))) {
            return Value::Undef(ty);
        }
        let operands =
            (0..(api.GetNumArgOperands)(call)).map(|index| (api.GetOperand)(call, index));
        let operands: Vec<ValueRef> = operands.collect();
        let mut arguments: Vec<Value> = operands.iter().map(|&each| self.value(each)).collect();
        let Some(intrinsic) = intrinsic else {
            return match kind {
                ValueKind::Assembly => self.assembly(call, ty, &arguments),
                _ => self.function_call(call, ty, arguments),
            };
        };
        let (op, arity) = match intrinsic {
            "expect" | "expect.with.probability" => return arguments[0],
            _ if let Some(op) = INTRINSICS.read(intrinsic) => (Arith(op), op.arity()),
            _ if let Some(op) = OTHER_INTRINSICS.read(intrinsic) => (op, arguments.len()),
            copy @ ("memcpy" | "memmove" | "memset") => {
                let pointers = if copy == "memset" { 0..1 } else { 0..2 };
                if pointers
                    .clone()
                    .any(|at| api.address_space(operands[at]) != 0)
                {
                    let construct = "copying a struct or an array in the scratchpad as a whole";
                    return self.unsupported(call, construct, &arguments);
                }
                let align = pointers.map(|at| self.alignment(call, at as u32 + 1)).min();
                arguments.push(Value::int(32, align.unwrap_or(1)));
                (Op::Intrinsic(copy.into()), arguments.len())
            }
            other => (Op::Intrinsic(other.into()), arguments.len()),
        };
        self.emit(call, op, ty, &arguments[..arity])
    }

    unsafe fn function_call(
        &mut self,
        call: ValueRef,
        ty: Type,
        mut arguments: Vec<Value>,
    ) -> Value {
        let api = self.api;
        let passings = (1..=arguments.len() as u32).map(|argument| {
            let copied = self.attribute(call, argument, "byval");
            if copied.is_null() {
                return extension(|name| self.attribute(call, argument, name));
            }
            Passing::Copied {
                size: self.layout.size((api.GetTypeAttributeValue)(copied)),
                align: self.alignment(call, argument) as u32,
            }
        });
        let passings = passings.collect();
        let signature = (api.GetCalledFunctionType)(call);
        let named = (api.CountParamTypes)(signature) as usize;
        let named = ((api.IsFunctionVarArg)(signature) != 0).then_some(named);
        arguments.insert(0, self.value((api.GetCalledValue)(call)));
        let id = self.function.insts.len();
        let site = CallSite {
            named,
            passings,
            passes_small_struct: self.passes_small_struct(call),
        };
        self.function.calls.insert(id, site);
        self.emit(call, Op::Call, ty, &arguments)
    }

    /// A call that the optimiser made may have its attributes only on the function.
    unsafe fn passes_small_struct(&self, call: ValueRef) -> bool {
        let (api, callee) = (self.api, (self.api.GetCalledValue)(call));
        let is_direct = api.kind(callee) == ValueKind::Function;
        let is_it = |index: u32| {
            let attribute = |kind| {
                let own = (api.GetCallSiteEnumAttribute)(call, index + 1, kind);
                match own.is_null() && is_direct {
                    true => (api.GetEnumAttributeAtIndex)(callee, index + 1, kind),
                    false => own,
                }
            };
            is_small_struct(api, (api.GetOperand)(call, index), attribute)
        };
        self.shows_small_structs && (0..(api.GetNumArgOperands)(call)).any(is_it)
    }

    /// Takes the texts that our own headers use, and the empty one.
    unsafe fn assembly(&mut self, call: ValueRef, ty: Type, arguments: &[Value]) -> Value {
        let api = self.api;
        // Before LLVM 18 the C API gives the text and the constraints only in print.
        let printed = api.take_message((api.PrintValueToString)((api.GetCalledValue)(call)));
        let quoted: Vec<&str> = printed.rsplit('"').collect();
        let [_, constraints, _, text, ..] = quoted[..] else {
            return self.unsupported(call, "inline assembly", arguments);
        };
        if text.starts_with(CORE_PREFIX) {
            return self.emit(call, Op::Intrinsic(text.into()), ty, arguments);
        }
        if let Some(name) = instruction_in(text) {
            let op = Op::Intrinsic(format!("{INTRINSIC_PREFIX}{name}"));
            return self.emit(call, op, ty, arguments);
        }
        if !regex!(r"^( |\\0[9A])*$").is_match(text) {
            return self.unsupported(call, "inline assembly", arguments);
        }
        if constraints.contains('*') || constraints.contains("~{memory}") {
            self.emit(call, Op::Intrinsic(FENCE.into()), Type::Void, &[]);
        }
        // An output keeps the value of the input that names its number.
        let is_argument = |each: &&str| !each.starts_with(['=', '~']) || each.contains('*');
        let tied = |output: usize| {
            let mut inputs = constraints.split(',').filter(is_argument).zip(arguments);
            inputs.find_map(|(each, &value)| (each.parse() == Ok(output)).then_some(value))
        };
        let Type::Aggregate(index) = ty else {
            return tied(0).unwrap_or(Value::Undef(ty));
        };
        let outputs = 0..self.layout.aggregates[index].len();
        let outputs = outputs.filter_map(|output| Some((output, tied(output)?)));
        outputs.fold(Value::Undef(ty), |whole, (output, value)| {
            self.emit(call, Op::InsertValue(output), ty, &[whole, value])
        })
    }

    /// The attribute `name` of an argument, or null if it has none. Arguments count from 1.
    unsafe fn attribute(&self, call: ValueRef, argument: u32, name: &str) -> AttributeRef {
        (self.api.GetCallSiteEnumAttribute)(call, argument, self.api.attribute_kind(name))
    }

    unsafe fn alignment(&self, call: ValueRef, argument: u32) -> u64 {
        let align = self.attribute(call, argument, "align");
        if align.is_null() {
            1
        } else {
            (self.api.GetEnumAttributeValue)(align)
        }
    }
}

/// How a narrow integer is passed, given its attributes by name.
pub(super) fn extension(attribute: impl Fn(&str) -> AttributeRef) -> Passing {
    match ["signext", "zeroext"].map(|name| attribute(name).is_null()) {
        [true, true] => Passing::AsItIs,
        [unsigned, _] => Passing::Extended { signed: !unsigned },
    }
}

/// An intrinsic's name without its type suffixes: `memcpy` for `memcpy.p0.p0.i32`.
pub(in crate::llvm) fn untyped(name: &str) -> &str {
    let suffixes = regex!(r"(\.[ipvf][0-9][^.]*)+$").find(name);
    suffixes.map_or(name, |suffixes| &name[..suffixes.start()])
}
