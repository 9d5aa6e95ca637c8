//! `wavegauge show`

use anyhow::{Result, ensure};

use super::print;
use super::select::{Repository, Rows};
use crate::cli::Common;
use crate::metric::Metric;
use crate::report;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// A label, an id or a git revision
    run: String,
    /// The columns of the table; JSON always has every metric
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    metric: Vec<String>,
    #[command(flatten)]
    repository: Repository,
    #[command(flatten)]
    rows: Rows,
}

impl Args {
    pub fn run(self, common: &Common) -> Result<()> {
        let store = Store::open(&common.db)?;
        let mut runs = store.load_many([self.repository.names(&store).run(&self.run)?.id])?;
        self.rows.apply(&mut runs)?;
        let [run] = runs;
        for name in &self.metric {
            ensure!(
                Metric::named(name).is_some() || run.results.iter().any(|row| row.samples.contains_key(name)),
                "there is no metric `{name}`; `show --format json` has them all"
            );
        }
        print::answer(common.format, &run, || report::runs::show(&run, &self.metric))
    }
}
