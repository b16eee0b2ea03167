//! Operands that a user gives: in `tests`, and to `eval`.

use itertools::Itertools;

use super::config::{Lanes, TestTable};
use super::{BuiltFor, Instruction};
use crate::dfg::c::{IMMEDIATE_BITS, INPUTS};
use crate::dfg::{self, mask};
use crate::host::{Error, Result};

#[derive(Clone, Debug)]
pub struct Operands {
    /// `inputs[input][lane]`, with one row for each of the instruction's inputs.
    pub inputs: Vec<Vec<u32>>,
    pub mask: u64,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub operands: Operands,
    /// One value for each lane; a sum stands in all of them.
    pub result: Vec<u32>,
}

impl Operands {
    /// Checks the values against the instruction. One that it does not read may be left out.
    pub fn new(
        instruction: &Instruction,
        given: [Option<&Lanes>; 4],
        lanes: usize,
        enabled: Option<u64>,
    ) -> Result<Self> {
        let names = instruction.input_names();
        let name = |index: usize| names.get(index).unwrap_or(&INPUTS[index]);
        let mut inputs = Vec::new();
        for (index, values) in given.into_iter().enumerate() {
            match (values, index < names.len()) {
                (Some(values), true) => inputs.push(words(values, lanes, name(index))?),
                (None, true) if !instruction.graph.reads_input(index) => {
                    inputs.push(vec![0; lanes])
                }
                (None, false) => {}
                (_, needed) => {
                    let fault = if needed {
                        "needs a value for"
                    } else {
                        "has no input"
                    };
                    return Err(Error::new(format!(
                        "`{}` {fault} `{}`",
                        instruction.name,
                        name(index)
                    ))
                    .help(format!("its inputs are {}", names.join(", "))));
                }
            }
        }
        let fits = |word: u32| dfg::signed(word.into(), IMMEDIATE_BITS) == i64::from(word as i32);
        if instruction.immediate && !(inputs[1].iter().all_equal() && fits(inputs[1][0])) {
            return Err(Error::new("`imm` is one number from -256 to 255"));
        }
        let all = mask(lanes as u8);
        match enabled {
            Some(_) if !instruction.graph.is_sum() => {
                Err(Error::new("a mask changes the result only of a `sum`"))
            }
            Some(enabled) if enabled > all => Err(Error::new(format!(
                "the mask {enabled:#x} has more than {lanes} lanes"
            ))),
            _ => Ok(Self {
                inputs,
                mask: enabled.unwrap_or(all),
            }),
        }
    }

    pub fn evaluate(&self, instruction: &Instruction) -> Vec<u32> {
        instruction
            .graph
            .eval_lanes(&self.inputs, self.inputs[0].len(), self.mask)
    }
}

impl Test {
    pub(super) fn check(
        table: &TestTable,
        instruction: &Instruction,
        lanes: usize,
    ) -> Result<Self> {
        if table.imm.is_some() && (table.b.is_some() || !instruction.immediate) {
            return Err(Error::new(
                "`imm` stands in place of `b`, and only if the expression has it",
            )
            .help("give one of the two"));
        }
        let second = table.imm.as_ref().or(table.b.as_ref());
        let given = [table.a.as_ref(), second, table.c.as_ref(), table.d.as_ref()];
        let operands = Operands::new(instruction, given, lanes, table.mask)?;
        if instruction.form == BuiltFor::Scalar
            && !operands.inputs.iter().all(|lanes| lanes.iter().all_equal())
        {
            return Err(
                Error::new("a scalar instruction takes one value for each input")
                    .help("write a test for each lane of these lists"),
            );
        }
        let stated = words(&table.result, lanes, "result")?;
        let result = operands.evaluate(instruction);
        match (0..lanes).find(|&lane| stated[lane] != result[lane]) {
            None => Ok(Self { operands, result }),
            Some(lane) => {
                let place = if result.iter().all_equal() && stated.iter().all_equal() {
                    String::new()
                } else {
                    format!(" in lane {lane}")
                };
                let (name, result, stated) =
                    (&instruction.name, hex(result[lane]), hex(stated[lane]));
                Err(Error::new(format!(
                    "`{name}` gives {result}{place}, but this test says {stated}"
                ))
                .help("mend the expression or the test; `misoforge eval` tries other values"))
            }
        }
    }
}

pub fn hex(word: u32) -> String {
    format!("{word:#010x}")
}

fn words(values: &Lanes, lanes: usize, name: &str) -> Result<Vec<u32>> {
    let word = |&value: &i64| {
        let word = u32::try_from(value).or(i32::try_from(value).map(i32::cast_unsigned));
        word.map_err(|_| {
            Error::new(format!(
                "`{name}` is {value}, which does not fit in 32 bits"
            ))
            .help("values span -2^31 to 2^32 - 1")
        })
    };
    match values {
        Lanes::All(value) => Ok(vec![word(value)?; lanes]),
        Lanes::Each(values) if values.len() == lanes => values.iter().map(word).collect(),
        Lanes::Each(values) => Err(Error::new(format!(
            "`{name}` has {} values, and the core has {lanes} lanes",
            values.len()
        ))
        .help("give one value for each lane, or one number for all")),
    }
}

/// A number, or a list of them with commas or spaces between: decimal, `0x` or `0b`.
pub fn parse_lanes(text: &str) -> Result<Lanes> {
    let number = |item: &str| {
        let (sign, digits) = item
            .strip_prefix('-')
            .map_or((1, item), |digits| (-1, digits));
        let digits = digits.to_ascii_lowercase().replace('_', "");
        let magnitude = match digits.as_bytes() {
            [b'0', b'x', ..] => u64::from_str_radix(&digits[2..], 16).ok(),
            [b'0', b'b', ..] => u64::from_str_radix(&digits[2..], 2).ok(),
            // C would read it as octal, and most people as decimal.
            [b'0', _, ..] => None,
            _ => digits.parse().ok(),
        };
        let value = magnitude
            .and_then(|magnitude| i64::try_from(magnitude).ok())
            .map(|magnitude| sign * magnitude);
        value.ok_or_else(|| {
            Error::new(format!("`{item}` is not a 32-bit number"))
                .help("write 42, -7, 0x2a or 0b101, with no leading zero")
        })
    };
    let items = text
        .trim()
        .trim_matches(['[', ']'])
        .split([',', ' '])
        .filter(|item| !item.is_empty());
    let values: Vec<_> = items.map(number).try_collect()?;
    Ok(if let [only] = values[..] {
        Lanes::All(only)
    } else {
        Lanes::Each(values)
    })
}
