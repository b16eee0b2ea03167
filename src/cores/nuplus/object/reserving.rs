//! Makes the stock linker refuse another object's definition of a name.
//!
//! That linker drops a record of `.eh_frame` whose first address is not defined, and ignores the
//! record's other relocations. So each name gets a record that starts with it, and that goes on to
//! refer to a symbol which nothing defines.

use object::{SectionKind, SymbolFlags, SymbolKind, SymbolScope, write};

use super::Field;
use super::elf::flags_of;

/// Followed by the name, it is what the linker reports as undefined.
const COMPLAINT: &str = "__misoforge_second_copy_of_";
/// The entry that the records share: its length, its kind, version 1, and no instructions.
const HEAD: [u32; 4] = [12, 0, 0x7c01_0001, 0];

pub(super) fn refuse_definitions<'a>(
    file: &mut write::Object,
    names: impl Iterator<Item = &'a str>,
) -> write::Result<()> {
    let mut names = names.peekable();
    if names.peek().is_none() {
        return Ok(());
    }
    let bytes = |words: [u32; 4]| words.map(u32::to_le_bytes).concat();
    let section = file.add_section(Vec::new(), ".eh_frame".into(), SectionKind::ReadOnlyData);
    // It may start a segment, and the board's loader writes those in whole cache lines.
    file.append_section_data(section, &bytes(HEAD), 64);
    for (name, start) in names.zip((16..).step_by(16)) {
        // Its length, its distance from the head, and two addresses.
        file.append_section_data(section, &bytes([12, start + 4, 0, 0]), 4);
        for (at, name, weak) in [
            (8, name.into(), true),
            (12, format!("{COMPLAINT}{name}"), false),
        ] {
            let symbol = file.add_symbol(write::Symbol {
                name: name.into(),
                value: 0,
                size: 0,
                // No program has thread-local symbols, so misoforge's own linker skips these.
                kind: SymbolKind::Tls,
                scope: SymbolScope::Dynamic,
                weak,
                section: write::SymbolSection::Undefined,
                flags: SymbolFlags::None,
            });
            let relocation = write::Relocation {
                offset: (start + at).into(),
                symbol,
                addend: 0,
                flags: flags_of(Field::Word),
            };
            file.add_relocation(section, relocation)?;
        }
    }
    Ok(())
}
