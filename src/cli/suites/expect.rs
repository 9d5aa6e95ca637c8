//! `wavegauge expect`: writes a manifest's expected outputs, from a run on the host.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;

use crate::cli::{Common, Format};
use crate::toolchain::host::{self, Action, Expecter, Report, Verdict};

/// Write a manifest's `expect` files, by running its kernels on this machine's CPU
#[derive(Args)]
#[command(after_help = "Examples:\n  wavegauge expect mine/suite.toml\n  wavegauge expect mine --check")]
pub struct Expect {
    /// A suite.toml, or the folder that holds it
    suite: PathBuf,
    /// Only the kernels whose names match; can be repeated
    #[arg(short = 'k', long = "kernel", visible_alias = "filter", value_name = "GLOB")]
    filter: Vec<globset::Glob>,
    /// Write nothing, and fail unless the files agree with the host
    #[arg(long)]
    check: bool,
    /// How many more times to run each kernel, in other orders and with other legal roundings
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u32).range(..=1000), value_name = "N")]
    trials: u32,
    /// The clang to compile for the host with [default: the newest installed]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
}

impl Expect {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let manifest = if self.suite.is_dir() { self.suite.join("suite.toml") } else { self.suite };
        let expecter = Expecter {
            clang: host::clang(self.clang.as_deref())?,
            filter: self.filter.iter().map(globset::Glob::compile_matcher).collect(),
            action: if self.check { Action::Check } else { Action::Write },
            trials: self.trials,
        };
        let reports = expecter.run(&manifest)?;
        print(&reports, common.format)?;
        let failed = reports.iter().filter(|report| report.verdict == Verdict::Failed).count();
        ensure!(failed == 0, "{failed} of {} kernels failed, and their files were left alone", reports.len());
        Ok(ExitCode::SUCCESS)
    }
}

fn print(reports: &[Report], format: Format) -> Result<()> {
    let mut out = io::stdout().lock();
    if format == Format::Json {
        serde_json::to_writer_pretty(&mut out, reports)?;
        return Ok(writeln!(out)?);
    }
    let fence = if format == Format::Markdown { "```\n" } else { "" };
    let width = reports.iter().map(|report| report.kernel.len()).max().unwrap_or(0);
    write!(out, "{fence}")?;
    for Report { kernel, verdict, message } in reports {
        writeln!(out, "{}", format!("{kernel:width$}  {:9}  {message}", verdict.name()).trim_end())?;
    }
    Ok(write!(out, "{fence}")?)
}
