//! Taking in the runs of another database.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;
use sqlx::SqliteConnection;

use super::write::{self, Provenance};
use super::{Store, blobs, json, read};
use crate::record::{Digest, Run, RunEntry, RunId};

/// What a merge did with the other database's runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize)]
pub struct Merged {
    /// Runs that were new.
    pub added: usize,
    /// Runs that brought more shards of a known run, or its figures by a newer model.
    pub updated: usize,
    /// Runs that were there already.
    pub known: usize,
}

impl Store {
    /// Copies the runs that this database lacks, each whole or not at all. Repeats and order make no difference.
    pub fn merge(&self, other: &Store) -> Result<Merged> {
        let mut merged = Merged::default();
        for entry in other.runs()? {
            let provenance = other.read(async |db| provenance(db, entry.id).await)?;
            if self.read(async |db| plan(db, &entry, &provenance).await)? == Plan::Known {
                merged.known += 1;
                continue;
            }
            ensure!(
                entry.info.model <= crate::MODEL_VERSION,
                "{}: a newer wavegauge measured {}, and this one could drop its figures; upgrade wavegauge",
                other.path.display(),
                entry.name()
            );
            let run = other.load(entry.id)?;
            let content = self.content_to_copy(other, &run)?;
            let plan = self.write(async |db| {
                let plan = plan(db, &run.entry, &provenance).await?;
                let rows = run.results.iter().map(|row| &**row).collect();
                match plan {
                    Plan::Known => return Ok(plan),
                    Plan::Replace(id) => write::fill(db, id, &run.entry.info, rows).await?,
                    Plan::Add(into) => drop(write::add(db, into, &run.entry.info, rows, &provenance).await?),
                }
                for (digest, bytes) in content {
                    blobs::insert(db, digest, bytes).await?;
                }

                Ok(plan)
            })?;
            match plan {
                Plan::Known => merged.known += 1,
                Plan::Add(None) => merged.added += 1,
                Plan::Add(Some(_)) | Plan::Replace(_) => merged.updated += 1,
            }
        }
        Ok(merged)
    }

    /// Merges this database into the one at `path`. Where that is missing it is copied whole, which is far quicker.
    pub fn merge_into(&self, path: &Path) -> Result<Merged> {
        match self.copy_to(path) {
            Some(added) => Ok(Merged { added, ..Merged::default() }),
            None => Store::create(path)?.merge(self),
        }
    }

    /// Gives the number of runs. Whatever stops it, such as another writer coming first, a merge meets and explains.
    fn copy_to(&self, path: &Path) -> Option<usize> {
        let path = std::path::absolute(path).ok().filter(|path| !path.exists())?;
        let mut builder = tempfile::Builder::new();
        let copy =
            builder.permissions(Permissions::from_mode(0o644)).tempfile_in(path.parent()?).ok()?.into_temp_path();
        let vacuum = sqlx::query("VACUUM INTO ?").bind(copy.to_str()?);
        self.with_connection(async |db| Ok(vacuum.execute(db).await?)).ok()?;
        let runs = Store::open(&copy).ok()?.runs().ok()?.len();
        copy.persist_noclobber(path).ok().map(|()| runs)
    }

    /// The compressed blobs of a run of `other` that this database lacks.
    fn content_to_copy(&self, other: &Store, run: &Run) -> Result<Vec<(Digest, Vec<u8>)>> {
        let named: Vec<_> = run.results.iter().flat_map(|row| row.blobs()).collect();
        let missing = self.read(async |db| blobs::missing(db, &named).await)?;
        other.read(async |db| {
            let mut blobs = Vec::new();
            for digest in missing {
                blobs.extend(blobs::compressed(db, digest).await?.map(|bytes| (digest, bytes)));
            }
            Ok(blobs)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Plan {
    Known,
    Replace(RunId),
    /// As a new run, or as more shards of one.
    Add(Option<RunId>),
}

async fn plan(db: &mut SqliteConnection, incoming: &RunEntry, provenance: &Provenance) -> Result<Plan> {
    let (shared, holder): (i64, Option<RunId>) =
        sqlx::query_as("SELECT count(*), min(run) FROM recordings WHERE uid IN (SELECT value FROM json_each(?))")
            .bind(json(&provenance.uids))
            .fetch_one(&mut *db)
            .await?;
    let Some(id) = holder else { return Ok(Plan::Add(write::fellow_shards(db, &incoming.info).await?)) };
    let held = read::entry(db, id).await?.info;
    Ok(if shared as usize == provenance.uids.len() {
        let is_whole = incoming.info.shards == held.shards;
        if is_whole && incoming.info.model > held.model { Plan::Replace(id) } else { Plan::Known }
    } else {
        // Shards by different models must not meet in one run.
        Plan::Add((incoming.info.model == held.model).then_some(id))
    })
}

async fn provenance(db: &mut SqliteConnection, id: RunId) -> Result<Provenance> {
    let (stamp, uids): (i64, String) = sqlx::query_as(
        "SELECT stamp, (SELECT json_group_array(uid) FROM recordings WHERE run = ?1) FROM runs WHERE id = ?1",
    )
    .bind(id)
    .fetch_one(db)
    .await?;
    Ok(Provenance { stamp, uids: serde_json::from_str(&uids)? })
}
