//! The modules of a tree, and the files that each needs.
//!
//! Every `ifdef branch counts, so that a selection is right whatever is defined later.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::ByteSlice;
use indexmap::IndexSet;
use regex::bytes::regex;

use super::preprocess::resolve_include;
use super::{
    bare_code, declarations, distance, identifiers, included_names, is_systemverilog, pattern,
};
use crate::host::FileSet;

/// A module or a package.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Module<'a> {
    pub name: String,
    pub file: &'a str,
    span: Range<usize>,
    is_package: bool,
}

pub(crate) struct Hierarchy<'a> {
    files: &'a FileSet,
    /// Each Verilog file with its comments and strings turned into spaces.
    code: BTreeMap<&'a str, Vec<u8>>,
    modules: BTreeMap<String, Vec<Module<'a>>>,
}

/// What a simulator is given to build one module.
#[derive(Clone, Default)]
pub struct Selection {
    pub files: FileSet,
    /// The files named on the command line, in order; the others are included.
    pub(crate) compiled: Vec<String>,
    /// Each ends in `/`, or is empty for the root.
    pub(crate) include_folders: BTreeSet<String>,
}

/// The names that a module's instances use, from which it can be declared. A connection by
/// position gets a made-up name.
#[derive(Default)]
pub(crate) struct Connections {
    pub parameters: IndexSet<String>,
    pub ports: IndexSet<String>,
}

impl Selection {
    pub fn add(&mut self, name: &str, text: impl Into<Vec<u8>>) {
        self.files.insert(name.to_owned(), text.into());
        self.compiled.push(name.to_owned());
    }
}

impl<'a> Hierarchy<'a> {
    pub fn new(files: &'a FileSet) -> Self {
        let readable = |name: &str, text: &[u8]| {
            is_systemverilog(name) && !text.contains_str("begin_protected")
        };
        let (mut code, mut modules) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (file, text) in files.iter().filter(|(name, text)| readable(name, text)) {
            let text = bare_code(text);
            for found in declarations(&text) {
                let same_name = modules.entry(found.name.clone()).or_default();
                same_name.push(Module {
                    name: found.name,
                    file,
                    span: found.span,
                    is_package: found.is_package,
                });
            }
            code.insert(file.as_str(), text.into_bytes());
        }
        Self {
            files,
            code,
            modules,
        }
    }

    /// The module called `name`. Of two, it is the one nearer to the file `from`.
    pub fn module(&self, name: &str, from: &str) -> Option<&Module<'a>> {
        let candidates = self.modules.get(name)?.iter();
        candidates.min_by_key(|module| distance(from, module.file))
    }

    pub fn modules(&self) -> impl Iterator<Item = &Module<'a>> {
        self.modules.values().flatten()
    }

    fn text(&self, module: &Module) -> &[u8] {
        &self.code[module.file][module.span.clone()]
    }

    /// The modules and packages that `module` names.
    pub fn uses<'s>(
        &'s self,
        module: &Module<'a>,
    ) -> impl Iterator<Item = &'s Module<'a>> + use<'s, 'a> {
        let (file, text) = (module.file, self.text(module));
        // A name that starts an instance, or that is used as a package.
        let used = regex!(r"(?-u)\b(\w+)(?:\s*#|\s*::|\s+\w+\s*(?:\[[^\]]*\]\s*)*\()");
        let mut from = 0;
        // Matches overlap: in `begin : label stage u_stage (`, `else stage #(` and the like.
        let names = std::iter::from_fn(move || {
            let name = used.captures_at(text, from)?.get(1)?;
            from = name.end();
            Some(name.as_bytes())
        });
        names.filter_map(move |name| self.module(name.to_str().ok()?, file))
    }

    /// `top` and all below it, outermost first. Instances inside a `hollow` module do not count.
    pub fn below<'s>(
        &'s self,
        top: &'s Module<'a>,
        hollow: &[&Module],
    ) -> IndexSet<&'s Module<'a>> {
        let mut found = IndexSet::from([top]);
        let mut next = 0;
        while let Some(&module) = found.get_index(next) {
            let used = self.uses(module);
            found.extend(used.filter(|used| used.is_package || !hollow.contains(&module)));
            next += 1;
        }
        found
    }

    pub fn mentions(&self, module: &Module, word: &str) -> bool {
        self.text(module).contains_str(word)
    }

    /// Adds what `user` connects on its instances of the module `name`.
    pub fn find_connections(&self, user: &Module, name: &str, found: &mut Connections) {
        let parameters = r"(?:#\s*\((?<parameters>[^;]*)\))?";
        let instance = pattern(&format!(
            r"\b{name}\b\s*{parameters}\s*\w+\s*(?:\[[^\]]*\]\s*)*\((?<ports>[^;]*)\)\s*;"
        ));
        for instance in instance.captures_iter(self.text(user)) {
            for (part, names) in [
                ("parameters", &mut found.parameters),
                ("ports", &mut found.ports),
            ] {
                let list = instance
                    .name(part)
                    .map(|list| list.as_bytes().to_str_lossy());
                for (place, item) in list.iter().flat_map(|list| list.split(',')).enumerate() {
                    match item.trim_start().strip_prefix('.') {
                        Some(named) => names.extend(identifiers(named).take(1).map(String::from)),
                        None => names.extend([format!("{part}_{place}")]),
                    }
                }
            }
        }
    }

    /// From `module` to the end of its ports.
    pub fn header(&self, module: &Module) -> &[u8] {
        let text = self.text(module);
        let header = regex!(r"(?s-u)^.*?\)\s*;").find(text);
        header.map_or(text, |header| header.as_bytes())
    }

    /// The files for `top`. Each module in `bodies` keeps its ports, and has that body instead.
    pub fn select(&self, top: &Module<'a>, bodies: &[(&Module<'a>, String)]) -> Selection {
        let hollow: Vec<_> = bodies.iter().map(|&(module, _)| module).collect();
        let mut modules: Vec<_> = self.below(top, &hollow).into_iter().rev().collect();
        modules.sort_by_key(|module| !module.is_package);
        let compiled: IndexSet<_> = modules.iter().map(|module| module.file).collect();

        let mut selection = Selection::default();
        let (mut needed, mut next) = (compiled.clone(), 0);
        while let Some(&file) = needed.get_index(next) {
            for (included, folder) in self.includes(file) {
                needed.insert(included);
                selection.include_folders.insert(folder.to_owned());
            }
            selection
                .files
                .insert(file.to_owned(), self.files[file].clone());
            next += 1;
        }
        selection.compiled = compiled.into_iter().map(String::from).collect();

        let mut bodies: Vec<_> = bodies.iter().collect();
        bodies.sort_by_key(|(module, _)| Reverse(module.span.start));
        for (module, body) in bodies {
            if let Some(text) = selection.files.get_mut(module.file) {
                let start = module.span.start + self.header(module).len();
                text.splice(
                    start..module.span.end,
                    format!("\n{body}\nendmodule").into_bytes(),
                );
            }
        }
        selection
    }

    /// The files that `file` includes, each with the folder in which its name is found.
    fn includes(&self, file: &str) -> Vec<(&'a str, &'a str)> {
        let text = self.code.get(file).unwrap_or(&self.files[file]);
        let find = |name: &str| {
            let path = resolve_include(self.files, name, file)?;
            let folder = path.strip_suffix(name.trim_start_matches(['.', '/']))?;
            Some((path.as_str(), folder))
        };
        let names = included_names(text).filter_map(|name| name.to_str().ok());
        names.filter_map(find).collect()
    }

    /// The module that holds a line of `file`, counted from 1.
    pub fn module_at(&self, file: &str, line: usize) -> Option<&Module<'a>> {
        let lines = self.code.get(file)?.lines_with_terminator();
        let end: usize = lines.take(line).map(<[u8]>::len).sum();
        let in_file = self.modules().filter(|module| module.file == file);
        in_file
            .filter(|module| module.span.start < end)
            .max_by_key(|module| module.span.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree() -> FileSet {
        let files = [
            (
                "sys/top.sv",
                "`include \"defs.svh\"\nmodule top(input item_data_i, output nup2mem_request_read);\n if (1) begin : g core #(1) u(); end host h[2] ();\n /* spare s(); */ endmodule",
            ),
            (
                "sys/host.sv",
                "module host(); initial $display(\"spare s();\"); endmodule",
            ),
            ("old/host.sv", "module host(); endmodule"),
            (
                "core.sv",
                "module core(input a);\n writeback w(.a(types::A));\nendmodule\nmodule writeback(); fifo f(); endmodule",
            ),
            ("fifo.v", "module fifo(); endmodule"),
            ("spare.sv", "// module fifo\nmodule spare(); endmodule"),
            ("types.sv", "package types; endpackage"),
            ("inc/defs.svh", "`define A"),
        ];
        files.map(|(name, text)| (name.into(), text.into())).into()
    }

    #[test]
    fn a_module_comes_with_only_what_it_needs() {
        let files = tree();
        let hierarchy = Hierarchy::new(&files);
        let [top, core] = ["top", "core"].map(|name| hierarchy.module(name, "").unwrap());
        let selection = hierarchy.select(top, &[]);
        assert_eq!(
            selection.compiled,
            ["types.sv", "fifo.v", "core.sv", "sys/host.sv", "sys/top.sv"]
        );
        assert!(selection.files.contains_key("inc/defs.svh"));
        assert_eq!(Vec::from_iter(&selection.include_folders), ["inc/"]);
        assert_eq!(hierarchy.module_at("core.sv", 2), Some(core));
    }

    #[test]
    fn a_replaced_body_keeps_the_ports_and_drops_what_it_used() {
        let files = tree();
        let hierarchy = Hierarchy::new(&files);
        let [top, core] = ["top", "core"].map(|name| hierarchy.module(name, "").unwrap());
        let selection = hierarchy.select(top, &[(core, "wire b;".into())]);
        assert!(
            selection.files["core.sv"]
                .starts_with(b"module core(input a);\nwire b;\nendmodule\nmodule writeback")
        );
        assert!(!selection.files.contains_key("fifo.v"));
    }
}
