//! A run against the one before it, and any two runs against each other.

use anyhow::Result;
use maud::{Markup, html};

use super::address::Kernel;
use super::layout::{View, commit_link, run_name, run_subject};
use super::{cells, heat, lists};
use crate::compare::gate::{self, Finding, Verdict};
use crate::compare::{Comparison, Outcome, Row, Total};
use crate::record::{KernelResult, RunEntry, RunId};
use crate::report::comparison::{Review, describe, tally};
use crate::report::runs::state;
use crate::report::words::{self, clip, count, date, figure, percent};

const TABLE_BYTES: usize = 1_100_000;
const FINDINGS: usize = 200;

/// A comparison with its verdict. Either may be impossible, for a reason that a page tells.
pub type Judged = Result<(Comparison, Result<Verdict>)>;

pub fn judge(view: View<'_>, runs: [RunId; 2]) -> Result<Judged> {
    let [base, head] = view.store.load_many(runs)?;
    Ok(Comparison::of(&base, &head, &|digest| view.store.blob(digest)).map(|comparison| {
        let verdict = gate::judge(&comparison, &view.site.source.policy);
        (comparison, verdict)
    }))
}

pub fn of_run(view: View<'_>, id: RunId) -> Result<Markup> {
    let (snapshot, run) = (view.snapshot, view.snapshot.run(id));
    let (base, position) = (snapshot.base_of(view.store, id)?, snapshot.position(id));
    let next = position.and_then(|position| snapshot.line.get(position + 1));
    let body = html! {
        p.crumb {
            "Run " (id) @if position.is_none() { ", off the main line" }
            @if let Some(base) = base { " · compared with " (view.run_link(base)) }
            @if let Some(&next) = next { " · next is " (view.run_link(next)) }
        }
        h1 { (run_name(run)) " " span.subject { (run_subject(run)) } }
        (facts(run))
        @if let Some(log) = &run.info.build_error {
            h2 { "The compiler did not build" }
            pre { (clip(log, 20_000)) }
        } @else if let Some(base) = base {
            (content(view, [base, id])?)
        } @else {
            p.empty { "No earlier run of the main line measured these suites and targets, so there is nothing to compare." }
            h2 { "Results" }
            (lists::results(view, &view.store.load(id)?.results, TABLE_BYTES))
        }
    };
    Ok(view.frame(&run_name(run), body))
}

pub fn of_pair(view: View<'_>, runs @ [base, head]: [RunId; 2]) -> Result<Markup> {
    let body = html! {
        p.crumb { "Comparison" }
        h1 { (view.run_link(base)) " → " (view.run_link(head)) }
        (lists::compare_form(view, Some(runs)))
        (content(view, runs)?)
    };
    Ok(view.frame(&runs.map(|id| run_name(view.snapshot.run(id))).join(" → "), body))
}

fn facts(run: &RunEntry) -> Markup {
    let info = &run.info;
    let texts = [
        ("author", info.commit.as_ref().map(|it| format!("{}, {}", it.author, date(it.time))).unwrap_or_default()),
        ("recorded", date(info.time)),
        ("pipeline", info.pipeline.clone()),
        ("llc flags", info.llc_args.join(" ")),
        ("clang flags", info.clang_args.join(" ")),
    ];
    html! {
        dl.facts {
            @if info.commit.is_some() { div { dt { "commit" } dd { (commit_link(run)) } } }
            @for (name, text) in texts.iter().filter(|(_, text)| !text.is_empty()) {
                div { dt { (name) } dd { (clip(text, 400)) } }
            }
            div { dt { "results" } dd { (cells::line(&state(run))) } }
        }
    }
}

fn content(view: View<'_>, runs: [RunId; 2]) -> Result<Markup> {
    let (comparison, verdict) = match judge(view, runs)? {
        Ok(judged) => judged,
        Err(error) => return Ok(html!(p.empty { "These runs cannot be compared: " (clip(&error.to_string(), 2000)) })),
    };
    let passed = verdict.as_ref().ok().map(|verdict| verdict.passed);
    let rows = comparison.rows.iter().flat_map(|row| row.head.as_deref());
    let mut metrics = cells::metrics_of(rows);
    metrics.retain(|metric| comparison.rows.iter().any(|row| row.change(metric).is_some()));
    metrics.truncate(6);
    Ok(html! {
        section.verdict.failed[passed == Some(false)].passed[passed == Some(true)] {
            div {
                strong { (passed.map_or("No verdict", |passed| if passed { "Gate passed" } else { "Gate failed" })) }
                span { (tally(&comparison)) }
                @if let Err(error) = &verdict { span { (clip(&error.to_string(), 2000)) } }
            }
            button #copy hidden { "Copy Markdown" }
            textarea #markdown hidden readonly aria-label="The review as Markdown" {
                (Review::of(&comparison, verdict.as_ref().ok()).comment())
            }
        }
        @if !comparison.differences.is_empty() {
            p.note { @for difference in &comparison.differences { (clip(difference, 400)) ". " } }
        }
        .tiles { (tiles(&comparison)) }
        @if let Ok(verdict) = &verdict {
            (findings(view, &comparison, "What fails the gate", &verdict.findings))
            (findings(view, &comparison, "Waived", &verdict.waived))
        }
        .pair { (heat::maps(view, &comparison, &metrics)) (totals(&comparison)) }
        @if !comparison.rows.is_empty() { h2 #kernels { "Kernels that differ" } (kernels(view, &comparison, &metrics)) }
    })
}

/// The geomeans of the four leading metrics.
pub fn tiles(comparison: &Comparison) -> Markup {
    let mut totals: Vec<_> = comparison.overall.iter().filter(|total| total.geomean.is_some()).collect();
    totals.sort_by_key(|total| cells::rank(&total.metric));
    html! {
        @for total in totals.into_iter().take(4) {
            (cells::tile(&total.metric, geomean(total), html! {
                @if total.unrepeated > 0 {
                    "no verdict without repeats"
                } @else {
                    (figure(total.hurt as f64)) " hurt, " (figure(total.helped as f64)) " helped"
                }
            }))
        }
    }
}

fn geomean(total: &Total) -> Markup {
    html!(span class=[cells::class(total.effect)] { (total.geomean.map(percent).unwrap_or_default()) })
}

fn findings(view: View<'_>, comparison: &Comparison, title: &str, findings: &[Finding]) -> Markup {
    let rows = html! {
        @for finding in findings.iter().take(FINDINGS) {
            @let row = finding.row.map(|row| &comparison.rows[row]);
            tr {
                td { @if let Some(row) = row { (view.kernel_link(&Kernel::of(row.subject()))) } @else { (clip(&finding.suite, 80)) } }
                td { (clip(&finding.target, 24)) }
                td.what { (cells::line(&describe(comparison, finding))) }
                td.faint { (clip(finding.waived.as_ref().or(finding.limit.as_ref()).map_or("", |why| why), 120)) }
                td.n { @if let Some(row) = row { (diff_link(view, [comparison.base.id, comparison.head.id], row)) } }
            }
        }
    };
    html! {
        @if !findings.is_empty() {
            details.findings open {
                summary { (title) ": " (count(findings.len(), "finding")) }
                (cells::table(html! { th { "kernel" } th { "target" } th { "what" } th { "why" } th {} }, rows))
                (cells::cut(FINDINGS, findings.len(), "`wavegauge gate --all` lists them all."))
            }
        }
    }
}

fn totals(comparison: &Comparison) -> Markup {
    let moved = |total: &&Total| total.base != total.head || total.helped + total.hurt > 0;
    let mut totals: Vec<_> = comparison.overall.iter().filter(moved).take(200).collect();
    totals.sort_by_key(|total| cells::rank(&total.metric));
    let head = html! {
        th { "metric" } @for name in ["base", "head", "geomean", "left out", "hurt", "helped"] { th.n { (name) } }
    };
    let rows = html! {
        @for total in &totals {
            tr {
                td { (clip(&total.metric, 40)) }
                (cells::figure_cell(Some(total.base))) (cells::figure_cell(Some(total.head)))
                td.n { (geomean(total)) }
                @for rows in [total.left_out, total.hurt, total.helped] { (cells::figure_cell((rows > 0).then_some(rows as f64))) }
            }
        }
    };
    html! {
        @if !totals.is_empty() {
            section {
                h2 { "Totals" }
                p.note { "Sums over the kernels that are right in both runs. A geomean leaves out pairs with a zero." }
                (cells::table(head, rows))
            }
        }
    }
}

fn kernels(view: View<'_>, comparison: &Comparison, metrics: &[&str]) -> Markup {
    let row = |row: &Row| {
        let outcome = match row.outcome {
            Outcome::Changed if row.harm() > 0.0 => html!(span.tag.bad { "hurt" }),
            Outcome::Changed if row.harm() < 0.0 => html!(span.tag.good { "helped" }),
            outcome => {
                html!(span.tag.bad[outcome < Outcome::Changed].good[outcome == Outcome::Fixed] { (outcome.name()) })
            }
        };
        html! {
            tr {
                td { (view.kernel_link(&Kernel::of(row.subject()))) }
                td { (clip(&row.subject().target, 24)) }
                td { (outcome) }
                @for metric in metrics { (cells::change_cell(row.change(metric))) }
                td.what { (cells::line(&words::what_happened(row, 1))) }
                td.n { (diff_link(view, [comparison.base.id, comparison.head.id], row)) }
            }
        }
    };
    let (rows, shown) = cells::fitting(comparison.rows.iter().map(row), TABLE_BYTES);
    let head = html! {
        th { "kernel" } th { "target" } th { "outcome" }
        @for metric in metrics { (cells::metric_head(metric)) }
        th { "largest change" } th {}
    };
    let rest = "They are the worst; `wavegauge compare --all` lists the rest.";
    html! { (cells::sortable(head, rows)) (cells::cut(shown, comparison.rows.len(), rest)) }
}

/// Whether two results both have code, and not the same.
pub fn differ(base: &KernelResult, head: &KernelResult) -> bool {
    let has_code = [base, head].iter().all(|side| side.object.is_some() && side.symbol.is_some());
    has_code && base.code.or(base.object) != head.code.or(head.object)
}

pub fn has_diff(row: &Row) -> bool {
    row.base.as_ref().zip(row.head.as_ref()).is_some_and(|(base, head)| differ(base, head))
}

pub fn diff_link(view: View<'_>, runs: [RunId; 2], row: &Row) -> Markup {
    html!(@if has_diff(row) { (view.diff_link(runs, &Kernel::of(row.subject()))) })
}
