//! Building a commit and measuring its compiler, as `backfill` and `bisect` both do.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::cli::measure::options::Options;
use crate::cli::results::select::Repository;
use crate::harness::Request;
use crate::history::{Oid, Repo, Workshop};
use crate::record::{NewRun, RunEntry, RunInfo};
use crate::report::document::tame;
use crate::report::runs::state;
use crate::report::words::clip;
use crate::store::Store;
use crate::toolchain::Toolchain;

/// After so many failures with no success, the build command is more likely at fault than the commits.
const HOPELESS: usize = 6;

/// Which commits to build, and where.
#[derive(clap::Args)]
#[command(next_help_heading = "Building")]
pub struct Building {
    #[command(flatten)]
    pub repository: Repository,
    /// Only the commits that change this file, folder or glob; can be repeated
    #[arg(long = "path", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Where the build leaves llc, from the top of the checkout: a build or install tree, or its parent
    #[arg(long, value_name = "DIR", default_value = ".")]
    llvm: PathBuf,
    /// The folder for wavegauge's own checkout, which is kept for the next build [default: the database's name + .work]
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// Also build the commits at which this build command has failed before
    #[arg(long)]
    retry: bool,
}

/// Builds, measures and records commits.
pub struct Builder<'a> {
    building: &'a Building,
    command: &'a str,
    options: &'a Options,
    request: &'a Request,
    repo: &'a Repo,
    store: &'a Store,
    /// Opened for the first build, so that a command with nothing to do makes no checkout.
    workshop: Option<Workshop>,
    /// The runs that it has recorded, in order.
    pub recorded: Vec<RunEntry>,
}

impl Building {
    pub fn builder<'a>(
        &'a self,
        command: &'a str,
        (options, request): (&'a Options, &'a Request),
        repo: &'a Repo,
        store: &'a Store,
    ) -> Builder<'a> {
        Builder { building: self, command, options, request, repo, store, workshop: None, recorded: Vec::new() }
    }
}

impl Builder<'_> {
    /// Whether a run shows that its commit need not be tried again. Another command gets a new try.
    pub fn has_failed_in(&self, run: &RunEntry) -> bool {
        !self.building.retry && run.info.build_error.as_ref().is_some_and(|log| log.starts_with(&self.log_heading()))
    }

    fn log_heading(&self) -> String {
        format!("$ {}\n# the compiler is sought in {}\n", self.command, self.building.llvm.display())
    }

    /// Records a run of the commit, or that it does not build. A `probe` stays off the trend.
    pub fn measure(&mut self, id: Oid, probe: bool) -> Result<RunEntry> {
        let commit = self.repo.describe(id)?;
        eprintln!("building {commit} {}", tame(&clip(&commit.subject, 72)));
        let workshop = match &mut self.workshop {
            Some(workshop) => workshop,
            empty => {
                let folder = self.building.work_dir.clone().unwrap_or(self.store.path().with_added_extension("work"));
                empty.insert(Workshop::open(&folder, self.repo)?)
            }
        };
        let llvm = workshop.tree().join(&self.building.llvm);
        let config = self.options.inputs.config(Some(llvm.to_str().context("the work folder's name is not UTF-8")?));
        let does_not_start = || Toolchain::open(&config, false).err().map(|error| format!("{error:#}"));
        let mut new = match workshop.build(id, self.command)?.or_else(does_not_start) {
            None => self.options.measure(self.request, config.llvm.as_deref(), self.store)?,
            Some(log) => {
                let info = RunInfo {
                    time: jiff::Timestamp::now().as_second(),
                    llc_args: config.llc_args,
                    clang_args: config.clang_args,
                    model: crate::MODEL_VERSION,
                    build_error: Some(self.log_heading() + &log),
                    ..RunInfo::default()
                };
                NewRun { info, ..NewRun::default() }
            }
        };
        new.info.probe |= probe && new.info.build_error.is_none();
        new.info.commit = Some(commit);
        let run =
            self.store.run(self.store.record(&new)?)?.context("the run was dropped as soon as it was recorded")?;
        eprintln!("  run {}: {}", run.id, state(&run).text());
        self.recorded.push(run.clone());
        self.ensure_hope(HOPELESS)?;
        Ok(run)
    }

    /// Stops where at least so many builds were tried, and all of them failed.
    pub fn ensure_hope(&self, tries: usize) -> Result<()> {
        let logs: Option<Vec<_>> = self.recorded.iter().map(|run| run.info.build_error.as_deref()).collect();
        let logs = logs.unwrap_or_default();
        ensure!(
            logs.len() < tries,
            "no build has given a compiler; check --build and --llvm, or run the same command to go on. The last was:\n{}",
            logs.last().unwrap_or(&"").lines().map(tame).collect::<Vec<_>>().join("\n")
        );
        Ok(())
    }
}
