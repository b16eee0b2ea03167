//! Which source function an instruction came from, after inlining.

use std::path::PathBuf;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::api::{Api, ContextRef, MetadataRef, ValueRef, list, text};
use super::ir::Frame;

/// `LLVMMetadataKind`.
const SUBPROGRAM: u32 = 17;
/// The operand of a scope that holds the scope around it.
const PARENT: u32 = 1;
/// The operand of a subprogram that holds its name.
const NAME: u32 = 2;

pub(crate) struct Frames {
    names: IndexSet<Vec<Frame>>,
    /// By scope and place of inlining.
    known: FxHashMap<(MetadataRef, MetadataRef), usize>,
}

impl Frames {
    pub fn new() -> Self {
        Frames {
            names: IndexSet::from([Vec::new()]),
            known: FxHashMap::default(),
        }
    }

    pub fn into_names(self) -> Vec<Vec<Frame>> {
        self.names.into_iter().collect()
    }

    pub unsafe fn of(&mut self, api: &Api, context: ContextRef, inst: ValueRef) -> usize {
        let location = (api.InstructionGetDebugLoc)(inst);
        if location.is_null() {
            return 0;
        }
        let key = (
            (api.DILocationGetScope)(location),
            (api.DILocationGetInlinedAt)(location),
        );
        *self.known.entry(key).or_insert_with(|| {
            let locations = list(location, api.DILocationGetInlinedAt);
            let names = locations.into_iter().filter_map(|own| {
                let scope = (api.DILocationGetScope)(own);
                Some(Frame {
                    function: function_name(api, context, scope)?,
                    file: file_of(api, scope).unwrap_or_default(),
                    call_line: if own == location {
                        0
                    } else {
                        (api.DILocationGetLine)(own)
                    },
                })
            });
            self.names.insert_full(names.collect()).0
        })
    }
}

unsafe fn file_of(api: &Api, scope: MetadataRef) -> Option<PathBuf> {
    let file = Some((api.DIScopeGetFile)(scope)).filter(|file| !file.is_null())?;
    let [folder, name] = [api.DIFileGetDirectory, api.DIFileGetFilename].map(|get| {
        let mut length = 0;
        let start = get(file, &mut length);
        text(start, length as usize)
    });
    Some(PathBuf::from(folder.unwrap_or_default()).join(name?))
}

unsafe fn function_name(api: &Api, context: ContextRef, mut scope: MetadataRef) -> Option<String> {
    let operand = |node: MetadataRef, index| {
        let value = (api.GetOperand)((api.MetadataAsValue)(context, node), index);
        (!value.is_null()).then_some(value)
    };
    while (api.GetMetadataKind)(scope) != SUBPROGRAM {
        scope = (api.ValueAsMetadata)(operand(scope, PARENT)?);
    }
    api.metadata_text(operand(scope, NAME)?)
}
