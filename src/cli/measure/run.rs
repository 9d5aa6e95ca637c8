//! `wavegauge run`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::options::Options;
use crate::cli::{Common, Format};
use crate::harness::Shard;
use crate::history::Repo;
use crate::record::{Commit, Status};
use crate::store::Store;

/// How many failures are listed; `show` has them all.
const LISTED: usize = 20;

/// Compile kernels, simulate them, and store the figures
#[derive(Args)]
#[command(after_help = "\
Examples:
  wavegauge run --llvm 19 --label old            the built-in suites, with an installed LLVM
  wavegauge run --llvm build --repo .            with a build tree, recorded under its commit
  wavegauge run kernels/ --target gfx90a         every file of code in a folder
  wavegauge run micro -k 'fft*' --llc-arg=-O1    some kernels, with a flag")]
pub struct Run {
    /// The compiler: a major version, or a build or install tree [default: the newest installed]
    #[arg(long, value_name = "N|DIR")]
    llvm: Option<String>,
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
        let request = self.options.request(self.shard)?;
        let store = Store::create(&common.db)?;
        let mut new = self.options.measure(&request, self.llvm.as_deref(), &store)?;
        (new.info.label, new.info.commit) = (self.label, commit);
        let run = store.load(store.record(&new)?)?;
        let mut out = io::BufWriter::new(io::stdout().lock());
        if common.format == Format::Json {
            serde_json::to_writer(&mut out, &run)?;
            writeln!(out)?;
        } else {
            let counts: Vec<_> = run.entry.statuses.iter().map(|(status, count)| format!("{count} {status}")).collect();
            writeln!(out, "Recorded run {}: {}", run.entry.id, counts.join(", "))?;
            for row in run.results.iter().filter(|row| row.status != Status::Ok).take(LISTED) {
                writeln!(
                    out,
                    "  {} {} {}: {}",
                    row.name(),
                    row.target,
                    row.status,
                    row.message.as_deref().unwrap_or("")
                )?;
            }
        }
        out.flush()?;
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
