//! A design's units under Yosys: each datapath, and the storage around it.

use std::collections::BTreeMap;

use askama::Template;
use indexmap::IndexSet;
use itertools::Itertools;
use serde::Serialize;

use super::{Figures, Mapping, Sources, Subject, measure};
use crate::datapath::bits::index_width;
use crate::datapath::netlist::Cell;
use crate::emit::unit::{files, stored_lanes};
use crate::emit::{BuiltUnit, Design};
use crate::extension::{Form, Unit};
use crate::host::{Progress, Result};

/// What writeback keeps of an instruction besides its thread and mask: the PC, the destination,
/// the opcode, the pipe and some flags.
const INSTRUCTION_BITS: usize = 32 + 6 + 6 + 4 + 6;

#[derive(Serialize)]
pub struct UnitFigures {
    pub name: String,
    pub latency: u32,
    /// The datapath, over all lanes.
    #[serde(flatten)]
    pub datapath: Figures,
    /// The cost model's LUTs for a generated datapath without DSP blocks.
    pub predicted_luts: Option<u64>,
    /// What the unit adds besides.
    pub around: BTreeMap<&'static str, Figures>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Staging,
    Queue,
    Delay,
    Output,
    Fifo,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Staging => "staging",
            Self::Queue => "queue",
            Self::Delay => "tag_delay",
            Self::Output => "output_register",
            Self::Fifo => "writeback_fifo",
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Part {
    kind: Kind,
    module: String,
    width: usize,
    /// Threads, cycles or entries.
    depth: usize,
}

#[derive(Template)]
#[template(path = "synth/parts.sv", escape = "none")]
struct Parts<'a> {
    parts: &'a IndexSet<Part>,
}

fn parts(design: &Design, unit: &Unit, built: &BuiltUnit) -> Vec<Part> {
    let (lanes, threads) = (design.core.lanes, design.core.threads);
    let stored = |inputs: std::ops::Range<usize>| {
        inputs
            .map(|input| 32 * stored_lanes(unit, input, lanes))
            .sum::<usize>()
    };
    let tag = INSTRUCTION_BITS + index_width(threads) + lanes;
    let writes_vector = unit
        .instructions
        .iter()
        .any(|each| each.form != Form::Scalar && !each.graph.is_sum());
    let result = tag + 32 * if writes_vector { lanes } else { 1 };
    let (stalls, cycles) = (built.datapath.stalls, built.datapath.latency as usize);
    // The patch sizes it so from the core's threshold, which is the thread count in the stock core.
    let entries = (threads + built.results_in_flight() as usize).next_power_of_two();
    let all = [
        (Kind::Staging, stored(2..4), threads),
        (
            Kind::Queue,
            tag + index_width(unit.instructions.len()) + stored(0..4),
            if stalls { cycles } else { 0 },
        ),
        (Kind::Delay, tag, if stalls { 0 } else { cycles - 1 }),
        (Kind::Output, result, 1),
        (Kind::Fifo, result, entries),
    ];
    let part = |(kind, width, depth): (Kind, usize, usize)| Part {
        kind,
        module: format!("misoforge_{}_{width}x{depth}", kind.name()),
        width,
        depth,
    };
    all.into_iter()
        .filter(|&(_, width, depth)| width * depth > 0)
        .map(part)
        .collect()
}

/// The modules of some units, without the `_pipe`s, whose types only the whole core defines.
pub(super) fn sources<'a>(
    design: &Design,
    units: impl IntoIterator<Item = (&'a Unit, &'a BuiltUnit)>,
) -> Result<Sources> {
    let mut modules = IndexSet::new();
    for (unit, built) in units {
        modules.extend(files(design, unit, built)?.into_iter().dropping_back(1));
    }
    Ok(Sources {
        modules: modules.into_iter().collect(),
    })
}

/// The figures of each unit. Lanes that are all alike are mapped once.
pub fn measure_design(design: &Design, dsps: bool) -> Result<Vec<UnitFigures>> {
    let _progress = Progress::step("Synthesising with Yosys");
    let datapath = |built: &BuiltUnit| {
        let nets = built
            .datapath
            .hardware
            .iter()
            .flat_map(|hardware| &hardware.netlist.nets);
        let alike = built.datapath.hardware.is_some()
            && !nets
                .into_iter()
                .any(|net| matches!(net.cell, Cell::LaneConstant(_)));
        Subject {
            top: built.names.datapath.clone(),
            lanes: Some(design.core.lanes),
            repeated: alike.then(|| format!("{}_lane", built.names.stem)),
        }
    };
    let all_parts: IndexSet<Part> = design
        .each_unit()
        .flat_map(|(unit, built)| parts(design, unit, built))
        .collect();
    let part_subjects = all_parts.iter().map(|part| Subject {
        top: part.module.clone(),
        lanes: None,
        repeated: None,
    });
    let subjects = part_subjects
        .chain(design.units.iter().map(datapath))
        .collect_vec();
    let mut sources = sources(design, design.each_unit())?;
    sources.modules.push((
        "parts".to_owned(),
        Parts { parts: &all_parts }.render()?.into_bytes(),
    ));
    let figures = measure(&sources, &subjects, Mapping { dsps, timed: true })?;
    let (of_parts, of_datapaths) = figures.split_at(all_parts.len());
    let of_part = |part: Part| Some((part.kind.name(), of_parts[all_parts.get_index_of(&part)?]));
    let unit = |((unit, built), &datapath): ((&Unit, &BuiltUnit), &Figures)| UnitFigures {
        name: unit.name.clone(),
        latency: built.latency,
        datapath,
        predicted_luts: built
            .datapath
            .hardware
            .as_ref()
            .map(|hardware| hardware.area().round() as u64),
        around: parts(design, unit, built)
            .into_iter()
            .filter_map(of_part)
            .collect(),
    };
    Ok(design.each_unit().zip(of_datapaths).map(unit).collect())
}
