//! Runs one tool under limits on time, memory and output.

use std::fs::{self, File};
use std::io::{self, PipeReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, Result};

use super::scratch::{live, signal_group};

/// The most that a tool may print, or write to one file.
pub const MAX_OUTPUT_BYTES: u64 = 4 << 30;
/// How much of each end of a long log is kept.
const KEPT_BYTES: usize = 2 << 20;
const TICK: Duration = Duration::from_millis(50);
/// How long a tool that is out of time has to say which pass it was in.
const GRACE: Duration = Duration::from_secs(2);

/// What one process may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Time by the clock.
    pub time: Duration,
    /// Resident bytes, with those of its children. Enforced on Linux.
    pub memory: u64,
}

impl Limits {
    /// For asking a tool about itself.
    pub const PROBE: Limits = Limits { time: Duration::from_secs(60), memory: 4 << 30 };
}

impl Default for Limits {
    fn default() -> Self {
        Limits { time: Duration::from_secs(300), memory: 8 << 30 }
    }
}

/// Why a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// By itself, or by a signal that we did not send.
    Status(ExitStatus),
    /// It passed the time limit.
    OutOfTime,
    /// It passed the memory limit.
    OutOfMemory,
    /// It printed more than [`MAX_OUTPUT_BYTES`].
    TooMuchOutput,
}

/// A process that has ended.
#[derive(Debug)]
pub struct Finished {
    /// Why it ended.
    pub end: End,
    /// What it printed; of a very long log, the two ends.
    pub log: String,
    /// Its processor time, user and system.
    pub cpu: Duration,
    /// Its peak resident memory, where that can be told from our own.
    pub peak_bytes: Option<u64>,
}

impl Finished {
    /// Whether it exited with status 0.
    pub fn succeeded(&self) -> bool {
        matches!(self.end, End::Status(status) if status.success())
    }
}

/// Runs a command, and collects both its output streams as the log.
pub fn run(command: &mut Command, limits: Limits) -> Result<Finished> {
    run_with(command, limits, None, &mut |_| {})
}

/// Like [`run`], but standard output can go to a file, and `watch` sees all of the log as it comes.
pub fn run_with(
    command: &mut Command,
    limits: Limits,
    stdout: Option<File>,
    watch: &mut dyn FnMut(&[u8]),
) -> Result<Finished> {
    let program = Path::new(command.get_program()).to_owned();
    let (pipe, group) = start(command, stdout).with_context(|| format!("cannot run {}", program.display()))?;
    #[cfg(target_os = "linux")]
    restrain(group, limits);
    let finished = supervise(pipe, group, limits, watch);
    if finished.is_err() {
        signal_group(group, libc::SIGKILL);
    }
    live().groups.retain(|&other| other != group);
    finished.with_context(|| format!("cannot wait for {}", program.display()))
}

fn start(command: &mut Command, stdout: Option<File>) -> io::Result<(PipeReader, libc::pid_t)> {
    let (reader, writer) = io::pipe()?;
    command.stdout(match stdout {
        Some(file) => Stdio::from(file),
        None => writer.try_clone()?.into(),
    });
    // A group of its own lets us end a wrapper script together with the compiler that it started.
    command.stdin(Stdio::null()).stderr(writer).process_group(0);
    // Symbolising a backtrace takes seconds.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let mut live = live();
    let group = command.spawn()?.id() as libc::pid_t;
    live.groups.push(group);
    // The command holds our copies of the pipe's writing end, which would keep it open.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    Ok((reader, group))
}

/// Limits that hold even if we are killed outright. Setting them before `exec` would force a slow `fork`.
#[cfg(target_os = "linux")]
fn restrain(process: libc::pid_t, limits: Limits) {
    let seconds = limits.time.as_secs().saturating_mul(2).saturating_add(60);
    for (resource, most) in
        [(libc::RLIMIT_CORE, 0), (libc::RLIMIT_FSIZE, MAX_OUTPUT_BYTES), (libc::RLIMIT_CPU, seconds)]
    {
        let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
        // SAFETY: `limit` outlives the call, and the old limit is not asked for.
        unsafe { libc::prlimit(process, resource, &limit, std::ptr::null_mut()) };
    }
}

fn supervise(
    pipe: PipeReader,
    group: libc::pid_t,
    limits: Limits,
    watch: &mut dyn FnMut(&[u8]),
) -> io::Result<Finished> {
    let started = Instant::now();
    let (mut pipe, mut log, mut buffer) = (Some(pipe), Log::default(), vec![0; 1 << 16]);
    let (mut stopped, mut next_check, mut pause) = (None, TICK, Duration::from_micros(50));
    let (status, usage) = loop {
        match &mut pipe {
            Some(open) if is_readable(open) => match open.read(&mut buffer)? {
                0 => pipe = None,
                count => {
                    watch(&buffer[..count]);
                    log.push(&buffer[..count]);
                }
            },
            _ => {
                if let Some(ended) = reap(group)? {
                    // Its last words may have come since the pipe was polled.
                    if let Some(open) = pipe.as_mut().filter(|open| is_readable(open)) {
                        let count = open.read(&mut buffer)?;
                        watch(&buffer[..count]);
                        log.push(&buffer[..count]);
                    }
                    break ended;
                }
                thread::sleep(pause);
                pause = TICK.min(pause * 3 / 2);
            }
        }
        let elapsed = started.elapsed();
        if elapsed < next_check {
            continue;
        }
        next_check = elapsed + TICK;
        if stopped.is_none() {
            stopped = (elapsed > limits.time).then_some(End::OutOfTime);
            stopped = stopped.or((log.total > MAX_OUTPUT_BYTES).then_some(End::TooMuchOutput));
            stopped = stopped.or_else(|| (resident_bytes(group) > limits.memory).then_some(End::OutOfMemory));
            if stopped.is_some() {
                // On SIGABRT, LLVM prints the pass and the function that it is in.
                signal_group(group, libc::SIGABRT);
                next_check = elapsed + GRACE;
            }
        } else {
            signal_group(group, libc::SIGKILL);
        }
    };
    if stopped.is_some() {
        signal_group(group, libc::SIGKILL);
    }
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok(Finished {
        end: stopped.unwrap_or(End::Status(status)),
        log: log.into_text(),
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        peak_bytes: peak_bytes(&usage),
    })
}

/// Waits for a tick at most.
fn is_readable(pipe: &PipeReader) -> bool {
    let mut wanted = libc::pollfd { fd: pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: `wanted` is one valid entry.
    unsafe { libc::poll(&mut wanted, 1, TICK.as_millis() as libc::c_int) > 0 }
}

fn reap(process: libc::pid_t) -> io::Result<Option<(ExitStatus, libc::rusage)>> {
    let mut status = 0;
    // SAFETY: `rusage` is plain data, and both pointers are to locals.
    let (reaped, usage) = unsafe {
        let mut usage = mem::zeroed();
        (libc::wait4(process, &mut status, libc::WNOHANG, &mut usage), usage)
    };
    match reaped {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        _ => Ok(Some((ExitStatus::from_raw(status), usage))),
    }
}

/// A child's peak starts from its parent's, so it is the child's own only if it is higher.
fn peak_bytes(child: &libc::rusage) -> Option<u64> {
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let peak = child.ru_maxrss as u64 * unit;
    (peak > status_bytes("self", "VmHWM:")).then_some(peak)
}

fn resident_bytes(process: libc::pid_t) -> u64 {
    let children = fs::read_to_string(format!("/proc/{process}/task/{process}/children")).unwrap_or_default();
    let theirs: u64 = children.split_whitespace().filter_map(|child| child.parse().ok()).map(resident_bytes).sum();
    status_bytes(&process.to_string(), "VmRSS:") + theirs
}

fn status_bytes(process: &str, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.trim_end_matches("kB").trim().parse().ok());
    kibibytes.unwrap_or(0u64) * 1024
}

#[derive(Default)]
struct Log {
    bytes: Vec<u8>,
    total: u64,
}

impl Log {
    fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > 3 * KEPT_BYTES {
            self.bytes.splice(KEPT_BYTES..self.bytes.len() - KEPT_BYTES, *b"\n[...]\n");
        }
    }

    fn into_text(self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}
