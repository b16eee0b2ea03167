//! Units made from expressions, written or random. The benchmark uses them too.

use std::fmt::Write;
use std::sync::LazyLock;

use fastrand::Rng;
use misoforge::cores::Core;
use misoforge::cores::nuplus::cost::COST_MODEL;
use misoforge::datapath::{self, Datapath, Options};
use misoforge::extension::{Config, Room, Unit};
use misoforge::host::{Result, Source};
use misoforge::rtl::{Module, modules_among};
use misoforge::synth::Sources;

pub static ROOM: LazyLock<Room> = LazyLock::new(|| Core::new(None, None).room().unwrap());

pub struct Built {
    pub unit: Unit,
    pub datapath: Datapath,
    pub modules: Vec<Module>,
}

impl Built {
    pub fn new(name: &str, unit: Unit, lanes: usize, share: bool) -> Result<Self> {
        let datapath = datapath::build(&unit, lanes, &COST_MODEL, Options { share })?;
        Ok(Self {
            modules: modules_among(&Default::default(), name, &unit, &datapath)?,
            unit,
            datapath,
        })
    }

    pub fn top(&self) -> &str {
        &self.modules[self.modules.len() - 1].name
    }
}

pub fn sources<'a>(modules: impl IntoIterator<Item = &'a Module>) -> Sources {
    let file = |module: &Module| (module.name.clone(), module.text.clone().into_bytes());
    Sources {
        modules: modules.into_iter().map(file).collect(),
    }
}

/// The config of a unit `u` with `settings`. An instruction is `expr`, or `expr # more keys`.
pub fn config(settings: &str, instructions: &[impl AsRef<str>]) -> String {
    let mut text = format!("[unit.u]\n{settings}\n");
    for (index, instruction) in instructions.iter().map(AsRef::as_ref).enumerate() {
        let (expr, keys) = instruction.split_once(" # ").unwrap_or((instruction, ""));
        writeln!(
            text,
            "[[instruction]]\nname = 'x{index}'\nunit = 'u'\nexpr = '''{expr}'''\n{keys}"
        )
        .unwrap();
    }
    text
}

pub fn unit(config: &str) -> Unit {
    let config = Config::from_toml("test", Source::new("test.toml", config)).unwrap();
    config.check(&ROOM).unwrap().units.remove(0)
}

/// An instruction of about `operators` operators, such as programs hold.
pub fn random_instruction(rng: &mut Rng, operators: usize) -> String {
    let inputs = rng.usize(2..=4);
    random_expression(rng, operators, inputs)
}

fn random_expression(rng: &mut Rng, operators: usize, inputs: usize) -> String {
    if operators == 0 {
        return ["a", "b", "c", "d"][rng.usize(..inputs)].to_owned();
    }
    let kind = rng.u8(..40);
    let has_one_operand = matches!(kind, 16..28 | 32 | 33 | 39);
    let left = if has_one_operand {
        operators - 1
    } else {
        rng.usize(..operators)
    };
    let [x, y, z] =
        [left, operators - 1 - left, 0].map(|operators| random_expression(rng, operators, inputs));
    let (count, constant) = (rng.u32(1..32), rng.u32(..) >> rng.u32(..28));
    let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let (gate, sign, order) = (
        pick(&["&", "|", "^", "^"]),
        pick(&["+", "+", "-"]),
        pick(&["<", ">", "<=", "==", "!="]),
    );
    let (shift, rotate, extreme) = (
        pick(&["<<", ">>"]),
        pick(&["rotl", "rotr"]),
        pick(&["min", "max"]),
    );
    let (cast, unary) = (
        pick(&["uint8_t", "int8_t", "uint16_t", "int16_t"]),
        pick(&["~", "-", "clz", "popcount", "bswap"]),
    );
    match kind {
        0..8 => format!("({x} {gate} {y})"),
        8..16 => format!("({x} {sign} {y})"),
        16..19 => format!("({x} {shift} {count})"),
        19 => format!("((int){x} >> {count})"),
        20..23 => format!("{rotate}({x}, {count})"),
        23..25 => format!("({x} {gate} {constant:#x}u)"),
        25 => format!("({x} {sign} {constant:#x}u)"),
        26..28 => format!("({cast}){x}"),
        28..30 => format!("({x} {order} {z} ? {y} : {z})"),
        30 => format!("{extreme}({x}, {y})"),
        31 => format!("{extreme}((int){x}, (int){y})"),
        32 => format!("({unary}({x}))"),
        33 => format!("abs((int){x})"),
        34 => format!("({x} {shift} ({y} & 31))"),
        35 => format!("((uint32_t){x} {shift} {y})"),
        36 => format!("{rotate}({x}, {y})"),
        37 => format!("({x} * {y})"),
        38 => format!("(({cast}){x} * ({cast}){y})"),
        _ => format!("({x} * {})", constant % 1000),
    }
}
