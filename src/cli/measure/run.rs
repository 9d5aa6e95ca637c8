//! `wavegauge run`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::options::{Compiler, Options};
use crate::cli::Common;
use crate::cli::results::print;
use crate::harness::{Shard, UNRESOLVED};
use crate::history::Repo;
use crate::record::{self, Commit, Status};
use crate::report;
use crate::report::document::{Document, Line};
use crate::store::Store;

/// How many rows are listed; `show` has them all.
const LISTED: usize = 30;

/// Compile kernels, simulate them, and store the figures
#[derive(Args)]
#[command(after_help = "\
Examples:
  wavegauge run --llvm 19 --label old            the built-in suites, with an installed LLVM
  wavegauge run --llvm build --repo .            with a build tree, recorded under its commit
  wavegauge run kernels/ --target gfx90a         every file of code in a folder
  wavegauge run micro -k 'fft*' --llc-arg=-O1    some kernels, with a flag")]
pub struct Run {
    #[command(flatten)]
    compiler: Compiler,
    /// A name for the run
    #[arg(long, value_parser = NonEmptyStringValueParser::new(), value_name = "NAME")]
    label: Option<String>,
    /// The compiler's git repository, whose commit the run is recorded under
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// The commit that the compiler was built from [default: the repository's HEAD]
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// Do only part K of N; `merge` joins the parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    options: Options,
}

impl Run {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let commit = self.commit()?;
        let request = self.options.inputs.request(self.shard)?;
        let store = Store::create(&common.db)?;
        let mut new = self.options.measure(&request, self.compiler.llvm.as_deref(), &store)?;
        (new.info.label, new.info.commit) = (self.label, commit);
        let run = store.load(store.record(&new)?)?;
        print::answer(common.format, &run, || summary(&run))?;
        Ok(ExitCode::SUCCESS)
    }

    fn commit(&self) -> Result<Option<Commit>> {
        if self.repo.is_none() && self.commit.is_none() {
            return Ok(None);
        }
        let repo = Repo::open(self.repo.as_deref().unwrap_or(Path::new(".")))?;
        repo.commit(self.commit.as_deref().unwrap_or("HEAD")).map(Some)
    }
}

/// A small run is shown whole, and a large one by its counts and first failures.
fn summary(run: &record::Run) -> Document {
    if run.results.len() <= LISTED {
        return report::runs::show(run, &[]);
    }
    let (mut document, id) = (Document::default(), run.entry.id);
    document.paragraph(Line::from(format!("Recorded run {id}: ")).then(report::runs::state(&run.entry)));
    // One cause, such as a target that the compiler lacks, needs saying only once.
    let mut causes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in run.results.iter().filter(|row| row.status != Status::Ok) {
        let message = row.message.as_deref().unwrap_or_default();
        let unlinked = message.split_once("; ").filter(|_| message.starts_with(UNRESOLVED));
        causes.entry((row.status, unlinked.map_or(message, |(_, why)| why))).or_default().push(row);
    }
    document.list(causes.into_iter().take(LISTED).map(|((status, message), rows)| {
        let more = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
        Line::code(rows[0].name()).then(format!(" on {}{more}, {status}: ", rows[0].target)).then(Line::code(message))
    }));
    document.paragraph(Line::code(format!("wavegauge show {id}")).then(" prints every row."));
    document
}
