//! The cost model: what operators cost in hardware and on the stock core, read from a TOML file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::dfg::{self, Op};
use crate::host::{Error, Result, Source};

const SIZE_LIMIT: u64 = 1 << 20;

/// Everything that pipelining, sharing and selection know about a core and its technology.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CostModel {
    /// What an area counts, for reports.
    pub(crate) area_unit: String,
    /// The delay that fits in one clock cycle.
    pub cycle: Positive,
    pub machine: Machine,
    pub time: Time,
    /// With it, graphs are simplified and mapped to LUTs before they are priced. Without it, each
    /// operator costs its entry in the table.
    pub(crate) fpga: Option<Fpga>,
    /// The stock core's instructions for an operator whose surroundings change its cost.
    pub(crate) idioms: Option<BTreeMap<Idiom, u32>>,
    operators: Operators,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    /// The widest input or result of an instruction.
    pub(crate) register_width: u8,
    /// How many registers an instruction reads; further inputs are staged.
    pub(crate) register_inputs: Option<usize>,
    /// How many opcodes are free; left out, there is no limit.
    pub opcodes: Option<usize>,
    /// How many of them an instruction with an immediate can use.
    #[serde(default)]
    pub(crate) immediate_opcodes: usize,
    /// The lanes of a vector register, if the core has any.
    pub lanes: Option<Bounded<1, 64>>,
    /// Whether operators on vector types stay out of custom instructions.
    #[serde(default)]
    pub(crate) scalar_only: bool,
    /// The area of the stock core, of which `explore` spends a share by default; left out, there is no limit.
    pub(crate) core_area: Option<u64>,
    /// The DSP blocks that `explore` may spend; left out, it prices multipliers as area.
    pub(crate) dsps: Option<u32>,
    /// What a unit with a scalar result adds to the core beyond its datapath.
    #[serde(default)]
    pub(crate) unit_area: u32,
    /// The same for a unit with a vector result.
    #[serde(default)]
    pub(crate) vector_unit_area: u32,
    /// The staging registers of one lane.
    #[serde(default)]
    pub(crate) staging_area: u32,
    /// Each bit of a register of state: its memory, its bypass and its part of the swap.
    pub(crate) state_area: Option<u32>,
    /// The width of a signed constant that costs no instruction; left out, all are free.
    pub(crate) immediate_bits: Option<u8>,
    /// The same for a stock instruction, if it takes longer ones than a custom one.
    stock_immediate_bits: Option<u8>,
    /// How many bits of a longer constant one instruction loads; left out, all of them.
    pub(crate) move_bits: Option<std::num::NonZeroU8>,
    /// How often a loop's body is taken to run when nothing says.
    pub(crate) loop_weight: Positive,
}

impl Machine {
    pub(crate) fn stock_immediate_bits(&self) -> Option<u8> {
        self.stock_immediate_bits.or(self.immediate_bits)
    }
}

/// The prices of which a program's time is the sum.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Time {
    /// One instruction, stock or custom, of latency 1.
    pub instruction: u32,
    /// Each further cycle of a custom instruction's latency.
    pub(crate) extra_cycle: u32,
    /// Handing over the inputs that are staged.
    pub(crate) staging: u32,
    /// What a custom instruction takes beyond a stock one, whatever its latency.
    #[serde(default)]
    pub(crate) custom: u32,
    /// The cycles from a stock instruction to the next of its thread that needs its result, on a
    /// core that issues others meanwhile.
    pub(crate) dependent_cycles: Option<std::num::NonZeroU8>,
}

/// The cells that logic is mapped to. Depths count cells; `_ps` values are delays before routing.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fpga {
    pub lut_inputs: Bounded<4, 6>,
    pub lut_depth: Positive,
    pub carry_bits: Bounded<1, 64>,
    pub dsp_bits: Bounded<8, 64>,
    /// The same for a DSP's other factor, if that may be longer.
    pub dsp_long_bits: Option<Bounded<8, 64>>,
    pub cycle_ps: Positive,
    pub lut_ps: Positive,
    pub carry_ps: Positive,
    pub carry_ends_ps: Positive,
    pub dsp_ps: Positive,
    pub cascade_ps: Positive,
}

/// A finite number above zero.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Positive(pub f64);

impl TryFrom<f64> for Positive {
    type Error = &'static str;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        let valid = value.is_finite() && value > 0.0;
        valid
            .then_some(Self(value))
            .ok_or("expected a number above zero")
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "usize")]
pub struct Bounded<const MIN: usize, const MAX: usize>(pub usize);

impl<const MIN: usize, const MAX: usize> TryFrom<usize> for Bounded<MIN, MAX> {
    type Error = String;

    fn try_from(value: usize) -> Result<Self, String> {
        let valid = (MIN..=MAX).contains(&value);
        valid
            .then_some(Self(value))
            .ok_or_else(|| format!("expected a number from {MIN} to {MAX}"))
    }
}

/// The files in configs/cost/ explain each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Idiom {
    OffsetAddress,
    ExtendedLoad,
    ExtendedTruth,
    BranchOnZero,
    BranchOnComparison,
    SelectZero,
    SelectUpdate,
    SelectConstants,
    Remainder,
    NarrowOperand,
}

/// A row of the operator table. The rows from `Address` on are not graph operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operator {
    Constant,
    /// Addition and subtraction.
    Add,
    Negate,
    Multiply,
    /// Quotients and remainders.
    Divide,
    /// And, or and exclusive or.
    Logic,
    Not,
    Shift,
    Rotate,
    Equal,
    /// The ordered comparisons.
    Compare,
    Select,
    Extend,
    Truncate,
    CountZeros,
    Popcount,
    ByteSwap,
    BitReverse,
    MinMax,
    Abs,
    /// A read of a table of constants.
    Table,
    Address,
    Load,
    Store,
    Call,
    Branch,
    Phi,
    Float,
}

impl Operator {
    const COUNT: usize = Self::Float as usize + 1;

    /// The row that prices `op`; inputs have none.
    pub fn of(op: Op) -> Option<Self> {
        Some(match op {
            Op::Input(_) | Op::Lane | Op::Gather(_) => return None,
            Op::State(_) | Op::Write(_) | Op::Nothing => return None,
            Op::Lookup(_) => Self::Table,
            Op::Const(_) => Self::Constant,
            Op::Add | Op::Sub | Op::Sum => Self::Add,
            Op::Neg => Self::Negate,
            Op::Mul => Self::Multiply,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => Self::Divide,
            Op::And | Op::Or | Op::Xor => Self::Logic,
            Op::Not => Self::Not,
            Op::Shl | Op::LShr | Op::AShr => Self::Shift,
            Op::RotL | Op::RotR => Self::Rotate,
            Op::Eq | Op::Ne => Self::Equal,
            Op::ULt | Op::ULe | Op::SLt | Op::SLe => Self::Compare,
            Op::Select => Self::Select,
            Op::ZExt | Op::SExt => Self::Extend,
            Op::Trunc => Self::Truncate,
            Op::Clz | Op::Ctz => Self::CountZeros,
            Op::Popcount => Self::Popcount,
            Op::BSwap => Self::ByteSwap,
            Op::BitRev => Self::BitReverse,
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => Self::MinMax,
            Op::Abs => Self::Abs,
        })
    }
}

/// What one operator costs by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Price {
    pub delay: f64,
    /// The delay from the first operand.
    pub first_delay: f64,
    pub area: f64,
    /// Instructions on the stock core.
    pub instructions: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "BTreeMap<Operator, Row>")]
struct Operators(Vec<Row>);

impl From<BTreeMap<Operator, Row>> for Operators {
    fn from(rows: BTreeMap<Operator, Row>) -> Self {
        let absent = Row {
            fuse: Some(false),
            ..Row::default()
        };
        let mut table = vec![absent; Operator::COUNT];
        for (operator, row) in rows {
            table[operator as usize] = row;
        }
        Self(table)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Row {
    instructions: u32,
    /// Instructions on values wider than a register.
    wide: Option<u32>,
    delay: Curve,
    /// The delay from the first operand, where that differs.
    first_delay: Option<Curve>,
    area: Curve,
    fuse: Option<bool>,
    by_constant: Option<ByConstant>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ByConstant {
    instructions: u32,
    delay: Curve,
    area: Curve,
}

/// A figure by width: level before its first point, and on the last slope after its last.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "WrittenCurve")]
struct Curve(Vec<[f64; 2]>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, or a list of [width, value] points")]
enum WrittenCurve {
    Flat(f64),
    Points(Vec<[f64; 2]>),
}

impl TryFrom<WrittenCurve> for Curve {
    type Error = &'static str;

    fn try_from(written: WrittenCurve) -> Result<Self, Self::Error> {
        let points = match written {
            WrittenCurve::Flat(value) => vec![[0.0, value]],
            WrittenCurve::Points(points) => points,
        };
        if !points
            .as_flattened()
            .iter()
            .all(|x| (0.0..=1e9).contains(x))
        {
            Err("widths, delays and areas range from 0 to 1e9")
        } else if !points.is_sorted_by(|a, b| a[0] < b[0]) {
            Err("the widths must rise from point to point")
        } else {
            Ok(Self(points))
        }
    }
}

impl Curve {
    fn at(&self, width: f64) -> f64 {
        match self.0.as_slice() {
            [] => 0.0,
            [[_, value]] => *value,
            [[first, value], ..] if width <= *first => *value,
            points => {
                let end = points
                    .partition_point(|point| point[0] < width)
                    .min(points.len() - 1);
                let ([x0, y0], [x1, y1]) = (points[end - 1], points[end]);
                (y0 + (y1 - y0) * (width - x0) / (x1 - x0)).max(0.0)
            }
        }
    }
}

impl CostModel {
    pub fn parse(source: &Source) -> Result<Self> {
        toml::from_str(source.text()).map_err(|cause: toml::de::Error| {
            let span = cause.span().unwrap_or(0..0);
            let help = "configs/cost/default.toml shows every key of a cost model";
            let help = source.look_alike_at(span.start).unwrap_or(help.into());
            Error::new(cause.message()).at(source, span).help(help)
        })
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&Source::read(path, SIZE_LIMIT)?)
    }

    /// Whether `operator` may be part of a custom instruction.
    pub(crate) fn fuses(&self, operator: Operator) -> bool {
        self.operators.0[operator as usize].fuse.unwrap_or(true)
    }

    /// The table's entry for `operator` on operands of `width` bits, the last one a constant or not.
    pub(crate) fn price(&self, operator: Operator, width: u8, by_constant: bool) -> Price {
        let row = &self.operators.0[operator as usize];
        let wide = width > self.machine.register_width;
        let (instructions, delay, area) = match row.by_constant.as_ref().filter(|_| by_constant) {
            Some(special) => {
                let words = if wide { 2 } else { 1 };
                (
                    special.instructions.saturating_mul(words),
                    &special.delay,
                    &special.area,
                )
            }
            None => (
                row.wide.filter(|_| wide).unwrap_or(row.instructions),
                &row.delay,
                &row.area,
            ),
        };
        Price {
            delay: delay.at(width.into()),
            first_delay: row.first_delay.as_ref().unwrap_or(delay).at(width.into()),
            area: area.at(width.into()),
            instructions,
        }
    }

    /// The instructions that it takes to bring a constant of `width` bits to a stock instruction.
    pub(crate) fn constant_instructions(&self, value: u64, width: u8) -> u32 {
        let signed = dfg::signed(value, width);
        let signed_bits = 65 - (signed ^ (signed >> 63)).leading_zeros();
        match (self.machine.stock_immediate_bits(), self.machine.move_bits) {
            (Some(short), Some(step)) if signed_bits > short.into() => {
                (64 - value.leading_zeros()).div_ceil(step.get().into())
            }
            (Some(short), None) => (signed_bits > short.into()).into(),
            _ => 0,
        }
    }

    /// The time of `instructions` stock instructions.
    pub fn stock_time(&self, instructions: u32) -> u64 {
        u64::from(instructions) * u64::from(self.time.instruction)
    }

    pub(crate) fn stages(&self, inputs: usize) -> bool {
        self.machine
            .register_inputs
            .is_some_and(|most| inputs > most)
    }

    /// The time of one custom instruction, staging included.
    pub fn custom_time(&self, latency: u32, inputs: usize) -> u64 {
        let staging = if self.stages(inputs) {
            self.time.staging
        } else {
            0
        };
        let waiting = u64::from(latency.saturating_sub(1)) * u64::from(self.time.extra_cycle);
        self.stock_time(1) + waiting + u64::from(staging) + u64::from(self.time.custom)
    }

    /// The cycles that a path of `delay` takes: at least one.
    pub fn cycles(&self, delay: f64) -> u32 {
        ((delay / self.cycle.0 - 1e-9).ceil() as u32).max(1)
    }

    pub(super) fn area_at(&self, operator: Operator, width: f64) -> f64 {
        self.operators.0[operator as usize].area.at(width)
    }

    pub(super) fn delay_at(&self, operator: Operator, width: f64) -> f64 {
        self.operators.0[operator as usize].delay.at(width)
    }
}
