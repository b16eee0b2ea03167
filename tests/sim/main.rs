//! The regression, and the hardware under it.
//!
//! With MISOFORGE_TEST_CORE set to a nu+ tree, the tests that run programs or whole regressions on
//! an unchanged core use that tree instead of the reference core.

#[path = "../common/mod.rs"]
mod common;

mod command;
mod examples;
mod faults;
mod floats;
mod handwritten;
mod programs;
mod state;
mod support;
mod threads;
mod vectors;
