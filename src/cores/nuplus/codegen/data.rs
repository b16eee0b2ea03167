//! The memory map. The start-up code is followed by the globals, the literals and the code; the
//! stack grows down from the top.
//!
//! Data comes first so that its addresses are known while compiling, and mostly fit 16 bits.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::cores::nuplus::isa::{Image, Isa, TRAP_ADDRESS, assemble};
use crate::host::{Error, Result};
use crate::llvm::ir::{Init, Module, Symbol};

pub(crate) const MEMORY_BYTES: u32 = 16 << 20;
/// Holds the arguments that do not fit into registers.
pub(crate) const EXTRA_ARGUMENTS: Range<u32> = 0x80..TRAP_ADDRESS;
/// The one function that the start-up code defines.
pub(crate) const EXIT: &str = "exit";

pub(crate) struct Data {
    pub image: Image,
    addresses: FxHashMap<Symbol, u32>,
    literals: FxHashMap<Vec<u32>, u32>,
}

impl Data {
    /// Places the globals among `symbols`. Pointers in them are left to the linker.
    pub fn new(module: &Module, symbols: &[Symbol]) -> Result<Data> {
        let image = assemble(include_str!("start.s"), &Isa::default())
            .map_err(|error| Error::new(error.to_string()))?;
        let mut data = Data {
            image,
            addresses: FxHashMap::default(),
            literals: FxHashMap::default(),
        };
        let mut globals = Vec::new();
        for &symbol in symbols {
            match symbol {
                Symbol::Global(index) => globals.push((symbol, &module.globals[index])),
                Symbol::Function(index) if module.functions[index].is_declaration() => {
                    _ = data.addresses.insert(symbol, data.image.labels[EXIT])
                }
                Symbol::Function(_) => {}
            }
        }
        for (symbol, global) in globals.into_iter().sorted_by_key(|(_, global)| global.size) {
            let address = data.end().next_multiple_of(global.align.max(4));
            if u64::from(address) + global.size >= MEMORY_BYTES.into() {
                return Err(Error::new(format!(
                    "`{}` does not fit into the {} MiB of memory",
                    global.name,
                    MEMORY_BYTES >> 20
                )));
            }
            data.image.write(address + global.size.max(1) as u32, &[]);
            if let Init::Data { bytes, .. } = &global.init {
                data.image.write(address, bytes);
            }
            data.addresses.insert(symbol, address);
        }
        Ok(data)
    }

    /// `None` for a function that the linker will place.
    pub fn address(&self, symbol: Symbol) -> Option<u32> {
        self.addresses.get(&symbol).copied()
    }

    /// The address of a constant vector.
    pub fn literal(&mut self, lanes: Vec<u32>) -> u32 {
        let address = self.end().next_multiple_of(4 * lanes.len() as u32);
        *self.literals.entry(lanes).or_insert_with_key(|lanes| {
            let bytes = lanes.iter().flat_map(|lane| lane.to_le_bytes());
            self.image.write(address, &bytes.collect_vec());
            address
        })
    }

    pub fn end(&self) -> u32 {
        self.image.bytes.len() as u32
    }
}
