//! The first half of a run: every file becomes code objects, or failures.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::jobs::{self, Job};
use super::{Harness, Request, names};
use crate::isa::Target;
use crate::program::CodeObject;
use crate::record::{Digest, Status};
use crate::suite::Language;
use crate::toolchain::{Assembly, Attempt, Config, Failure, Module, Scratch, Toolchain, bundle};

/// All that the compiler made of a request.
pub struct Build<'r> {
    pub(super) request: &'r Request,
    pub(super) toolchain: Option<Toolchain>,
    pub(super) units: Vec<Unit<'r>>,
    pub(super) suite_hash: Digest,
    /// Holds the modules' files.
    pub(super) scratch: Scratch,
}

/// What one file gave on one target.
pub struct Unit<'r> {
    pub job: Job<'r>,
    pub target: &'static Target,
    /// The folder of the files that tools wrote for it.
    pub work: Option<PathBuf>,
    /// What llc read, for code that it compiled.
    pub module: Option<Module>,
    /// The code objects: several only from a fat binary, each with what must follow its rows' names.
    pub objects: Vec<(Arc<[u8]>, String)>,
    /// The functions that are absent from the object or only stand-ins, because they or their callers failed.
    pub emptied: Vec<String>,
    /// Each failure with the symbols that it stands for; with none, it stands for the whole file.
    pub failures: Vec<(Failure, Vec<String>)>,
    /// Timings, by symbol and then by metric.
    pub samples: BTreeMap<String, BTreeMap<String, Vec<f64>>>,
}

impl<'r> Unit<'r> {
    fn new(job: Job<'r>, target: &'static Target) -> Self {
        Unit {
            job,
            target,
            work: None,
            module: None,
            objects: Vec::new(),
            emptied: Vec::new(),
            failures: Vec::new(),
            samples: BTreeMap::new(),
        }
    }

    /// Whether the manifest names this symbol.
    pub fn names(&self, symbol: &str) -> bool {
        self.job.named.iter().any(|named| names::means(&named.kernel.entry, symbol))
    }
}

impl Harness<'_> {
    /// Runs the compiler on everything. It is never skipped: only it knows whether it has changed.
    pub fn build<'r>(&self, request: &'r Request, config: &Config) -> Result<Build<'r>> {
        let mut build = self.lower(request, config)?;
        let Some(toolchain) = &build.toolchain else { return Ok(build) };
        let lowered = build.units.iter_mut().filter(|unit| unit.module.is_some());
        let size =
            |unit: &&mut Unit<'_>| unit.module.as_ref().and_then(|it| it.path.metadata().ok()).map_or(0, |it| it.len());
        self.stage("Compiling", lowered, size, |unit| {
            let Some(module) = &unit.module else { return Ok(()) };
            let generated = toolchain.generate(module, |symbol| unit.names(symbol))?;
            unit.objects.extend(generated.object.map(|object| (object, String::new())));
            (unit.emptied, unit.failures) = (generated.emptied, generated.failures);
            Ok(())
        })?;
        Ok(build)
    }

    /// Does all that comes before llc. It is a stage apart because only the IR's size shows which jobs are long.
    fn lower<'r>(&self, request: &'r Request, config: &Config) -> Result<Build<'r>> {
        let scratch = Scratch::new()?;
        let files = jobs::files(request, &config.clang_args, &scratch)?;
        let has = |languages: &[Language]| files.jobs.iter().any(|job| languages.contains(&job.source.language));
        let has_source = has(&[Language::OpenCl, Language::Hip]);
        let needs_llc = has_source || has(&[Language::Ir, Language::Bitcode, Language::Mir]) || config.llvm.is_some();
        let toolchain = needs_llc.then(|| self.pool.install(|| Toolchain::open(config, has_source))).transpose()?;
        let assembler = has(&[Language::Assembly])
            .then(|| Assembly::assembler(toolchain.as_ref().map(|it| &it.llc)))
            .transpose()?;
        let jobs = jobs::spread(self, request, files.jobs, toolchain.as_ref())?;
        let tools = Tools { toolchain: toolchain.as_ref(), assembler, config, include: jobs::include_folder(&scratch) };
        let units = self.stage(
            "Lowering",
            jobs.into_iter().enumerate(),
            |(_, job)| job.fingerprint.bytes,
            |(number, job)| {
                let Some(target) = job.target else {
                    let shown = job.shown();
                    return unbundle(job, request).with_context(|| format!("cannot read {shown}"));
                };
                let work = scratch.path().join(number.to_string());
                fs::create_dir(&work).with_context(|| format!("cannot make {}", work.display()))?;
                Ok(vec![tools.lower(Unit::new(job, target), &work)?])
            },
        )?;
        let units = units.into_iter().flatten().collect();
        Ok(Build { request, toolchain, units, suite_hash: files.suite_hash, scratch })
    }
}

struct Tools<'t> {
    toolchain: Option<&'t Toolchain>,
    assembler: Option<PathBuf>,
    config: &'t Config,
    include: PathBuf,
}

impl Tools<'_> {
    fn lower<'r>(&self, mut unit: Unit<'r>, work: &Path) -> Result<Unit<'r>> {
        unit.work = Some(work.to_owned());
        let (job, target) = (&unit.job, unit.target);
        if let (Language::Assembly, Some(assembler)) = (job.source.language, &self.assembler) {
            match Assembly::read(&job.path())?.assemble(assembler, target.name, work, self.config.limits)? {
                Ok(object) => unit.objects.push((object, String::new())),
                Err(failure) => unit.failures.push((failure, Vec::new())),
            }
            return Ok(unit);
        }
        let toolchain = self.toolchain.context("no compiler was chosen")?;
        // llc would only warn of a target that it lacks, and then do anything at all.
        let lowered: Attempt<Module> = if toolchain.targets.contains(target.name) {
            toolchain.lower(job.input(target, &self.include, work))?
        } else {
            Err(Failure::new(Status::Skipped, format!("LLVM {} lacks {}", toolchain.llc.version, target.name)))
        };
        match lowered {
            Ok(module) => unit.module = Some(module),
            Err(failure) if job.source.language == Language::Ir && job.named.is_empty() => {
                let ir = toolchain.read_ir(&job.path(), work)?.unwrap_or_default();
                unit.failures.push((failure, ir.entries().into_iter().map(str::to_owned).collect()));
            }
            Err(failure) => unit.failures.push((failure, Vec::new())),
        }
        Ok(unit)
    }
}

/// Finished code brings its own targets. `--target` only chooses among those of a fat binary.
fn unbundle<'r>(job: Job<'r>, request: &Request) -> Result<Vec<Unit<'r>>> {
    let mut by_target: BTreeMap<_, (&'static Target, Vec<_>)> = BTreeMap::new();
    let mut unknown = None;
    for member in bundle::members(&fs::read(job.path())?)? {
        match CodeObject::parse(&member.bytes) {
            Ok(object) => by_target.entry(object.target.name).or_insert((object.target, Vec::new())).1.push(member),
            Err(error @ crate::program::Error::UnknownTarget(_)) => unknown = Some(error),
            Err(error) => return Err(error.into()),
        }
    }
    if let Some(error) = unknown.filter(|_| request.targets.is_empty() || by_target.is_empty()) {
        return Err(error).context("choose the GPUs to measure with --target");
    }
    if by_target.len() > 1 && !request.targets.is_empty() {
        let held = by_target.keys().copied().collect::<Vec<_>>().join(", ");
        by_target.retain(|_, (target, _)| request.targets.contains(target));
        anyhow::ensure!(!by_target.is_empty(), "it has code for {held}, but for none of the chosen targets");
    }
    let units = by_target.into_values().filter_map(|(target, members)| {
        let differ = members.iter().any(|member| member.features != members[0].features);
        let suffix = |member: &bundle::Member| if differ { format!(" ({})", member.features) } else { String::new() };
        let objects = members.iter().map(|member| (member.bytes.clone(), suffix(member))).collect();
        Some(Unit { objects, ..Unit::new(job.on(target)?, target) })
    });
    Ok(units.collect())
}
