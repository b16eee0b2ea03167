//! The ModelSim script, which names each source.

use std::path::Path;

use bstr::ByteSlice;
use regex::bytes::Regex;

use crate::cores::nuplus::tree::read::MODELSIM_SCRIPT;
use crate::host::{Error, FileSet, Result};
use crate::verilog::file_name;
use crate::verilog::spot::line_start;

/// Where the script names the file of the writeback module. The new files go before it.
pub(crate) struct ModelsimList {
    pub file: String,
    pub offset: usize,
    /// What surrounds the file's name there: its folders, and any quotes.
    pub before_name: Vec<u8>,
    pub after_name: Vec<u8>,
}

impl ModelsimList {
    /// `None` if the tree has no such script.
    pub fn find(files: &FileSet, writeback: &str, root: &Path) -> Result<Option<Self>> {
        let is_script = |path: &str, text: &[u8]| {
            file_name(path) == MODELSIM_SCRIPT && text.contains_str("vlog")
        };
        let scripts = files.iter().filter(|(path, text)| is_script(path, text));
        let Some((path, text)) = scripts.min_by_key(|(path, _)| path.matches('/').count()) else {
            return Ok(None);
        };
        let name = file_name(writeback);
        let word = Regex::new(&format!(
            r#"(?-u)([^\s]*/){}(["']?)(?:\s|$)"#,
            regex::escape(name)
        ))
        .map_err(|cause| Error::new(format!("cannot look for {name} in {path}: {cause}")))?;
        let is_live = |start: usize| {
            let before = &text[line_start(text, start)..=start];
            !before.fields().any(|word| word.starts_with(b"#"))
        };
        let found: Vec<_> = word
            .captures_iter(text)
            .filter(|found| is_live(found.get_match().start()))
            .collect();
        match &found[..] {
            [only] => Ok(Some(Self {
                file: path.clone(),
                offset: only.get_match().start(),
                before_name: only[1].to_vec(),
                after_name: only[2].to_vec(),
            })),
            _ => Err(Error::new(format!(
                "{}: expected {name} once in the list of sources, found it {} times",
                root.join(path).display(),
                found.len()
            ))
            .help("misoforge lists the new modules beside it")),
        }
    }
}
