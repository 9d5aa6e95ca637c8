//! What a bisection watches, and the steps that it has found.

use std::sync::Arc;

use anyhow::Result;

use super::search::Search;
use crate::compare::{Change, Effect, Family, Row, pair};
use crate::record::{KernelResult, RunEntry, Status};
use crate::store::{Lane, Store};

/// The watched rows of one run.
#[derive(Debug, Clone)]
pub struct Reading {
    /// The run.
    pub run: RunEntry,
    /// Its rows, in the order of [`KernelResult::key`].
    pub rows: Vec<Arc<KernelResult>>,
}

impl Reading {
    /// The rows that `admits` of each run, from those lanes. The cost follows the changes, not the runs.
    pub fn of_many(
        store: &Store,
        runs: Vec<RunEntry>,
        lanes: &[Lane],
        admits: impl Fn(&KernelResult) -> bool,
    ) -> Result<Vec<Reading>> {
        let ids: Vec<_> = runs.iter().map(|run| run.id).collect();
        let mut readings: Vec<_> = runs.into_iter().map(|run| Reading { run, rows: Vec::new() }).collect();
        for lane in lanes {
            let measured = store.runs_with(lane, &ids)?;
            store.histories(lane, &ids, |history| {
                for point in history.points {
                    let Some(row) = point.result.filter(|row| admits(row)) else { continue };
                    let from = measured.partition_point(|&position| position < point.position);
                    for &position in measured[from..].iter().take_while(|&&position| position <= point.last) {
                        readings[position].rows.push(row.clone());
                    }
                }
            })?;
        }
        Ok(readings)
    }
}

/// What counts as a step.
#[derive(Debug, Clone)]
pub struct Watch {
    /// The metric; none for the status.
    pub metric: Option<String>,
    /// The smallest change in it that counts, in percent.
    pub threshold: f64,
}

/// Two neighbours among the measured points that differ.
pub struct Found<'a> {
    /// The position and the reading of the last point with the old figures.
    pub before: (usize, &'a Reading),
    /// Those of the first with the new ones.
    pub after: (usize, &'a Reading),
    /// The kernels that moved.
    pub rows: Vec<Row>,
}

impl Watch {
    /// Whether a reading says anything. A compiler that lacks the target, or fails before the figure, does not.
    pub fn can_use(&self, reading: &Reading) -> bool {
        reading.rows.iter().any(|row| self.is_known(row))
    }

    fn is_known(&self, row: &KernelResult) -> bool {
        self.metric.as_ref().map_or(row.status != Status::Skipped, |metric| row.figure(metric).is_some())
    }

    /// The kernels that moved. One whose source or launch changed tells nothing about the compiler.
    pub fn moved(&self, before: &Reading, after: &Reading) -> Vec<Row> {
        let pairs = pair(&before.rows, &after.rows);
        let family = Family::of(pairs.len());
        let moved = pairs.into_iter().filter_map(|(old, new)| {
            let (old, new) = (old?, new?);
            let mut row = Row::between(Some(old), Some(new), &after.run.info);
            row.settle(family);
            let has_moved = match &self.metric {
                _ if row.source_changed() || row.launch_changed() => false,
                None => old.status != new.status,
                Some(metric) => {
                    row.changes.retain(|change| change.metric == **metric);
                    self.is_known(old) != self.is_known(new) || row.changes.iter().any(|change| self.counts(change))
                }
            };
            has_moved.then_some(row)
        });
        moved.collect()
    }

    fn counts(&self, change: &Change) -> bool {
        (!change.sampled || change.effect != Effect::NoVerdict)
            && change.percent().is_none_or(|percent| percent.abs() >= self.threshold)
    }

    /// The steps between the points measured so far, in order.
    pub fn steps<'a>(&self, search: &'a Search<Reading>) -> Vec<Found<'a>> {
        let found = search.measured().zip(search.measured().skip(1));
        let found = found.map(|(before, after)| Found { before, after, rows: self.moved(before.1, after.1) });
        found.filter(|step| !step.rows.is_empty()).collect()
    }
}
