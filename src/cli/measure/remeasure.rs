//! `wavegauge remeasure`.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::options::jobs;
use super::progress::Bar;
use crate::MODEL_VERSION;
use crate::cli::Common;
use crate::cli::results::print;
use crate::harness::{Cache, Harness};
use crate::report::document::Document;
use crate::report::words::count;
use crate::store::Store;
use crate::toolchain::Disassembler;

/// The model of runs that another tool measured.
const FOREIGN: u32 = 0;

/// Measure stored runs again from their code, with this version's analysis and timing model
#[derive(Args)]
#[command(after_help = "\
No compiler is run. Each run is replaced whole, so the command can be stopped and started again.

Examples:
  wavegauge remeasure          after an upgrade: the runs of older models
  wavegauge remeasure --all    every run, with nothing taken from the cache")]
pub struct Remeasure {
    /// Also the runs that this model measured
    #[arg(long)]
    all: bool,
    /// How many things to do at once [default: the number of processors]
    #[arg(short, long, value_parser = jobs, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Remeasure {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let store = Store::open(&common.db)?;
        let (disassembler, bar) = (Disassembler::find(None)?, Bar::new());
        let harness = Harness::new(self.jobs, &bar)?;
        let mut cache = Cache::new(&disassembler, (!self.all).then_some(&store));
        let (mut done, mut without_code, mut changed) = (Vec::new(), Vec::new(), 0);
        for entry in store
            .runs()?
            .into_iter()
            .filter(|entry| entry.info.model != FOREIGN && (self.all || entry.info.model != MODEL_VERSION))
        {
            let old = store.load(entry.id)?;
            let new = harness.remeasure(&old, &store, &mut cache);
            let Some(new) = new.with_context(|| format!("cannot measure run {} again", entry.id))? else {
                without_code.push(entry.id);
                continue;
            };
            changed += new.results.iter().zip(&old.results).filter(|&(new, old)| *new != **old).count();
            store.replace(entry.id, &new)?;
            done.push(entry.id);
        }
        drop(harness);
        drop(bar);
        let summary = json!({ "model": MODEL_VERSION, "remeasured": done, "changed_rows": changed, "without_code": without_code });
        print::answer(common.format, &summary, || {
            let mut document = Document::default();
            let (runs, rows) = (count(done.len(), "run"), count(changed, "row"));
            document.paragraph(format!("Measured {runs} again with model {MODEL_VERSION}; {rows} changed."));
            if !without_code.is_empty() {
                document.paragraph(format!(
                    "Left alone, because the code is not stored: {}.",
                    count(without_code.len(), "run")
                ));
            }
            document
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
