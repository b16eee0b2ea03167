//! The nu+ integer instruction set with an extension: encodings, assembler and simulator.

mod alu;
mod assembler;
mod custom;
mod instruction;
mod machine;

pub use alu::AluOp;
pub use assembler::{AssemblyError, Image, assemble, is_mnemonic};
pub use custom::{Custom, Isa, RegisterForm};
pub use instruction::{Access, Half, Instruction, Operand, Reg, fits_immediate, fits_jump};
pub use machine::{Cause, Fault, Machine, Observer, Shape, Thread};

/// Where threads start.
pub const BOOT_ADDRESS: u32 = 0x400;
/// Where the core jumps after a misaligned access.
pub const TRAP_ADDRESS: u32 = 0x380;

/// Indices of the control registers that the simulator knows.
pub mod control {
    pub const TILE_ID: u32 = 0;
    pub const CORE_ID: u32 = 1;
    pub const THREAD_ID: u32 = 2;
    pub const THREAD_STATUS: u32 = 11;
    pub const THREAD_COUNT: u32 = 14;
    /// The value of [`THREAD_STATUS`] that ends a thread.
    pub const STATUS_ENDED: u32 = 2;
}
