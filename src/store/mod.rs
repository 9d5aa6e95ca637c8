//! The SQLite database of runs. `docs/database.md` explains the schema.
//!
//! A row costs microseconds to cross sqlx's worker thread, so bulk data crosses as one value: JSON going in, and
//! `group_concat` coming out. Every method blocks; call it from async code through `spawn_blocking`.

mod blobs;
mod merge;
mod parts;
mod prune;
mod read;
mod series;
mod trend;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlx::migrate::Migrator;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, SqliteConnection};
use tokio::runtime::{Builder, Runtime};

pub use merge::Merged;
pub use prune::Pruned;
pub use series::{History, Lane, Point};
pub use trend::TrendPoint;

static MIGRATOR: Migrator = sqlx::migrate!();
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().build().expect("a runtime with no drivers needs no resources"));

const APPLICATION_ID: i64 = 0x5756_4741;
/// How long to wait for other writers. Giving up would lose a finished run.
const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// An open database.
pub struct Store {
    path: PathBuf,
    connection: Mutex<SqliteConnection>,
}

impl Store {
    /// Opens a database that exists. It never creates one.
    pub fn open(path: &Path) -> Result<Store> {
        ensure!(
            path.exists(),
            "there is no database at {}; record a run with `wavegauge run`, or name another with --db",
            path.display()
        );
        Store::connect(path, false)
    }

    /// As [`Store::open`], but SQLite refuses every change. It may still undo the half of a write that a kill left.
    pub fn open_read_only(path: &Path) -> Result<Store> {
        let store = Store::open(path)?;
        store.with_connection(async |db| Ok(sqlx::query("PRAGMA query_only = ON").execute(db).await?))?;
        Ok(store)
    }

    /// Opens a database, creating it and its folder where they are missing.
    pub fn create(path: &Path) -> Result<Store> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        Store::connect(path, true)
    }

    /// The database's file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A number that changes whenever another connection changes the database.
    pub fn version(&self) -> Result<i64> {
        self.with_connection(async |db| Ok(sqlx::query_scalar("PRAGMA data_version").fetch_one(db).await?))
    }

    fn connect(path: &Path, create: bool) -> Result<Store> {
        // SQLite gives names such as `:memory:` and `file:x` other meanings; an absolute path has none.
        let file = std::path::absolute(path).context("--db needs the name of a file")?;
        ensure!(!file.is_dir(), "{} is a folder; --db needs the name of a file", path.display());
        // The default rollback journal keeps the database in one file, which CI caches and NFS can carry.
        let options = SqliteConnectOptions::new().filename(file).create_if_missing(create).busy_timeout(PATIENCE);
        let options = options.pragma("cache_size", "-16384").disable_statement_logging();
        let connection = RUNTIME.block_on(options.connect()).map_err(|error| explain(path, error.into()))?;
        let store = Store { path: path.to_owned(), connection: Mutex::new(connection) };
        let version = store.read(schema_version)?;
        ensure!(create || version > 0, "{} holds no runs yet; record one with `wavegauge run`", path.display());
        if version < newest_version() {
            // Under the write lock, so that only one of several new writers migrates.
            store.write(async |db| {
                schema_version(db).await?;
                Ok(MIGRATOR.run_direct(None, db, false).await?)
            })?;
        }
        Ok(store)
    }

    /// Runs `job` on one state of the database.
    fn read<T>(&self, job: impl AsyncFnOnce(&mut SqliteConnection) -> Result<T>) -> Result<T> {
        self.transact("BEGIN", job)
    }

    /// Runs `job` as the only writer. It takes effect whole or not at all.
    fn write<T>(&self, job: impl AsyncFnOnce(&mut SqliteConnection) -> Result<T>) -> Result<T> {
        self.transact("BEGIN IMMEDIATE", job)
    }

    fn transact<T>(&self, begin: &'static str, job: impl AsyncFnOnce(&mut SqliteConnection) -> Result<T>) -> Result<T> {
        self.with_connection(async |db| {
            let mut transaction = db.begin_with(begin).await?;
            match job(&mut transaction).await {
                Ok(value) => {
                    transaction.commit().await?;
                    Ok(value)
                }
                Err(error) => {
                    // SQLite has rolled back by itself after some errors; the first error is the one to tell.
                    transaction.rollback().await.ok();
                    Err(error)
                }
            }
        })
    }

    fn with_connection<T>(&self, job: impl AsyncFnOnce(&mut SqliteConnection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        RUNTIME.block_on(job(&mut connection)).map_err(|error| explain(&self.path, error))
    }
}

fn newest_version() -> i64 {
    MIGRATOR.iter().map(|migration| migration.version).max().unwrap_or(0)
}

/// The version of the schema, 0 for an empty database. One that is not ours to touch is an error.
async fn schema_version(db: &mut SqliteConnection) -> Result<i64> {
    let (application, version, tables): (i64, i64, i64) = sqlx::query_as(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
    )
    .fetch_one(db)
    .await?;
    if application != APPLICATION_ID && (application, version, tables) != (0, 0, 0) {
        bail!("it is another program's database, and was left untouched; name another file with --db");
    }
    ensure!(
        version <= newest_version(),
        "a newer wavegauge wrote it (schema {version}; this one knows {}), and it was left untouched; upgrade wavegauge",
        newest_version()
    );
    Ok(version)
}

/// Names the file in an error, and the way out where SQLite's code tells it.
fn explain(path: &Path, error: anyhow::Error) -> anyhow::Error {
    let Some(cause) = error.chain().find_map(|cause| cause.downcast_ref::<sqlx::Error>()?.as_database_error()) else {
        return error.context(path.display().to_string());
    };
    let way_out = match cause.code().and_then(|code| code.parse::<i32>().ok()).map(|code| code & 0xff) {
        Some(5) => "another process has held it for too long; try again when that one ends",
        Some(8 | 14) => "check that you may write to the file and its folder, or name another with --db",
        Some(10 | 13) => "nothing was changed; check the disk's free space and your quota, then try again",
        Some(11) => "restore it from a copy, or try `.recover` in sqlite3",
        Some(26) => "it was left untouched; name another file with --db",
        _ => "nothing was changed",
    };
    anyhow!("{}: {}; {way_out}", path.display(), cause.message())
}

/// A value as JSON, for `json_each` to take apart.
fn json(value: &(impl serde::Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("the store's values have text keys")
}
