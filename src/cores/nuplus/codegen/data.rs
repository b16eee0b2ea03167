//! Lays out the globals and the constant vectors in sections.
//!
//! In an image they follow the boot code at address 0. So their addresses are known while
//! compiling, and mostly fit 16 bits.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::cores::nuplus::image::{BOOT, CONSTRUCTORS, MEMORY_BYTES};
use crate::cores::nuplus::object::{Contents, Section};
use crate::host::{Error, Result};
use crate::llvm::ir::{Global, Init, Module, Symbol, Value};
use crate::llvm::{Purpose, demangled};

pub(crate) struct Data {
    /// In an image, the first lies at address 0. The constant vectors go to its end.
    pub sections: Vec<Section>,
    /// The section and the offset of each global.
    pub places: FxHashMap<Symbol, (usize, u32)>,
    /// Stands for the start of the first section.
    pub origin: Symbol,
    is_image: bool,
    literals: FxHashMap<Vec<u32>, u32>,
}

impl Data {
    /// Places the globals among `symbols`. Pointers in them are left to the linker.
    pub fn new(module: &Module, symbols: &[Symbol], purpose: Purpose) -> Result<Data> {
        let (origin, is_image) = (
            Symbol::Global(module.globals.len()),
            purpose == Purpose::Image,
        );
        let mut data = Data {
            sections: vec![Section::new(".rodata", Contents::Constants)],
            places: FxHashMap::from_iter([(origin, (0, 0))]),
            origin,
            is_image,
            literals: FxHashMap::default(),
        };
        let mut globals = Vec::new();
        for &symbol in symbols {
            match (symbol, boot_symbol(module.name_of(symbol))) {
                (Symbol::Global(index), _) if module.defines(symbol) => {
                    globals.push((symbol, &module.globals[index]))
                }
                (Symbol::Global(_), Some(address)) if is_image => {
                    _ = data.places.insert(symbol, (0, address))
                }
                _ => {}
            }
        }
        if is_image {
            data.sections[0].bytes.clone_from(&BOOT.bytes);
        }
        let order = |global: &Global| {
            if global.section.is_empty() {
                global.size
            } else {
                0
            }
        };
        for (symbol, global) in globals
            .into_iter()
            .sorted_by_key(|&(symbol, global)| (order(global), symbol))
        {
            let position = data.section_for(global);
            let section = &mut data.sections[position];
            if section.bytes.len() as u64 + u64::from(global.align) + global.size
                >= MEMORY_BYTES.into()
            {
                return Err(Error::new(format!(
                    "`{}` does not fit into the {} MiB of memory",
                    demangled(&global.name),
                    MEMORY_BYTES >> 20
                )));
            }
            let offset = section.reserve(global.size.max(1) as u32, global.align.max(4));
            if let Init::Data { bytes, .. } = &global.init {
                section.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
            data.places.insert(symbol, (position, offset));
        }
        Ok(data)
    }

    fn section_for(&mut self, global: &Global) -> usize {
        let is_zero = matches!(&global.init, Init::Data { bytes, relocations }
            if relocations.is_empty() && bytes.iter().all(|&byte| byte == 0));
        let (name, contents) = match &global.section[..] {
            name if self.is_image && !name.starts_with(CONSTRUCTORS) => return 0,
            "" if global.constant => return 0,
            "" if is_zero => (".bss", Contents::Zeros),
            "" => (".data", Contents::Data),
            name => (name, Contents::Data),
        };
        Section::new(name, contents).find_or_add(&mut self.sections)
    }

    /// `None` for what the linker will place.
    pub fn address(&self, symbol: Symbol) -> Option<u32> {
        let &(section, offset) = self.places.get(&symbol)?;
        (self.is_image && section == 0).then_some(offset)
    }

    /// The address of a constant vector.
    pub fn literal(&mut self, lanes: Vec<u32>) -> Value {
        let offset = self.literals.entry(lanes).or_insert_with_key(|lanes| {
            let bytes = lanes
                .iter()
                .flat_map(|lane| lane.to_le_bytes())
                .collect_vec();
            let section = &mut self.sections[0];
            let offset = section.reserve(bytes.len() as u32, bytes.len() as u32);
            section.bytes[offset as usize..].copy_from_slice(&bytes);
            offset
        });
        Value::Address {
            symbol: self.origin,
            offset: (*offset).into(),
        }
    }
}

/// The symbols that the boot code defines.
pub(super) fn boot_symbols() -> impl Iterator<Item = (&'static str, u32)> {
    let labels = BOOT
        .labels
        .iter()
        .map(|(name, &address)| (&name[..], address));
    labels.filter(|(name, _)| name.starts_with("__"))
}

pub(super) fn boot_symbol(name: &str) -> Option<u32> {
    boot_symbols().find_map(|(own, address)| (own == name).then_some(address))
}
