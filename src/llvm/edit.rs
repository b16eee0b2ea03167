//! Changes to a program's IR before the optimiser sees it.

use super::Program;
use super::api::{ValueRef, linkage, list, opcode, type_kind};
use super::intrinsics::LANE_MASK;

impl Program {
    /// Marks `static` variables as initialised from outside. Otherwise the optimiser takes one that
    /// is never written for a constant, and its value would be wired into hardware.
    pub(super) fn keep_statics_as_data(&mut self) {
        let api = self.api;
        // SAFETY: the module is live.
        unsafe {
            for global in api.globals(self.module) {
                let is_static = (api.GetLinkage)(global) == linkage::INTERNAL;
                if is_static && (api.IsGlobalConstant)(global) == 0 {
                    (api.SetExternallyInitialized)(global, 1);
                }
            }
        }
    }

    /// Drops the names of the processor that stood in for the core, which other back ends reject.
    pub(crate) fn forget_processor(&mut self) {
        const FUNCTION: u32 = u32::MAX;
        let api = self.api;
        // SAFETY: the module is live.
        unsafe {
            for function in api.functions(self.module) {
                for key in ["target-cpu", "target-features"] {
                    let (start, length) = (key.as_ptr().cast(), key.len() as u32);
                    (api.RemoveStringAttributeAtIndex)(function, FUNCTION, start, length);
                }
            }
        }
    }

    /// In each function that sets [`LANE_MASK`], makes an assignment to a vector change only the
    /// enabled lanes. Before optimisation, every assignment is a store.
    pub(super) fn mask_vector_assignments(&mut self) {
        let api = self.api;
        // SAFETY: the module is live, and the builder only adds to it.
        unsafe {
            let mut globals = api.globals(self.module).into_iter();
            let Some(mask) = globals.find(|&it| api.name(it) == LANE_MASK) else {
                return;
            };
            for function in api.functions(self.module) {
                let blocks = list((api.GetFirstBasicBlock)(function), api.GetNextBasicBlock);
                let body = |block| list((api.GetFirstInstruction)(block), api.GetNextInstruction);
                let mut stores: Vec<_> = blocks.into_iter().flat_map(body).collect();
                stores.retain(|&inst| (api.GetInstructionOpcode)(inst) == opcode::STORE);
                if stores.iter().any(|&it| (api.GetOperand)(it, 1) == mask) {
                    stores.iter().for_each(|&it| self.mask_store(it, mask));
                }
            }
        }
    }

    unsafe fn mask_store(&self, store: ValueRef, mask: ValueRef) {
        let (api, unnamed) = (self.api, c"".as_ptr());
        let [value, address] = [0, 1].map(|index| (api.GetOperand)(store, index));
        let ty = (api.TypeOf)(value);
        // The mask's type has a bit for each lane.
        let mask_type = (api.GlobalGetValueType)(mask);
        let lanes = (api.GetIntTypeWidth)(mask_type);
        if (api.GetTypeKind)(ty) != type_kind::VECTOR || (api.GetVectorSize)(ty) != lanes {
            return;
        }
        let builder = (api.CreateBuilderInContext)(self.context);
        (api.PositionBuilderBefore)(builder, store);
        let bits = (api.VectorType)((api.IntTypeInContext)(self.context, 1), lanes);
        let enabled = (api.BuildLoad2)(builder, mask_type, mask, unnamed);
        let enabled = (api.BuildCast)(builder, opcode::BITCAST, enabled, bits, unnamed);
        let old = (api.BuildLoad2)(builder, ty, address, unnamed);
        (api.SetAlignment)(old, (api.GetAlignment)(store));
        let merged = (api.BuildSelect)(builder, enabled, value, old, unnamed);
        (api.SetOperand)(store, 0, merged);
        (api.DisposeBuilder)(builder);
    }
}
