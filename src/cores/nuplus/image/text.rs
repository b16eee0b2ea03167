//! An image as text: the listing, and the formats of the nu+ toolchain's `elf2hex`.

use super::{Executable, Placed};
use crate::cores::nuplus::isa::Isa;

const LINE_BYTES: usize = 64;

/// A file format: what is added to the stem of the name, and how to write it.
type Format = (&'static str, fn(&[u8]) -> Vec<u8>);

/// For the tree's testbench: a row for each line of memory, with the last byte first.
pub(crate) const MEMORY_FORMAT: Format = ("_mem", |image| {
    rows(image, LINE_BYTES, |text, _, line| {
        digits(text, line.iter().rev())
    })
});
/// A row for each word.
const WORD_FORMAT: Format = ("", |image| {
    rows(image, 4, |text, _, word| digits(text, word))
});
/// For the UART loader: each line after its address. Lines of zeros are there too, because a
/// board's memory does not start as zeros.
const LOADER_FORMAT: Format = ("_mem_standalone", |image| {
    rows(image, LINE_BYTES, |text, address, line| {
        text.extend(format!("{address:#010x},0x").bytes());
        digits(text, line);
    })
});

/// The image in each format, with what is added to the stem of the file's name.
pub(crate) fn hex_files(image: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let formats = [WORD_FORMAT, MEMORY_FORMAT, LOADER_FORMAT].into_iter();
    formats
        .map(|(suffix, write)| (suffix, write(image)))
        .collect()
}

fn rows(image: &[u8], size: usize, row: impl Fn(&mut Vec<u8>, usize, &[u8])) -> Vec<u8> {
    let (mut text, mut padded) = (Vec::new(), image.to_vec());
    padded.resize(image.len().next_multiple_of(size), 0);
    for (index, bytes) in padded.chunks(size).enumerate() {
        row(&mut text, index * size, bytes);
        text.push(b'\n');
    }
    text
}

fn digits<'a>(text: &mut Vec<u8>, bytes: impl IntoIterator<Item = &'a u8>) {
    let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
    text.extend(
        bytes
            .into_iter()
            .flat_map(|byte| [byte >> 4, byte & 15].map(digit)),
    );
}

impl Executable {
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
