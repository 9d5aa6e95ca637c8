//! Outcomes, totals and the gate's verdict for two runs. `docs/comparing.md` has the rules.

pub mod assembly;
mod change;
pub mod gate;
pub mod policy;
mod row;
mod statistics;
mod totals;

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

pub use change::{Change, Effect};
pub use row::{Loss, Outcome, Row, pair};
pub use statistics::Family;
pub use totals::{Total, Totals};

use crate::data::Mismatch;
use crate::record::{Digest, KernelResult, Run, RunEntry, RunInfo};
use totals::Tally;

/// Fetches stored content, where it is there.
pub type Blobs<'a> = &'a dyn Fn(Digest) -> Result<Option<Vec<u8>>>;

/// What differs between two runs.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// The run that is compared with.
    pub base: RunEntry,
    /// The run that is judged.
    pub head: RunEntry,
    /// How the making of the two differs, a sentence each.
    pub differences: Vec<String>,
    /// How many kernels have each outcome.
    pub outcomes: BTreeMap<Outcome, usize>,
    /// Totals over everything.
    pub overall: Vec<Total>,
    /// Totals for each suite and target.
    pub totals: Vec<Totals>,
    /// Every kernel that is not unchanged or skipped, worst first.
    #[serde(rename = "kernels")]
    pub rows: Vec<Row>,
}

impl Comparison {
    /// Compares two runs. Runs that cannot be compared, or that have nothing in common, are an error.
    pub fn of(base: &Run, head: &Run, blobs: Blobs<'_>) -> Result<Comparison> {
        ensure_comparable(&base.entry, &head.entry)?;
        let mut tallies: Vec<Tally> = Vec::new();
        let (mut rows, mut unsettled, mut outcomes) = (Vec::new(), Vec::new(), BTreeMap::new());
        let (mut common, mut sources, mut launches) = (0, 0, 0);
        for (old, new) in pair(&base.results, &head.results) {
            let mut row = Row::between(old, new, &head.entry.info);
            if let (Some(old), Some(new)) = (old, new) {
                common += usize::from(!matches!(row.outcome, Outcome::Skipped | Outcome::Added));
                sources += usize::from(row.source_changed());
                launches += usize::from(row.launch_changed());
                if row.outcome.is_comparable()
                    && let Some(how) = outputs_differ(old, new, blobs)?
                {
                    (row.outcome, row.message) = (Outcome::OutputsChanged, Some(how));
                }
                if row.outcome.is_comparable() {
                    if !tallies.last().is_some_and(|tally| tally.is_for(new)) {
                        tallies.push(Tally::new(new));
                    }
                    tallies.last_mut().expect("one was pushed").add(old, new);
                }
            }
            match row.outcome {
                Outcome::Unchanged | Outcome::Skipped => *outcomes.entry(row.outcome).or_default() += 1,
                _ if row.changes.iter().any(|change| change.sampled) => {
                    unsettled.push(rows.len());
                    rows.push(row);
                }
                // Exact figures need not wait for the number of tests, and are still in the processor's cache.
                _ => {
                    row.settle(Family::of(1));
                    rows.push(row);
                }
            }
        }
        if common == 0 {
            bail!(
                "{} and {} have no kernel and target in common: the first has {}, the second {}; measure both alike, \
                 with one --suite-name where their files have different names",
                base.entry.name(),
                head.entry.name(),
                sample_of(base),
                sample_of(head)
            );
        }

        let everything = Tally::sum(&tallies);
        let family = Family::of(everything.tests() + tallies.iter().map(Tally::total_tests).sum::<usize>());
        unsettled.iter().for_each(|&position| rows[position].settle(family));
        rows.iter().for_each(|row| *outcomes.entry(row.outcome).or_default() += 1);
        let info = &head.entry.info;
        let mut overall = everything.finish(info, family).metrics;
        let mut totals: Vec<_> = tallies.into_iter().map(|tally| tally.finish(info, family)).collect();
        totals::count_sampled(unsettled.iter().map(|&position| &rows[position]), &mut overall, &mut totals);
        rows.retain(|row| row.outcome != Outcome::Unchanged);
        row::sort_worst_first(&mut rows);
        let differences = differences(&base.entry.info, info, sources, launches);
        Ok(Comparison {
            base: base.entry.clone(),
            head: head.entry.clone(),
            differences,
            outcomes,
            overall,
            totals,
            rows,
        })
    }

    /// How many kernels have this outcome.
    pub fn count(&self, outcome: Outcome) -> usize {
        self.outcomes.get(&outcome).copied().unwrap_or(0)
    }

    /// The kernels that got worse, worst first.
    pub fn hurt(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.outcome == Outcome::Changed && row.harm() > 0.0)
    }

    /// The kernels that got better, best first.
    pub fn helped(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().rev().filter(|row| row.outcome == Outcome::Changed && row.harm() < 0.0)
    }
}

/// Refuses runs whose figures cannot be set side by side.
pub fn ensure_comparable(base: &RunEntry, head: &RunEntry) -> Result<()> {
    for run in [base, head] {
        ensure!(run.info.build_error.is_none(), "{} has no results: its compiler did not build", run.name());
    }
    ensure!(
        base.info.has_model_of(&head.info),
        "{} was measured by version {} of wavegauge's model and {} by version {}, so their figures differ for reasons \
         that are not the compiler's; run `wavegauge remeasure` first",
        base.name(),
        base.info.model,
        head.name(),
        head.info.model
    );
    Ok(())
}

fn sample_of(run: &Run) -> String {
    match &run.results[..] {
        [] => "no results".to_owned(),
        [only] => format!("{} on {} ({})", only.name(), only.target, only.status),
        [first, rest @ ..] => {
            format!("{} on {} ({}) and {} more", first.name(), first.target, first.status, rest.len())
        }
    }
}

/// How the outputs of one launch differ between two runs, if by more than their tolerance.
fn outputs_differ(base: &KernelResult, head: &KernelResult, blobs: Blobs<'_>) -> Result<Option<String>> {
    if base.launch != head.launch {
        return Ok(None);
    }
    for output in base.outputs.iter().chain(&head.outputs) {
        let argument = output.argument;
        let [old, new] = [base, head].map(|row| row.outputs.iter().find(|output| output.argument == argument));
        let how = match (old, new) {
            (Some(old), Some(new)) if old.contents == new.contents || !std::ptr::eq(old, output) => continue,
            (Some(old), Some(new)) => match (blobs(old.contents)?, blobs(new.contents)?) {
                (Some(old), Some(new)) => match Mismatch::between(&new, &old, output.element, output.tolerance) {
                    Some(mismatch) => mismatch.to_string(),
                    None => continue,
                },
                _ => "its contents changed, and are not stored, so the tolerance cannot be applied".to_owned(),
            },
            (Some(_), None) => "it is no longer written".to_owned(),
            (None, _) => "it was not written before".to_owned(),
        };
        return Ok(Some(format!("argument {}: {how}", argument + 1)));
    }
    Ok(None)
}

fn differences(base: &RunInfo, head: &RunInfo, sources: usize, launches: usize) -> Vec<String> {
    type Aspect = (&'static str, fn(&RunInfo) -> String);
    let aspects: [Aspect; 9] = [
        ("compiler", |info| info.compiler.clone().unwrap_or_default()),
        ("commit", |info| info.commit.as_ref().map(|commit| commit.to_string()).unwrap_or_default()),
        ("llc flags", |info| info.llc_args.join(" ")),
        ("clang flags", |info| info.clang_args.join(" ")),
        ("pipeline", |info| info.pipeline.replace(" → ", ", ")),
        ("--target", |info| info.targets.join(",")),
        ("--kernel", |info| info.filter.join(" ")),
        ("machine verifier", |info| if info.unverified { "off" } else { "on" }.to_owned()),
        ("measured by", |info| if info.model == 0 { "another tool" } else { "wavegauge" }.to_owned()),
    ];
    let mut differences = Vec::new();
    for (name, read) in aspects {
        let [old, new] = [base, head].map(read).map(|text| if text.is_empty() { "none".to_owned() } else { text });
        differences.extend((old != new).then(|| format!("{name}: {old} → {new}")));
    }
    for (what, count) in [("kernel source", sources), ("launch", launches)] {
        differences.extend((count > 0).then(|| format!("{what}: changed for {count} of the kernels")));
    }
    for (side, info) in [("base", base), ("head", head)] {
        differences.extend(info.missing_shards().map(|missing| format!("{side}: {missing}")));
    }
    differences
}
