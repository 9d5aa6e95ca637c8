//! Commands that run compilers.

mod doctor;
pub(super) mod options;
mod progress;
mod remeasure;
mod run;

use std::process::ExitCode;

use clap::Subcommand;

use super::Common;

#[derive(Subcommand)]
pub enum Command {
    Run(Box<run::Run>),
    Remeasure(remeasure::Remeasure),
    Doctor(doctor::Doctor),
}

impl Command {
    pub fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
        match self {
            Command::Run(command) => command.run(common),
            Command::Remeasure(command) => command.run(common),
            Command::Doctor(command) => command.run(common),
        }
    }
}
