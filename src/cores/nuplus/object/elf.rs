//! Objects as the ELF files of the nu+ toolchain.

use std::path::Path;

use object::read::elf::{ElfFile32, FileHeader};
use object::{
    Architecture, BinaryFormat, Endianness, Object as _, ObjectKind, ObjectSection,
    ObjectSymbol as _, RelocationFlags, RelocationTarget, SectionFlags, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf, write,
};
use rustc_hash::FxHashMap;

use super::reserving::refuse_definitions;
use super::{Contents, Field, Object, ObjectSymbol, Relocation, Section};
use crate::cores::nuplus::image::{CONSTRUCTORS, MEMORY_BYTES, is_never_run};
use crate::host::{Error, Result, read_limited};
use crate::llvm::function::hidden_by;
use crate::llvm::ir::Linkage;

const MACHINE: u16 = 9876;
/// Where the header has it.
const MACHINE_BYTES: std::ops::Range<usize> = 18..20;
const MAX_FILE: u64 = 256 << 20;

impl Object {
    pub fn to_elf(&self) -> Result<Vec<u8>> {
        let failed = |cause| Error::new(format!("cannot write the object file: {cause}"));
        // The writer knows no nu+, and the files of this machine differ only in its number.
        let mut file =
            write::Object::new(BinaryFormat::Elf, Architecture::Riscv32, Endianness::Little);
        let mut sections = Vec::new();
        for section in &self.sections {
            let kind = match section.contents {
                Contents::Code => SectionKind::Text,
                Contents::Data => SectionKind::Data,
                Contents::Constants => SectionKind::ReadOnlyData,
                Contents::Zeros => SectionKind::UninitializedData,
            };
            let id = file.add_section(Vec::new(), section.name.clone().into(), kind);
            if section.name.starts_with(CONSTRUCTORS) {
                file.section_mut(id).flags = SectionFlags::Elf {
                    sh_type: elf::SHT_INIT_ARRAY,
                    sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE,
                };
            }
            match section.contents {
                Contents::Zeros => {
                    file.append_section_bss(id, section.bytes.len() as u64, section.align.into())
                }
                _ => file.append_section_data(id, &section.bytes, section.align.into()),
            };
            sections.push(id);
        }
        let add = |symbol: &ObjectSymbol| {
            let is_code =
                |(section, _): (usize, u32)| self.sections[section].contents == Contents::Code;
            let holder = symbol.place.map(|(section, _)| &self.sections[section]);
            let mut entry = write::Symbol {
                name: symbol.name.clone().into(),
                value: symbol.place.map_or(0, |(_, offset)| offset.into()),
                size: symbol.size.into(),
                kind: match symbol.place.map(is_code) {
                    Some(true) if symbol.size > 0 => SymbolKind::Text,
                    Some(true) => SymbolKind::Label,
                    Some(false) => SymbolKind::Data,
                    None => SymbolKind::Unknown,
                },
                scope: match symbol.linkage {
                    Linkage::Local => SymbolScope::Compilation,
                    _ => SymbolScope::Dynamic,
                },
                weak: symbol.linkage == Linkage::Weak,
                section: symbol
                    .place
                    .map_or(write::SymbolSection::Undefined, |(section, _)| {
                        write::SymbolSection::Section(sections[section])
                    }),
                flags: SymbolFlags::None,
            };
            if let Some(section) = holder.filter(|_| symbol.is_common) {
                (entry.section, entry.weak, entry.value) =
                    (write::SymbolSection::Common, false, section.align.into());
            }
            file.add_symbol(entry)
        };
        let symbols: Vec<_> = self.symbols.iter().map(add).collect();
        let hidden = self.symbols.iter().filter_map(|it| hidden_by(&it.name));
        refuse_definitions(&mut file, hidden).map_err(failed)?;
        for (section, &id) in self.sections.iter().zip(&sections) {
            for relocation in &section.relocations {
                let relocation = write::Relocation {
                    offset: relocation.at.into(),
                    symbol: symbols[relocation.symbol],
                    addend: relocation.addend.into(),
                    flags: flags_of(relocation.field),
                };
                file.add_relocation(id, relocation).map_err(failed)?;
            }
        }
        let mut bytes = file.write().map_err(failed)?;
        bytes[MACHINE_BYTES].copy_from_slice(&MACHINE.to_le_bytes());
        Ok(bytes)
    }

    pub fn read_elf(path: &Path) -> Result<Object> {
        let (bytes, name) = (read_limited(path, MAX_FILE)?, path.display().to_string());
        let refused = |cause| Error::new(format!("{name} is not an object file for nu+: {cause}"));
        let object = parse(&bytes).map_err(refused)?;
        Ok(Object { name, ..object })
    }
}

pub(super) fn flags_of(field: Field) -> RelocationFlags {
    RelocationFlags::Elf {
        r_type: elf::RelocationType(field as u32),
    }
}

fn parse(bytes: &[u8]) -> Result<Object, Box<dyn std::error::Error>> {
    let file = ElfFile32::<Endianness>::parse(bytes)?;
    if file.elf_header().e_machine(file.endian()).0 != MACHINE
        || file.kind() != ObjectKind::Relocatable
    {
        return Err("it is for another machine, or linked already".into());
    }
    let mut object = Object::default();
    let mut room = u64::from(MEMORY_BYTES);
    let mut add = |object: &mut Object, name: &str, contents, size: u64, align: u64| {
        room = room
            .checked_sub(size)
            .ok_or("its sections are larger than the memory")?;
        let mut section = Section::new(name, contents);
        section.reserve(size as u32, align as u32);
        object.sections.push(section);
        Ok::<_, &str>(object.sections.len() - 1)
    };
    let mut positions = FxHashMap::default();
    for section in file.sections() {
        let contents = match section.kind() {
            // Nothing unwinds a stack.
            _ if section.name()? == ".eh_frame" => continue,
            _ if section.name()?.starts_with(CONSTRUCTORS) || is_never_run(section.name()?) => {
                Contents::Data
            }
            SectionKind::Text => Contents::Code,
            SectionKind::Data => Contents::Data,
            SectionKind::ReadOnlyData | SectionKind::ReadOnlyString => Contents::Constants,
            SectionKind::UninitializedData => Contents::Zeros,
            _ => continue,
        };
        let position = add(
            &mut object,
            section.name()?,
            contents,
            section.size(),
            section.align(),
        )?;
        let data = section.data()?;
        object.sections[position].bytes[..data.len()].copy_from_slice(data);
        positions.insert(section.index(), position);
    }
    let mut numbers = FxHashMap::default();
    for symbol in file.symbols() {
        let place = match symbol.section_index() {
            _ if symbol.is_common() => {
                let align = symbol.elf_symbol().st_value.get(file.endian()).into();
                Some((
                    add(&mut object, ".bss", Contents::Zeros, symbol.size(), align)?,
                    0,
                ))
            }
            Some(section) if let Some(&position) = positions.get(&section) => {
                Some((position, symbol.address() as u32))
            }
            _ if symbol.is_undefined() && symbol.kind() != SymbolKind::Tls => None,
            _ => continue,
        };
        numbers.insert(symbol.index(), object.symbols.len());
        object.symbols.push(ObjectSymbol {
            name: symbol.name()?.into(),
            linkage: match (symbol.is_local(), symbol.is_weak() || symbol.is_common()) {
                (true, _) => Linkage::Local,
                (_, true) => Linkage::Weak,
                _ => Linkage::Global,
            },
            place,
            size: symbol.size() as u32,
            is_common: symbol.is_common(),
        });
    }
    for (&index, &position) in &positions {
        let section = &mut object.sections[position];
        for (at, relocation) in file.section_by_index(index)?.relocations() {
            let mut fields = [
                Field::Word,
                Field::Distance,
                Field::HighHalf,
                Field::LowHalf,
            ]
            .into_iter();
            let field = fields.find(|&field| flags_of(field) == relocation.flags());
            let symbol = match relocation.target() {
                RelocationTarget::Symbol(symbol) => numbers.get(&symbol),
                _ => None,
            };
            let (Some(field), Some(&symbol), true) =
                (field, symbol, at + 4 <= section.bytes.len() as u64)
            else {
                return Err(format!(
                    "the relocation at {at:#x} in {} cannot be applied",
                    section.name
                )
                .into());
            };
            let (at, addend) = (at as u32, relocation.addend() as i32);
            section.relocations.push(Relocation {
                at,
                field,
                symbol,
                addend,
            });
        }
    }
    Ok(object)
}
