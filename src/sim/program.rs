//! A program that was compiled for a core, and what it took to run.

use serde::Serialize;

/// After this many instructions a program is taken never to end.
pub(crate) const DEFAULT_STEP_LIMIT: u64 = 500_000_000;

/// A program that was compiled and simulated.
pub struct Build {
    pub figures: Figures,
    pub(crate) custom: Vec<Usage>,
    /// The listing and the memory image as text, each with the ending of its file.
    pub files: [(&'static str, String); 2],
    pub(crate) image: Vec<u8>,
    /// Where the program leaves what `main` returns.
    pub(crate) result_address: u32,
}

/// One build's figures: the RTL's if it ran, and otherwise the simulator's.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figures {
    pub result: i32,
    pub cycles: Option<u64>,
    pub instructions: u64,
    pub(crate) code_bytes: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Usage {
    pub name: String,
    /// Places in the code.
    pub uses: u64,
    pub executions: u64,
}
