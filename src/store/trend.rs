//! A suite's trend: the geomean of a metric, chained from run to run.
//!
//! Each link is the geomean over the kernels that are `ok`, positive and built from the same source and launch in
//! both runs, so adding, removing, editing or breaking a kernel moves nothing. Where two parts count the same kernels
//! the link follows from their stored totals; elsewhere the rows that differ are read.

use std::collections::BTreeMap;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use sqlx::SqliteConnection;

use super::series::{self, Lane};
use super::{Store, json, parts};
use crate::record::{KernelResult, RunEntry, Status};

/// One run on a trend line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TrendPoint {
    /// The run's position among the runs asked for.
    pub position: usize,
    /// The geomean relative to the line's first point, which is 1.
    pub index: f64,
    /// How many kernels count in this run.
    pub kernels: u32,
}

/// One metric over the kernels of a part that count. It is stored as its little-endian bytes.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Total {
    part: u32,
    kernels: u32,
    /// The sum of those kernels' identities.
    cohort: u64,
    /// The sum of their logarithms, in units of `LOG_UNIT`: whole numbers add up the same in any order.
    logs: i64,
}

const _: () = assert!(cfg!(target_endian = "little"), "totals are stored as they lie in memory");
const LOG_UNIT: f64 = 1.0 / (1u64 << 32) as f64;

fn log(value: f64) -> i64 {
    (value.ln() / LOG_UNIT).round() as i64
}

/// What makes a kernel the same one in another run.
fn identity(row: &KernelResult) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for digest in [row.source, row.launch] {
        hasher.update(&digest.map_or([0; 32], |digest| digest.0));
    }
    let hash = hasher.update(row.kernel.as_bytes()).finalize();
    u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}

pub(super) async fn store_totals(
    db: &mut SqliteConnection,
    lane: i64,
    part: i64,
    rows: impl Iterator<Item = &KernelResult>,
) -> Result<()> {
    let mut totals = FxHashMap::<&str, Total>::default();
    for row in rows.filter(|row| row.status == Status::Ok) {
        let identity = identity(row);
        for (metric, value) in row.figures().filter(|&(_, value)| value > 0.0) {
            let total = totals.entry(metric).or_insert(Total { part: part as u32, ..Total::default() });
            total.kernels += 1;
            total.cohort = total.cohort.wrapping_add(identity);
            total.logs += log(value);
        }
    }
    let hex = |total| bytemuck::bytes_of::<Total>(total).iter().map(|byte| format!("{byte:02x}")).collect();
    let totals: BTreeMap<_, String> = totals.iter().map(|(metric, total)| (metric, hex(total))).collect();
    sqlx::query("INSERT INTO totals SELECT ?, key, ?, unhex(value) FROM json_each(?)")
        .bind(lane)
        .bind(part)
        .bind(json(&totals))
        .execute(db)
        .await?;
    Ok(())
}

impl Store {
    /// One line for each of `metrics`, with a point for each of `runs` in which some kernel of the lane counts.
    /// A line is level across a change of our own model.
    pub fn trends(&self, lane: &Lane, metrics: &[&str], runs: &[&RunEntry]) -> Result<Vec<Vec<TrendPoint>>> {
        let ids: Vec<_> = runs.iter().map(|run| run.id).collect();
        self.read(async |db| {
            let (lane, timeline) = series::timeline(db, lane, &ids).await?.unwrap_or_default();
            let mut lines = Vec::new();
            for metric in metrics {
                let totals = totals(db, lane, metric).await?;
                let total = |&(position, part): &(usize, i64)| Some((position, *totals.get(&(part as u32))?));
                lines.push(timeline.iter().filter_map(total).collect::<Vec<_>>());
            }
            let links = lines.iter().flat_map(|line| line.windows(2)).map(|pair| (pair[0].1, pair[1].1));
            let uneven = links.filter(|(a, b)| a.cohort != b.cohort).map(|(a, b)| (a.part, b.part));
            let differences = differences(db, uneven.collect()).await?;

            let chain = |(line, metric): (&Vec<(usize, Total)>, &&str)| {
                let (mut level, mut previous) = (0.0, None::<(usize, Total)>);
                let mut point = |&(position, total): &(usize, Total)| {
                    if let Some((earlier, before)) = previous.replace((position, total))
                        && runs[earlier].info.has_model_of(&runs[position].info)
                    {
                        level += link(before, total, differences.get(&(before.part, total.part)), metric);
                    }
                    TrendPoint { position, index: f64::exp(level), kernels: total.kernels }
                };
                line.iter().map(&mut point).collect()
            };
            Ok(lines.iter().zip(metrics).map(chain).collect())
        })
    }
}

/// The logarithm of the geomean ratio from one part to another.
fn link(before: Total, after: Total, difference: Option<&Difference>, metric: &str) -> f64 {
    let (mut logs, mut kernels) = (after.logs - before.logs, before.kernels);
    if let Some([gone, come]) = difference.filter(|_| before.cohort != after.cohort) {
        let counted = |rows: &Rows| -> FxHashMap<u64, i64> {
            let figures = rows.iter().filter_map(|(identity, row)| Some((*identity, row.figure(metric)?)));
            figures.filter(|&(_, value)| value > 0.0).map(|(identity, value)| (identity, log(value))).collect()
        };
        let (gone, come) = (counted(gone), counted(come));
        for (_, log) in gone.iter().filter(|(identity, _)| !come.contains_key(identity)) {
            (logs, kernels) = (logs + log, kernels - 1);
        }
        logs -= come.iter().filter(|(identity, _)| !gone.contains_key(identity)).map(|(_, log)| log).sum::<i64>();
    }
    if kernels == 0 { 0.0 } else { logs as f64 * LOG_UNIT / f64::from(kernels) }
}

async fn totals(db: &mut SqliteConnection, lane: i64, metric: &str) -> Result<FxHashMap<u32, Total>> {
    let bytes: Option<Vec<u8>> =
        sqlx::query_scalar("SELECT CAST(group_concat(total, '') AS BLOB) FROM totals WHERE lane = ? AND metric = ?")
            .bind(lane)
            .bind(metric)
            .fetch_one(db)
            .await?;
    let totals = bytemuck::pod_collect_to_vec::<u8, Total>(&bytes.unwrap_or_default());
    Ok(totals.into_iter().map(|total| (total.part, total)).collect())
}

/// `ok` rows, each with its identity.
type Rows = Vec<(u64, std::sync::Arc<KernelResult>)>;
/// The rows that only the first of two parts has, and those that only the second has.
type Difference = [Rows; 2];

async fn differences(
    db: &mut SqliteConnection,
    mut pairs: Vec<(u32, u32)>,
) -> Result<FxHashMap<(u32, u32), Difference>> {
    pairs.sort_unstable();
    pairs.dedup();
    let members =
        parts::members(db, &pairs.iter().flat_map(|&(a, b)| [a.into(), b.into()]).collect::<Vec<_>>()).await?;
    let of = |part: u32| members.get(&part.into()).map_or(&[][..], Vec::as_slice);
    let ids: Vec<_> = pairs.iter().map(|&(a, b)| [lacking(of(a), of(b)), lacking(of(b), of(a))]).collect();
    let rows = parts::results(db, ids.iter().flatten().flatten().copied()).await?;
    let load = |ids: Vec<i64>| {
        let sound = ids.iter().map(|id| &rows[id]).filter(|row| row.status == Status::Ok);
        sound.map(|row| (identity(row), row.clone())).collect()
    };
    Ok(pairs.into_iter().zip(ids.into_iter().map(|sides| sides.map(load))).collect())
}

/// The members of `ids` that `other` lacks. Both are sorted.
fn lacking(ids: &[i64], other: &[i64]) -> Vec<i64> {
    let mut other = other.iter().peekable();
    let is_lacking = |id: &i64| {
        while other.next_if(|&candidate| candidate < id).is_some() {}
        other.peek() != Some(&id)
    };
    ids.iter().copied().filter(is_lacking).collect()
}
