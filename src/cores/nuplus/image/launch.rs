//! Completes an image with what its start-up code must know.

use super::{BOOT, ENTRY, EXIT, Executable, FLUSH_FILES, MEMORY_BYTES};
use crate::cores::nuplus::isa::control;
use crate::cores::nuplus::library::{INPUTS, Inputs};
use crate::host::{Error, Result};

/// One of several threads has this much stack. The 256 bytes more keep the stacks from competing
/// for the same sets of the cache.
const THREAD_STACK_BYTES: u32 = (256 << 10) + 256;

/// How a program is started.
#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    /// How many run `main`. The others end at once.
    pub threads: usize,
    /// With the program's name.
    pub arguments: Vec<String>,
    /// Whether the program registers functions to run at its end.
    pub calls_exit: bool,
}

/// An image that is ready to run.
pub(crate) struct Loaded {
    pub bytes: Vec<u8>,
    /// For each thread, the lowest address of its stack.
    pub stack_floors: Vec<u32>,
}

impl Executable {
    /// The image stops on a core that does not report `signature`, unless that is 0.
    pub fn launch(
        &self,
        launch: &Launch,
        signature: u32,
        inputs: Option<&Inputs>,
    ) -> Result<Loaded> {
        let mut image = self.image.clone();
        let symbol = |name: &str| self.symbols().get(name).copied();
        let mut append = |bytes: &dyn Fn(u32) -> Vec<u8>| {
            let address = (image.bytes.len() as u32).next_multiple_of(4);
            image.write(address, &bytes(address));
            address
        };
        let texts = launch
            .arguments
            .iter()
            .map(|text| [text.as_bytes(), &[0]].concat());
        let pointers: Vec<u32> = texts
            .map(|text| append(&|_| text.clone()))
            .chain([0])
            .collect();
        let argv = append(&|_| bytes_of(&pointers));
        if let Some((inputs, pointer)) = inputs.zip(symbol(INPUTS)) {
            let table = append(&|address| inputs.table(address));
            image.write(pointer, &table.to_le_bytes());
        }

        let (threads, end) = (
            launch.threads as u32,
            (image.bytes.len() as u32).next_multiple_of(64),
        );
        let free = MEMORY_BYTES.saturating_sub(end);
        let stack_bytes = match symbol("__heap_start") {
            _ if threads > 1 => THREAD_STACK_BYTES,
            Some(_) => (free / 4) & !63,
            None => free,
        };
        let heap_bytes = free
            .checked_sub(threads * stack_bytes)
            .filter(|_| free > 0)
            .ok_or_else(|| {
                Error::new(format!(
                    "the program, its input and its stacks do not fit into the {} MiB of memory",
                    MEMORY_BYTES >> 20
                ))
            })?;
        let settings = [
            threads,
            MEMORY_BYTES,
            stack_bytes,
            symbol(ENTRY).unwrap_or(0),
            // `struct launch` of start.c.
            control::SIGNATURE,
            signature,
            launch.arguments.len() as u32,
            argv,
            self.constructors,
            symbol(EXIT).filter(|_| launch.calls_exit).unwrap_or(0),
            symbol(FLUSH_FILES).unwrap_or(0),
            end,
            (heap_bytes / threads) & !63,
        ];
        image.write(BOOT.labels["__thread_count"], &bytes_of(&settings));
        Ok(Loaded {
            bytes: image.bytes,
            stack_floors: (1..=threads)
                .map(|nth| MEMORY_BYTES - nth * stack_bytes)
                .collect(),
        })
    }
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
