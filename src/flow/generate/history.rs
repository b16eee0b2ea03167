//! Reads and writes the histories of opcodes that a patched core and an output folder hold.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::extension::{Extension, History};
use crate::host::{self, Error, Result, without_bom};
use crate::target::{Core, marks};

const FORMAT: u32 = 1;

fn path_in(core: &Core) -> String {
    core.generated_folder() + marks::HISTORY_FILE
}

/// Empty if the core is not patched.
pub fn of_core(core: &Core) -> Result<History> {
    let root = core.root.clone().unwrap_or_default();
    let Some(text) = core.files_as_found.get(&path_in(core)) else {
        let defines = &core.defines.opcodes_tail.file;
        let labels = marks::opcodes(&core.files_as_found[defines]);
        return Ok(History::of_labels(&labels).read_from(&root.join(defines)));
    };
    let path = root.join(path_in(core));
    let record: Value = serde_json::from_slice(without_bom(text)).map_err(damaged(&path))?;
    if record["format"] != FORMAT {
        return Err(damaged(&path)(format!("its format is not {FORMAT}")));
    }
    Ok(parse::<History>(record, &path)?.read_from(&path))
}

/// The path and the content of the file that the patch adds to `core`.
pub fn file_for(core: &Core, earlier: &History, extension: &Extension) -> (String, Vec<u8>) {
    let mut record = json!(History::of(extension).after(std::slice::from_ref(earlier)));
    record["format"] = FORMAT.into();
    (path_in(core), format!("{record:#}\n").into_bytes())
}

/// `None` for the history of a core that is not patched.
pub fn digest(history: &History) -> Option<String> {
    let [own, empty] = [history, &History::default()].map(|each| json!(each));
    (own != empty).then(|| host::digest(own.to_string().as_bytes()))
}

pub fn parse<T: DeserializeOwned>(record: impl Into<Value>, path: &Path) -> Result<T> {
    serde_json::from_value(record.into()).map_err(damaged(path))
}

fn damaged<Cause: std::fmt::Display>(path: &Path) -> impl FnOnce(Cause) -> Error {
    move |cause| {
        Error::new(format!("{} is damaged: {cause}", path.display()))
            .help("restore it: it records what each opcode computes")
    }
}
