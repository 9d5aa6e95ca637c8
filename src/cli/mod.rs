//! The command line. Each group of commands has a folder, and each command a file.

mod exchange;
mod history;
mod measure;
mod model;
mod results;
mod site;
mod suites;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;

/// Benchmarks LLVM's AMDGPU back end without a GPU.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  wavegauge doctor                               which compilers are installed
  wavegauge bench --base 19 --head 22            measure two, and compare them
  wavegauge run --llvm build --label patched     measure one, and keep the figures
  wavegauge gate main patched                    exit with 1 on a regression

Flags that a team always passes can stand in wavegauge.toml, in the working directory.
Exit status: 0 done, 1 the gate failed, 2 the command could not do its job."
)]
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
    #[command(flatten)]
    Suites(suites::Command),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "\
Examples:
  wavegauge completions bash > ~/.local/share/bash-completion/completions/wavegauge
  wavegauge completions fish > ~/.config/fish/completions/wavegauge.fish")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

/// Runs the command line. The status is 0 when done, 1 when a gate failed, 2 when the job could not be done.
pub fn main() -> ExitCode {
    let outcome = measure::project::parse().and_then(|Cli { common, command }| match command {
        Command::Measure(command) => command.run(&common),
        Command::Results(command) => command.run(&common),
        Command::Model(command) => command.run(&common),
        Command::History(command) => command.run(&common),
        Command::Site(command) => command.run(&common),
        Command::Exchange(command) => command.run(&common),
        Command::Suites(command) => command.run(&common),
        Command::Completions { shell } => completions(shell),
    });
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` that has seen enough needs no message.
        if !error.chain().any(is_closed_pipe) {
            eprintln!("error: {error:#}");
        }
        ExitCode::from(2)
    })
}

fn completions(shell: Shell) -> anyhow::Result<ExitCode> {
    // The library panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "wavegauge", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

fn is_closed_pipe(error: &(dyn std::error::Error + 'static)) -> bool {
    let kind = (error.downcast_ref().map(io::Error::kind))
        .or_else(|| error.downcast_ref().and_then(serde_json::Error::io_error_kind));
    kind == Some(io::ErrorKind::BrokenPipe)
}
