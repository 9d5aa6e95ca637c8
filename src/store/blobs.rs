//! What is kept by content: blobs, and the harness's cache.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use sqlx::SqliteConnection;

use super::{Store, json, parts};
use crate::record::{Digest, NewRun};

impl Store {
    /// The content with this hash, if it is stored. An imported run names content that is not.
    pub fn blob(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        self.read(async |db| {
            let Some(compressed) = compressed(db, digest).await? else { return Ok(None) };
            let bytes = zstd::decode_all(&compressed[..]).context(parts::DAMAGED)?;
            ensure!(Digest::of(&bytes) == digest, parts::DAMAGED);
            Ok(Some(bytes))
        })
    }

    /// What earlier runs stored under these keys; see [`NewRun::cache`].
    pub fn cached(&self, keys: &[Digest]) -> Result<HashMap<Digest, Vec<u8>>> {
        let query = sqlx::query_as(
            "SELECT asked.key, cache.value FROM json_each(?) AS asked CROSS JOIN cache ON cache.key = unhex(asked.value)",
        );
        let found: Vec<(u32, Vec<u8>)> = self.read(async |db| Ok(query.bind(json(keys)).fetch_all(db).await?))?;
        Ok(found.into_iter().map(|(position, value)| (keys[position as usize], value)).collect())
    }
}

/// Stores a run's new blobs and its cache entries.
pub(super) async fn store(db: &mut SqliteConnection, run: &NewRun) -> Result<()> {
    let new = missing(db, &run.blobs.keys().copied().collect::<Vec<_>>()).await?;
    let compress = |digest| zstd::bulk::compress(&run.blobs[digest], zstd::DEFAULT_COMPRESSION_LEVEL);
    // Rayon's threads are not worth starting for a run with no blobs.
    if !new.is_empty() {
        for (&digest, bytes) in new.iter().zip(new.par_iter().map(compress).collect::<Result<Vec<_>, _>>()?) {
            insert(db, digest, bytes).await?;
        }
    }
    for (key, value) in &run.cache {
        sqlx::query("INSERT OR IGNORE INTO cache VALUES (?, ?)").bind(&key.0[..]).bind(value).execute(&mut *db).await?;
    }
    Ok(())
}

/// Those of these blobs that are not stored.
pub(super) async fn missing(db: &mut SqliteConnection, digests: &[Digest]) -> Result<Vec<Digest>> {
    let missing: String = sqlx::query_scalar(
        "SELECT json_group_array(DISTINCT value) FROM json_each(?)
         WHERE NOT EXISTS (SELECT 1 FROM blobs WHERE digest = unhex(value))",
    )
    .bind(json(digests))
    .fetch_one(db)
    .await?;
    Ok(serde_json::from_str(&missing)?)
}

pub(super) async fn compressed(db: &mut SqliteConnection, digest: Digest) -> Result<Option<Vec<u8>>> {
    Ok(sqlx::query_scalar("SELECT zstd FROM blobs WHERE digest = ?").bind(&digest.0[..]).fetch_optional(db).await?)
}

pub(super) async fn insert(db: &mut SqliteConnection, digest: Digest, compressed: Vec<u8>) -> Result<()> {
    sqlx::query("INSERT OR IGNORE INTO blobs VALUES (?, ?)").bind(&digest.0[..]).bind(compressed).execute(db).await?;
    Ok(())
}
