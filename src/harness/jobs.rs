//! Divides a request into compiles: one for each file, set of flags and target, however many kernels it has.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::fingerprint::{Fingerprint, Reader};
use super::{DEFAULT_TARGETS, Harness, Request, SURVEY_TARGET};
use crate::isa::Target;
use crate::record::Digest;
use crate::suite::{Kernel, Language, Root, Source, Suite, WholeFile, targets_named, unpack_builtin};
use crate::toolchain::{Assembly, Input, Scratch, Toolchain};

/// A row that a manifest names.
#[derive(Clone)]
pub struct Named<'r> {
    pub kernel: &'r Kernel,
    /// Its launch as a blob, with the blob's hash.
    pub launch: Option<(Digest, Arc<[u8]>)>,
}

/// One file, and the rows that are wanted of it.
#[derive(Clone)]
pub struct Job<'r> {
    pub suite: &'r Suite,
    pub source: &'r Source,
    /// The suite's folder on disk.
    pub folder: PathBuf,
    pub fingerprint: Fingerprint,
    /// `None` for a code object or fat binary, which brings its own.
    pub target: Option<&'static Target>,
    pub named: Vec<Named<'r>>,
    /// The listings of the file under which all its entry points are wanted.
    pub whole: Vec<&'r WholeFile>,
}

impl Job<'_> {
    pub fn path(&self) -> PathBuf {
        self.folder.join(&*self.source.file)
    }

    /// The file as a message should show it.
    pub fn shown(&self) -> String {
        self.suite.root.show(&*self.source.file).display().to_string()
    }

    pub fn input<'a>(&'a self, target: &'a Target, include: &'a Path, work: &'a Path) -> Input<'a> {
        let self_contained = matches!(self.suite.root, Root::Builtin(_));
        Input { source: self.source, folder: &self.folder, include, target: target.name, work, self_contained }
    }

    /// The job with only the rows that are meant for `target`, if any are.
    pub fn on(&self, target: &'static Target) -> Option<Self> {
        let is_meant = |only: &[&Target]| only.is_empty() || only.contains(&target);
        let mut job = Job { target: Some(target), ..self.clone() };
        job.named.retain(|named| is_meant(&named.kernel.targets));
        job.whole.retain(|file| is_meant(&file.targets));
        (!job.named.is_empty() || !job.whole.is_empty()).then_some(job)
    }
}

/// The files of a request, before targets are chosen.
pub struct Files<'r> {
    pub jobs: Vec<Job<'r>>,
    /// The hash of all the suites, whatever the filter and the shard.
    pub suite_hash: Digest,
}

/// Where the headers of `suites/include` are unpacked.
pub fn include_folder(scratch: &Scratch) -> PathBuf {
    scratch.path().join("include")
}

pub fn files<'r>(request: &'r Request, clang_args: &[String], scratch: &Scratch) -> Result<Files<'r>> {
    let unpack = |name: &str| {
        unpack_builtin(name, scratch.path()).with_context(|| format!("cannot write in {}", scratch.path().display()))
    };
    unpack("include")?;
    let (include, mut reader) = (include_folder(scratch), Reader::default());
    let (mut jobs, mut hashed) = (Vec::new(), Vec::new());
    for suite in &request.suites {
        let folder = match &suite.root {
            Root::Disk(folder) => std::path::absolute(Path::new(".").join(folder))?,
            Root::Builtin(name) => unpack(&name.to_string_lossy()).map(|()| scratch.path().join(name))?,
        };
        let mut places = HashMap::new();
        let mut job_of = |source: &'r Source, jobs: &mut Vec<Job<'r>>| -> Result<usize> {
            let at = *places.entry(source).or_insert(jobs.len());
            if at == jobs.len() {
                let fingerprint = reader.fingerprint(source, &folder, clang_args, &include)?;
                jobs.push(Job {
                    suite,
                    source,
                    folder: folder.clone(),
                    fingerprint,
                    target: None,
                    named: Vec::new(),
                    whole: Vec::new(),
                });
            }
            Ok(at)
        };
        let names = |targets: &[&'static Target]| targets.iter().map(|target| target.name).collect::<Vec<_>>();
        for kernel in &suite.kernels {
            let at = job_of(&kernel.source, &mut jobs)?;
            let launch = kernel.plan.as_ref().map(|plan| plan.encode()).map(|blob| (Digest::of(&blob), blob.into()));
            let row = (&suite.name, &kernel.label, &kernel.entry, names(&kernel.targets), jobs[at].fingerprint.digest);
            hashed.push(serde_json::to_string(&(row, launch.as_ref().map(|(digest, _)| digest)))?);
            if request.filter.accepts(&suite.name, "", &kernel.label) {
                jobs[at].named.push(Named { kernel, launch });
            }
        }
        for file in &suite.files {
            let at = job_of(&file.source, &mut jobs)?;
            hashed.push(serde_json::to_string(&(
                &suite.name,
                &file.prefix,
                names(&file.targets),
                jobs[at].fingerprint.digest,
            ))?);
            if request.filter.may_accept(&suite.name, &file.prefix) {
                jobs[at].whole.push(file);
            }
        }
    }
    jobs.retain(|job| !job.named.is_empty() || !job.whole.is_empty());
    ensure!(!jobs.is_empty(), "no kernel matches --kernel; `wavegauge list` shows their names");
    hashed.sort();
    Ok(Files { jobs, suite_hash: Digest::of(hashed.concat().as_bytes()) })
}

/// Gives each file its targets, and keeps this shard's part.
pub fn spread<'r>(
    harness: &Harness<'_>,
    request: &Request,
    files: Vec<Job<'r>>,
    toolchain: Option<&Toolchain>,
) -> Result<Vec<Job<'r>>> {
    let on_targets = |job: Job<'r>| {
        if job.source.language == Language::Binary {
            return Ok(vec![job]);
        }
        let targets = targets_of(&job, request, toolchain)?;
        let is_chosen = !request.targets.is_empty() || matches!(job.suite.root, Root::Builtin(_));
        // Unless targets were chosen, a kernel that is meant for none of the usual ones gets the first of its own.
        let is_left_out =
            |only: &[&Target]| !is_chosen && !only.is_empty() && !only.iter().any(|it| targets.contains(it));
        let mut left_out = job.clone();
        left_out.named.retain(|named| is_left_out(&named.kernel.targets));
        left_out.whole.retain(|file| is_left_out(&file.targets));
        let firsts = left_out
            .named
            .iter()
            .map(|named| named.kernel.targets[0])
            .chain(left_out.whole.iter().map(|file| file.targets[0]));
        let extra = unique(firsts).into_iter().filter_map(|target| left_out.on(target));
        Ok(targets.iter().filter_map(|target| job.on(target)).chain(extra).collect())
    };
    let mut jobs = harness.stage("Reading", files, |_| 0, on_targets)?.concat();
    ensure!(!jobs.is_empty(), "none of these kernels is meant for the chosen targets; see `targets` in their manifest");
    if let Some(shard) = request.shard {
        // Dealing them out by size gives every shard its share of the large ones.
        jobs.sort_by_key(|job| {
            (job.fingerprint.bytes, job.suite.name.clone(), job.source.file.clone(), job.target.map(|it| it.name))
        });
        jobs =
            jobs.into_iter().enumerate().filter(|&(position, _)| shard.holds(position)).map(|(_, job)| job).collect();
    }
    Ok(jobs)
}

fn targets_of(job: &Job<'_>, request: &Request, toolchain: Option<&Toolchain>) -> Result<Vec<&'static Target>> {
    let named = if request.targets.is_empty() { &job.suite.targets } else { &request.targets };
    let own = match (job.source.language, toolchain) {
        (Language::Assembly, _) => {
            let own = Assembly::read(&job.path())?.target().map(str::to_owned);
            ensure!(
                own.is_some() || !named.is_empty(),
                "{} has no .amdgcn_target line; name its GPU with --target",
                job.shown()
            );
            own
        }
        (Language::Ir | Language::Bitcode | Language::Mir, Some(toolchain)) if named.is_empty() => {
            let ir = toolchain.read_ir(&job.path(), Scratch::new()?.path())?.unwrap_or_default();
            let own = ir
                .processors()
                .first()
                .copied()
                .or_else(|| ir.run_line_processor().filter(|_| job.source.language == Language::Mir));
            // Triton's IR names no processor, and fits only one.
            let in_name = job.source.file.rsplit(|c: char| !c.is_ascii_alphanumeric());
            own.into_iter().chain(in_name).find(|&name| Target::named(name).is_some()).map(str::to_owned)
        }
        _ => None,
    };
    match own {
        Some(name) => targets_named(&name).with_context(|| format!("cannot measure {}", job.shown())),
        None if named.is_empty() && request.is_survey => targets_named(SURVEY_TARGET),
        None if named.is_empty() => Ok(DEFAULT_TARGETS.into_iter().filter_map(Target::named).collect()),
        None => Ok(unique(named.iter().copied())),
    }
}

fn unique(targets: impl Iterator<Item = &'static Target>) -> Vec<&'static Target> {
    let mut targets: Vec<_> = targets.collect();
    targets.sort_by_key(|target| target.name);
    targets.dedup();
    targets
}
