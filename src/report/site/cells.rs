//! The small pieces of which tables are made.

use maud::{Markup, PreEscaped, html};

use crate::compare::{Change, Effect};
use crate::metric::Metric::{self, *};
use crate::record::{KernelResult, Status};
use crate::report::document::{Line, Style};
use crate::report::words::{clip, figure, percent};

/// The metrics that lead, where runs have them.
const LEADING: [Metric; 8] = [Cycles, Instructions, Waitcnts, VgprPressure, Vgprs, Occupancy, VgprSpills, CodeBytes];

/// The names of the figures that some rows have: the leading ones, the sampled ones, and then the rest.
pub fn metrics_of<'r>(rows: impl Iterator<Item = &'r KernelResult>) -> Vec<&'r str> {
    let (mut exact, mut sampled) = ([false; Metric::ALL.len()], std::collections::BTreeSet::new());
    for row in rows {
        row.metrics.iter().for_each(|(metric, _)| exact[metric as usize] = true);
        sampled.extend(row.samples.keys().map(String::as_str));
    }
    let exact = Metric::ALL.iter().filter(|&&metric| exact[metric as usize]).map(|metric| metric.name());
    let mut names: Vec<&str> = exact.chain(sampled).collect();
    names.sort_by_key(|name| rank(name));
    names.dedup();
    names
}

/// A metric's place in that order.
pub fn rank(name: &str) -> (usize, Option<Metric>) {
    let metric = Metric::named(name);
    (LEADING.iter().position(|&leading| Some(leading) == metric).unwrap_or(LEADING.len()), metric)
}

pub fn line(line: &Line) -> Markup {
    html! {
        @for (style, text) in line.spans() {
            @match style {
                Style::Plain => (text),
                Style::Code => code { (text) },
                Style::Good => span.good { (text) },
                Style::Bad => span.bad { (text) },
            }
        }
    }
}

pub fn class(effect: Effect) -> Option<&'static str> {
    match effect {
        Effect::Hurt => Some("bad"),
        Effect::Helped => Some("good"),
        Effect::NoVerdict => None,
    }
}

pub fn is_failure(status: Status) -> bool {
    !matches!(status, Status::Ok | Status::Skipped)
}

pub fn status(status: Status) -> Markup {
    html!(span.tag.bad[is_failure(status)] { (status) })
}

/// The head of a column of figures.
pub fn metric_head(name: &str) -> Markup {
    html!(th.n title=[Metric::named(name).map(Metric::about)] { (clip(name, 40)) })
}

pub fn figure_cell(value: Option<f64>) -> Markup {
    html!(td.n { @if let Some(value) = value { (figure(value)) } })
}

/// A change in percent, or in words where it has none.
pub fn change_size(change: &Change) -> String {
    change.percent().map_or_else(|| "from 0".to_owned(), percent)
}

/// A cell that sorts by the change's size, and tells both figures on hover.
pub fn change_cell(change: Option<&Change>) -> Markup {
    let Some(change) = change else { return html!(td.n data-v="0" {}) };
    let size = change.percent().unwrap_or(1e9f64.copysign(change.head));
    html! {
        td class={"n " (class(change.effect).unwrap_or("faint"))} data-v=(format!("{size:.3}"))
            title={(figure(change.base)) " → " (figure(change.head))} { (change_size(change)) }
    }
}

/// As many of `rows` as fit in about `bytes`, and how many those are.
pub fn fitting(rows: impl Iterator<Item = Markup>, bytes: usize) -> (Markup, usize) {
    let (mut text, mut count) = (String::new(), 0);
    for row in rows {
        text.push_str(&row.0);
        count += 1;
        if text.len() > bytes {
            break;
        }
    }
    (PreEscaped(text), count)
}

/// Says how much of a list is shown, unless it all is. `rest` says where the rest is, with commands in backticks.
pub fn cut(shown: usize, total: usize, rest: &str) -> Markup {
    html! {
        @if shown < total { p.note { (figure(shown as f64)) " of " (figure(total as f64)) " are shown. "
            @for (index, part) in rest.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } }
        } }
    }
}

/// A table in a frame that scrolls on a narrow screen.
pub fn table(head: Markup, rows: Markup) -> Markup {
    html!(.frame { table { thead { tr { (head) } } tbody { (rows) } } })
}

/// The table that the script sorts and filters. A page has one at most.
pub fn sortable(head: Markup, rows: Markup) -> Markup {
    html! {
        .filter hidden {
            input #filter type="search" placeholder="Filter by any words" aria-label="Filter the table";
            output for="filter" {}
        }
        .frame { table #sortable { thead { tr { (head) } } tbody { (rows) } } }
    }
}

/// A large figure with its name.
pub fn tile(name: &str, value: Markup, remark: Markup) -> Markup {
    html!(.tile { span { (clip(name, 40)) } strong { (value) } small { (remark) } })
}

/// A difference with its sign, or nothing for none.
pub fn signed(by: f64) -> String {
    if by == 0.0 { String::new() } else { format!("{}{}", if by > 0.0 { "+" } else { "" }, figure(by)) }
}
