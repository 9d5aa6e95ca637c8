//! Commands that draw the dashboard.

mod report;
mod serve;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::Common;
use super::results::gate::read_policy;
use crate::report::site::Source;
use crate::store::Store;

#[derive(Subcommand)]
pub enum Command {
    Report(report::Report),
    Serve(serve::Serve),
}

impl Command {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        match self {
            Command::Report(report) => report.run(common)?,
            Command::Serve(serve) => serve.run(common)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The options of both commands.
#[derive(Args)]
struct Options {
    /// The gate's policy, for the verdict on each run
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl Options {
    fn source(&self, store: Store) -> Result<Source> {
        let policy = self.policy.as_deref().map(read_policy).transpose()?.unwrap_or_default();
        Ok(Source::new(store, policy))
    }
}
