//! `wavegauge prune`

use anyhow::Result;
use serde_json::json;

use super::print;
use super::select::Repository;
use crate::cli::Common;
use crate::history;
use crate::report::document::Document;
use crate::report::runs::list;
use crate::report::words::{count, figure};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// Drop these runs, whatever they are, in place of the old ones of branches, dirty work trees and bisections
    #[arg(value_name = "RUN", conflicts_with = "older_than")]
    runs: Vec<String>,
    /// How long ago a run must have been recorded
    #[arg(long, value_name = "DAYS", default_value = "30")]
    older_than: u32,
    /// Do it; without this, only say what would go
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    repository: Repository,
}

impl Args {
    pub fn run(self, common: &Common) -> Result<()> {
        let store = Store::open(&common.db)?;
        let names = self.repository.names(&store);
        let mut runs = self.runs.iter().map(|name| names.run(name)).collect::<Result<Vec<_>>>()?;
        if self.runs.is_empty() {
            let cutoff = jiff::Timestamp::now().as_second() - i64::from(self.older_than) * 24 * 3600;
            runs.extend(history::side_runs(&store.runs()?).filter(|run| run.info.time <= cutoff).cloned());
        }
        runs.sort_by_key(|run| run.id);
        runs.dedup();
        let ids: Vec<_> = runs.iter().map(|run| run.id).collect();
        let pruned = if self.yes { store.prune(&ids) } else { store.would_prune(&ids) }?;
        print::answer(common.format, &json!({ "done": self.yes, "runs": runs, "unused": pruned }), || {
            let mut document = if runs.is_empty() { Document::default() } else { list(&runs) };
            let (runs, blobs) = (count(runs.len(), "run"), count(pruned.blobs as usize, "unused object"));
            let what = format!("{runs} and {blobs} ({} kB)", figure(pruned.blob_bytes.div_ceil(1000) as f64));
            document.paragraph(match self.yes {
                true => format!("Dropped {what}."),
                false => format!("This would drop {what}. Nothing was changed; add --yes to do it."),
            });
            document
        })
    }
}
