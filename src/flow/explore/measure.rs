//! `explore --measure`: generates the selection into its folder, verifies it, and runs the program.

use std::path::Path;

use super::outcome::Measured;
use super::request::Request;
use crate::extension::Config;
use crate::flow::{generate, run, sim};
use crate::host::Result;

/// The trees are named here, since the config's paths are relative to a folder that may not exist yet.
fn options(request: &Request, out: &Path) -> generate::Options {
    generate::Options {
        out: Some(out.to_owned()),
        ..request.tree.clone()
    }
}

/// Refuses, before anything is written, a folder that [`measure`] would refuse.
pub(crate) fn check_folder(config: &Config, out: &Path, request: &Request) -> Result<()> {
    generate::generate(config, &options(request, out))?.check_folder()
}

pub fn measure(config: &Config, out: &Path, request: &Request) -> Result<Measured> {
    let sim::Simulated {
        generated, report, ..
    } = sim::simulate(config, &options(request, out), &Default::default())?;
    let job = run::Job {
        input: request.input.clone(),
        baseline: Vec::new(),
        step_limit: request.step_limit,
        on_rtl: true,
    };
    let run = run::measure(&generated, &job)?;
    run.write(&generated, request.tree.force)?;
    let failed = report.failures().count();
    Ok(Measured {
        passed: report.cases.len() - failed,
        failed,
        run,
    })
}
