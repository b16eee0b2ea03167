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

/// Every simulator knows `+incdir+`, but splits it at each `+`, so such a folder needs `-I`.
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
        let escaped = argument.replace('\\', "\\\\").replace('"', "\\\"");
        format!("\"{escaped}\"")
    } else {
        argument.to_owned()
    }
}
