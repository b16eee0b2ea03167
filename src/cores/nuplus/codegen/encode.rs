//! Turns the lines of all functions, and the data, into an object.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Unit;
use super::data::{Data, boot_symbol, boot_symbols};
use super::expand::{call_through, load_address};
use super::frame::SCRATCH;
use super::line::{Line, Link};
use crate::cores::nuplus::isa::{Half, Instruction, fits_jump};
use crate::cores::nuplus::object::{Contents, Field, Object, ObjectSymbol, Relocation, Section};
use crate::llvm::Purpose;
use crate::llvm::function::is_demand;
use crate::llvm::ir::{Function, Init, Linkage, Module, Symbol, Value};

/// A function's index in the module, and its blocks in order.
pub(super) type Code = (usize, Vec<(usize, Vec<Line>)>);

pub(crate) struct Encoded {
    /// In an image, its last section is the code.
    pub object: Object,
    /// The function, the block of the IR and the offset in the code of each count.
    pub counters: Vec<(usize, usize, u32)>,
}

pub(super) fn encode(
    unit: &Unit,
    module: &Module,
    symbols: &[Symbol],
    data: Data,
    mut functions: Vec<Code>,
) -> Encoded {
    lengthen(&mut functions, unit);
    let Data {
        mut sections,
        mut places,
        origin,
        ..
    } = data;
    let first_code = sections.len();
    sections.push(code_section(".text"));
    let blocks = place_code(&functions, unit, &mut sections, &mut places);

    let numbers: FxHashMap<Symbol, usize> =
        symbols.iter().copied().chain([origin]).zip(0..).collect();
    let mut table = symbol_table(module, symbols, &places, &functions);
    table.push(label(".Lconstants", Linkage::Local, (0, 0)));
    let first_start = table.len();
    let starts = first_code..sections.len();
    table.extend(starts.map(|section| label(".Lcode", Linkage::Local, (section, 0))));
    add_aliases(&mut table, module, &places);
    if unit.purpose == Purpose::Image {
        let boot = boot_symbols();
        table.extend(boot.map(|(name, address)| label(name, Linkage::Global, (0, address))));
    }

    relocate_data(module, symbols, &places, &numbers, &mut sections);
    if unit.purpose == Purpose::Object {
        keep_demands(&table, &mut sections[first_code..]);
    }
    let mut counters = Vec::new();
    let lines = functions.iter().flat_map(|(index, code)| {
        let (section, start) = places[&Symbol::Function(*index)];
        let lines = code.iter().flat_map(|(_, lines)| lines);
        (lines.zip((start..).step_by(4))).map(move |(line, at)| (*index, section, at, line))
    });
    for (function, section, at, line) in lines {
        let (text, code_start) = (&mut sections[section], first_start + section - first_code);
        let (field, mut word) = (field_of(line.instruction), line.instruction.encode());
        let mut refer = |symbol, addend| {
            text.relocations.push(Relocation {
                at,
                field,
                symbol,
                addend,
            })
        };
        match line.link {
            Some(Link::Block(block)) if field == Field::Distance => {
                word = field.fill(word, at, blocks[&(function, block)])
            }
            Some(Link::Block(block)) => refer(code_start, blocks[&(function, block)] as i32),
            Some(Link::Symbol(symbol, offset)) => refer(numbers[&symbol], offset),
            Some(Link::Count(block)) => counters.push((function, block, at)),
            Some(Link::Trap) => word = 0,
            Some(Link::Fence) | None => {}
        }
        if field == Field::Word && matches!(line.link, Some(Link::Block(_))) {
            word = 0;
        }
        text.bytes[at as usize..][..4].copy_from_slice(&word.to_le_bytes());
    }
    let object = Object {
        name: "the sources".into(),
        sections,
        symbols: table,
    };
    Encoded { object, counters }
}

/// Makes room for each function. Gives the offset of each block, by its function and its number.
fn place_code(
    functions: &[Code],
    unit: &Unit,
    sections: &mut Vec<Section>,
    places: &mut Places,
) -> FxHashMap<(usize, usize), u32> {
    let mut blocks = FxHashMap::default();
    for (index, code) in functions {
        let function = &unit.module.functions[*index];
        let name = own_section(function, unit).unwrap_or(".text");
        let position = code_section(name).find_or_add(sections);
        let text = &mut sections[position];
        let start = text.reserve(0, function.align);
        places.insert(Symbol::Function(*index), (position, start));
        for (block, lines) in code {
            blocks.insert((*index, *block), text.reserve(4 * lines.len() as u32, 4));
        }
    }
    blocks
}

/// Adds a relocation for each pointer in the data. `numbers` has each symbol's place in the table.
fn relocate_data(
    module: &Module,
    symbols: &[Symbol],
    places: &Places,
    numbers: &FxHashMap<Symbol, usize>,
    sections: &mut [Section],
) {
    for &symbol in symbols {
        if let Symbol::Global(index) = symbol
            && let Init::Data { relocations, .. } = &module.globals[index].init
        {
            let (section, start) = places[&symbol];
            let pointers = relocations.iter().map(|pointer| Relocation {
                at: start + pointer.at as u32,
                field: Field::Word,
                symbol: numbers[&pointer.symbol],
                addend: pointer.offset as i32,
            });
            sections[section].relocations.extend(pointers);
        }
    }
}

/// The stock linker can drop data that no code refers to, so each demand's address follows the code.
fn keep_demands(table: &[ObjectSymbol], code: &mut [Section]) {
    for symbol in table.iter().positions(|it| is_demand(&it.name)) {
        for section in &mut *code {
            let at = section.reserve(4, 4);
            section.relocations.push(Relocation {
                at,
                field: Field::Word,
                symbol,
                addend: 0,
            });
        }
    }
}

fn code_section(name: &str) -> Section {
    Section {
        // Cache lines then divide the code in the same way, whatever lies before it.
        align: 64,
        ..Section::new(name, Contents::Code)
    }
}

/// An image has no linker script that could place a section.
fn own_section<'a>(function: &'a Function, unit: &Unit) -> Option<&'a str> {
    Some(&function.section[..]).filter(|name| !name.is_empty() && unit.purpose == Purpose::Object)
}

/// The section of each symbol that has a place, and its offset there.
type Places = FxHashMap<Symbol, (usize, u32)>;

/// An entry for each of `symbols`.
fn symbol_table(
    module: &Module,
    symbols: &[Symbol],
    places: &Places,
    functions: &[Code],
) -> Vec<ObjectSymbol> {
    let sizes = functions
        .iter()
        .map(|(index, code)| (*index, bytes_of(code) as u32));
    let sizes: FxHashMap<_, _> = sizes.collect();
    let entry = |&symbol: &Symbol| ObjectSymbol {
        name: module.name_of(symbol).into(),
        linkage: module.linkage_of(symbol),
        place: places
            .get(&symbol)
            .copied()
            .filter(|_| module.defines(symbol)),
        size: match symbol {
            Symbol::Function(index) => sizes.get(&index).copied().unwrap_or(0),
            Symbol::Global(index) => module.globals[index].size as u32,
        },
        is_common: matches!(symbol, Symbol::Global(index) if module.globals[index].is_common),
    };
    symbols.iter().map(entry).collect()
}

/// A weak alias that the code refers to has an entry already, which now gets its place.
fn add_aliases(table: &mut Vec<ObjectSymbol>, module: &Module, places: &Places) {
    for (name, linkage, value) in &module.aliases {
        if let Value::Address { symbol, offset } = value
            && let Some(&(section, start)) = places.get(symbol)
        {
            let alias = label(
                name,
                *linkage,
                (section, start.wrapping_add(*offset as u32)),
            );
            match table.iter_mut().find(|each| each.name == *name) {
                Some(used) => *used = alias,
                None => table.push(alias),
            }
        }
    }
}

fn label(name: &str, linkage: Linkage, place: (usize, u32)) -> ObjectSymbol {
    ObjectSymbol {
        name: name.into(),
        linkage,
        place: Some(place),
        size: 0,
        is_common: false,
    }
}

fn field_of(instruction: Instruction) -> Field {
    match instruction {
        Instruction::Branch { .. } | Instruction::Jump { .. } | Instruction::Call { .. } => {
            Field::Distance
        }
        Instruction::MoveImm {
            half: Half::High, ..
        } => Field::HighHalf,
        Instruction::MoveImm { .. } => Field::LowHalf,
        _ => Field::Word,
    }
}

/// Replaces the calls and jumps that may not reach.
fn lengthen(functions: &mut [Code], unit: &Unit) {
    let others = unit
        .objects
        .iter()
        .flat_map(Object::code)
        .map(|each| each.bytes.len() as i64 + i64::from(each.align));
    let module = &unit.module;
    let source = |code: &Code| &module.functions[code.0];
    let own = (functions.iter()).map(|code| bytes_of(&code.1) + i64::from(source(code).align));
    let all_are_near = fits_jump(own.chain(others).sum())
        && (functions.iter()).all(|code| own_section(source(code), unit).is_none());
    // The data lies between the code and the boot code.
    let is_near = |symbol| all_are_near && boot_symbol(module.name_of(symbol)).is_none();
    let lengthened = |line: &Line| match (line.instruction, line.link) {
        (Instruction::Call { .. }, Some(link @ Link::Symbol(symbol, _))) if !is_near(symbol) => {
            [load_address(SCRATCH, link), call_through(SCRATCH)].concat()
        }
        _ => vec![*line],
    };
    for (_, blocks) in functions {
        for (_, lines) in &mut *blocks {
            *lines = lines.iter().flat_map(lengthened).collect();
        }
        if !fits_jump(bytes_of(blocks)) {
            lengthen_far_jumps(blocks);
        }
    }
}

fn bytes_of(blocks: &[(usize, Vec<Line>)]) -> i64 {
    blocks.iter().map(|(_, lines)| 4 * lines.len() as i64).sum()
}

/// Distances are taken as if every jump grew, so one pass is enough.
fn lengthen_far_jumps(blocks: &mut [(usize, Vec<Line>)]) {
    let most_bytes = |line: &Line| 4 * long_jump(line).map_or(1, |lines| lines.len() as i64);
    let (mut starts, mut end) = (FxHashMap::default(), 0);
    for (block, lines) in &*blocks {
        starts.insert(*block, end);
        end += lines.iter().map(most_bytes).sum::<i64>();
    }
    for (block, lines) in blocks {
        let mut address = starts[block];
        for line in std::mem::take(lines) {
            let is_far =
                matches!(line.link, Some(Link::Block(next)) if !fits_jump(starts[&next] - address));
            match long_jump(&line) {
                Some(long) if is_far => lines.extend(long),
                _ => lines.push(line),
            }
            address += most_bytes(&line);
        }
    }
}

/// What stands for a jump or branch to a block at any distance.
fn long_jump(line: &Line) -> Option<Vec<Line>> {
    let mut lines = Vec::from(load_address(SCRATCH, line.link?));
    lines.push(Line::new(Instruction::JumpTo { target: SCRATCH }));
    let mut skip = line.instruction;
    match &mut skip {
        Instruction::Jump { .. } => {}
        Instruction::Branch {
            if_zero, offset, ..
        } => {
            (*if_zero, *offset) = (!*if_zero, 4 + 4 * lines.len() as i32);
            lines.insert(0, Line::new(skip));
        }
        _ => return None,
    }
    Some(lines)
}
