//! `sim`: `gen`, and then the regression.

use std::path::{Path, PathBuf};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::Map;

use super::generate::{self, Generated};
use crate::extension::Config;
use crate::host::{self, Error, OutputFolder, Result};
use crate::sim::{self, Regression, Report};

/// The folder for waveforms, in the output folder, and its record.
const WAVES: (&str, &str) = ("waves", "waves.json");

pub struct Simulated {
    pub generated: Generated,
    pub report: Report,
    /// About the datapaths written by hand.
    pub warnings: Vec<String>,
    /// The waveforms and programs that were written. An error here leaves the report good.
    pub waves: Result<Vec<PathBuf>>,
}

pub fn simulate(
    config: &Config,
    tree: &generate::Options,
    options: &sim::Options,
    wave: bool,
) -> Result<Simulated> {
    let generated = generate::generate(config, tree)?;
    let regression = Regression::new(&generated.design, &generated.core, options)?;
    sim::require_tools()?;
    let warnings = sim::check_handwritten(&generated.design, &generated.core)?;
    generated.write(tree.force)?;
    let report = regression.run()?;
    let record = || {
        let folder = OutputFolder::new(generated.folder.path().join(WAVES.0), WAVES.1);
        let files = regression.waves(&report)?;
        folder.write(&files, Map::new(), tree.force)?;
        Ok(files.keys().map(|name| folder.path().join(name)).collect())
    };
    let waves = if wave { record() } else { Ok(vec![]) };
    Ok(Simulated {
        generated,
        report,
        warnings,
        waves,
    })
}

impl Simulated {
    /// Writes a JUnit report, with one suite for each group of cases.
    pub fn write_junit(&self, path: &Path, replay: impl Fn(&str) -> String) -> Result<()> {
        let name = &self.generated.design.extension.name;
        let mut suites = indexmap::IndexMap::new();
        for case in &self.report.cases {
            let status = case
                .failure
                .as_ref()
                .map_or_else(TestCaseStatus::success, |failure| {
                    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                    status.set_message(failure.reason.as_str());
                    status.set_description(failure.with_replay(&replay(&case.name)));
                    status
                });
            let group = case.group();
            let mut test = TestCase::new(case.name.as_str(), status);
            test.set_classname(format!("{name}.{group}"))
                .set_time(case.time);
            suites
                .entry(group)
                .or_insert_with(|| TestSuite::new(group))
                .add_test_case(test);
        }
        let mut report = quick_junit::Report::new(name.as_str());
        let xml = report.add_test_suites(suites.into_values()).to_string();
        let xml =
            xml.map_err(|cause| Error::new(format!("cannot write {}: {cause}", path.display())))?;
        host::write_file(path, xml.as_bytes())
    }
}
