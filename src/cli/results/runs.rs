//! `wavegauge runs`

use anyhow::Result;

use super::print;
use crate::cli::Common;
use crate::store::Store;
use crate::{history, report};

#[derive(clap::Args)]
pub struct Args {
    /// Only the runs on the main line's trend, in its order and not that of recording
    #[arg(long)]
    main_line: bool,
}

impl Args {
    pub fn run(self, common: &Common) -> Result<()> {
        let mut runs = Store::open(&common.db)?.runs()?;
        if self.main_line {
            runs = history::main_line(&runs).into_iter().cloned().collect();
        }
        print::answer(common.format, &runs, || report::runs::list(&runs))
    }
}
