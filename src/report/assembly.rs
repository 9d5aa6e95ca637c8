//! The code of stored kernels, and its diffs as they are shown.

use anyhow::{Context, Result, anyhow};

use super::document::{Document, Line};
use super::words::{self, clip, count, figure};
use crate::compare::assembly::{Diff, Edit, Listing, Renaming};
use crate::compare::{Comparison, Outcome, Row};
use crate::record::KernelResult;
use crate::store::Store;
use crate::toolchain::Disassembler;

/// The usual number of lines round a change.
pub const CONTEXT: usize = 3;

/// The code of each row, or why it has none. Each code object is decoded once.
pub fn listings(store: &Store, disassembler: &Disassembler, rows: &[&KernelResult]) -> Result<Vec<Result<Listing>>> {
    /// Code objects that are decoded, and in memory, at once.
    const BATCH: usize = 32;
    let absent = |row: &&KernelResult| match &row.message {
        Some(message) if row.object.is_none() => Err(anyhow!("it has no code ({}: {})", row.status, message.trim())),
        _ => Err(anyhow!("its code is not stored, as is the case with an imported run")),
    };
    let mut listings: Vec<_> = rows.iter().map(absent).collect();
    let mut users = std::collections::BTreeMap::<_, Vec<usize>>::new();
    for (position, row) in rows.iter().enumerate() {
        row.object.into_iter().for_each(|object| users.entry(object).or_default().push(position));
    }
    for batch in users.into_iter().collect::<Vec<_>>().chunks(BATCH) {
        let mut stored = Vec::new();
        for (object, users) in batch {
            stored.extend(store.blob(*object)?.map(|bytes| (bytes, users)));
        }
        let programs = disassembler.programs(&stored.iter().map(|(bytes, _)| &bytes[..]).collect::<Vec<_>>());
        for (program, (_, users)) in programs.iter().zip(&stored) {
            for &position in *users {
                listings[position] = program.as_ref().map_err(|error| anyhow!("{error:#}")).and_then(|program| {
                    let entry = rows[position].symbol.as_deref().and_then(|symbol| program.entry(symbol));
                    Ok(Listing::of(program, &entry.context("its code object lacks its symbol")?))
                });
            }
        }
    }
    Ok(listings)
}

/// The diff of each row, or why it has none. A side that lacks the kernel counts as empty.
pub fn diffs(store: &Store, rows: &[&Row], renaming: Renaming) -> Result<Vec<Result<Diff>>> {
    let sides: Vec<_> = rows.iter().flat_map(|row| row.base.iter().chain(&row.head)).map(|side| &**side).collect();
    let mut listings = listings(store, &Disassembler::find(None)?, &sides)?.into_iter();
    let diff = |row: &&Row| {
        let [base, head] = [&row.base, &row.head]
            .map(|side| side.as_ref().and_then(|_| listings.next()).unwrap_or_else(|| Ok(Listing::default())));
        Ok(Diff::between(&base.context("in the base")?, &head.context("in the head")?, renaming))
    };
    Ok(rows.iter().map(diff).collect())
}

/// How much differs, in words.
pub fn summary(diff: &Diff) -> String {
    let [removed, added, renamed] = [Edit::Removed, Edit::Added, Edit::Renamed].map(|edit| diff.count(edit));
    match (removed + added, renamed) {
        (0, 0) => "the code is the same".to_owned(),
        (0, _) => format!("only registers were renamed, in {}", count(renamed, "line")),
        (_, 0) => format!("{} removed, {} added", count(removed, "line"), figure(added as f64)),
        _ => format!(
            "{} removed, {} added, {} only renamed",
            count(removed, "line"),
            figure(added as f64),
            figure(renamed as f64)
        ),
    }
}

/// One kernel's changed figures, opcode counts and code.
pub fn document(row: &Row, diff: &Result<Diff>, context: usize) -> Document {
    let (mut document, subject) = (Document::default(), row.subject());
    let what = diff.as_ref().map_or_else(|error| Line::code(format!("{error:#}")), |diff| summary(diff).into());
    document.heading(Line::code(subject.name()).then(format!(" on {}: ", subject.target)).then(what));
    if row.outcome != Outcome::Unchanged && (row.outcome != Outcome::Changed || !row.changes.is_empty()) {
        document.paragraph(words::what_happened(row, 8));
    }
    let Ok(diff) = diff else { return document };
    let opcodes = diff.opcodes.iter().map(|change| {
        let by = format!("{:+}", change.rise()).into();
        vec![Line::code(&change.opcode), figure(change.base as f64).into(), figure(change.head as f64).into(), by]
    });
    document.table(&["opcode", ">base", ">head", ">change"], opcodes);
    let hunks = diff.unified(context);
    if !hunks.is_empty() {
        document.listing(None, "diff", hunks);
    }
    document
}

/// The starts of the diffs that a reviewer would ask for first, each with a title: the worst kernels, then the best.
pub fn excerpts(store: &Store, comparison: &Comparison) -> Result<Vec<(String, String)>> {
    const LINES: usize = 80;
    const OPCODES: usize = 8;
    let is_news = |row: &&Row| row.code_changed() && row.outcome != Outcome::StillFailing;
    let worst = comparison.rows.iter().filter(|row| row.outcome <= Outcome::Changed && row.harm() >= 0.0);
    let fixed = comparison.rows.iter().filter(|row| row.outcome == Outcome::Fixed);
    // A kernel on a second target seldom tells more than on the first.
    let mut seen = std::collections::HashSet::new();
    let mut pick = |rows: &mut dyn Iterator<Item = _>, most| {
        rows.filter(is_news).filter(|row: &&Row| seen.insert(row.subject().name())).take(most).collect::<Vec<_>>()
    };
    let rows = [pick(&mut { worst }, 3), pick(&mut comparison.helped().chain(fixed), 2)].concat();
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let excerpt = |(row, diff): (&&Row, Result<Diff>)| {
        let (subject, diff) = (row.subject(), diff.ok()?);
        let mut opcodes: Vec<_> = diff.opcodes.iter().map(|it| (&it.opcode, it.rise())).collect();
        opcodes.sort_by_key(|(_, by)| -by.abs());
        let opcodes: Vec<_> = opcodes.iter().take(OPCODES).map(|(opcode, by)| format!("{opcode} {by:+}")).collect();
        let (hunks, mut text) = (diff.unified(2), String::new());
        text.extend((!opcodes.is_empty()).then(|| format!("# {}\n", opcodes.join(", "))));
        text.extend(hunks.lines().take(LINES).map(|line| clip(line, 200) + "\n"));
        let rest = hunks.lines().count().saturating_sub(LINES);
        text.extend((rest > 0).then(|| format!("# {} more; `wavegauge diff` shows all\n", count(rest, "line"))));
        let title = format!("{} on {}: {}", clip(&subject.name(), 160), clip(&subject.target, 40), summary(&diff));
        (!hunks.is_empty()).then_some((title, text))
    };
    Ok(rows.iter().zip(diffs(store, &rows, Renaming::Ignored)?).filter_map(excerpt).collect())
}
