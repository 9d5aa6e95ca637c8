//! The steps in history, in words.

use rustc_hash::FxHashMap;

use super::document::{Document, Line, Style};
use super::words::{self, clip, count, kernel_cells, percent};
use crate::history::steps::{Changes, Creep, Step};
use crate::record::{RunEntry, RunId};

/// The largest steps with their largest kernels, and the creep. `most` bounds each list.
pub fn document(changes: &Changes<'_>, line: &[&RunEntry], most: usize) -> Document {
    let runs: FxHashMap<RunId, &RunEntry> = line.iter().map(|&run| (run.id, run)).collect();
    let name = |id: RunId| Line::code(clip(&short_name(runs[&id]), 80));
    let mut document = Document::default();
    let mut summary = Line::from(format!("{} in {}", count(changes.steps.len(), "step"), count(line.len(), "run")));
    if let [first, .., last] = line {
        summary = summary.then(", from ").then(name(first.id)).then(" to ").then(name(last.id));
    }
    let cut = format!("; these are the largest {most}, and --all lists the rest");
    document.paragraph(summary.then(if changes.steps.len() > most { &cut } else { "" }).then("."));
    for step in changes.steps.iter().take(most) {
        describe(&mut document, step, most, &name);
    }
    if !changes.creep.is_empty() {
        document.heading("Creep: steps too small to fail a gate");
        let row = |creep: &Creep| {
            let what = Line::from(format!("{} ", creep.metric)).then(Line::styled(Style::Bad, percent(creep.percent)));
            vec![
                Line::code(format!("{}/{}", creep.lane.suite, creep.kernel.as_deref().unwrap_or("* (geomean)"))),
                creep.lane.target.as_str().into(),
                what.then(format!(" in {}", count(creep.steps, "step"))),
                name(creep.since),
            ]
        };
        document.table(&["kernel", "target", "what", "since"], changes.creep.iter().take(most).map(row));
    }
    document.list(changes.model_changes.iter().map(|&id| {
        Line::from("wavegauge's own model changes at ")
            .then(name(id))
            .then(", so no step is sought there; see remeasure")
    }));
    document
}

fn describe(document: &mut Document, step: &Step<'_>, most: usize, name: &dyn Fn(RunId) -> Line) {
    let commit = step.run.info.commit.as_ref();
    let subject = commit.map(|commit| Line::from(" ").then(Line::code(clip(&commit.subject, 100))));
    document.heading(name(step.run.id).then(subject.unwrap_or_default()));
    let shown = if step.kernels.len() > most { format!(", the largest {most} below") } else { String::new() };
    let moved = Line::from(format!("{} moved since ", count(step.kernels.len(), "kernel")));
    let mut facts = vec![moved.then(name(step.kernels[0].previous_run)).then(shown)];
    facts.extend(step.unmeasured.then(|| "the commits between have no run; bisect finds the one".into()));
    facts.extend(commit.into_iter().flat_map(words::commit_facts));
    document.list(facts);
    let rows = step.kernels.iter().take(most).map(|kernel| {
        let undone = kernel.undone_in.map(|id| Line::from("undone in ").then(name(id))).unwrap_or_default();
        [kernel_cells(kernel.row.subject()), vec![words::what_happened(&kernel.row, 2), undone]].concat()
    });
    document.table(&["kernel", "target", "what", "later"], rows);
}

/// In a history a run is known by its commit, or else by its label or its compiler.
fn short_name(run: &RunEntry) -> String {
    match (&run.info.commit, &run.info.label, &run.info.compiler) {
        (Some(commit), ..) => commit.to_string(),
        (None, None, Some(version)) => format!("{} (LLVM {version})", run.name()),
        _ => run.name(),
    }
}
