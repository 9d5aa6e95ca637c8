//! Recording a run.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use anyhow::{Result, bail, ensure};
use sqlx::SqliteConnection;

use super::parts::{self, Encoded};
use super::{Store, blobs, json, read};
use crate::record::{KernelResult, NewRun, RunEntry, RunId, RunInfo};

/// When a run was recorded, and what names its recordings (one a shard) in every database.
pub(super) struct Provenance {
    pub stamp: i64,
    pub uids: Vec<String>,
}

impl Store {
    /// Stores a run, whole or not at all. A shard joins the run that its fellow shards have begun.
    pub fn record(&self, run: &NewRun) -> Result<RunId> {
        let stamp = jiff::Timestamp::now().as_nanosecond() as i64;
        let provenance =
            Provenance { stamp, uids: vec![format!("{stamp:016x}{:016x}", RandomState::new().hash_one(stamp))] };
        self.write(async |db| {
            blobs::store(db, run).await?;
            let into = fellow_shards(db, &run.info).await?;
            add(db, into, &run.info, run.results.iter().collect(), &provenance).await
        })
    }

    /// Replaces a run's figures and description, as when it is measured again by a newer model.
    pub fn replace(&self, id: RunId, run: &NewRun) -> Result<()> {
        self.write(async |db| {
            read::entry(db, id).await?;
            blobs::store(db, run).await?;
            fill(db, id, &run.info, run.results.iter().collect()).await
        })
    }
}

/// Stores rows as a new run, or as more shards of the run `into`.
pub(super) async fn add(
    db: &mut SqliteConnection,
    into: Option<RunId>,
    info: &RunInfo,
    rows: Vec<&KernelResult>,
    provenance: &Provenance,
) -> Result<RunId> {
    let id = match into {
        Some(id) => {
            let [earlier] = read::load(db, [id]).await?;
            let mut joined = earlier.entry.info;
            joined.time = joined.time.max(info.time);
            joined.sampled.extend(info.sampled.clone());
            if let (Some(joined), Some(more)) = (&mut joined.shards, &info.shards) {
                joined.have.extend(&more.have);
            }
            let all = earlier.results.iter().map(|row| &**row).chain(rows);
            let by_key: BTreeMap<_, _> = all.map(|row| (row.key(), row)).collect();
            fill(db, id, &joined, by_key.into_values().collect()).await?;
            id
        }
        None => {
            let id = sqlx::query_scalar(
                "INSERT INTO runs (info, statuses, stamp, awaits_shards) VALUES ('{}', '{}', 0, 0) RETURNING id",
            )
            .fetch_one(&mut *db)
            .await?;
            fill(db, id, info, rows).await?;
            id
        }
    };
    sqlx::query(
        "UPDATE runs SET stamp = max(stamp, ?2) WHERE id = ?1;
         INSERT OR IGNORE INTO recordings SELECT value, ?1 FROM json_each(?3)",
    )
    .bind(id)
    .bind(provenance.stamp)
    .bind(json(&provenance.uids))
    .execute(db)
    .await?;
    Ok(id)
}

/// Makes these the run's description and rows.
pub(super) async fn fill(
    db: &mut SqliteConnection,
    id: RunId,
    info: &RunInfo,
    mut rows: Vec<&KernelResult>,
) -> Result<()> {
    rows.sort_by(|a, b| a.key().cmp(&b.key()));
    if let Some(pair) = rows.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
        bail!("the run has two results for {} on {}; names must be unique", pair[0].name(), pair[0].target);
    }
    let mut statuses = BTreeMap::<_, usize>::new();
    for row in &rows {
        *statuses.entry(row.status).or_default() += 1;
        ensure!(
            row.samples.values().flatten().all(|sample| sample.is_finite()),
            "{} has a sample that is not a finite number",
            row.name()
        );
    }
    let mut stored = Vec::new();
    for lane in rows.chunk_by(|a, b| (&a.suite, &a.target) == (&b.suite, &b.target)) {
        stored.push(parts::store(db, &lane.iter().map(|row| Encoded::of(row)).collect::<Vec<_>>()).await?);
    }
    sqlx::query(
        "UPDATE runs SET info = ?2, statuses = ?3, awaits_shards = ?4 WHERE id = ?1;
         DELETE FROM run_parts WHERE run = ?1;
         INSERT INTO run_parts SELECT ?1, value ->> 0, value ->> 1 FROM json_each(?5)",
    )
    .bind(id)
    .bind(json(info))
    .bind(json(&statuses))
    .bind(!info.is_complete())
    .bind(json(&stored))
    .execute(db)
    .await?;
    Ok(())
}

/// The unfinished run that these shards belong to: one made the same way that lacks them all.
pub(super) async fn fellow_shards(db: &mut SqliteConnection, info: &RunInfo) -> Result<Option<RunId>> {
    let Some(shards) = &info.shards else { return Ok(None) };
    let commit = |info: &RunInfo| info.commit.as_ref().map(|commit| (commit.id.clone(), commit.dirty));
    let shards_held = |entry: &RunEntry| {
        let (other, held) = (&entry.info, entry.info.shards.as_ref()?);
        let same = (&other.label, &other.compiler, &other.pipeline) == (&info.label, &info.compiler, &info.pipeline)
            && (&other.suite_hash, other.model, other.probe) == (&info.suite_hash, info.model, info.probe)
            && (&other.targets, &other.filter, other.unverified) == (&info.targets, &info.filter, info.unverified)
            && commit(other) == commit(info)
            && other.has_flags_of(info);
        (same && held.of == shards.of && held.have.is_disjoint(&shards.have)).then_some(held.have.len())
    };
    let waiting = read::entries(db, "awaits_shards", "").await?;
    let fellows = waiting.iter().filter_map(|entry| Some((shards_held(entry)?, entry.id)));
    Ok(fellows.max_by_key(|&(held, _)| held).map(|(_, id)| id))
}
