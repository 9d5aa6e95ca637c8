//! Commands that work along git history.

mod backfill;
mod bisect;
mod building;
mod changes;
mod stored;

use std::process::ExitCode;

use clap::Subcommand;

use super::Common;

#[derive(Subcommand)]
pub enum Command {
    Backfill(Box<backfill::Backfill>),
    Bisect(Box<bisect::Bisect>),
    Changes(changes::Changes),
}

impl Command {
    pub fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
        match self {
            Command::Backfill(command) => command.run(common),
            Command::Bisect(command) => command.run(common),
            Command::Changes(command) => command.run(common),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
