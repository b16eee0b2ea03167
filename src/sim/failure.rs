//! What went wrong in one case.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::dfg::{State, Store};
use crate::extension::hex;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Failure {
    pub(crate) reason: String,
    /// The instruction at fault, as assembly or as its name and form.
    pub instruction: Option<String>,
    pub pc: Option<u32>,
    pub thread: Option<usize>,
    pub cycle: Option<u32>,
    #[serde(flatten)]
    pub(crate) wrong_value: Option<WrongValue>,
    /// The likely cause.
    pub(crate) hint: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct WrongValue {
    pub lane: usize,
    /// `a` to `d` in that lane.
    pub operands: Vec<u32>,
    /// For an instruction that reads other lanes: every lane of each operand, and the lane mask.
    pub all_lanes: Option<(Vec<Vec<u32>>, u32)>,
    /// The registers that the instruction uses, as they should be in that lane before it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<&'static str, u64>,
    /// What last changed one of them, which may be the real cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_update: Option<String>,
    pub expected: u32,
    pub actual: u32,
}

impl WrongValue {
    /// `operands` has every lane of each operand. `mask` is given if the instruction reads other
    /// lanes.
    pub fn new(
        lane: usize,
        operands: Vec<Vec<u32>>,
        mask: Option<u32>,
        expected: u32,
        actual: u32,
    ) -> Self {
        Self {
            lane,
            operands: operands.iter().map(|lanes| lanes[lane]).collect(),
            all_lanes: mask.map(|mask| (operands, mask)),
            state: BTreeMap::new(),
            last_update: None,
            expected,
            actual,
        }
    }

    /// `last_update` is `None` if nothing has changed the state since the reset.
    pub fn with_state(self, states: &[State], store: &Store, last_update: Option<String>) -> Self {
        let value = |&state: &State| (state.name(), store.get(state, self.lane));
        let last_update = last_update.unwrap_or_else(|| "the reset".to_owned());
        Self {
            state: states.iter().map(value).collect(),
            last_update: (!states.is_empty()).then_some(last_update),
            ..self
        }
    }
}

impl Failure {
    pub fn new(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            ..Self::default()
        }
    }

    /// The whole description, with the command that gives the failure again.
    pub(crate) fn with_replay(&self, command: &str) -> String {
        format!("{self}\n  replay       {command}")
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.reason.replace('\n', "\n    "))?;
        let mut row = |name: &str, value: Option<String>| match value {
            Some(value) => write!(f, "\n  {name:<12} {value}"),
            None => Ok(()),
        };
        row("instruction", self.instruction.clone())?;
        row("pc", self.pc.map(|pc| format!("{pc:#x}")))?;
        row("thread", self.thread.map(|thread| thread.to_string()))?;
        row("cycle", self.cycle.map(|cycle| cycle.to_string()))?;
        if let Some(wrong) = &self.wrong_value {
            let operands = ('a'..)
                .zip(&wrong.operands)
                .map(|(name, value)| format!("{name} = {}", hex(*value)));
            row("lane", Some(wrong.lane.to_string()))?;
            let operands = itertools::join(operands, ", ");
            row("operands", (!operands.is_empty()).then_some(operands))?;
            if let Some((operands, mask)) = &wrong.all_lanes {
                for (name, lanes) in ('a'..).zip(operands) {
                    let values = itertools::join(lanes.iter().copied().map(hex), ",");
                    row(&format!("all of {name}"), Some(values))?;
                }
                row("lane mask", Some(format!("{mask:#06x}")))?;
            }
            let state = wrong
                .state
                .iter()
                .map(|(name, value)| format!("{name} = {value:#x}"));
            let state = itertools::join(state, ", ");
            row("state", (!state.is_empty()).then_some(state))?;
            row("last update", wrong.last_update.clone())?;
            row("expected", Some(hex(wrong.expected)))?;
            row("actual", Some(hex(wrong.actual)))?;
        }
        row("hint", self.hint.clone())
    }
}
