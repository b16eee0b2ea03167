//! Arguments and printing.

pub mod console;
mod explore;
mod generate;
mod hardware;
mod run;
mod setup;
mod sim;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::host::{self, Progress, Result};
use console::Outcome;

#[derive(Parser)]
#[command(version, about)]
#[command(after_help = "Exit status: 0 done, 1 a check failed, 2 bad input or a missing tool.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on stdout
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Generate(generate::Command),
    #[command(flatten)]
    Sim(sim::Command),
    #[command(flatten)]
    Hardware(hardware::Command),
    #[command(flatten)]
    Explore(explore::Command),
    #[command(flatten)]
    Run(run::Command),
    #[command(flatten)]
    Setup(setup::Command),
}

impl Command {
    fn run(self) -> Result<Outcome> {
        match self {
            Self::Generate(command) => command.run(),
            Self::Sim(command) => command.run(),
            Self::Hardware(command) => command.run(),
            Self::Explore(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Setup(command) => command.run(),
        }
    }
}

/// clap takes `-0x10` and `-1,2` for flags. No flag starts with a digit, and a space hides the sign.
fn shield_negative_number(argument: OsString) -> OsString {
    match argument.as_encoded_bytes() {
        [b'-', b'0'..=b'9', ..] => [" ".as_ref(), argument.as_os_str()].join("".as_ref()),
        _ => argument,
    }
}

pub fn main() -> ExitCode {
    let Arguments { command, json } =
        Arguments::parse_from(std::env::args_os().map(shield_negative_number));
    Progress::show();
    console::print(
        host::end_children_on_signal().and_then(|()| command.run()),
        json,
    )
}
