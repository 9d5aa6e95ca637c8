//! Commands that look into the model.

use std::process::ExitCode;

use clap::Subcommand;

use super::Common;

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _common: &Common) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
