//! Rows and runs made up for tests.

use std::path::PathBuf;

use serde_json::Value;
use wavegauge::metric::Metric;
use wavegauge::record::{KernelResult, NewRun, RunId, RunInfo, Status};
use wavegauge::store::Store;

use crate::support::Sandbox;

/// An `ok` row of suite `s` on gfx1100.
pub fn row(kernel: &str, figures: &[(Metric, u64)]) -> KernelResult {
    KernelResult { metrics: figures.iter().copied().collect(), ..KernelResult::new("s", kernel, "gfx1100") }
}

pub fn failing(row: KernelResult, status: Status) -> KernelResult {
    KernelResult { status, message: Some(format!("it is {status}")), ..row }
}

pub fn run(label: &str, results: Vec<KernelResult>) -> NewRun {
    let info = RunInfo { label: Some(label.to_owned()), model: wavegauge::MODEL_VERSION, ..RunInfo::default() };
    NewRun { info, results, ..NewRun::default() }
}

/// A database in a folder of its own.
pub struct Db {
    pub folder: Sandbox,
    pub store: Store,
}

impl Db {
    pub fn new() -> Db {
        let folder = Sandbox::new();
        Db { store: Store::create(&folder.path().join("wavegauge.db")).unwrap(), folder }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn record(&self, label: &str, results: Vec<KernelResult>) -> RunId {
        self.store.record(&run(label, results)).unwrap()
    }

    pub fn rows(&self, id: RunId) -> Vec<KernelResult> {
        self.store.load(id).unwrap().results.iter().map(|row| KernelResult::clone(row)).collect()
    }
}

/// What `gate` says, checking that its status agrees with its verdict.
#[track_caller]
pub fn gate(sandbox: &Sandbox, args: &[&str]) -> Value {
    let outcome = sandbox.run(&[&["gate", "--format", "json"], args].concat());
    let answer: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{}", outcome.stderr));
    assert_eq!(outcome.code, Some(i32::from(answer["passed"] == false)));
    answer
}

/// A text field of each item of an array.
#[track_caller]
pub fn each<'a>(items: &'a Value, pointer: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item.pointer(pointer).and_then(Value::as_str).unwrap()).collect()
}

/// The item of an array that is about this metric; null where there is none.
pub fn about<'a>(items: &'a Value, metric: &str) -> &'a Value {
    items.as_array().unwrap().iter().find(|item| item["metric"] == metric).unwrap_or(&Value::Null)
}
