//! The instruction-set simulator.

use std::ops::Range;

use super::barriers::Barriers;
use super::{Access, IO_ADDRESS, Instruction, Isa, Reg, Thread, control};

/// How many instructions a thread runs before the next has its turn.
const TIME_SLICE: u64 = 4096;

/// The sizes of a core. The default is the stock nu+ with 16 MiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub threads: usize,
    pub lanes: usize,
    pub(crate) memory_bytes: usize,
}

impl Default for Shape {
    fn default() -> Self {
        Shape {
            threads: 8,
            lanes: 16,
            memory_bytes: 16 << 20,
        }
    }
}

/// Why a run stopped before its threads had ended.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("thread {thread} at {pc:#x}: {cause}")]
pub struct Fault {
    pub thread: usize,
    pub pc: u32,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("still running after {0} instructions")]
    StepLimit(u64),
    /// The program counter is misaligned or outside the image.
    #[error("jumped outside the code")]
    NoInstruction,
    /// A word that is no instruction, or one whose effect on the core is not defined.
    #[error("the word {0:#010x} is not a defined instruction")]
    Undefined(u32),
    #[error("an access of {bytes} bytes at {address:#x} is misaligned")]
    Misaligned { address: u32, bytes: usize },
    #[error("the address {0:#x} is outside memory")]
    OutsideMemory(u32),
    #[error("control register {0} is not simulated")]
    ControlRegister(u32),
    #[error("it uses the scratchpad, which the single-core system does not have")]
    Scratchpad,
    /// Every thread that has not ended is at a barrier.
    #[error("barrier {id} waits for {missing} more of the threads, and none is left to reach it")]
    Deadlock { id: u32, missing: u32 },
}

/// Sees every instruction of a run.
pub(crate) trait Observer {
    /// `thread.pc` is the address of `instruction`, and its sources are still unchanged.
    fn before(&mut self, _thread: &Thread, _instruction: Instruction) {}
    /// `pc` is the address of `instruction`, and `thread.pc` that of the next.
    fn after(&mut self, _thread: &Thread, _pc: u32, _instruction: Instruction) {}
}

impl Observer for () {}

/// A core and its memory. Stores do not change the instructions, as with an instruction cache.
pub struct Machine<'a> {
    isa: &'a Isa,
    threads: Vec<Thread>,
    memory: Vec<u8>,
    code: Vec<Option<Instruction>>,
    counts: Vec<u64>,
    /// Instructions run, the quiet ones too.
    steps: u64,
    started: usize,
    quiet: Vec<u32>,
    barriers: Barriers,
    /// The control registers that hold what was written, by index.
    stored: [u32; *control::DEBUG.end() as usize + 1],
}

impl<'a> Machine<'a> {
    /// A machine after reset, with `image` at address 0. Memory grows to hold the image.
    pub fn new(isa: &'a Isa, shape: Shape, image: &[u8]) -> Machine<'a> {
        let mut memory = vec![0; shape.memory_bytes.max(image.len())];
        memory[..image.len()].copy_from_slice(image);
        let words = image
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| u32::from_le_bytes(bytes));
        // A zero word is `not s0, s0` to the core, but here it shows that a program ran astray.
        let decode = |word| match word {
            0 => None,
            _ => Instruction::decode(word).filter(|&instruction| is_defined(instruction)),
        };
        let code: Vec<_> = words.map(decode).collect();
        Machine {
            isa,
            threads: (0..shape.threads)
                .map(|id| Thread::new(id, shape.lanes))
                .collect(),
            memory,
            counts: vec![0; code.len()],
            code,
            steps: 0,
            started: 0,
            quiet: vec![],
            barriers: Barriers::default(),
            stored: [0; _],
        }
    }

    /// Leaves the functions at `entries`, and all that they call, out of [`retired`](Self::retired)
    /// and [`count`](Self::count). A thread that jumps to one is quiet until it reaches the
    /// instruction after that jump.
    pub fn set_quiet(&mut self, entries: &[u32]) {
        self.quiet = entries.to_vec();
    }

    /// Runs the first `threads` threads until each has ended, or `limit` instructions in all.
    pub fn run(&mut self, threads: usize, limit: u64) -> Result<(), Fault> {
        self.run_observed(threads, limit, &mut ())
    }

    pub(crate) fn run_observed(
        &mut self,
        threads: usize,
        limit: u64,
        observer: &mut impl Observer,
    ) -> Result<(), Fault> {
        self.started = threads;
        while self.threads[..threads].iter().any(Thread::can_run) {
            for id in 0..threads {
                let slice = TIME_SLICE.min(limit.saturating_sub(self.steps));
                let outcome = if slice == 0 && self.threads[id].can_run() {
                    Err(Cause::StepLimit(limit))
                } else {
                    self.run_slice(id, slice, observer)
                };
                outcome.map_err(|cause| Fault {
                    thread: id,
                    pc: self.threads[id].pc,
                    cause,
                })?;
            }
        }
        self.deadlock().map_or(Ok(()), Err)
    }

    fn deadlock(&self) -> Option<Fault> {
        self.threads.iter().find_map(|thread| {
            let id = thread.parked?;
            // A barrier that shares its entry may have emptied it.
            let missing = self.barriers.missing(id).max(1);
            Some(Fault {
                thread: thread.id,
                pc: thread.pc - 4,
                cause: Cause::Deadlock { id, missing },
            })
        })
    }

    fn run_slice(
        &mut self,
        id: usize,
        steps: u64,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        for _ in 0..steps {
            let thread = &mut self.threads[id];
            if !thread.can_run() {
                break;
            }
            let pc = thread.pc;
            thread.write(Reg::PC, |_, _| pc);
            let slot = self
                .code
                .get(pc as usize / 4)
                .filter(|_| pc.is_multiple_of(4));
            let Some(instruction) = *slot.ok_or(Cause::NoInstruction)? else {
                return Err(Cause::Undefined(self.word(pc)));
            };
            observer.before(thread, instruction);
            let next = self.execute(id, instruction)?;
            let thread = &mut self.threads[id];
            thread.pc = next;
            self.steps += 1;
            if thread.quiet_until.is_some() {
                thread.quiet_until.take_if(|end| *end == next);
            } else {
                self.counts[pc as usize / 4] += 1;
                thread.retired += 1;
                if next != pc + 4 && self.quiet.contains(&next) {
                    thread.quiet_until = Some(pc + 4);
                }
            }
            observer.after(thread, pc, instruction);
        }
        Ok(())
    }

    /// Returns the address of the next instruction.
    #[inline]
    fn execute(&mut self, id: usize, instruction: Instruction) -> Result<u32, Cause> {
        let thread = &mut self.threads[id];
        let pc = thread.pc;
        match instruction {
            Instruction::Alu { op, dst, a, b } => thread.arithmetic(op, dst, a, b),
            Instruction::Custom { opcode, dst, a, b } => {
                thread
                    .custom(self.isa, opcode, dst, a, b)
                    .ok_or_else(|| Cause::Undefined(instruction.encode()))?;
            }
            Instruction::MoveImm { half, dst, value } => thread.write(dst, |thread, lane| {
                half.merge(thread.read(dst, lane), value)
            }),
            Instruction::Load {
                scratchpad: true, ..
            }
            | Instruction::Store {
                scratchpad: true, ..
            }
            | Instruction::Gather { .. }
            | Instruction::Scatter { .. } => return Err(Cause::Scratchpad),
            Instruction::Load {
                access,
                dst,
                base,
                offset,
                ..
            } => {
                let mut address = aligned(thread, access, base, offset)?;
                let mut size = access.lane_bytes();
                if access.is_vector() {
                    // A narrow one too reads a whole line, a word for each lane.
                    size = Access::Vector.bytes(thread.lanes);
                    address &= !(size as u32 - 1);
                }
                let bytes = &self.memory[span(address, size, &self.memory)?];
                thread.write(dst, |_, lane| access.widen(&bytes[4 * lane..]));
            }
            Instruction::Store {
                access,
                src,
                base,
                offset,
                ..
            } => {
                let address = aligned(thread, access, base, offset)?;
                if address < IO_ADDRESS {
                    let span = span(address, access.bytes(thread.lanes), &self.memory)?;
                    for (lane, bytes) in self.memory[span]
                        .chunks_mut(access.lane_bytes())
                        .enumerate()
                    {
                        bytes.copy_from_slice(&thread.read(src, lane).to_le_bytes()[..bytes.len()]);
                    }
                }
            }
            Instruction::Branch {
                if_zero,
                test,
                offset,
            } => {
                if (thread.read(test, 0) == 0) == if_zero {
                    return Ok(pc.wrapping_add_signed(offset));
                }
            }
            Instruction::Jump { offset } => return Ok(pc.wrapping_add_signed(offset)),
            Instruction::Call { offset } => {
                thread.write(Reg::RA, |_, _| pc + 4);
                return Ok(pc.wrapping_add_signed(offset));
            }
            Instruction::JumpTo { target } => return Ok(thread.read(target, 0)),
            Instruction::Return => return Ok(thread.read(Reg::RA, 0)),
            Instruction::CallTo { target } => {
                let target = thread.read(target, 0);
                thread.write(Reg::RA, |_, _| target.wrapping_add(4));
                return Ok(target);
            }
            Instruction::Barrier { id, count } => {
                let id = Barriers::id(thread.read(id, 0));
                thread.parked = Some(id);
                if self.barriers.arrive(id, thread.read(count, 0)) {
                    for thread in &mut self.threads {
                        thread.parked.take_if(|parked| *parked == id);
                    }
                }
            }
            Instruction::ReadControl { dst, index } => {
                let index = thread.read(index, 0);
                let value = self
                    .control(id, index)
                    .ok_or(Cause::ControlRegister(index))?;
                self.threads[id].write(dst, |_, _| value);
            }
            Instruction::WriteControl { value, index } => {
                let value = thread.read(value, 0);
                match thread.read(index, 0) {
                    control::THREAD_STATUS => thread.status = value & control::STATUS_BITS,
                    control::SIGNATURE => {}
                    index if is_stored(index) => self.stored[index as usize] = value,
                    other => return Err(Cause::ControlRegister(other)),
                }
            }
            Instruction::Flush { .. } | Instruction::Nop => {}
        }
        Ok(pc + 4)
    }

    /// Control register `index` as `thread` reads it. The counters count instructions.
    pub fn control(&self, thread: usize, index: u32) -> Option<u32> {
        use control::*;
        Some(match index {
            TILE_ID | CORE_ID => 0,
            SIGNATURE => self.isa.signature,
            THREAD_ID | GLOBAL_ID => thread as u32,
            CYCLES_LOW | DATA_MISSES | INSTRUCTION_MISSES | BLOCKED_CYCLES | KERNEL_CYCLES => {
                self.steps as u32
            }
            CYCLES_HIGH => (self.steps >> 32) as u32,
            ENABLED_THREADS => !u32::MAX.unbounded_shl(self.started as u32),
            THREAD_STATUS => self.threads[thread].status,
            THREAD_COUNT => self.threads.len() as u32,
            _ if is_stored(index) => self.stored[index as usize],
            _ => return None,
        })
    }

    /// Instructions run by all threads, with those of quiet functions.
    pub(crate) fn steps(&self) -> u64 {
        self.steps
    }

    pub fn threads(&self) -> &[Thread] {
        &self.threads
    }

    pub(crate) fn memory(&self) -> &[u8] {
        &self.memory
    }

    /// The word at `address`, which must be in memory.
    pub fn word(&self, address: u32) -> u32 {
        u32::from_le_bytes(self.memory[address as usize..].as_chunks().0[0])
    }

    /// How often the instruction at `address` ran, in all threads.
    pub fn count(&self, address: u32) -> u64 {
        self.counts.get(address as usize / 4).copied().unwrap_or(0)
    }

    /// Instructions run by all threads, up to and including the one that ended each.
    pub fn retired(&self) -> u64 {
        self.threads.iter().map(|thread| thread.retired).sum()
    }
}

fn is_defined(instruction: Instruction) -> bool {
    let drives_all_lanes =
        !matches!(instruction, Instruction::Alu { op, dst, .. } if dst.vector && op.gives_scalar());
    drives_all_lanes && instruction.destination().is_none_or(Reg::is_writable)
}

fn is_stored(index: u32) -> bool {
    matches!(index, control::ARGC | control::ARGV) || control::DEBUG.contains(&index)
}

/// The address of a load or store.
#[inline]
fn aligned(thread: &Thread, access: Access, base: Reg, offset: i16) -> Result<u32, Cause> {
    let address = thread.read(base, 0).wrapping_add_signed(offset.into());
    let bytes = access.bytes(thread.lanes);
    if address as usize & (bytes - 1) == 0 {
        Ok(address)
    } else {
        Err(Cause::Misaligned { address, bytes })
    }
}

#[inline]
fn span(address: u32, bytes: usize, memory: &[u8]) -> Result<Range<usize>, Cause> {
    let span = address as usize..address as usize + bytes;
    if span.end <= memory.len() {
        Ok(span)
    } else {
        Err(Cause::OutsideMemory(address))
    }
}
