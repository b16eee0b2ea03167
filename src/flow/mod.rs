//! Each command as a short function over the other modules.

pub(crate) mod cc;
pub mod eval;
pub mod explore;
pub mod generate;
pub mod prove;
pub mod run;
pub(crate) mod setup;
pub mod sim;
pub mod synth;
