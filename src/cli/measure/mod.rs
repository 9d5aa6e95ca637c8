//! Commands that run compilers.

mod bench;
mod doctor;
mod explain;
mod init;
mod list;
pub(super) mod options;
pub(super) mod progress;
pub(super) mod project;
mod remeasure;
mod run;
mod sides;

use std::process::ExitCode;

use clap::Subcommand;

use super::Common;

#[derive(Subcommand)]
pub enum Command {
    Run(Box<run::Run>),
    Bench(Box<bench::Bench>),
    Explain(Box<explain::Explain>),
    List(Box<list::List>),
    Init(Box<init::Init>),
    Remeasure(remeasure::Remeasure),
    Doctor(doctor::Doctor),
}

impl Command {
    pub fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
        match self {
            Command::Run(command) => command.run(common),
            Command::Bench(command) => command.run(common),
            Command::Explain(command) => command.run(common),
            Command::List(command) => command.run(common),
            Command::Init(command) => command.run(common),
            Command::Remeasure(command) => command.run(common),
            Command::Doctor(command) => command.run(common),
        }
    }
}
