//! Sums, geomeans and counts over the kernels that are right in both runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::change::{Effect, number};
use super::row::{Outcome, Row};
use super::statistics::{self, Family, MIN_SAMPLES};
use crate::metric::{Better, Metric};
use crate::record::{KernelResult, RunInfo, median};

/// One metric over many kernels.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Total {
    /// The metric's name.
    pub metric: String,
    /// How many kernels have it in both runs.
    pub pairs: usize,
    /// Their sum in the base.
    #[serde(serialize_with = "number")]
    pub base: f64,
    /// Their sum in the head.
    #[serde(serialize_with = "number")]
    pub head: f64,
    /// The change in the geomean, in percent, over the pairs that are positive on both sides.
    #[serde(rename = "geomean_percent")]
    pub geomean: Option<f64>,
    /// How many pairs the geomean leaves out.
    pub left_out: usize,
    /// How many kernels got better.
    pub helped: usize,
    /// How many got worse.
    pub hurt: usize,
    /// What the change in the geomean means.
    pub effect: Effect,
    /// Whether the figures come from samples.
    pub sampled: bool,
    /// How many of the pairs have too few samples for a verdict.
    pub unrepeated: usize,
}

/// The totals of one suite on one target.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Totals {
    /// The suite's name.
    pub suite: Arc<str>,
    /// The GPU.
    pub target: Arc<str>,
    /// One for each metric that was measured.
    pub metrics: Vec<Total>,
}

impl Totals {
    /// The total of the metric with this name.
    pub fn get(&self, metric: &str) -> Option<&Total> {
        self.metrics.iter().find(|total| total.metric == metric)
    }
}

#[derive(Clone, Default)]
struct Sum {
    pairs: usize,
    base: f64,
    head: f64,
    logs: f64,
    left_out: usize,
    rose: usize,
    fell: usize,
    unrepeated: usize,
    /// For each side and each repeat, the sum of the kernels' logarithms. Testing these allows for noise that the
    /// kernels of a repeat have in common.
    repeats: Option<[Vec<f64>; 2]>,
}

impl Sum {
    fn add(&mut self, base: f64, head: f64) {
        self.pairs += 1;
        self.base += base;
        self.head += head;
        self.rose += usize::from(head > base);
        self.fell += usize::from(head < base);
        if base <= 0.0 || head <= 0.0 {
            self.left_out += 1;
        } else if base != head {
            self.logs += (head / base).ln();
        }
    }

    fn add_repeats(&mut self, more: [Vec<f64>; 2]) {
        let Some(repeats) = &mut self.repeats else { return self.repeats = Some(more) };
        for (sums, more) in repeats.iter_mut().zip(more) {
            sums.truncate(more.len());
            sums.iter_mut().zip(more).for_each(|(sum, log)| *sum += log);
        }
    }

    fn absorb(&mut self, other: &Sum) {
        self.pairs += other.pairs;
        self.base += other.base;
        self.head += other.head;
        self.logs += other.logs;
        self.left_out += other.left_out;
        self.rose += other.rose;
        self.fell += other.fell;
        self.unrepeated += other.unrepeated;
        if let Some(repeats) = &other.repeats {
            self.add_repeats(repeats.clone());
        }
    }

    fn total(&self, metric: &str, better: Better) -> Total {
        let &Sum { pairs, base, head, left_out, unrepeated, .. } = self;
        // Rounded, so that ratios that cancel give no change at all.
        let percent = |mean: f64| (mean.exp_m1() * 1e11).round() / 1e9 + 0.0;
        let geomean = (pairs > left_out).then(|| percent(self.logs / (pairs - left_out) as f64));
        let (helped, hurt) = if better == Better::Lower { (self.fell, self.rose) } else { (self.rose, self.fell) };
        let (metric, effect) = (metric.to_owned(), Effect::of(0.0, geomean.unwrap_or(0.0), better));
        Total { metric, pairs, base, head, geomean, left_out, helped, hurt, effect, sampled: false, unrepeated }
    }
}

/// Totals in the making.
pub(super) struct Tally {
    suite: Arc<str>,
    target: Arc<str>,
    exact: Vec<Sum>,
    sampled: BTreeMap<String, Sum>,
}

impl Tally {
    pub fn new(row: &KernelResult) -> Tally {
        let exact = vec![Sum::default(); Metric::ALL.len()];
        Tally { suite: row.suite.clone(), target: row.target.clone(), exact, sampled: BTreeMap::new() }
    }

    pub fn is_for(&self, row: &KernelResult) -> bool {
        self.suite == row.suite && self.target == row.target
    }

    pub fn add(&mut self, base: &KernelResult, head: &KernelResult) {
        for (metric, new) in head.metrics.iter() {
            if let Some(old) = base.metrics.get(metric) {
                self.exact[metric as usize].add(old as f64, new as f64);
            }
        }
        for (name, new) in &head.samples {
            let Some(old) = base.samples.get(name) else { continue };
            let (Some(base), Some(head)) = (median(old), median(new)) else { continue };
            let sum = self.sampled.entry(name.clone()).or_default();
            sum.add(base, head);
            if old.len().min(new.len()) < MIN_SAMPLES {
                sum.unrepeated += 1;
            } else if old.iter().chain(new).all(|&sample| sample > 0.0) {
                sum.add_repeats([old, new].map(|samples| samples.iter().map(|sample| sample.ln()).collect()));
            }
        }
    }

    pub fn sum(tallies: &[Tally]) -> Tally {
        let mut all = Tally::new(&KernelResult::new("", "", ""));
        for tally in tallies {
            all.exact.iter_mut().zip(&tally.exact).for_each(|(sum, other)| sum.absorb(other));
            tally.sampled.iter().for_each(|(name, other)| all.sampled.entry(name.clone()).or_default().absorb(other));
        }
        all
    }

    /// How many statistical tests its kernels and its totals take.
    pub fn tests(&self) -> usize {
        self.total_tests() + self.sampled.values().map(|sum| sum.pairs - sum.unrepeated).sum::<usize>()
    }

    /// How many its totals take.
    pub fn total_tests(&self) -> usize {
        self.sampled.values().filter(|sum| sum.repeats.is_some()).count()
    }

    /// The totals, but for the counts that [`count_sampled`] fills in.
    pub fn finish(self, info: &RunInfo, family: Family) -> Totals {
        let exact = Metric::ALL.iter().zip(&self.exact).map(|(metric, sum)| sum.total(metric.name(), metric.better()));
        let sampled = self.sampled.iter().map(|(name, sum)| {
            let total = Total { helped: 0, hurt: 0, sampled: true, ..sum.total(name, info.better(name)) };
            let repeats = sum.repeats.as_ref().filter(|_| sum.unrepeated == 0);
            let p_value = repeats.and_then(|[old, new]| statistics::welch(old.iter().copied(), new.iter().copied()));
            if family.accepts(p_value, total.geomean) { total } else { Total { effect: Effect::NoVerdict, ..total } }
        });
        let metrics = exact.chain(sampled).filter(|total| total.pairs > 0).collect();
        Totals { suite: self.suite, target: self.target, metrics }
    }
}

/// Counts the kernels whose samples show that they were helped or hurt. `totals` are sorted by suite and target.
pub(super) fn count_sampled<'a>(rows: impl Iterator<Item = &'a Row>, overall: &mut [Total], totals: &mut [Totals]) {
    for row in rows.filter(|row| row.outcome == Outcome::Changed) {
        for change in row.changes.iter().filter(|change| change.sampled) {
            let (suite, target, _) = row.subject().key();
            let lane = totals.partition_point(|totals| (&*totals.suite, &*totals.target) < (suite, target));
            let both = totals[lane].metrics.iter_mut().chain(&mut *overall);
            for total in both.filter(|total| total.sampled && total.metric == change.metric) {
                total.helped += usize::from(change.effect == Effect::Helped);
                total.hurt += usize::from(change.effect == Effect::Hurt);
            }
        }
    }
}
