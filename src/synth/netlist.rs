//! A netlist as Yosys's `write_json` gives it. It is flattened here, since Yosys takes longer to
//! flatten sixteen lanes than for all its other work.

use std::collections::BTreeMap;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use crate::host::{Error, Result};

/// A wire of one bit. An undefined value is a net without a driver.
pub(crate) type Net = u32;
pub(crate) const FALSE: Net = 0;
pub(crate) const TRUE: Net = 1;

#[derive(Deserialize)]
pub(crate) struct Netlist {
    modules: BTreeMap<String, Module>,
}

#[derive(Deserialize)]
struct Module {
    attributes: BTreeMap<String, serde::de::IgnoredAny>,
    ports: BTreeMap<String, Port>,
    cells: BTreeMap<String, Cell>,
}

#[derive(Deserialize)]
struct Port {
    direction: Direction,
    bits: Vec<Bit>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Direction {
    Input,
    Output,
    Inout,
}

#[derive(Deserialize)]
pub struct Cell {
    #[serde(rename = "type")]
    pub kind: String,
    pub(crate) parameters: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    port_directions: BTreeMap<String, Direction>,
    connections: BTreeMap<String, Vec<Bit>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(untagged)]
enum Bit {
    Wire(u32),
    /// `0`, `1`, `x` or `z`.
    Constant(char),
}

/// One bit of a port, of a cell or of the top module.
#[derive(Clone, Copy)]
pub(crate) struct Pin<'a> {
    pub port: &'a str,
    pub bit: usize,
    pub is_output: bool,
    pub net: Net,
}

/// A module with everything below it.
pub(crate) struct Flat<'a> {
    pub nets: usize,
    pub ports: Vec<Pin<'a>>,
    pub cells: Vec<(&'a Cell, Vec<Pin<'a>>)>,
}

impl Netlist {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json)
            .map_err(|cause| Error::new(format!("cannot read Yosys's netlist: {cause}")))
    }

    fn module(&self, name: &str) -> Result<&Module> {
        let found = self.modules.get(name);
        found.ok_or_else(|| Error::new(format!("Yosys left no module {name}")))
    }

    pub fn flattened(&self, top: &str) -> Result<Flat<'_>> {
        let (mut joined, mut cells) = (UnionFind::new(2), vec![]);
        let mut ports = self.instantiate(self.module(top)?, &mut joined, &mut cells);
        // A constant keeps its number, whatever it was joined to.
        let constants = [FALSE, TRUE].map(|net| joined.find(net));
        let pins = cells.iter_mut().flat_map(|(_, pins)| pins);
        for pin in pins.chain(&mut ports) {
            let net = joined.find_mut(pin.net);
            let constant = constants.iter().position(|&root| root == net);
            pin.net = constant.map_or(net, |value| value as Net);
        }
        Ok(Flat {
            nets: joined.len(),
            ports,
            cells,
        })
    }

    /// Adds the cells of one instance, on nets of its own, and gives its ports.
    fn instantiate<'a>(
        &'a self,
        module: &'a Module,
        joined: &mut UnionFind<Net>,
        cells: &mut Vec<(&'a Cell, Vec<Pin<'a>>)>,
    ) -> Vec<Pin<'a>> {
        let mut wires = FxHashMap::default();
        let mut pins_of = |port: &'a str, is_output, bits: &[Bit], joined: &mut UnionFind<Net>| {
            let pin = |(bit, &connected)| Pin {
                port,
                bit,
                is_output,
                net: match connected {
                    Bit::Wire(wire) => *wires.entry(wire).or_insert_with(|| joined.new_set()),
                    Bit::Constant('0') => FALSE,
                    Bit::Constant('1') => TRUE,
                    Bit::Constant(_) => joined.new_set(),
                },
            };
            bits.iter().enumerate().map(pin).collect_vec()
        };
        for cell in module.cells.values() {
            let pins = cell
                .connections
                .iter()
                .flat_map(|(port, bits)| pins_of(port, cell.drives(port), bits, joined))
                .collect_vec();
            let Some(inner) = self.modules.get(&cell.kind).filter(|it| !it.is_primitive()) else {
                cells.push((cell, pins));
                continue;
            };
            let outside: FxHashMap<_, _> = pins
                .iter()
                .map(|pin| ((pin.port, pin.bit), pin.net))
                .collect();
            for pin in self.instantiate(inner, joined, cells) {
                if let Some(&net) = outside.get(&(pin.port, pin.bit)) {
                    joined.union(net, pin.net);
                }
            }
        }
        let ports = module.ports.iter();
        ports
            .flat_map(|(name, port)| {
                let is_output = port.direction == Direction::Output;
                pins_of(name, is_output, &port.bits, joined)
            })
            .collect()
    }

    /// The instances of `kind` in `top` that timing can skip. Each is wired like an earlier one,
    /// apart from which bits of the top's ports it uses.
    pub fn twins(&self, top: &str, kind: &str) -> Result<Vec<&str>> {
        let Module { ports, cells, .. } = self.module(top)?;
        let read = cells.values().flat_map(|cell| {
            let inputs = cell.connections.iter();
            inputs.flat_map(|(port, bits)| bits.iter().filter(|_| !cell.drives(port)))
        });
        let read: FxHashSet<_> = read.collect();
        let only_ports: FxHashSet<_> = ports
            .values()
            .flat_map(|port| {
                let bits = port.bits.iter();
                bits.filter(|bit| port.direction == Direction::Input || !read.contains(bit))
            })
            .collect();
        let mut seen = FxHashSet::default();
        let is_twin = |(_, cell): &(_, &Cell)| {
            let bits = cell.connections.values().flatten();
            let wiring = bits.map(|bit| (!only_ports.contains(bit)).then_some(*bit));
            cell.kind == kind && !seen.insert(wiring.collect_vec())
        };
        let twins = cells.iter().filter(is_twin);
        Ok(twins.map(|(name, _)| name.as_str()).collect())
    }
}

impl Module {
    fn is_primitive(&self) -> bool {
        ["blackbox", "whitebox"]
            .iter()
            .any(|&mark| self.attributes.contains_key(mark))
    }
}

impl Cell {
    fn drives(&self, port: &str) -> bool {
        self.port_directions.get(port) == Some(&Direction::Output)
    }
}
