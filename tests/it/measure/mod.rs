//! Toolchains, suites and runs.

mod bench;
mod command_line;
mod explain;
mod failures;
mod inputs;
mod manifests;
mod runs;
mod sources;
mod toolchains;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, case, tool};

/// A kernel that needs no headers and no libraries.
const SCALE: &str = "kernel void scale(global float *out, global const float *in, float by) {
    uint i = __builtin_amdgcn_workitem_id_x();
    out[i] = in[i] * by;
}
";

/// The rows of a run of these arguments, which are split at spaces.
#[track_caller]
fn rows(sandbox: &Sandbox, args: &str) -> Vec<Value> {
    serde_json::from_value(sandbox.json(&words(&format!("run {args}")))["results"].take()).unwrap()
}

/// The only row of a run.
#[track_caller]
fn row(sandbox: &Sandbox, args: &str) -> Value {
    let mut rows = rows(sandbox, args);
    assert_eq!(rows.len(), 1, "{rows:#?}");
    rows.remove(0)
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// Some fields of each row, with spaces between.
fn fields(rows: &[Value], names: &[&str]) -> Vec<String> {
    let line = |row: &Value| names.iter().map(|name| row[name].as_str().unwrap()).collect::<Vec<_>>().join(" ");
    rows.iter().map(line).collect()
}

/// A sandbox that holds these files of `tests/cases`, without their folders.
fn with_cases(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in names {
        sandbox.write(name.rsplit('/').next().unwrap(), fs::read(case(name)).unwrap());
    }
    sandbox
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

#[track_caller]
fn assert_fails(row: &Value, status: &str, parts: &[&str]) {
    assert_eq!(row["status"], status, "{row:#}");
    assert_has(row["message"].as_str().unwrap(), parts);
    assert_eq!(row["metrics"], serde_json::json!({}), "a failure has no figures");
}

/// Makes `folder/bin/name`: a script that runs `before` when it is given a file, and then the real tool.
fn wrap(sandbox: &Sandbox, folder: &str, name: &str, major: u32, before: &str) {
    let real = tool(&format!("{name}-{major}")).unwrap();
    let script = format!("#!/bin/sh\ncase \"$*\" in *' -o '*) {before} ;; esac\nexec {} \"$@\"\n", real.display());
    // A file that this process had open for writing could not be run while another thread forks.
    let draft = sandbox.write(&format!("{folder}/bin/{name}.draft"), script);
    let path = draft.with_extension("");
    assert!(Command::new("cp").arg(&draft).arg(&path).status().unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs one of LLVM's tools in the sandbox, and gives all that it printed.
#[track_caller]
fn shell(sandbox: &Sandbox, line: &str) -> String {
    let output =
        Command::new("sh").args(["-c", &format!("({line}) 2>&1")]).current_dir(sandbox.path()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{line}\n{text}");
    text
}
