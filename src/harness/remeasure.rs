//! Measures a stored run again from its code objects and launches, with today's analysis and timing model.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::Harness;
use super::figures::{Cache, Task, UNRESOLVED};
use crate::MODEL_VERSION;
use crate::record::{KernelResult, NewRun, Run, RunInfo};
use crate::store::Store;
use crate::suite::Plan;
use crate::toolchain::RETARGETED;

impl Harness<'_> {
    /// The run as it would be measured today; `None` if the database lacks some of its code, as after an import.
    pub fn remeasure(&self, run: &Run, store: &Store, cache: &mut Cache<'_>) -> Result<Option<NewRun>> {
        // The compiler's own failures and unresolved calls stand: no model has a say in them.
        let has_figures = |row: &KernelResult| {
            row.object.is_some() && !row.message.as_ref().is_some_and(|it| it.starts_with(UNRESOLVED))
        };
        let rows: Vec<_> = run.results.iter().filter(|row| has_figures(row)).collect();
        if run.results.iter().any(|row| row.object.is_none() && row.figures().next().is_some()) {
            return Ok(None);
        }
        let mut blobs: HashMap<_, Arc<[u8]>> = HashMap::new();
        for digest in rows.iter().flat_map(|row| row.object.into_iter().chain(row.launch)) {
            if let std::collections::hash_map::Entry::Vacant(place) = blobs.entry(digest) {
                let Some(blob) = store.blob(digest)? else { return Ok(None) };
                place.insert(blob.into());
            }
        }
        let launches = rows.iter().filter_map(|row| row.launch);
        let plans: HashMap<_, _> =
            launches.map(|digest| Ok((digest, Plan::decode(&blobs[&digest])?))).collect::<Result<_>>()?;
        let task = |row: &&'_ Arc<KernelResult>| Some((row.object?, row.launch, row.name()));
        let tasks: Vec<_> = (rows.iter().filter_map(|row| task(row).zip(Some(row.symbol.as_deref()))))
            .map(|((digest, launch, origin), entry)| Task {
                object: &blobs[&digest],
                digest,
                origin,
                entry,
                launch: launch.map(|launch| (launch, &plans[&launch])),
            })
            .collect();
        let mut new = NewRun { info: RunInfo { model: MODEL_VERSION, ..run.entry.info.clone() }, ..NewRun::default() };
        let figures = self.figures(&tasks, cache, &mut new)?;
        new.results.extend(run.results.iter().filter(|row| !has_figures(row)).map(|row| KernelResult::clone(row)));
        for (old, figures) in rows.into_iter().zip(figures) {
            let Ok(mut found) = figures else { bail!("the stored launch of {} does not fit its code", old.name()) };
            let KernelResult { status, message, mut notes, metrics, code, outputs, .. } =
                found.pop().context("an entry point has no figures")?;
            notes.extend(old.notes.iter().filter(|note| note.starts_with(RETARGETED)).cloned());
            new.results.push(KernelResult {
                status,
                message,
                notes,
                metrics,
                code,
                outputs,
                ..KernelResult::clone(old)
            });
        }
        new.results.sort_by(|a, b| a.key().cmp(&b.key()));
        Ok(Some(new))
    }
}
