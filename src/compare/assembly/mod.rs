//! The difference between two versions of a kernel's code.
//!
//! Lines are aligned by their shape, so that moved code and another allocation of registers are no change. Then,
//! in each block that matched whole, an instruction that takes a value from somewhere else, or branches somewhere
//! else, is shown after all: that is no renaming.

mod listing;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use serde::Serialize;
use similar::{Algorithm, DiffOp};

pub use listing::Listing;
use listing::Statement;

/// What became of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Edit {
    /// Both sides have it.
    Same,
    /// Both sides have it, with other numbers for its registers or its label.
    Renamed,
    /// Only the base has it.
    Removed,
    /// Only the head has it.
    Added,
}

/// One line of a diff.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct DiffLine {
    /// What became of it.
    pub edit: Edit,
    /// Its text in the base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// Its text in the head.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
}

impl DiffLine {
    /// Whether only one side has it.
    pub fn is_change(&self) -> bool {
        matches!(self.edit, Edit::Removed | Edit::Added)
    }
}

/// An opcode whose count differs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct OpcodeChange {
    /// The mnemonic.
    pub opcode: String,
    /// How often the base has it.
    pub base: usize,
    /// How often the head has it.
    pub head: usize,
}

impl OpcodeChange {
    /// How many more the head has.
    pub fn rise(&self) -> isize {
        self.head as isize - self.base as isize
    }
}

/// Whether other register numbers make a line another line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Renaming {
    /// They do not.
    Ignored,
    /// They do.
    Shown,
}

/// Two listings, aligned.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Diff {
    /// The opcodes whose counts differ, from the largest rise to the largest fall.
    pub opcodes: Vec<OpcodeChange>,
    /// All lines of both sides, in order. In a run of changes, the removed lines come first.
    pub lines: Vec<DiffLine>,
}

impl Diff {
    /// Aligns two listings.
    pub fn between(base: &Listing, head: &Listing, renaming: Renaming) -> Diff {
        let (old, new) = (&base.statements[..], &head.statements[..]);
        let mut partners = align(old, new);
        let rewired = rewired(old, new, &partners);
        for (index, partner) in partners.iter_mut().enumerate() {
            let is_renamed = |&mut other: &mut usize| old[index].text != new[other].text;
            partner.take_if(|other| rewired.contains(&index) || (renaming == Renaming::Shown && is_renamed(other)));
        }

        let (mut lines, mut next) = (Vec::with_capacity(new.len()), 0);
        let added = |line: &Statement| DiffLine { edit: Edit::Added, base: None, head: Some(line.text.clone()) };
        for (line, partner) in old.iter().zip(partners) {
            let (edit, head) = partner.map_or((Edit::Removed, None), |partner| {
                lines.extend(new[next..partner].iter().map(added));
                next = partner + 1;
                let text = new[partner].text.clone();
                (if text == line.text { Edit::Same } else { Edit::Renamed }, Some(text))
            });
            lines.push(DiffLine { edit, base: Some(line.text.clone()), head });
        }
        lines.extend(new[next..].iter().map(added));
        Diff { opcodes: opcode_changes(base, head), lines }
    }

    /// How many lines have this edit.
    pub fn count(&self, edit: Edit) -> usize {
        self.lines.iter().filter(|line| line.edit == edit).count()
    }

    /// The ranges of [`Diff::lines`] that hold the changes, with `context` lines round each.
    pub fn hunks(&self, context: usize) -> Vec<Range<usize>> {
        let mut hunks: Vec<Range<usize>> = Vec::new();
        for (index, _) in self.lines.iter().enumerate().filter(|(_, line)| line.is_change()) {
            let around = index.saturating_sub(context)..self.lines.len().min((index + 1).saturating_add(context));
            match hunks.last_mut() {
                Some(last) if last.end >= around.start => last.end = around.end,
                _ => hunks.push(around),
            }
        }
        hunks
    }

    /// The hunks in the unified format. Their context is the head's text.
    pub fn unified(&self, context: usize) -> String {
        let sizes = |lines: &[DiffLine]| {
            [Edit::Added, Edit::Removed].map(|absent| lines.iter().filter(|line| line.edit != absent).count())
        };
        let (mut text, mut done, mut before) = (String::new(), 0, [0, 0]);
        for hunk in self.hunks(context) {
            let (passed, [old, new]) = (sizes(&self.lines[done..hunk.start]), sizes(&self.lines[hunk.clone()]));
            (done, before) = (hunk.start, [before[0] + passed[0], before[1] + passed[1]]);
            let _ = writeln!(text, "@@ -{},{old} +{},{new} @@", before[0] + old.min(1), before[1] + new.min(1));
            for line in &self.lines[hunk] {
                let sign = match line.edit {
                    Edit::Removed => "-",
                    Edit::Added => "+",
                    Edit::Same | Edit::Renamed => " ",
                };
                text.extend([sign, line.head.as_deref().or(line.base.as_deref()).unwrap_or_default(), "\n"]);
            }
        }
        text
    }
}

/// For each line of the base, the position of the same line in the head.
fn align(old: &[Statement], new: &[Statement]) -> Vec<Option<usize>> {
    // Of several lines of one shape, the one that went is best told by the exact text round it.
    let is_same = |(old, new): &(&Statement, &Statement)| old.text == new.text;
    let start = old.iter().zip(new).take_while(is_same).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(is_same).count();
    let mut numbers = rustc_hash::FxHashMap::default();
    let [old_shapes, new_shapes] = [old, new].map(|side| {
        let numbered = side[start..side.len() - end].iter().map(|line| {
            let next = numbers.len();
            *numbers.entry(&line.shape).or_insert(next)
        });
        numbered.collect::<Vec<_>>()
    });
    let mut partners: Vec<_> = (0..old.len()).map(|index| (index < start).then_some(index)).collect();
    let mut pair = |old: usize, new: usize, length: usize| {
        (0..length).for_each(|offset| partners[old + offset] = Some(new + offset));
    };
    pair(old.len() - end, new.len() - end, end);
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old_shapes, &new_shapes) {
        if let DiffOp::Equal { old_index, new_index, len } = operation {
            pair(start + old_index, start + new_index, len);
        }
    }
    partners
}

/// The lines of the base that have the shape of their partners, but other inputs or another destination.
/// Only whole blocks are judged: beside a real change, lines of one shape may have been paired wrongly.
fn rewired(old: &[Statement], new: &[Statement], partners: &[Option<usize>]) -> BTreeSet<usize> {
    let (mut rewired, mut start) = (BTreeSet::new(), 0);
    for block in old.chunk_by(|_, next| !next.begins_block) {
        let lines = start..start + block.len();
        start = lines.end;
        let Some(first) = partners[lines.start] else { continue };
        let partner = |index: usize| first + index - lines.start;
        let begins = first == 0 || new[first].begins_block;
        if begins && lines.clone().all(|index| partners[index] == Some(partner(index))) {
            rewired.extend(lines.clone().filter(|&index| {
                let (before, after) = (&old[index], &new[partner(index)]);
                let destination = before.target.and_then(|label| partners[label]);
                before.inputs != after.inputs || destination.is_some_and(|label| after.target != Some(label))
            }));
        }
    }
    rewired
}

fn opcode_changes(base: &Listing, head: &Listing) -> Vec<OpcodeChange> {
    let opcodes: BTreeSet<_> = base.opcodes.keys().chain(head.opcodes.keys()).collect();
    let change = |opcode: &String| {
        let [base, head] = [base, head].map(|listing| listing.opcodes.get(opcode).copied().unwrap_or(0));
        (base != head).then(|| OpcodeChange { opcode: opcode.clone(), base, head })
    };
    let mut changes: Vec<_> = opcodes.into_iter().filter_map(change).collect();
    changes.sort_by_key(|change| -change.rise());
    changes
}
