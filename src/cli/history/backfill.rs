//! `wavegauge backfill`

use std::num::NonZeroUsize;

use anyhow::Result;
use serde_json::json;

use super::building::Building;
use super::stored::{self, Need};
use crate::cli::Common;
use crate::cli::measure::options::Options;
use crate::cli::results::print;
use crate::compare::pair;
use crate::harness::Shard;
use crate::history::search::{Mark, Search};
use crate::history::{Oid, Repo};
use crate::record::{RunEntry, RunId};
use crate::report::document::Document;
use crate::report::runs::list;
use crate::report::words::count;
use crate::store::Store;

/// Build and measure a range of commits, coarse to fine
#[derive(clap::Args)]
#[command(after_help = "\
Commits are built in a checkout of wavegauge's own. Stop it at any time: the same command goes on from there.

Examples:
  wavegauge backfill main~500..main --repo llvm-project --path llvm/lib/Target/AMDGPU \\
      --build 'cmake -S llvm -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DLLVM_TARGETS_TO_BUILD=AMDGPU && ninja -C build llc opt'
  wavegauge backfill v1..v2 --build ./build.sh --every 50 --shard 3/8 --db shard-3.db")]
pub struct Backfill {
    /// The first-parent commits from A to B. A is measured too, as the baseline
    #[arg(value_name = "A..B")]
    range: String,
    /// The shell command that builds the compiler, run at the top of the checkout
    #[arg(long, value_name = "CMD")]
    build: String,
    /// Only every Nth commit, and the last
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Leave out the commits between two whose figures are equal
    #[arg(long)]
    narrow: bool,
    /// Stop after so many builds
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Take only part K of N of the commits; `merge` joins the databases
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    options: Options,
}

impl Backfill {
    pub fn run(self, common: &Common) -> Result<()> {
        let repo = Repo::open(&self.building.repository.repo)?;
        let commits = self.commits(&repo)?;
        let request = self.options.inputs.request(None)?;
        let is_filtered = !request.filter.is_empty();
        if is_filtered {
            eprintln!(
                "warning: runs of chosen kernels serve `bisect` and `compare`, but make a trend only if no others do"
            );
        }
        let store = Store::create(&common.db)?;
        let mut builder = self.building.builder(&self.build, (&self.options, &request), &repo, &store);
        let mut need = Need::new(&store, &request, &self.options)?;
        let mut marks = Vec::new();
        for runs in stored::runs_of(&store, &commits, &self.options)? {
            let mut mark = if runs.iter().any(|run| builder.has_failed_in(run)) { Mark::Unusable } else { Mark::Open };
            for run in runs.iter().filter(|run| is_filtered || !run.info.probe) {
                if need.is_met_by(run)? {
                    mark = Mark::Measured(run.id);
                }
            }
            marks.push(mark);
        }

        let mut search = Search::new(marks);
        let level_gap = if self.narrow { usize::MAX } else { 0 };
        while self.limit.is_none_or(|limit| builder.recorded.len() < limit)
            && let Some(position) = search.next(level_gap, |&base, &head| figures_differ(&store, [base, head]))?
        {
            let run = builder.measure(commits[position], false)?;
            search.marks[position] =
                if run.info.build_error.is_some() { Mark::Unusable } else { Mark::Measured(run.id) };
        }
        if search.measured().next().is_none() && self.shard.is_none() {
            builder.ensure_hope(2)?;
        }
        report(common, &search, &builder.recorded)
    }

    fn commits(&self, repo: &Repo) -> Result<Vec<Oid>> {
        let all = repo.range(&self.range)?.touching(repo, &self.building.paths)?;
        let mut chosen: Vec<_> = all.iter().copied().step_by(self.every.get()).collect();
        chosen.extend(all.last().filter(|&last| chosen.last() != Some(last)));
        // Neighbours make for short incremental builds, and let each shard narrow down its own steps.
        let Some(Shard { index, of }) = self.shard else { return Ok(chosen) };
        let [start, end] = [index - 1, index].map(|edge| chosen.len() * edge as usize / of as usize);
        Ok(chosen[start..end].to_vec())
    }
}

/// Whether a kernel that both runs have differs in its status or an exact figure.
fn figures_differ(store: &Store, ids: [RunId; 2]) -> Result<bool> {
    let [base, head] = store.load_many(ids)?;
    let mut pairs = pair(&base.results, &head.results).into_iter().filter_map(|(old, new)| old.zip(new));
    Ok(pairs.any(|(old, new)| (old.status, &old.metrics) != (new.status, &new.metrics)))
}

fn report(common: &Common, search: &Search<RunId>, recorded: &[RunEntry]) -> Result<()> {
    let with = |wanted: Mark<RunId>| search.marks.iter().filter(|&mark| *mark == wanted).count();
    let (commits, measured) = (search.marks.len(), search.measured().count());
    let (unbuildable, left) = (with(Mark::Unusable), with(Mark::Open));
    let summary = json!({
        "commits": commits, "measured": measured, "unbuildable": unbuildable, "left": left, "recorded": recorded,
    });
    print::answer(common.format, &summary, || {
        let mut document = if recorded.is_empty() { Document::default() } else { list(recorded) };
        document.paragraph(format!(
            "Of {}, {measured} measured, {unbuildable} unbuildable and {left} left, after {}. `wavegauge changes` lists the steps.",
            count(commits, "commit"),
            count(recorded.len(), "new build"),
        ));
        document
    })
}
