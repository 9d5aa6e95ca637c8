//! Commands that read and write other tools' formats.

mod export;
mod import;

use std::process::ExitCode;

use clap::Subcommand;

use super::Common;

#[derive(Subcommand)]
pub enum Command {
    Import(import::Import),
    Export(export::Export),
}

impl Command {
    pub fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
        match self {
            Command::Import(import) => import.run(common)?,
            Command::Export(export) => export.run(common)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
