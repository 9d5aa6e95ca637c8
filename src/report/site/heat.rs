//! Heat maps: a row for each kernel, a column for each target.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::address::{Kernel, Page};
use super::cells;
use super::comparison::has_diff;
use super::layout::View;
use crate::compare::{Comparison, Effect, Outcome, Row};
use crate::report::words::{self, clip};

const KERNELS: usize = 30;
const TARGETS: usize = 12;
const MAP_BYTES: usize = 50_000;
/// The changes, in percent, at which a cell gets a deeper shade.
const SHADES: [f64; 3] = [1.0, 5.0, 20.0];

/// A map for each metric, one shown at a time.
pub fn maps(view: View<'_>, comparison: &Comparison, metrics: &[&str]) -> Markup {
    html! {
        @if !metrics.is_empty() {
            section.maps {
                h2 { "Where it moved" }
                p.note { "The kernels that moved most. " span.bad { "Orange" } " is worse, and " span.good { "blue" } " is better." }
                .tabs {
                    @for (index, metric) in metrics.iter().enumerate() {
                        input type="radio" name="map" id={"map-" (index)} checked[index == 0];
                        label for={"map-" (index)} { (clip(metric, 24)) }
                        div { (map(view, comparison, metric)) }
                    }
                }
            }
        }
    }
}

fn map(view: View<'_>, comparison: &Comparison, metric: &str) -> Markup {
    let size = |row: &Row| match (row.outcome, row.change(metric)) {
        (Outcome::Changed, Some(change)) => (change.head / change.base).ln().abs().min(f64::MAX),
        (Outcome::NewlyFailing | Outcome::OutputsChanged | Outcome::Fixed, _) => f64::INFINITY,
        _ => 0.0,
    };
    let mut by_name = BTreeMap::<_, (f64, Vec<&Row>)>::new();
    for row in comparison.rows.iter().filter(|row| size(row) > 0.0) {
        let (largest, rows) = by_name.entry((&row.subject().suite, &row.subject().kernel)).or_default();
        *largest = largest.max(size(row));
        rows.push(row);
    }
    let mut kernels: Vec<_> = by_name.into_values().collect();
    kernels.sort_by(|a, b| b.0.total_cmp(&a.0));
    let moved = kernels.iter().flat_map(|(_, rows)| rows).map(|row| &row.subject().target);
    let mut targets: Vec<_> = moved.chain(comparison.totals.iter().map(|lane| &lane.target)).collect();
    let mut seen = std::collections::BTreeSet::new();
    targets.retain(|target| seen.len() < TARGETS && seen.insert(*target));
    targets.sort_unstable();
    let line = |(_, rows): &(f64, Vec<&Row>)| {
        html! {
            tr {
                th scope="row" { (view.kernel_link(&Kernel::of(rows[0].subject()))) }
                @for target in &targets {
                    @match rows.iter().find(|row| row.subject().target == **target) {
                        Some(row) => (cell(view, comparison, row, metric)),
                        None => td {},
                    }
                }
            }
        }
    };
    let (rows, shown) = cells::fitting(kernels.iter().take(KERNELS).map(line), MAP_BYTES);
    html! {
        .frame { table.heat { thead { tr { th {} @for target in &targets { th { (clip(target, 24)) } } } } tbody { (rows) } } }
        (cells::cut(shown, kernels.len(), "The table below has more."))
    }
}

fn cell(view: View<'_>, comparison: &Comparison, row: &Row, metric: &str) -> Markup {
    let (class, text, title) = match (row.outcome, row.change(metric)) {
        (Outcome::Changed, Some(change)) => {
            let shade = SHADES.partition_point(|&from| from <= change.percent().map_or(f64::MAX, f64::abs));
            let class = match change.effect {
                Effect::Hurt => format!("hurt{shade}"),
                Effect::Helped => format!("helped{shade}"),
                Effect::NoVerdict => "faint".to_owned(),
            };
            (class, cells::change_size(change), words::change(change))
        }
        (Outcome::Fixed, _) => ("helped3".to_owned(), "fixed".to_owned(), words::what_happened(row, 0)),
        _ => ("hurt3".to_owned(), "fails".to_owned(), words::what_happened(row, 0)),
    };
    let kernel = Kernel::of(row.subject());
    let diff = view.optional(&Page::Diff([comparison.base.id, comparison.head.id], kernel.clone()));
    let href = diff.filter(|_| has_diff(row)).unwrap_or_else(|| view.href(&Page::History(kernel)));
    html!(td class=(class) { a href=(href) title=(title.text()) { (text) } })
}
