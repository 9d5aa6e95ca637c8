//! Where a kernel's modelled cycles go.

use maud::{Markup, html};

use super::cells;
use crate::compare::Effect;
use crate::metric::{Better, Metric, Origin};
use crate::record::KernelResult;
use crate::report::words::figure;

/// The causes among which the cycles are divided.
fn causes() -> impl Iterator<Item = Metric> {
    let is_cause = |metric: &Metric| metric.origin() == Origin::Simulated && metric.unit() == "cycles";
    Metric::ALL.iter().copied().filter(is_cause).filter(|&metric| metric != Metric::Cycles)
}

/// The cycles by cause, with their changes since an earlier result.
pub fn section(row: &KernelResult, earlier: Option<(Markup, &KernelResult)>) -> Markup {
    let before = |cause| earlier.as_ref().and_then(|(_, row)| row.metrics.get(cause));
    let mut parts: Vec<_> = causes().filter_map(|cause| Some((cause, row.metrics.get(cause)?))).collect();
    parts.retain(|&(cause, cycles)| cycles > 0 || before(cause).is_some_and(|cycles| cycles > 0));
    parts.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
    let total = parts.iter().map(|&(_, cycles)| cycles as f64).sum::<f64>().max(1.0);
    let head = html! {
        th { "cause" } th { "share" } th {} th.n { "cycles" }
        @if let Some((run, _)) = &earlier { th.n { "since " (run) } }
    };
    let rows = html! {
        @for &(cause, cycles) in &parts {
            @let share = format!("{:.1}%", cycles as f64 * 100.0 / total);
            tr {
                td title=(cause.about()) { (cause) }
                td.share { i style={"width:" (share)} {} }
                td.n { (share) }
                td.n { (figure(cycles as f64)) }
                @if earlier.is_some() {
                    @let by = before(cause).map_or(0.0, |before| cycles as f64 - before as f64);
                    td.n { span class=[cells::class(Effect::of(0.0, by, Better::Lower))] { (cells::signed(by)) } }
                }
            }
        }
    };
    html!(@if !parts.is_empty() { section #stalls { h2 { "Where the cycles go" } (cells::table(head, rows)) } })
}
