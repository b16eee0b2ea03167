//! What went wrong in one case.

use std::fmt;

use serde::Serialize;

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
            expected,
            actual,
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
            row("expected", Some(hex(wrong.expected)))?;
            row("actual", Some(hex(wrong.actual)))?;
        }
        row("hint", self.hint.clone())
    }
}
