//! Gives the code its addresses and writes the memory image.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::data::{Data, MEMORY_BYTES};
use super::expand::{call_through, load_address};
use super::frame::SCRATCH;
use super::line::{Line, Link};
use crate::cores::nuplus::isa::{Half, Image, Instruction, Isa, fits_jump};
use crate::host::{Error, Result};
use crate::llvm::ir::{Init, Module, Symbol};

/// A function's index in the module, and its blocks in order.
pub(crate) type Code = (usize, Vec<(usize, Vec<Line>)>);

/// A program for thread 0, to be loaded at address 0.
pub(crate) struct Executable {
    pub image: Image,
    pub functions: Vec<Placed>,
    /// The function, the block of the IR and the address of each count.
    pub(super) counters: Vec<(usize, usize, u32)>,
}

pub(crate) struct Placed {
    pub name: String,
    pub addresses: Range<u32>,
}

impl Executable {
    /// Where the result of `main` is, once the thread has ended.
    pub fn result_address(&self) -> u32 {
        self.image.labels["result"]
    }

    pub fn function_at(&self, address: u32) -> Option<&Placed> {
        self.functions
            .iter()
            .find(|function| function.addresses.contains(&address))
    }

    pub fn code(&self) -> Range<u32> {
        self.functions[0].addresses.start..self.image.bytes.len() as u32
    }

    /// `None` for a trap or an entry of a jump table.
    pub fn instruction_at(&self, address: u32) -> Option<Instruction> {
        // A word below `MEMORY_BYTES` is data: only `not`, never generated, encodes so low.
        Some(self.word(address))
            .filter(|&word| word >= MEMORY_BYTES)
            .and_then(Instruction::decode)
    }

    fn word(&self, address: u32) -> u32 {
        u32::from_le_bytes(self.image.bytes.as_chunks().0[address as usize / 4])
    }

    /// The image as the toolchain writes it: a row of hex digits for each 64 bytes, the last first.
    pub fn hex(&self) -> String {
        let row = |bytes: &[u8]| {
            let digits = |index: usize| format!("{:02x}", bytes.get(index).unwrap_or(&0));
            (0..64).rev().map(digits).collect::<String>() + "\n"
        };
        self.image.bytes.chunks(64).map(row).collect()
    }

    /// The code as assembly text, each line with its address and the note that `remark` gives for it.
    pub fn listing(&self, isa: &Isa, remark: impl Fn(u32) -> String) -> String {
        let line = |address: u32| {
            let data = || format!(".word {:#x}", self.word(address));
            let text = self
                .instruction_at(address)
                .map_or_else(data, |instruction| isa.disassemble(instruction));
            format!("    {text:32}# {address:#x} {}\n", remark(address))
        };
        let function = |placed: &Placed| {
            let lines: String = placed.addresses.clone().step_by(4).map(line).collect();
            format!("{}:\n{lines}", placed.name)
        };
        self.functions.iter().map(function).collect()
    }
}

/// `symbols` starts with `main`.
pub fn link(
    module: &Module,
    symbols: &[Symbol],
    mut data: Data,
    mut functions: Vec<Code>,
) -> Result<Executable> {
    if !fits_jump(functions.iter().map(|code| bytes_of(&code.1)).sum()) {
        functions
            .iter_mut()
            .flat_map(|code| &mut code.1)
            .for_each(|(_, lines)| lengthen_calls(lines));
    }
    for (_, blocks) in &mut functions {
        if !fits_jump(bytes_of(blocks)) {
            lengthen_far_jumps(blocks);
        }
    }

    let mut end = data.end().next_multiple_of(64);
    let (mut entries, mut blocks, mut placed) =
        (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (index, code) in &functions {
        let start = end;
        for (block, lines) in code {
            blocks.insert((*index, *block), end);
            end += 4 * lines.len() as u32;
        }
        entries.insert(Symbol::Function(*index), start);
        placed.push(Placed {
            name: module.functions[*index].name.clone(),
            addresses: start..end,
        });
    }

    if end >= MEMORY_BYTES {
        return Err(Error::new(format!(
            "the program's code and data do not fit into the {} MiB of memory",
            MEMORY_BYTES >> 20
        )));
    }

    let mut words = vec![
        (data.image.labels["stack_top"], MEMORY_BYTES),
        (data.image.labels["main"], entries[&symbols[0]]),
    ];
    let address_of = |symbol| data.address(symbol).unwrap_or_else(|| entries[&symbol]);
    for &symbol in symbols {
        if let Symbol::Global(index) = symbol
            && let Init::Data { relocations, .. } = &module.globals[index].init
        {
            for pointer in relocations {
                let target = address_of(pointer.symbol).wrapping_add(pointer.offset as u32);
                words.push((address_of(symbol) + pointer.at as u32, target));
            }
        }
    }
    let mut counters = Vec::new();
    for ((index, code), Placed { addresses, .. }) in functions.iter().zip(&placed) {
        let lines = code.iter().flat_map(|(_, lines)| lines);
        for (address, line) in addresses.clone().step_by(4).zip(lines) {
            let refer_to = |target| patch(line.instruction, address, target);
            let word = match line.link {
                None => line.instruction.encode(),
                Some(Link::Block(block)) => refer_to(blocks[&(*index, block)]),
                Some(Link::Function(callee)) => refer_to(address_of(Symbol::Function(callee))),
                Some(Link::Count(block)) => {
                    counters.push((*index, block, address));
                    line.instruction.encode()
                }
                Some(Link::Trap) => 0,
            };
            words.push((address, word));
        }
    }
    words
        .into_iter()
        .for_each(|(address, word)| data.image.write(address, &word.to_le_bytes()));
    Ok(Executable {
        image: data.image,
        functions: placed,
        counters,
    })
}

fn bytes_of(blocks: &[(usize, Vec<Line>)]) -> i64 {
    blocks.iter().map(|(_, lines)| 4 * lines.len() as i64).sum()
}

fn lengthen_calls(lines: &mut Vec<Line>) {
    let lengthened = |line: &Line| match (line.instruction, line.link) {
        (Instruction::Call { .. }, Some(link)) => {
            [load_address(SCRATCH, link), call_through(SCRATCH)].concat()
        }
        _ => vec![*line],
    };
    *lines = lines.iter().flat_map(lengthened).collect();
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

/// The word of an instruction at `address` that refers to `target`.
fn patch(mut instruction: Instruction, address: u32, target: u32) -> u32 {
    match &mut instruction {
        Instruction::Branch { offset, .. }
        | Instruction::Jump { offset }
        | Instruction::Call { offset } => {
            *offset = target.wrapping_sub(address) as i32;
        }
        Instruction::MoveImm { half, value, .. } => {
            let shift = if *half == Half::High { 16 } else { 0 };
            *value = (target >> shift) as u16;
        }
        _ => return target,
    }
    instruction.encode()
}
