//! A suite's trends: a chart for each metric, with a line for each target.

use anyhow::Result;
use maud::{Markup, html};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::address::Page;
use super::cells;
use super::chart::{Chart, Series, Spot};
use super::layout::{View, run_caption, run_name};
use super::lists;
use crate::report::words::{clip, count, percent};

/// More lines than this cannot be told apart, so a suite with more targets has several charts of each metric.
const LINES: usize = 7;

pub const EXPLANATION: &str = "Each line is the geomean's change since the target was first measured. Only kernels \
                               that are right and unedited in two runs in a row move it.";

pub fn page(view: View<'_>, suite: &str) -> Result<Markup> {
    let charts = charts(view, suite, 16)?;
    let total = charts.len();
    let (charts, shown) = cells::fitting(charts.into_iter(), 1_600_000);
    let body = html! {
        p.crumb { "Suite" }
        h1 { (clip(suite, 120)) }
        p.lead { (summary(view, suite)) }
        @if total == 0 {
            p.empty { "A trend needs two runs of the main line in which some kernel of this suite is right." }
        } @else {
            p.note { (EXPLANATION) }
            .charts { (charts) }
            (cells::cut(shown, total, ""))
        }
    };
    Ok(view.frame(suite, body))
}

/// The suite's size, linked to its kernels.
pub fn summary(view: View<'_>, suite: &str) -> Markup {
    let rows: Vec<_> = view.snapshot.latest.iter().filter(|row| *row.suite == *suite).collect();
    let list = view.href(&Page::Kernels(lists::part_with_suite(view.snapshot, suite)));
    html! {
        a href={(list) "?q=" (utf8_percent_encode(&clip(suite, 40), NON_ALPHANUMERIC)) "%2F"} {
            (count(rows.chunk_by(|a, b| a.kernel == b.kernel).count(), "kernel"))
        }
        " on " (count(view.snapshot.suites[suite].len(), "target"))
    }
}

/// The charts of a suite's first `most` metrics.
pub fn charts(view: View<'_>, suite: &str, most: usize) -> Result<Vec<Markup>> {
    let snapshot = view.snapshot;
    let mut metrics = cells::metrics_of(snapshot.latest.iter().map(|row| &**row).filter(|row| *row.suite == *suite));
    metrics.truncate(most);
    let line = snapshot.entries(&snapshot.line);
    let mut targets: Vec<_> = snapshot.suites.values().flatten().map(|lane| &lane.target).collect();
    targets.sort_unstable();
    targets.dedup();
    let mut by_metric: Vec<Vec<Series>> = metrics.iter().map(|_| Vec::new()).collect();
    for (index, lane) in snapshot.suites[suite].iter().enumerate() {
        // A target keeps its colour from suite to suite, where there are colours enough.
        let colour = if targets.len() <= LINES { targets.partition_point(|it| **it < lane.target) } else { index };
        for (all, trend) in by_metric.iter_mut().zip(view.store.trends(lane, &metrics, &line)?) {
            let Some(last) = trend.last() else { continue };
            let steps = trend.iter().map(|point| (point.position, Some(((point.index - 1.0) * 1e8).round() / 1e6)));
            let steps = steps.chain([(last.position + 1, None)]).collect();
            all.push(Series { name: clip(&lane.target, 24), colour, steps });
        }
    }
    let mut charts = Vec::new();
    for (metric, mut all) in metrics.iter().zip(by_metric).filter(|_| line.len() > 1) {
        while !all.is_empty() {
            let series = all.drain(..all.len().min(LINES)).collect();
            let (title, subject) = (metric.to_string(), format!("geomean of {suite}"));
            let chart = Chart { title, subject, length: line.len(), series, percent: true, ..Chart::default() };
            let spot = |position: usize| {
                let values = chart.series.iter().filter_map(|series| {
                    let (now, before) = (series.at(position)?, position.checked_sub(1).and_then(|at| series.at(at)));
                    let step = before.filter(|&before| before != now).map(|it| (now - it) * 100.0 / (100.0 + it));
                    let step = step.map(|step| format!(" ({} here)", percent(step))).unwrap_or_default();
                    Some(format!("\n{} {}{step}", series.name, percent(now)))
                });
                let run = line[position];
                Spot { link: view.run_href(run.id), text: run_caption(run) + &values.collect::<String>() }
            };
            charts.push(chart.draw(|position| run_name(line[position]), spot)?);
        }
    }
    Ok(charts)
}
