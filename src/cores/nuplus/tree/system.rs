//! The single-core system around a nu+ core.

use bstr::ByteSlice;

use crate::host::{Error, FileSet, Result};
use crate::verilog::hierarchy::{Hierarchy, Module, Selection};

/// The ports that identify the top module of a single-core system.
const TOP_PORTS: [&str; 2] = ["item_data_i", "nup2mem_request_read"];

/// A tree's top module, and all that it needs.
pub(crate) struct System {
    pub top: String,
    pub selection: Selection,
}

impl System {
    /// `core_module` stands in for the top of a tree that has no single-core system.
    pub fn of(files: &FileSet, core_module: &str) -> Result<Self> {
        let hierarchy = Hierarchy::new(files);
        let top = system_top(&hierarchy).map(|(top, _)| top);
        let top = top.or_else(|error| hierarchy.module(core_module, "").ok_or(error))?;
        Ok(Self {
            top: top.name.clone(),
            selection: hierarchy.select(top, &[]),
        })
    }
}

/// The system top, and the core in it.
pub(crate) fn system_top<'s, 'a>(
    hierarchy: &'s Hierarchy<'a>,
) -> Result<(&'s Module<'a>, &'s Module<'a>)> {
    let has_ports = |top: &&Module| {
        TOP_PORTS
            .iter()
            .all(|port| hierarchy.header(top).contains_str(port))
    };
    let with_core = |top| {
        let below = hierarchy.below(top, &[]);
        let is_core =
            |module: &&&Module<'a>| hierarchy.uses(module).any(|used| used.name == "writeback");
        Some((below.len(), top, *below.iter().find(is_core)?))
    };
    // A board's wrapper may pass the same ports on.
    let tops = hierarchy.modules().filter(has_ports);
    let innermost = tops.filter_map(with_core).min_by_key(|&(size, ..)| size);
    innermost.map(|(_, top, core)| (top, core)).ok_or_else(|| {
        let [items, memory] = TOP_PORTS;
        Error::new("the tree has no single-core system top to simulate").help(format!(
            "sought a module with the ports `{items}` and `{memory}` that holds the core"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_is_the_innermost_module_with_the_ports() {
        let text = "module board(input item_data_i, nup2mem_request_read); top u(); endmodule
            module top(input item_data_i, nup2mem_request_read); core u(); endmodule
            module core(); writeback w(); endmodule
            module writeback(); endmodule";
        let files = FileSet::from([("all.sv".into(), text.into())]);
        let hierarchy = Hierarchy::new(&files);
        let (top, core) = system_top(&hierarchy).unwrap();
        assert_eq!((top.name.as_str(), core.name.as_str()), ("top", "core"));
    }
}
