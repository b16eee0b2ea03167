//! Runs a memory image on a whole core.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Floats, LANES, LINE_BYTES, Lanes};
use crate::cores::nuplus::isa::{BOOT_ADDRESS, Reg};
use crate::host::Result;
use crate::sim::Shell;
use crate::sim::job::{Answer, Ending, Job};

/// In cycles. The bus of the real system loses an answer that comes sooner.
const LEAST_MEMORY_DELAY: u32 = 4;
/// A core that issues nothing for this many cycles is stuck.
pub(crate) const PATIENCE: u32 = 20_000;
/// Sets the time limit. Any simulator is far faster, so only one that hangs runs out of time.
const SLOWEST_CYCLES_A_SECOND: u64 = 200;

/// A core, built. It can run many programs at once.
pub struct CoreBench {
    pub(super) program: PathBuf,
    /// Cycles without a result or a memory access after which nothing is left in the pipeline.
    pub(super) settling: u32,
    /// What stands in the core's source as its signature.
    pub(super) signature: u32,
    /// The modules that were left empty.
    pub(crate) shells: Vec<Shell>,
    pub floats: Floats,
}

/// A memory image, and how to run it. Threads start at [`BOOT_ADDRESS`], and each ends
/// by writing 2 to control register 11. Memory beyond the image starts as zeros.
#[derive(Clone)]
pub struct Program<'a> {
    pub image: &'a [u8],
    pub threads: usize,
    /// Functions to leave out of the figures, with all that they call. A thread that jumps to one
    /// of these addresses is quiet until it reaches the instruction after that jump.
    pub quiet: &'a [u32],
    /// The cycles that memory takes to answer a read, drawn with `seed`; at least 4.
    pub memory_delay: RangeInclusive<u32>,
    pub seed: u32,
    pub cycle_limit: u64,
    /// How many `$error`s the design may raise without ending the run.
    pub allowed_errors: u32,
    /// Whether to record [`Run::issues`] and [`Run::writes`].
    pub trace: bool,
}

impl<'a> Program<'a> {
    /// One thread, and the fastest memory.
    pub fn new(image: &'a [u8], cycle_limit: u64) -> Self {
        Self {
            image,
            threads: 1,
            quiet: &[],
            memory_delay: LEAST_MEMORY_DELAY..=LEAST_MEMORY_DELAY,
            seed: 1,
            cycle_limit,
            allowed_errors: 0,
            trace: false,
        }
    }
}

/// An instruction that reached the execution pipes.
#[derive(Clone, Copy, Debug)]
pub struct Issue {
    pub cycle: u32,
    pub thread: usize,
    pub pc: u32,
}

/// A write to a register file.
#[derive(Clone, Debug)]
pub struct Write {
    pub cycle: u32,
    pub thread: usize,
    pub pc: u32,
    pub(crate) register: Reg,
    pub(crate) lane_mask: u32,
    /// The bits of each lane that are written.
    pub bits: u32,
    pub data: Lanes,
}

pub struct Run<'a> {
    pub ending: Ending,
    /// How many times the design called `$error`.
    pub(crate) errors: u32,
    /// Cycles in which a unit held back instructions.
    pub(crate) stopped_cycles: u32,
    /// Cycles in which a writeback FIFO held back all instructions.
    pub(crate) fifo_full_cycles: u32,
    /// From enabling the threads to the last one's last instruction. It leaves out the cycles in
    /// which a thread is quiet, and every other is quiet, at a barrier or ended.
    pub cycles: u64,
    /// `cycles`, plus the quiet ones and those that the pipeline then took to empty.
    pub simulated_cycles: u64,
    /// Instructions that reached the execution pipes, up to and including each thread's last,
    /// but for the quiet ones.
    pub instructions: u64,
    image: &'a [u8],
    /// The lines that reached memory, by address. A real core's cache keeps those not flushed.
    pub(super) written_lines: BTreeMap<u32, Lanes>,
    pub issues: Vec<Issue>,
    pub(crate) writes: Vec<Write>,
}

impl Run<'_> {
    /// The word of memory at `address`, a multiple of 4, after the run.
    pub fn word(&self, address: u32) -> u32 {
        let offset = address % LINE_BYTES as u32;
        match self.written_lines.get(&(address - offset)) {
            Some(line) => line[offset as usize / 4],
            None => {
                let byte = |index| {
                    self.image
                        .get(address as usize + index)
                        .copied()
                        .unwrap_or(0)
                };
                u32::from_le_bytes(std::array::from_fn(byte))
            }
        }
    }

    /// Why the program did not run to its end, if it did not.
    pub fn problem(&self) -> Option<String> {
        let cycle = self.simulated_cycles;
        match &self.ending {
            Ending::Finished => None,
            Ending::Stuck => Some(format!(
                "time-out: no instruction was issued for {PATIENCE} cycles after cycle {}",
                cycle - u64::from(PATIENCE) - 1
            )),
            Ending::OutOfCycles => Some(format!("time-out: still running after {cycle} cycles")),
            Ending::DesignError(said) => Some(format!(
                "the design reported an error in cycle {cycle}:\n{said}"
            )),
        }
    }
}

impl Program<'_> {
    fn added_to(&self, job: Job, bench: &CoreBench) -> Job {
        let delays = [self.memory_delay.start(), self.memory_delay.end()];
        let [least, most] = delays.map(|&delay| delay.max(LEAST_MEMORY_DELAY));
        let limit = self.cycle_limit;
        job.words([BOOT_ADDRESS, self.threads as u32])
            .words([self.seed, least, most.max(least)])
            .words([
                limit as u32,
                (limit >> 32) as u32,
                PATIENCE,
                bench.settling,
                bench.signature,
            ])
            .words([self.allowed_errors, self.trace.into()])
            .list(self.quiet.to_vec())
            .bytes(self.image)
    }
}

impl<'a> Run<'a> {
    fn read(answer: &mut Answer, image: &'a [u8]) -> Self {
        let issue = |issue: &mut Answer| Issue {
            cycle: issue.word(),
            thread: issue.word() as usize,
            pc: issue.word(),
        };
        let write = |write: &mut Answer| {
            let [cycle, thread, pc, place, lane_mask, bits] = write.words();
            let register = Reg::at_place(place as u8);
            let data = if register.vector {
                write.words()
            } else {
                [write.word(); LANES]
            };
            Write {
                cycle,
                thread: thread as usize,
                pc,
                register,
                lane_mask,
                bits,
                data,
            }
        };
        Self {
            ending: answer.ending(),
            errors: answer.word(),
            stopped_cycles: answer.word(),
            fifo_full_cycles: answer.word(),
            cycles: answer.count(),
            simulated_cycles: answer.count(),
            instructions: answer.count(),
            image,
            written_lines: BTreeMap::from_iter(answer.list(|line| (line.word(), line.words()))),
            issues: answer.list(issue),
            writes: answer.list(write),
        }
    }
}

impl CoreBench {
    pub fn run<'a>(&self, program: &Program<'a>) -> Result<Run<'a>> {
        let mut runs = self.run_each(std::slice::from_ref(program), None, |_, run| run)?;
        Ok(runs.remove(0))
    }

    /// Runs the programs in one process, since starting one costs as much as a short program.
    /// `judge` gets each run with its index, so that only one is in memory at a time.
    pub fn run_each<'a, Verdict>(
        &self,
        programs: &[Program<'a>],
        wave: Option<&Path>,
        judge: impl Fn(usize, Run<'a>) -> Verdict,
    ) -> Result<Vec<Verdict>> {
        let mut answer = self.answer(programs, wave)?;
        let verdict = |(index, program): (usize, &Program<'a>)| {
            let mut run = Run::read(&mut answer, program.image);
            if programs.len() > 1 && matches!(run.ending, Ending::DesignError(_)) {
                // Only in a process of its own is it clear which program a message belongs to.
                let mut alone = self.answer(std::slice::from_ref(program), None)?;
                run = Run::read(&mut alone, program.image);
            }
            Ok(judge(index, run))
        };
        programs.iter().enumerate().map(verdict).collect()
    }

    fn answer(&self, programs: &[Program], wave: Option<&Path>) -> Result<Answer> {
        let job = programs
            .iter()
            .fold(Job::default(), |job, program| program.added_to(job, self));
        let seconds = programs
            .iter()
            .map(|program| program.cycle_limit / SLOWEST_CYCLES_A_SECOND);
        let limit = Duration::from_secs(seconds.sum::<u64>().clamp(60, u32::MAX.into()));
        job.run(&self.program, "core", wave, limit)
    }
}
