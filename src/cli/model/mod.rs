//! Commands that look into the model.

mod code;
mod coverage;
mod profile;
mod validate;

use std::process::ExitCode;

use clap::Subcommand;

use super::Common;

#[derive(Subcommand)]
pub enum Command {
    Profile(profile::Profile),
    Coverage(coverage::Coverage),
    Validate(validate::Validate),
}

impl Command {
    pub fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
        match self {
            Command::Profile(command) => command.run(common),
            Command::Coverage(command) => command.run(common),
            Command::Validate(command) => command.run(common),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
