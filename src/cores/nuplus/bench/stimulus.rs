//! What the unit bench offers to a unit, cycle by cycle, and what each offer must give.

use fastrand::Rng;
use itertools::Itertools;

use super::{LANES, Lanes};
use crate::cores::nuplus::isa::RegisterForm;
use crate::dfg::{self, c::IMMEDIATE_BITS};
use crate::extension::{Instruction, Test};
use crate::sim::values::{Values, pick};

/// Random offers for each form of an instruction; each has a value for every lane.
const RANDOM_OFFERS: usize = 150;
/// A scalar offer tests only one value, so there are more of them.
const RANDOM_SCALAR_OFFERS: usize = 800;
const MIXED_OFFERS: usize = 600;
const ALL_LANES: u32 = (1 << LANES) - 1;

/// What is on the unit's inputs in one cycle.
#[derive(Clone)]
pub(crate) struct Offer<'a> {
    pub purpose: Purpose<'a>,
    pub thread: usize,
    pub mask: u32,
    /// The two sources, with a scalar copied to all lanes as the core does.
    pub sources: [Lanes; 2],
}

#[derive(Clone)]
pub enum Purpose<'a> {
    Run(Execution<'a>),
    /// Stages the two sources as `c` and `d`.
    Stage,
    /// One of the unit's opcodes on the inputs, but with `opf_valid` low or bound for another pipe.
    Decoy {
        opcode: u8,
        valid: bool,
    },
}

/// An instruction that the unit must run, and the result that it must give.
#[derive(Clone)]
pub(crate) struct Execution<'a> {
    pub instruction: &'a Instruction,
    pub form: RegisterForm,
    pub staged: [Lanes; 2],
    pub expected: Vec<u32>,
}

pub(crate) struct Stimulus<'a> {
    pub offers: Vec<Offer<'a>>,
    values: Values,
    /// Each thread's staged operands, once it has any.
    staged: Vec<Option<[Lanes; 2]>>,
    rng: Rng,
}

impl<'a> Stimulus<'a> {
    fn new(instructions: &[Instruction], threads: usize, rng: Rng) -> Self {
        let values = Values::for_graphs(instructions.iter().map(|instruction| &instruction.graph));
        Self {
            offers: vec![],
            values,
            staged: vec![None; threads],
            rng,
        }
    }

    /// One instruction back to back: the user's tests, then corner and random values in each form.
    pub fn alone(instruction: &'a Instruction, threads: usize, rng: Rng) -> Self {
        let mut stimulus = Self::new(std::slice::from_ref(instruction), threads, rng);
        let forms = RegisterForm::all_of(instruction);
        for test in &instruction.tests {
            for &form in &forms {
                stimulus.user_test(instruction, form, test);
            }
        }
        for form in forms {
            stimulus.corners(instruction, form);
            let count = match form {
                RegisterForm::SSS => RANDOM_SCALAR_OFFERS,
                _ => RANDOM_OFFERS,
            };
            for _ in 0..count {
                stimulus.random(instruction, form);
            }
        }
        stimulus
    }

    /// All of a unit's instructions in turn, with gaps, and with the threads' staging interleaved.
    pub fn mixed(
        instructions: &'a [Instruction],
        staging: Option<u8>,
        threads: usize,
        rng: Rng,
    ) -> Self {
        let mut stimulus = Self::new(instructions, threads, rng);
        for _ in 0..MIXED_OFFERS {
            let instruction = &instructions[stimulus.rng.usize(..instructions.len())];
            let thread = stimulus.rng.usize(..threads);
            let sources = stimulus.operands(None);
            let decoy = |opcode, valid| Offer {
                purpose: Purpose::Decoy { opcode, valid },
                thread,
                mask: ALL_LANES,
                sources,
            };
            match stimulus.rng.u8(..10) {
                0 => {
                    let offer = decoy(instruction.opcode, stimulus.rng.bool());
                    let cycles = pick(&mut stimulus.rng, &[1, 1, 1, 2, 3, 5, 8, 70]);
                    stimulus.offers.extend(std::iter::repeat_n(offer, cycles));
                }
                1 if let Some(opcode) = staging => {
                    stimulus.offers.push(decoy(opcode, stimulus.rng.bool()));
                }
                2 | 3 if staging.is_some() => stimulus.stage(thread, sources),
                _ => {
                    let form = pick(&mut stimulus.rng, &RegisterForm::all_of(instruction));
                    let mask = Values::lane_mask(&mut stimulus.rng);
                    let staged = stimulus.staged[thread].unwrap_or_else(|| stimulus.operands(None));
                    stimulus.run(instruction, form, thread, mask, sources, staged);
                }
            }
        }
        stimulus
    }

    /// Runs the test in this form if its values suit the form, and expects the user's own result.
    fn user_test(&mut self, instruction: &'a Instruction, form: RegisterForm, test: &Test) {
        let inputs = &test.operands.inputs;
        let lanes = |input: usize| -> Lanes {
            std::array::from_fn(|lane| inputs.get(input).map_or(0, |values| values[lane]))
        };
        let suits = |input, vector: bool| vector || lanes(input).iter().all_equal();
        if suits(0, form.a) && suits(1, form.b) {
            let mask = test.operands.mask as u32 & ALL_LANES;
            let (sources, staged) = ([lanes(0), lanes(1)], [lanes(2), lanes(3)]);
            self.run(instruction, form, 0, mask, sources, staged);
            if let Some(Purpose::Run(run)) = self.offers.last_mut().map(|it| &mut it.purpose) {
                run.expected.clone_from(&test.result);
            }
        }
    }

    /// Every pair of corner values, as `a` and `b` and again as `c` and `d`.
    fn corners(&mut self, instruction: &'a Instruction, form: RegisterForm) {
        let mut pairs = Values::corner_pairs().collect_vec();
        let mut staged_pairs = pairs.clone();
        self.rng.shuffle(&mut staged_pairs);
        if !form.b && form.a {
            // Lanes share their `b`.
            pairs.sort_by_key(|&(_, b)| b);
        }
        let shared = |pair: &(u32, u32)| ((!form.a).then_some(pair.0), (!form.b).then_some(pair.1));
        let groups = pairs.chunk_by(|one, other| shared(one) == shared(other));
        for (index, group) in groups.flat_map(|group| group.chunks(LANES)).enumerate() {
            let spread = |pairs: &[(u32, u32)], first: usize| -> [Lanes; 2] {
                let pair = |lane| pairs[(first + lane) % pairs.len()];
                [
                    std::array::from_fn(|lane| pair(lane).0),
                    std::array::from_fn(|lane| pair(lane).1),
                ]
            };
            let thread = index % self.staged.len();
            let (sources, staged) = (spread(group, 0), spread(&staged_pairs, index * (LANES + 1)));
            self.run(instruction, form, thread, ALL_LANES, sources, staged);
        }
    }

    fn random(&mut self, instruction: &'a Instruction, form: RegisterForm) {
        let thread = self.rng.usize(..self.staged.len());
        let mask = Values::lane_mask(&mut self.rng);
        let sources = self.operands(None);
        let staged = if instruction.staged {
            self.operands(Some(sources[0]))
        } else {
            sources
        };
        self.run(instruction, form, thread, mask, sources, staged);
    }

    /// Two random operands. In some lanes the second is close to the first, and the first to
    /// `beside`.
    fn operands(&mut self, beside: Option<Lanes>) -> [Lanes; 2] {
        let Self { values, rng, .. } = self;
        let first = match beside {
            Some(lanes) => lanes.map(|value| values.beside(value, rng)),
            None => std::array::from_fn(|_| values.word(rng)),
        };
        [first, first.map(|value| values.beside(value, rng))]
    }

    fn stage(&mut self, thread: usize, sources: [Lanes; 2]) {
        self.staged[thread] = Some(sources);
        let mask = Values::lane_mask(&mut self.rng);
        self.offers.push(Offer {
            purpose: Purpose::Stage,
            thread,
            mask,
            sources,
        });
    }

    fn run(
        &mut self,
        instruction: &'a Instruction,
        form: RegisterForm,
        thread: usize,
        mask: u32,
        [a, b]: [Lanes; 2],
        staged: [Lanes; 2],
    ) {
        if instruction.staged && self.staged[thread] != Some(staged) {
            self.stage(thread, staged);
        }
        let from_register = |lanes: Lanes, vector| if vector { lanes } else { [lanes[0]; LANES] };
        let immediate = [dfg::signed(b[0].into(), IMMEDIATE_BITS) as u32; LANES];
        let sources = [
            from_register(a, form.a),
            if instruction.immediate {
                immediate
            } else {
                from_register(b, form.b)
            },
        ];
        let (mask, lanes) = if form == RegisterForm::SSS {
            (ALL_LANES, 1)
        } else {
            (mask, LANES)
        };
        let inputs = [sources[0], sources[1], staged[0], staged[1]];
        let expected = instruction.graph.eval_lanes(&inputs, lanes, mask.into());
        self.offers.push(Offer {
            purpose: Purpose::Run(Execution {
                instruction,
                form,
                staged,
                expected,
            }),
            thread,
            mask,
            sources,
        });
    }
}
