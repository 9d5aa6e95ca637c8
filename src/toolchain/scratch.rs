//! Temporary folders and running compilers, and their end when the user interrupts us.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{fs, mem, ptr, thread};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

/// What must not outlive us.
pub(super) struct Live {
    /// Process groups that we started.
    pub groups: Vec<libc::pid_t>,
    folders: Vec<PathBuf>,
}

/// Whoever handles a signal keeps this lock until we die. So nothing new starts, and no compiler that the handler
/// killed is recorded as having crashed.
pub(super) fn live() -> MutexGuard<'static, Live> {
    static LIVE: Mutex<Live> = Mutex::new(Live { groups: Vec::new(), folders: Vec::new() });
    static WATCH: Once = Once::new();
    WATCH.call_once(watch_signals);
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch_signals() {
    // A signal that was ignored when we started, as under nohup, stays ignored.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)))
    else {
        return;
    };
    thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let live = live();
        for &group in &live.groups {
            signal_group(group, libc::SIGKILL);
        }
        for folder in &live.folders {
            // Another thread may still be adding a file.
            (0..10).any(|_| fs::remove_dir_all(folder).is_ok());
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: `sigaction` is plain data, and with no new action the call only fills in the old one.
    unsafe {
        let mut old: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut old) == 0 && old.sa_sigaction == libc::SIG_IGN
    }
}

pub(super) fn signal_group(group: libc::pid_t, signal: libc::c_int) {
    // SAFETY: `kill` touches no memory of ours.
    unsafe { libc::kill(-group, signal) };
}

/// A temporary folder that is removed when dropped, and also on Ctrl-C.
#[derive(Debug)]
pub struct Scratch(TempDir);

impl Scratch {
    /// Makes the folder.
    pub fn new() -> Result<Scratch> {
        let mut live = live();
        let folder = TempDir::with_prefix("wavegauge-").context("cannot make a temporary folder; check TMPDIR")?;
        live.folders.push(folder.path().to_owned());
        Ok(Scratch(folder))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = live();
        let _ = fs::remove_dir_all(self.path());
        live.folders.retain(|folder| folder != self.path());
    }
}
