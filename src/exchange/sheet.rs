//! A run as the foreign formats see it: uniquely named rows, and columns of figures.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::{Serialize, Serializer};

use crate::metric::{Better, Metric};
use crate::record::{KernelResult, Run, RunInfo, Status};

/// The part of a run that is to be exported.
pub struct Sheet<'r> {
    pub(super) info: &'r RunInfo,
    pub(super) rows: Vec<&'r KernelResult>,
    /// The metrics that some row has: those of the table in its order, then the sampled ones.
    pub(super) columns: Vec<&'r str>,
    pub(super) targets: Vec<&'r str>,
}

/// An exact figure, or the median of samples.
#[derive(Clone, Copy)]
pub(super) struct Figure(pub f64);

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as u64;
        if whole as f64 == self.0 { serializer.serialize_u64(whole) } else { serializer.serialize_f64(self.0) }
    }
}

impl<'r> Sheet<'r> {
    /// The rows of `run` on `targets`, with `metrics`. An empty list means all.
    pub fn new(run: &'r Run, targets: &[String], metrics: &[String]) -> Result<Sheet<'r>> {
        let all: BTreeSet<&str> = run.results.iter().map(|row| &*row.target).collect();
        let targets = chosen(all.into_iter().collect(), targets, "target")?;
        let rows: Vec<_> = run.results.iter().map(|row| &**row).filter(|row| targets.contains(&&*row.target)).collect();
        let table = Metric::ALL.iter().map(|metric| metric.name());
        let sampled = rows.iter().flat_map(|row| row.samples.keys()).filter(|name| Metric::named(name).is_none());
        let columns = (table.filter(|name| rows.iter().any(|row| row.figure(name).is_some())))
            .chain(sampled.map(String::as_str).collect::<BTreeSet<_>>());
        let columns = chosen(columns.collect(), metrics, "metric")?;
        Ok(Sheet { info: &run.entry.info, rows, columns, targets })
    }

    /// How many rows failed.
    pub fn failures(&self) -> usize {
        self.rows.iter().filter(|row| !is_sound(row) && row.status != Status::Skipped).count()
    }

    /// `suite/kernel`, with `@target` where there are several.
    pub(super) fn name(&self, row: &KernelResult) -> String {
        if self.targets.len() > 1 { format!("{}@{}", row.name(), row.target) } else { row.name() }
    }

    /// A row's figures. A failure has none: wrong code is often shorter, and the other tools would call that a gain.
    pub(super) fn figures(&self, row: &KernelResult) -> impl Iterator<Item = (&'r str, Figure)> {
        let columns = self.columns.iter().filter(|_| is_sound(row));
        columns.filter_map(|&name| Some((name, Figure(row.figure(name)?))))
    }

    pub(super) fn unit(&self, name: &str) -> &str {
        let sampled = self.info.sampled.get(name).map(|sampled| sampled.unit.as_str());
        Metric::named(name).map(Metric::unit).or(sampled).unwrap_or_default()
    }

    pub(super) fn better(&self, name: &str) -> Better {
        self.info.better(name)
    }
}

/// Whether a row's figures describe code that is not known to be wrong.
pub(super) fn is_sound(row: &KernelResult) -> bool {
    matches!(row.status, Status::Ok | Status::Unsupported)
}

fn chosen<'r>(mut all: Vec<&'r str>, wanted: &[String], what: &str) -> Result<Vec<&'r str>> {
    for name in wanted {
        ensure!(all.contains(&name.as_str()), "the run has no {what} `{name}`; it has {}", all.join(", "));
    }
    all.retain(|name| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name));
    Ok(all)
}
