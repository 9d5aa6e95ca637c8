//! Tells from a tool's log how it failed.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::process::{self, End, Finished, Limits};
use crate::record::Status;

const MAX_MESSAGE_CHARS: usize = 400;

/// What the compiler made, or how it failed. That is a result; an error around it means that we could not try.
pub type Attempt<T> = std::result::Result<T, Failure>;

/// Why there is no code.
#[derive(Debug, Clone)]
pub struct Failure {
    /// The kind of failure.
    pub status: Status,
    /// One line, the same on every machine.
    pub message: String,
    /// The function that was being compiled, if the log says.
    pub function: Option<String>,
    /// The command that failed, if one did.
    pub command: String,
    /// What it printed.
    pub log: String,
}

impl Failure {
    /// A failure that we saw ourselves, with no tool run.
    pub fn new(status: Status, message: String) -> Failure {
        Failure { status, message, function: None, command: String::new(), log: String::new() }
    }
}

/// Runs one step of a compile, which is to write `output`.
pub(super) fn step(tool: &str, command: &mut Command, output: &Path, limits: Limits) -> Result<Attempt<Finished>> {
    let finished = process::run(command.arg("-o").arg(output), limits)?;
    if finished.succeeded() && output.exists() {
        return Ok(Ok(finished));
    }
    let folder = output.parent().unwrap_or(output);
    if finished.log.contains("No space left on device") {
        bail!("{tool} has no room for its output in {}; free some, or set TMPDIR", folder.display());
    }
    let (status, message, function) = diagnose(tool, &finished, limits);
    Ok(Err(Failure {
        status,
        message: tidy(&message),
        function,
        command: super::shell_line(command),
        log: finished.log,
    }))
}

fn diagnose(tool: &str, finished: &Finished, limits: Limits) -> (Status, String, Option<String>) {
    let log = finished.log.as_str();
    let running = running_pass(log);
    let place = match running {
        Some((pass, Some(function))) => format!(" in pass '{pass}' on function {function}"),
        Some((pass, None)) => format!(" in pass '{pass}'"),
        None => String::new(),
    };
    let function = running.and_then(|(_, function)| function).map(str::to_owned);
    let status = match finished.end {
        End::OutOfTime => {
            let seconds = limits.time.as_secs_f64();
            return (Status::Timeout, format!("{tool} was stopped after {seconds} s{place}; see --timeout"), function);
        }
        End::OutOfMemory => {
            let limit = limits.memory >> 20;
            return (
                Status::CompilerCrash,
                format!("{tool} was stopped above {limit} MiB{place}; see --memory"),
                function,
            );
        }
        End::TooMuchOutput => {
            return (Status::CompilerCrash, format!("{tool} was stopped for printing without end{place}"), function);
        }
        End::Status(status) => status,
    };
    if let Some((before, after)) = log.split_once("*** Bad machine code: ") {
        let problem = after.lines().next().unwrap_or_default().trim_end_matches(" ***");
        let function = after_prefix(after, "- function:").map(str::to_owned).or(function);
        let pass = before.lines().rev().find_map(|line| line.strip_prefix("# After "));
        let pass = pass.map_or(String::new(), |pass| format!(" after '{}'", pass.trim()));
        let message = format!("{problem}{pass} in function {}", function.as_deref().unwrap_or("?"));
        return (Status::VerifierError, message, function);
    }
    // A wrapper script reports its child's signal as a status above 128.
    let signal = status.signal().or(status.code().filter(|&code| code > 128).map(|code| code - 128));
    if signal.is_some() || log.contains("Stack dump:") || log.contains("PLEASE submit a bug report") {
        let cause = fatal_error(log).map_or_else(|| signal_name(signal), str::to_owned);
        return (Status::CompilerCrash, format!("{tool} crashed{place}: {cause}"), function);
    }
    let Some(line) = log.lines().find(|line| line.contains("error:") || line.starts_with("LLVM ERROR:")) else {
        let said = log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it wrote no output");
        return (Status::CompileError, format!("{tool} ended with {status}: {said}"), None);
    };
    static FUNCTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"in function '?([^ ':]+)|exceeds limit .* in '([^']+)'"));
    let function = FUNCTION.captures(line).and_then(|found| found.get(1).or(found.get(2)));
    (Status::CompileError, format!("{tool}: {line}"), function.map(|name| name.as_str().to_owned()))
}

/// The innermost pass of LLVM's stack dump, and its function. The two pass managers quote differently.
fn running_pass(log: &str) -> Option<(&str, Option<&str>)> {
    static PASS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"Running pass ['"](.+?)['"] on (?:function ['"]@?"?([^'"]+)|module)"#));
    let found = PASS.captures_iter(log).last()?;
    Some((found.get(1)?.as_str(), found.get(2).map(|name| name.as_str())))
}

fn fatal_error(log: &str) -> Option<&str> {
    let lines: Vec<_> = log.lines().collect();
    lines.iter().enumerate().find_map(|(index, line)| {
        let after = |mark| line.split_once(mark).map(|(_, rest)| rest);
        let unreachable = line.starts_with("UNREACHABLE executed").then(|| lines[index.saturating_sub(1)]);
        let assertion = line.find("Assertion").map(|at| &line[at..]);
        after("LLVM ERROR: ").or(after("error in backend: ")).or(assertion).or(unreachable)
    })
}

fn signal_name(signal: Option<i32>) -> String {
    match signal {
        Some(libc::SIGSEGV) => "segmentation fault".into(),
        Some(libc::SIGABRT) => "abort".into(),
        Some(libc::SIGKILL) => "killed, perhaps for want of memory".into(),
        Some(signal) => signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), str::to_owned),
        None => "fatal signal".into(),
    }
}

fn after_prefix<'l>(log: &'l str, prefix: &str) -> Option<&'l str> {
    log.lines().find_map(|line| line.strip_prefix(prefix)).map(str::trim)
}

/// Drops what differs from one run to the next: addresses, temporary folders and the program's own path.
fn tidy(message: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r" ?0x[0-9a-f]{7,}(:[0-9])?,?:?|/[^ ']*/wavegauge-[0-9A-Za-z]{6}/[^/ ]*/|[^ ]*(llc|opt|clang)[^ /:]*: error: (: error: )?([^ ]*(llc|opt)[^ /:]*: )?",
        )
    });
    NOISE.replace_all(message, "").chars().filter(|c| !c.is_control()).take(MAX_MESSAGE_CHARS).collect()
}

/// Compiles a pattern that is part of the program.
pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
