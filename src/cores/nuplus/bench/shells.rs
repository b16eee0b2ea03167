//! Builds a core that holds modules which Verilator cannot read, such as VHDL and vendor IP.
//!
//! Verilator itself says which those are, since only it knows which `ifdef branches count.

use std::collections::BTreeMap;
use std::path::PathBuf;

use askama::Template;
use itertools::Itertools;
use regex::regex;

use crate::cores::nuplus::tree::{float_pipes, system_top};
use crate::host::{self, Error, Progress, Result};
use crate::sim::Shell;
use crate::sim::verilator::{Model, Verilator, rejected};
use crate::verilog::hierarchy::{Connections, Hierarchy, Module};

const RECORD: &str = "shells.json";

#[derive(Template)]
#[template(path = "nuplus/bench/shells.sv", escape = "none")]
struct Declarations<'a> {
    modules: BTreeMap<&'a str, Connections>,
}

/// Builds the core, and gives its cache entry and its shells. `model` makes the core's model with
/// the given modules emptied.
pub fn build<'a>(
    verilator: &Verilator,
    hierarchy: &Hierarchy<'a>,
    model: impl Fn(&[&Module<'a>]) -> Result<Model>,
) -> Result<(PathBuf, Vec<Shell>)> {
    let whole = model(&[])?;
    let name = verilator.entry_name(&whole);
    let entry = verilator.cache.entry(&name, |work| {
        let _progress = Progress::step(format!("building {}", whole.title));
        let (built, shells) = match verilator.translate(&whole, work)? {
            None => (whole, vec![]),
            Some(errors) => {
                let (reduced, shells) = with_shells(hierarchy, &errors, &model)?;
                if shells.is_empty() {
                    return Err(rejected(&whole, &errors));
                }
                if let Some(errors) = verilator.translate(&reduced, work)? {
                    return Err(rejected(&reduced, &errors));
                }
                (reduced, shells)
            }
        };
        verilator.compile(&built, work)?;
        let record = serde_json::json!(shells).to_string();
        host::write_file(&work.join(RECORD), record.as_bytes())
    })?;
    let record = entry.join(RECORD);
    let shells = std::fs::read(&record).and_then(|text| Ok(serde_json::from_slice(&text)?));
    Ok((entry, shells.map_err(Error::io("read", &record))?))
}

/// Gives each missing module an empty shell. If one is in the floating-point pipe, that whole pipe
/// is emptied instead: it could not work, and it would take most of the time to build.
fn with_shells<'a>(
    hierarchy: &Hierarchy<'a>,
    errors: &str,
    model: impl Fn(&[&Module<'a>]) -> Result<Model>,
) -> Result<(Model, Vec<Shell>)> {
    let complaint = regex!(
        r"(?m)^%Error[-\w]*: (?:\./)?(.+?):(\d+):\d+: Cannot find file containing module: '(\w+)'"
    );
    let missing = complaint.captures_iter(errors).filter_map(|found| {
        let user = hierarchy.module_at(&found[1], found[2].parse().ok()?)?;
        Some((user, found.get(3)?.as_str()))
    });
    let mut missing = missing.unique().collect_vec();
    let (_, core) = system_top(hierarchy)?;

    let (mut hollow, mut shells) = (vec![], vec![]);
    for pipe in float_pipes(hierarchy, core) {
        let below = hierarchy.below(pipe, &[]);
        let needs = missing.extract_if(.., |(user, _)| below.contains(user));
        let needs = needs
            .map(|(_, name)| name.to_owned())
            .unique()
            .collect_vec();
        if !needs.is_empty() {
            shells.push(Shell {
                module: pipe.name.clone(),
                inside: core.name.clone(),
                needs,
            });
            hollow.push(pipe);
        }
    }
    let mut reduced = model(&hollow)?;
    let mut declarations = Declarations {
        modules: BTreeMap::new(),
    };
    for &(user, name) in &missing {
        hierarchy.find_connections(user, name, declarations.modules.entry(name).or_default());
    }
    reduced
        .selection
        .add("misoforge_shells.sv", declarations.render()?);
    shells.extend(missing.iter().map(|&(user, name)| Shell {
        module: name.into(),
        inside: user.name.clone(),
        needs: vec![],
    }));
    Ok((reduced, shells))
}
