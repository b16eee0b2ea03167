//! The parts of a module, ready for the template.

use askama::Template;
use itertools::Itertools;

use crate::datapath::netlist::Table;
use crate::emit::comment;

/// Lines are broken to about this many characters, indentation aside.
const LINE: usize = 104;

#[derive(Template)]
#[template(path = "datapath/module.sv", escape = "none")]
pub struct Layout {
    pub name: String,
    pub unit: String,
    pub role: Role,
    pub latency: u32,
    pub stalls: bool,
    /// The direction, then the range and the name.
    pub ports: Vec<(&'static str, String)>,
    /// The range and the name, then the value.
    pub constants: Vec<(String, String)>,
    pub functions: Vec<Function>,
    pub blocks: Vec<Block>,
    pub unused: Option<String>,
}

pub enum Role {
    Lane,
    /// `fixed` if the wiring holds for this number of lanes only.
    Top {
        lanes: usize,
        fixed: bool,
    },
}

/// A paragraph of the module.
#[derive(Default)]
pub struct Block {
    /// The stage that begins here.
    pub stage: Option<u32>,
    pub heading: Vec<String>,
    /// The range and the name.
    pub declarations: Vec<(String, String)>,
    pub statements: Vec<Statement>,
}

pub enum Statement {
    Assign {
        target: String,
        value: String,
    },
    Case {
        selector: String,
        target: String,
        arms: Vec<(String, String)>,
        /// The instructions of the last arm.
        by_default: String,
    },
    Registers(Vec<(String, String)>),
    /// `cycle_q`, which counts from `start` to `last` and then rests at zero.
    Counter {
        width: usize,
        last: u32,
    },
    Instance {
        module: String,
        name: String,
        parameters: [(&'static str, usize); 2],
        connections: Vec<(String, String)>,
    },
    Lanes {
        module: String,
        connections: Vec<(String, String)>,
    },
    /// The result of lane 0, and that of lane `i` above it.
    Results {
        first: String,
        others: String,
    },
}

impl Block {
    pub fn headed(heading: &str) -> Self {
        Self {
            heading: vec![heading.to_owned()],
            ..Self::default()
        }
    }

    pub fn assign(&mut self, target: impl Into<String>, value: impl Into<String>) {
        self.statements.push(Statement::Assign {
            target: target.into(),
            value: value.into(),
        });
    }

    fn aligned_declarations(&self) -> Vec<String> {
        declarations(self.declarations.clone())
    }

    fn assignment(&self, target: &str, value: &str) -> String {
        // A long block is read line by line, and would make this quadratic.
        let neighbours = self
            .statements
            .iter()
            .take(64)
            .filter_map(|statement| match statement {
                Statement::Assign { target, .. } => Some(target.len()),
                _ => None,
            });
        let width = neighbours.max().unwrap_or(0);
        folded(&format!("assign {target:width$} = "), value)
    }
}

/// Pads the left column to one width.
pub fn aligned(mut rows: Vec<(String, String)>) -> Vec<(String, String)> {
    let width = rows
        .iter()
        .map(|(left, _)| left.len())
        .filter(|&length| length < LINE / 2)
        .max()
        .unwrap_or(0);
    rows.iter_mut()
        .for_each(|(left, _)| *left = format!("{left:width$}"));
    rows
}

/// Ranges and names in two columns.
pub fn declarations(rows: Vec<(String, String)>) -> Vec<String> {
    let join = |(range, name): (String, String)| {
        if range.is_empty() {
            name
        } else {
            format!("{range} {name}")
        }
    };
    aligned(rows).into_iter().map(join).collect()
}

/// `text` in lines of at most `width` characters, as far as its words allow.
fn lines(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
    {
        match lines
            .last_mut()
            .filter(|line| line.len() + word.len() < width)
        {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

/// `code` after `start`, its further lines indented to match, for a statement of the module's body.
pub fn folded(start: &str, code: &str) -> String {
    let indent = start.len().min(LINE / 2);
    let line_break = format!("\n{:1$}", "", indent + 4);
    start.to_owned() + &lines(code, LINE - indent).join(&line_break)
}

/// An instruction's expression as comment lines. None begins with the user's text, which tools
/// would take for a directive if it began with their name.
pub fn quoted(name: &str, text: &str) -> Vec<String> {
    let quote = text
        .lines()
        .flat_map(|line| lines(line, LINE - 8))
        .map(|line| format!("| {}", comment(&line)))
        .collect_vec();
    match quote.as_slice() {
        [only] if only.len() + name.len() < LINE - 16 => {
            vec![format!("Instruction {name}: {}", &only[2..])]
        }
        _ => [vec![format!("Instruction {name}:")], quote].concat(),
    }
}

pub struct Function {
    name: String,
    purpose: String,
    width: usize,
    rows: Vec<String>,
}

impl Function {
    pub fn name(table: Table) -> String {
        match table {
            Table::CountOnes => "ones".to_owned(),
            Table::DivideBy(divisor) => format!("over{divisor}"),
        }
    }

    pub fn new(table: Table) -> Self {
        let (name, width) = (Self::name(table), table.width());
        let purpose = match table {
            Table::CountOnes => "The number of ones, as one LUT for each bit.".to_owned(),
            Table::DivideBy(divisor) => format!(
                "A step of long division: {{index / {divisor}, index % {divisor}}}, as one LUT for each bit."
            ),
        };
        let entry = |index| {
            format!(
                "6'h{index:02x}: {name} = {width}'b{:0width$b};",
                table.look_up(index)
            )
        };
        let rows = (0..1 << Table::INPUTS)
            .map(entry)
            .collect_vec()
            .chunks(4)
            .map(|row| row.join("  "))
            .collect();
        Self {
            name,
            purpose,
            width,
            rows,
        }
    }
}
