//! Which pages a static report has.
//!
//! Code is bulky and slow to decode, and history has more of it than anyone reads. So a report has a budget of
//! instructions, which goes to the largest changes first.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::address::{Kernel, Page};
use super::layout::View;
use super::{Site, comparison, kernel, lists};
use crate::compare::{Outcome, Row};
use crate::metric::Metric;
use crate::record::{Digest, KernelResult, RunId};

/// What a page of code costs whatever its size, as so many instructions.
const PAGE_COST: u64 = 200;
/// Simulating so many instructions takes as long as listing one.
const EXECUTED_FOR_ONE: u64 = 100;

/// How much a static report holds.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    /// How many runs of the main line get a page, from the newest, and how many of the others.
    pub runs: usize,
    /// About how many instructions its diffs and profiles may hold.
    pub instructions: u64,
}

pub struct Plan {
    /// The pages that need no code.
    pub plain: BTreeSet<Page>,
    /// The others, with the code objects that each needs.
    pub code: BTreeMap<Page, Vec<Digest>>,
    /// How many pages of code are past the budget.
    pub left_out: usize,
}

struct Candidate {
    objects: Vec<Digest>,
    interest: f64,
    cost: u64,
}

#[derive(Default)]
struct Candidates {
    diffs: BTreeMap<Page, Candidate>,
    profiles: BTreeMap<Page, Candidate>,
}

impl Plan {
    pub fn of(site: Site<'_>, extent: Extent) -> Result<Plan> {
        let (snapshot, view) = (site.snapshot, View::from_root(site, ""));
        let mut plain = BTreeSet::from([Page::Overview, Page::Style, Page::Script]);
        plain.extend((1..=lists::run_parts(snapshot)).map(Page::Runs));
        plain.extend((1..=lists::kernel_parts(snapshot)).map(Page::Kernels));
        plain.extend(snapshot.suites.keys().cloned().map(Page::Suite));
        plain.extend(snapshot.kernels.values().cloned().map(Page::History));
        plain.extend(snapshot.line.iter().rev().copied().take(extent.runs).map(Page::Run));

        // The pairs of runs that are no step of the line, each with the weight of its diffs.
        let mut pairs = Vec::new();
        if let [first, _, .., last] = snapshot.line[..] {
            plain.insert(Page::Comparison([first, last]));
            pairs.push(([first, last], 0.1));
        }
        let others = snapshot.runs.iter().rev().map(|run| run.id).filter(|&id| snapshot.position(id).is_none());
        for head in others.take(extent.runs) {
            plain.insert(Page::Run(head));
            pairs.extend(snapshot.base_of(view.store, head)?.map(|base| ([base, head], 1.0)));
        }

        let mut candidates = Candidates::default();
        if snapshot.latest.iter().any(|row| row.object.is_some()) {
            candidates.add_main_line(view, extent.runs)?;
            for (runs, weight) in pairs {
                for row in comparison::judge(view, runs)?.iter().flat_map(|(compared, _)| &compared.rows) {
                    candidates.add_diff(runs, row, weight);
                }
            }
        }
        let wanted = candidates.diffs.len() + candidates.profiles.len();
        let for_profiles = candidates.profiles.values().map(|it| it.cost).sum::<u64>().min(extent.instructions / 3);
        let (mut code, mut budget) = (BTreeMap::new(), extent.instructions - for_profiles);
        spend(&mut budget, candidates.diffs, &mut code);
        spend(&mut (budget + for_profiles), candidates.profiles, &mut code);
        Ok(Plan { plain, left_out: wanted - code.len(), code })
    }

    pub fn has(&self, page: &Page) -> bool {
        self.plain.contains(page) || self.code.contains_key(page)
    }
}

impl Candidates {
    /// The steps of the last `runs` runs, and the latest code of each kernel.
    fn add_main_line(&mut self, view: View<'_>, runs: usize) -> Result<()> {
        let line = &view.snapshot.line[view.snapshot.line.len().saturating_sub(runs.saturating_add(1))..];
        for lane in view.snapshot.suites.values().flatten() {
            view.store.histories(lane, line, |history| {
                let steps =
                    kernel::changes(view, line, &history.points).map(|(runs, row)| self.add_diff(runs, &row, 1.0));
                let interest = steps.fold(0.0, f64::max);
                let mut rows = history.points.iter().rev().filter_map(|point| point.result.as_deref());
                if let Some(row) = rows.find(|row| row.object.is_some()) {
                    let executed = row.metrics.get(Metric::ExecutedInstructions).unwrap_or(0);
                    let cost = cost(row) + executed / EXECUTED_FOR_ONE;
                    let objects = row.object.into_iter().collect();
                    self.profiles.insert(Page::Profile(Kernel::of(row)), Candidate { objects, interest, cost });
                }
            })?;
        }
        Ok(())
    }

    /// Returns the change's interest.
    fn add_diff(&mut self, runs: [RunId; 2], row: &Row, weight: f64) -> f64 {
        let interest = weight
            * match row.outcome {
                Outcome::NewlyFailing | Outcome::OutputsChanged | Outcome::Fixed => 1.0,
                // A loss is looked into more often than a gain.
                _ => row.changes.iter().map(|change| change.harm().max(-change.harm() / 2.0)).sum(),
            };
        if comparison::has_diff(row) {
            let sides = || row.base.iter().chain(&row.head);
            let (objects, cost) = (sides().filter_map(|side| side.object).collect(), sides().map(|it| cost(it)).sum());
            self.diffs.insert(Page::Diff(runs, Kernel::of(row.subject())), Candidate { objects, interest, cost });
        }
        interest
    }
}

fn cost(row: &KernelResult) -> u64 {
    // An imported run may claim any figure.
    PAGE_COST + row.metrics.get(Metric::Instructions).unwrap_or(0).min(u32::MAX.into())
}

/// Takes the pages that the budget can pay for, by their interest, with some favour for the cheap.
fn spend(budget: &mut u64, candidates: BTreeMap<Page, Candidate>, chosen: &mut BTreeMap<Page, Vec<Digest>>) {
    let mut candidates: Vec<_> = candidates.into_iter().collect();
    let worth = |candidate: &Candidate| (candidate.interest + 0.001) / (candidate.cost as f64).sqrt();
    candidates.sort_by(|(_, a), (_, b)| worth(b).total_cmp(&worth(a)));
    for (page, candidate) in candidates {
        if let Some(left) = budget.checked_sub(candidate.cost) {
            *budget = left;
            chosen.insert(page, candidate.objects);
        }
    }
}
