//! The histories of kernels.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;
use sqlx::query::QueryAs;
use sqlx::sqlite::SqliteArguments;
use sqlx::{Sqlite, SqliteConnection};

use super::{Store, parts};
use crate::record::{KernelResult, RunId};

/// Kernels whose histories are in memory at once.
const BATCH: usize = 64;

/// One suite on one target.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Lane {
    /// The suite's name.
    pub suite: String,
    /// The GPU.
    pub target: String,
}

/// Where a kernel's result became another.
#[derive(Debug, Clone, PartialEq)]
pub struct Point {
    /// The position, among the runs asked for, of the first run with this result.
    pub position: usize,
    /// The position of the last run with it. Runs that did not measure the suite on the target are passed over.
    pub last: usize,
    /// The result; none where the suite was measured and had no such kernel.
    pub result: Option<Arc<KernelResult>>,
}

/// One kernel on one target over some runs.
#[derive(Debug, Clone, PartialEq)]
pub struct History {
    /// The kernel's name in its suite.
    pub kernel: String,
    /// Its first result, and each later one that differs in any way from the one before.
    pub points: Vec<Point>,
}

impl Store {
    /// Every suite and target that a run has measured, sorted.
    pub fn lanes(&self) -> Result<Vec<Lane>> {
        self.lanes_from(sqlx::query_as("SELECT suite, target FROM lanes ORDER BY suite, target"))
    }

    /// The suites and targets that one run measured.
    pub fn lanes_of(&self, run: RunId) -> Result<Vec<Lane>> {
        self.lanes_from(
            sqlx::query_as("SELECT suite, target FROM run_parts JOIN lanes ON id = lane WHERE run = ?").bind(run),
        )
    }

    /// The names of the kernels that a lane has had in any run, sorted.
    pub fn kernels(&self, lane: &Lane) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT json_group_array(kernel ORDER BY kernel) FROM lanes JOIN series ON lane = lanes.id
             WHERE suite = ? AND target = ?",
        );
        let names: String =
            self.read(async |db| Ok(query.bind(&lane.suite).bind(&lane.target).fetch_one(db).await?))?;
        Ok(serde_json::from_str(&names)?)
    }

    fn lanes_from(&self, query: QueryAs<'_, Sqlite, (String, String), SqliteArguments>) -> Result<Vec<Lane>> {
        let lanes = self.read(async |db| Ok(query.fetch_all(db).await?))?;
        Ok(lanes.into_iter().map(|(suite, target)| Lane { suite, target }).collect())
    }

    /// The positions, in rising order, of those of `runs` that measured a lane.
    pub fn runs_with(&self, lane: &Lane, runs: &[RunId]) -> Result<Vec<usize>> {
        let (_, timeline) = self.read(async |db| timeline(db, lane, runs).await)?.unwrap_or_default();
        Ok(timeline.into_iter().map(|(position, _)| position).collect())
    }

    /// One kernel's results over `runs`, in their order. It is empty where none of them has the kernel.
    pub fn history(&self, lane: &Lane, kernel: &str, runs: &[RunId]) -> Result<Vec<Point>> {
        let mut points = Vec::new();
        self.visit_histories(lane, Some(kernel), runs, &mut |history| points = history.points)?;
        Ok(points)
    }

    /// Gives `visit` the history over `runs` of each of a lane's kernels, by name. The cost follows the number of
    /// changes in those runs. `visit` must not use the store.
    pub fn histories(&self, lane: &Lane, runs: &[RunId], mut visit: impl FnMut(History)) -> Result<()> {
        self.visit_histories(lane, None, runs, &mut visit)
    }

    fn visit_histories(
        &self,
        lane: &Lane,
        kernel: Option<&str>,
        runs: &[RunId],
        visit: &mut dyn FnMut(History),
    ) -> Result<()> {
        self.read(async |db| {
            let Some((lane, timeline)) = timeline(db, lane, runs).await? else { return Ok(()) };
            let parts = || timeline.iter().map(|&(_, part)| part);
            let changes: String = sqlx::query_scalar(
                "SELECT json_group_array(json_array(kernel, json((
                     SELECT json_group_array(json_array(part, result)) FROM changes
                     WHERE series = series.id AND part <= ?4 AND part >= coalesce(
                         (SELECT max(part) FROM changes WHERE series = series.id AND part <= ?3), 0)))))
                 FROM series WHERE lane = ?1 AND (?2 IS NULL OR kernel = ?2)",
            )
            .bind(lane)
            .bind(kernel)
            .bind(parts().min())
            .bind(parts().max())
            .fetch_one(&mut *db)
            .await?;
            let mut changes: Vec<(String, Vec<Change>)> = serde_json::from_str(&changes)?;
            changes.sort_unstable();
            for batch in changes.chunks_mut(BATCH) {
                let spans: Vec<_> = batch.iter_mut().map(|(_, changes)| spans(changes, &timeline)).collect();
                let rows = parts::results(db, spans.iter().flatten().filter_map(|span| span.result)).await?;
                for ((kernel, _), spans) in batch.iter().zip(spans).filter(|(_, spans)| !spans.is_empty()) {
                    let point = |Span { position, last, result }| Point {
                        position,
                        last,
                        result: result.map(|id| rows[&id].clone()),
                    };
                    visit(History { kernel: kernel.clone(), points: spans.into_iter().map(point).collect() });
                }
            }
            Ok(())
        })
    }
}

/// A part, and a kernel's result from that part on.
type Change = (i64, Option<i64>);

/// For each run that measured a lane, its position among the runs asked for and its part.
pub(super) type Timeline = Vec<(usize, i64)>;

/// The lane's id and its timeline over `runs`.
pub(super) async fn timeline(
    db: &mut SqliteConnection,
    lane: &Lane,
    runs: &[RunId],
) -> Result<Option<(i64, Timeline)>> {
    let found: Option<(i64, String)> = sqlx::query_as(
        "SELECT id, (SELECT json_group_object(run, part) FROM run_parts WHERE lane = lanes.id AND run BETWEEN ?3 AND ?4)
         FROM lanes WHERE suite = ?1 AND target = ?2",
    )
    .bind(&lane.suite)
    .bind(&lane.target)
    .bind(runs.iter().min())
    .bind(runs.iter().max())
    .fetch_optional(db)
    .await?;
    let Some((lane, parts)) = found else { return Ok(None) };
    let parts: FxHashMap<RunId, i64> = serde_json::from_str(&parts)?;
    Ok(Some((lane, runs.iter().enumerate().filter_map(|(position, run)| Some((position, *parts.get(run)?))).collect())))
}

struct Span {
    position: usize,
    last: usize,
    result: Option<i64>,
}

/// Follows a kernel's changes, which are in the order of storing, along a timeline.
fn spans(changes: &mut [Change], timeline: &Timeline) -> Vec<Span> {
    changes.sort_unstable();
    let mut spans: Vec<Span> = Vec::new();
    let (mut valid, mut result) = (0..0, None);
    for &(position, part) in timeline {
        if !valid.contains(&part) {
            let next = changes.partition_point(|&(from, _)| from <= part);
            let (from, found) = next.checked_sub(1).map_or((0, None), |current| changes[current]);
            (valid, result) = (from..changes.get(next).map_or(i64::MAX, |&(until, _)| until), found);
        }
        match spans.last_mut() {
            Some(span) if span.result == result => span.last = position,
            None if result.is_none() => {}
            _ => spans.push(Span { position, last: position, result }),
        }
    }
    spans
}
