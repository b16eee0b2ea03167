//! The module of a table of constants.

use askama::Template;
use itertools::Itertools;

use crate::datapath::netlist::rom_shape;
use crate::dfg::Table;

const ENTRIES_IN_A_ROW: usize = 4;

#[derive(Template)]
#[template(path = "common/datapath/table.sv", escape = "none")]
pub(super) struct Rom {
    pub name: String,
    pub table: Table,
}

impl Rom {
    fn index_bits(&self) -> usize {
        rom_shape(self.table).0
    }

    fn entry_bits(&self) -> usize {
        rom_shape(self.table).1
    }

    fn is_full(&self) -> bool {
        self.table.values().len() == 1 << self.index_bits()
    }

    fn rows(&self) -> Vec<String> {
        let hex =
            |bits: usize, value| format!("{bits}'h{value:0width$x}", width = bits.div_ceil(4));
        let (index_bits, entry_bits) = rom_shape(self.table);
        let arm = |(&entry, index)| {
            format!(
                "{}: entry = {};",
                hex(index_bits, index),
                hex(entry_bits, entry)
            )
        };
        let arms = self.table.values().iter().zip(0..).map(arm);
        let rows = arms.chunks(ENTRIES_IN_A_ROW);
        rows.into_iter().map(|mut row| row.join(" ")).collect()
    }
}
