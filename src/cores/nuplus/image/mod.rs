//! A whole program in memory: linking it, starting it, and running it on the simulator.
//!
//! From address 0, memory holds the start-up code, the data, the code, the arguments and input files,
//! and the heap. The stacks grow down from the top.

mod execute;
mod launch;
mod link;
mod text;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::isa::{self, Image, Instruction, Isa};
pub(crate) use execute::{Execution, observe};
pub(crate) use launch::Launch;
pub(crate) use link::{CONSTRUCTORS, is_never_run, link};
pub(crate) use text::{MEMORY_FORMAT, hex_files};

pub(crate) const MEMORY_BYTES: u32 = 16 << 20;
pub(crate) const START_UP: &str = include_str!("start.c");

/// The functions of [`START_UP`] and of the library that [`Executable::launch`] looks for.
pub(crate) const ENTRY: &str = "__start";
pub(crate) const EXIT: &str = "exit";
pub(crate) const FLUSH_FILES: &str = "__flush_files";

/// What comes before [`START_UP`]. The labels that start with `__` are symbols.
pub(crate) static BOOT: LazyLock<Image> = LazyLock::new(|| {
    isa::assemble(include_str!("start.s"), &Isa::default()).expect("the text is fixed")
});

/// A linked program, to be loaded at address 0.
pub(crate) struct Executable {
    image: Image,
    /// In the order of their addresses.
    pub functions: Vec<Placed>,
    pub code: Range<u32>,
    /// The address of a list that ends in a null pointer, or 0.
    constructors: u32,
}

pub(crate) struct Placed {
    pub name: String,
    pub addresses: Range<u32>,
}

impl Executable {
    /// The addresses of the global symbols.
    pub fn symbols(&self) -> &BTreeMap<String, u32> {
        &self.image.labels
    }

    /// `None` for a trap or an entry of a jump table.
    pub fn instruction_at(&self, address: u32) -> Option<Instruction> {
        // A word below `MEMORY_BYTES` is data: only `not`, never generated, encodes so low.
        Some(self.word(address))
            .filter(|&word| word >= MEMORY_BYTES)
            .and_then(Instruction::decode)
    }

    pub fn word(&self, address: u32) -> u32 {
        u32::from_le_bytes(self.image.bytes.as_chunks().0[address as usize / 4])
    }
}
