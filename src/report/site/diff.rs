//! A kernel in two runs: the figures that moved, the stall that grew, and the assembly side by side.

use std::ops::Range;

use anyhow::{Context, Result};
use maud::{Markup, html};

use super::address::{Kernel, Page};
use super::code::Code;
use super::layout::{View, commit_link, run_name, run_subject};
use super::{cells, kernel, stalls};
use crate::compare::assembly::{Diff, DiffLine, Edit, Listing, Renaming};
use crate::compare::{Family, Row};
use crate::record::RunId;
use crate::report::assembly::summary;
use crate::report::words::{self, clip, count, figure};

const CONTEXT: usize = 4;
const CODE_BYTES: usize = 1_700_000;

pub fn page(view: View<'_>, runs: [RunId; 2], kernel: &Kernel, code: Option<&Code>) -> Result<Markup> {
    let [base, head] = runs.map(|id| view.snapshot.run(id));
    let title = format!("{} on {}, {} → {}", kernel.full_name(), kernel.lane.target, run_name(base), run_name(head));
    let [old, new] = runs.map(|id| view.store.history(&kernel.lane, &kernel.name, &[id]));
    let [Some(old), Some(new)] = [old?, new?].map(|mut points| points.pop()?.result) else {
        return Ok(view.notice(&title, "The kernel is not in both of these runs."));
    };
    let code = match code {
        Some(code) => code,
        None => &Code::decode(view.site.source, old.object.into_iter().chain(new.object))?,
    };
    let [before, after] = [&old, &new].map(|row| code.of(row).map(|(program, entry)| Listing::of(program, &entry)));
    let diff = before
        .context("in the base")
        .and_then(|before| Ok(Diff::between(&before, &after.context("in the head")?, Renaming::Ignored)));
    let mut row = Row::between(Some(&old), Some(&new), &head.info);
    row.settle(Family::of(1));
    let body = html! {
        (kernel::heading(view, kernel, &Page::Diff(runs, kernel.clone()), true))
        h2.first { (view.run_link(base.id)) " → " (view.run_link(head.id)) " " span.subject { (run_subject(head)) " " (commit_link(head)) } }
        @if base.info.has_model_of(&head.info) {
            p { (cells::line(&words::what_happened(&row, 3))) }
            .pair.short {
                (figures(&row))
                @if let Ok(diff) = &diff { (opcodes(diff)) }
                @if row.cause().is_some() { (stalls::section(&new, Some((view.run_link(base.id), &old)))) }
            }
        } @else {
            p.empty { "wavegauge's model differs between these runs. " code { "wavegauge remeasure" } " makes their figures comparable." }
        }
        h2 #assembly { "Assembly" }
        @match &diff {
            Ok(diff) => (side_by_side(diff, [base, head].map(run_name))),
            Err(error) => p.empty { "There is no diff: " (format!("{error:#}")) "." },
        }
    };
    Ok(view.frame(&title, body))
}

fn figures(row: &Row) -> Markup {
    let mut changes: Vec<_> = row.changes.iter().filter(|change| !change.is_part_of_cycles()).take(200).collect();
    changes.sort_by(|a, b| b.harm().abs().total_cmp(&a.harm().abs()));
    let rows = html! {
        @for change in &changes {
            tr {
                td { (clip(&change.metric, 40)) }
                (cells::figure_cell(Some(change.base))) (cells::figure_cell(Some(change.head)))
                (cells::change_cell(Some(change)))
            }
        }
    };
    html!(@if !changes.is_empty() { section { h2 { "Figures" } (cells::table(head("metric"), rows)) } })
}

fn opcodes(diff: &Diff) -> Markup {
    let mut opcodes: Vec<_> = diff.opcodes.iter().collect();
    opcodes.sort_by_key(|change| -change.rise().abs());
    let rows = html! {
        @for change in &opcodes {
            tr {
                td { code { (change.opcode) } }
                td.n { (figure(change.base as f64)) } td.n { (figure(change.head as f64)) }
                td.n { (cells::signed(change.rise() as f64)) }
            }
        }
    };
    html!(@if !opcodes.is_empty() { section { h2 { "Opcodes" } (cells::table(head("opcode"), rows)) } })
}

fn head(first: &str) -> Markup {
    html! { th { (first) } th.n { "base" } th.n { "head" } th.n { "change" } }
}

fn side_by_side(diff: &Diff, names: [String; 2]) -> Markup {
    let hunks = diff.hunks(CONTEXT);
    let gap = |lines: Range<usize>| {
        (!lines.is_empty()).then(|| html!(tr.gap { td colspan="2" { (count(lines.len(), "line")) " with no change" } }))
    };
    let (mut rows, mut done) = (Vec::new(), 0);
    for hunk in &hunks {
        rows.extend(gap(done..hunk.start));
        rows.extend(diff.lines[hunk.clone()].chunk_by(|a, b| a.is_change() && b.is_change()).flat_map(paired));
        done = hunk.end;
    }
    rows.extend(gap(done..diff.lines.len()));
    let total = rows.len();
    let (rows, shown) = cells::fitting(rows.into_iter(), CODE_BYTES);
    html! {
        p.note { "Other register numbers and addresses count as no change: " (summary(diff)) "." }
        @if !hunks.is_empty() {
            .frame { table.diff { thead { tr { @for name in &names { th { (name) } } } } tbody { (rows) } } }
            (cells::cut(shown, total, "`wavegauge diff` prints every line."))
        }
    }
}

/// The rows of one unchanged line, or of a run of changes with its removed and added lines abreast.
fn paired(lines: &[DiffLine]) -> Vec<Markup> {
    if let [DiffLine { base: Some(base), head: Some(head), .. }] = lines {
        return vec![html!(tr { td { (clip(base, 200)) } td { (clip(head, 200)) } })];
    }
    let [removed, added] = [Edit::Removed, Edit::Added].map(|edit| {
        let side = lines.iter().filter(|line| line.edit == edit);
        side.filter_map(|line| line.base.as_ref().or(line.head.as_ref())).collect::<Vec<_>>()
    });
    let row = |index: usize| {
        html!(tr {
            td { @if let Some(text) = removed.get(index) { del { (clip(text, 200)) } } }
            td { @if let Some(text) = added.get(index) { ins { (clip(text, 200)) } } }
        })
    };
    (0..removed.len().max(added.len())).map(row).collect()
}
