//! Allocated machine code to final instructions: frames, spills and pseudo-instructions.

use super::Target;
use super::alias::{Objects, Place};
use super::allocate::{Allocation, Step};
use super::frame::{FRAME_BIAS, Frame, SCRATCH, ZERO_REGISTER};
use super::line::{Line, Link};
use super::mir::{self, Kind};
use super::schedule::schedule_final;
use crate::cores::nuplus::isa::{Access, AluOp, Half, Instruction, Operand, Reg, fits_immediate};

/// The lines of each block. A block with successors ends in a jump, or a branch and a jump.
pub fn expand(
    function: &mir::Function,
    allocation: &Allocation,
    target: &Target,
) -> Vec<Vec<Line>> {
    let saved: Vec<Reg> = function
        .makes_calls()
        .then_some(Reg::RA)
        .into_iter()
        .chain(allocation.saved.iter().copied())
        .collect();
    let frame = Frame::new(
        &allocation.spills,
        function.local_bytes,
        &saved,
        target.lanes,
    );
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
                self.instruction(
                    &inst.kind,
                    defs.first().copied().unwrap_or(SCRATCH),
                    uses,
                    successors,
                );
            }
            Step::Move { to, from } => self.copy(to, from),
            Step::Spill(reg, slot) => self.on_stack(reg, self.frame.spills[&slot], 0, true),
            Step::Reload(reg, slot) => self.on_stack(reg, self.frame.spills[&slot], 0, false),
        }
    }

    fn instruction(&mut self, kind: &Kind, dst: Reg, uses: &[Reg], successors: &[usize]) {
        // The core waits even for a source that it ignores; the program counter is never busy.
        let second = |immediate: Option<i16>| {
            immediate.map_or(Operand::Reg(*uses.get(1).unwrap_or(&Reg::PC)), Operand::Imm)
        };
        match *kind {
            Kind::Alu { op, immediate } => self.push(Instruction::Alu {
                op,
                dst,
                a: uses[0],
                b: second(immediate),
            }),
            Kind::Custom { index, immediate } => {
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
            Kind::Constant(value) | Kind::PinnedConstant(value) => self.constant(dst, value),
            Kind::FunctionAddress(index) => {
                self.lines.extend(load_address(dst, Link::Function(index)))
            }
            Kind::FrameBase => self.add(dst, Reg::SP, self.frame.locals + FRAME_BIAS as i32),
            Kind::Blend => {
                self.copy(Reg::MASK, uses[0]);
                self.copy(dst, uses[1]);
                self.constant(Reg::MASK, u32::MAX);
            }
            Kind::Load {
                access,
                offset,
                place,
            } => self.access(
                Instruction::Load {
                    access,
                    dst,
                    base: uses[0],
                    offset,
                },
                place,
            ),
            Kind::Store {
                access,
                offset,
                place,
            } => self.access(
                Instruction::Store {
                    access,
                    src: uses[0],
                    base: uses[1],
                    offset,
                },
                place,
            ),
            Kind::Arguments => {}
            Kind::Call(Some(index)) => {
                self.link(Instruction::Call { offset: 0 }, Link::Function(index))
            }
            Kind::Call(None) => self.lines.extend(call_through(uses[uses.len() - 1])),
            Kind::Count(block) => self.link(Instruction::Nop, Link::Count(block)),
            Kind::Trap => self.link(Instruction::Nop, Link::Trap),
            Kind::Jump => self.link(Instruction::Jump { offset: 0 }, Link::Block(successors[0])),
            Kind::Branch { if_zero } => {
                self.link(
                    Instruction::Branch {
                        if_zero,
                        test: uses[0],
                        offset: 0,
                    },
                    Link::Block(successors[0]),
                );
                self.link(Instruction::Jump { offset: 0 }, Link::Block(successors[1]));
            }
            Kind::Table(ref entries) => {
                self.push(Instruction::Alu {
                    op: AluOp::Shl,
                    dst: SCRATCH,
                    a: uses[0],
                    b: Operand::Imm(2),
                });
                self.push(Instruction::Alu {
                    op: AluOp::Add,
                    dst: SCRATCH,
                    a: Reg::PC,
                    b: Operand::Reg(SCRATCH),
                });
                self.push(Instruction::Load {
                    access: Access::Word,
                    dst: SCRATCH,
                    base: SCRATCH,
                    offset: 12,
                });
                self.push(Instruction::JumpTo { target: SCRATCH });
                entries
                    .iter()
                    .for_each(|&entry| self.link(Instruction::Nop, Link::Block(successors[entry])));
            }
            Kind::Return => self.epilogue(),
        }
    }

    fn prologue(&mut self) {
        let Frame {
            lowered, ref saved, ..
        } = *self.frame;
        saved
            .iter()
            .for_each(|&(reg, offset)| self.on_stack(reg, offset, lowered, true));
        self.add(Reg::SP, Reg::SP, -lowered);
    }

    fn epilogue(&mut self) {
        let Frame {
            lowered, ref saved, ..
        } = *self.frame;
        // Restoring first saves waiting for the pointer, if the offsets reach.
        let restores_first = lowered <= 256;
        if restores_first {
            saved
                .iter()
                .for_each(|&(reg, offset)| self.on_stack(reg, lowered + offset, 0, false));
        }
        self.add(Reg::SP, Reg::SP, lowered);
        if !restores_first {
            saved
                .iter()
                .for_each(|&(reg, offset)| self.on_stack(reg, offset, lowered, false));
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
        let place = Place::fixed(
            Objects::SPILLS,
            (offset + raised).into(),
            access.bytes(self.target.lanes) as u32,
        );
        let near = offset.clamp(-256, 255);
        let base = if near == offset { Reg::SP } else { SCRATCH };
        if near != offset {
            self.add(SCRATCH, Reg::SP, offset - near);
        }
        let offset = near as i16;
        self.access(
            if store {
                Instruction::Store {
                    access,
                    src: reg,
                    base,
                    offset,
                }
            } else {
                Instruction::Load {
                    access,
                    dst: reg,
                    base,
                    offset,
                }
            },
            place,
        );
    }

    fn add(&mut self, dst: Reg, a: Reg, value: i32) {
        let (op, amount) = if value < 0 {
            (AluOp::Sub, -value)
        } else {
            (AluOp::Add, value)
        };
        if !fits_immediate(value.into()) {
            self.constant(SCRATCH, amount as u32);
            self.push(Instruction::Alu {
                op,
                dst,
                a,
                b: Operand::Reg(SCRATCH),
            });
        } else if value != 0 || dst != a {
            self.push(Instruction::Alu {
                op: AluOp::Add,
                dst,
                a,
                b: Operand::Imm(value as i16),
            });
        }
    }

    fn constant(&mut self, dst: Reg, value: u32) {
        if value <= 0xffff {
            self.push(Instruction::MoveImm {
                half: Half::Whole,
                dst,
                value: value as u16,
            });
        } else if fits_immediate((value as i32).into()) {
            self.add(dst, ZERO_REGISTER, value as i32);
        } else {
            self.push(Instruction::MoveImm {
                half: Half::High,
                dst,
                value: (value >> 16) as u16,
            });
            self.push(Instruction::MoveImm {
                half: Half::Low,
                dst,
                value: value as u16,
            });
        }
    }

    fn copy(&mut self, dst: Reg, a: Reg) {
        self.push(Instruction::Alu {
            op: AluOp::Move,
            dst,
            a,
            b: Operand::Reg(Reg::PC),
        });
    }

    fn access(&mut self, instruction: Instruction, place: Place) {
        self.lines.push(Line {
            instruction,
            place: Some(place),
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

pub fn load_address(dst: Reg, link: Link) -> [Line; 2] {
    [Half::High, Half::Low].map(|half| {
        Line::linked(
            Instruction::MoveImm {
                half,
                dst,
                value: 0,
            },
            link,
        )
    })
}

/// The core's own call through a register links to the wrong address.
pub fn call_through(target: Reg) -> [Line; 2] {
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
