//! What a bisection found.

use anyhow::Result;
use serde::Serialize;

use super::document::{Document, Line};
use super::words::{self, clip, count, kernel_cells};
use crate::compare::{Row, pair};
use crate::history::bisect::{Reading, Watch};
use crate::history::search::{Mark, Search};
use crate::record::{Commit, RunId};

/// The most suspects, and the most kernels, that a step lists in words.
const LISTED: usize = 10;

/// A commit or a compiler.
#[derive(Debug, Clone, Serialize)]
pub struct Point {
    /// The start of the commit's hash, or the compiler as it was named.
    pub name: String,
    /// The commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// Its run, if it has one that tells the figure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
}

/// One change.
#[derive(Debug, Clone, Serialize)]
pub struct Step {
    /// The last point with the old figures.
    pub before: Point,
    /// The first point known to have the new ones.
    pub after: Point,
    /// How many points lie between them, each of which may be the cause too.
    pub between: usize,
    /// The first of those.
    pub suspects: Vec<Point>,
    /// How many of those have not been tried; the others gave no figure.
    pub untried: usize,
    /// The kernels that moved.
    pub kernels: Vec<Row>,
}

/// The steps, and how they were sought.
#[derive(Debug, Clone, Serialize)]
pub struct Bisection {
    /// The metric's name, or `status`.
    pub metric: String,
    /// The steps, in order.
    pub steps: Vec<Step>,
    /// How many points the range has.
    pub points: usize,
    /// How many of them tell the figure.
    pub measured: usize,
    /// How many were built or measured by this command.
    pub new: usize,
    /// The most points in a row that were not tried.
    pub widest_gap: usize,
    /// The figures that differ between the ends, for whoever has followed the wrong one.
    #[serde(skip)]
    others: Vec<String>,
    #[serde(skip)]
    noun: &'static str,
}

impl Bisection {
    /// Sums up a search. `name` gives the name and the commit of a position.
    pub fn of(
        watch: &Watch,
        search: &Search<Reading>,
        new: usize,
        noun: &'static str,
        name: impl Fn(usize) -> Result<(String, Option<Commit>)>,
    ) -> Result<Bisection> {
        let point = |position, run| name(position).map(|(name, commit)| Point { name, commit, run });
        let mut steps = Vec::new();
        for found in watch.steps(search) {
            let between = found.before.0 + 1..found.after.0;
            steps.push(Step {
                before: point(found.before.0, Some(found.before.1.run.id))?,
                after: point(found.after.0, Some(found.after.1.run.id))?,
                between: between.len(),
                untried: search.marks[between.clone()].iter().filter(|mark| matches!(mark, Mark::Open)).count(),
                suspects: between.take(LISTED).map(|position| point(position, None)).collect::<Result<_>>()?,
                kernels: found.rows,
            });
        }
        let mut others = Vec::new();
        if let Some(((_, first), (_, last))) = search.measured().next().zip(search.measured().last()) {
            let rows =
                pair(&first.rows, &last.rows).into_iter().map(|(old, new)| Row::between(old, new, &last.run.info));
            others.extend(rows.flat_map(|row| row.changes).map(|change| change.metric.into_owned()));
        }
        others.sort();
        others.dedup();
        Ok(Bisection {
            metric: watch.metric.clone().unwrap_or("status".to_owned()),
            steps,
            points: search.marks.len(),
            measured: search.measured().count(),
            new,
            widest_gap: search.widest_gap(),
            others,
            noun,
        })
    }

    /// Each step with its cause, then what may have been missed.
    pub fn document(&self) -> Document {
        let mut document = Document::default();
        self.steps.iter().for_each(|step| self.describe(step, &mut document));
        document.paragraph(format!(
            "{} in {}, over {}, of which {} tell it and {} were measured now.",
            count(self.steps.len(), "step"),
            self.metric,
            count(self.points, self.noun),
            self.measured,
            self.new
        ));
        if self.widest_gap > 0 {
            let gap = count(self.widest_gap, self.noun);
            document
                .paragraph(format!("A change that was undone within {gap} may be unseen; --gap 0 tries every one."));
        }
        if self.steps.is_empty() && !self.others.is_empty() {
            document.paragraph(format!("These differ between the ends, for --metric: {}.", self.others.join(", ")));
        }
        document
    }

    fn describe(&self, step: &Step, document: &mut Document) {
        let lead = if step.between == 0 { "At " } else { "At or before " };
        document.heading(Line::from(lead).then(title(&step.after)));
        let mut facts = vec![Line::from("after ").then(title(&step.before))];
        facts.extend(step.after.commit.iter().flat_map(words::commit_facts));
        if step.between > 0 {
            let why = if step.untried > 0 { "have not all been measured" } else { "do not build or give no figure" };
            facts.push(format!("the {}s between them {why}, so the cause may be one of those:", self.noun).into());
            facts.extend(step.suspects.iter().map(title));
            facts.extend((step.between > LISTED).then(|| format!("and {} more", step.between - LISTED).into()));
        }
        document.list(facts);
        let what = |row: &Row| match &row.changes[..] {
            [change] if self.metric != "status" => words::change(change),
            _ => words::what_happened(row, 0),
        };
        let rows = step.kernels.iter().take(LISTED).map(|row| [kernel_cells(row.subject()), vec![what(row)]].concat());
        document.table(&["kernel", "target", "what"], rows);
        if let (Some(before), Some(after)) = (step.before.run, step.after.run) {
            let (kernel, more) = (step.kernels[0].subject().name(), step.kernels.len().saturating_sub(LISTED));
            let kernel = shlex::try_quote(&kernel).unwrap_or_default();
            let more = if more > 0 { format!("{} more moved. ", count(more, "kernel")) } else { String::new() };
            document.paragraph(
                Line::from(more + "See ").then(Line::code(format!("wavegauge diff id:{before} id:{after} {kernel}"))),
            );
        }
    }
}

fn title(point: &Point) -> Line {
    match &point.commit {
        Some(commit) => Line::code(format!("{} {}", point.name, clip(&commit.subject, 100))),
        None => Line::code(&point.name),
    }
}
