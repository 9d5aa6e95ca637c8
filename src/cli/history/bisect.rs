//! `wavegauge bisect`

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::building::Building;
use super::stored::{self, Need};
use crate::MODEL_VERSION;
use crate::cli::Common;
use crate::cli::measure::options::Options;
use crate::cli::results::print;
use crate::cli::results::select::Rows;
use crate::harness::Request;
use crate::history::bisect::{Reading, Watch};
use crate::history::search::{Mark, Search};
use crate::history::{Oid, Repo};
use crate::metric::Metric;
use crate::record::RunEntry;
use crate::report::bisection::Bisection;
use crate::store::{Lane, Store};
use crate::toolchain::Toolchain;

/// Between equal figures, the range is tried in this many places; in four times as many while nothing is found.
const LEVEL_PARTS: usize = 8;
const TIMED: [&str; 2] = ["compile_ms", "compile_peak_bytes"];

/// Find each commit or release at which a kernel's status or figure changed
#[derive(clap::Args)]
#[command(after_help = "\
Stored runs are used first. Only the chosen kernels are measured, and commits that do not build are stepped round.

Examples:
  wavegauge bisect main~900..main -k fft_shared --target gfx1100 --metric cycles --build ./build.sh
  wavegauge bisect 13,14,15,16,19,22 crash.ll --target gfx900")]
pub struct Bisect {
    /// The first-parent commits from A to B; or compilers in order, each a major version or a build tree
    #[arg(value_name = "A..B|N,N,...")]
    range: String,
    /// The figure to follow
    #[arg(long, value_name = "NAME", default_value = "status")]
    metric: String,
    /// The smallest change in the figure that is a step
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = percentage)]
    threshold: f64,
    /// The most commits in a row to leave untried between equal figures; 0 tries all [default: an eighth of them]
    #[arg(long, value_name = "N")]
    gap: Option<usize>,
    /// The shell command that builds the compiler, run at the top of the checkout [default: use stored runs alone]
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    options: Options,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%').parse().ok().filter(|&percent| percent >= 0.0).ok_or("give a percentage, such as 2")
}

impl Bisect {
    pub fn run(mut self, common: &Common) -> Result<()> {
        let is_list = self.range.contains(',');
        let watch = self.watch(is_list || self.build.is_some())?;
        self.options.compile_time |= TIMED.contains(&self.metric.as_str());
        let bisection = match is_list {
            true => self.over_toolchains(common, &watch),
            false => self.over_commits(common, &watch),
        }?;
        print::answer(common.format, &bisection, || bisection.document())
    }

    /// Stored runs may have been imported, with metrics of any name.
    fn watch(&self, measures: bool) -> Result<Watch> {
        let known: Vec<_> = Metric::ALL.iter().map(|metric| metric.name()).chain(TIMED).chain(["status"]).collect();
        if measures && !known.contains(&self.metric.as_str()) {
            let nearest = known.iter().min_by_key(|name| strsim::levenshtein(name, &self.metric));
            bail!("there is no metric `{}`; the nearest is `{}`", self.metric, nearest.unwrap_or(&""));
        }
        Ok(Watch { metric: Some(self.metric.clone()).filter(|name| name != "status"), threshold: self.threshold })
    }

    /// Each is measured: that takes moments, and only the compiler knows whether it has changed.
    fn over_toolchains(&self, common: &Common, watch: &Watch) -> Result<Bisection> {
        let names: Vec<_> = self.range.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        ensure!(names.len() >= 2, "name two compilers or more, as in 16,19,22");
        let request = self.options.inputs.request(None)?;
        let configs: Vec<_> = names.iter().map(|name| self.options.inputs.config(Some(name))).collect();
        configs.iter().try_for_each(|config| Toolchain::open(config, false).map(drop))?;
        let store = Store::create(&common.db)?;
        let mut marks = Vec::new();
        for mut new in self.options.measure_each(&request, &configs, &store)? {
            new.info.probe = true;
            let run = store.load(store.record(&new)?)?;
            marks.push(mark(watch, Reading { run: run.entry, rows: run.results }));
        }
        let search = self.usable(Search::new(marks))?;
        Bisection::of(watch, &search, names.len(), "compiler", |position| Ok((names[position].to_owned(), None)))
    }

    fn over_commits(&self, common: &Common, watch: &Watch) -> Result<Bisection> {
        let repo = Repo::open(&self.building.repository.repo)?;
        let commits = repo.range(&self.range)?.touching(&repo, &self.building.paths)?;
        let (search, built) = match &self.build {
            Some(command) => self.with_builds(common, watch, &repo, &commits, command)?,
            None => {
                let store = Store::open(&common.db)?;
                let stored = stored::runs_of(&store, &commits, &self.options)?;
                let has_failed = |run: &RunEntry| run.info.build_error.is_some();
                (self.starting_point(&store, watch, stored, None, has_failed)?, 0)
            }
        };
        Bisection::of(watch, &self.usable(search)?, built, "commit", |position| {
            let commit = repo.summarise(commits[position])?;
            Ok((commit.short().to_owned(), Some(commit)))
        })
    }

    fn with_builds(
        &self,
        common: &Common,
        watch: &Watch,
        repo: &Repo,
        commits: &[Oid],
        command: &str,
    ) -> Result<(Search<Reading>, usize)> {
        let request = self.options.inputs.request(None)?;
        let store = Store::create(&common.db)?;
        let mut builder = self.building.builder(command, (&self.options, &request), repo, &store);
        let stored = stored::runs_of(&store, commits, &self.options)?;
        let mut search =
            self.starting_point(&store, watch, stored, Some(&request), |run| builder.has_failed_in(run))?;
        let mut built = 0;
        for parts in [LEVEL_PARTS, 4 * LEVEL_PARTS] {
            let gap = self.gap.unwrap_or(commits.len() / parts);
            while let Some(position) = search.next(gap, |before, after| Ok(!watch.moved(before, after).is_empty()))? {
                let run = store.load(builder.measure(commits[position], true)?.id)?;
                let is_built = run.entry.info.build_error.is_none();
                search.marks[position] = mark(watch, Reading { run: run.entry, rows: run.results });
                // A figure that no compiler gives, such as the cycles of a kernel with no launch, is not worth the range.
                built += usize::from(is_built);
                if search.measured().next().is_none() && built >= 3 {
                    return Ok((search, builder.recorded.len()));
                }
            }
            if !watch.steps(&search).is_empty() {
                break;
            }
        }
        if search.measured().next().is_none() {
            builder.ensure_hope(1)?;
        }
        Ok((search, builder.recorded.len()))
    }

    /// What the stored runs of each commit say. With a request, only those count that could stand in for it.
    fn starting_point(
        &self,
        store: &Store,
        watch: &Watch,
        stored: Vec<Vec<RunEntry>>,
        request: Option<&Request>,
        has_failed: impl Fn(&RunEntry) -> bool,
    ) -> Result<Search<Reading>> {
        let mut need = request.map(|request| Need::new(store, request, &self.options)).transpose()?;
        let (mut marks, mut positions, mut runs) = (Vec::new(), Vec::new(), Vec::new());
        for (position, of_commit) in stored.into_iter().enumerate() {
            marks.push(if of_commit.iter().any(&has_failed) { Mark::Unusable } else { Mark::Open });
            for run in of_commit.into_iter().filter(|run| [0, MODEL_VERSION].contains(&run.info.model)) {
                if need
                    .as_mut()
                    .map_or(Ok(run.info.unverified == self.options.inputs.no_verify), |it| it.is_met_by(&run))?
                {
                    positions.push(position);
                    runs.push(run);
                }
            }
        }
        let target = self.options.inputs.targets.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        let rows = Rows { filter: self.options.inputs.kernels.clone(), target };
        let lanes = self.lanes(store, request, &rows)?;
        // A chosen kernel's file may have failed whole, under a name that the filter does not match.
        let readings = Reading::of_many(store, runs, &lanes, |row| row.is_whole_file() || rows.admits(row))?;
        let files = readings.iter().flat_map(|reading| &reading.rows).filter(|row| rows.admits(row));
        let files: HashSet<_> = files.map(|row| (row.suite.clone(), row.file.clone())).collect();
        for (position, mut reading) in positions.into_iter().zip(readings) {
            reading.rows.retain(|row| files.contains(&(row.suite.clone(), row.file.clone())));
            if !reading.rows.is_empty() && (watch.can_use(&reading) || !matches!(marks[position], Mark::Measured(_))) {
                marks[position] = mark(watch, reading);
            }
        }
        Ok(Search::new(marks))
    }

    /// The stored suites and targets that the command line asks about.
    fn lanes(&self, store: &Store, request: Option<&Request>, rows: &Rows) -> Result<Vec<Lane>> {
        let inputs = &self.options.inputs;
        let named = (request.is_none() && !inputs.suites.is_empty()).then(|| inputs.request(None)).transpose()?;
        let has_suite = |request: &Request, name: &str| request.suites.iter().any(|suite| *suite.name == *name);
        let mut lanes = store.lanes()?;
        lanes.retain(|lane| {
            rows.admits_target(&lane.target) && request.or(named.as_ref()).is_none_or(|it| has_suite(it, &lane.suite))
        });
        Ok(lanes)
    }

    fn usable(&self, search: Search<Reading>) -> Result<Search<Reading>> {
        let way_out = match self.build.is_some() || self.range.contains(',') {
            true => "`wavegauge runs` lists the runs that were made, and `show` says why",
            false => "give --build to measure commits, or `remeasure` runs of an older model",
        };
        let measured = search.measured().count();
        ensure!(measured >= 2, "{measured} of the range's runs give the {} of such a kernel; {way_out}", self.metric);
        Ok(search)
    }
}

fn mark(watch: &Watch, reading: Reading) -> Mark<Reading> {
    if watch.can_use(&reading) { Mark::Measured(reading) } else { Mark::Unusable }
}
