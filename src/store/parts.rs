//! Parts: the rows of one suite on one target in one run.

use std::sync::Arc;

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use sqlx::SqliteConnection;

use super::{json, trend};
use crate::record::{Digest, KernelResult};

/// Rows that cross from SQLite at once: enough to hide the crossing, and few enough to stay in the cache.
const BATCH: usize = 1024;

/// Half a BLAKE3 hash: it names a row or a part, in less of the file than a whole one.
type Name = [u8; 16];

fn name_of(bytes: &[u8]) -> Name {
    std::array::from_fn({
        let digest = Digest::of(bytes);
        move |index| digest.0[index]
    })
}

fn hex(name: &Name) -> String {
    format!("{:032x}", u128::from_be_bytes(*name))
}

/// A row as it is stored.
pub(super) struct Encoded<'a> {
    row: &'a KernelResult,
    name: Name,
    body: String,
}

impl<'a> Encoded<'a> {
    pub fn of(row: &'a KernelResult) -> Encoded<'a> {
        let body = json(row);
        Encoded { row, name: name_of(body.as_bytes()), body }
    }
}

/// Stores the rows of one lane, sorted by kernel, unless they are there already. Returns the lane and the part.
pub(super) async fn store(db: &mut SqliteConnection, rows: &[Encoded<'_>]) -> Result<(i64, i64)> {
    let name = name_of(&rows.iter().flat_map(|row| row.name).collect::<Vec<u8>>());
    let known = sqlx::query_as("SELECT lane, id FROM parts WHERE digest = ?").bind(&name[..]);
    if let Some(known) = known.fetch_optional(&mut *db).await? {
        return Ok(known);
    }
    let (lane, previous): (i64, Option<i64>) = sqlx::query_as(
        "INSERT OR IGNORE INTO lanes (suite, target) VALUES (?1, ?2);
         SELECT id, (SELECT max(id) FROM parts WHERE lane = lanes.id) FROM lanes WHERE suite = ?1 AND target = ?2",
    )
    .bind(&*rows[0].row.suite)
    .bind(&*rows[0].row.target)
    .fetch_one(&mut *db)
    .await?;

    let old = match previous {
        Some(previous) => members(db, &[previous]).await?.remove(&previous).unwrap_or_default(),
        None => Vec::new(),
    };
    let mut gone = names(db, &old).await?;
    let (mut ids, mut changed) = (Vec::with_capacity(rows.len()), Vec::new());
    for row in rows {
        match gone.remove(&row.name) {
            Some(id) => ids.push(id),
            None => changed.push(row),
        }
    }
    let mut changes = Vec::with_capacity(changed.len());
    for batch in changed.chunks(BATCH) {
        let added = insert_results(db, batch).await?;
        changes.extend(batch.iter().map(|row| &*row.row.kernel).zip(added));
    }
    ids.extend(changes.iter().map(|&(_, id)| id));

    let part: i64 = sqlx::query_scalar("INSERT INTO parts (lane, digest, members) VALUES (?, ?, ?) RETURNING id")
        .bind(lane)
        .bind(&name[..])
        .bind(pack(ids)?)
        .fetch_one(&mut *db)
        .await?;
    // A kernel whose old row is gone and that got no new one has been removed: the last statement says so.
    sqlx::query(
        "INSERT OR IGNORE INTO series (lane, kernel) SELECT ?1, value ->> 0 FROM json_each(?3);
         INSERT INTO changes SELECT series.id, ?2, value ->> 1
         FROM json_each(?3) CROSS JOIN series ON lane = ?1 AND kernel = value ->> 0;
         INSERT OR IGNORE INTO changes SELECT series.id, ?2, NULL
         FROM json_each(?4) CROSS JOIN results ON results.id = value
         CROSS JOIN series ON lane = ?1 AND kernel = body ->> 'kernel'",
    )
    .bind(lane)
    .bind(part)
    .bind(json(&changes))
    .bind(json(&gone.into_values().collect::<Vec<_>>()))
    .execute(&mut *db)
    .await?;
    trend::store_totals(db, lane, part, rows.iter().map(|row| row.row)).await?;
    Ok((lane, part))
}

/// Stores the rows that are new, and returns the id of each row.
async fn insert_results(db: &mut SqliteConnection, rows: &[&Encoded<'_>]) -> Result<Vec<i64>> {
    let bodies: Vec<_> = rows.iter().map(|row| format!("\"{}\":{}", hex(&row.name), row.body)).collect();
    let ids: String = sqlx::query_scalar(
        "INSERT OR IGNORE INTO results (digest, body) SELECT unhex(key), value FROM json_each(?1);
         SELECT json_group_array((SELECT id FROM results WHERE digest = unhex(key))) FROM json_each(?1)",
    )
    .bind(format!("{{{}}}", bodies.join(",")))
    .fetch_one(db)
    .await?;
    Ok(serde_json::from_str(&ids)?)
}

/// The id of each of these results, by its name.
async fn names(db: &mut SqliteConnection, ids: &[i64]) -> Result<FxHashMap<Name, i64>> {
    let names: Option<Vec<u8>> = sqlx::query_scalar(
        "SELECT CAST(group_concat(digest, '') AS BLOB) FROM json_each(?) CROSS JOIN results ON results.id = value",
    )
    .bind(json(ids))
    .fetch_one(db)
    .await?;
    let names = names.unwrap_or_default();
    anyhow::ensure!(names.len() == size_of::<Name>() * ids.len(), DAMAGED);
    Ok(names.as_chunks().0.iter().copied().zip(ids.iter().copied()).collect())
}

pub(super) const DAMAGED: &str = "stored results are missing or damaged; restore the database from a copy";

fn pack(mut ids: Vec<i64>) -> Result<Vec<u8>> {
    ids.sort_unstable();
    let mut last = 0;
    Ok(rmp_serde::to_vec(&ids.iter().map(|&id| id - std::mem::replace(&mut last, id)).collect::<Vec<_>>())?)
}

/// The ids of each part's results, in rising order.
pub(super) async fn members(db: &mut SqliteConnection, parts: &[i64]) -> Result<FxHashMap<i64, Vec<i64>>> {
    let packed: Vec<(i64, Vec<u8>)> =
        sqlx::query_as("SELECT id, members FROM parts WHERE id IN (SELECT value FROM json_each(?))")
            .bind(json(parts))
            .fetch_all(db)
            .await?;
    let unpack = |(part, packed): (i64, Vec<u8>)| {
        let mut ids: Vec<i64> = rmp_serde::from_slice(&packed).context(DAMAGED)?;
        for index in 1..ids.len() {
            ids[index] += ids[index - 1];
        }
        Ok((part, ids))
    };
    packed.into_iter().map(unpack).collect()
}

/// Loads results by id, each once.
pub(super) async fn results(
    db: &mut SqliteConnection,
    ids: impl IntoIterator<Item = i64>,
) -> Result<FxHashMap<i64, Arc<KernelResult>>> {
    let mut ids: Vec<i64> = ids.into_iter().collect();
    ids.sort_unstable();
    ids.dedup();
    let mut rows = FxHashMap::with_capacity_and_hasher(ids.len(), Default::default());
    let mut shared = FxHashSet::<Arc<str>>::default();
    for batch in ids.chunks(BATCH) {
        let bodies: Option<String> = sqlx::query_scalar(
            "SELECT group_concat(body, '') FROM json_each(?) CROSS JOIN results ON results.id = value",
        )
        .bind(json(batch))
        .fetch_one(&mut *db)
        .await?;
        let bodies = bodies.unwrap_or_default();
        let mut bodies = serde_json::Deserializer::from_str(&bodies).into_iter::<KernelResult>();
        for &id in batch {
            let mut row = bodies.next().context(DAMAGED)?.context(DAMAGED)?;
            for name in [&mut row.suite, &mut row.target] {
                match shared.get(name) {
                    Some(first) => *name = first.clone(),
                    None => drop(shared.insert(name.clone())),
                }
            }
            rows.insert(id, Arc::new(row));
        }
    }
    Ok(rows)
}
