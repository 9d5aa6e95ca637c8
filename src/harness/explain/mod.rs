//! Why a kernel differs between two compilers, or fails.

mod gap;
mod reproducer;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

pub use gap::{Opening, Step};

use super::build::Unit;
use super::{Build, Harness};
use crate::record::{KernelResult, Status};
use crate::toolchain::passes::Pass;

/// What was found out about one kernel on one target. Pairs are base, then head.
#[derive(Debug, Serialize)]
pub struct Explanation {
    /// Its row from each compiler that has one.
    pub rows: [Option<KernelResult>; 2],
    /// The folder that reproduces each side's failure.
    pub reproducers: [Option<PathBuf>; 2],
    /// The passes; none for code that is the same, or that llc did not make.
    pub steps: Vec<Step>,
}

impl Explanation {
    /// One of its rows, for the name.
    pub fn row(&self) -> Option<&KernelResult> {
        self.rows.iter().flatten().next_back()
    }

    /// Whether both compilers made the same code, with the same outcome.
    pub fn is_unchanged(&self) -> bool {
        matches!(&self.rows, [Some(base), Some(head)]
            if (base.code, &base.metrics, base.status) == (head.code, &head.metrics, Status::Ok) && head.status == Status::Ok)
    }
}

impl Harness<'_> {
    /// Explains every row of a head build, against a base build if one comes first. Reproducers go under `out`.
    pub fn explain(&self, builds: &[Build<'_>], out: &Path) -> Result<Vec<Explanation>> {
        let first_side = 2 - builds.len();
        let mut found = BTreeMap::new();
        for (side, run) in (first_side..).zip(self.finish(builds, None)?) {
            for row in run.results {
                let empty = || Explanation { rows: [None, None], reproducers: [None, None], steps: Vec::new() };
                let explanation = found.entry((row.name(), row.target.clone())).or_insert_with(empty);
                explanation.rows[side] = Some(row);
            }
        }
        let mut taken = HashSet::new();
        let with_folders = found
            .into_iter()
            .map(|((name, target), explanation)| (reproducer::name(&name, &target, &mut taken), explanation));
        self.stage(
            "Tracing",
            with_folders.collect::<Vec<_>>(),
            |_| 0,
            |(folder, mut explanation)| {
                let mut passes = [Vec::new(), Vec::new()];
                for (side, build) in
                    (first_side..).zip(builds).filter(|_| !explanation.is_unchanged()).collect::<Vec<_>>()
                {
                    let Some(row) = &explanation.rows[side] else { continue };
                    let Some(unit) = build.unit_of(row) else { continue };
                    if !matches!(row.status, Status::Ok | Status::Skipped | Status::Unsupported) {
                        let folder = out.join(format!("{folder}{}", [".base", ""][side]));
                        explanation.reproducers[side] = reproducer::write(build, unit, row, &folder)?.then_some(folder);
                    }
                    if row.code.is_some() {
                        passes[side] = build.passes(unit, row, &folder)?;
                    }
                }
                if !passes[1].is_empty() && (builds.len() == 1 || !passes[0].is_empty()) {
                    explanation.steps = gap::steps(&passes);
                }
                Ok(explanation)
            },
        )
    }
}

impl<'r> Build<'r> {
    fn unit_of(&self, row: &KernelResult) -> Option<&Unit<'r>> {
        self.units.iter().find(|Unit { job, target, .. }| {
            (&job.suite.name, Some(&job.source.file), target.name) == (&row.suite, row.file.as_ref(), &row.target)
                && Some(job.fingerprint.digest) == row.source
        })
    }

    fn passes(&self, unit: &Unit<'_>, row: &KernelResult, name: &str) -> Result<Vec<Pass>> {
        let (Some(toolchain), Some(module), Some(symbol)) = (&self.toolchain, &unit.module, row.symbol.as_deref())
        else {
            return Ok(Vec::new());
        };
        let Ok(ir) = toolchain.outline(module)? else { return Ok(Vec::new()) };
        let functions: Vec<_> =
            [symbol].into_iter().chain(ir.reachable([symbol]).into_iter().filter(|&it| it != symbol)).collect();
        // The whole module gives exactly the code that was measured, unless some of it had to be left out.
        if unit.failures.is_empty() {
            return toolchain.passes(module, &module.path, &functions);
        }
        toolchain
            .write_part(module, &[symbol], name)?
            .map_or(Ok(Vec::new()), |file| toolchain.passes(module, &file, &functions))
    }
}
