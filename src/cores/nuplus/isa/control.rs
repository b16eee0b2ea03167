//! Indices of the control registers that the simulator knows.

use std::ops::RangeInclusive;

pub(crate) const TILE_ID: u32 = 0;
pub(crate) const CORE_ID: u32 = 1;
pub(crate) const THREAD_ID: u32 = 2;
/// Tile, core and thread together.
pub(crate) const GLOBAL_ID: u32 = 3;
pub(crate) const CYCLES_LOW: u32 = 4;
pub(crate) const CYCLES_HIGH: u32 = 5;
/// One bit for each thread that the host started. The real core leaves out those that cannot fetch
/// in that cycle.
pub(crate) const ENABLED_THREADS: u32 = 6;
pub(crate) const DATA_MISSES: u32 = 7;
pub(crate) const INSTRUCTION_MISSES: u32 = 8;
pub(crate) const THREAD_STATUS: u32 = 11;
/// One for the core, like [`ARGV`]. A kernel leaves the length of its output here.
pub(crate) const ARGC: u32 = 12;
/// The start-up code leaves the result of `main` here.
pub(crate) const ARGV: u32 = 13;
/// The threads that the core has, started or not.
pub(crate) const THREAD_COUNT: u32 = 14;
pub(crate) const BLOCKED_CYCLES: u32 = 15;
pub(crate) const KERNEL_CYCLES: u32 = 16;
/// A stock core only writes this register, with the regions that need no coherence, and reads it as
/// 0. An index that it does not know would read as X in simulation.
pub const SIGNATURE: u32 = 19;
/// Free for programs; one set for the core.
pub(crate) const DEBUG: RangeInclusive<u32> = 20..=35;

pub(crate) const STATUS_BITS: u32 = 7;
/// The value of [`THREAD_STATUS`] that ends a thread.
pub(crate) const STATUS_ENDED: u32 = 2;
