//! Which stored runs of a commit can stand in for measuring it again.

use std::collections::HashMap;

use anyhow::Result;

use crate::cli::measure::options::Options;
use crate::harness::{Request, Wanted};
use crate::history::Oid;
use crate::record::{RunEntry, RunInfo};
use crate::store::Store;

/// The runs of each of these commits that were made from a clean tree with these flags, oldest recording first.
pub fn runs_of(store: &Store, commits: &[Oid], options: &Options) -> Result<Vec<Vec<RunEntry>>> {
    let mut by_commit = HashMap::<Oid, Vec<RunEntry>>::new();
    for run in store.runs()? {
        let (info, inputs) = (&run.info, &options.inputs);
        let has_flags = info.llc_args == inputs.llc_args && info.clang_args == inputs.clang_args;
        let commit = info.commit.as_ref().filter(|commit| !commit.dirty && has_flags && info.is_complete());
        if let Some(id) = commit.and_then(|commit| commit.id.parse().ok()) {
            by_commit.entry(id).or_default().push(run);
        }
    }
    Ok(commits.iter().map(|id| by_commit.remove(id).unwrap_or_default()).collect())
}

/// Tells whether a run holds all that a request asks for.
pub struct Need<'a> {
    store: &'a Store,
    options: &'a Options,
    wanted: Wanted,
    targets: Vec<String>,
    filter: Vec<String>,
    /// The answers so far, since most runs of a history are alike.
    known: HashMap<(String, Vec<String>, Vec<String>), bool>,
}

impl<'a> Need<'a> {
    pub fn new(store: &'a Store, request: &Request, options: &'a Options) -> Result<Need<'a>> {
        let wanted = Wanted::of(request, &options.inputs.clang_args)?;
        let (targets, filter) = (request.target_names(), request.filter_texts());
        Ok(Need { store, options, wanted, targets, filter, known: HashMap::new() })
    }

    pub fn is_met_by(&mut self, run: &RunEntry) -> Result<bool> {
        let RunInfo { build_error, unverified, sampled, filter, suite_hash, targets, .. } = &run.info;
        if build_error.is_some()
            || *unverified != self.options.inputs.no_verify
            || (self.options.compile_time && sampled.is_empty())
            || !(filter.is_empty() || *filter == self.filter)
        {
            return Ok(false);
        }
        let key = (suite_hash.clone(), targets.clone(), filter.clone());
        if let Some(&known) = self.known.get(&key) {
            return Ok(known);
        }
        let is_met = (*targets == self.targets || self.has_targets(run)?)
            && (*suite_hash == self.wanted.suite_hash || self.wanted.is_in(&self.store.load(run.id)?));
        Ok(*self.known.entry(key).or_insert(is_met))
    }

    fn has_targets(&self, run: &RunEntry) -> Result<bool> {
        let lanes = self.store.lanes_of(run.id)?;
        let has = |suite: &str, target: &str| lanes.iter().any(|lane| lane.suite == suite && lane.target == target);
        let has_all = self.wanted.suites().all(|suite| self.targets.iter().all(|target| has(suite, target)));
        Ok(!self.targets.is_empty() && has_all)
    }
}
