//! `wavegauge compare`, and the answer that it shares with `gate` and `bench`.

use std::io::{self, Write};
use std::mem::ManuallyDrop;

use anyhow::Result;
use serde::Serialize;

use super::print;
use super::select::Sides;
use crate::cli::{Common, Format};
use crate::compare::Comparison;
use crate::compare::gate::Verdict;
use crate::history::Baseline;
use crate::record::Run;
use crate::report::assembly;
use crate::report::comparison::Review;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    #[command(flatten)]
    detail: Detail,
}

/// How much to print.
#[derive(clap::Args)]
pub struct Detail {
    /// List every kernel and metric that changed; Markdown still fits a GitHub comment
    #[arg(long)]
    all: bool,
}

impl Args {
    pub fn run(self, common: &Common) -> Result<()> {
        let store = Store::open(&common.db)?;
        let (runs, baseline) = self.sides.load(&store)?;
        // Freeing the rows one by one, just before the process ends, would take a tenth of its time.
        let runs = ManuallyDrop::new(runs);
        ManuallyDrop::new(Answer::new(&store, &runs, baseline)?).print(&store, common.format, &self.detail, None)
    }
}

/// A comparison on its way to the user.
#[derive(Serialize)]
pub struct Answer {
    #[serde(flatten)]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<Baseline>,
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl Answer {
    pub fn new(store: &Store, [base, head]: &[Run; 2], baseline: Option<Baseline>) -> Result<Answer> {
        let mut comparison = Comparison::of(base, head, &|digest| store.blob(digest))?;
        comparison.differences.splice(0..0, baseline.iter().map(Baseline::to_string));
        Ok(Answer { verdict: None, baseline, comparison })
    }

    /// Prints it. `reproduce` is the command that gave it, where one command did.
    pub fn print(&self, store: &Store, format: Format, detail: &Detail, reproduce: Option<String>) -> Result<()> {
        let mut review = Review::of(&self.comparison, self.verdict.as_ref());
        review.rows = review.rows.filter(|_| !detail.all);
        if format != Format::Markdown {
            return print::answer(format, self, || review.document());
        }
        let reproduce = reproduce.unwrap_or_else(|| self.commands());
        // A machine that only merges and gates may have no disassembler, and the verdict needs none.
        let diffs = assembly::excerpts(store, &self.comparison).unwrap_or_else(|error| {
            eprintln!("warning: the assembly diffs are left out: {error:#}");
            Vec::new()
        });
        let comment = Review { reproduce: Some(&reproduce), diffs: &diffs, ..review }.comment();
        Ok(io::stdout().lock().write_all(comment.as_bytes())?)
    }

    /// The commands that made both runs, and this one.
    fn commands(&self) -> String {
        let this: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let mut commands = vec![&self.comparison.base.info.command, &self.comparison.head.info.command, &this];
        commands.dedup();
        let line = |words: &Vec<String>| shlex::try_join(words.iter().map(String::as_str)).ok();
        let lines = commands.into_iter().filter(|words| !words.is_empty()).filter_map(line);
        lines.map(|line| format!("wavegauge {line}\n")).collect()
    }
}
