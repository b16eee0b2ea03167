//! Drives one unit on its own, and checks each result's value, order, timing and destination.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::stimulus::{Execution, Offer, Purpose};
use super::{LANES, Lanes};
use crate::host::Result;
use crate::sim::job::{Answer, Ending, Job};
use crate::sim::{Failure, WrongValue};

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// The words of `UnitPorts` in testbench/nuplus/harness/bench.h that hold the core's decoded
/// instruction.
const INSTRUCTION_WORDS: usize = 8;

/// The `fields` word of templates/nuplus/bench/unit.sv.
mod field {
    pub(crate) const THREAD: u32 = 8;
    pub(crate) const DESTINATION: u32 = 16;
    pub(crate) const VECTOR_DESTINATION: u32 = 1 << 22;
    pub(crate) const VECTOR_A: u32 = 1 << 23;
    pub(crate) const VECTOR_B: u32 = 1 << 24;
    pub(crate) const IMMEDIATE: u32 = 1 << 25;
    pub(crate) const HAS_DESTINATION: u32 = 1 << 26;
    pub(crate) const OTHER_PIPE: u32 = 1 << 27;
    pub(crate) const STAGING: u32 = 1 << 28;
    pub(crate) const GIVEN: u32 = 1 << 31;
}

pub(crate) struct UnitBench {
    pub program: PathBuf,
    pub model: String,
    pub latency: u32,
    pub stalls: bool,
    pub staging_opcode: Option<u8>,
}

/// What the unit gave in one cycle.
struct Output {
    cycle: u32,
    mask: u32,
    tag: u32,
    fields: u32,
    result: Lanes,
}

impl Output {
    fn read(answer: &mut Answer) -> Self {
        let [cycle, _valid, _stop, mask, tag, fields] = answer.words();
        let _instruction: [_; INSTRUCTION_WORDS] = answer.words();
        let [result, _] = [answer.words(), answer.words()];
        Self {
            cycle,
            mask,
            tag,
            fields,
            result,
        }
    }
}

impl UnitBench {
    /// The first failure, if there is one.
    pub fn run(&self, offers: &[Offer], seed: u32, wave: Option<&Path>) -> Result<Option<Failure>> {
        // The instruction buffer holds back only what is bound for the unit's own pipe.
        let held_by =
            |offer: &Offer| u32::from(matches!(offer.purpose, Purpose::Run(_))) << offer.thread;
        let mut inputs = vec![];
        for (index, offer) in offers.iter().enumerate() {
            let valid = !matches!(offer.purpose, Purpose::Decoy { valid: false, .. });
            let fields = self.fields(index, offer);
            inputs.extend([valid.into(), 0, offer.mask, tag(index), fields]);
            inputs.extend([0; INSTRUCTION_WORDS]);
            inputs.extend(offer.sources.as_flattened());
        }
        let patience = 2 * self.latency + 16;
        let job = Job::default()
            .words([seed, patience])
            .list(offers.iter().map(held_by).collect())
            .list(inputs);
        let mode = format!("unit:{}", self.model);
        let mut answer = job.run(&self.program, &mode, wave, TIME_LIMIT)?;
        let ending = answer.ending();
        let outlived_reset = answer.word() != 0;
        let arrivals = answer.list(Answer::word);
        let mut outputs = answer.list(Output::read).into_iter();

        let mut last_result = 0;
        for (index, (offer, &arrival)) in offers.iter().zip(&arrivals).enumerate() {
            let Purpose::Run(run) = &offer.purpose else {
                continue;
            };
            let failure = match (outputs.next(), &ending) {
                (Some(output), _) => {
                    let was_idle = std::mem::replace(&mut last_result, output.cycle) <= arrival;
                    self.check(index, offer, run, arrival, was_idle, &output)
                }
                (None, Ending::DesignError(_)) => break,
                (None, _) => Some(Failure::new(format!(
                    "time-out: no result within {patience} cycles"
                ))),
            };
            if let Some(failure) = failure {
                let (name, form) = (&run.instruction.name, run.form.name_in(run.instruction));
                return Ok(Some(Failure {
                    instruction: Some(format!("{name} ({form})")),
                    thread: Some(offer.thread),
                    cycle: Some(arrival),
                    ..failure
                }));
            }
        }
        Ok(match (ending, outputs.next()) {
            (Ending::DesignError(said), _) => {
                Some(Failure::new(format!("the unit reported an error:\n{said}")))
            }
            (_, Some(extra)) => Some(Failure {
                cycle: Some(extra.cycle),
                ..Failure::new("a result came that no instruction asked for")
            }),
            (Ending::Finished, None) => {
                outlived_reset.then(|| Failure::new("a result was valid during or after a reset"))
            }
            (Ending::OutOfCycles, None) => {
                Some(Failure::new("time-out: the unit never came to rest"))
            }
            (Ending::Stuck, None) => Some(Failure::new(format!(
                "time-out: the unit's stop signal stayed high for {patience} cycles"
            ))),
        })
    }

    fn fields(&self, index: usize, offer: &Offer) -> u32 {
        use field::*;
        let flag = |set: bool, bit: u32| if set { bit } else { 0 };
        let of_purpose = match offer.purpose {
            Purpose::Run(Execution {
                instruction, form, ..
            }) => {
                u32::from(instruction.opcode)
                    | HAS_DESTINATION
                    | flag(form.dst, VECTOR_DESTINATION)
                    | flag(form.a, VECTOR_A)
                    | flag(form.b, VECTOR_B)
                    | flag(instruction.immediate, IMMEDIATE)
            }
            Purpose::Stage => {
                self.staging_opcode.map_or(0, u32::from) | STAGING | VECTOR_A | VECTOR_B
            }
            Purpose::Decoy { opcode, valid } => {
                let role = if Some(opcode) == self.staging_opcode {
                    STAGING
                } else {
                    HAS_DESTINATION
                };
                u32::from(opcode) | role | flag(valid, OTHER_PIPE)
            }
        };
        GIVEN | of_purpose | (offer.thread as u32) << THREAD | (index as u32 % 64) << DESTINATION
    }

    fn check(
        &self,
        index: usize,
        offer: &Offer,
        run: &Execution,
        arrival: u32,
        was_idle: bool,
        output: &Output,
    ) -> Option<Failure> {
        let (instruction, form) = (run.instruction, run.form);
        let taken = i64::from(output.cycle) - i64::from(arrival);
        // A stalling unit may first have to finish others.
        let on_time = taken == i64::from(self.latency)
            || self.stalls && !was_idle && taken > i64::from(self.latency);
        let reason = if output.tag != tag(index) {
            format!(
                "this result was due, but the one in cycle {} belongs to another instruction",
                output.cycle
            )
        } else if output.fields != self.fields(index, offer) {
            "the decoded instruction left the unit changed".to_owned()
        } else if !on_time {
            format!("the result took {taken} cycles instead of {}", self.latency)
        } else if form.dst && output.mask != offer.mask {
            format!(
                "the lane mask left the unit as {:#06x} instead of {:#06x}",
                output.mask, offer.mask
            )
        } else {
            let enabled = if form.dst { offer.mask } else { 1 };
            let lane = (0..LANES)
                .find(|&it| enabled >> it & 1 == 1 && output.result[it] != run.expected[it])?;
            let operands = offer.sources.iter().chain(&run.staged).map(Vec::from);
            let operands = operands.take(instruction.inputs()).collect();
            let mask = instruction.graph.crosses_lanes().then_some(offer.mask);
            let (expected, actual) = (run.expected[lane], output.result[lane]);
            return Some(Failure {
                wrong_value: Some(WrongValue::new(lane, operands, mask, expected, actual)),
                ..Failure::new("wrong result")
            });
        };
        Some(Failure::new(reason))
    }
}

/// An offer's number travels through the unit as its PC.
fn tag(index: usize) -> u32 {
    4 * index as u32
}
