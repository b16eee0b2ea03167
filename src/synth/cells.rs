//! Counts and depth of a netlist of Xilinx cells. Yosys's own `ltp` would count paths straight
//! through flip-flops and through the registers inside a DSP block.

use std::collections::BTreeMap;

use petgraph::algo::toposort;
use petgraph::graphmap::DiGraphMap;
use serde::{Deserialize, Serialize};

use crate::host::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// LUTs used as logic.
    pub luts: u64,
    /// LUTs used as memory or as shift registers.
    pub memory_luts: u64,
    pub ffs: u64,
    pub dsps: u64,
    /// Block RAMs, in halves of 18 Kib.
    pub brams: u64,
    /// The cells on the longest path between registers or ports.
    pub depth: u32,
    /// The longest delay, before routing, if Yosys knows the timing of its cells.
    pub delay_ns: Option<f64>,
}

impl Figures {
    /// Two circuits side by side.
    pub fn beside(self, other: Self) -> Self {
        Self {
            luts: self.luts + other.luts,
            memory_luts: self.memory_luts + other.memory_luts,
            ffs: self.ffs + other.ffs,
            dsps: self.dsps + other.dsps,
            brams: self.brams + other.brams,
            depth: self.depth.max(other.depth),
            delay_ns: self
                .delay_ns
                .into_iter()
                .chain(other.delay_ns)
                .reduce(f64::max),
        }
    }
}

#[derive(Deserialize)]
pub struct Netlist {
    modules: BTreeMap<String, Module>,
}

#[derive(Deserialize)]
struct Module {
    cells: BTreeMap<String, Cell>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "type")]
    kind: String,
    parameters: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    port_directions: BTreeMap<String, String>,
    /// A number names a wire, and a string a constant.
    connections: BTreeMap<String, Vec<serde_json::Value>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Point {
    Wire(u64),
    Cell(usize),
}

impl Netlist {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json)
            .map_err(|cause| Error::new(format!("cannot read Yosys's netlist: {cause}")))
    }

    pub fn figures(&self, module: &str) -> Result<Figures> {
        let cells = &self
            .modules
            .get(module)
            .ok_or_else(|| Error::new(format!("Yosys left no module {module}")))?
            .cells;
        let mut figures = Figures::default();
        let mut paths = DiGraphMap::<Point, (), rustc_hash::FxBuildHasher>::default();
        for (index, cell) in cells.values().enumerate() {
            cell.count(&mut figures);
            for (port, bits) in cell.connections.iter().filter(|_| cell.has_logic()) {
                for wire in bits.iter().filter_map(|bit| bit.as_u64().map(Point::Wire)) {
                    if cell
                        .port_directions
                        .get(port)
                        .is_some_and(|direction| direction == "output")
                    {
                        paths.add_edge(Point::Cell(index), wire, ());
                    } else if !cell.registers(port) {
                        paths.add_edge(wire, Point::Cell(index), ());
                    }
                }
            }
        }
        let mut depths = rustc_hash::FxHashMap::<Point, u32>::default();
        let order = toposort(&paths, None)
            .map_err(|_| Error::new(format!("{module} has a combinational loop")))?;
        for point in order {
            let before = paths
                .neighbors_directed(point, petgraph::Incoming)
                .map(|source| depths[&source])
                .max();
            let depth = before.unwrap_or(0) + u32::from(matches!(point, Point::Cell(_)));
            figures.depth = figures.depth.max(depth);
            depths.insert(point, depth);
        }
        Ok(figures)
    }
}

impl Cell {
    fn count(&self, figures: &mut Figures) {
        match self.kind.as_str() {
            "RAMB18E1" => figures.brams += 1,
            "RAMB36E1" => figures.brams += 2,
            "RAM32M" | "RAM64M" | "RAM128X1D" | "RAM256X1S" => figures.memory_luts += 4,
            "RAM32X1D" | "RAM64X1D" | "RAM128X1S" => figures.memory_luts += 2,
            kind if kind.starts_with("RAM") || kind.starts_with("SRL") => figures.memory_luts += 1,
            kind if kind.starts_with("LUT") => figures.luts += 1,
            kind if kind.starts_with("FD") || kind.starts_with("LD") => figures.ffs += 1,
            kind if kind.starts_with("DSP") => figures.dsps += 1,
            _ => {}
        }
    }

    fn has_logic(&self) -> bool {
        !["FD", "LD", "SRL", "RAMB", "$"]
            .iter()
            .any(|prefix| self.kind.starts_with(prefix))
    }

    /// Whether an input reaches the outputs only through a register of the cell.
    fn registers(&self, port: &str) -> bool {
        if self.kind.starts_with("RAM") {
            return !port.starts_with('A') && !port.starts_with("DPRA");
        }
        // A DSP block's registers are on unless a parameter turns them off.
        let is_on = |name: &str| {
            self.parameters
                .get(name)
                .is_none_or(|value| value.to_string().contains(['1', '2']))
        };
        self.kind.starts_with("DSP")
            && (is_on("PREG")
                || match port {
                    "A" | "B" | "D" => is_on("MREG") || is_on(&format!("{port}REG")),
                    "C" => is_on("CREG"),
                    _ => port != "PCIN",
                })
    }
}
