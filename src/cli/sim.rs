use super::console::Outcome;
use crate::host::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {}
    }
}
