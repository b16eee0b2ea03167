//! The history of opcodes that a patched core holds.

use serde_json::{Value, json};

use super::{Tree, marks};
use crate::extension::{Extension, History};
use crate::host::{Error, Result, without_bom};

const FORMAT: u32 = 1;

fn path_in(core: &Tree) -> String {
    core.generated_folder() + marks::HISTORY_FILE
}

/// Empty if the core is not patched.
pub fn read(core: &Tree) -> Result<History> {
    let root = core.root.clone().unwrap_or_default();
    let Some(text) = core.files_as_found.get(&path_in(core)) else {
        let defines = &core.defines.opcodes_tail.file;
        let labels = marks::opcodes(&core.files_as_found[defines]);
        return Ok(History::of_labels(&labels).read_from(&root.join(defines)));
    };
    let path = root.join(path_in(core));
    let record: Value = serde_json::from_slice(without_bom(text)).map_err(Error::damaged(&path))?;
    if record["format"] != FORMAT {
        return Err(Error::damaged(&path)(format!("its format is not {FORMAT}")));
    }
    let history: History = serde_json::from_value(record).map_err(Error::damaged(&path))?;
    Ok(history.read_from(&path))
}

/// The path and the content of the file that the patch adds to `core`.
pub(crate) fn file_for(core: &Tree, extension: &Extension) -> Result<(String, Vec<u8>)> {
    let mut record = json!(History::of(extension).after(&[read(core)?]));
    record["format"] = FORMAT.into();
    Ok((path_in(core), format!("{record:#}\n").into_bytes()))
}
