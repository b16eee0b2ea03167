//! Recognises the two defects of the stock core that give wrong results. docs/patching.md describes
//! them as defects A and B.

use crate::host::{Error, Result};
use crate::verilog::{Parsed, Spot, Syntax, Word, identifiers};

/// A core without this module has no instruction cache.
pub(crate) const FETCH_MODULE: &str = "instruction_fetch_stage";

/// The scoreboard bits of the two instructions that follow a branch.
const BEHIND_THE_BRANCH: [&str; 2] = ["scoreboard_set_issue", "scoreboard_set_issue_t0"];
const LINE_ADDRESS: &str = "stage1_icache_address";

#[derive(Clone)]
pub(crate) enum Repair {
    NotNeeded,
    /// `value` is where the right-hand side of `rollback_clear_bitmap[thread]` starts.
    Rollback {
        value: Spot,
        thread: String,
    },
    /// `pc` must become `line_address`.
    Fetch {
        pc: Word,
        line_address: &'static str,
    },
}

pub(crate) fn rollback(file: &Parsed) -> Result<Repair> {
    let module = file.module("rollback_handler")?;
    let clears = module.assignments_to("rollback_clear_bitmap");
    let sought = "the assignment to `rollback_clear_bitmap`";
    let clear = module.one(clears, sought).map_err(or_decline)?;
    // The right-hand side may be a wire that is assigned elsewhere.
    let wire = module.assignments_to(clear.value.text()).next();
    let value = wire.map_or(clear.value, |wire| wire.value);
    let only_behind = identifiers(value.text()).all(|name| BEHIND_THE_BRANCH.contains(&name));
    if BEHIND_THE_BRANCH.iter().all(|name| value.mentions(name))
        && (only_behind || value.mentions("bc_rollback_enable"))
    {
        return Ok(Repair::NotNeeded);
    }
    let is_stock = ["clear_bitmap", "scoreboard_set_issue_t3"]
        .iter()
        .all(|name| value.mentions(name))
        && BEHIND_THE_BRANCH
            .iter()
            .chain(&["bc_rollback_enable", "bc_rollback_thread_id"])
            .all(|name| module.mentions(name));
    match clear.target.index().filter(|_| is_stock) {
        Some(thread) => Ok(Repair::Rollback {
            value: clear.value.prefix(),
            thread: thread.to_owned(),
        }),
        None => Err(unrecognised(
            clear.value,
            "A (a taken branch frees the register of the instruction before it)",
        )),
    }
}

pub(crate) fn fetch(file: &Parsed) -> Result<Repair> {
    let module = file.module(FETCH_MODULE)?;
    let compares = module.assignments().filter(|assignment| {
        assignment.value.mentions("tc_addr_update") && assignment.value.text().contains("==")
    });
    let sought = "the comparison of `tc_addr_update` with the fetched address";
    let compare = module.one(compares, sought).map_err(or_decline)?.value;
    // A part of it, such as `stage1_pc[31:6]`, may be a repair that the user made.
    let is_whole = |name: &Syntax| {
        name.text() == "stage1_pc" && !file.code()[name.span().end..].trim_start().starts_with('[')
    };
    match compare.all("simple_identifier").find(is_whole) {
        None if compare.mentions(LINE_ADDRESS) => Ok(Repair::NotNeeded),
        Some(pc) if module.mentions(LINE_ADDRESS) => Ok(Repair::Fetch {
            pc: pc.word(),
            line_address: LINE_ADDRESS,
        }),
        _ => Err(unrecognised(
            compare,
            "B (the instruction cache fills a line twice)",
        )),
    }
}

fn unrecognised(code: Syntax, defect: &str) -> Error {
    or_decline(code.error(format!(
        "this is neither the known form of defect {defect} nor its repair"
    )))
}

fn or_decline(error: Error) -> Error {
    error.help("see the defects in docs/patching.md; to go on without repairs, set `repairs = false` under [core]")
}
