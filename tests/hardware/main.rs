//! Generated datapaths under Verilator's lint and Yosys, and the script for Vivado.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod four_state;
mod handwritten;
mod prove;
mod reading;
mod rtl;
mod state;
mod styles;
mod units;
mod vivado;
