//! From what a user calls a run to the run: labels, numbers, revisions and merge bases.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use git2::Oid;
use serde::Serialize;

use super::Repo;
use crate::record::RunEntry;
use crate::store::Store;

/// Finds runs by name.
pub struct Names<'a> {
    /// Where the runs are.
    pub store: &'a Store,
    /// A folder of the repository in which revisions are looked up. It is opened only for a revision.
    pub repo: &'a Path,
}

/// How the base was chosen for a branch.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Baseline {
    /// The branch, as the user named it.
    pub branch: String,
    /// The hash of the merge base.
    pub merge_base: String,
    /// How many commits before the merge base the base run is.
    pub commits_back: usize,
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Baseline { branch, merge_base, commits_back } = self;
        match commits_back {
            0 => write!(f, "base: the merge base with {branch}, {merge_base:.10}"),
            1 => write!(f, "base: 1 commit before the merge base with {branch}, {merge_base:.10}"),
            _ => write!(f, "base: {commits_back} commits before the merge base with {branch}, {merge_base:.10}"),
        }
    }
}

impl Names<'_> {
    /// The run that a label, a number or a revision names, tried in that order. Of several it is the newest.
    pub fn run(&self, name: &str) -> Result<RunEntry> {
        let runs = match self.by_label_or_number(name)? {
            Some(run) => return Ok(run),
            None => self.by_revision(name)?,
        };
        let best = runs.into_iter().max_by_key(|run| (run.info.build_error.is_none(), !run.info.probe));
        Ok(best.expect("a revision with no run is an error"))
    }

    /// As [`Names::run`], but of a revision's runs it is the one that suits `head` best.
    pub fn base(&self, name: &str, head: &RunEntry) -> Result<RunEntry> {
        if let Some(run) = self.by_label_or_number(name)? {
            return Ok(run);
        }
        let clean: Vec<_> = self.by_revision(name)?.into_iter().filter(|run| !is_dirty(run)).collect();
        let best = self.best_base(clean, head)?.map(|(run, _)| run);
        best.with_context(|| {
            format!("`{name}` was measured only with uncommitted changes; name such a run by its number")
        })
    }

    /// The run of the merge base of `head` and `branch`, or of its nearest measured ancestor.
    pub fn baseline(&self, branch: &str, head: &RunEntry) -> Result<(RunEntry, Baseline)> {
        let commit = head.info.commit.as_ref().with_context(|| {
            format!("{} has no commit, so it has no merge base; record it with `run --repo DIR`", head.name())
        })?;
        let repo = Repo::open(self.repo)?;
        let merge_base = repo.merge_base(repo.resolve(&commit.id)?, branch)?;
        let measured = self.store.measured_commits()?;
        let measured: rustc_hash::FxHashSet<Oid> = measured.iter().filter_map(|id| id.parse().ok()).collect();
        for (commits_back, id) in repo.first_parents(merge_base)?.enumerate().filter(|(_, id)| measured.contains(id)) {
            let mut runs = self.store.runs_of_commit(&id.to_string())?;
            // A commit that is on the branch already is judged against its parent, not against itself.
            let is_head =
                |run: &RunEntry| id.to_string() == commit.id && !commit.dirty && run.info.has_flags_of(&head.info);
            runs.retain(|run| {
                let info = &run.info;
                info.is_usable_for(&head.info.filter)
                    && !is_dirty(run)
                    && !is_head(run)
                    && (info.has_flags_of(&head.info) || info.has_no_flags())
            });
            if let Some((run, true)) = self.best_base(runs, head)? {
                return Ok((
                    run,
                    Baseline { branch: branch.to_owned(), merge_base: merge_base.to_string(), commits_back },
                ));
            }
        }
        bail!(
            "no run of the same suites and flags was found at the merge base with {branch}, {merge_base:.10}, or before \
             it; measure it with `run --commit {merge_base:.10}` or `backfill`{}",
            repo.shallow_hint(),
            merge_base = merge_base.to_string()
        )
    }

    /// The run that suits `head` best, and whether it has a suite and target of the head's.
    fn best_base(&self, runs: Vec<RunEntry>, head: &RunEntry) -> Result<Option<(RunEntry, bool)>> {
        let lanes = self.store.lanes_of(head.id)?;
        let mut ranked = Vec::new();
        for run in runs {
            let shared = self.store.lanes_of(run.id)?.iter().filter(|lane| lanes.contains(lane)).count();
            let info = &run.info;
            let fitness =
                (shared > 0, run.id != head.id, !info.probe, info.is_complete(), info.has_flags_of(&head.info));
            ranked.push(((fitness, shared, info.has_no_flags()), run));
        }
        Ok(ranked.into_iter().max_by_key(|(rank, _)| *rank).map(|((_, shared, _), run)| (run, shared > 0)))
    }

    fn by_label_or_number(&self, name: &str) -> Result<Option<RunEntry>> {
        if let Some(run) = self.store.runs_labelled(name)?.pop() {
            return Ok(Some(run));
        }
        name.strip_prefix("id:").unwrap_or(name).parse().map_or(Ok(None), |id| self.store.run(id))
    }

    /// The runs of a revision, oldest first; never none.
    fn by_revision(&self, name: &str) -> Result<Vec<RunEntry>> {
        let found = Repo::open(self.repo).and_then(|repo| repo.resolve(name));
        let is_hash = name.len() >= 4 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let runs = match &found {
            Ok(id) => self.store.runs_of_commit(&id.to_string())?,
            Err(_) if is_hash => self.store.runs_of_commit(&name.to_ascii_lowercase())?,
            Err(_) => Vec::new(),
        };
        let commit = |run: &RunEntry| run.info.commit.as_ref().map(|commit| commit.id.clone());
        match (runs.first(), found) {
            (Some(first), _) if runs.iter().all(|run| commit(run) == commit(first)) => Ok(runs),
            (Some(_), _) => bail!("`{name}` begins the hashes of several measured commits; give more of it"),
            (None, Ok(id)) => bail!(
                "`{name}` is commit {:.10}, which has no run in {}; measure it, or use --against for its nearest \
                 measured ancestor",
                id.to_string(),
                self.store.path().display()
            ),
            (None, Err(error)) => Err(anyhow!(
                "no run in {} has the label or number `{name}` (`wavegauge runs` lists them), and as a revision: {error}",
                self.store.path().display()
            )),
        }
    }
}

fn is_dirty(run: &RunEntry) -> bool {
    run.info.commit.as_ref().is_some_and(|commit| commit.dirty)
}
