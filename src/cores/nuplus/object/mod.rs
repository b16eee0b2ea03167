//! Machine code and data that are not linked yet: sections, symbols and relocations.

mod elf;
mod reserving;

use crate::llvm::ir::Linkage;

/// The section of the variables in the scratchpad.
pub(crate) const SCRATCHPAD: &str = "scratchpad";

#[derive(Clone, Debug, Default)]
pub(crate) struct Object {
    /// For messages.
    pub name: String,
    pub sections: Vec<Section>,
    pub symbols: Vec<ObjectSymbol>,
}

#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub name: String,
    pub contents: Contents,
    pub align: u32,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    Code,
    Data,
    Constants,
    Zeros,
}

#[derive(Clone, Debug)]
pub(crate) struct ObjectSymbol {
    /// Empty for one that stands for a place in a section.
    pub name: String,
    pub linkage: Linkage,
    /// The section and the offset in it; `None` if it is defined elsewhere.
    pub place: Option<(usize, u32)>,
    pub size: u32,
    /// A tentative definition under `-fcommon`. Its linkage is weak.
    pub is_common: bool,
}

impl ObjectSymbol {
    /// Of definitions that are not global, the first with the highest rank counts: a common variable
    /// comes before a weak one, and before a smaller one.
    pub fn rank(&self) -> Option<u64> {
        self.is_common.then_some(self.size.into())
    }
}

/// The word at offset `at` refers to `symbol + addend`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub at: u32,
    pub field: Field,
    pub symbol: usize,
    pub addend: i32,
}

/// Where in a word an address goes. The discriminant is the type of the ELF relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Word = 1,
    /// Of a jump or a call.
    Distance = 2,
    /// Of a move-immediate.
    HighHalf = 6,
    LowHalf = 7,
}

impl Field {
    /// `word`, which lies at `address`, made to refer to `target`.
    pub fn fill(self, word: u32, address: u32, target: u32) -> u32 {
        let (value, mask) = match self {
            Field::Word => (target, u32::MAX),
            Field::Distance => (target.wrapping_sub(address), 0x3_ffff),
            Field::HighHalf => (target >> 16 << 2, 0x3_fffc),
            Field::LowHalf => (target << 2, 0x3_fffc),
        };
        word & !mask | value & mask
    }
}

impl Section {
    pub fn new(name: &str, contents: Contents) -> Section {
        Section {
            name: name.into(),
            contents,
            align: 4,
            bytes: Vec::new(),
            relocations: Vec::new(),
        }
    }

    /// The position of the section that is like this one in name and contents. If `sections` has none, it gets this one.
    pub fn find_or_add(self, sections: &mut Vec<Section>) -> usize {
        let is_like = |it: &Section| it.name == self.name && it.contents == self.contents;
        sections.iter().position(is_like).unwrap_or_else(|| {
            sections.push(self);
            sections.len() - 1
        })
    }

    /// Makes room for `size` bytes at the end, and gives their offset.
    pub fn reserve(&mut self, size: u32, align: u32) -> u32 {
        let offset = (self.bytes.len() as u32).next_multiple_of(align.max(1));
        self.bytes.resize((offset + size) as usize, 0);
        self.align = self.align.max(align);
        offset
    }
}

impl Object {
    /// The sections that hold instructions.
    pub fn code(&self) -> impl Iterator<Item = &Section> {
        self.sections
            .iter()
            .filter(|section| section.contents == Contents::Code)
    }

    /// The symbols that other objects see, or that this one needs from them.
    pub fn shared(&self, defined: bool) -> impl Iterator<Item = &ObjectSymbol> {
        let symbols = self.symbols.iter();
        symbols
            .filter(move |each| each.linkage != Linkage::Local && each.place.is_some() == defined)
    }
}
