//! files.f: the sources of the whole system, for a simulator's command line.

use askama::Template;

use crate::host::{FileSet, Result};
use crate::target::hierarchy::Hierarchy;

#[derive(Template)]
#[template(path = "files.f", escape = "none")]
struct FileList {
    top: String,
    include_folders: Vec<String>,
    sources: Vec<String>,
}

/// `core_module` stands in for the top of a tree that has no single-core system.
pub fn render(core: &FileSet, core_module: &str) -> Result<String> {
    let hierarchy = Hierarchy::new(core);
    let top = hierarchy.system_or(core_module)?;
    let selection = hierarchy.select(top, &[]);
    let list = FileList {
        top: top.name.to_string(),
        include_folders: selection
            .include_folders
            .iter()
            .map(ToString::to_string)
            .collect(),
        sources: selection.compiled.iter().map(ToString::to_string).collect(),
    };
    Ok(list.render()?)
}

fn quoted(argument: &str) -> String {
    if argument.contains(|c: char| c.is_whitespace() || "\"'\\".contains(c)) {
        format!(
            "\"{}\"",
            argument.replace('\\', "\\\\").replace('"', "\\\"")
        )
    } else {
        argument.to_owned()
    }
}
