//! Figures and changes in words, the same in every report.

use super::document::{Line, Style};
use crate::compare::{Change, Effect, Outcome, Row};
use crate::record::{Commit, KernelResult};

/// A figure: whole numbers with their thousands marked, and others to four digits.
pub fn figure(value: f64) -> String {
    let size = value.abs();
    if !(1e-4..1e15).contains(&size) && size != 0.0 {
        return format!("{value:.3e}");
    }
    if value.fract() != 0.0 && size < 1000.0 {
        return format!("{value:.*}", (3.0 - size.log10().floor()) as usize);
    }
    let mut text = format!("{size:.0}");
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    if value < 0.0 { format!("-{text}") } else { text }
}

/// A signed percentage. One that is not zero never looks it.
pub fn percent(value: f64) -> String {
    match value.abs() {
        0.0 => "0%".to_owned(),
        ..0.005 => format!("{}<0.01%", if value < 0.0 { "-" } else { "+" }),
        ..10.0 => format!("{value:+.2}%"),
        _ => format!("{value:+.1}%"),
    }
}

/// A count with its noun, such as `1 kernel` or `2,000 kernels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", figure(number as f64), if number == 1 { "" } else { "s" })
}

/// A time in UTC, to the minute.
pub fn date(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).map(|time| time.strftime("%Y-%m-%d %H:%M").to_string()).unwrap_or_default()
}

/// The start of a text that may be long.
pub fn clip(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// The two cells that name a kernel: `suite/kernel`, and the target.
pub fn kernel_cells(row: &KernelResult) -> Vec<Line> {
    vec![Line::code(clip(&row.name(), 160)), clip(&row.target, 40).into()]
}

/// A commit's author and date, and its page.
pub fn commit_facts(commit: &Commit) -> Vec<Line> {
    let by = Line::from("by ").then(Line::code(clip(&commit.author, 80))).then(format!(", {} UTC", date(commit.time)));
    (!commit.author.is_empty()).then_some(by).into_iter().chain(commit.link.as_deref().map(Line::from)).collect()
}

/// A change such as `cycles 900 → 990 (+10.0%)`.
pub fn change(change: &Change) -> Line {
    let by = match change.percent() {
        None => "from zero".to_owned(),
        Some(_) if change.head == 0.0 => "to zero".to_owned(),
        Some(by) => percent(by),
    };
    let figures = format!("{} {} → {} (", clip(&change.metric, 60), figure(change.base), figure(change.head));
    Line::from(figures).then(Line::judged(change.effect, by)).then(")")
}

/// A change of a row, and what moved with it.
pub fn change_with_cause(row: &Row, moved: &Change) -> Line {
    match row.cause_of(moved) {
        Some(cause) => {
            let (sign, by) = (if cause.head > cause.base { '+' } else { '-' }, figure((cause.head - cause.base).abs()));
            change(moved).then(format!(" with {} {sign}{by}", cause.metric))
        }
        None => change(moved),
    }
}

/// What happened to a kernel: its failure, or its `most` largest changes.
pub fn what_happened(row: &Row, most: usize) -> Line {
    let status = |side: &Option<std::sync::Arc<KernelResult>>| side.as_ref().map_or("absent", |row| row.status.name());
    let (old, new) = (status(&row.base), status(&row.head));
    let mut parts = Vec::new();
    let lead = match row.outcome {
        Outcome::NewlyFailing if old != new => Some(Line::styled(Style::Bad, format!("{old} → {new}"))),
        Outcome::NewlyFailing => row.loss().map(|loss| Line::styled(Style::Bad, loss.rule().replace('-', " "))),
        Outcome::OutputsChanged | Outcome::Removed => Some(Line::styled(Style::Bad, row.outcome.name())),
        Outcome::Fixed => Some(Line::styled(Style::Good, format!("{old} → {new}"))),
        Outcome::StillFailing if old != new => Some(format!("{old} → {new}").into()),
        Outcome::StillFailing | Outcome::Added | Outcome::Skipped => Some(new.into()),
        Outcome::Changed | Outcome::Unchanged => None,
    };
    parts.extend(lead.map(|lead| match &row.message {
        Some(message) => lead.then(": ").then(Line::code(clip(message.trim(), 240))),
        None => lead,
    }));

    // What a fix cost is worth seeing, though it is not judged.
    let is_cost =
        |change: &Change| row.outcome == Outcome::Fixed && matches!(&*change.metric, "instructions" | "cycles");
    let mut shown: Vec<_> = row.changes.iter().filter(|c| c.effect != Effect::NoVerdict || is_cost(c)).collect();
    if shown.iter().any(|change| !change.is_part_of_cycles()) {
        shown.retain(|change| !change.is_part_of_cycles());
    }
    shown.sort_by(|a, b| b.harm().abs().total_cmp(&a.harm().abs()));
    // In a short list, a change that an earlier one names as its cause is not said again.
    let is_said = |at: usize| most < usize::MAX && shown[..at].iter().any(|it| row.cause_of(it) == Some(shown[at]));
    parts.extend(
        (0..shown.len())
            .filter(|&at| !is_said(at))
            .map(|at| shown[at])
            .take(most)
            .map(|moved| change_with_cause(row, moved)),
    );
    if parts.is_empty() {
        parts.push("other code, with the same figures".into());
    }
    Line::join(parts.into_iter().chain(edits(row)), "; ")
}

/// The edits to a kernel that may have moved its figures in the compiler's place.
pub fn edits(row: &Row) -> impl Iterator<Item = Line> {
    let edits = [(row.source_changed(), "its source changed"), (row.launch_changed(), "its launch changed")];
    edits.into_iter().filter(|&(has_changed, _)| has_changed).map(|(_, words)| words.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_their_size() {
        let values = [0.0, 999.0, 1000.0, -1234567.0, 12345.6, 1.5, 0.012345, 2e-9];
        assert_eq!(values.map(figure), ["0", "999", "1,000", "-1,234,567", "12,346", "1.500", "0.01235", "2.000e-9"]);
        assert_eq!([0.0, -0.001, 1.234, 800.0].map(percent), ["0%", "-<0.01%", "+1.23%", "+800.0%"]);
    }
}
