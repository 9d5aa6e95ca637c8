//! `wavegauge import`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser as Named;

use crate::cli::{Common, Format};
use crate::exchange::{self, Naming};
use crate::history::Repo;
use crate::store::Store;

const MAX_FILE_BYTES: u64 = 2 << 30;

/// Record a run from lit's JSON, an LNT report, Google Benchmark's JSON, or our own export
#[derive(Args)]
#[command(after_help = "Examples:
  wavegauge import results.json --label before
  wavegauge import first.json second.json third.json --repo ~/llvm-project")]
pub struct Import {
    /// The files of one run, or - for standard input. A test in several of them gets repeated samples
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A name for the run
    #[arg(long, value_name = "NAME", value_parser = Named::new())]
    label: Option<String>,
    /// What the tests ran on [default: what the file says, or host]
    #[arg(long, value_name = "T", value_parser = Named::new())]
    target: Option<String>,
    /// The suite of all the tests [default: the start of each name]
    #[arg(long, value_name = "NAME", value_parser = Named::new())]
    suite: Option<String>,
    /// Metrics of the file for which more is better, besides `score` and `*_per_second`
    #[arg(long, value_name = "METRIC,...", value_delimiter = ',')]
    higher_is_better: Vec<String>,
    /// The repository whose commit was measured
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// That commit [default: HEAD]
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
}

impl Import {
    pub fn run(self, common: &Common) -> Result<()> {
        let mut import = exchange::Import::default();
        for file in &self.files {
            let added = read(file).and_then(|bytes| import.add(&bytes));
            added.with_context(|| format!("cannot import {}", file.display()))?;
        }
        let naming = Naming { suite: self.suite, target: self.target };
        let finished = import.finish(&naming, jiff::Timestamp::now().as_second());
        let mut run = finished.with_context(|| format!("cannot import {}", self.files[0].display()))?;
        run.info.label = self.label.or(run.info.label);
        for name in &self.higher_is_better {
            let sampled = run.info.sampled.get_mut(name);
            sampled.with_context(|| format!("--higher-is-better: no test has samples of `{name}`"))?.higher_is_better =
                true;
        }
        if self.repo.is_some() || self.commit.is_some() {
            let repo = Repo::open(self.repo.as_deref().unwrap_or(Path::new(".")))?;
            run.info.commit = Some(repo.commit(self.commit.as_deref().unwrap_or("HEAD"))?);
        }
        let (id, results) = (Store::create(&common.db)?.record(&run)?, run.results.len());
        let mut out = io::stdout().lock();
        match common.format {
            Format::Json => {
                writeln!(out, "{}", serde_json::json!({"id": id, "label": run.info.label, "results": results}))
            }
            _ => writeln!(out, "Imported {results} result{} as run {id}.", if results == 1 { "" } else { "s" }),
        }?;
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let too_large = || format!("it is larger than the limit of {} GiB", MAX_FILE_BYTES >> 30);
    let mut bytes = Vec::new();
    let source: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, too_large());
        Box::new(File::open(path)?)
    };
    ensure!(source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_FILE_BYTES, too_large());
    Ok(bytes)
}
