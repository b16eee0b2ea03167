//! Each command as a short function over the other modules.

pub mod explore;
pub mod hardware;
pub mod report;
pub mod run;
pub mod sim;
