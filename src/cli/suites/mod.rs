//! Commands that make suites, and their expected outputs.

mod expect;
mod generate;

use std::process::ExitCode;

use clap::Subcommand;

use super::Common;

#[derive(Subcommand)]
pub enum Command {
    Expect(expect::Expect),
    Generate(generate::Generate),
}

impl Command {
    pub fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
        match self {
            Command::Expect(command) => command.run(common),
            Command::Generate(command) => command.run(common),
        }
    }
}
