//! Custom instructions, whether covering placed them or the program called an intrinsic.

use regalloc2::VReg;

use super::builder::Src;
use super::{Fill, Lowering, is_bitmap};
use crate::cores::nuplus::codegen::mir::{MachineOp, is_vector};
use crate::cores::nuplus::isa::RegisterForm;
use crate::llvm::ir::Inst;

impl Lowering<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, inst: &Inst) -> Result<(Src, Fill), String> {
        let customs = &self.job.target.isa.customs;
        let index = customs.iter().position(|custom| {
            custom.name == name && custom.inputs() <= inst.operands.len().max(1)
        });
        let missing = || format!("the intrinsic `{name}`, which the extension lacks");
        self.custom(index.ok_or_else(missing)?, inst)
    }

    pub(super) fn custom(&mut self, index: usize, inst: &Inst) -> Result<(Src, Fill), String> {
        let custom = &self.job.target.isa.customs[index];
        let mut sources: Vec<Src> = Vec::new();
        for &operand in inst.operands.iter().take(custom.inputs()) {
            let source = self.any(operand);
            sources.push(if is_bitmap(self.type_of(operand)) {
                self.code.blend(source, 1.into(), 0.into())
            } else {
                source
            });
        }
        sources.resize(custom.inputs(), 0.into());
        let mut immediate = None;
        if custom.immediate {
            let constant = inst.operands.get(1).and_then(|operand| operand.signed());
            let constant = constant.map(|value| Src::Const(value as u32));
            let problem = || {
                format!(
                    "`{}` with an immediate that is no constant from -256 to 255",
                    custom.name
                )
            };
            immediate = Some(constant.and_then(Src::immediate).ok_or_else(problem)?);
            sources.truncate(1);
        }

        let on_vectors = inst.ty.lanes().is_some() || custom.graph.is_sum();
        let mut uses: Vec<VReg> = sources
            .iter()
            .map(|&source| self.code.register(source))
            .collect();
        if on_vectors && !uses.iter().take(2).any(|&reg| is_vector(reg)) {
            uses[0] = self.code.vector_register(sources[0]);
        }
        let form = RegisterForm {
            dst: inst.ty.lanes().is_some(),
            a: is_vector(uses[0]),
            b: uses.get(1).is_some_and(|&reg| is_vector(reg)),
        };
        if !custom.has_form(form) {
            return Err(format!(
                "the form {} of `{}`, which was not built",
                custom.form_name(form),
                custom.name
            ));
        }
        let kind = MachineOp::Custom { index, immediate };
        let mut result = Src::Reg(self.code.define(kind, form.dst, &uses));
        if is_bitmap(inst.ty) {
            result = self.low_bits(result);
        }
        Ok((result, Fill::ZEROS))
    }
}
