//! LNT's reports, and the schema that ours need.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::observed::{Mention, Observed};
use super::sheet::Sheet;
use crate::metric::{Better, Metric};
use crate::record::Status;

const ORDER: &str = "llvm_project_revision";
const STATUSES: [&str; 2] = ["compile_status", "execution_status"];
const FAIL: f64 = 1.0;
const EXPECTED_FAIL: f64 = 2.0;

/// A metric's name as a column of LNT's database, which drops keys that end in `_id` and has some of its own.
fn field(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_taken = plain.ends_with("_id") || ["id", "name", "profile", "run", "test"].contains(&plain.as_str());
    if is_taken { plain + "_value" } else { plain }
}

pub fn write(sheet: &Sheet<'_>, order: &str, out: &mut dyn Write) -> Result<()> {
    let tests = sheet.rows.iter().filter(|row| row.status != Status::Skipped).map(|row| {
        let mut test = Map::from_iter([("name".to_owned(), sheet.name(row).into())]);
        let failed = match row.status {
            Status::Ok | Status::Unsupported => [false, false],
            Status::CompileError | Status::CompilerCrash | Status::VerifierError | Status::Timeout => [true, false],
            _ => [false, true],
        };
        test.extend(STATUSES.iter().zip(failed).map(|(&key, failed)| (key.to_owned(), json!([u8::from(failed)]))));
        for (name, figure) in sheet.figures(row) {
            test.insert(field(name), row.samples.get(name).map_or(json!([figure.0]), |samples| json!(samples)));
        }
        test
    });
    let info = sheet.info;
    let time = Timestamp::from_second(info.time)?.strftime("%Y-%m-%dT%H:%M:%S").to_string();
    let mut run =
        json!({ORDER: order, "start_time": time, "end_time": time, "wavegauge_model": info.model.to_string()});
    let commit = info.commit.as_ref().map(|commit| &commit.id);
    for (key, value) in [("git_sha", commit), ("label", info.label.as_ref()), ("compiler", info.compiler.as_ref())] {
        if let Some(value) = value {
            run[key] = json!(value);
        }
    }
    let mut report = json!({"format_version": "2", "machine": {"name": sheet.targets.join("+")}, "run": run});
    report["tests"] = tests.collect();
    super::write_json(&report, out)
}

/// Every metric that a run can have, so that one schema serves them all, with any others that this run has.
pub fn write_schema(sheet: &Sheet<'_>, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "format_version: '2'\nname: wavegauge\nrun_fields:\n- name: {ORDER}\n  order: true")?;
    writeln!(out, "- name: git_sha\nmetrics:")?;
    for name in STATUSES {
        writeln!(out, "- name: {name}\n  type: Status")?;
    }
    let ours = Metric::ALL.iter().map(|metric| metric.name()).chain(["compile_ms", "compile_peak_bytes"]);
    let mut written = BTreeSet::new();
    for name in ours.chain(sheet.columns.iter().copied()).filter(|name| written.insert(field(name))) {
        // A JSON string is a YAML one.
        writeln!(out, "- name: {}\n  type: Real\n  unit: {}", json!(field(name)), json!(sheet.unit(name)))?;
        writeln!(out, "  bigger_is_better: {}", sheet.better(name) == Better::Higher)?;
    }
    Ok(())
}

#[derive(Deserialize)]
struct Machine {
    #[serde(alias = "Name")]
    name: String,
}

pub fn read(text: &str, observed: &mut Observed) -> Result<()> {
    #[derive(Deserialize)]
    struct Report {
        machine: Machine,
        #[serde(default)]
        run: Value,
        tests: Vec<BTreeMap<String, Value>>,
    }
    let Report { machine, run, tests } = serde_json::from_str(text)?;
    describe_run(observed, if run["label"].is_null() { &run[ORDER] } else { &run["label"] }, &run["start_time"]);
    observed.model = run["wavegauge_model"].as_str().and_then(|model| model.parse().ok()).unwrap_or(observed.model);
    for (position, mut values) in tests.into_iter().enumerate() {
        let name = values.remove("name").and_then(|name| name.as_str().map(str::to_owned));
        let name = name.with_context(|| format!("test number {} has no name", position + 1))?;
        observed.mentions.push(mention(name, values, &machine));
    }
    Ok(())
}

/// Version 1 has one entry a test and metric, named `TAG.TEST.METRIC`.
pub fn read_first_version(text: &str, observed: &mut Observed) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Report {
        machine: Machine,
        run: Value,
        tests: Vec<Entry>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Entry {
        name: String,
        data: Value,
    }
    let Report { machine, run, tests } = serde_json::from_str(text)?;
    describe_run(observed, &run["Info"]["run_order"], &run["Start Time"]);
    for Entry { name, data } in tests {
        let (measured, is_status) = name.strip_suffix(".status").map_or((&*name, false), |measured| (measured, true));
        let parts = measured.split_once('.').and_then(|(_, rest)| rest.rsplit_once('.'));
        let (test, metric) = parts.with_context(|| format!("the name `{name}` is not TAG.TEST.METRIC"))?;
        let metric = match (metric, is_status) {
            (_, true) => format!("{metric}_status"),
            ("exec", _) => "execution_time".to_owned(),
            ("compile" | "sys" | "user" | "wall", _) => format!("{metric}_time"),
            ("mem" | "size", _) => format!("{metric}_bytes"),
            _ => metric.to_owned(),
        };
        observed.mentions.push(mention(test.to_owned(), [(metric, data)].into(), &machine));
    }
    Ok(())
}

fn describe_run(observed: &mut Observed, label: &Value, start: &Value) {
    observed.label = label.as_str().map(str::to_owned).or_else(|| label.as_number().map(ToString::to_string));
    // LNT's times are UTC, and seldom say so.
    let utc = |text: &str| TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
    observed.time = start.as_str().and_then(|text| text.parse().ok().or_else(|| utc(text))).map(Timestamp::as_second);
}

fn mention(name: String, mut values: BTreeMap<String, Value>, machine: &Machine) -> Mention {
    let (mut status, mut message) = (Status::Ok, None);
    values.retain(|key, value| {
        let Some(stage) = key.strip_suffix("_status") else {
            // LNT's own downloads write null for each metric that a test lacks.
            return !(value.is_null() || key == "id" || key == "profile" || key.ends_with("_id"));
        };
        let has = |code| value.as_array().map_or(*value == code, |codes| codes.iter().any(|each| *each == code));
        if stage == "hash" || status == Status::CompileError {
            return false;
        } else if has(FAIL) {
            status = if stage == "compile" { Status::CompileError } else { Status::WrongResult };
            message = Some(format!("LNT's {key} is FAIL"));
        } else if has(EXPECTED_FAIL) && status == Status::Ok {
            (status, message) = (Status::Skipped, Some(format!("LNT's {key} is XFAIL")));
        }
        false
    });
    Mention { status, message, target: Some(machine.name.clone()), ..Mention::new(name, values) }
}
