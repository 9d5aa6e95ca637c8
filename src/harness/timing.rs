//! Compile time and peak memory: llc on each kernel alone, again and again, with the verifier off.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::{Build, Harness, names};
use crate::record::Sampled;
use crate::toolchain::{Module, Toolchain};

const TIME: &str = "compile_ms";
const MEMORY: &str = "compile_peak_bytes";

pub fn units() -> BTreeMap<String, Sampled> {
    [(TIME, "ms"), (MEMORY, "bytes")]
        .map(|(name, unit)| (name.into(), Sampled { unit: unit.into(), higher_is_better: false }))
        .into()
}

/// One kernel of one build.
struct Subject<'b> {
    place: (usize, usize),
    toolchain: &'b Toolchain,
    module: &'b Module,
    symbol: String,
    /// The module with no other kernel.
    file: PathBuf,
    samples: BTreeMap<String, Vec<f64>>,
}

/// Takes `rounds` samples of every compiled kernel of each build.
///
/// A round visits every kernel, and takes its builds back to back, in turns of order. So a slow spell of the machine
/// falls on all builds alike, and on few of any one kernel's samples.
pub fn time(harness: &Harness<'_>, builds: &mut [Build<'_>], rounds: u32) -> Result<()> {
    let mut rivals: BTreeMap<_, Vec<Subject<'_>>> = BTreeMap::new();
    for (side, build) in builds.iter().enumerate() {
        let Some(toolchain) = &build.toolchain else { continue };
        for (at, unit) in build.units.iter().enumerate().filter(|(_, unit)| !unit.objects.is_empty()) {
            let Some(module) = &unit.module else { continue };
            let Ok(ir) = toolchain.outline(module)? else { continue };
            let (job, entries) = (&unit.job, ir.entries());
            let is_listed = |symbol| {
                job.whole
                    .iter()
                    .any(|file| build.request.filter.accepts(&job.suite.name, &file.prefix, &names::short(symbol)))
            };
            let wanted =
                ir.functions().filter(|symbol| unit.names(symbol) || (entries.contains(symbol) && is_listed(symbol)));
            for (number, symbol) in wanted.filter(|symbol| unit.failure_of(symbol).is_none()).enumerate() {
                let Ok(file) = toolchain.write_part(module, &[symbol], &format!("timed-{number}"))? else { continue };
                let subject = Subject {
                    place: (side, at),
                    toolchain,
                    module,
                    symbol: symbol.into(),
                    file,
                    samples: BTreeMap::new(),
                };
                rivals.entry((&job.suite.name, &job.source.file, unit.target.name, symbol)).or_default().push(subject);
            }
        }
    }
    // Round 0 is not kept: it brings the compilers into the page cache.
    for round in 0..=rounds {
        let groups = rivals.values_mut().take(if round == 0 { 1 } else { usize::MAX });
        harness.stage(
            "Timing",
            groups,
            |_| 0,
            |subjects| {
                subjects.rotate_left(1);
                subjects.iter_mut().try_for_each(|subject| subject.sample(round > 0))
            },
        )?;
    }
    let taken: Vec<_> =
        rivals.into_values().flatten().map(|subject| (subject.place, subject.symbol, subject.samples)).collect();
    for ((side, at), symbol, samples) in taken {
        builds[side].units[at].samples.insert(symbol, samples);
    }
    Ok(())
}

impl Subject<'_> {
    fn sample(&mut self, is_kept: bool) -> Result<()> {
        if let Some(finished) = self.toolchain.run_llc(self.module, &self.file, false)?.ok().filter(|_| is_kept) {
            // Processor time, unlike the clock's, does not grow when other work shares the machine.
            self.samples.entry(TIME.into()).or_default().push(finished.cpu.as_micros() as f64 / 1e3);
            if let Some(bytes) = finished.peak_bytes {
                self.samples.entry(MEMORY.into()).or_default().push(bytes as f64);
            }
        }
        Ok(())
    }
}
