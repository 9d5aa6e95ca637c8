//! The list of runs, and one run's results.

use std::collections::BTreeSet;

use super::document::{Document, Line, Style};
use super::words::{clip, count, date, figure};
use crate::record::{Run, RunEntry, Status};

/// The figures that `show` prints unless asked for others, where the run has them.
const USUAL: [&str; 9] = [
    "instructions",
    "waitcnts",
    "vgprs",
    "sgprs",
    "vgpr_spills",
    "sgpr_spills",
    "scratch_bytes",
    "occupancy",
    "cycles",
];

/// A table of runs.
pub fn list(runs: &[RunEntry]) -> Document {
    let mut document = Document::default();
    let row = |run: &RunEntry| {
        let info = &run.info;
        let commit = info.commit.as_ref().map(|commit| format!("{commit} {}", clip(&commit.subject, 40)));
        vec![
            run.id.to_string().into(),
            Line::code(info.label.clone().unwrap_or_default()),
            date(info.time).into(),
            info.compiler.clone().unwrap_or_default().into(),
            Line::code(commit.unwrap_or_default()),
            Line::code([&info.llc_args[..], &info.clang_args].concat().join(" ")),
            state(run),
        ]
    };
    document.table(&[">id", "label", "recorded (UTC)", "compiler", "commit", "flags", "results"], runs.iter().map(row));
    if runs.is_empty() {
        document.paragraph("There are no runs yet.");
    }
    document
}

/// How many rows have each status, and what sets the run apart.
pub fn state(run: &RunEntry) -> Line {
    let info = &run.info;
    let mut parts: Vec<_> = (run.statuses.iter())
        .map(|(&status, &rows)| Line::styled(style(status), format!("{} {status}", figure(rows as f64))))
        .collect();
    parts.extend(info.build_error.as_ref().map(|_| Line::styled(Style::Bad, "did not build")));
    parts.extend(info.missing_shards().map(|missing| Line::styled(Style::Bad, missing)));
    parts.extend(info.probe.then(|| "chosen kernels only".into()));
    parts.extend(info.commit.as_ref().filter(|commit| commit.off_main).map(|_| "on a branch".into()));
    parts.extend(
        (info.model != 0 && info.model != crate::MODEL_VERSION).then(|| format!("model {}", info.model).into()),
    );
    Line::join(parts, ", ")
}

fn style(status: Status) -> Style {
    if matches!(status, Status::Ok | Status::Skipped) { Style::Plain } else { Style::Bad }
}

/// How a run was made, a table of its rows with these metrics (or the usual ones), and its failures.
pub fn show(run: &Run, metrics: &[String]) -> Document {
    let (mut document, info) = (Document::default(), &run.entry.info);
    let title = Line::code(run.entry.name()).then(format!(": {}, ", count(run.results.len(), "result")));
    document.heading(title.then(state(&run.entry)));
    let facts = [
        ("run", format!("{}, recorded {} UTC", run.entry.id, date(info.time))),
        ("compiler", info.compiler.clone().unwrap_or_default()),
        ("commit", info.commit.as_ref().map(|commit| format!("{commit} {}", commit.subject)).unwrap_or_default()),
        ("pipeline", info.pipeline.clone()),
        ("llc flags", info.llc_args.join(" ")),
        ("clang flags", info.clang_args.join(" ")),
    ];
    let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    document.list(known.map(|(name, value)| Line::from(format!("{name}: ")).then(Line::code(value))));
    if let Some(log) = &info.build_error {
        document.listing(None, "text", log);
    }

    let sampled: BTreeSet<_> = run.results.iter().flat_map(|row| row.samples.keys()).map(String::as_str).collect();
    let metrics: Vec<_> = match metrics {
        [] => USUAL.into_iter().chain(sampled).collect(),
        chosen => chosen.iter().map(String::as_str).collect(),
    };
    let columns = ["kernel", "target", "status"].map(str::to_owned).into_iter();
    let columns: Vec<_> = columns.chain(metrics.iter().map(|metric| format!(">{metric}"))).collect();
    let rows = run.results.iter().map(|row| {
        let mut cells =
            vec![Line::code(row.name()), (*row.target).into(), Line::styled(style(row.status), row.status.name())];
        cells.extend(metrics.iter().map(|metric| row.figure(metric).map(figure).unwrap_or_default().into()));
        cells
    });
    document.table(&columns, rows);

    // One line for all the rows that say the same, as every row of a skipped target does.
    let mut remarks = std::collections::BTreeMap::<_, Vec<_>>::new();
    for row in &run.results {
        row.message.iter().chain(&row.notes).for_each(|remark| remarks.entry(remark).or_default().push(row));
    }
    let mut remarks: Vec<_> = remarks.into_iter().collect();
    remarks.sort_by_key(|(_, rows)| rows[0].key());
    document.list(remarks.into_iter().map(|(remark, rows)| {
        let more = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
        Line::code(rows[0].name()).then(format!(" on {}{more}: ", rows[0].target)).then(Line::code(remark.trim()))
    }));
    document
}
