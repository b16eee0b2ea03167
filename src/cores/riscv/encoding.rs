//! The instruction words of an extension.

use std::ops::Range;

use super::Interface;
use crate::extension::{Room, STAGE_MNEMONIC};

/// With a constant in the word, only funct3 is left for the opcode.
const IMMEDIATE_OPCODES: Range<u8> = 0..8;
const MOST_UNITS: usize = 16;

pub(super) fn room(interface: Interface) -> Room {
    Room {
        lanes: 1,
        has_vectors: false,
        free_units: MOST_UNITS,
        register_inputs: if interface == Interface::CvXIf { 3 } else { 2 },
        saves_staging: true,
        // Instructions are given opcodes from the front, and staging and swaps from the back.
        opcodes: (8..56).chain(IMMEDIATE_OPCODES).chain(56..64).collect(),
        immediate_opcodes: IMMEDIATE_OPCODES,
        taken: Default::default(),
        unbuilt: None,
        mnemonics: Default::default(),
        // The assembler only sees `.insn`, so its mnemonics are not in the way.
        is_stock_mnemonic: |name| name == STAGE_MNEMONIC,
    }
}
