//! What the fuzz targets share.

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use misoforge::cores::Core;
use misoforge::dfg::{Graph, postfix};
use misoforge::extension::{Config, Extension, Room};
use misoforge::host::{FileSet, Result, Source};

/// A stalling unit, staging and an immediate: between them they use every anchor.
pub static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let text = "instruction = [
        { name = 'quotient', expr = '(uint8_t)a / (uint8_t)b + c', form = 'scalar' },
        { name = 'offset', expr = 'a + imm', unit = 'other' },
    ]";
    Config::from_toml("fuzz", Source::new("fuzz.toml", text)).unwrap()
});
pub static ROOM: LazyLock<Room> = LazyLock::new(|| Core::new(None, None).room().unwrap());
pub static EXTENSION: LazyLock<Extension> = LazyLock::new(|| CONFIG.check(&ROOM).unwrap());

/// Bad input may be refused, but the refusal must print.
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    result
        .map_err(|error| (error.render(false), error.to_json()))
        .ok()
}

pub fn check_graph(graph: &Graph) {
    graph.eval_lanes(&[[7, 0, u32::MAX, 1 << 31]; 4], 4, 0b1011);
    // Printing adds tokens, so a graph near the limit on a line's length need not parse back.
    if graph.node_count() < 4000 && !graph.has_state() && graph.tables().is_empty() {
        assert!(postfix::parse(&postfix::print(graph)).unwrap() == *graph);
    }
}

/// A change to a tree. A few of them leave it close enough to a real one to reach the patcher.
#[derive(Arbitrary, Debug)]
pub struct Damage<'a> {
    file: u8,
    at: u16,
    removed: u8,
    inserted: Insertion<'a>,
}

#[derive(Arbitrary, Debug)]
enum Insertion<'a> {
    Bytes(&'a [u8]),
    Copy { from: u16, length: u8 },
}

pub fn damaged(tree: &FileSet, names: &[&str], damage: &[Damage]) -> FileSet {
    let mut tree = tree.clone();
    for change in damage {
        let text = tree
            .get_mut(names[usize::from(change.file) % names.len()])
            .unwrap();
        let span = |start: u16, length: u8| {
            let start = usize::from(start) % (text.len() + 1);
            start..text.len().min(start + usize::from(length))
        };
        let inserted = match change.inserted {
            Insertion::Bytes(bytes) => bytes.to_vec(),
            Insertion::Copy { from, length } => text[span(from, length)].to_vec(),
        };
        let removed = span(change.at, change.removed.saturating_sub(128));
        text.splice(removed, inserted);
    }
    tree
}
