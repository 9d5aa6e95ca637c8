//! The dashboard. Each page is written once, for the static report and for the server.

mod address;
mod cells;
mod chart;
mod code;
mod comparison;
mod diff;
mod folder;
mod heat;
mod kernel;
mod layout;
mod lists;
mod occupancy;
mod overview;
mod plan;
mod profile;
mod server;
mod snapshot;
mod stalls;
mod trends;

use std::sync::OnceLock;

use anyhow::Result;

pub use folder::{Written, write};
pub use plan::Extent;
pub use server::serve;

use crate::compare::policy::Policy;
use crate::store::Store;
use crate::toolchain::Disassembler;
use address::Page;
use code::Code;
use layout::View;
use plan::Plan;
use snapshot::Snapshot;

/// What a dashboard is made from.
pub struct Source {
    store: Store,
    policy: Policy,
    /// Sought when a page first needs it. Without one, only the pages of code are lost.
    disassembler: OnceLock<Result<Disassembler>>,
}

impl Source {
    /// The runs of `store`, with verdicts by `policy`.
    pub fn new(store: Store, policy: Policy) -> Source {
        Source { store, policy, disassembler: OnceLock::new() }
    }
}

/// One state of the dashboard.
#[derive(Clone, Copy)]
struct Site<'a> {
    source: &'a Source,
    snapshot: &'a Snapshot,
    /// The pages of a static report. The server has every page.
    plan: Option<&'a Plan>,
}

impl Site<'_> {
    /// `code` holds the objects that the page needs, where they were decoded ahead.
    fn render(self, page: &Page, code: Option<&Code>) -> Result<String> {
        let view = View::new(self, page);
        let markup = match page {
            Page::Style => return Ok(include_str!("../../../reports/assets/style.css").to_owned()),
            Page::Script => return Ok(include_str!("../../../reports/assets/script.js").to_owned()),
            Page::Overview => overview::page(view)?,
            Page::Runs(part) => lists::runs(view, *part),
            Page::Kernels(part) => lists::kernels(view, *part),
            Page::Suite(suite) => trends::page(view, suite)?,
            Page::Run(run) => comparison::of_run(view, *run)?,
            Page::Comparison(runs) => comparison::of_pair(view, *runs)?,
            Page::History(kernel) => kernel::page(view, kernel)?,
            Page::Profile(kernel) => profile::page(view, kernel, code)?,
            Page::Diff(runs, kernel) => diff::page(view, *runs, kernel, code)?,
        };
        Ok(markup.into_string())
    }
}
