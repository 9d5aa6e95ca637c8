//! Where commits are built: a checkout of our own, which borrows the user's objects and changes nothing of theirs.
//! It stays between commands, so that builds are incremental.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use git2::build::CheckoutBuilder;
use git2::{Oid, Repository};

use super::Repo;

/// Marks the folder as ours, and is locked by whoever works there.
const LOCK: &str = "wavegauge.lock";
/// Names the commit that is being checked out.
const PENDING: &str = "pending";
/// Ends the build when we end, however we do: its input then closes. Until then it holds the lock. Ninja and make
/// need the first signal to end their own children.
const WATCHDOG: &str = "trap '' TERM; read -r _; kill -TERM 0; sleep 1; kill -KILL 0";
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
/// How much of the end of a failed build's log is kept with its run.
const LOG_BYTES: u64 = 4000;

/// A folder in which one process at a time builds commits.
pub struct Workshop {
    folder: PathBuf,
    git: Repository,
    lock: File,
}

impl Workshop {
    /// Opens the folder, making it where it is missing. One that holds anything else is refused.
    pub fn open(folder: &Path, source: &Repo) -> Result<Workshop> {
        Workshop::prepare(folder, source).with_context(|| format!("cannot build in {}", folder.display()))
    }

    fn prepare(folder: &Path, source: &Repo) -> Result<Workshop> {
        fs::create_dir_all(folder)?;
        let folder = folder.canonicalize()?;
        ensure!(
            folder.join(LOCK).exists() || fs::read_dir(&folder)?.next().is_none(),
            "it holds files that are not wavegauge's; name a new or empty folder with --work-dir"
        );
        let lock = lock(&folder.join(LOCK))?;
        fs::write(folder.join(".gitignore"), "*\n")?;

        let inner = folder.join("tree/.git");
        // With the lock in hand, git's own locks can only be left from a kill.
        for stale in ["index.lock", "HEAD.lock", "config.lock"] {
            remove(&inner.join(stale))?;
        }
        fs::create_dir_all(inner.join("objects/info"))?;
        let shared = source.git.commondir().canonicalize()?;
        fs::write(
            inner.join("objects/info/alternates"),
            [shared.join("objects").as_os_str().as_bytes(), b"\n"].concat(),
        )?;
        match source.git.is_shallow() {
            true => fs::copy(shared.join("shallow"), inner.join("shallow")).map(drop)?,
            false => remove(&inner.join("shallow"))?,
        }
        let workshop = Workshop { git: Repository::init(folder.join("tree"))?, folder, lock };
        // Files of a checkout that was cut short would be left behind as untracked by a checkout of another commit.
        let pending = fs::read_to_string(workshop.folder.join(PENDING)).ok().and_then(|id| id.parse().ok());
        if let Some(id) = pending.filter(|&id| workshop.git.find_commit(id).is_ok()) {
            workshop.check_out(id)?;
        }
        Ok(workshop)
    }

    /// The checkout, in which the build command runs.
    pub fn tree(&self) -> PathBuf {
        self.folder.join("tree")
    }

    /// Checks out a commit and runs a shell command there. Gives the end of its log if it fails.
    pub fn build(&self, id: Oid, command: &str) -> Result<Option<String>> {
        self.check_out(id).with_context(|| {
            format!(
                "cannot check out {:.10} in {}; a partial clone may lack its files",
                id.to_string(),
                self.tree().display()
            )
        })?;
        let path = self.folder.join("build.log");
        let status =
            self.run(id, command, &path).with_context(|| format!("cannot run the build into {}", path.display()))?;
        if status.success() {
            return Ok(None);
        }
        // That says nothing about the commit, so it must not be recorded.
        let Some(code) = status.code() else { bail!("the build was killed ({status}); see {}", path.display()) };
        let (mut log, mut end) = (File::open(&path)?, Vec::new());
        log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(LOG_BYTES)))?;
        log.take(LOG_BYTES).read_to_end(&mut end)?;
        Ok(Some(format!("{}\nexit status {code}", String::from_utf8_lossy(&end).trim_end()).trim_start().to_owned()))
    }

    /// Only the files that differ are written, so the others keep their times.
    fn check_out(&self, id: Oid) -> Result<()> {
        fs::write(self.folder.join(PENDING), id.to_string())?;
        if self.git.head().and_then(|head| head.peel_to_commit()).is_err() {
            // There is no HEAD yet, or the user's repository has dropped that commit.
            self.git.set_head_detached(id)?;
        }
        self.git.checkout_tree(&self.git.find_object(id, None)?, Some(CheckoutBuilder::new().force()))?;
        self.git.set_head_detached(id)?;
        remove(&self.folder.join(PENDING))
    }

    fn run(&self, id: Oid, command: &str, log: &Path) -> Result<ExitStatus> {
        let log = File::create(log)?;
        let mut watchdog = Command::new("sh");
        watchdog.args(["-c", WATCHDOG]).stdin(Stdio::piped()).stdout(self.lock.try_clone()?).stderr(Stdio::null());
        let mut watchdog = watchdog.process_group(0).spawn()?;
        let mut build = Command::new("sh");
        build.args(["-c", command]).current_dir(self.tree()).env("WAVEGAUGE_COMMIT", id.to_string());
        // Under a git hook or `git rebase --exec`, these would lead the build's git commands to the user's checkout.
        build.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        build.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).process_group(watchdog.id() as i32);
        let status = build.status();
        watchdog.kill()?;
        watchdog.wait()?;
        Ok(status?)
    }
}

fn lock(path: &Path) -> Result<File> {
    let (file, start) = (File::options().append(true).create(true).open(path)?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            // The watchdog of a command that was just killed needs a moment.
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(50));
            }
            Err(TryLockError::WouldBlock) => bail!("another wavegauge is building there; name another with --work-dir"),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
