//! Dropping runs, and what only they used.

use anyhow::Result;
use serde::Serialize;

use super::{Store, json};
use crate::record::RunId;

/// What goes, beside the runs themselves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize)]
pub struct Pruned {
    /// Code objects, launches and buffers that no other run uses.
    pub blobs: u64,
    /// Their size in the database.
    pub blob_bytes: u64,
}

/// Finds what stays once the runs in `?1` are gone, in temporary tables. A change in a part that goes moves on to the
/// lane's next part that stays, unless a later change overrides it.
/// The columns need their types: without, SQLite scans in place of using the keys.
const SURVEY: &str = "
    CREATE TEMP TABLE kept_parts (lane INTEGER, part INTEGER, PRIMARY KEY (lane, part)) WITHOUT ROWID;
    INSERT OR IGNORE INTO kept_parts
    SELECT lane, part FROM run_parts WHERE run NOT IN (SELECT value FROM json_each(?1));

    CREATE TEMP TABLE kept_changes AS
    SELECT series, heir AS part, result, max(part) AS origin FROM (
        SELECT changes.*, (
            SELECT min(part) FROM kept_parts WHERE lane = series.lane AND part >= changes.part) AS heir
        FROM changes JOIN series ON series.id = changes.series)
    WHERE heir IS NOT NULL GROUP BY series, heir;

    CREATE TEMP TABLE kept_blobs (digest BLOB PRIMARY KEY) WITHOUT ROWID;
    WITH kept (body) AS (SELECT body FROM results WHERE id IN (SELECT result FROM kept_changes)),
    reached (digest) AS (
        SELECT unhex(body ->> 'object') FROM kept
        UNION SELECT unhex(body ->> 'launch') FROM kept
        UNION SELECT unhex(value ->> 'contents') FROM kept, json_each(body, '$.outputs'))
    INSERT INTO kept_blobs SELECT digest FROM reached WHERE digest IS NOT NULL";

/// The cache is emptied where blobs go, since its entries may name them.
const DELETE: &str = "
    DELETE FROM runs WHERE id IN (SELECT value FROM json_each(?1));
    DELETE FROM parts WHERE id NOT IN (SELECT part FROM kept_parts);
    DELETE FROM totals WHERE part NOT IN (SELECT part FROM kept_parts);
    DELETE FROM changes;
    INSERT INTO changes SELECT series, part, result FROM kept_changes;
    DELETE FROM results WHERE id NOT IN (SELECT result FROM changes WHERE result IS NOT NULL);
    DELETE FROM series WHERE NOT EXISTS (SELECT 1 FROM changes WHERE series = series.id AND result IS NOT NULL);
    DELETE FROM changes WHERE series NOT IN (SELECT id FROM series);
    DELETE FROM lanes WHERE id NOT IN (SELECT lane FROM kept_parts);
    DELETE FROM cache WHERE EXISTS (SELECT 1 FROM blobs WHERE digest NOT IN kept_blobs);
    DELETE FROM blobs WHERE digest NOT IN kept_blobs";

impl Store {
    /// What [`Store::prune`] would drop with these runs.
    pub fn would_prune(&self, runs: &[RunId]) -> Result<Pruned> {
        self.read(async |db| survey(db, runs, false).await)
    }

    /// Drops these runs and everything that no other run uses, and gives the space back.
    pub fn prune(&self, runs: &[RunId]) -> Result<Pruned> {
        let pruned = self.write(async |db| survey(db, runs, true).await)?;
        // With no room for its copy, VACUUM fails and leaves the freed pages for later runs, which is as good.
        self.with_connection(async |db| Ok(sqlx::query("VACUUM").execute(db).await.ok()))?;
        Ok(pruned)
    }
}

async fn survey(db: &mut sqlx::SqliteConnection, runs: &[RunId], delete: bool) -> Result<Pruned> {
    sqlx::query(SURVEY).bind(json(runs)).execute(&mut *db).await?;
    let (blobs, blob_bytes) =
        sqlx::query_as("SELECT count(*), coalesce(sum(length(zstd)), 0) FROM blobs WHERE digest NOT IN kept_blobs")
            .fetch_one(&mut *db)
            .await?;
    if delete {
        sqlx::query(DELETE).bind(json(runs)).execute(&mut *db).await?;
    }
    sqlx::query("DROP TABLE kept_parts; DROP TABLE kept_changes; DROP TABLE kept_blobs").execute(db).await?;
    Ok(Pruned { blobs, blob_bytes })
}
