//! Google Benchmark's JSON.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::observed::{Mention, Observed, number};
use crate::record::Status;

/// The keys of a row that say how it was run. All its other numbers are times and counters.
const SETTINGS: [&str; 7] =
    ["family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations", "label"];

#[derive(Deserialize)]
struct Report {
    benchmarks: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    name: String,
    run_name: Option<String>,
    aggregate_name: Option<String>,
    time_unit: Option<String>,
    #[serde(default)]
    error_occurred: bool,
    #[serde(default)]
    skipped: bool,
    #[serde(alias = "skip_message")]
    error_message: Option<String>,
    #[serde(flatten)]
    values: BTreeMap<String, Value>,
}

impl Row {
    fn benchmark(&self) -> &str {
        self.run_name.as_deref().unwrap_or(&self.name)
    }
}

pub fn read(text: &str, observed: &mut Observed) -> Result<()> {
    let Report { benchmarks } = serde_json::from_str(text)?;
    let repetitions = benchmarks.iter().filter(|row| row.aggregate_name.is_none());
    let sampled: HashSet<String> = repetitions.map(|row| row.benchmark().to_owned()).collect();
    for mut row in benchmarks {
        let name = row.benchmark().to_owned();
        // An aggregate is no sample, but where only aggregates were reported the median is all that there is.
        if row.aggregate_name.as_ref().is_some_and(|aggregate| aggregate != "median" || sampled.contains(&name)) {
            continue;
        }
        let nanoseconds = match row.time_unit.as_deref().unwrap_or("ns") {
            "ns" => 1.0,
            "us" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            unit => bail!("`{name}` has the time unit `{unit}`, which is none of ns, us, ms and s"),
        };
        let status = match (row.error_occurred, row.skipped) {
            (true, _) => Status::WrongResult,
            (_, true) => Status::Skipped,
            _ => Status::Ok,
        };
        // A benchmark that did not finish reports times of zero.
        row.values.retain(|key, _| status == Status::Ok && !SETTINGS.contains(&key.as_str()));
        for key in ["real_time", "cpu_time"] {
            row.values.entry(key.to_owned()).and_modify(|time| *time = number(time).map(|t| t * nanoseconds).into());
        }
        let mention = Mention::new(name, row.values);
        let (suite, message) = (Some("benchmark"), row.error_message);
        observed.mentions.push(Mention { suite, status, message, noisy: true, ..mention });
    }
    Ok(())
}
