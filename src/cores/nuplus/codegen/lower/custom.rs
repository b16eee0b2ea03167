//! Custom instructions, whether covering placed them or the program called an intrinsic.

use regalloc2::VReg;

use super::builder::Src;
use super::{Fill, Lowering, is_bitmap};
use crate::cores::nuplus::codegen::mir::{MachineOp, is_vector};
use crate::cores::nuplus::isa::RegisterForm;
use crate::extension::STAGE_MNEMONIC;
use crate::llvm::ir::Inst;

impl Lowering<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, inst: &Inst) -> Result<(Src, Fill), String> {
        let isa = &self.job.target.isa;
        if name == STAGE_MNEMONIC && isa.staging_opcode.is_some() && inst.operands.len() == 2 {
            let uses = [0, 1].map(|position| {
                let source = self.any(inst.operands[position]);
                self.code.register(source)
            });
            self.code.push(MachineOp::Stage, &[], &uses);
            return Ok((0.into(), Fill::ANY));
        }
        let customs = &isa.customs;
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

        let lanes = inst.operands.get(custom.inputs());
        let lanes = lanes.filter(|_| custom.has_effects());
        let lanes = lanes.map(|&bitmap| self.filled(bitmap, Fill::ZEROS));
        let vector = inst.ty.lanes().is_some() || lanes.is_some();
        let mut uses: Vec<VReg> = sources
            .iter()
            .map(|&source| self.code.register(source))
            .collect();
        if let Some(&first) = sources.first()
            && (vector || custom.graph.is_sum())
            && !uses.iter().take(2).any(|&reg| is_vector(reg))
        {
            uses[0] = self.code.vector_register(first);
        }
        let [a, b] = [0, 1].map(|at| uses.get(at).is_some_and(|&reg| is_vector(reg)));
        let form = RegisterForm { dst: vector, a, b };
        if !custom.has_form(form) {
            return Err(format!(
                "the form {} of `{}`, which was not built",
                custom.form_name(form),
                custom.name
            ));
        }
        let mut result = if custom.has_effects() {
            self.stateful((index, immediate), uses, lanes)
        } else {
            let kind = MachineOp::Custom { index, immediate };
            Src::Reg(self.code.define(kind, vector, &uses))
        };
        if is_bitmap(inst.ty) {
            result = self.low_bits(result);
        }
        Ok((result, Fill::ZEROS))
    }

    /// A vector form has the bitmap of its `lanes`, and gives 0 in the others.
    fn stateful(
        &mut self,
        (index, immediate): (usize, Option<i16>),
        mut uses: Vec<VReg>,
        lanes: Option<Src>,
    ) -> Src {
        let target = self.job.target;
        let is_all = |bitmap: u32| bitmap.trailing_ones() as usize >= target.lanes;
        let some = lanes.filter(|lanes| !lanes.constant().is_some_and(is_all));
        uses.extend(some.map(|bitmap| self.code.register(bitmap)));
        let kind = MachineOp::Stateful {
            index,
            immediate,
            vector: lanes.is_some(),
            masked: some.is_some(),
        };
        if !target.isa.customs[index].writes_register() {
            self.code.push(kind, &[], &uses);
            return 0.into();
        }
        let result = Src::Reg(self.code.define(kind, lanes.is_some(), &uses));
        some.map_or(result, |bitmap| self.code.blend(bitmap, result, 0.into()))
    }
}
