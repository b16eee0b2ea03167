//! Files that were made for different targets may pass arguments in different ways.

use std::ffi::CStr;

use rustc_hash::FxHashMap;

use super::api::{Api, AttributeRef, ModuleRef, ValueRef, list, type_kind};
use super::demangled;
use super::ir::{Linkage, Varargs};
use crate::host::{Error, Result};

/// How the variadic functions of `module` read their unnamed arguments.
pub(super) unsafe fn varargs(api: &Api, module: ModuleRef) -> Varargs {
    let [triple, layout] =
        [api.GetTarget, api.GetDataLayoutStr].map(|get| CStr::from_ptr(get(module)).to_bytes());
    // A stack of words is the mark of `ilp32e`, which does not align 64-bit arguments.
    let is_riscv =
        (triple.is_empty() || triple.starts_with(b"riscv32")) && !layout.ends_with(b"-S32");
    let defines_variadic = |function: ValueRef| {
        (api.IsDeclaration)(function) == 0
            && (api.IsFunctionVarArg)((api.GlobalGetValueType)(function)) != 0
    };
    if is_riscv {
        Varargs::AlignedWords
    } else if is_foreign(api, module) && api.functions(module).into_iter().any(defines_variadic) {
        Varargs::Foreign
    } else {
        Varargs::Open
    }
}

/// Only IR for SPARC has the convention of nu+, which keeps every struct in memory.
pub(super) unsafe fn is_foreign(api: &Api, module: ModuleRef) -> bool {
    let triple = CStr::from_ptr((api.GetTarget)(module));
    !triple.to_bytes().starts_with(b"sparc")
}

/// Whether `module` may have structs in the shape of numbers, and [`is_small_struct`] can tell them.
/// Since version 14, clang marks each argument as `noundef` that is no struct or union.
pub(super) unsafe fn shows_small_structs(api: &Api, module: ModuleRef) -> bool {
    const PRODUCERS: &CStr = c"llvm.ident";
    let count = (api.GetNamedMetadataNumOperands)(module, PRODUCERS.as_ptr());
    let mut producers = vec![std::ptr::null_mut(); count as usize];
    (api.GetNamedMetadataOperands)(module, PRODUCERS.as_ptr(), producers.as_mut_ptr());
    let version = |producer| {
        let name = api.metadata_text(*api.operands(producer).first()?)?;
        let number = name.split_once("clang version ")?.1.split('.').next()?;
        number.parse::<u32>().ok()
    };
    is_foreign(api, module) && count > 0 && producers.into_iter().all(|it| version(it) >= Some(14))
}

/// Whether an argument is a struct in the shape of a number. `attribute` gives its attribute of a kind.
pub(super) unsafe fn is_small_struct(
    api: &Api,
    argument: ValueRef,
    attribute: impl Fn(u32) -> AttributeRef,
) -> bool {
    let is_whole_bytes = |ty| {
        (api.GetTypeKind)(ty) != type_kind::INTEGER
            || matches!((api.GetIntTypeWidth)(ty), 8 | 16 | 32 | 64)
    };
    // A `_BitInt` with unused bits is not marked either.
    !api.is_pointer(argument)
        && is_whole_bytes((api.TypeOf)(argument))
        && attribute(api.attribute_kind("noundef")).is_null()
}

/// Refuses a function that one module declares and the other defines, if only one of them passes a
/// struct in memory. `name` is that of `added`.
pub(super) unsafe fn refuse_mismatches(
    api: &Api,
    linked: ModuleRef,
    added: ModuleRef,
    name: &str,
) -> Result<()> {
    let shared = |module| {
        let functions = api.functions(module).into_iter();
        functions.filter(|&it| api.linkage(it) != Linkage::Local)
    };
    let earlier: FxHashMap<_, _> = shared(linked).map(|it| (api.name(it), it)).collect();
    let differs = |&function: &ValueRef| {
        earlier.get(&api.name(function)).is_some_and(|&other| {
            (api.IsDeclaration)(function) != (api.IsDeclaration)(other)
                && (needs_memory(api, function, other) || needs_memory(api, other, function))
        })
    };
    let Some(function) = shared(added).find(differs) else {
        return Ok(());
    };
    let function = demangled(&api.name(function));
    Err(Error::new(format!(
        "{name} and the files before it pass a struct of `{function}` in different ways"
    ))
    .help("declare it alike everywhere, and pass the C files instead of IR"))
}

/// Whether `function` has a struct in memory where `other` has none.
unsafe fn needs_memory(api: &Api, function: ValueRef, other: ValueRef) -> bool {
    let has = |function, position, name| {
        !(api.GetEnumAttributeAtIndex)(function, position, api.attribute_kind(name)).is_null()
    };
    let mut params = (1..).zip(list((api.GetFirstParam)(other), api.GetNextParam));
    has(function, 1, "sret") && !has(other, 1, "sret")
        || params
            .any(|(position, param)| has(function, position, "byval") && !api.is_pointer(param))
}
