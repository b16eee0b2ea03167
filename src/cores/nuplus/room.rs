//! What a nu+ core and its toolchain leave free for an extension.

use std::collections::BTreeMap;

use super::isa;
use super::tree::Tree;
use super::tree::toolchain::Toolchain;
use crate::extension::Room;

/// The cross product, which the stock core declares without building it, and its opcode.
const CRP: (&str, u8) = ("crp", 63);
/// The immediate format has five bits for its opcode.
const IMMEDIATE_OPCODES: u8 = 32;

pub fn room(core: &Tree, toolchain: Option<&Toolchain>) -> Room {
    let labels = &core.defines.opcodes;
    let in_core: BTreeMap<u8, String> = labels
        .iter()
        .filter_map(|(label, value)| Some((u8::try_from(*value).ok()?, label.clone())))
        .collect();
    let is_crp = |label: &String| label.to_lowercase().starts_with(CRP.0);
    let crp_is_free = core.crp_is_unbuilt && in_core.get(&CRP.1).is_none_or(is_crp);
    let names = labels.iter().map(|(label, _)| label.to_lowercase());
    Room {
        lanes: core.lanes,
        has_vectors: true,
        free_units: core.defines.free_pipes,
        register_inputs: 2,
        saves_staging: false,
        // Those that an immediate can use go last.
        opcodes: (IMMEDIATE_OPCODES..CRP.1)
            .chain(0..IMMEDIATE_OPCODES)
            .collect(),
        immediate_opcodes: 0..IMMEDIATE_OPCODES,
        taken: (toolchain.into_iter().flat_map(Toolchain::opcodes))
            .chain(in_core)
            .collect(),
        unbuilt: crp_is_free.then_some(CRP),
        mnemonics: (toolchain.into_iter().flat_map(Toolchain::mnemonics))
            .chain(names)
            .chain([CRP.0.to_owned()])
            .collect(),
        is_stock_mnemonic: isa::is_mnemonic,
    }
}
