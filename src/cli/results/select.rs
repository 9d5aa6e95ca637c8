//! Options that choose runs, and rows within them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::compare::policy::Pattern;
use crate::history::{Baseline, Names};
use crate::record::{KernelResult, Run, RunEntry};
use crate::store::Store;

/// Where revisions are looked up.
#[derive(clap::Args)]
pub struct Repository {
    /// The git repository in which revisions are looked up
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
}

impl Repository {
    pub fn names<'a>(&'a self, store: &'a Store) -> Names<'a> {
        Names { store, repo: &self.repo }
    }
}

/// Which rows to look at.
#[derive(clap::Args, Default)]
pub struct Rows {
    /// Only the kernels whose `suite/kernel` or `kernel` matches; may be repeated
    #[arg(short = 'k', long, alias = "kernel", value_name = "GLOB")]
    pub filter: Vec<Pattern>,
    /// Only these targets
    #[arg(long, value_name = "T,...", value_delimiter = ',')]
    pub target: Vec<Pattern>,
}

impl Rows {
    /// Whether a kernel of this name is chosen.
    pub fn admits_name(&self, suite: &str, target: &str, kernel: &str) -> bool {
        self.admits_target(target)
            && (self.filter.is_empty() || self.filter.iter().any(|glob| glob.matches_kernel(suite, kernel)))
    }

    /// Whether a row is chosen, by its name or its symbol.
    pub fn admits(&self, row: &KernelResult) -> bool {
        self.admits_target(&row.target)
            && (self.filter.is_empty() || self.filter.iter().any(|glob| glob.matches_row(row)))
    }

    pub fn admits_target(&self, target: &str) -> bool {
        self.target.is_empty() || self.target.iter().any(|glob| glob.matches(target))
    }

    /// Drops the other rows. To be left with none in any run is an error.
    pub fn apply(&self, runs: &mut [Run]) -> Result<()> {
        if self.filter.is_empty() && self.target.is_empty() {
            return Ok(());
        }
        // A chosen kernel's file may have failed whole in another run, under a name that the filter does not match.
        let file = |row: &KernelResult| (row.suite.clone(), row.target.clone(), row.file.clone());
        let chosen = runs.iter().flat_map(|run| &run.results).filter(|row| self.admits(row));
        let files: rustc_hash::FxHashSet<_> = chosen.map(|row| file(row)).collect();
        ensure!(!files.is_empty(), self.nothing_matches(runs));
        for run in runs {
            run.results.retain(|row| self.admits(row) || (row.is_whole_file() && files.contains(&file(row))));
        }
        Ok(())
    }

    fn nothing_matches(&self, runs: &[Run]) -> String {
        let rows = || runs.iter().flat_map(|run| &run.results);
        let by_name = Rows { filter: self.filter.clone(), target: Vec::new() };
        let targets: BTreeSet<_> = rows().filter(|row| by_name.admits(row)).map(|row| &*row.target).collect();
        match self.filter.first().filter(|_| targets.is_empty()).map(Pattern::text) {
            Some(name) => {
                let nearest = rows().min_by_key(|row| strsim::levenshtein(&row.kernel, name));
                let hint = nearest.map(|row| format!("; the nearest is `{}`", row.name())).unwrap_or_default();
                format!("no kernel matches `{name}`{hint}")
            }
            None => format!("no target matches --target; there are results for {}", Vec::from_iter(targets).join(", ")),
        }
    }
}

/// The two runs of a comparison.
#[derive(clap::Args)]
pub struct Sides {
    /// The run to compare with: a label, an id or a git revision
    base: Option<String>,
    /// The run to judge
    head: Option<String>,
    /// Take as the base the merge base with this branch, or its nearest measured ancestor. Name only the run to
    /// judge, or none for HEAD
    #[arg(long, value_name = "BRANCH", conflicts_with = "head")]
    against: Option<String>,
    #[command(flatten)]
    repository: Repository,
    #[command(flatten)]
    rows: Rows,
}

impl Sides {
    /// The base and the head, and how the base was found.
    pub fn load(&self, store: &Store) -> Result<([Run; 2], Option<Baseline>)> {
        let (base, head, baseline) = self.find(store)?;
        let mut runs = store.load_many([base.id, head.id])?;
        self.rows.apply(&mut runs)?;
        Ok((runs, baseline))
    }

    fn find(&self, store: &Store) -> Result<(RunEntry, RunEntry, Option<Baseline>)> {
        let names = self.repository.names(store);
        match (&self.against, self.base.as_deref(), &self.head) {
            (Some(branch), head, None) => {
                let head = names.run(head.unwrap_or("HEAD"))?;
                let (base, baseline) = names.baseline(branch, &head)?;
                Ok((base, head, Some(baseline)))
            }
            // The project file may have set --against.
            (_, Some(base), Some(head)) => {
                let head = names.run(head)?;
                Ok((names.base(base, &head)?, head, None))
            }
            _ => bail!("name two runs, or give --against BRANCH to take the merge base as the first"),
        }
    }
}
