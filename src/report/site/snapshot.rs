//! What every page needs to know of the database, read once for each state of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::address::{Kernel, Page, suite_slug};
use crate::history;
use crate::record::{KernelResult, RunEntry, RunId};
use crate::store::{Lane, Store};

/// How far back along the line to look for a run that measured a suite and target.
const LOOK_BACK: usize = 64;

pub struct Snapshot {
    /// Every run, oldest recording first.
    pub runs: Vec<RunEntry>,
    /// The main line, oldest first.
    pub line: Vec<RunId>,
    /// The rows of each suite and target in the last run of the line that measured it, by name and then target.
    pub latest: Vec<Arc<KernelResult>>,
    /// The targets that each suite has had.
    pub suites: BTreeMap<String, Vec<Lane>>,
    /// Every kernel that any run has, by its slug.
    pub kernels: FxHashMap<String, Kernel>,
    /// Each run's place in `runs`, and in `line`.
    places: FxHashMap<RunId, (usize, Option<usize>)>,
}

impl Snapshot {
    pub fn of(store: &Store) -> Result<Snapshot> {
        let runs = store.runs()?;
        let line: Vec<_> = history::main_line(&runs).iter().map(|run| run.id).collect();
        let mut places: FxHashMap<_, _> = runs.iter().enumerate().map(|(at, run)| (run.id, (at, None))).collect();
        for (position, &id) in line.iter().enumerate() {
            places.entry(id).or_default().1 = Some(position);
        }
        let (mut suites, mut kernels) = (BTreeMap::<_, Vec<_>>::new(), FxHashMap::default());
        let mut lanes = store.lanes()?;
        for lane in &lanes {
            suites.entry(lane.suite.clone()).or_default().push(lane.clone());
            let named = store.kernels(lane)?.into_iter().map(|name| Kernel { lane: lane.clone(), name });
            kernels.extend(named.map(|kernel| (kernel.slug(), kernel)));
        }
        let mut latest = Vec::new();
        for &id in line.iter().rev().take(LOOK_BACK) {
            if lanes.is_empty() {
                break;
            }
            let measured = store.lanes_of(id)?;
            let found: Vec<_> = lanes.extract_if(.., |lane| measured.contains(lane)).collect();
            if !found.is_empty() {
                let is_in = |row: &KernelResult, lane: &Lane| *row.suite == lane.suite && *row.target == lane.target;
                let rows = store.load(id)?.results.into_iter();
                latest.extend(rows.filter(|row| found.iter().any(|lane| is_in(row, lane))));
            }
        }
        latest.sort_by(|a, b| (&a.suite, &a.kernel, &a.target).cmp(&(&b.suite, &b.kernel, &b.target)));
        Ok(Snapshot { runs, line, latest, suites, kernels, places })
    }

    /// The page with this path.
    pub fn page(&self, path: &str) -> Option<Page> {
        let suite = |slug: &str| self.suites.keys().find(|suite| suite_slug(suite) == slug).cloned();
        let page = Page::at(path, |slug| self.kernels.get(slug).cloned(), suite)?;
        let exists = match &page {
            Page::Run(run) => self.places.contains_key(run),
            Page::Comparison(runs) | Page::Diff(runs, _) => runs.iter().all(|run| self.places.contains_key(run)),
            Page::Runs(part) => (1..=super::lists::run_parts(self)).contains(part),
            Page::Kernels(part) => (1..=super::lists::kernel_parts(self)).contains(part),
            _ => true,
        };
        exists.then_some(page)
    }

    /// A run of this snapshot.
    pub fn run(&self, id: RunId) -> &RunEntry {
        &self.runs[self.age(id)]
    }

    /// How many runs were recorded before this one.
    pub fn age(&self, id: RunId) -> usize {
        self.places[&id].0
    }

    /// Where a run is on the main line, if it is on it.
    pub fn position(&self, id: RunId) -> Option<usize> {
        self.places[&id].1
    }

    pub fn entries(&self, ids: &[RunId]) -> Vec<&RunEntry> {
        ids.iter().map(|&id| self.run(id)).collect()
    }

    /// The run of the main line that a run is best judged against: the nearest before it with a suite and target of its.
    pub fn base_of(&self, store: &Store, id: RunId) -> Result<Option<RunId>> {
        let end = self.position(id).unwrap_or_else(|| self.fork(self.run(id)).map_or(0, |position| position + 1));
        let lanes = store.lanes_of(id)?;
        for &earlier in self.line[..end].iter().rev().take(LOOK_BACK) {
            if store.lanes_of(earlier)?.iter().any(|lane| lanes.contains(lane)) {
                return Ok(Some(earlier));
            }
        }
        Ok(None)
    }

    /// Where a run that is off the line leaves it: at its commit or a known ancestor, or else at its compiler's
    /// version, or else at the last run recorded before it.
    fn fork(&self, run: &RunEntry) -> Option<usize> {
        let last = |test: &dyn Fn(&RunEntry) -> bool| self.line.iter().rposition(|&id| test(self.run(id)));
        let is_source = |other: &RunEntry| match (&run.info.commit, &other.info.commit) {
            (Some(own), Some(other)) => {
                let is_parent = |&(mark, far): &(u64, u32)| far == 1 && other.id.starts_with(&format!("{mark:012x}"));
                own.id == other.id || own.landmarks.iter().any(is_parent)
            }
            (None, None) => run.info.compiler.is_some() && run.info.compiler == other.info.compiler,
            _ => false,
        };
        last(&is_source).or_else(|| last(&|other| self.age(other.id) < self.age(run.id)))
    }
}
