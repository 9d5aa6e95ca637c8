//! `wavegauge diff`

use anyhow::{Result, bail};
use serde::Serialize;

use super::print;
use super::select::{Repository, Rows};
use crate::cli::Common;
use crate::compare::assembly::{Diff, Renaming};
use crate::compare::policy::Pattern;
use crate::compare::{Family, Outcome, Row, ensure_comparable, pair};
use crate::report::assembly;
use crate::report::document::Document;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// The earlier run: a label, an id or a git revision
    base: String,
    /// The later run
    head: String,
    /// The kernel: its name, with or without its suite, or a glob
    kernel: Pattern,
    /// Only these targets
    #[arg(long, value_name = "T,...", value_delimiter = ',')]
    target: Vec<Pattern>,
    /// The number of lines round each change
    #[arg(short = 'U', long, value_name = "LINES", default_value_t = assembly::CONTEXT)]
    context: usize,
    /// Also show the lines in which only register numbers differ
    #[arg(long)]
    registers: bool,
    #[command(flatten)]
    repository: Repository,
}

#[derive(Serialize)]
struct KernelDiff<'a> {
    #[serde(flatten)]
    row: &'a Row,
    #[serde(flatten)]
    diff: Option<&'a Diff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Args {
    pub fn run(self, common: &Common) -> Result<()> {
        let store = Store::open(&common.db)?;
        let names = self.repository.names(&store);
        let head = names.run(&self.head)?;
        let mut runs = store.load_many([names.base(&self.base, &head)?.id, head.id])?;
        Rows { filter: vec![self.kernel], target: self.target }.apply(&mut runs)?;
        let [base, head] = &runs;
        // Code can be compared whichever models measured it; figures cannot.
        let has_figures = ensure_comparable(&base.entry, &head.entry).is_ok();
        let mut rows = Vec::new();
        for (old, new) in pair(&base.results, &head.results) {
            let mut row = Row::between(old, new, &head.entry.info);
            row.changes.retain(|change| has_figures && !change.sampled);
            row.settle(Family::of(1));
            rows.push(row);
        }
        if rows.iter().any(|row| row.outcome != Outcome::Skipped) {
            rows.retain(|row| row.outcome != Outcome::Skipped);
        }

        let renaming = if self.registers { Renaming::Shown } else { Renaming::Ignored };
        let diffs = assembly::diffs(&store, &rows.iter().collect::<Vec<_>>(), renaming)?;
        if let (Some(Err(error)), true) = (diffs.first(), diffs.iter().all(Result::is_err)) {
            bail!("there is no diff of {} on {}: {error:#}", rows[0].subject().name(), rows[0].subject().target);
        }
        let kernels = rows.iter().zip(&diffs).map(|(row, diff)| KernelDiff {
            row,
            diff: diff.as_ref().ok(),
            error: diff.as_ref().err().map(|error| format!("{error:#}")),
        });
        print::answer(common.format, &kernels.collect::<Vec<_>>(), || {
            let mut document = Document::default();
            rows.iter()
                .zip(&diffs)
                .for_each(|(row, diff)| document.append(assembly::document(row, diff, self.context)));
            document
        })
    }
}
