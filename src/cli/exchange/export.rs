//! `wavegauge export`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use crate::cli::Common;
use crate::cli::results::select::Repository;
use crate::exchange::{self, Foreign, Sheet};
use crate::history::Repo;
use crate::metric::Better;
use crate::record::RunInfo;
use crate::store::Store;

/// Print a run in another tool's format, or whole in our own
#[derive(Args)]
#[command(after_help = "Examples:
  wavegauge export new --as lit > new.json
  wavegauge export new --as lnt --target gfx942 --repo ~/llvm-project > report.json
  wavegauge export new --as github --metric cycles,vgprs > benchmark.json")]
pub struct Export {
    /// A label, an id, or a git revision
    run: String,
    /// The format
    #[arg(long = "as", value_name = "FORMAT")]
    kind: Kind,
    /// Only these targets. With several, each name ends in @TARGET
    #[arg(long, value_name = "T,...", value_delimiter = ',')]
    target: Vec<String>,
    /// Only these metrics
    #[arg(long, value_name = "METRIC,...", value_delimiter = ',')]
    metric: Vec<String>,
    /// The run's place in LNT's order [default: its commit count, or else its compiler's version, or else its time]
    #[arg(long, value_name = "N")]
    order: Option<String>,
    #[command(flatten)]
    repository: Repository,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// lit's JSON, for llvm-test-suite's compare.py
    #[value(alias = "lit-json")]
    Lit,
    /// An LNT report
    Lnt,
    /// The YAML schema that LNT needs for it
    LntSchema,
    /// Lines for shader-db's report.py
    #[value(alias = "shaderdb")]
    ShaderDb,
    /// Bencher Metric Format
    #[value(alias = "bmf")]
    Bencher,
    /// github-action-benchmark's customSmallerIsBetter
    #[value(alias = "github-action-benchmark")]
    Github,
    /// github-action-benchmark's customBiggerIsBetter: occupancy and rates
    GithubBigger,
    /// A line for each kernel and target
    Csv,
    /// The whole run with its code objects, which `import` reads back
    Json,
}

impl Export {
    pub fn run(self, common: &Common) -> Result<()> {
        let store = Store::open(&common.db)?;
        let run = store.load(self.repository.names(&store).run(&self.run)?.id)?;
        let mut out = BufWriter::new(io::stdout().lock());
        let format = match self.kind {
            Kind::Lit => Foreign::Lit,
            Kind::Lnt => Foreign::Lnt(self.order.map_or_else(|| order(&run.entry.info, &self.repository.repo), Ok)?),
            Kind::LntSchema => Foreign::LntSchema,
            Kind::ShaderDb => Foreign::ShaderDb,
            Kind::Bencher => Foreign::Bencher,
            Kind::Github => Foreign::Github(Better::Lower),
            Kind::GithubBigger => Foreign::Github(Better::Higher),
            Kind::Csv => Foreign::Csv,
            Kind::Json => {
                let is_whole = self.target.is_empty() && self.metric.is_empty();
                ensure!(is_whole, "--as json writes the whole run; leave out --target and --metric");
                exchange::write_native(&run, |digest| store.blob(digest), &mut out)?;
                return Ok(out.flush()?);
            }
        };
        let sheet = Sheet::new(&run, &self.target, &self.metric)?;
        format.write(&sheet, &mut out)?;
        if let Some(missing) = run.entry.info.missing_shards() {
            eprintln!("warning: the run {missing}, so some kernels are missing");
        }
        if !format.tells_failures() && sheet.failures() > 0 {
            eprintln!("warning: this format cannot tell of failures; failing results left out: {}", sheet.failures());
        }
        Ok(out.flush()?)
    }
}

/// LNT sorts runs by the digits of this text, so a hash will not do.
fn order(info: &RunInfo, repo: &Path) -> Result<String> {
    let Some(commit) = &info.commit else { return Ok(info.compiler.clone().unwrap_or_else(|| info.time.to_string())) };
    let count = || -> Result<usize> {
        let repo = Repo::open(repo)?;
        let line: Vec<_> = repo.first_parents(repo.resolve(&commit.id)?)?.collect();
        // A shallow clone lacks the last.
        repo.resolve(&line[line.len() - 1].to_string())?;
        Ok(line.len())
    };
    let count = count().context("LNT needs the commit's count; name its repository with --repo, or give --order")?;
    Ok(count.to_string())
}
