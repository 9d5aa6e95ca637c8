//! Commands that read and write other tools' formats.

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
