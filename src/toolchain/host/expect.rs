//! Makes or checks the `expect` files of a manifest.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use globset::GlobMatcher;
use npyz::WriterBuilder;
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::{HostProgram, Trial};
use crate::data::{Element, Mismatch, Tolerance};
use crate::sim::{Argument, Buffer};
use crate::suite::{Expectations, Kernel, Source, Suite};

/// What to do with the host's results.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Save them.
    Write,
    /// Compare them with the saved ones.
    Check,
}

/// What became of one kernel's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// At least one was new or different.
    Written,
    /// They were right already.
    Unchanged,
    /// The kernel did not run, is unstable, or disagrees with them.
    Failed,
}

impl Verdict {
    /// The word that users see.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Written => "written",
            Verdict::Unchanged => "unchanged",
            Verdict::Failed => "failed",
        }
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// One kernel's outcome.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// Its label.
    pub kernel: String,
    /// What became of its files.
    pub verdict: Verdict,
    /// Why it failed, or how much of its tolerance the trials used.
    pub message: String,
}

/// Runs the kernels of a manifest that have `expect` files.
pub struct Expecter {
    /// The compiler for the host.
    pub clang: PathBuf,
    /// The labels to take; all if there is no glob.
    pub filter: Vec<GlobMatcher>,
    /// What to do with the results.
    pub action: Action,
    /// How many trials must agree with the reference.
    pub trials: u32,
}

impl Expecter {
    /// Takes the kernels in parallel. One that reads a file that an earlier one wrote is then run again.
    pub fn run(&self, manifest: &Path) -> Result<Vec<Report>> {
        let expectations = if self.action == Action::Check { Expectations::Read } else { Expectations::Skip };
        let mut suite = Suite::load(manifest, expectations)?;
        let programs = self.compile(&suite);
        ensure!(!programs.is_empty(), "{} has no such kernel with an `expect` file", manifest.display());
        let mut due: Vec<_> = (0..suite.kernels.len()).filter(|&at| self.takes(&suite.kernels[at])).collect();
        let mut reports = BTreeMap::new();
        loop {
            let report = |&at: &usize| (at, self.report(&suite, &suite.kernels[at], &programs));
            let fresh: Vec<_> = due.par_iter().map(report).collect();
            let first_writer = fresh.iter().find(|(_, report)| report.verdict == Verdict::Written).map(|(at, _)| *at);
            reports.extend(fresh);
            let Some(first_writer) = first_writer else { return Ok(reports.into_values().collect()) };
            let before = std::mem::replace(&mut suite, Suite::load(manifest, expectations)?);
            ensure!(suite.kernels.len() == before.kernels.len(), "{} changed during the run", manifest.display());
            let has_new_inputs = |&at: &usize| at > first_writer && suite.kernels[at].plan != before.kernels[at].plan;
            due = reports.keys().copied().filter(has_new_inputs).collect();
        }
    }

    fn report(&self, suite: &Suite, kernel: &Kernel, programs: &HashMap<Source, Result<HostProgram>>) -> Report {
        let outcome = match programs.get(&kernel.source) {
            Some(Ok(program)) => self.settle(suite, kernel, program),
            Some(Err(error)) => Err(anyhow!("{}: {error:#}", kernel.source.file)),
            None => Err(anyhow!("the manifest changed during the run")),
        };
        let (verdict, message) = outcome.unwrap_or_else(|error| (Verdict::Failed, format!("{error:#}")));
        Report { kernel: kernel.label.to_string(), verdict, message }
    }

    fn takes(&self, kernel: &Kernel) -> bool {
        let is_chosen = self.filter.is_empty() || self.filter.iter().any(|glob| glob.is_match(&*kernel.label));
        is_chosen && !kernel.expect_files.is_empty()
    }

    fn compile(&self, suite: &Suite) -> HashMap<Source, Result<HostProgram>> {
        let mut entries: HashMap<&Source, Vec<&str>> = HashMap::new();
        for kernel in suite.kernels.iter().filter(|kernel| self.takes(kernel)) {
            entries.entry(&kernel.source).or_default().push(&kernel.entry);
        }
        let compile = |(source, entries): (&Source, Vec<&str>)| {
            let path = suite.root.show(&*source.file);
            (source.clone(), HostProgram::compile(&self.clang, &path, &source.clang_args, &entries))
        };
        entries.into_par_iter().map(compile).collect()
    }

    fn settle(&self, suite: &Suite, kernel: &Kernel, program: &HostProgram) -> Result<(Verdict, String)> {
        let launch = kernel.plan.as_ref().context("it has no grid")?.launch();
        let runs = (0..=self.trials).into_par_iter().map(|trial| program.run(&kernel.entry, &launch, Trial(trial)));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let (mut used, mut files) = (0.0, Vec::new());
        for (position, file) in &kernel.expect_files {
            let Argument::Buffer(buffer) = &launch.args[*position] else { continue };
            let (path, reference) = (suite.root.show(file), &runs[0][*position]);
            for (trial, run) in runs.iter().enumerate().skip(1) {
                used = f64::max(used, tolerance_used(&run[*position], reference, buffer).map_err(|mismatch| {
                    anyhow!(
                        "{} is unstable: in trial {trial}, {mismatch}. Look for a race or a branch on a rounded value, or \
                         widen the tolerance",
                        file.display()
                    )
                })?);
            }
            if let Some(Err(mismatch)) = buffer.expected.as_ref().map(|saved| tolerance_used(reference, saved, buffer))
            {
                bail!("the host disagrees with {}: {mismatch}", file.display());
            }
            files.push((path, npy(buffer.element, reference)?));
        }
        files.retain(|(path, bytes)| self.action == Action::Write && fs::read(path).ok().as_ref() != Some(bytes));
        for (path, bytes) in &files {
            let folder = path.parent().unwrap_or(Path::new(""));
            (fs::create_dir_all(folder).and_then(|()| fs::write(path, bytes)))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let message =
            if used > 0.0 { format!("trials stay within 1/{} of the tolerance", 1.0 / used) } else { String::new() };
        Ok((if files.is_empty() { Verdict::Unchanged } else { Verdict::Written }, message))
    }
}

/// The least part of a buffer's tolerance, as a power of two, that covers the gap between two results; 0 for no gap.
fn tolerance_used(actual: &[u8], expected: &[u8], buffer: &Buffer) -> Result<f64, Mismatch> {
    let beyond = |part: f64| {
        let tolerance = Tolerance { rtol: buffer.tolerance.rtol * part, atol: buffer.tolerance.atol * part };
        Mismatch::between(actual, expected, buffer.element, tolerance)
    };
    if let Some(mismatch) = beyond(1.0) {
        return Err(mismatch);
    }
    if beyond(0.0).is_none() {
        return Ok(0.0);
    }
    let mut part = 1.0;
    while beyond(part / 2.0).is_none() {
        part /= 2.0;
    }
    Ok(part)
}

/// A buffer as the contents of a NumPy file.
pub fn npy(element: Element, bytes: &[u8]) -> Result<Vec<u8>> {
    fn typed<T: npyz::AutoSerialize + bytemuck::Pod>(bytes: &[u8]) -> Result<Vec<u8>> {
        let (values, mut file) = (bytemuck::pod_collect_to_vec::<u8, T>(bytes), Vec::new());
        let options = npyz::WriteOptions::<T>::new().default_dtype().shape(&[values.len() as u64]);
        let mut writer = options.writer(&mut file).begin_nd()?;
        writer.extend(values)?;
        writer.finish()?;
        Ok(file)
    }
    match element {
        Element::U8 => typed::<u8>(bytes),
        Element::I8 => typed::<i8>(bytes),
        Element::U16 | Element::Bf16 => typed::<u16>(bytes),
        Element::I16 => typed::<i16>(bytes),
        Element::U32 => typed::<u32>(bytes),
        Element::I32 => typed::<i32>(bytes),
        Element::U64 => typed::<u64>(bytes),
        Element::I64 => typed::<i64>(bytes),
        Element::F16 => typed::<half::f16>(bytes),
        Element::F32 => typed::<f32>(bytes),
        Element::F64 => typed::<f64>(bytes),
    }
}
