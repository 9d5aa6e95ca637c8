//! `wavegauge report`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::Options;
use crate::cli::Common;
use crate::cli::results::print;
use crate::report::document::Document;
use crate::report::site::{self, Extent};
use crate::report::words::count;
use crate::store::Store;

/// Write the dashboard as a static site, to open from disk or to publish
#[derive(Args)]
#[command(after_help = "Examples:
  wavegauge report                 then open wavegauge-report/index.html
  wavegauge report --out public --policy gate.toml")]
pub struct Report {
    /// The folder to write. Files in it that are not a report's are left alone
    #[arg(long, short, value_name = "DIR", default_value = "wavegauge-report")]
    out: PathBuf,
    /// How many of the newest runs get a page of their own. Charts always show all of history
    #[arg(long, value_name = "N", default_value_t = 200)]
    runs: usize,
    /// How many instructions the diffs and profiles may hold in all, largest changes first: a number, or `all`
    #[arg(long, value_name = "N", default_value = "1000000", value_parser = budget)]
    code: u64,
    #[command(flatten)]
    options: Options,
}

fn budget(text: &str) -> Result<u64, &'static str> {
    if text == "all" { Ok(u64::MAX) } else { text.parse().map_err(|_| "give a number of instructions, or `all`") }
}

impl Report {
    pub fn run(self, common: &Common) -> Result<()> {
        let source = self.options.source(Store::open(&common.db)?)?;
        let written = site::write(&source, &self.out, Extent { runs: self.runs, instructions: self.code })?;
        print::answer(common.format, &written, || {
            let mut document = Document::default();
            let (files, megabytes) = (count(written.files, "file"), written.bytes as f64 / 1e6);
            document.paragraph(format!("Wrote {files} ({megabytes:.1} MB). Open {}", written.index.display()));
            if written.left_out > 0 {
                let pages = count(written.left_out, "page");
                document.paragraph(format!(
                    "Left out {pages} of code with smaller changes; --code all or `serve` has them."
                ));
            }
            document
        })
    }
}
