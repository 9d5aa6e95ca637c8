//! Commands that read stored runs.

mod compare;
mod diff;
pub(super) mod gate;
mod merge;
pub(super) mod print;
mod prune;
mod runs;
pub(super) mod select;
mod show;

use std::process::ExitCode;

use clap::Subcommand;

use super::Common;

#[derive(Subcommand)]
pub enum Command {
    /// List the stored runs
    #[command(after_help = "Examples:\n  wavegauge runs\n  wavegauge runs --main-line --format json")]
    Runs(runs::Args),
    /// Print one run's results
    #[command(
        after_help = "Examples:\n  wavegauge show new\n  wavegauge show HEAD --filter 'shaders/*' --metric cycles,stall_vmem"
    )]
    Show(show::Args),
    /// Say what changed between two runs
    #[command(
        after_help = "Examples:\n  wavegauge compare old new\n  wavegauge compare --against origin/main --format markdown"
    )]
    Compare(compare::Args),
    /// Compare two runs, and exit with 1 if the second is worse than the policy allows
    #[command(
        after_help = "Examples:\n  wavegauge gate old new\n  wavegauge gate --against origin/main --policy gate.toml --junit gate.xml"
    )]
    Gate(gate::Args),
    /// Show how a kernel's assembly and opcode counts differ between two runs
    #[command(
        after_help = "Examples:\n  wavegauge diff old new fft_shared\n  wavegauge diff HEAD~1 HEAD 'shaders/bsdf_*' --target gfx1100 --registers"
    )]
    Diff(diff::Args),
    /// Copy the runs of other databases into this one
    #[command(after_help = "Example:\n  wavegauge merge shard-*.db")]
    Merge(merge::Args),
    /// Drop old runs that are off the main line, and the objects that only they use
    #[command(
        after_help = "Examples:\n  wavegauge prune                 # says what it would drop\n  wavegauge prune --older-than 14 --yes\n  wavegauge prune mistake --yes"
    )]
    Prune(prune::Args),
}

impl Command {
    pub fn run(self, common: &Common) -> anyhow::Result<ExitCode> {
        match self {
            Command::Runs(args) => args.run(common)?,
            Command::Show(args) => args.run(common)?,
            Command::Compare(args) => args.run(common)?,
            Command::Gate(args) => return args.run(common),
            Command::Diff(args) => args.run(common)?,
            Command::Merge(args) => args.run(common)?,
            Command::Prune(args) => args.run(common)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
