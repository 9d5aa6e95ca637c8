//! `wavegauge merge`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::print;
use crate::cli::Common;
use crate::report::document::{Document, Line};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    /// The databases to copy from
    #[arg(required = true, value_name = "DB")]
    sources: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, common: &Common) -> Result<()> {
        // A misspelt name is found before anything is created or copied.
        self.sources.iter().try_for_each(|source| Store::open(source).map(drop))?;
        let mut merged = Vec::new();
        for source in &self.sources {
            merged.push((source.display().to_string(), Store::open(source)?.merge_into(&common.db)?));
        }
        let runs = Store::open(&common.db)?.runs()?;
        let waiting: Vec<_> = runs.iter().filter_map(|run| Some((run, run.info.missing_shards()?))).collect();
        let sources: Vec<_> = merged.iter().map(|(source, runs)| json!({ "source": source, "runs": runs })).collect();
        let incomplete: Vec<_> = waiting.iter().map(|(run, _)| run.id).collect();
        print::answer(common.format, &json!({ "sources": sources, "incomplete": incomplete }), || {
            let mut document = Document::default();
            let rows = merged.iter().map(|(source, runs)| {
                let counts = [runs.added, runs.updated, runs.known].map(|count| count.to_string().into());
                [Line::code(source)].into_iter().chain(counts).collect()
            });
            document.table(&["database", ">new runs", ">added to", ">known"], rows);
            document
                .list(waiting.iter().map(|(run, missing)| Line::code(run.name()).then(format!(" still {missing}"))));
            document
        })
    }
}
