//! The nu+ integer instruction set with an extension: encodings, assembler and simulator.

mod alu;
mod assembler;
mod custom;
mod instruction;
mod machine;

pub use alu::AluOp;
pub use assembler::{Image, assemble, is_mnemonic};
pub use custom::{Custom, Isa, RegisterForm};
pub(crate) use instruction::{Access, Half, Operand, fits_immediate, fits_jump};
pub use instruction::{Instruction, Reg};
pub use machine::{Cause, Fault, Machine, Shape};
pub(crate) use machine::{Observer, Thread};

/// Where threads start.
pub(crate) const BOOT_ADDRESS: u32 = 0x400;
/// Where the core jumps after a misaligned access.
pub(crate) const TRAP_ADDRESS: u32 = 0x380;

/// Indices of the control registers that the simulator knows.
pub mod control {
    pub(crate) const TILE_ID: u32 = 0;
    pub(crate) const CORE_ID: u32 = 1;
    pub(crate) const THREAD_ID: u32 = 2;
    pub(crate) const THREAD_STATUS: u32 = 11;
    pub(crate) const THREAD_COUNT: u32 = 14;
    /// A stock core only writes this register, and reads it as 0. An index that it does not know
    /// would read as X in simulation.
    pub const SIGNATURE: u32 = 19;
    /// The value of [`THREAD_STATUS`] that ends a thread.
    pub(crate) const STATUS_ENDED: u32 = 2;
}
