//! The reviewer's answer: the verdict, totals, the worst and best kernels, diffs, and how to reproduce it.

use std::ptr;

use rustc_hash::FxHashSet;

use super::document::{Document, Line, Style};
use super::words::{self, clip, count, figure, kernel_cells, percent};
use crate::compare::gate::{Finding, Verdict};
use crate::compare::{Comparison, Effect, Outcome, Row, Total};

/// GitHub refuses a comment of over 65,536 characters. A bot may add a few of its own.
const COMMENT_BYTES: usize = 65_000;
/// The metrics that the totals show when they changed; others too where nothing of these did, or on request.
const HEADLINE: [&str; 14] = [
    "instructions",
    "code_bytes",
    "copies",
    "waterfalls",
    "waitcnts",
    "vgprs",
    "sgprs",
    "vgpr_pressure",
    "vgpr_spills",
    "sgpr_spills",
    "scratch_bytes",
    "occupancy",
    "loop_instructions",
    "cycles",
];
/// The columns of the table of suites and targets.
const BY_SUITE: [&str; 5] = ["cycles", "instructions", "waitcnts", "vgprs", "occupancy"];

/// A comparison, with what else its reader needs.
#[derive(Clone, Copy)]
pub struct Review<'a> {
    /// The comparison.
    pub comparison: &'a Comparison,
    /// The gate's verdict, where there is one.
    pub verdict: Option<&'a Verdict>,
    /// Unified diffs of the assembly, each with a title.
    pub diffs: &'a [(String, String)],
    /// The shell commands that give this answer.
    pub reproduce: Option<&'a str>,
    /// The most rows in each table of kernels; none for everything, every metric too.
    pub rows: Option<usize>,
}

impl<'a> Review<'a> {
    /// The usual answer, with ten rows a table.
    pub fn of(comparison: &'a Comparison, verdict: Option<&'a Verdict>) -> Review<'a> {
        Review { comparison, verdict, diffs: &[], reproduce: None, rows: Some(10) }
    }

    /// The answer as Markdown that fits a GitHub comment, and is one line when nothing changed.
    pub fn comment(mut self) -> String {
        if self.is_quiet() {
            let mut document = Document::default();
            document.paragraph(self.headline());
            return document.markdown();
        }
        loop {
            let text = self.document().markdown();
            if text.len() <= COMMENT_BYTES || self.rows == Some(0) {
                return text;
            }
            match self.diffs {
                [fewer @ .., _] => self.diffs = fewer,
                [] => self.rows = Some(self.rows.map_or(256, |rows| rows.min(512) / 2)),
            }
        }
    }

    /// The whole answer.
    pub fn document(&self) -> Document {
        let (mut document, comparison) = (Document::default(), self.comparison);
        document.heading(self.headline());
        document.list(comparison.differences.iter().map(|difference| match difference.split_once(": ") {
            Some((what, how)) => Line::from(format!("{what}: ")).then(Line::code(clip(how, 400))),
            None => difference.into(),
        }));
        self.totals(&mut document);
        if let Some(verdict) = self.verdict {
            self.findings(&mut document, "What fails the gate", &verdict.findings);
            self.findings(&mut document, "Waived", &verdict.waived);
            let stale = verdict.stale_waivers.iter().map(|waiver| vec![Line::code(clip(waiver, 240))]);
            self.section(&mut document, "Waivers that no longer apply", &["waiver"], stale.len(), stale);
        }
        self.kernels(&mut document);
        for (title, diff) in self.diffs {
            document.listing(Some(title.clone()), "diff", diff);
        }
        self.waivers(&mut document);
        if let Some(commands) = self.reproduce {
            let has_cycles = comparison.overall.iter().any(|total| total.metric == "cycles");
            let is_modelled = has_cycles && comparison.head.info.model != 0;
            let caveat = if is_modelled { "Cycles come from wavegauge's timing model, not from a GPU. " } else { "" };
            document.paragraph(format!("{caveat}To reproduce:"));
            document.listing(None, "sh", clip(commands, 4000));
        }
        document
    }

    fn is_quiet(&self) -> bool {
        let comparison = self.comparison;
        comparison
            .rows
            .iter()
            .all(|row| row.outcome == Outcome::StillFailing && row.harm() == 0.0 && !row.code_changed())
            && comparison.overall.iter().all(|total| total.effect == Effect::NoVerdict)
            && self.verdict.is_none_or(|verdict| verdict.passed && verdict.stale_waivers.is_empty())
    }

    fn headline(&self) -> Line {
        let comparison = self.comparison;
        let verdict = match self.verdict {
            Some(Verdict { passed: true, .. }) => Line::styled(Style::Good, "Gate passed").then(". "),
            Some(_) => Line::styled(Style::Bad, "Gate failed").then(". "),
            None => Line::default(),
        };
        let [base, head] = [&comparison.base, &comparison.head].map(|run| Line::code(clip(&run.name(), 80)));
        let quiet = if self.is_quiet() { "no change; " } else { "" };
        let mut line = verdict.then(base).then(" → ").then(head).then(format!(": {quiet}{}", tally(comparison)));
        if self.is_quiet() {
            let failing = comparison.rows.iter().take(3).map(|row| Line::code(clip(&row.subject().name(), 160)));
            let more = if comparison.rows.len() > 3 { ", …" } else { "" };
            if !comparison.rows.is_empty() {
                line = line.then(" (failing: ").then(Line::join(failing, ", ")).then(more).then(")");
            }
            if comparison.overall.iter().any(|total| total.unrepeated > 0) {
                line = line.then("; timings without repeats have no verdict");
            }
        }
        line
    }

    /// A titled table of the first of `total` rows, unless there are none.
    fn section(
        &self,
        document: &mut Document,
        title: &str,
        columns: &[&str],
        total: usize,
        rows: impl Iterator<Item = Vec<Line>>,
    ) {
        let shown = total.min(self.rows.unwrap_or(usize::MAX));
        if total > 0 {
            let cut = format!(" ({shown} of {}; --all lists the rest)", figure(total as f64));
            document.heading(format!("{title}{}", if shown < total { &cut } else { "" }));
            document.table(columns, rows.take(shown));
        }
    }

    fn findings(&self, document: &mut Document, title: &str, findings: &[Finding]) {
        let kernels: Vec<_> = findings.chunk_by(|a, b| a.row.is_some() && a.row == b.row).collect();
        let row = |findings: &&[Finding]| {
            let name = Line::code(clip(&format!("{}/{}", findings[0].suite, findings[0].kernel), 160));
            let what = Line::join(findings.iter().map(|finding| describe(self.comparison, finding)), "; ");
            let why = |finding: &Finding| match &finding.waived {
                Some(reason) => Line::code(clip(reason, 240)),
                None => finding.limit.clone().unwrap_or_default().into(),
            };
            let mut why: Vec<_> = findings.iter().map(why).collect();
            why.dedup();
            let edits = findings[0].row.filter(|_| findings[0].change.is_some()).map(|row| &self.comparison.rows[row]);
            let what = Line::join([what].into_iter().chain(edits.into_iter().flat_map(words::edits)), "; ");
            vec![name, clip(&findings[0].target, 40).into(), what, Line::join(why, "; ")]
        };
        // Each is a reason for the verdict, so more of them are shown than of other rows.
        let more = Review { rows: self.rows.map(|rows| rows * 3), ..*self };
        more.section(document, title, &["kernel", "target", "what", "why"], kernels.len(), kernels.iter().map(row));
    }

    fn totals(&self, document: &mut Document) {
        let overall = &self.comparison.overall;
        let moved = |total: &&Total| total.helped + total.hurt > 0 || (total.sampled && total.base != total.head);
        let is_headline = |total: &&Total| total.sampled || HEADLINE.contains(&total.metric.as_str());
        let mut shown: Vec<_> = overall.iter().filter(moved).collect();
        if self.rows.is_some() && shown.iter().any(is_headline) {
            shown.retain(is_headline);
        }
        let row = |total: &&Total| {
            let sum = (total.base != 0.0).then(|| percent((total.head - total.base) * 100.0 / total.base.abs()));
            let tally = |rows: usize| if rows == 0 { Line::default() } else { figure(rows as f64).into() };
            let remark = match (total.sampled, total.effect) {
                _ if total.unrepeated > 0 => "no verdict without repeats",
                (true, Effect::NoVerdict) => "the geomean is within the noise",
                _ => "",
            };
            vec![
                clip(&total.metric, 60).into(),
                figure(total.base).into(),
                figure(total.head).into(),
                sum.unwrap_or("from zero".into()).into(),
                geomean(total),
                tally(total.left_out),
                tally(total.helped),
                tally(total.hurt),
                remark.into(),
            ]
        };
        let columns = ["metric", ">base", ">head", ">sum", ">geomean", ">left out", ">helped", ">hurt", "note"];
        let more = Review { rows: self.rows.map(|rows| rows * 4), ..*self };
        more.section(document, "Totals", &columns, shown.len(), shown.iter().map(row));

        let lanes = &self.comparison.totals;
        let metrics = overall.iter().filter(|total| total.sampled && total.unrepeated == 0).take(3);
        let metrics: Vec<_> = BY_SUITE.into_iter().chain(metrics.map(|total| total.metric.as_str())).collect();
        let mut changed: Vec<_> = lanes.iter().filter(|lane| lane.metrics.iter().any(|total| moved(&total))).collect();
        if changed.len() > more.rows.unwrap_or(usize::MAX) {
            let worst = |lane: &crate::compare::Totals| metrics.iter().find_map(|metric| lane.get(metric)?.geomean);
            changed.sort_by(|a, b| worst(b).unwrap_or(0.0).total_cmp(&worst(a).unwrap_or(0.0)));
        }
        if lanes.len() > 1 {
            let rows = changed.iter().map(|lane| {
                let mut cells = vec![Line::code(clip(&lane.suite, 160)), clip(&lane.target, 40).into()];
                cells.extend(metrics.iter().map(|metric| lane.get(metric).map(geomean).unwrap_or_default()));
                cells
            });
            let names: Vec<_> = metrics.iter().map(|metric| format!(">{}", clip(metric, 60))).collect();
            let columns: Vec<_> = ["suite", "target"].into_iter().chain(names.iter().map(String::as_str)).collect();
            more.section(document, "Geomeans by suite and target", &columns, changed.len(), rows);
        }
    }

    fn kernels(&self, document: &mut Document) {
        let comparison = self.comparison;
        let with = |outcome| comparison.rows.iter().filter(|row| row.outcome == outcome).collect::<Vec<_>>();
        // A verdict has listed these among its findings.
        let failures = |outcome| if self.verdict.is_some() { Vec::new() } else { with(outcome) };
        let findings =
            self.verdict.iter().filter(|_| self.rows.is_some()).flat_map(|it| it.findings.iter().chain(&it.waived));
        let listed: FxHashSet<_> = findings.filter_map(|it| Some(ptr::from_ref(&comparison.rows[it.row?]))).collect();
        let hurt = comparison.hurt().filter(|&row| !listed.contains(&ptr::from_ref(row))).collect();
        let level = with(Outcome::Changed).into_iter().filter(|row| row.harm() == 0.0).collect();
        let groups: [(&str, Vec<&Row>); 9] = [
            ("Newly failing", failures(Outcome::NewlyFailing)),
            ("Outputs changed", failures(Outcome::OutputsChanged)),
            ("Removed", failures(Outcome::Removed)),
            (if listed.is_empty() { "Hurt" } else { "Hurt, within the limits" }, hurt),
            ("Helped", comparison.helped().collect()),
            ("Other code", level),
            ("Fixed", with(Outcome::Fixed)),
            ("Added", with(Outcome::Added)),
            ("Still failing", with(Outcome::StillFailing)),
        ];
        let most = if self.rows.is_some() { 3 } else { usize::MAX };
        for (title, rows) in groups {
            let cells = |row: &&Row| [kernel_cells(row.subject()), vec![words::what_happened(row, most)]].concat();
            self.section(document, title, &["kernel", "target", "what"], rows.len(), rows.iter().map(cells));
        }
    }

    fn waivers(&self, document: &mut Document) {
        let findings = self.verdict.iter().flat_map(|verdict| &verdict.findings);
        let waivers: Vec<_> = findings.filter_map(|finding| finding.waiver.as_deref()).collect();
        let shown = waivers.len().min(self.rows.map_or(usize::MAX, |rows| rows * 3));
        if shown > 0 {
            let part = if shown < waivers.len() {
                format!(" ({shown} of {})", count(waivers.len(), "waiver"))
            } else {
                String::new()
            };
            let title = format!("To accept these, give a reason and add them to the --policy file{part}:");
            document.listing(Some(title), "toml", waivers[..shown].join("\n"));
        }
    }
}

/// How many kernels have each outcome, in words.
pub fn tally(comparison: &Comparison) -> String {
    let (hurt, helped) = (comparison.hurt().count(), comparison.helped().count());
    let mut tally = Vec::new();
    for (&outcome, &rows) in &comparison.outcomes {
        match outcome {
            Outcome::Changed => {
                tally.extend([(hurt, "hurt"), (helped, "helped"), (rows - hurt - helped, "with other code")]);
            }
            _ => tally.push((rows, outcome.name())),
        }
    }
    let tally = tally.into_iter().filter(|&(rows, _)| rows > 0);
    let tally: Vec<_> = tally.map(|(rows, what)| format!("{} {what}", figure(rows as f64))).collect();
    tally.join(", ")
}

fn geomean(total: &Total) -> Line {
    total.geomean.map(|by| Line::judged(total.effect, percent(by))).unwrap_or_default()
}

/// What a finding found.
pub fn describe(comparison: &Comparison, finding: &Finding) -> Line {
    match (finding.row.map(|row| &comparison.rows[row]), &finding.change) {
        (Some(row), Some(change)) => words::change_with_cause(row, change),
        (Some(row), None) => words::what_happened(row, 0),
        (None, change) => Line::join(
            change.iter().map(|change| {
                let by = Line::styled(Style::Bad, percent(change.head - change.base));
                Line::from(format!("geomean of {} ", clip(&change.metric, 60))).then(by)
            }),
            "",
        ),
    }
}
