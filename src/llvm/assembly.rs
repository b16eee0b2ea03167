//! Inline assembly, for a core whose code stock clang generates.

use itertools::Itertools;

use super::Program;
use super::api::{FUNCTION, ValueKind, ValueRef, opcode};
use super::emitter::{Emitter, UNNAMED};
use super::intrinsics::{AGAIN, CALL_PREFIX, INTRINSIC_PREFIX};
use super::low_bits::{bits_read, bits_set};
use crate::dfg::{Graph, Op, Width};

const WORD: u32 = 32;
/// `memory(none)`, as clang marks assembly that is not `volatile`.
const NO_MEMORY: u64 = 0;

/// How one use of an instruction is written.
pub(crate) struct Assembly<'a> {
    /// `$0` is the result, if there is one, and the `registers` follow.
    pub text: String,
    /// The inputs that go in registers.
    pub registers: Vec<usize>,
    /// The one of them that shares its register with the result.
    pub tied: Option<usize>,
    pub graph: &'a Graph,
}

impl Program {
    /// Makes real assembly of the calls that [`Program::replace`] wrote, and of those that stand for
    /// a C function. `spell` gets the instruction's name, and each input's value if it is a constant.
    pub(crate) fn assemble<'a>(
        &mut self,
        spell: impl Fn(&str, &[Option<i32>]) -> Option<Assembly<'a>>,
    ) {
        let api = self.api;
        // SAFETY: the module is live, and a call or a function is erased only once nothing uses it.
        unsafe {
            let emitter = self.emitter();
            let functions = api.functions(self.module);
            let insts = functions.iter().flat_map(|&it| api.instructions(it));
            let calls = insts.filter(|&it| (api.GetInstructionOpcode)(it) == opcode::CALL);
            for call in calls.collect_vec() {
                let inputs = emitter.arguments(call);
                let constant = |&input: &ValueRef| {
                    let is_known = api.kind(input) == ValueKind::Int;
                    is_known.then(|| (api.ConstIntGetZExtValue)(input) as i32)
                };
                let spelled =
                    |name: String| spell(&name, &inputs.iter().map(constant).collect_vec());
                if let Some(assembly) = emitter.instruction_of(call).and_then(spelled) {
                    emitter.replace_call(call, &inputs, &assembly);
                }
            }
            for function in functions {
                let is_ours = api.name(function).starts_with(CALL_PREFIX);
                if is_ours && (api.GetFirstUse)(function).is_null() {
                    (api.DeleteFunction)(function);
                }
            }
        }
    }

    /// Starts each block with the assembly that `mark` gives for its number. The blocks are numbered
    /// through all functions, in the order of [`Program::module`].
    pub(crate) fn mark_blocks(&mut self, mark: impl Fn(usize) -> String) {
        let api = self.api;
        // SAFETY: the module is live, and every block ends with an instruction that is no phi.
        unsafe {
            let emitter = self.emitter();
            let functions = api.functions(self.module).into_iter();
            for (number, block) in functions.flat_map(|it| api.blocks(it)).enumerate() {
                let first = api.past_phis((api.GetFirstInstruction)(block));
                (api.PositionBuilderBefore)(emitter.builder, first);
                emitter.assembly(&mark(number), &[], None, false, true);
            }
        }
    }
}

impl Emitter<'_> {
    /// A call of inline assembly whose operands are all in registers, and whose result is a word.
    /// The operand at `tied` is in the register of the result.
    pub unsafe fn assembly(
        &self,
        text: &str,
        operands: &[ValueRef],
        tied: Option<usize>,
        has_result: bool,
        has_effects: bool,
    ) -> ValueRef {
        let api = self.api;
        let output = has_result.then_some("=r");
        let inputs = (0..operands.len()).map(|at| if tied == Some(at) { "0" } else { "r" });
        let constraints = output.into_iter().chain(inputs).join(",");
        let result = output.map_or((api.VoidTypeInContext)(self.context), |_| self.ty(WORD));
        let types = operands.iter().map(|&it| (api.TypeOf)(it)).collect_vec();
        let count = operands.len() as u32;
        let signature = (api.FunctionType)(result, types.as_ptr(), count, 0);
        let assembly = (api.GetInlineAsm)(
            signature,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            has_effects.into(),
            0,
            0,
            0,
        );
        let operands = operands.as_ptr();
        let call = (api.BuildCall2)(self.builder, signature, assembly, operands, count, UNNAMED);
        if !has_effects {
            self.limit_effects(call, NO_MEMORY);
        }
        call
    }

    /// Tells the optimiser that `call` returns, and touches only this `memory`.
    pub unsafe fn limit_effects(&self, call: ValueRef, memory: u64) {
        let api = self.api;
        for (name, value) in [("memory", memory), ("nounwind", 0), ("willreturn", 0)] {
            let kind = api.attribute_kind(name);
            let attribute = (api.CreateEnumAttribute)(self.context, kind, value);
            (api.AddCallSiteAttribute)(call, FUNCTION, attribute);
        }
    }

    unsafe fn instruction_of(&self, call: ValueRef) -> Option<String> {
        let (api, callee) = (self.api, (self.api.GetCalledValue)(call));
        let name = match api.kind(callee) {
            ValueKind::Function => {
                let name = api.name(callee);
                name.strip_prefix(CALL_PREFIX)?
                    .trim_end_matches(AGAIN)
                    .into()
            }
            ValueKind::Assembly => api
                .assembly_text(call)?
                .strip_prefix(INTRINSIC_PREFIX)?
                .into(),
            _ => return None,
        };
        Some(name)
    }

    unsafe fn replace_call(&self, call: ValueRef, inputs: &[ValueRef], assembly: &Assembly) {
        let (api, graph) = (self.api, assembly.graph);
        (api.PositionBuilderBefore)(self.builder, call);
        let operand = |&input: &usize| self.unextended(inputs[input], bits_read(graph, input));
        let operands = assembly.registers.iter().map(operand).collect_vec();
        let has_result = graph.result().is_some();
        let tied = (assembly.registers.iter()).position(|&it| Some(it) == assembly.tied);
        let new = self.assembly(
            &assembly.text,
            &operands,
            tied,
            has_result,
            graph.has_state(),
        );
        if let Some(bits) = bits_set(graph) {
            (api.ReplaceAllUsesWith)(call, new);
            self.skip_truncation(new, bits.into());
        }
        (api.InstructionEraseFromParent)(call);
    }

    /// The code generator knows nothing of assembly, so it would extend an input of which only the
    /// low `bits` are read.
    unsafe fn unextended(&self, input: ValueRef, bits: Width) -> ValueRef {
        if let Some(opcode::ZEXT | opcode::SEXT) = self.api.opcode(input) {
            let narrow = (self.api.GetOperand)(input, 0);
            let width = (self.api.GetIntTypeWidth)((self.api.TypeOf)(narrow));
            if matches!(width, 8 | 16) && width >= bits.into() {
                return narrow;
            }
        }
        input
    }

    /// The code generator would also clear the upper bits of a `result` that sets only the low `bits`.
    unsafe fn skip_truncation(&self, result: ValueRef, bits: u32) {
        let api = self.api;
        let width = |value| (api.GetIntTypeWidth)((api.TypeOf)(value));
        for narrow in self.users(result, opcode::TRUNC) {
            if width(narrow) >= bits {
                let wide = self.users(narrow, opcode::ZEXT).into_iter();
                for extended in wide.filter(|&it| width(it) == WORD) {
                    (api.ReplaceAllUsesWith)(extended, result);
                }
            }
            if (width(narrow), bits) == (1, 1) {
                (api.PositionBuilderBefore)(self.builder, narrow);
                let truth = self.binary(Op::Ne, result, self.constant(0, WORD));
                (api.ReplaceAllUsesWith)(narrow, truth);
            }
        }
    }

    unsafe fn users(&self, value: ValueRef, opcode: u32) -> Vec<ValueRef> {
        let mut users = self.api.users(value);
        users.retain(|&it| self.api.opcode(it) == Some(opcode));
        users
    }
}
