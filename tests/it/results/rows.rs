//! Rows and runs made up for tests.

use std::path::PathBuf;

use tempfile::TempDir;
use wavegauge::metric::Metric;
use wavegauge::record::{KernelResult, NewRun, RunId, RunInfo, Status};
use wavegauge::store::Store;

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
    pub folder: TempDir,
    pub store: Store,
}

impl Db {
    pub fn new() -> Db {
        let folder = TempDir::new().unwrap();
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
