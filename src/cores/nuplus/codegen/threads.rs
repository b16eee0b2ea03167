//! Whether a program is written for several threads.

use rustc_hash::FxHashMap;

use super::Unit;
use crate::cores::nuplus::isa::{Half, Instruction, control};
use crate::cores::nuplus::object::Object;
use crate::llvm::ir::{Inst, Op};

impl Unit {
    /// Whether the program may ask which thread runs it.
    pub fn is_threaded(&self) -> bool {
        let asks = |(_, inst): (_, &Inst)| {
            let index = inst.operands.first().and_then(|index| index.signed());
            matches!(&inst.op, Op::Intrinsic(name) if name == "core read_control")
                && may_be_thread_id(index.map(|index| index as u32))
        };
        let own = self.module.functions.iter().filter(|each| !each.is_library);
        let mut code = self.objects.iter().flat_map(Object::code);
        own.flat_map(|function| function.body()).any(asks)
            || code.any(|section| reads_thread_id(&section.bytes))
    }
}

/// `index` is that of a control register, if it is known.
fn may_be_thread_id(index: Option<u32>) -> bool {
    index.is_none_or(|index| [control::THREAD_ID, control::GLOBAL_ID].contains(&index))
}

/// Takes the index of each read from the last constant that the code before it put in that register.
fn reads_thread_id(code: &[u8]) -> bool {
    let mut constants = FxHashMap::default();
    let words = code
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word));
    words.filter_map(Instruction::decode).any(|instruction| {
        let asks = matches!(instruction, Instruction::ReadControl { index, .. } if may_be_thread_id(constants.get(&index).copied()));
        match (instruction, instruction.destination()) {
            (Instruction::MoveImm { half: Half::High, .. }, _) | (_, None) => {}
            (Instruction::MoveImm { dst, value, .. }, _) => _ = constants.insert(dst, u32::from(value)),
            (_, Some(dst)) => _ = constants.remove(&dst),
        }
        asks
    })
}
