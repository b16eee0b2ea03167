//! And-inverter graphs: circuits as Yosys writes them, unrolled in time into a formula for ABC.

use std::hash::Hash;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Twice a node's number, plus one if inverted. Node 0 is false.
pub type Literal = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<V> {
    False,
    Variable(V),
    And(Literal, Literal),
}

/// Boolean functions of variables `V`. Functions of the same structure are the same literal.
pub struct Formula<V> {
    nodes: IndexSet<Node<V>, FxBuildHasher>,
}

impl<V: Copy + Eq + Hash> Formula<V> {
    pub fn new() -> Self {
        Self {
            nodes: [Node::False].into_iter().collect(),
        }
    }

    fn literal(&mut self, node: Node<V>) -> Literal {
        2 * self.nodes.insert_full(node).0 as Literal
    }

    pub fn variable(&mut self, variable: V) -> Literal {
        self.literal(Node::Variable(variable))
    }

    pub fn and(&mut self, x: Literal, y: Literal) -> Literal {
        match (x.min(y), x.max(y)) {
            (0, _) => 0,
            (1, other) => other,
            _ if x == y => x,
            _ if x == y ^ 1 => 0,
            (x, y) => self.literal(Node::And(x, y)),
        }
    }

    /// Whether two words differ in any bit.
    pub fn differ(&mut self, x: &[Literal], y: &[Literal]) -> Literal {
        let same = x.iter().zip(y).fold(1, |same, (&x, &y)| {
            let (more, less) = (self.and(x, y ^ 1), self.and(x ^ 1, y));
            let equal = self.and(more ^ 1, less ^ 1);
            self.and(same, equal)
        });
        same ^ 1
    }

    /// The value of any literal where exactly the variables that `is_set` names are true.
    pub fn evaluate(&self, is_set: impl Fn(V) -> bool) -> impl Fn(Literal) -> bool {
        let read =
            |values: &[bool], literal: Literal| values[literal as usize / 2] != (literal & 1 == 1);
        let mut values = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            values.push(match *node {
                Node::False => false,
                Node::Variable(variable) => is_set(variable),
                Node::And(x, y) => read(&values, x) && read(&values, y),
            });
        }
        move |literal| read(&values, literal)
    }

    /// `goal` as a binary AIGER file, and the variable of each of its inputs.
    pub fn to_aiger(&self, goal: Literal) -> (Vec<u8>, Vec<V>) {
        let mut needed = vec![false; goal as usize / 2 + 1];
        needed[goal as usize / 2] = true;
        let (mut inputs, mut gates) = (Vec::new(), Vec::new());
        for id in (0..needed.len()).rev() {
            match self.nodes[id] {
                Node::Variable(variable) if needed[id] => inputs.push((id, variable)),
                Node::And(x, y) if needed[id] => {
                    [x, y]
                        .iter()
                        .for_each(|&literal| needed[literal as usize / 2] = true);
                    gates.push((id, [x, y]));
                }
                _ => {}
            }
        }
        gates.reverse();
        let mut numbers = vec![0; needed.len()];
        let order = inputs
            .iter()
            .map(|input| input.0)
            .chain(gates.iter().map(|gate| gate.0));
        order.zip(1..).for_each(|(id, number)| numbers[id] = number);
        let renumbered = |literal: Literal| 2 * numbers[literal as usize / 2] + (literal & 1);
        let (input_count, gate_count) = (inputs.len(), gates.len());
        let header = format!(
            "aig {} {input_count} 0 1 {gate_count}\n{}\n",
            input_count + gate_count,
            renumbered(goal)
        );
        let mut file = header.into_bytes();
        for (id, operands) in gates {
            let [x, y] = operands.map(renumbered);
            for mut step in [2 * numbers[id] - x.max(y), x.abs_diff(y)] {
                while step >= 0x80 {
                    file.push(step as u8 | 0x80);
                    step >>= 7;
                }
                file.push(step as u8);
            }
        }
        (file, inputs.into_iter().map(|input| input.1).collect())
    }
}

#[derive(Clone)]
enum Element {
    False,
    /// A bit of a port; an undefined value has no name.
    Input(Option<(String, usize)>),
    Register {
        next: Literal,
        initial: Option<Literal>,
    },
    And(Literal, Literal),
}

/// A clocked circuit.
pub struct Circuit {
    elements: Vec<Element>,
    outputs: FxHashMap<(String, usize), Literal>,
}

/// A value that a circuit does not define.
pub struct Outside<'a> {
    /// The name and the bit; an undefined value or a register's first has none.
    pub port: Option<(&'a str, usize)>,
    pub element: Literal,
    pub cycle: u32,
}

impl Circuit {
    /// Reads an ASCII AIGER file with symbols.
    pub fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let numbers = |line: &str| {
            line.split(' ')
                .map(|word| word.parse::<Literal>().ok())
                .collect::<Option<Vec<_>>>()
        };
        let header = numbers(lines.next()?.strip_prefix("aag ")?)?;
        let [highest, inputs, registers, outputs, gates] = *header.first_chunk()?;
        let mut section = |count: Literal| {
            lines
                .by_ref()
                .take(count as usize)
                .map(numbers)
                .collect::<Option<Vec<_>>>()
        };
        let (inputs, registers, outputs, gates) = (
            section(inputs)?,
            section(registers)?,
            section(outputs)?,
            section(gates)?,
        );
        let mut circuit = Self {
            elements: vec![Element::False; highest as usize + 1],
            outputs: FxHashMap::default(),
        };
        let mut define = |literal: Literal, element| {
            circuit
                .elements
                .get_mut(literal as usize / 2)
                .map(|slot| *slot = element)
        };
        for line in &inputs {
            define(line[0], Element::Input(None))?;
        }
        for line in &registers {
            let initial = Some(line.get(2).copied().unwrap_or(0)).filter(|&value| value < 2);
            define(
                line[0],
                Element::Register {
                    next: *line.get(1)?,
                    initial,
                },
            )?;
        }
        for line in &gates {
            define(line[0], Element::And(*line.get(1)?, *line.get(2)?))?;
        }
        for line in lines.take_while(|&line| line != "c") {
            let (position, names) = line.split_once(' ')?;
            let index: usize = position[1..].parse().ok()?;
            for name in names.split(' ') {
                let (name, bit) = name
                    .strip_suffix(']')
                    .and_then(|name| name.rsplit_once('['))
                    .unwrap_or((name, "0"));
                let port = || Some((name.to_owned(), bit.parse().ok()?));
                match &position[..1] {
                    "i" => define(inputs.get(index)?[0], Element::Input(port()))?,
                    "o" => drop(circuit.outputs.insert(port()?, outputs.get(index)?[0])),
                    _ => {}
                }
            }
        }
        Some(circuit)
    }

    /// The 32 bits of `port` from `first` up as they are in `cycle`, or nothing if it lacks them.
    /// Only what they depend on is built.
    pub fn word<V: Copy + Eq + Hash>(
        &self,
        (port, first): (&str, usize),
        cycle: u32,
        formula: &mut Formula<V>,
        mut outside: impl FnMut(&mut Formula<V>, Outside) -> Literal,
    ) -> Option<Vec<Literal>> {
        let wanted: Vec<_> = (first..first + 32)
            .map(|bit| self.outputs.get(&(port.to_owned(), bit)).copied())
            .collect::<Option<_>>()?;
        let mut known = FxHashMap::<(Literal, u32), Literal>::default();
        let look_up = |known: &FxHashMap<_, Literal>, literal: Literal, cycle| {
            known
                .get(&(literal / 2, cycle))
                .map(|value| value ^ (literal & 1))
                .ok_or((literal / 2, cycle))
        };
        let mut pending = wanted
            .iter()
            .rev()
            .map(|literal| (literal / 2, cycle))
            .collect_vec();
        while let Some(&(id, cycle)) = pending.last() {
            let value = match &self.elements[id as usize] {
                Element::False => Ok(0),
                Element::Input(Some((name, bit))) => Ok(outside(
                    formula,
                    Outside {
                        port: Some((name, *bit)),
                        element: id,
                        cycle,
                    },
                )),
                Element::Register { next, .. } if cycle > 0 => look_up(&known, *next, cycle - 1),
                Element::Register {
                    initial: Some(value),
                    ..
                } => Ok(*value),
                Element::Input(None) | Element::Register { .. } => Ok(outside(
                    formula,
                    Outside {
                        port: None,
                        element: id,
                        cycle,
                    },
                )),
                Element::And(x, y) => {
                    match [x, y].map(|&operand| look_up(&known, operand, cycle)) {
                        [Ok(0), _] | [_, Ok(0)] => Ok(0),
                        [Ok(x), Ok(y)] => Ok(formula.and(x, y)),
                        [Err(missing), _] | [_, Err(missing)] => Err(missing),
                    }
                }
            };
            match value {
                Ok(value) => {
                    known.insert((id, cycle), value);
                    pending.pop();
                }
                Err(missing) => pending.push(missing),
            }
        }
        wanted
            .iter()
            .map(|&literal| look_up(&known, literal, cycle).ok())
            .collect()
    }
}
