//! `wavegauge bench`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::options::Options;
use super::sides::Sides;
use crate::cli::Common;
use crate::cli::results::gate::Judging;
use crate::store::Store;
use crate::toolchain::shell_words;

/// Measure two compilers, and print the answer for a reviewer
#[derive(Args)]
#[command(after_help = "\
Both runs are stored. The status is 0 whatever the verdict, unless --gate is given.

Examples:
  wavegauge bench --base 19 --head 22 --format markdown
  wavegauge bench --base build-main --head build --compile-time
  wavegauge bench --head build --head-llc-arg=-enable-misched=false micro")]
pub struct Bench {
    /// Label the runs NAME-base and NAME-head
    #[arg(long, value_parser = NonEmptyStringValueParser::new(), value_name = "NAME")]
    label: Option<String>,
    /// Exit with 1 if the verdict is a failure, as `gate` does
    #[arg(long)]
    gate: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    sides: Sides,
}

impl Bench {
    pub fn run(self, common: &Common) -> Result<ExitCode> {
        let gate = self.judging.prepare()?;
        let request = self.options.inputs.request(None)?;
        let configs = self.sides.configs(&self.options.inputs)?;
        let store = Store::create(&common.db)?;
        let mut ids = [0; 2];
        let runs = self.options.measure_each(&request, &configs, &store)?;
        for ((mut run, side), id) in runs.into_iter().zip(["base", "head"]).zip(&mut ids) {
            run.info.label = Some(self.label.as_ref().map_or(side.into(), |label| format!("{label}-{side}")));
            *id = store.record(&run)?;
        }
        let runs = store.load_many(ids)?;
        let reproduce = format!("wavegauge {}", shell_words(&runs[1].entry.info.command));
        let passed = gate.answer(common, &store, &runs, None, Some(reproduce))?;
        Ok(ExitCode::from(u8::from(self.gate && !passed)))
    }
}
