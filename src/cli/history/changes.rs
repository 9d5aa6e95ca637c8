//! `wavegauge changes`

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use crate::cli::Common;
use crate::cli::results::print;
use crate::cli::results::select::{Repository, Rows};
use crate::history::{self, Repo, steps};
use crate::record::RunEntry;
use crate::report;
use crate::store::Store;

/// List the steps in history, largest first, and what has crept
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  wavegauge changes
  wavegauge changes llvmorg-22.1.0..release/22.x
  wavegauge changes --since main~200 --filter 'shaders/*' --target gfx1100")]
pub struct Changes {
    /// Follow these commits, of any branch, in place of the main line
    #[arg(value_name = "A..B")]
    range: Option<String>,
    /// Begin at this run, which is also the baseline for creep [default: the first]
    #[arg(long, value_name = "RUN")]
    since: Option<String>,
    /// List every step and kernel, not the ten largest
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    rows: Rows,
    #[command(flatten)]
    repository: Repository,
}

impl Changes {
    pub fn run(self, common: &Common) -> Result<()> {
        let store = Store::open(&common.db)?;
        let mut runs = store.runs()?;
        if let Some(range) = &self.range {
            let commits: HashSet<_> = Repo::open(&self.repository.repo)?.range(range)?.commits.into_iter().collect();
            runs.retain_mut(|run| {
                let Some(commit) = &mut run.info.commit else { return false };
                commit.off_main = false;
                commit.id.parse().is_ok_and(|id| commits.contains(&id))
            });
        }
        let mut line = history::main_line(&runs);
        if line.len() < 2 && runs.len() > line.len() {
            eprintln!(
                "warning: runs of branches, dirty work trees, other flags or chosen kernels are left out; give A..B to \
                 follow a branch"
            );
        }
        if let Some(name) = &self.since {
            let since = self.repository.names(&store).run(name)?;
            let commit = |run: &RunEntry| run.info.commit.as_ref().map(|commit| commit.id.clone());
            let is_start =
                |run: &&RunEntry| run.id == since.id || commit(run).is_some_and(|id| Some(id) == commit(&since));
            let start = line.iter().position(is_start);
            line.drain(
                ..start.with_context(|| format!("`{name}` is not on the trend; see `wavegauge runs --main-line`"))?,
            );
        }
        let mut is_matched = false;
        for lane in store.lanes()? {
            let mut kernels = store.kernels(&lane)?.into_iter();
            is_matched |= kernels.any(|kernel| self.rows.admits_name(&lane.suite, &lane.target, &kernel));
        }
        ensure!(is_matched || line.is_empty(), "no kernel matches --filter and --target; `wavegauge show` lists them");
        let mut changes = steps::find(&store, &line)?;
        changes.retain(|(suite, target, kernel)| self.rows.admits_name(suite, target, kernel));
        let most = if self.all { usize::MAX } else { 10 };
        print::answer(common.format, &changes, || report::changes::document(&changes, &line, most))
    }
}
