//! What the core bench exercised, counted from the cycles in which the core really did it.

use std::collections::BTreeMap;

use super::LANES;
use super::compare::Step;
use super::core_bench::Run;
use crate::cores::nuplus::isa::{Custom, Form, Instruction, Isa, Reg};
use crate::sim::{Coverage, HazardCount};

/// A load whose result takes longer than this, from the pipes to its register, has missed.
const SLOWEST_HIT: u32 = 12;
/// How many instructions behind a taken branch can have been issued.
const SHADOW: u32 = 2;
/// An instruction this close behind another finds its register still busy.
const NEARBY: usize = 2;

/// How often each opcode ran in each form.
type Forms = BTreeMap<(u8, Form), u64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Hazard {
    BackToBack,
    ResultUsedAtOnce,
    TwoWritesToOneRegister,
    OperandFromMissingLoad,
    BeforeTakenBranch,
    InBranchShadow,
    PartialLaneMask,
    StagingInterleaved,
    StalledCycles,
    FifoFullCycles,
}

impl Hazard {
    /// Its JSON key, and its description.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::BackToBack => ("back_to_back", "issued in the cycle after another"),
            Self::ResultUsedAtOnce => (
                "result_used_at_once",
                "result awaited by a following instruction",
            ),
            Self::TwoWritesToOneRegister => (
                "two_writes_to_one_register",
                "destination shared with a neighbour",
            ),
            Self::OperandFromMissingLoad => (
                "operand_from_missing_load",
                "operand from a load that missed",
            ),
            Self::BeforeTakenBranch => (
                "before_taken_branch",
                "issued in the cycle before a taken branch",
            ),
            Self::InBranchShadow => (
                "in_branch_shadow",
                "skipped in the shadow of a taken branch",
            ),
            Self::PartialLaneMask => ("partial_lane_mask", "run with some lanes disabled"),
            Self::StagingInterleaved => (
                "staging_interleaved",
                "another thread staged between its pair",
            ),
            Self::StalledCycles => ("stalled_cycles", "cycles in which a unit stopped issue"),
            Self::FifoFullCycles => (
                "fifo_full_cycles",
                "cycles in which a writeback FIFO stopped issue",
            ),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// How often each instruction ran on the core, in each form that was built.
    instructions: BTreeMap<String, BTreeMap<String, u64>>,
    hazards: BTreeMap<Hazard, u64>,
}

impl From<Counts> for Coverage {
    fn from(
        Counts {
            instructions,
            hazards,
        }: Counts,
    ) -> Self {
        let count = |(hazard, times): (Hazard, u64)| {
            let (key, description) = hazard.names();
            HazardCount {
                key,
                description,
                times,
            }
        };
        Self {
            instructions,
            hazards: hazards.into_iter().map(count).collect(),
        }
    }
}

impl Counts {
    /// Zero for everything that this extension can meet.
    pub fn none(isa: &Isa, stalls: bool) -> Self {
        use Hazard::*;
        let has_vectors = isa.customs.iter().any(|custom| custom.forms != [Form::SSS]);
        let always = [
            BackToBack,
            ResultUsedAtOnce,
            TwoWritesToOneRegister,
            OperandFromMissingLoad,
            BeforeTakenBranch,
            InBranchShadow,
            FifoFullCycles,
        ];
        let sometimes = [
            (PartialLaneMask, has_vectors),
            (StagingInterleaved, isa.staging_opcode.is_some()),
            (StalledCycles, stalls),
        ];
        let hazards = always.into_iter().chain(
            sometimes
                .into_iter()
                .filter_map(|(hazard, applies)| applies.then_some(hazard)),
        );
        Self {
            instructions: by_name(isa, &Forms::new()),
            hazards: hazards.map(|hazard| (hazard, 0)).collect(),
        }
    }

    /// What one run did. `steps` are those of each thread, with the core's cycles noted.
    pub fn of(isa: &Isa, image: &[u8], steps: &[Vec<Step>], run: &Run) -> Self {
        let mut coverage = Self::default();
        coverage.count(Hazard::StalledCycles, run.stopped_cycles);
        coverage.count(Hazard::FifoFullCycles, run.fifo_full_cycles);
        let cycles_of = |wanted: &dyn Fn(Instruction) -> bool| {
            let steps = steps
                .iter()
                .flatten()
                .filter(|step| wanted(step.instruction));
            let mut cycles: Vec<_> = steps.filter_map(|step| step.issued).collect();
            cycles.sort_unstable();
            cycles
        };
        let customs = cycles_of(&|instruction| isa.custom_of(instruction).is_some());
        coverage.count(
            Hazard::BackToBack,
            customs
                .windows(2)
                .filter(|pair| pair[0] + 1 == pair[1])
                .count() as u32,
        );
        let stagings = cycles_of(&|instruction| isa.stages(instruction));
        let mut forms = Forms::new();
        for thread in steps {
            coverage.add_thread(isa, image, thread, &stagings, &mut forms);
        }
        coverage.instructions = by_name(isa, &forms);
        coverage
    }

    fn add_thread(
        &mut self,
        isa: &Isa,
        image: &[u8],
        steps: &[Step],
        stagings: &[u32],
        forms: &mut Forms,
    ) {
        let is_custom_at = |pc: u32| {
            let word = image[pc as usize..]
                .first_chunk()
                .map(|&word| u32::from_le_bytes(word));
            word.and_then(Instruction::decode)
                .and_then(|skipped| isa.custom_of(skipped))
                .is_some()
        };
        let jumps = |index: usize| {
            steps
                .get(index + 1)
                .is_some_and(|next| next.pc != steps[index].pc + 4)
        };
        let mut from_miss = [false; Reg::PLACES];
        let mut staged_in = 0;
        for (index, step) in steps.iter().enumerate() {
            let Some(issued) = step.issued else { break };
            if jumps(index) {
                let shadow = (1..=SHADOW)
                    .map(|distance| step.pc + 4 * distance)
                    .take_while(|&pc| pc != steps[index + 1].pc);
                self.count(
                    Hazard::InBranchShadow,
                    shadow.filter(|&pc| is_custom_at(pc)).count() as u32,
                );
            }
            if isa.stages(step.instruction) {
                staged_in = issued;
            }
            if let (Instruction::Custom { dst, a, b, .. }, Some(custom), Some(_)) = (
                step.instruction,
                isa.custom_of(step.instruction),
                step.written,
            ) {
                let form = Form::of(dst, a, b);
                *forms.entry((custom.opcode, form)).or_default() += 1;
                let following = || steps[index + 1..].iter().take(NEARBY);
                let mut neighbours = following().chain(steps[..index].iter().rev().take(NEARBY));
                let next_issued = steps.get(index + 1).and_then(|next| next.issued);
                let next_staging =
                    stagings.get(stagings.partition_point(|&cycle| cycle <= staged_in));
                self.count(
                    Hazard::ResultUsedAtOnce,
                    following().any(|next| next.instruction.sources().any(|source| source == dst)),
                );
                self.count(
                    Hazard::TwoWritesToOneRegister,
                    neighbours.any(|other| other.destination == Some(dst)),
                );
                self.count(
                    Hazard::OperandFromMissingLoad,
                    step.instruction
                        .sources()
                        .any(|source| from_miss[source.place()]),
                );
                self.count(
                    Hazard::BeforeTakenBranch,
                    next_issued == Some(issued + 1) && jumps(index + 1),
                );
                self.count(
                    Hazard::PartialLaneMask,
                    form != Form::SSS && step.lane_mask.count_ones() < LANES as u32,
                );
                self.count(
                    Hazard::StagingInterleaved,
                    custom.inputs() > 2 && next_staging.is_some_and(|&cycle| cycle < issued),
                );
            }
            if let Some(register) = step.destination {
                from_miss[register.place()] = matches!(step.instruction, Instruction::Load { .. })
                    && step.written > Some(issued + SLOWEST_HIT);
            }
        }
    }

    fn count(&mut self, hazard: Hazard, times: impl Into<u64>) {
        *self.hazards.entry(hazard).or_default() += times.into();
    }

    /// Adds the counts of `other` to the entries that `self` has.
    pub fn add(&mut self, other: &Self) {
        for (hazard, count) in &mut self.hazards {
            *count += other.hazards.get(hazard).unwrap_or(&0);
        }
        for (name, forms) in &mut self.instructions {
            for (form, count) in forms {
                *count += other
                    .instructions
                    .get(name)
                    .and_then(|forms| forms.get(form))
                    .unwrap_or(&0);
            }
        }
    }

    /// Each instruction and form that never ran, as `name (form)`.
    pub fn never_run(&self) -> Vec<String> {
        let forms = self
            .instructions
            .iter()
            .flat_map(|(name, forms)| forms.iter().map(move |form| (name, form)));
        forms
            .filter(|&(_, (_, &count))| count == 0)
            .map(|(name, (form, _))| format!("{name} ({form})"))
            .collect()
    }
}

/// The count of each form that was built.
fn by_name(isa: &Isa, forms: &Forms) -> BTreeMap<String, BTreeMap<String, u64>> {
    let counts = |custom: &Custom| {
        let count = |&form| {
            let times = forms.get(&(custom.opcode, form)).copied();
            (custom.form_name(form), times.unwrap_or(0))
        };
        (
            custom.name.clone(),
            custom.forms.iter().map(count).collect(),
        )
    };
    isa.customs.iter().map(counts).collect()
}
