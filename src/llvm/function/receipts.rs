//! Ties the calls that one object has replaced to the definition in another.
//!
//! A file that only declares a function cannot show that it is the config's. So the file that defines
//! it, once checked, gets a symbol as a receipt, and the other file does not link without that.

use itertools::Itertools;

use crate::host::{Error, Result};
use crate::llvm::Program;

/// Each is followed by an instruction's name.
const RECEIPT: &str = "__misoforge_checked_";
const DEMAND: &str = "__misoforge_needs_";

impl Program {
    pub(super) fn give_receipt(&mut self, instruction: &str) -> Result<()> {
        self.append(&format!("@{RECEIPT}{instruction} = weak constant i8 0"))
    }

    /// `llvm.used` keeps the reference from a linker that drops unused sections.
    pub(super) fn demand_receipt(&mut self, instruction: &str) -> Result<()> {
        self.append(&format!(
            "@{RECEIPT}{instruction} = external constant i8
            @{DEMAND}{instruction} = weak constant ptr @{RECEIPT}{instruction}
            @llvm.used = appending global [1 x ptr] [ptr @{DEMAND}{instruction}], section \"llvm.metadata\""
        ))
    }
}

/// Whether `symbol` refers to a receipt, and so must stay in the link as long as the code does.
pub(crate) fn is_demand(symbol: &str) -> bool {
    symbol.starts_with(DEMAND)
}

/// `defined` has the symbols of all files of a program.
pub(crate) fn refuse_unchecked(defined: &[&str]) -> Result<()> {
    let demanded = defined.iter().filter_map(|it| it.strip_prefix(DEMAND));
    let receipts = demanded.map(|instruction| format!("{RECEIPT}{instruction}"));
    let mut missing = receipts.filter(|it| !defined.iter().contains(&&it[..]));
    missing.find_map(|it| unchecked(&it)).map_or(Ok(()), Err)
}

/// What it means that `symbol` is undefined, if that is a receipt.
pub(crate) fn unchecked(symbol: &str) -> Option<Error> {
    let instruction = symbol.strip_prefix(RECEIPT)?;
    let message = format!(
        "calls have become the instruction `{instruction}`, but nothing has checked the program's own definition of its function"
    );
    Some(Error::new(message).help("compile the file that defines it with this config too"))
}
