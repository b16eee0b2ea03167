//! Area, depth and delay under `synth_xilinx`, for many modules in one run.

use askama::Template;

use super::cells::{Figures, Netlist};
use super::yosys::{Sources, Workspace};
use crate::host::{Error, Result};

/// A module to measure.
pub struct Subject {
    pub top: String,
    /// Its parameter `LANES`, if it has one.
    pub lanes: Option<usize>,
    /// A module below it that is mapped once, however often it is instantiated.
    pub repeated: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Mapping {
    /// Whether multipliers may use DSP blocks.
    pub dsps: bool,
    /// Whether to find the delay too.
    pub timed: bool,
}

#[derive(Template)]
#[template(path = "synth/subjects.sv", escape = "none")]
struct Subjects<'a> {
    subjects: &'a [Subject],
}

#[derive(Template)]
#[template(path = "synth/measure.ys", escape = "none")]
struct Script<'a> {
    files: &'a [String],
    subjects: &'a [Subject],
    repeated: Vec<&'a String>,
    mapping: Mapping,
}

/// The figures of each subject, with everything below it.
pub fn measure(sources: &Sources, subjects: &[Subject], mapping: Mapping) -> Result<Vec<Figures>> {
    let mut workspace = Workspace::new(sources)?;
    workspace.add("subjects", Subjects { subjects }.render()?.as_bytes())?;
    let repeated = subjects
        .iter()
        .filter_map(|subject| subject.repeated.as_ref())
        .collect();
    workspace.run(
        &Script {
            files: &workspace.files,
            subjects,
            repeated,
            mapping,
        }
        .render()?,
    )?;
    let netlist = Netlist::parse(&workspace.read("cells.json")?)?;
    let timing = if mapping.timed {
        workspace.read("timing.txt")?
    } else {
        String::new()
    };
    let figures = |subject: &Subject| {
        let arrival = timing.split_once(&format!("Latest arrival time in '{}' is ", subject.top));
        let picoseconds = arrival.and_then(|(_, rest)| rest.split(':').next()?.parse::<f64>().ok());
        let missing = || Error::new(format!("Yosys left no module {}", subject.top));
        Ok(Figures {
            delay_ns: picoseconds.unwrap_or(0.0) / 1000.0,
            ..netlist.figures(&subject.top).ok_or_else(missing)?
        })
    };
    subjects.iter().map(figures).collect()
}
