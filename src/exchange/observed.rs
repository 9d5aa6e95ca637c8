//! What foreign files say of their tests, and how that becomes a run.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::metric::Metric;
use crate::record::{KernelResult, NewRun, RunInfo, Sampled, Status};

/// The names that the user gives to what a foreign file leaves unnamed.
#[derive(Debug, Clone, Default)]
pub struct Naming {
    /// The suite of every test, whose whole name is then the kernel's.
    pub suite: Option<String>,
    /// The target of every test whose name does not end in one.
    pub target: Option<String>,
}

/// One mention of a test in a file.
pub(super) struct Mention {
    pub name: String,
    /// The suite, where the name does not begin with it.
    pub suite: Option<&'static str>,
    /// What the file says that it ran on.
    pub target: Option<String>,
    pub status: Status,
    pub message: Option<String>,
    /// Each a number or a list of numbers. Hashes and other text are passed over.
    pub values: BTreeMap<String, Value>,
    /// Whether its values are all measured with noise, even those that bear the name of an exact metric.
    pub noisy: bool,
}

impl Mention {
    pub fn new(name: String, values: BTreeMap<String, Value>) -> Mention {
        Mention { name, suite: None, target: None, status: Status::Ok, message: None, values, noisy: false }
    }

    /// Its suite, target and kernel.
    fn key(&self, naming: &Naming) -> (String, String, String) {
        let is_gpu =
            |text: &str| text.starts_with("gfx") && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        let stated = self.target.as_deref().map(str::trim).filter(|target| !target.is_empty());
        let (name, target) = match self.name.rsplit_once('@') {
            Some((name, target)) if is_gpu(target) => (name, target),
            _ => (self.name.as_str(), naming.target.as_deref().or(stated).unwrap_or("host")),
        };
        let (suite, kernel) = match naming.suite.as_deref().or(self.suite) {
            Some(suite) => (suite, name),
            None => (name.split_once(" :: ").or_else(|| name.split_once('/')))
                .filter(|(suite, kernel)| !suite.is_empty() && !kernel.is_empty())
                .unwrap_or(("imported", name)),
        };
        (suite.to_owned(), target.to_owned(), kernel.to_owned())
    }
}

/// All that some files say.
#[derive(Default)]
pub(super) struct Observed {
    pub mentions: Vec<Mention>,
    pub label: Option<String>,
    pub time: Option<i64>,
    /// The version of our model, in a file that we wrote. Other figures owe nothing to it, and have 0.
    pub model: u32,
}

impl Observed {
    pub fn into_run(self, naming: &Naming, now: i64) -> Result<NewRun> {
        ensure!(!self.mentions.is_empty(), "there are no tests to import");
        let mut tests = BTreeMap::<_, Vec<Mention>>::new();
        for mention in self.mentions {
            ensure!(!mention.name.trim().is_empty(), "a test has an empty name");
            tests.entry(mention.key(naming)).or_default().push(mention);
        }
        let row = |((suite, target, kernel), mentions)| pool(KernelResult::new(suite, kernel, target), mentions);
        let results: Vec<_> = tests.into_iter().map(row).collect();
        let mut info = RunInfo {
            label: self.label,
            time: self.time.unwrap_or(now),
            pipeline: "imported".to_owned(),
            model: self.model,
            ..RunInfo::default()
        };
        for name in results.iter().flat_map(|row| row.samples.keys()) {
            if !info.sampled.contains_key(name) {
                info.sampled.insert(name.clone(), describe(name));
            }
        }
        Ok(NewRun { info, results, ..NewRun::default() })
    }
}

/// A finite number, bare or in quotes.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

/// Fills a row from every mention of its test. A failure in any of them is the row's.
fn pool(mut row: KernelResult, mentions: Vec<Mention>) -> KernelResult {
    let rank = |status| match status {
        Status::Skipped => 0,
        Status::Ok => 1,
        Status::Unsupported => 2,
        _ => 3,
    };
    if let Some(worst) = mentions.iter().max_by_key(|mention| rank(mention.status)) {
        (row.status, row.message) = (worst.status, worst.message.clone());
    }
    let noisy = mentions.iter().any(|mention| mention.noisy);
    for (name, value) in mentions.into_iter().flat_map(|mention| mention.values) {
        let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let is_figure = Metric::named(&name).is_some() || name.ends_with("_time");
        if values.iter().any(|value| value.is_null() || (is_figure && number(value).is_none())) {
            row.notes.push(format!("a value of {name} was not a finite number, and was left out"));
        }
        // A hash may happen to have only digits.
        if name != "hash" {
            row.samples.entry(name).or_default().extend(values.iter().filter_map(number));
        }
    }
    row.notes.sort_unstable();
    row.notes.dedup();
    row.samples.retain(|name, samples| {
        let Some(&first) = samples.first() else { return false };
        let is_exact = !noisy && first as u64 as f64 == first && samples.iter().all(|&sample| sample == first);
        let exact = Metric::named(name).filter(|_| is_exact);
        row.metrics.extend(exact.map(|metric| (metric, first as u64)));
        exact.is_none()
    });
    row
}

/// The units and directions that the three tools fix for their own metrics.
fn describe(name: &str) -> Sampled {
    let unit = match name {
        "real_time" | "cpu_time" => "ns",
        "compile_time" | "link_time" => "s",
        "compile_ms" => "ms",
        "bytes_per_second" => "bytes/s",
        "items_per_second" => "items/s",
        _ if name.ends_with("_bytes") || name.ends_with("_size") || name.split('.').next() == Some("size") => "bytes",
        _ => "",
    };
    Sampled { unit: unit.to_owned(), higher_is_better: name == "score" || name.ends_with("_per_second") }
}
