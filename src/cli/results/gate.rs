//! `wavegauge gate`

use std::fs;
use std::io::Read;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::compare::{Answer, Detail};
use super::select::Sides;
use crate::cli::Common;
use crate::compare::gate;
use crate::compare::policy::Policy;
use crate::history::Baseline;
use crate::record::Run;
use crate::report::junit::junit;
use crate::store::Store;

const POLICY_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    #[command(flatten)]
    judging: Judging,
}

impl Args {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let gate = self.judging.prepare()?;
        let store = Store::open(&common.db)?;
        let (runs, baseline) = self.sides.load(&store)?;
        let passed = gate.answer(common, &store, &ManuallyDrop::new(runs), baseline, None)?;
        Ok(ExitCode::from(u8::from(!passed)))
    }
}

/// The options of a command that gives the gate's verdict.
#[derive(clap::Args)]
pub struct Judging {
    /// A TOML file of limits, overrides and waivers
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Also write the verdict as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    detail: Detail,
}

/// Those options, with the policy read.
pub struct Gate {
    options: Judging,
    policy: Policy,
}

impl Judging {
    /// Reads the policy, so that a mistake in it is found before any measuring.
    pub fn prepare(self) -> Result<Gate> {
        let policy = self.policy.as_deref().map_or_else(|| Ok(Policy::default()), read_policy)?;
        Ok(Gate { options: self, policy })
    }
}

impl Gate {
    /// Compares, judges and prints. Returns whether the gate passed.
    pub fn answer(
        &self,
        common: &Common,
        store: &Store,
        runs: &[Run; 2],
        baseline: Option<Baseline>,
        reproduce: Option<String>,
    ) -> Result<bool> {
        let mut answer = ManuallyDrop::new(Answer::new(store, runs, baseline)?);
        let verdict = gate::judge(&answer.comparison, &self.policy)?;
        if let Some(path) = &self.options.junit {
            let is_input =
                |input: &Path| matches!((path.canonicalize(), input.canonicalize()), (Ok(a), Ok(b)) if a == b);
            ensure!(
                !is_input(store.path()) && !self.options.policy.as_deref().is_some_and(is_input),
                "--junit would overwrite {}; name another file",
                path.display()
            );
            fs::write(path, junit(&runs[1], &answer.comparison, &verdict))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let passed = answer.verdict.insert(verdict).passed;
        answer.print(store, common.format, &self.options.detail, reproduce)?;
        Ok(passed)
    }
}

pub fn read_policy(path: &Path) -> Result<Policy> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(POLICY_BYTES + 1).read_to_end(&mut bytes));
    let size = read.with_context(|| format!("cannot read the policy {}", path.display()))?;
    ensure!(size as u64 <= POLICY_BYTES, "{} is larger than the limit of {} MiB", path.display(), POLICY_BYTES >> 20);
    Policy::parse(&path.display().to_string(), &encoding_rs::UTF_8.decode(&bytes).0)
}
