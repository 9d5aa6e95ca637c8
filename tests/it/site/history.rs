//! Made-up histories, and a check of a site's links.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::Regex;
use wavegauge::metric::Metric::{Cycles, Instructions};
use wavegauge::record::{Commit, KernelResult, NewRun, RunId, RunInfo};
use wavegauge::store::Store;

use crate::support::Sandbox;

pub fn row(kernel: &str, cycles: u64) -> KernelResult {
    let metrics = [(Cycles, cycles), (Instructions, 100)].into_iter().collect();
    KernelResult { metrics, ..KernelResult::new("s", kernel, "gfx1100") }
}

/// A run of the commit with this number, whose hash is the number over and over and whose parent is the one before.
pub fn commit(number: u8, subject: &str, results: Vec<KernelResult>) -> NewRun {
    let commit = Commit {
        id: format!("{number:02x}").repeat(20),
        subject: subject.to_owned(),
        landmarks: vec![(u64::from(number - 1) * 0x0101_0101_0101, 1)],
        ..Commit::default()
    };
    let info = RunInfo { commit: Some(commit), model: wavegauge::MODEL_VERSION, ..RunInfo::default() };
    NewRun { info, results, ..NewRun::default() }
}

pub fn record(sandbox: &Sandbox, runs: &[NewRun]) -> Vec<RunId> {
    let store = Store::create(&sandbox.path().join("wavegauge.db")).unwrap();
    runs.iter().map(|run| store.record(run).unwrap()).collect()
}

/// Every file below a folder, by its path there.
pub fn files(folder: &Path) -> BTreeMap<String, String> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    let read =
        |path: &Path| (path.strip_prefix(folder).unwrap().display().to_string(), fs::read_to_string(path).unwrap());
    entries.map(|entry| read(entry.path())).collect()
}

/// Writes a report, checks that each link in it leads to a file of it, and returns its files.
pub fn report(sandbox: &Sandbox, flags: &[&str]) -> BTreeMap<String, String> {
    sandbox.ok(&[&["report"], flags].concat());
    let files = files(&sandbox.path().join("wavegauge-report"));
    let links = Regex::new(r##" (?:href|src|action)="([^"?#]*)[^"#]*#?([^"]*)""##).unwrap();
    for (path, text) in files.iter().filter(|(path, _)| path.ends_with(".html")) {
        for (whole, [link, anchor]) in links.captures_iter(text).map(|found| found.extract()) {
            let target = match link {
                "" => Some(&**path),
                _ if link.starts_with("data:") || link.starts_with("https://example.org/") => continue,
                _ if path.contains('/') => link.strip_prefix("../"),
                _ => Some(link),
            };
            let target = target.and_then(|target| files.get(target));
            let is_alive = target.is_some_and(|text| anchor.is_empty() || text.contains(&format!("id=\"{anchor}\"")));
            assert!(is_alive, "{path} has the dead link{whole}");
        }
    }
    files
}

/// The first file whose path begins so.
pub fn page<'f>(files: &'f BTreeMap<String, String>, start: &str) -> &'f str {
    files
        .iter()
        .find(|(path, _)| path.starts_with(start))
        .unwrap_or_else(|| panic!("no {start} in {:?}", files.keys()))
        .1
}

/// A page without its tags.
pub fn words(page: &str) -> String {
    Regex::new("<[^>]*>").unwrap().replace_all(page, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}
