//! `wavegauge generate`: writes a suite of random kernels, with their results on the host.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, value_parser};
use serde_json::json;

use crate::cli::{Common, Format};
use crate::generator::{self, MANIFEST, MARK};
use crate::toolchain::host::{self, Action, Expecter, Verdict};

/// Write a suite of random kernels, to search for wrong code
#[derive(Args)]
#[command(after_help = "\
Examples:
  wavegauge generate random && wavegauge run random --target gfx1201
  wavegauge generate one --seed 1234 --kernels 1      the kernel random_1234 alone")]
pub struct Generate {
    /// A new or empty folder, or one that this command wrote
    folder: PathBuf,
    /// How many kernels
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u32).range(1..=20_000), value_name = "N")]
    kernels: u32,
    /// The first kernel's seed; the others count up from it
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u32,
    /// The clang to compile for the host with [default: the newest installed]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
}

impl Generate {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let (folder, manifest) = (self.folder.display(), self.folder.join(MANIFEST));
        let clang = host::clang(self.clang.as_deref())?;
        let is_ours = fs::read(&manifest).is_ok_and(|text| text.starts_with(MARK.as_bytes()));
        let is_used = fs::read_dir(&self.folder).is_ok_and(|mut entries| entries.next().is_some());
        ensure!(is_ours || !is_used, "{folder} holds other files; name a new or empty folder");
        fs::create_dir_all(&self.folder).with_context(|| format!("cannot make the folder {folder}"))?;
        let seeds = u64::from(self.seed)..u64::from(self.seed) + u64::from(self.kernels);
        for (name, contents) in generator::suite(seeds)? {
            let path = self.folder.join(name);
            fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
        }
        let reports = Expecter { clang, filter: Vec::new(), action: Action::Write, trials: 0 }.run(&manifest)?;
        if let Some(report) = reports.iter().find(|report| report.verdict == Verdict::Failed) {
            bail!("{} did not run on the host: {}", report.kernel, report.message);
        }
        let summary = match common.format {
            Format::Json => json!({ "manifest": manifest.to_string_lossy(), "kernels": reports.len() }).to_string(),
            _ => format!("Wrote {} kernels and their expected outputs to {folder}", reports.len()),
        };
        writeln!(io::stdout(), "{summary}")?;
        Ok(ExitCode::SUCCESS)
    }
}
