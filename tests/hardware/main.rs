//! Generated datapaths under Verilator's lint and Yosys, and the script for Vivado.

mod rtl;
mod units;
