//! Builds a core that holds modules which Verilator cannot read, such as VHDL and vendor IP.
//!
//! Verilator itself says which those are, since only it knows which `ifdef branches count.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use askama::Template;
use itertools::Itertools;
use regex::Regex;

use crate::cores::nuplus::tree::system_top;
use crate::host::{self, Error, Progress, Result};
use crate::sim::Shell;
use crate::sim::verilator::{Model, Verilator, rejected};
use crate::verilog::hierarchy::{Connections, Hierarchy, Module};

const RECORD: &str = "shells.json";

static MISSING_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?m)^%Error[-\w]*: (?:\./)?(.+?):(\d+):\d+: Cannot find file containing module: '(\w+)'";
    Regex::new(pattern).expect("the pattern is fixed")
});

#[derive(Template)]
#[template(path = "nuplus/bench/shells.sv", escape = "none")]
struct Declarations<'a> {
    modules: BTreeMap<&'a str, Connections>,
}

/// The cache entry of the core's object files. `model` gives the core with some modules hollow.
pub fn build<'a>(
    verilator: &Verilator,
    hierarchy: &Hierarchy<'a>,
    model: impl Fn(&[&Module<'a>]) -> Result<Model>,
) -> Result<(PathBuf, Vec<Shell>)> {
    let whole = model(&[])?;
    let entry = verilator
        .cache
        .entry(&verilator.entry_name(&whole), |work| {
            let _progress = Progress::step(format!("building {}", whole.title));
            let (built, shells) = match verilator.translate(&whole, work)? {
                None => (None, vec![]),
                Some(errors) => {
                    let (reduced, shells) = with_shells(hierarchy, &errors, &model)?;
                    if shells.is_empty() {
                        return Err(rejected(&whole, &errors));
                    }
                    if let Some(errors) = verilator.translate(&reduced, work)? {
                        return Err(rejected(&reduced, &errors));
                    }
                    (Some(reduced), shells)
                }
            };
            verilator.compile(built.as_ref().unwrap_or(&whole), work)?;
            host::write_file(
                &work.join(RECORD),
                serde_json::json!(shells).to_string().as_bytes(),
            )
        })?;
    let record = entry.join(RECORD);
    let shells = std::fs::read(&record).and_then(|text| Ok(serde_json::from_slice(&text)?));
    Ok((entry, shells.map_err(Error::io("read", &record))?))
}

/// The floating-point pipe goes as a whole if any part of it is missing: no program uses it, and
/// the rest of it would be most of the build. Elsewhere only the missing module is replaced.
fn with_shells<'a>(
    hierarchy: &Hierarchy<'a>,
    errors: &str,
    model: impl Fn(&[&Module<'a>]) -> Result<Model>,
) -> Result<(Model, Vec<Shell>)> {
    let missing = MISSING_MODULE.captures_iter(errors).filter_map(|found| {
        let user = hierarchy.module_at(&found[1], found[2].parse().ok()?)?;
        Some((user, found.get(3)?.as_str()))
    });
    let mut missing = missing.unique().collect_vec();
    let (_, core) = system_top(hierarchy)?;
    let is_float_pipe = |stage: &&Module| {
        hierarchy.mentions(stage, "opf_valid") && hierarchy.mentions(stage, "ADD_FP")
    };

    let (mut hollow, mut shells) = (vec![], vec![]);
    for pipe in hierarchy.uses(core).filter(is_float_pipe).unique() {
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
