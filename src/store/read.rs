//! Finding and loading runs.

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, SqliteConnection};

use super::{Store, json, parts};
use crate::record::{Run, RunEntry, RunId};

impl Store {
    /// Every run, oldest recording first.
    pub fn runs(&self) -> Result<Vec<RunEntry>> {
        self.read(async |db| entries(db, "true", "").await)
    }

    /// The runs with this label, oldest recording first.
    pub fn runs_labelled(&self, label: &str) -> Result<Vec<RunEntry>> {
        self.read(async |db| entries(db, "label = ?1", label).await)
    }

    /// The runs of the commits whose hashes begin with `prefix`, oldest recording first.
    pub fn runs_of_commit(&self, prefix: &str) -> Result<Vec<RunEntry>> {
        self.read(async |db| entries(db, "commit_id >= ?1 AND commit_id < ?1 || 'g'", prefix).await)
    }

    /// The hashes of the commits that have a run.
    pub fn measured_commits(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT json_group_array(commit_id) FROM runs WHERE commit_id IS NOT NULL");
        let ids: String = self.read(async |db| Ok(query.fetch_one(db).await?))?;
        Ok(serde_json::from_str(&ids)?)
    }

    /// The run with this number, if there is one.
    pub fn run(&self, id: RunId) -> Result<Option<RunEntry>> {
        self.read(async |db| find(db, id).await)
    }

    /// A run with its rows.
    pub fn load(&self, id: RunId) -> Result<Run> {
        self.load_many([id]).map(|[run]| run)
    }

    /// Several runs with their rows. A row that they have in common is read once.
    pub fn load_many<const N: usize>(&self, ids: [RunId; N]) -> Result<[Run; N]> {
        self.read(async |db| load(db, ids).await)
    }
}

/// The runs for which an SQL condition holds, with `?1` standing for `argument`; oldest recording first.
pub(super) async fn entries(
    db: &mut SqliteConnection,
    condition: &'static str,
    argument: &str,
) -> Result<Vec<RunEntry>> {
    let query = format!(
        "SELECT group_concat(concat('[', stamp, ',', id, ',', info, ',', statuses, ']'), '') FROM runs WHERE {condition}"
    );
    let text: Option<String> = sqlx::query_scalar(AssertSqlSafe(query)).bind(argument).fetch_one(db).await?;
    let mut entries = Vec::new();
    for fields in serde_json::Deserializer::from_str(&text.unwrap_or_default()).into_iter() {
        let (stamp, id, info, statuses): (i64, _, _, _) = fields.context(parts::DAMAGED)?;
        entries.push((stamp, RunEntry { id, info, statuses }));
    }
    entries.sort_by_cached_key(|(stamp, entry)| (*stamp, entry.id));
    Ok(entries.into_iter().map(|(_, entry)| entry).collect())
}

async fn find(db: &mut SqliteConnection, id: RunId) -> Result<Option<RunEntry>> {
    Ok(entries(db, "id = ?1", &id.to_string()).await?.pop())
}

pub(super) async fn entry(db: &mut SqliteConnection, id: RunId) -> Result<RunEntry> {
    find(db, id).await?.with_context(|| format!("there is no run {id}; `wavegauge runs` lists them"))
}

pub(super) async fn load<const N: usize>(db: &mut SqliteConnection, ids: [RunId; N]) -> Result<[Run; N]> {
    let held: Vec<(RunId, i64)> = sqlx::query_as(
        "SELECT run, part FROM run_parts JOIN lanes ON lanes.id = lane
         WHERE run IN (SELECT value FROM json_each(?)) ORDER BY suite, target",
    )
    .bind(json(&ids[..]))
    .fetch_all(&mut *db)
    .await?;
    let members = parts::members(db, &held.iter().map(|&(_, part)| part).collect::<Vec<_>>()).await?;
    let rows = parts::results(db, members.values().flatten().copied()).await?;
    let mut runs = ids.map(|_| Run::default());
    for (run, id) in runs.iter_mut().zip(ids) {
        run.entry = entry(db, id).await?;
        for (_, part) in held.iter().filter(|&&(holder, _)| holder == id) {
            let start = run.results.len();
            run.results.extend(members.get(part).context(parts::DAMAGED)?.iter().map(|id| rows[id].clone()));
            run.results[start..].sort_by(|a, b| a.kernel.cmp(&b.kernel));
        }
    }
    Ok(runs)
}
