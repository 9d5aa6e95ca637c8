//! The frame of every page, and the links between pages.

use maud::{DOCTYPE, Markup, html};

use super::address::{Kernel, Page};
use super::snapshot::Snapshot;
use super::{Site, lists};
use crate::record::{RunEntry, RunId};
use crate::report::words::{clip, date};
use crate::store::Store;

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E%3Cpath \
                    d='M2 18h6V6h7v7h7' fill='none' stroke='%230072B2' stroke-width='3.5'/%3E%3C/svg%3E";

pub const LEFT_OUT: &str = "Past this report's --code or --runs; wavegauge serve has it";

/// The site as one page sees it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub site: Site<'a>,
    pub store: &'a Store,
    pub snapshot: &'a Snapshot,
    /// The way from the page to the site's root.
    root: &'static str,
}

impl<'a> View<'a> {
    pub fn new(site: Site<'a>, page: &Page) -> View<'a> {
        View::from_root(site, if *page == Page::Overview { "" } else { "../" })
    }

    pub fn from_root(site: Site<'a>, root: &'static str) -> View<'a> {
        View { site, store: &site.source.store, snapshot: site.snapshot, root }
    }

    /// The address of a page that every report has.
    pub fn href(self, page: &Page) -> String {
        format!("{}{}", self.root, page.path())
    }

    /// The address of a page that a static report may have left out.
    pub fn optional(self, page: &Page) -> Option<String> {
        self.site.plan.is_none_or(|plan| plan.has(page)).then(|| self.href(page))
    }

    /// The address of a run's page, or else of its row in the list of runs.
    pub fn run_href(self, id: RunId) -> String {
        let row = || format!("{}#run-{id}", self.href(&Page::Runs(lists::part_with_run(self.snapshot, id))));
        self.optional(&Page::Run(id)).unwrap_or_else(row)
    }

    pub fn run_link(self, id: RunId) -> Markup {
        html!(a.run href=(self.run_href(id)) { (run_name(self.snapshot.run(id))) })
    }

    pub fn kernel_link(self, kernel: &Kernel) -> Markup {
        html! {
            a.kernel href=(self.href(&Page::History(kernel.clone()))) {
                span { (clip(&kernel.lane.suite, 40)) "/" } (clip(&kernel.name, 120))
            }
        }
    }

    /// A link to the diff between two runs, or word that it was left out.
    pub fn diff_link(self, runs: [RunId; 2], kernel: &Kernel) -> Markup {
        html! {
            @if let Some(href) = self.optional(&Page::Diff(runs, kernel.clone())) { a.chip href=(href) { "diff" } } @else { span.absent title=(LEFT_OUT) { "diff" } }
        }
    }

    /// A whole page.
    pub fn frame(self, title: &str, body: Markup) -> Markup {
        let sections = [("Overview", Page::Overview), ("Runs", Page::Runs(1)), ("Kernels", Page::Kernels(1))];
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (clip(title, 120)) " · wavegauge" }
                    link rel="icon" href=(ICON);
                    link rel="stylesheet" href=(self.href(&Page::Style));
                    script src=(self.href(&Page::Script)) {}
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header.bar {
                        a.brand href=(self.href(&Page::Overview)) { img src=(ICON) alt=""; "wavegauge" }
                        nav {
                            @for (name, page) in &sections {
                                a href=(self.href(page)) aria-current=[(*name == title).then_some("page")] { (name) }
                            }
                        }
                        form role="search" action=(self.href(&Page::Kernels(1))) {
                            input type="search" name="q" placeholder="Find a kernel" aria-label="Find a kernel";
                        }
                        button #theme hidden aria-label="Switch between light and dark" { "◐" }
                    }
                    main #main { (body) }
                    footer { "Cycles come from wavegauge's timing model, not from a GPU. Times are in UTC." }
                }
            }
        }
    }

    /// A page that only has something to say.
    pub fn notice(self, title: &str, text: &str) -> Markup {
        self.frame(title, html! { h1 { (title) } p.lead { (text) } })
    }
}

/// A run's short name: its label, its commit, its compiler or its number.
pub fn run_name(run: &RunEntry) -> String {
    match (&run.info.label, &run.info.commit, &run.info.compiler) {
        (None, None, Some(version)) => clip(version, 40),
        _ => clip(&run.name(), 40),
    }
}

/// What a run measured: its commit's subject, or its compiler.
pub fn run_subject(run: &RunEntry) -> String {
    match (&run.info.commit, &run.info.compiler) {
        (Some(commit), _) => clip(&commit.subject, 120),
        (None, Some(version)) => format!("LLVM {}", clip(version, 40)),
        (None, None) => format!("imported {}", date(run.info.time)),
    }
}

/// The first line of what the pointer finds at a run.
pub fn run_caption(run: &RunEntry) -> String {
    let commit = run.info.commit.as_ref().filter(|_| run.info.label.is_some());
    let commit = commit.map(|commit| format!("{commit} ")).unwrap_or_default();
    format!("{} · {commit}{}", run_name(run), clip(&run_subject(run), 60))
}

/// A commit's hash, linked to its page on the web.
pub fn commit_link(run: &RunEntry) -> Markup {
    let Some(commit) = &run.info.commit else { return html!() };
    // An imported run can hold any address, a script's too.
    match commit.link.as_ref().filter(|link| link.starts_with("https://") || link.starts_with("http://")) {
        Some(link) => html!(a href=(link) rel="noreferrer" { code { (commit) } }),
        None => html!(code { (commit) }),
    }
}
