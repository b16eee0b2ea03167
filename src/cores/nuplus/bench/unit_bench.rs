//! Drives one unit on its own, and checks each result's value, order, timing and destination.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;

use super::stimulus::{Execution, Offer, Purpose};
use super::{LANES, Lanes};
use crate::cores::nuplus::isa::RegisterForm;
use crate::dfg::State;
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

/// The `reset_or_stop` word of an input: `Control` in testbench/nuplus/harness/unit_bench.cpp.
mod control {
    pub(crate) const RESET: u32 = 1;
    pub(crate) const WAITS_FOR_RESULTS: u32 = 2;
    pub(crate) const RAISES_ERROR: u32 = 4;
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
            let (valid, control) = match &offer.purpose {
                Purpose::Decoy { valid, .. } => (*valid, 0),
                Purpose::Reset { abrupt: true } => (false, control::RESET),
                Purpose::Reset { .. } => (false, control::RESET | control::WAITS_FOR_RESULTS),
                Purpose::Run(run) if !run.custom.has_form(run.form) => {
                    (true, control::RAISES_ERROR)
                }
                _ => (true, 0),
            };
            let fields = self.fields(index, offer);
            inputs.extend([valid.into(), control, offer.mask, tag(index), fields]);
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
        let mut outputs = answer.list(Output::read).into_iter().peekable();

        let mut last_result = 0;
        let timed = offers.iter().zip(arrivals).collect_vec();
        let is_abrupt =
            |(offer, _): &&(&Offer, _)| matches!(offer.purpose, Purpose::Reset { abrupt: true });
        let mut cuts = timed
            .iter()
            .filter(is_abrupt)
            .map(|&(_, cycle)| cycle)
            .peekable();
        for (index, &(offer, arrival)) in timed.iter().enumerate() {
            cuts.next_if_eq(&arrival);
            let Purpose::Run(run) = &offer.purpose else {
                continue;
            };
            // A reset drops the results that have not come before it.
            if cuts
                .peek()
                .is_some_and(|&cut| outputs.peek().is_none_or(|it| it.cycle >= cut))
            {
                continue;
            }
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
                let states = run.custom.graph.states();
                let last_update = last_update(&timed[..index], offer.thread, &states);
                let with_state =
                    |wrong: WrongValue| wrong.with_state(&states, &run.store, last_update);
                return Ok(Some(Failure {
                    instruction: Some(name(run)),
                    wrong_value: failure.wrong_value.map(with_state),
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
        let files = |form: RegisterForm| {
            flag(form.dst, VECTOR_DESTINATION) | flag(form.a, VECTOR_A) | flag(form.b, VECTOR_B)
        };
        let of_purpose = match offer.purpose {
            Purpose::Run(ref run) => {
                u32::from(run.custom.opcode)
                    | files(run.form)
                    | flag(run.custom.writes_register(), HAS_DESTINATION)
                    | flag(run.custom.immediate, IMMEDIATE)
            }
            Purpose::Reset { .. } => 0,
            Purpose::Stage => {
                self.staging_opcode.map_or(0, u32::from) | STAGING | VECTOR_A | VECTOR_B
            }
            Purpose::Decoy {
                opcode,
                form,
                valid,
            } => {
                let role = if Some(opcode) == self.staging_opcode {
                    STAGING
                } else {
                    HAS_DESTINATION
                };
                u32::from(opcode) | role | files(form) | flag(valid, OTHER_PIPE)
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
        let (custom, form) = (run.custom, run.form);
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
        } else if !custom.writes_register() {
            return None;
        } else {
            let enabled = if form.dst { offer.mask } else { 1 };
            let lane = (0..LANES)
                .find(|&it| enabled >> it & 1 == 1 && output.result[it] != run.expected[it])?;
            let operands = offer.sources.iter().chain(&run.staged).map(Vec::from);
            let operands = operands.take(custom.inputs()).collect();
            let mask = custom.graph.crosses_lanes().then_some(offer.mask);
            let (expected, actual) = (run.expected[lane], output.result[lane]);
            return Some(Failure {
                wrong_value: Some(WrongValue::new(lane, operands, mask, expected, actual)),
                ..Failure::new("wrong result")
            });
        };
        Some(Failure::new(reason))
    }
}

fn name(run: &Execution) -> String {
    format!("{} ({})", run.custom.name, run.custom.form_name(run.form))
}

/// The last of these offers, since a reset, that wrote one of a thread's `states`.
fn last_update(timed: &[(&Offer, u32)], thread: usize, states: &[State]) -> Option<String> {
    let latest_first = timed.iter().rev();
    latest_first
        .take_while(|(offer, _)| !matches!(offer.purpose, Purpose::Reset { .. }))
        .find_map(|(offer, cycle)| match &offer.purpose {
            Purpose::Run(run) if offer.thread == thread && run.custom.updates(states) => {
                Some(format!("{} in cycle {cycle}", name(run)))
            }
            _ => None,
        })
}

/// An offer's number travels through the unit as its PC.
fn tag(index: usize) -> u32 {
    4 * index as u32
}
