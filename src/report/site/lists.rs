//! The lists of runs and of kernels, in parts of a bounded size.

use std::sync::Arc;

use maud::{Markup, html};

use super::address::{Kernel, Page};
use super::cells;
use super::layout::{View, commit_link, run_name, run_subject};
use super::snapshot::Snapshot;
use crate::record::{KernelResult, RunEntry, RunId};
use crate::report::runs::state;
use crate::report::words::{clip, count, date};

const RUNS_A_PART: usize = 500;
const KERNELS_A_PART: usize = 2500;

pub fn run_parts(snapshot: &Snapshot) -> usize {
    snapshot.runs.len().div_ceil(RUNS_A_PART).max(1)
}

pub fn kernel_parts(snapshot: &Snapshot) -> usize {
    snapshot.latest.len().div_ceil(KERNELS_A_PART).max(1)
}

pub fn part_with_run(snapshot: &Snapshot, id: RunId) -> usize {
    (snapshot.runs.len() - 1 - snapshot.age(id)) / RUNS_A_PART + 1
}

pub fn part_with_suite(snapshot: &Snapshot, suite: &str) -> usize {
    (snapshot.latest.partition_point(|row| *row.suite < *suite) / KERNELS_A_PART + 1).min(kernel_parts(snapshot))
}

pub fn runs(view: View<'_>, part: usize) -> Markup {
    let snapshot = view.snapshot;
    let runs = snapshot.runs.iter().rev().skip((part - 1) * RUNS_A_PART).take(RUNS_A_PART);
    let newest = |part: usize| snapshot.runs.iter().nth_back((part - 1) * RUNS_A_PART).map(run_name);
    let body = html! {
        h1 { "Runs" }
        p.lead { (count(snapshot.runs.len(), "run")) ", the last recorded first." }
        (compare_form(view, None))
        (pager(view, part, run_parts(snapshot), Page::Runs, |part| newest(part).unwrap_or_default()))
        (cells::sortable(run_head(), html! { @for run in runs { (run_row(view, run)) } }))
    };
    view.frame("Runs", body)
}

/// Asks the server to compare any two runs.
pub fn compare_form(view: View<'_>, runs: Option<[RunId; 2]>) -> Markup {
    let recent = || view.snapshot.runs.iter().rev().take(100);
    html! {
        @if view.site.plan.is_none() {
            form.compare action="/compare" {
                @for (side, name) in ["base", "head"].into_iter().enumerate() {
                    label {
                        (name)
                        input name=(name) required list="runs" placeholder="label, id or commit"
                            value=[runs.map(|runs| format!("id:{}", runs[side]))];
                    }
                }
                datalist #runs {
                    @for run in recent() { option value={"id:" (run.id)} { (run_name(run)) " · " (run_subject(run)) } }
                }
                button { "Compare" }
            }
        }
    }
}

pub fn run_head() -> Markup {
    html! {
        th.n { "id" } th { "run" } th { "commit" } th { "subject" } th { "recorded" } th { "flags" } th { "results" }
    }
}

pub fn run_row(view: View<'_>, run: &RunEntry) -> Markup {
    html! {
        tr id={"run-" (run.id)} {
            td.n { (run.id) }
            td {
                @if view.optional(&Page::Run(run.id)).is_some() { (view.run_link(run.id)) } @else { (run_name(run)) }
                @if view.snapshot.position(run.id).is_none() { " " span.tag { "off the main line" } }
            }
            td { (commit_link(run)) }
            td.what { (run_subject(run)) }
            td { (date(run.info.time)) }
            td { code { (clip(&[&run.info.llc_args[..], &run.info.clang_args].concat().join(" "), 80)) } }
            td.what { (cells::line(&state(run))) }
        }
    }
}

pub fn kernels(view: View<'_>, part: usize) -> Markup {
    let latest = &view.snapshot.latest;
    let rows = latest.chunks(KERNELS_A_PART).nth(part - 1).unwrap_or_default();
    let first = |part: usize| clip(&latest[(part - 1) * KERNELS_A_PART].name(), 32);
    let body = html! {
        h1 { "Kernels" }
        p.lead { (count(latest.len(), "result")) ", each from the main line's last run of its suite and target." }
        (pager(view, part, kernel_parts(view.snapshot), Page::Kernels, first))
        (results(view, rows, 1_800_000))
    };
    view.frame("Kernels", body)
}

/// A table of results with their leading figures, in about `bytes` at most.
pub fn results(view: View<'_>, rows: &[Arc<KernelResult>], bytes: usize) -> Markup {
    let mut metrics = cells::metrics_of(rows.iter().map(|row| &**row));
    metrics.truncate(7);
    let row = |row: &Arc<KernelResult>| {
        html! {
            tr {
                td { (view.kernel_link(&Kernel::of(row))) }
                td { (clip(&row.target, 24)) }
                td { (cells::status(row.status)) }
                @for metric in &metrics { (cells::figure_cell(row.figure(metric))) }
            }
        }
    };
    let (body, shown) = cells::fitting(rows.iter().map(row), bytes);
    let head = html! {
        th { "kernel" } th { "target" } th { "status" } @for metric in &metrics { (cells::metric_head(metric)) }
    };
    html! { (cells::sortable(head, body)) (cells::cut(shown, rows.len(), "`wavegauge show` lists them all.")) }
}

/// Links to each part of a list, named after its first row.
fn pager(
    view: View<'_>,
    current: usize,
    parts: usize,
    page: fn(usize) -> Page,
    first: impl Fn(usize) -> String,
) -> Markup {
    html! {
        @if parts > 1 {
            nav.pager aria-label="Parts of the list" {
                "The filter searches one part. From: "
                @for part in 1..=parts {
                    a.chip href=(view.href(&page(part))) aria-current=[(part == current).then_some("page")] { (first(part)) }
                }
            }
        }
    }
}
