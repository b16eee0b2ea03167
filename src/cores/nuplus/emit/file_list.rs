//! files.f: the sources of the whole system, for a simulator's command line.

use askama::Template;

use crate::cores::nuplus::tree::System;
use crate::host::Result;

#[derive(Template)]
#[template(path = "nuplus/files.f", escape = "none")]
struct FileList<'a> {
    system: &'a System,
}

pub fn render(system: &System) -> Result<String> {
    Ok(FileList { system }.render()?)
}

/// Every simulator knows `+incdir+`, but takes a `+` in it for the start of another folder.
fn include_flag(folder: &str) -> String {
    let flag = if folder.contains('+') {
        "-I"
    } else {
        "+incdir+"
    };
    quoted(&format!("{flag}core/{}", folder.trim_end_matches('/')))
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
