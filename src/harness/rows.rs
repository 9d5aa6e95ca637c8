//! The second half of a run: code objects and failures become named rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, ensure};

use super::build::Unit;
use super::figures::{Cache, Figures, Mistake, Task, UNRESOLVED};
use super::jobs::Named;
use super::{Build, Filter, Harness, names, timing};
use crate::MODEL_VERSION;
use crate::record::{Digest, KernelResult, NewRun, RunInfo, Shards};
use crate::sim::LaunchPart;
use crate::store::Store;
use crate::toolchain::{Disassembler, Failure};

/// The name of the row that stands for all of a file that gave no code.
const WHOLE_FILE: &str = "*";

impl Harness<'_> {
    /// Measures the code of each build. The runs have no label, commit or command yet, and are not stored.
    ///
    /// Code that `store` or an earlier build has seen is not measured again, so store the runs in their order.
    pub fn finish(&self, builds: &[Build<'_>], store: Option<&Store>) -> Result<Vec<NewRun>> {
        let compilers = builds.iter().filter_map(|build| Some(&build.toolchain.as_ref()?.llc));
        let disassembler = Disassembler::find(compilers.max_by_key(|llc| llc.version.major))?;
        let mut cache = Cache::new(&disassembler, store);
        builds.iter().map(|build| build.finish(self, &mut cache)).collect()
    }
}

impl Build<'_> {
    fn finish(&self, harness: &Harness<'_>, cache: &mut Cache<'_>) -> Result<NewRun> {
        let mut run = NewRun { info: self.info(), ..NewRun::default() };
        let digests: Vec<Vec<_>> =
            self.units.iter().map(|unit| unit.objects.iter().map(|(bytes, _)| Digest::of(bytes)).collect()).collect();
        let tasks: Vec<_> = self.units.iter().zip(&digests).flat_map(|(unit, digests)| unit.tasks(digests)).collect();
        let figures = harness.figures(&tasks, cache, &mut run)?;
        let mut answers = tasks.iter().zip(figures).map(|(task, figures)| {
            figures.map(|rows| rows.into_iter().map(|row| KernelResult { object: Some(task.digest), ..row }).collect())
        });
        for unit in &self.units {
            let before = run.results.len();
            unit.rows(&mut answers, &self.request.filter, &mut run.results)?;
            if run.results.len() == before && self.request.filter.is_empty() {
                harness.progress.warn(&format!("{} has no functions on {}", unit.job.shown(), unit.target.name));
            }
        }
        let launches = self.units.iter().flat_map(|unit| &unit.job.named).filter_map(|named| named.launch.clone());
        let mut blobs: BTreeMap<_, _> =
            tasks.iter().map(|task| (task.digest, task.object.clone())).chain(launches).collect();
        run.blobs
            .extend(run.results.iter().flat_map(KernelResult::blobs).filter_map(|digest| blobs.remove_entry(&digest)));
        if self.request.shard.is_none() {
            ensure!(
                !run.results.is_empty() || !self.request.filter.is_empty(),
                "these files hold no kernels or functions"
            );
            ensure!(!run.results.is_empty(), "no kernel matches --kernel; `wavegauge list` shows their names");
        }
        run.results.sort_by(|a, b| a.key().cmp(&b.key()));
        if let Some(pair) = run.results.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
            return Err(anyhow!("two rows are named {}; give one of them a `label`", pair[0].name()));
        }
        Ok(run)
    }

    fn info(&self) -> RunInfo {
        let toolchain = self.toolchain.as_ref();
        let is_timed = self.units.iter().any(|unit| !unit.samples.is_empty());
        RunInfo {
            time: jiff::Timestamp::now().as_second(),
            compiler: toolchain.map(|it| it.llc.version.to_string()),
            pipeline: toolchain.map_or("finished code".into(), |it| it.pipeline()),
            llc_args: toolchain.map(|it| it.config.llc_args.clone()).unwrap_or_default(),
            clang_args: toolchain.map(|it| it.config.clang_args.clone()).unwrap_or_default(),
            suite_hash: self.suite_hash.to_string(),
            model: MODEL_VERSION,
            shards: self.request.shard.map(|shard| Shards::one(shard.index, shard.of)),
            targets: self.request.target_names(),
            filter: self.request.filter_texts(),
            unverified: toolchain.is_some_and(|it| it.config.no_verify),
            probe: !self.request.filter.is_empty(),
            sampled: if is_timed { timing::units() } else { BTreeMap::new() },
            ..RunInfo::default()
        }
    }
}

impl Unit<'_> {
    /// Why a named kernel has no code.
    pub(super) fn failure_of(&self, entry: &str) -> Option<&Failure> {
        let own = self.failures.iter().find(|(_, symbols)| symbols.iter().any(|symbol| names::means(entry, symbol)));
        own.or(self.failures.first().filter(|_| self.objects.is_empty())).map(|(failure, _)| failure)
    }

    /// What to measure, in the order in which [`Unit::rows`] takes the answers.
    fn tasks<'a>(&'a self, digests: &'a [Digest]) -> impl Iterator<Item = Task<'a>> {
        let compiled = self.job.named.iter().filter(|named| self.failure_of(&named.kernel.entry).is_none());
        let named = compiled.map(|named| {
            let launch = named.launch.as_ref().map(|&(digest, _)| digest).zip(named.kernel.plan.as_deref());
            (Some(&*named.kernel.entry), launch)
        });
        named.chain((!self.job.whole.is_empty()).then_some((None, None))).flat_map(move |(entry, launch)| {
            let objects = self.objects.iter().zip(digests);
            objects.map(move |((object, _), &digest)| Task { object, digest, origin: self.job.shown(), entry, launch })
        })
    }

    fn rows(
        &self,
        answers: &mut impl Iterator<Item = Figures>,
        filter: &Filter,
        rows: &mut Vec<KernelResult>,
    ) -> Result<()> {
        for named in &self.job.named {
            let kernel = named.kernel;
            let row = match self.failure_of(&kernel.entry) {
                Some(failure) => failed(failure, Some(&kernel.entry)),
                None => self.only_answer(named, answers.take(self.objects.len()).collect())?,
            };
            rows.push(self.place(
                KernelResult { launch: named.launch.as_ref().map(|&(digest, _)| digest), ..row },
                kernel.label.clone(),
            ));
        }
        if self.job.whole.is_empty() {
            return Ok(());
        }
        let mut by_suffix: BTreeMap<&str, Vec<KernelResult>> = BTreeMap::new();
        let is_real = |row: &KernelResult| !self.emptied.iter().any(|name| Some(&**name) == row.symbol.as_deref());
        for ((_, suffix), figures) in self.objects.iter().zip(answers) {
            by_suffix.entry(suffix).or_default().extend(figures.into_iter().flatten().filter(is_real));
        }
        for (failure, symbols) in &self.failures {
            let named = symbols.iter().map(|symbol| failed(failure, Some(symbol)));
            by_suffix.entry("").or_default().extend(named.chain(symbols.is_empty().then(|| failed(failure, None))));
        }
        for (suffix, found) in by_suffix {
            let symbols: Vec<_> = found.iter().map(|row| row.symbol.as_deref().unwrap_or(WHOLE_FILE)).collect();
            for (row, name) in found.iter().zip(names::distinct(&symbols)) {
                let name = name + suffix;
                let is_wanted =
                    |prefix: &&String| row.symbol.is_none() || filter.accepts(&self.job.suite.name, prefix, &name);
                let prefixes = self.job.whole.iter().map(|file| &file.prefix).filter(is_wanted);
                rows.extend(prefixes.map(|prefix| self.place(row.clone(), format!("{prefix}{name}").into())));
            }
        }
        Ok(())
    }

    /// The row of a named kernel, from the first code object that has it.
    fn only_answer(&self, named: &Named<'_>, answers: Vec<Figures>) -> Result<KernelResult> {
        let mut others = Vec::new();
        for answer in answers {
            match answer {
                Ok(mut rows) if !rows.is_empty() => return Ok(rows.remove(0)),
                Ok(_) => {}
                Err(Mistake::NoEntry(entries)) => others.extend(entries),
                Err(mistake) => return Err(self.explain(named, mistake)),
            }
        }
        Err(self.explain(named, Mistake::NoEntry(others)))
    }

    fn explain(&self, named: &Named<'_>, mistake: Mistake) -> Error {
        let (kernel, file, target) = (named.kernel, &self.job.source.file, self.target.name);
        let (line, message) = match mistake {
            Mistake::NoEntry(mut entries) => {
                entries.sort_by_key(|entry| strsim::levenshtein(entry, &kernel.entry));
                let nearest =
                    if entries.is_empty() { "none at all".into() } else { entries[..entries.len().min(5)].join(", ") };
                (
                    kernel.lines.name,
                    format!("{file} has no entry point `{}` on {target}; it has {nearest}", kernel.entry),
                )
            }
            Mistake::Launch(error) => {
                let line = match error.part {
                    LaunchPart::Argument(position) => {
                        kernel.lines.each_arg.get(position).copied().unwrap_or(kernel.lines.args)
                    }
                    LaunchPart::Arguments => kernel.lines.args,
                    LaunchPart::Shape => kernel.lines.block,
                    LaunchPart::Entry | LaunchPart::Lds => kernel.lines.name,
                };
                (line, format!("{} on {target}: {}", kernel.label, error.message))
            }
            Mistake::Overloaded(entries) => (
                kernel.lines.name,
                format!("`{}` is overloaded in {file}; write one of {}", kernel.entry, entries.join("; ")),
            ),
        };
        anyhow!("{}: {message}", self.job.suite.place(line))
    }

    /// Gives a row its name, and all else that does not come from its code.
    fn place(&self, mut row: KernelResult, kernel: Arc<str>) -> KernelResult {
        if let Some(module) = &self.module {
            row.notes.extend(module.notes.iter().cloned());
            if let Some((message, why)) =
                row.message.as_mut().filter(|it| it.starts_with(UNRESOLVED)).zip(module.why_unlinked.as_ref())
            {
                *message = format!("{message}; {}", why.message);
                row.status = why.status;
            }
        }
        KernelResult {
            suite: self.job.suite.name.clone(),
            kernel,
            target: self.target.name.into(),
            file: Some(self.job.source.file.clone()),
            source: Some(self.job.fingerprint.digest),
            samples: row.symbol.as_deref().and_then(|symbol| self.samples.get(symbol)).cloned().unwrap_or_default(),
            ..row
        }
    }
}

fn failed(failure: &Failure, symbol: Option<&str>) -> KernelResult {
    let (status, message, symbol) = (failure.status, Some(failure.message.clone()), symbol.map(Arc::from));
    KernelResult { status, message, symbol, ..KernelResult::new("", "", "") }
}
