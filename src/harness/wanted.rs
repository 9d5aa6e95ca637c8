//! What a request asks for, known without a compiler, so that a stored run of the same commit can stand in for it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::{Request, jobs};
use crate::record::{Digest, Run};
use crate::toolchain::Scratch;

/// The contents of a request's files and launches.
pub struct Wanted {
    /// What [`crate::record::RunInfo::suite_hash`] would be.
    pub suite_hash: String,
    files: Vec<File>,
}

struct File {
    suite: Arc<str>,
    name: Arc<str>,
    source: Digest,
    launches: Vec<(Arc<str>, Option<Digest>)>,
}

impl Request {
    /// The targets, as a run records them.
    pub fn target_names(&self) -> Vec<String> {
        BTreeSet::from_iter(self.targets.iter().map(|target| target.name.to_owned())).into_iter().collect()
    }

    /// The globs of the filter, as a run records them.
    pub fn filter_texts(&self) -> Vec<String> {
        BTreeSet::from_iter(self.filter.0.iter().map(|glob| glob.text().to_owned())).into_iter().collect()
    }
}

impl Wanted {
    /// Reads the request's files.
    pub fn of(request: &Request, clang_args: &[String]) -> Result<Wanted> {
        let files = jobs::files(request, clang_args, &Scratch::new()?)?;
        let launch = |named: &jobs::Named<'_>| (named.kernel.label.clone(), named.launch.as_ref().map(|it| it.0));
        let file = |job: &jobs::Job<'_>| File {
            suite: job.suite.name.clone(),
            name: job.source.file.clone(),
            source: job.fingerprint.digest,
            launches: job.named.iter().map(launch).collect(),
        };
        Ok(Wanted { suite_hash: files.suite_hash.to_string(), files: files.jobs.iter().map(file).collect() })
    }

    /// The suites that have something to measure, some of them more than once.
    pub fn suites(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| &*file.suite)
    }

    /// Whether a run has every file and launch as they are today, though it may have others too.
    pub fn is_in(&self, run: &Run) -> bool {
        let files: HashSet<_> = run.results.iter().map(|row| (&row.suite, row.file.as_ref(), row.source)).collect();
        let launches: HashSet<_> = run.results.iter().map(|row| (&row.suite, &row.kernel, row.launch)).collect();
        self.files.iter().all(|file| {
            files.contains(&(&file.suite, Some(&file.name), Some(file.source)))
                && file.launches.iter().all(|(kernel, launch)| launches.contains(&(&file.suite, kernel, *launch)))
        })
    }
}
