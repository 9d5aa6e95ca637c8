//! The first page: the latest state, trends, recent steps and standing failures.

use std::cmp::Reverse;

use anyhow::Result;
use maud::{Markup, html};

use super::address::{Kernel, Page};
use super::layout::{View, commit_link, run_subject};
use super::{cells, comparison, lists, trends};
use crate::compare::Outcome;
use crate::history::steps::{self, Creep, Step};
use crate::record::{KernelResult, RunEntry, Status};
use crate::report::words::{self, clip, count, date, figure, percent};

/// How many runs count as recent.
const RECENT: usize = 50;
const STEPS: usize = 8;
const KERNELS_A_STEP: usize = 6;
const FAILURES: usize = 20;
const SUITES: usize = 200;
const OPEN_SUITES: usize = 3;
const CHART_BYTES: usize = 300_000;

pub fn page(view: View<'_>) -> Result<Markup> {
    let snapshot = view.snapshot;
    let Some(&latest) = snapshot.line.last() else { return Ok(view.frame("Overview", first_steps(view))) };
    let run = snapshot.run(latest);
    let recent = snapshot.entries(&snapshot.line[snapshot.line.len().saturating_sub(RECENT + 1)..]);
    let ends = [snapshot.line[0], latest];
    let body = html! {
        p.crumb { "Latest of " (count(snapshot.line.len(), "run")) " on the main line" }
        h1 { (view.run_link(latest)) " " span.subject { (run_subject(run)) } }
        p.lead {
            (commit_link(run)) " Measured " (date(run.info.time)) ". "
            @if let Some(href) = view.optional(&Page::Comparison(ends)).filter(|_| snapshot.line.len() > 2) {
                a href=(href) { "Compare it with the first run" } ". "
            }
        }
        (tiles(view, run)?)
        (side_runs(view))
        @if recent.len() == 1 {
            .empty {
                p { "Trends and steps appear with a second run. Measure another version or commit of the compiler:" }
                pre { "wavegauge run --llvm 19\nwavegauge report" }
            }
            h2 { "Results" }
            (lists::results(view, &snapshot.latest, 350_000))
        } @else {
            (suites(view)?)
            (changes(view, &recent)?)
        }
        (failures(view)?)
    };
    Ok(view.frame("Overview", body))
}

fn first_steps(view: View<'_>) -> Markup {
    html! {
        @if view.snapshot.runs.is_empty() {
            h1 { "No runs yet" }
        } @else {
            h1 { "No runs on the main line yet" }
            p.lead {
                "Runs of branches, of uncommitted changes and of single shards are on no trend. See "
                a href=(view.href(&Page::Runs(1))) { "the list of runs" } "."
            }
        }
        .empty {
            p { "Measure two versions of the compiler, and this page shows what changed between them:" }
            pre { "wavegauge run --llvm 19\nwavegauge run --llvm 22\nwavegauge report" }
        }
    }
}

/// The runs off the main line that were recorded last, if they are news.
fn side_runs(view: View<'_>) -> Markup {
    let recent = view.snapshot.runs.iter().rev().take(10);
    let runs: Vec<_> = recent.filter(|run| view.snapshot.position(run.id).is_none()).take(3).collect();
    html! {
        @if !runs.is_empty() {
            h2 { "Recent runs of branches and experiments" }
            (cells::table(lists::run_head(), html! { @for run in runs { (lists::run_row(view, run)) } }))
        }
    }
}

fn tiles(view: View<'_>, run: &RunEntry) -> Result<Markup> {
    let rows = || view.snapshot.latest.iter().filter(|row| row.status != Status::Skipped);
    let failing = rows().filter(|row| cells::is_failure(row.status)).count();
    let base = view.snapshot.base_of(view.store, run.id)?;
    let judged = base.map(|base| comparison::judge(view, [base, run.id])).transpose()?.and_then(Result::ok);
    Ok(html! {
        .tiles {
            (cells::tile("results", html!((figure(rows().count() as f64))), html! {
                @if failing == 0 { "none failing" } @else { a.bad href="#failures" { (figure(failing as f64)) " failing" } }
            }))
            @if let Some((comparison, verdict)) = &judged {
                @if let Ok(verdict) = verdict {
                    (cells::tile("gate", html! {
                        a.bad[!verdict.passed].good[verdict.passed] href=(view.run_href(run.id)) {
                            @if verdict.passed { "passed" } @else { "failed" }
                        }
                    }, html! { "against " (view.run_link(comparison.base.id)) }))
                }
                (comparison::tiles(comparison))
            }
        }
    })
}

/// The largest suites come first, and the others are folded away.
fn suites(view: View<'_>) -> Result<Markup> {
    let latest = &view.snapshot.latest;
    let size = |suite: &str| {
        latest.partition_point(|row| *row.suite <= *suite) - latest.partition_point(|row| *row.suite < *suite)
    };
    let mut suites: Vec<_> = view.snapshot.suites.keys().collect();
    suites.sort_by_cached_key(|suite| Reverse(size(suite)));
    let (mut sections, mut bytes) = (Vec::new(), 0);
    for &suite in suites.iter().take(SUITES) {
        let charts = if bytes < CHART_BYTES { trends::charts(view, suite, 4)? } else { Vec::new() };
        let fits = |chart: &Markup| {
            bytes += chart.0.len();
            bytes < CHART_BYTES
        };
        let charts: Vec<_> = charts.into_iter().take_while(fits).collect();
        let href = view.href(&Page::Suite(suite.clone()));
        sections.push(html! {
            h3 {
                a href=(href) { (clip(suite, 80)) }
                small { (trends::summary(view, suite)) " · " a href=(href) { "all trends" } }
            }
            .charts { @for chart in charts { (chart) } }
        });
    }
    let (open, folded) = sections.split_at(sections.len().min(OPEN_SUITES));
    Ok(html! {
        h2 { "Trends" }
        p.note { (trends::EXPLANATION) " Click a step to see its run." }
        @for section in open { (section) }
        @if !folded.is_empty() {
            details {
                summary { (count(suites.len() - open.len(), "smaller suite")) }
                @for section in folded { (section) }
                (cells::cut(sections.len(), suites.len(), "Each kernel's page links to its suite."))
            }
        }
    })
}

fn changes(view: View<'_>, recent: &[&RunEntry]) -> Result<Markup> {
    let changes = steps::find(view.store, recent)?;
    let mut largest: Vec<_> = changes.steps.iter().take(STEPS).collect();
    largest.sort_by_key(|step| Reverse(step.position));
    Ok(html! {
        h2 #steps { "Recent steps" }
        @if largest.is_empty() {
            p.empty { "No kernel moved by as much as 1% in the last " (count(recent.len(), "run")) "." }
        } @else {
            p.note { "The largest in the last " (count(recent.len(), "run")) ", newest first." }
        }
        @for found in largest { (step(view, found)) }
        @if let Some(&run) = changes.model_changes.last() {
            p.note {
                "wavegauge's model changes at " (view.run_link(run)) ", so no step is sought there. "
                code { "wavegauge remeasure" } " brings older runs up to date."
            }
        }
        @if !changes.creep.is_empty() {
            h2 { "Slow creep" }
            p.note { "Losses made of steps that are each too small to fail the gate." }
            (cells::table(
                html! { th { "kernel" } th { "target" } th { "metric" } th.n { "rise" } th.n { "steps" } th { "since" } },
                html! { @for found in changes.creep.iter().take(10) { (creep(view, found)) } },
            ))
            (cells::cut(10, changes.creep.len(), "`wavegauge changes` lists them all."))
        }
    })
}

fn step(view: View<'_>, step: &Step<'_>) -> Markup {
    let is_loss = |found: &&steps::KernelStep| found.row.outcome < Outcome::Changed || found.row.harm() > 0.0;
    let worse = step.kernels.iter().filter(is_loss).count();
    // A kernel that moved alike on every target would crowd out the others.
    let mut named = rustc_hash::FxHashSet::default();
    let mut distinct: Vec<_> = step.kernels.iter().filter(|found| named.insert(found.row.subject().name())).collect();
    let losses = distinct.iter().copied().filter(is_loss).take(KERNELS_A_STEP * 2 / 3).collect::<Vec<_>>();
    distinct.retain(|found| !losses.iter().any(|loss| std::ptr::eq(*loss, *found)));
    html! {
        article.step {
            header {
                h3 { (view.run_link(step.run.id)) " " span.subject { (run_subject(step.run)) } }
                span.note {
                    @if let Some(commit) = &step.run.info.commit {
                        (commit_link(step.run)) " · " (clip(&commit.author, 40)) " · " (date(commit.time)) " · "
                    }
                    a href=(view.run_href(step.run.id)) {
                        (figure(worse as f64)) " worse, " (figure((step.kernels.len() - worse) as f64)) " better"
                    }
                }
            }
            .frame { table { tbody {
                @for found in losses.into_iter().chain(distinct).take(KERNELS_A_STEP) {
                    @let kernel = Kernel::of(found.row.subject());
                    tr {
                        td { (view.kernel_link(&kernel)) }
                        td { (clip(&kernel.lane.target, 24)) }
                        td.what {
                            (cells::line(&words::what_happened(&found.row, 2)))
                            @if let Some(run) = found.undone_in { " " span.tag { "undone in " (view.run_link(run)) } }
                        }
                        td.n { (comparison::diff_link(view, [found.previous_run, step.run.id], &found.row)) }
                    }
                }
            } } }
        }
    }
}

fn creep(view: View<'_>, creep: &Creep) -> Markup {
    html! {
        tr {
            td {
                @if let Some(name) = &creep.kernel {
                    (view.kernel_link(&Kernel { lane: creep.lane.clone(), name: name.clone() }))
                } @else {
                    a href=(view.href(&Page::Suite(creep.lane.suite.clone()))) { "geomean of " (clip(&creep.lane.suite, 80)) }
                }
            }
            td { (clip(&creep.lane.target, 24)) }
            td { (creep.metric) }
            td.n.bad { (percent(creep.percent)) }
            td.n { (creep.steps) }
            td { (view.run_link(creep.since)) }
        }
    }
}

fn failures(view: View<'_>) -> Result<Markup> {
    let mut failing: Vec<_> = view.snapshot.latest.iter().filter(|row| cells::is_failure(row.status)).collect();
    failing.sort_by_key(|row| row.status);
    let rows = failing.iter().take(FAILURES).map(|row| failure(view, row)).collect::<Result<Vec<_>>>()?;
    Ok(html! {
        h2 #failures { "Standing failures" }
        @if rows.is_empty() {
            p.empty { "No kernel fails in the latest run." }
        } @else {
            (cells::table(
                html! { th { "kernel" } th { "target" } th { "status" } th { "since" } th { "message" } },
                html! { @for row in &rows { (row) } },
            ))
            (cells::cut(rows.len(), failing.len(), "The list of kernels has them all."))
        }
    })
}

fn failure(view: View<'_>, row: &KernelResult) -> Result<Markup> {
    let (kernel, line) = (Kernel::of(row), &view.snapshot.line);
    let points = view.store.history(&kernel.lane, &kernel.name, line)?;
    let failing =
        points.iter().rev().take_while(|point| point.result.as_ref().is_some_and(|it| it.status == row.status));
    Ok(html! {
        tr {
            td { (view.kernel_link(&kernel)) }
            td { (clip(&row.target, 24)) }
            td { (cells::status(row.status)) }
            td { @if let Some(first) = failing.last() { (view.run_link(line[first.position])) } }
            td.what { code { (clip(row.message.as_deref().unwrap_or_default(), 200)) } }
        }
    })
}
