//! The command line. Each group of commands has a folder, and each command a file.

mod exchange;
mod history;
mod measure;
mod model;
mod results;
mod site;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand, ValueEnum};

/// Benchmarks LLVM's AMDGPU back end without a GPU.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(flatten)]
    common: Common,
    #[command(subcommand)]
    command: Command,
}

/// Options that every command takes.
#[derive(Args)]
pub struct Common {
    /// The database of runs
    #[arg(long, global = true, env = "WAVEGAUGE_DB", default_value = "wavegauge.db", value_name = "FILE")]
    pub db: PathBuf,
    /// How to print results
    #[arg(long, global = true, value_enum, default_value = "text")]
    pub format: Format,
}

/// How results are printed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Tables for a terminal
    Text,
    /// One JSON document
    Json,
    /// GitHub's Markdown
    Markdown,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Measure(measure::Command),
    #[command(flatten)]
    Results(results::Command),
    #[command(flatten)]
    Model(model::Command),
    #[command(flatten)]
    History(history::Command),
    #[command(flatten)]
    Site(site::Command),
    #[command(flatten)]
    Exchange(exchange::Command),
}

/// Runs the command line. The status is 0 when done, 1 when a gate failed, 2 when the job could not be done.
pub fn main() -> ExitCode {
    let Cli { common, command } = Cli::parse();
    let outcome = match command {
        Command::Measure(command) => command.run(&common),
        Command::Results(command) => command.run(&common),
        Command::Model(command) => command.run(&common),
        Command::History(command) => command.run(&common),
        Command::Site(command) => command.run(&common),
        Command::Exchange(command) => command.run(&common),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` that has seen enough needs no message.
        if !error.chain().any(is_closed_pipe) {
            eprintln!("error: {error:#}");
        }
        ExitCode::from(2)
    })
}

fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    let kind = (error.downcast_ref().map(io::Error::kind))
        .or_else(|| error.downcast_ref().and_then(serde_json::Error::io_error_kind));
    kind == Some(io::ErrorKind::BrokenPipe)
}
