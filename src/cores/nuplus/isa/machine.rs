//! The instruction-set simulator.

use std::ops::Range;

use super::{Access, AluOp, BOOT_ADDRESS, Instruction, Isa, Operand, Reg, RegisterForm, control};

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
}

/// Sees every instruction of a run.
pub(crate) trait Observer {
    /// `thread.pc` is the address of `instruction`, and its sources are still unchanged.
    fn before(&mut self, _thread: &Thread, _instruction: Instruction) {}
    /// `pc` is the address of `instruction`, and `thread.pc` that of the next.
    fn after(&mut self, _thread: &Thread, _pc: u32, _instruction: Instruction) {}
}

impl Observer for () {}

/// A hardware thread. Registers start at zero.
#[derive(Clone, Debug)]
pub struct Thread {
    pub id: usize,
    pub pc: u32,
    pub retired: u64,
    pub(crate) ended: bool,
    lanes: usize,
    scalars: [u32; Reg::COUNT as usize],
    vectors: Vec<u32>,
    staged: [Vec<u32>; 2],
}

impl Thread {
    fn new(id: usize, lanes: usize) -> Thread {
        Thread {
            id,
            pc: BOOT_ADDRESS,
            retired: 0,
            ended: false,
            lanes,
            scalars: [0; Reg::COUNT as usize],
            vectors: vec![0; lanes * usize::from(Reg::COUNT)],
            staged: [vec![0; lanes], vec![0; lanes]],
        }
    }

    /// A register as `lane` sees it: a scalar is the same in all lanes.
    #[inline]
    pub fn read(&self, reg: Reg, lane: usize) -> u32 {
        if reg.vector {
            self.vectors[usize::from(reg.index) * self.lanes + lane]
        } else {
            self.scalars[usize::from(reg.index % Reg::COUNT)]
        }
    }

    #[inline]
    pub fn operand(&self, operand: Operand, lane: usize) -> u32 {
        match operand {
            Operand::Reg(reg) => self.read(reg, lane),
            Operand::Imm(value) => value as u32,
        }
    }

    /// The staged input `c` (slot 0) or `d` (slot 1).
    pub(crate) fn staged(&self, slot: usize, lane: usize) -> u32 {
        self.staged[slot][lane]
    }

    /// One bit for each lane.
    pub fn mask(&self) -> u32 {
        self.read(Reg::MASK, 0) & !u32::MAX.unbounded_shl(self.lanes as u32)
    }

    /// Writes `value(lane)` to a scalar, or to the enabled lanes of a vector.
    #[inline]
    fn write(&mut self, dst: Reg, value: impl Fn(&Thread, usize) -> u32) {
        if !dst.vector {
            self.scalars[usize::from(dst.index % Reg::COUNT)] = value(self, 0);
            return;
        }
        let mask = self.mask();
        for lane in (0..self.lanes).filter(|lane| mask >> lane & 1 == 1) {
            self.vectors[usize::from(dst.index) * self.lanes + lane] = value(self, lane);
        }
    }

    fn all_lanes(&self, operand: Operand) -> Vec<u32> {
        (0..self.lanes)
            .map(|lane| self.operand(operand, lane))
            .collect()
    }

    #[inline]
    fn arithmetic(&mut self, op: AluOp, dst: Reg, a: Reg, b: Operand) {
        let lanes = self.lanes;
        let in_lane =
            |thread: &Thread, lane| op.apply(thread.read(a, lane), thread.operand(b, lane));
        if matches!(op, AluOp::Shuffle | AluOp::GetLane) {
            // A copy, because the destination may be the source.
            let source = self.all_lanes(Operand::Reg(a));
            self.write(dst, |thread, lane| {
                source[thread.operand(b, lane) as usize % lanes]
            });
        } else if op == AluOp::CreateMask || (a.vector || b.is_vector()) && op.is_compare() {
            self.write(dst, |thread, _| {
                (0..lanes).map(|lane| in_lane(thread, lane) << lane).sum()
            });
        } else {
            self.write(dst, in_lane);
        }
    }

    /// `None` if the extension has no such instruction.
    fn custom(&mut self, isa: &Isa, opcode: u8, dst: Reg, a: Reg, b: Operand) -> Option<()> {
        if isa.is_staging(opcode, b) {
            for (slot, source) in [Operand::Reg(a), b].into_iter().enumerate() {
                for lane in 0..self.lanes {
                    self.staged[slot][lane] = self.operand(source, lane);
                }
            }
            return Some(());
        }
        let custom = isa.custom(opcode, b)?;
        let form = RegisterForm::of(dst, a, b);
        if !custom.has_form(form) {
            self.write(dst, |_, _| 0);
        } else if form == RegisterForm::SSS {
            let inputs = [
                self.read(a, 0),
                self.operand(b, 0),
                self.staged(0, 0),
                self.staged(1, 0),
            ];
            let result = custom.graph.eval(&inputs.map(u64::from)) as u32;
            self.write(dst, |_, _| result);
        } else {
            let (a, b) = (self.all_lanes(Operand::Reg(a)), self.all_lanes(b));
            let inputs = [&a, &b, &self.staged[0], &self.staged[1]];
            let result = custom
                .graph
                .eval_lanes(&inputs, self.lanes, self.mask().into());
            self.write(dst, |_, lane| result[lane]);
        }
        Some(())
    }
}

/// A core and its memory. Stores do not change the instructions, as with an instruction cache.
pub struct Machine<'a> {
    isa: &'a Isa,
    threads: Vec<Thread>,
    memory: Vec<u8>,
    code: Vec<Option<Instruction>>,
    counts: Vec<u64>,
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
        let decode = |word| {
            Instruction::decode(word).filter(|&instruction| word != 0 && is_defined(instruction))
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
        }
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
        while self.threads[..threads].iter().any(|thread| !thread.ended) {
            for id in 0..threads {
                let slice = TIME_SLICE.min(limit.saturating_sub(self.retired()));
                let outcome = if slice == 0 && !self.threads[id].ended {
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
        Ok(())
    }

    fn run_slice(
        &mut self,
        id: usize,
        steps: u64,
        observer: &mut impl Observer,
    ) -> Result<(), Cause> {
        for _ in 0..steps {
            let thread = &mut self.threads[id];
            if thread.ended {
                break;
            }
            let pc = thread.pc;
            thread.scalars[usize::from(Reg::PC.index)] = pc;
            let slot = self
                .code
                .get(pc as usize / 4)
                .filter(|_| pc.is_multiple_of(4));
            let Some(instruction) = *slot.ok_or(Cause::NoInstruction)? else {
                return Err(Cause::Undefined(self.word(pc)));
            };
            observer.before(thread, instruction);
            let next = self.execute(id, instruction)?;
            self.counts[pc as usize / 4] += 1;
            let thread = &mut self.threads[id];
            thread.pc = next;
            thread.retired += 1;
            observer.after(thread, pc, instruction);
        }
        Ok(())
    }

    /// Returns the address of the next instruction.
    #[inline]
    fn execute(&mut self, id: usize, instruction: Instruction) -> Result<u32, Cause> {
        let thread_count = self.threads.len();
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
                access,
                dst,
                base,
                offset,
            } => {
                let bytes = &self.memory[span(thread, access, base, offset, self.memory.len())?];
                thread.write(dst, |_, lane| match access {
                    Access::I8 => bytes[0] as i8 as u32,
                    Access::U8 => bytes[0].into(),
                    Access::I16 => i16::from_le_bytes([bytes[0], bytes[1]]) as u32,
                    Access::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
                    Access::Word | Access::Vector => u32::from_le_bytes(bytes.as_chunks().0[lane]),
                });
            }
            Instruction::Store {
                access,
                src,
                base,
                offset,
            } => {
                let span = span(thread, access, base, offset, self.memory.len())?;
                for (lane, bytes) in self.memory[span].chunks_mut(4).enumerate() {
                    bytes.copy_from_slice(&thread.read(src, lane).to_le_bytes()[..bytes.len()]);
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
            Instruction::ReadControl { dst, index } => {
                let value = match thread.read(index, 0) {
                    control::TILE_ID | control::CORE_ID => 0,
                    control::THREAD_ID => id,
                    control::THREAD_COUNT => thread_count,
                    other => return Err(Cause::ControlRegister(other)),
                };
                thread.write(dst, |_, _| value as u32);
            }
            Instruction::WriteControl { value, index } => match thread.read(index, 0) {
                control::THREAD_STATUS => {
                    thread.ended = thread.read(value, 0) == control::STATUS_ENDED
                }
                other => return Err(Cause::ControlRegister(other)),
            },
            Instruction::Flush { .. } | Instruction::Nop => {}
        }
        Ok(pc + 4)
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

/// The bytes of memory that a load or store touches.
#[inline]
fn span(
    thread: &Thread,
    access: Access,
    base: Reg,
    offset: i16,
    memory_bytes: usize,
) -> Result<Range<usize>, Cause> {
    let address = thread.read(base, 0).wrapping_add_signed(offset.into());
    let (start, bytes) = (address as usize, access.bytes(thread.lanes));
    if start & (bytes - 1) != 0 {
        Err(Cause::Misaligned { address, bytes })
    } else if start + bytes > memory_bytes {
        Err(Cause::OutsideMemory(address))
    } else {
        Ok(start..start + bytes)
    }
}
