//! Which source function an instruction came from, after inlining.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::api::{Api, Ref};

/// `LLVMMetadataKind`.
const SUBPROGRAM: u32 = 17;
/// The operands of a scope that hold the scope around it, and a subprogram's name.
const PARENT: u32 = 1;
const NAME: u32 = 2;

pub struct Frames {
    names: IndexSet<Vec<String>>,
    /// By scope and place of inlining.
    known: FxHashMap<(Ref, Ref), usize>,
}

impl Frames {
    pub fn new() -> Self {
        Frames {
            names: IndexSet::from([Vec::new()]),
            known: FxHashMap::default(),
        }
    }

    pub fn into_names(self) -> Vec<Vec<String>> {
        self.names.into_iter().collect()
    }

    pub unsafe fn of(&mut self, api: &Api, context: Ref, inst: Ref) -> usize {
        let location = (api.InstructionGetDebugLoc)(inst);
        if location.is_null() {
            return 0;
        }
        let key = (
            (api.DILocationGetScope)(location),
            (api.DILocationGetInlinedAt)(location),
        );
        *self.known.entry(key).or_insert_with(|| {
            let locations = super::api::list(location, api.DILocationGetInlinedAt);
            let names = locations.into_iter().filter_map(|location| {
                function_name(api, context, (api.DILocationGetScope)(location))
            });
            self.names.insert_full(names.collect()).0
        })
    }
}

unsafe fn function_name(api: &Api, context: Ref, mut scope: Ref) -> Option<String> {
    let operand = |node: Ref, index| {
        Some((api.GetOperand)(
            (api.MetadataAsValue)(context, node),
            index,
        ))
        .filter(|value| !value.is_null())
    };
    while (api.GetMetadataKind)(scope) != SUBPROGRAM {
        scope = (api.ValueAsMetadata)(operand(scope, PARENT)?);
    }
    let mut length = 0;
    let start = (api.GetMDString)(operand(scope, NAME)?, &mut length);
    (!start.is_null()).then(|| {
        String::from_utf8_lossy(std::slice::from_raw_parts(start.cast(), length as usize))
            .into_owned()
    })
}
