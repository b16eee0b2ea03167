//! Allocated machine code to final instructions: frames, spills and pseudo-instructions.

use super::Target;
use super::alias::{Objects, Place};
use super::allocate::{Allocation, Step};
use super::frame::{FRAME_BIAS, Frame, SCRATCH, ZERO_REGISTER};
use super::line::{Line, Link};
use super::mir::{self, MachineOp, Memory};
use super::schedule::schedule_final;
use crate::cores::nuplus::isa::{Access, AluOp, Half, Instruction, Operand, Reg, fits_immediate};

/// The lines of each block. A block with successors ends in a jump, or a branch and a jump.
pub fn expand(
    function: &mir::Function,
    allocation: &Allocation,
    target: &Target,
) -> Vec<Vec<Line>> {
    let mut saved = Vec::from_iter(function.makes_calls().then_some(Reg::RA));
    saved.extend(&allocation.saved);
    let (spills, locals) = (&allocation.spills, function.local_bytes);
    let frame = Frame::new(spills, locals, &saved, target.lanes);
    let block = |(index, steps): (usize, &Vec<Step>)| {
        let mut writer = Writer {
            target,
            frame: &frame,
            lines: Vec::new(),
        };
        if index == 0 {
            writer.prologue();
        }
        steps
            .iter()
            .for_each(|step| writer.step(step, &function.blocks[index].successors));
        schedule_final(&mut writer.lines, target);
        writer.lines
    };
    allocation.steps.iter().enumerate().map(block).collect()
}

struct Writer<'a> {
    target: &'a Target,
    frame: &'a Frame,
    lines: Vec<Line>,
}

impl Writer<'_> {
    fn step(&mut self, step: &Step, successors: &[usize]) {
        match *step {
            Step::Inst(inst, ref registers) => {
                let (defs, uses) = registers.split_at(inst.defs.len());
                let dst = defs.first().copied().unwrap_or(SCRATCH);
                self.instruction(&inst.kind, dst, uses, successors);
            }
            Step::Move { to, from } => self.copy(to, from),
            Step::Spill(reg, slot) => self.on_stack(reg, self.frame.spills[&slot], 0, true),
            Step::Reload(reg, slot) => self.on_stack(reg, self.frame.spills[&slot], 0, false),
        }
    }

    fn instruction(&mut self, kind: &MachineOp, dst: Reg, uses: &[Reg], successors: &[usize]) {
        // The core waits even for a source that it ignores; the program counter is never busy.
        let second = |immediate: Option<i16>| {
            immediate.map_or(Operand::Reg(*uses.get(1).unwrap_or(&Reg::PC)), Operand::Imm)
        };
        match *kind {
            MachineOp::Alu { op, immediate } => self.alu(op, dst, uses[0], second(immediate)),
            MachineOp::Custom { index, immediate } => {
                let isa = &self.target.isa;
                let stage = uses
                    .get(2)
                    .and_then(|&c| isa.stage(c, uses[uses.len() - 1]));
                self.lines.extend(stage.map(Line::new));
                self.push(Instruction::Custom {
                    opcode: isa.customs[index].opcode,
                    dst,
                    a: uses[0],
                    b: second(immediate),
                });
            }
            MachineOp::Constant(value) | MachineOp::PinnedConstant(value) => {
                self.constant(dst, value)
            }
            MachineOp::FunctionAddress(index) => {
                self.lines.extend(load_address(dst, Link::Function(index)))
            }
            MachineOp::FrameBase => self.add(dst, Reg::SP, self.frame.locals + FRAME_BIAS as i32),
            MachineOp::Blend => {
                self.copy(Reg::MASK, uses[0]);
                self.copy(dst, uses[1]);
                self.constant(Reg::MASK, u32::MAX);
            }
            MachineOp::Load(memory) => self.access(dst, uses[0], memory, false),
            MachineOp::Store(memory) => self.access(uses[0], uses[1], memory, true),
            MachineOp::Arguments => {}
            MachineOp::Call(Some(index)) => {
                self.link(Instruction::Call { offset: 0 }, Link::Function(index))
            }
            MachineOp::Call(None) => self.lines.extend(call_through(uses[uses.len() - 1])),
            MachineOp::Count(block) => self.link(Instruction::Nop, Link::Count(block)),
            MachineOp::Trap => self.link(Instruction::Nop, Link::Trap),
            MachineOp::Jump => {
                self.link(Instruction::Jump { offset: 0 }, Link::Block(successors[0]))
            }
            MachineOp::Branch { if_zero } => {
                let branch = Instruction::Branch {
                    if_zero,
                    test: uses[0],
                    offset: 0,
                };
                self.link(branch, Link::Block(successors[0]));
                self.link(Instruction::Jump { offset: 0 }, Link::Block(successors[1]));
            }
            MachineOp::Table(ref entries) => {
                self.alu(AluOp::Shl, SCRATCH, uses[0], Operand::Imm(2));
                self.alu(AluOp::Add, SCRATCH, Reg::PC, Operand::Reg(SCRATCH));
                self.push(Instruction::Load {
                    access: Access::Word,
                    dst: SCRATCH,
                    base: SCRATCH,
                    offset: 12,
                    scratchpad: false,
                });
                self.push(Instruction::JumpTo { target: SCRATCH });
                entries
                    .iter()
                    .for_each(|&entry| self.link(Instruction::Nop, Link::Block(successors[entry])));
            }
            MachineOp::Return => self.epilogue(),
        }
    }

    fn prologue(&mut self) {
        let frame = self.frame;
        for &(reg, offset) in &frame.saved {
            self.on_stack(reg, offset, frame.lowered, true);
        }
        self.add(Reg::SP, Reg::SP, -frame.lowered);
    }

    fn epilogue(&mut self) {
        let (lowered, saved) = (self.frame.lowered, &self.frame.saved);
        // If their offsets fit, the loads go first, so as not to wait for the stack pointer.
        if lowered <= 256 {
            for &(reg, offset) in saved {
                self.on_stack(reg, lowered + offset, 0, false);
            }
            self.add(Reg::SP, Reg::SP, lowered);
        } else {
            self.add(Reg::SP, Reg::SP, lowered);
            for &(reg, offset) in saved {
                self.on_stack(reg, offset, lowered, false);
            }
        }
        self.push(Instruction::Return);
    }

    /// Stores or loads at `offset` from the stack pointer, which is `raised` above its usual place.
    fn on_stack(&mut self, reg: Reg, offset: i32, raised: i32, store: bool) {
        let access = if reg.vector {
            Access::Vector
        } else {
            Access::Word
        };
        let bytes = access.bytes(self.target.lanes) as u32;
        let place = Place::fixed(Objects::SPILLS, (offset + raised).into(), bytes);
        let near = offset.clamp(-256, 255);
        let base = if near == offset { Reg::SP } else { SCRATCH };
        if near != offset {
            self.add(SCRATCH, Reg::SP, offset - near);
        }
        let memory = Memory {
            access,
            offset: near as i16,
            place,
        };
        self.access(reg, base, memory, store);
    }

    fn add(&mut self, dst: Reg, a: Reg, value: i32) {
        let (op, amount) = if value < 0 {
            (AluOp::Sub, -value)
        } else {
            (AluOp::Add, value)
        };
        if !fits_immediate(value.into()) {
            self.constant(SCRATCH, amount as u32);
            self.alu(op, dst, a, Operand::Reg(SCRATCH));
        } else if value != 0 || dst != a {
            self.alu(AluOp::Add, dst, a, Operand::Imm(value as i16));
        }
    }

    fn constant(&mut self, dst: Reg, value: u32) {
        if value <= 0xffff {
            self.move_half(Half::Whole, dst, value as u16);
        } else if fits_immediate((value as i32).into()) {
            self.add(dst, ZERO_REGISTER, value as i32);
        } else {
            self.move_half(Half::High, dst, (value >> 16) as u16);
            self.move_half(Half::Low, dst, value as u16);
        }
    }

    fn copy(&mut self, dst: Reg, a: Reg) {
        self.alu(AluOp::Move, dst, a, Operand::Reg(Reg::PC));
    }

    fn alu(&mut self, op: AluOp, dst: Reg, a: Reg, b: Operand) {
        self.push(Instruction::Alu { op, dst, a, b });
    }

    fn move_half(&mut self, half: Half, dst: Reg, value: u16) {
        self.push(Instruction::MoveImm { half, dst, value });
    }

    /// Stores or loads `reg`.
    fn access(&mut self, reg: Reg, base: Reg, memory: Memory, store: bool) {
        let Memory { access, offset, .. } = memory;
        let instruction = if store {
            Instruction::Store {
                access,
                src: reg,
                base,
                offset,
                scratchpad: false,
            }
        } else {
            Instruction::Load {
                access,
                dst: reg,
                base,
                offset,
                scratchpad: false,
            }
        };
        self.lines.push(Line {
            instruction,
            place: Some(memory.place),
            link: None,
        });
    }

    fn link(&mut self, instruction: Instruction, link: Link) {
        self.lines.push(Line::linked(instruction, link));
    }

    fn push(&mut self, instruction: Instruction) {
        self.lines.push(Line::new(instruction));
    }
}

pub(crate) fn load_address(dst: Reg, link: Link) -> [Line; 2] {
    let value = 0;
    [Half::High, Half::Low]
        .map(|half| Line::linked(Instruction::MoveImm { half, dst, value }, link))
}

/// A call through a register. The core's own instruction for it saves a wrong return address.
pub(crate) fn call_through(target: Reg) -> [Line; 2] {
    [
        Instruction::Alu {
            op: AluOp::Add,
            dst: Reg::RA,
            a: Reg::PC,
            b: Operand::Imm(8),
        },
        Instruction::JumpTo { target },
    ]
    .map(Line::new)
}
