//! A kernel's page: its state, each metric over time, and every change.

use std::borrow::Cow;

use anyhow::Result;
use maud::{Markup, html};

use super::address::{Kernel, Page};
use super::chart::{Chart, Series, Spot};
use super::layout::{LEFT_OUT, View, run_caption, run_name, run_subject};
use super::{cells, comparison, occupancy, stalls};
use crate::compare::{Family, Outcome, Row};
use crate::metric::Metric;
use crate::record::{KernelResult, RunId, Status};
use crate::report::words::{self, clip, figure, percent};
use crate::store::Point;

const CHART_BYTES: usize = 1_000_000;
const TABLE_BYTES: usize = 400_000;
/// So many of the leading metrics are drawn though they never moved.
const ALWAYS_DRAWN: usize = 4;

/// A kernel along some runs.
pub struct Timeline<'a> {
    pub runs: Cow<'a, [RunId]>,
    pub points: Vec<Point>,
}

impl<'a> Timeline<'a> {
    /// Its results on the main line or, for a kernel that is not there, in all runs.
    pub fn of(view: View<'a>, kernel: &Kernel) -> Result<Timeline<'a>> {
        let along = |runs: Cow<'a, [RunId]>| {
            Ok::<_, anyhow::Error>(Timeline { points: view.store.history(&kernel.lane, &kernel.name, &runs)?, runs })
        };
        let main = along(view.snapshot.line[..].into())?;
        if main.points.is_empty() { along(view.snapshot.runs.iter().map(|run| run.id).collect()) } else { Ok(main) }
    }

    /// Its results, newest first, each with the last run that gave it.
    pub fn results(&self) -> impl Iterator<Item = (RunId, &KernelResult)> {
        self.points.iter().rev().filter_map(|point| Some((self.runs[point.last], point.result.as_deref()?)))
    }
}

/// Each change along `points`, oldest first, with the runs on either side.
pub fn changes<'p>(
    view: View<'p>,
    runs: &'p [RunId],
    points: &'p [Point],
) -> impl DoubleEndedIterator<Item = ([RunId; 2], Row)> + 'p {
    points.windows(2).filter_map(move |pair| {
        let ids = [runs[pair[0].last], runs[pair[1].position]];
        let mut row = Row::between(pair[0].result.as_ref(), pair[1].result.as_ref(), &view.snapshot.run(ids[1]).info);
        row.settle(Family::of(1));
        let is_edited = row.source_changed() || row.launch_changed();
        (is_edited || !matches!(row.outcome, Outcome::Unchanged | Outcome::Skipped)).then_some((ids, row))
    })
}

/// The top of each of a kernel's pages.
pub fn heading(view: View<'_>, kernel: &Kernel, current: &Page, has_code: bool) -> Markup {
    let sibling = |lane: &crate::store::Lane| Kernel { lane: lane.clone(), name: kernel.name.clone() };
    let siblings = view.snapshot.suites[&kernel.lane.suite].iter().map(sibling);
    let siblings = siblings.filter(|sibling| view.snapshot.kernels.contains_key(&sibling.slug()));
    let tabs = [("History", Page::History(kernel.clone())), ("Code and profile", Page::Profile(kernel.clone()))];
    html! {
        p.crumb { "Kernel of " a href=(view.href(&Page::Suite(kernel.lane.suite.clone()))) { (clip(&kernel.lane.suite, 80)) } }
        h1 { (clip(&kernel.name, 400)) " " span.subject { (clip(&kernel.lane.target, 40)) } }
        .switch {
            nav aria-label="Pages of this kernel" {
                @for (name, page) in tabs.iter().take(1 + usize::from(has_code)) {
                    @if let Some(href) = view.optional(page) {
                        a href=(href) aria-current=[(page == current).then_some("page")] { (name) }
                    } @else {
                        span.faint title=(LEFT_OUT) { (name) }
                    }
                }
            }
            nav aria-label="Targets" {
                @for sibling in siblings.take(100) {
                    a.chip href=(view.href(&Page::History(sibling.clone()))) aria-current=[(sibling == *kernel).then_some("true")] {
                        (clip(&sibling.lane.target, 24))
                    }
                }
            }
        }
    }
}

pub fn page(view: View<'_>, kernel: &Kernel) -> Result<Markup> {
    let (timeline, title) = (Timeline::of(view, kernel)?, format!("{} on {}", kernel.full_name(), kernel.lane.target));
    let Some((run, latest)) = timeline.results().next() else {
        return Ok(view.notice(&title, "The runs that measured this kernel have been pruned."));
    };
    let metrics = cells::metrics_of(timeline.results().map(|(_, row)| row));
    let moved = |metric: &str| {
        let mut figures = timeline.results().filter_map(|(_, row)| row.figure(metric));
        figures.next().is_some_and(|first| figures.any(|figure| figure != first))
    };
    let (drawn, level): (Vec<_>, Vec<_>) = (metrics.iter().copied().enumerate())
        .partition(|&(index, metric)| timeline.runs.len() > 1 && (index < ALWAYS_DRAWN || moved(metric)));
    let charts = drawn.iter().take(100).map(|&(_, metric)| chart(view, kernel, &timeline, metric));
    let mut leading = charts.collect::<Result<Vec<_>>>()?;
    let (others, shown) = cells::fitting(leading.split_off(leading.len().min(ALWAYS_DRAWN)).into_iter(), CHART_BYTES);
    let simulated = || timeline.results().filter(|(_, row)| row.metrics.get(Metric::Cycles).is_some());
    let earlier = simulated().find(|(_, row)| row.metrics.get(Metric::Cycles) != latest.metrics.get(Metric::Cycles));
    let body = html! {
        (heading(view, kernel, &Page::History(kernel.clone()), timeline.results().any(|(_, row)| row.object.is_some())))
        p.lead {
            (cells::status(latest.status)) " in " (view.run_link(run))
            @if timeline.points.last().is_some_and(|point| point.result.is_none()) { ", and removed after it" }
            @if matches!(timeline.runs, Cow::Owned(_)) { ". It is in no run of the main line, so all runs are shown" }
            @if let Some(file) = &latest.file { " · " code { (clip(file, 200)) } }
        }
        @if let Some(message) = &latest.message { pre { (clip(message, 4000)) } }
        @for note in latest.notes.iter().take(20) { p.note { (clip(note, 400)) } }
        .tiles {
            @for (metric, value) in metrics.iter().filter_map(|metric| Some((metric, latest.figure(metric)?))).take(6) {
                (cells::tile(metric, html!((figure(value))), html!()))
            }
        }
        @if !leading.is_empty() {
            .charts { @for chart in &leading { (chart) } }
            p.note { "Click a step for its diff. " span.swatch {} " A shaded run failed. ▲ marks a change of source, launch or model." }
        }
        (change_table(view, &timeline))
        .pair {
            (occupancy::section(view, latest)?)
            (stalls::section(latest, earlier.map(|(run, row)| (view.run_link(run), row))))
        }
        @if shown > 0 {
            h2 { "Other metrics that moved" }
            .charts { (others) }
            (cells::cut(shown, drawn.len() - leading.len(), ""))
        }
        @if !level.is_empty() {
            h2 { @if leading.is_empty() { "Figures" } @else { "Never moved" } }
            dl.facts {
                @for &(_, metric) in level.iter().take(500) {
                    @if let Some(value) = timeline.results().find_map(|(_, row)| row.figure(metric)) {
                        div title=[Metric::named(metric).map(Metric::about)] { dt { (clip(metric, 60)) } dd { (figure(value)) } }
                    }
                }
            }
        }
    };
    Ok(view.frame(&title, body))
}

fn chart(view: View<'_>, kernel: &Kernel, timeline: &Timeline<'_>, metric: &str) -> Result<Markup> {
    let Timeline { runs, points } = timeline;
    let run = |position: usize| view.snapshot.run(runs[position]);
    let steps = points.iter().map(|point| (point.position, point.result.as_ref().and_then(|row| row.figure(metric))));
    let steps = steps.chain(points.last().map(|point| (point.last + 1, None))).collect();
    let failing = points.iter().filter(|point| point.result.as_ref().is_some_and(|row| cells::is_failure(row.status)));
    let is_edit = |pair: &&[Point]| match (&pair[0].result, &pair[1].result) {
        (Some(old), Some(new)) => {
            let differs = |old: Option<_>, new| old.zip(new).is_some_and(|(old, new)| old != new);
            let has_other_model = !run(pair[0].last).info.has_model_of(&run(pair[1].position).info);
            differs(old.source, new.source) || differs(old.launch, new.launch) || has_other_model
        }
        _ => false,
    };
    let chart = Chart {
        title: metric.to_owned(),
        subject: format!("{} on {}", kernel.name, kernel.lane.target),
        length: runs.len(),
        series: vec![Series { name: String::new(), colour: 0, steps }],
        failures: failing.map(|point| point.position..=point.last).collect(),
        edits: points.windows(2).filter(is_edit).map(|pair| pair[1].position).collect(),
        ..Chart::default()
    };
    let spot = |position: usize| {
        let known = &points[..points.partition_point(|point| point.position <= position)];
        let (row, value) = (known.last().and_then(|point| point.result.as_ref()), chart.series[0].at(position));
        let mut text = run_caption(run(position));
        text.extend(value.map(|value| format!("\n{} {}", clip(metric, 40), figure(value))));
        let mut diff = None;
        if let [.., before, here] = known
            && here.position == position
        {
            let old = chart.series[0].at(before.position).zip(value).filter(|&(old, new)| old != new && old != 0.0);
            text.extend(old.map(|(old, new)| format!(" ({} here)", percent((new - old) * 100.0 / old.abs()))));
            let sides = before.result.as_deref().zip(here.result.as_deref());
            let page = Page::Diff([runs[before.last], runs[position]], kernel.clone());
            diff = sides.filter(|(old, new)| comparison::differ(old, new)).and_then(|_| view.optional(&page));
        }
        text.extend(row.filter(|row| row.status != Status::Ok).map(|row| format!("\n{}", row.status)));
        Spot { link: diff.unwrap_or_else(|| view.run_href(runs[position])), text }
    };
    chart.draw(|position| run_name(run(position)), spot)
}

fn change_table(view: View<'_>, timeline: &Timeline<'_>) -> Markup {
    let changes: Vec<_> = changes(view, &timeline.runs, &timeline.points).rev().collect();
    let row = |(runs, row): &([RunId; 2], Row)| {
        let [base, head] = runs.map(|id| view.snapshot.run(id));
        html! {
            tr {
                td { (view.run_link(head.id)) }
                td.faint.about { (clip(&run_subject(head), 60)) }
                td.what {
                    @if base.info.has_model_of(&head.info) {
                        (cells::line(&words::what_happened(row, 3)))
                    } @else {
                        "wavegauge's model changed; " code { "wavegauge remeasure" } " makes the runs comparable"
                    }
                }
                td.n { (comparison::diff_link(view, *runs, row)) }
            }
        }
    };
    let (rows, shown) = cells::fitting(changes.iter().map(row), TABLE_BYTES);
    html! {
        @if shown > 0 {
            h2 #changes { "Changes" }
            .tall { (cells::table(html! { th { "run" } th {} th { "what" } th {} }, rows)) }
            (cells::cut(shown, changes.len(), "They are the newest."))
        }
    }
}
