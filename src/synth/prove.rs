//! Proves a datapath's SystemVerilog equal to its instructions' expressions, for all operands.
//!
//! Yosys turns both into gates. The datapath is unrolled over an instruction's latency, with any
//! values in its registers and on its inputs in other cycles. If that proof fails, it is repeated
//! for only the states that can be reached from a reset.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use askama::Template;
use itertools::Itertools;
use regex::regex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::circuit::{Circuit, Outside};
use super::formula::{Formula, Latch, Literal};
use super::merge::Merger;
use super::model::{Model, is_port, output_name, port_name};
use super::netlist::Netlist;
use super::sequence::{Earlier, MASK, PORTS, Protocol, number, word};
use super::solver::{Answer, Question};
use super::variable::{Phase, Trials, Variable};
use super::yosys::{Sources, Workspace};
use crate::datapath::Operation;
use crate::dfg::{Node, NodeId, Op, State, Store};
use crate::host::{Error, Result, at_once};
use crate::rtl::state_ports;

const TECHMAPS: [(&str, &[u8]); 3] = [
    (
        "ripple.v",
        include_bytes!("../../templates/common/synth/ripple.sv"),
    ),
    (
        "undefined.v",
        include_bytes!("../../templates/common/synth/undefined.sv"),
    ),
    (
        "overlap.v",
        include_bytes!("../../templates/common/synth/overlap.sv"),
    ),
];

/// A datapath module and what it should compute.
pub struct Proof<'a> {
    pub sources: &'a Sources,
    pub top: &'a str,
    pub operations: &'a [Operation<'a>],
    pub lanes: usize,
    pub latency: u32,
    pub stalls: bool,
    /// See [`crate::datapath::Datapath::state_stage`].
    pub state_stage: u32,
    /// For the whole proof, Yosys included.
    pub time_limit: Duration,
    /// The most of that time that ABC gets for an instruction.
    pub solver_limit: Duration,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case", tag = "verdict")]
pub enum Verdict {
    Proven,
    /// The time ran out.
    Unproven,
    Failed {
        counterexample: Counterexample,
    },
}

#[derive(Debug, Serialize)]
pub struct Counterexample {
    pub lane: usize,
    /// Each input, in every lane.
    pub inputs: Vec<Vec<u32>>,
    pub mask: u64,
    /// The state that the instruction finds in that lane.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<&'static str, u64>,
    /// The register of the state whose next value is wrong, if it is not the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub register: Option<&'static str>,
    pub expected: u64,
    pub actual: u64,
    /// Whether the result also depends on other cycles' inputs or on undefined values.
    pub depends_on_more: bool,
    /// What comes between the reset and the instruction. `None` is a cycle without an instruction.
    pub(crate) earlier: Vec<Option<Earlier>>,
}

#[derive(Template)]
#[template(path = "common/synth/prove.ys", escape = "none")]
struct Script<'a> {
    files: &'a [String],
    top: &'a str,
    lanes: usize,
}

/// A verdict for each of the operations; `progress` advances with each.
pub fn prove(proof: &Proof, progress: impl Fn() + Sync) -> Result<Vec<Verdict>> {
    let deadline = Instant::now() + proof.time_limit;
    let workspace = Workspace::new(proof.sources)?;
    let model = Model::new(proof.operations.iter().map(|operation| operation.graph));
    workspace.write("model.sv", model.render()?.as_bytes())?;
    for (name, text) in TECHMAPS {
        workspace.write(name, text)?;
    }
    let script = Script {
        files: &workspace.files,
        top: proof.top,
        lanes: proof.lanes,
    };
    if !workspace.run_until(&script.render()?, deadline)? {
        return Ok(proof.operations.iter().map(|_| Verdict::Unproven).collect());
    }
    let warnings = workspace.read("check.txt")?;
    let conflict = regex!("multiple conflicting drivers for (.*)").captures(&warnings);
    if let Some(conflict) = conflict {
        let signal = conflict[1].trim_end_matches(':').replace('\\', "");
        return Err(Error::new(format!("the signal {signal} has two drivers")));
    }
    let netlist = Netlist::parse(&workspace.read("gates.json")?)?;
    let prover = Prover {
        proof,
        workspace: &workspace,
        datapath: Circuit::new(&netlist, proof.top)?,
        model: Circuit::new(&netlist, "misoforge_model")?,
        protocol: Protocol {
            operations: proof.operations.len(),
            latency: proof.latency,
            stalls: proof.stalls,
        },
        states: (proof
            .operations
            .iter()
            .flat_map(|it| it.graph.states())
            .unique())
        .map(|state| (state, state_ports(state)))
        .collect(),
        deadline,
    };
    // All run at once, so that a hard instruction cannot use up the time of those behind it.
    at_once(0..proof.operations.len(), |op| {
        prover.verdict(op).inspect(|_| progress())
    })
}

struct Prover<'a> {
    proof: &'a Proof<'a>,
    workspace: &'a Workspace,
    datapath: Circuit<'a>,
    model: Circuit<'a>,
    protocol: Protocol,
    /// Each with its ports. As operands, they are numbered after `PORTS`.
    states: Vec<(State, (String, String))>,
    deadline: Instant,
}

/// The claim to refute: that an instruction's result can be wrong in one lane.
struct Fault {
    op: usize,
    lane: usize,
    /// The bits of all its outputs, one after the other.
    actual: Vec<Literal>,
    goal: Literal,
    /// The registers that `goal` depends on. Empty while they may hold any value.
    latches: Vec<Latch>,
}

impl Fault {
    fn question<'a>(&'a self, formula: &'a Formula) -> Question<'a> {
        Question {
            formula,
            goal: self.goal,
            latches: &self.latches,
        }
    }
}

impl Prover<'_> {
    fn verdict(&self, op: usize) -> Result<Verdict> {
        let Operation { graph, scalar } = self.proof.operations[op];
        let lanes = if scalar || graph.is_sum() {
            1
        } else {
            self.proof.lanes
        };
        let formula = &mut Formula::new();
        let merger = &mut Merger::new(self.workspace, op, self.deadline, self.proof.solver_limit);
        let mut goals = FxHashSet::default();
        // Every lane gets random trials before any gets the solver, which may never finish.
        let mut open = vec![];
        for lane in 0..lanes {
            if Instant::now() >= self.deadline {
                return Ok(Verdict::Unproven);
            }
            let actual = self.actual(formula, merger, op, lane)?;
            let expected = self.expected(formula, merger, op, lane)?;
            let goal = formula.differ(&actual, &expected);
            if goal == 0 || !goals.insert(goal) {
                continue;
            }
            let mut fault = Fault {
                op,
                lane,
                actual,
                goal,
                latches: vec![],
            };
            let mut found = fault.question(formula).guess(self.deadline);
            if found.is_some() && self.start_from_reset(formula, &mut fault)? {
                found = fault.question(formula).guess(self.deadline);
            }
            match found {
                Some(steps) => return self.failed(formula, &fault, steps),
                None => open.push(fault),
            }
        }
        let deadline = self.deadline.min(Instant::now() + self.proof.solver_limit);
        for mut fault in open {
            if merger.rules_out(formula, fault.goal)? {
                continue;
            }
            // A witness may give the registers values that no reset leads to.
            let is_reachable = |trials: &Trials| !trials.keys().any(Variable::is_state);
            if let Some(trials) = merger.witness(formula, fault.goal).filter(is_reachable) {
                return self.failed(formula, &fault, vec![trials]);
            }
            match self.solve(formula, &mut fault, deadline)? {
                Answer::Impossible => {}
                Answer::TimedOut => return Ok(Verdict::Unproven),
                Answer::Possible(steps) => return self.failed(formula, &fault, steps),
            }
        }
        Ok(Verdict::Proven)
    }

    fn solve(&self, formula: &mut Formula, fault: &mut Fault, deadline: Instant) -> Result<Answer> {
        let solve = |formula: &_, fault: &Fault, deadline| {
            let question = fault.question(formula);
            question.solve(self.workspace, fault.op, deadline)
        };
        if fault.latches.is_empty() && formula.support(fault.goal).iter().any(Variable::is_state) {
            let now = Instant::now();
            let halfway = now + deadline.saturating_duration_since(now) / 2;
            if let Answer::Impossible = solve(formula, fault, halfway)? {
                return Ok(Answer::Impossible);
            }
            self.start_from_reset(formula, fault)?;
        }
        solve(formula, fault, deadline)
    }

    /// Narrows `fault` to the states that can be reached. Gives whether it depends on the state.
    fn start_from_reset(&self, formula: &mut Formula, fault: &mut Fault) -> Result<bool> {
        (fault.goal, fault.latches) =
            self.protocol
                .reachable(&self.datapath, formula, fault.goal)?;
        Ok(!fault.latches.is_empty())
    }

    fn operand(&self, port: usize, source: usize, bit: usize, from_lane: usize) -> Variable {
        Variable::Operand {
            port,
            lane: (source + self.proof.lanes - from_lane) % self.proof.lanes,
            bit,
        }
    }

    fn port_of(&self, state: State) -> usize {
        PORTS.len() + self.states.iter().take_while(|it| it.0 != state).count()
    }

    /// What the datapath puts out in `lane` for the instruction `op`.
    fn actual(
        &self,
        formula: &mut Formula,
        merger: &mut Merger,
        op: usize,
        lane: usize,
    ) -> Result<Vec<Literal>> {
        let (stalls, latency) = (self.proof.stalls, self.proof.latency);
        let outside = |formula: &mut Formula, wanted: Outside| match wanted {
            Outside::Input {
                port, bit, cycle, ..
            } if (cycle == self.proof.state_stage || stalls)
                && let Some((state, _)) = self.states.iter().find(|it| it.1.0 == port) =>
            {
                let width = usize::from(state.width());
                formula.variable(self.operand(self.port_of(*state), bit / width, bit % width, lane))
            }
            Outside::Input {
                port, bit, cycle, ..
            } if cycle == 0 || stalls => {
                match (port, PORTS.iter().position(|&known| known == port)) {
                    ("op", _) => (op.unbounded_shr(bit as u32) & 1) as Literal,
                    (_, Some(MASK)) => formula.variable(self.operand(MASK, bit, 0, lane)),
                    (_, Some(port)) if port < MASK => {
                        formula.variable(self.operand(port, bit / 32, bit % 32, lane))
                    }
                    _ => self.protocol.value(formula, Phase::Own, wanted),
                }
            }
            _ => self.protocol.value(formula, Phase::Own, wanted),
        };
        let output = |(state, _): (Option<State>, _)| {
            let (port, width, cycle) = match state {
                Some(state) => (state_ports(state).1, state.width(), self.proof.state_stage),
                None => ("result".to_owned(), 32, latency - 1),
            };
            let build = |formula: &mut _, word| Ok(merger.of_datapath(formula, word));
            (self.datapath).word((&port, width.into()), lane, cycle, formula, outside, build)
        };
        let outputs = self.proof.operations[op].graph.outputs().map(output);
        outputs.flatten_ok().collect()
    }

    /// What the expression gives in `lane`; a sum is added up in pairs.
    fn expected(
        &self,
        formula: &mut Formula,
        merger: &mut Merger,
        op: usize,
        lane: usize,
    ) -> Result<Vec<Literal>> {
        if !self.proof.operations[op].graph.is_sum() {
            return self.lane_value(formula, merger, op, lane, lane);
        }
        let mut terms = VecDeque::new();
        for source in 0..self.proof.lanes {
            let enabled = formula.variable(self.operand(MASK, source, 0, lane));
            let bits = self
                .lane_value(formula, merger, op, source, lane)?
                .into_iter();
            terms.push_back(bits.map(|bit| formula.and(bit, enabled)).collect_vec());
        }
        loop {
            let x = terms.pop_front().expect("a core has lanes");
            let Some(y) = terms.pop_front() else {
                return Ok(x);
            };
            terms.push_back(
                self.model_word(formula, merger, ("total", 32), |_, name, bit| {
                    if name == "x" { x[bit] } else { y[bit] }
                })?,
            );
        }
    }

    fn lane_value(
        &self,
        formula: &mut Formula,
        merger: &mut Merger,
        op: usize,
        lane: usize,
        from_lane: usize,
    ) -> Result<Vec<Literal>> {
        let graph = self.proof.operations[op].graph;
        // The operand, its lane and its width that each port of the model reads; `None` is the lane's number.
        let source = |id, node: &Node| match node.op {
            Op::Input(input) => Some((input.into(), lane, 32)),
            Op::State(state) => Some((self.port_of(state), lane, state.width().into())),
            Op::Gather(input) => Some((
                input.into(),
                graph.gathered_lanes(id, self.proof.lanes)[lane],
                32,
            )),
            _ => None,
        };
        let ports: FxHashMap<_, _> = graph
            .nodes()
            .filter(|(_, node)| is_port(node))
            .map(|(id, node)| (port_name(op, id), source(id, node)))
            .collect();
        let input = |formula: &mut Formula, name: &str, bit: usize| match ports[name] {
            Some((input, source, width)) if bit < width => {
                formula.variable(self.operand(input, source, bit, from_lane))
            }
            Some(_) => 0,
            None => (lane >> bit & 1) as Literal,
        };
        let output = |(_, id): (_, NodeId)| {
            self.model_word(
                formula,
                merger,
                (&output_name(op, id), graph[id].width.into()),
                input,
            )
        };
        graph.outputs().map(output).flatten_ok().collect()
    }

    fn model_word(
        &self,
        formula: &mut Formula,
        merger: &mut Merger,
        port: (&str, usize),
        input: impl Fn(&mut Formula, &str, usize) -> Literal,
    ) -> Result<Vec<Literal>> {
        // Only a quotient by zero is undefined, and the model never selects one.
        let outside = |formula: &mut Formula, wanted: Outside| match wanted {
            Outside::Input { port, bit, .. } => input(formula, port, bit),
            _ => 0,
        };
        let build = |formula: &mut _, word| merger.of_model(formula, word);
        self.model.word(port, 0, 0, formula, outside, build)
    }

    /// The counterexample in `steps`, after the graph's evaluator has confirmed it.
    fn failed(&self, formula: &Formula, fault: &Fault, mut steps: Vec<Trials>) -> Result<Verdict> {
        let Fault { op, lane, .. } = *fault;
        let (graph, lanes) = (self.proof.operations[op].graph, self.proof.lanes);
        let question = fault.question(formula);
        let value = question.replay(steps.clone()).last();
        let is_one = |&literal: &Literal| value.as_ref().is_some_and(|it| it(literal) & 1 == 1);
        let mut actual_bits = fault.actual.iter().map(is_one);
        let own = steps.pop().unwrap_or_default();
        let is_set = |port, source, bit| self.operand(port, source, bit, lane).is_set(&own);
        let word = |port, source| word(|bit| is_set(port, source, bit));
        let inputs = (0..MASK)
            .map(|port| (0..lanes).map(|source| word(port, source)).collect_vec())
            .collect_vec();
        let mask = (0..lanes)
            .map(|source| u64::from(is_set(MASK, source, 0)) << source)
            .sum();
        let (mut store, mut state) = (Store::default(), BTreeMap::new());
        for register in graph.states() {
            let bits =
                (0..register.width().into()).map(|bit| is_set(self.port_of(register), lane, bit));
            let value = number(bits);
            store.set(register, lane, value);
            state.insert(register.name(), value);
        }
        // The unit applies the mask to the state, so the datapath must be right in every lane.
        let enabled = if graph.is_sum() { mask } else { u64::MAX };
        let result = graph.execute(&inputs, lanes, enabled, &mut store)[lane];
        let mut outputs = graph.outputs().map(|(register, id)| {
            let expected = register.map_or(result.into(), |it| store.get(it, lane));
            let actual = number(actual_bits.by_ref().take(graph[id].width.into()));
            (register.map(State::name), expected, actual)
        });
        let Some((register, expected, actual)) = outputs.find(|it| it.1 != it.2) else {
            return Err(Error::new(format!(
                "the solver's counterexample for {} is none",
                self.proof.top
            ))
            .help(
                "this Yosys may read SystemVerilog wrongly; try another through MISOFORGE_YOSYS",
            ));
        };
        let is_operand = |variable: &_| matches!(variable, Variable::Operand { .. });
        let counterexample = Counterexample {
            lane,
            inputs,
            mask,
            state,
            register,
            expected,
            actual,
            depends_on_more: !formula.support(fault.goal).iter().all(is_operand),
            earlier: self.protocol.earlier(&steps, lane),
        };
        Ok(Verdict::Failed { counterexample })
    }
}
