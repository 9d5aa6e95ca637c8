//! One kernel in two runs.

use std::cmp::Ordering;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use smallvec::SmallVec;

use super::change::{Change, Effect, is_part_of_cycles};
use super::statistics::{self, Family};
use crate::metric::{Better, Metric};
use crate::record::{KernelResult, RunInfo, Status, median};

/// What became of a kernel. The order is from worst to best news, with what is no news last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It fails in a way that it did not, or has a [`Loss`].
    NewlyFailing,
    /// It ran in both, and wrote other values.
    OutputsChanged,
    /// Only the base has it.
    Removed,
    /// It is `ok` in both, with other code or figures.
    Changed,
    /// It failed, and is now `ok`.
    Fixed,
    /// Only the head has it.
    Added,
    /// It fails as it did.
    StillFailing,
    /// It is `ok` in both, with the same code and figures.
    Unchanged,
    /// Neither compiler has the target.
    Skipped,
}

impl Outcome {
    /// The words that users see.
    pub fn name(self) -> &'static str {
        match self {
            Outcome::NewlyFailing => "newly failing",
            Outcome::OutputsChanged => "outputs changed",
            Outcome::Removed => "removed",
            Outcome::Changed => "changed",
            Outcome::Fixed => "fixed",
            Outcome::Added => "added",
            Outcome::StillFailing => "still failing",
            Outcome::Unchanged => "unchanged",
            Outcome::Skipped => "skipped",
        }
    }

    /// Whether both sides are right, so that their figures count.
    pub fn is_comparable(self) -> bool {
        matches!(self, Outcome::Changed | Outcome::Unchanged)
    }

    fn of(base: Option<&KernelResult>, head: Option<&KernelResult>) -> Outcome {
        use Status::{Ok, Skipped, Unsupported};
        match (base.map(|row| row.status), head.map(|row| row.status)) {
            (None | Some(Skipped), None | Some(Skipped)) => Outcome::Skipped,
            (None | Some(Skipped), Some(Ok | Unsupported)) => Outcome::Added,
            (Some(_), None) => Outcome::Removed,
            (Some(Ok), Some(Ok)) if Loss::between(base, head).is_some() => Outcome::NewlyFailing,
            (Some(Ok), Some(Ok)) => Outcome::Unchanged,
            (Some(_), Some(Ok)) => Outcome::Fixed,
            (Some(old), Some(new)) if old == new || (old != Ok && matches!(new, Unsupported | Skipped)) => {
                Outcome::StillFailing
            }
            (_, Some(_)) => Outcome::NewlyFailing,
        }
    }
}

/// Figures that the base had and the head lacks, so that a regression in them would go unseen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// The cycles.
    Simulation,
    /// The counts of instructions, as when the disassembler cannot read the code.
    Counts,
}

impl Loss {
    fn between(base: Option<&KernelResult>, head: Option<&KernelResult>) -> Option<Loss> {
        let (base, head) = (base?, head?);
        let is_lost = |metric| base.metrics.get(metric).is_some() && head.metrics.get(metric).is_none();
        match is_lost(Metric::Instructions) && head.code.is_some() {
            true => Some(Loss::Counts),
            false => is_lost(Metric::Cycles).then_some(Loss::Simulation),
        }
    }

    /// The name of the gate's rule against it.
    pub fn rule(self) -> &'static str {
        match self {
            Loss::Simulation => "not-simulated",
            Loss::Counts => "not-counted",
        }
    }
}

fn is_work(metric: Metric) -> bool {
    use Metric::*;
    matches!(metric, Valu | Salu | Vmem | Smem | Lds | Branches | Copies | Waitcnts)
}

/// One kernel on one target in two runs.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// What became of it.
    pub outcome: Outcome,
    /// Its result in the base, or that of its whole file.
    pub base: Option<Arc<KernelResult>>,
    /// Its result in the head, or that of its whole file.
    pub head: Option<Arc<KernelResult>>,
    /// The figures that differ, in the order of the metric table.
    pub changes: Vec<Change>,
    /// Why it fails, or how its outputs differ.
    pub message: Option<String>,
    /// Kept, since sorting and each list of a report ask for it.
    harm: f64,
}

impl Row {
    /// Compares a pair from [`pair`]. Changes in samples are provisional until [`Row::settle`].
    pub fn between(base: Option<&Arc<KernelResult>>, head: Option<&Arc<KernelResult>>, info: &RunInfo) -> Row {
        let outcome = Outcome::of(base.map(|row| &**row), head.map(|row| &**row));
        let message = head.filter(|head| head.status != Status::Ok).and_then(|head| head.message.clone());
        let mut row =
            Row { outcome, base: base.cloned(), head: head.cloned(), changes: Vec::new(), message, harm: 0.0 };
        match row.loss() {
            Some(Loss::Simulation) => row.message = Some("it is no longer simulated".to_owned()),
            Some(Loss::Counts) => row.message = head.and_then(|head| head.notes.first().cloned()),
            None => {}
        }
        if let (Some(base), Some(head)) = (base, head)
            && !Arc::ptr_eq(base, head)
        {
            row.changes = changes(base, head, info);
            if outcome == Outcome::Unchanged && (!row.changes.is_empty() || row.code_changed()) {
                row.outcome = Outcome::Changed;
            }
        }
        row
    }

    /// Withdraws the verdicts that do not stand: on wrong code, and on samples that may differ by chance.
    pub fn settle(&mut self, family: Family) {
        let is_right = self.outcome.is_comparable();
        // The static figures of a kernel that cannot be simulated stand against it, but not for it.
        let stands =
            [&self.base, &self.head].map(|row| row.as_ref().map(|row| row.status)) == [Some(Status::Unsupported); 2];
        for change in &mut self.changes {
            let counts = is_right || (stands && change.effect == Effect::Hurt);
            if !counts || (change.sampled && !family.accepts(change.p_value, change.percent())) {
                change.effect = Effect::NoVerdict;
            }
        }
        self.harm = self.changes.iter().map(Change::harm).sum();
        if is_right && !self.code_changed() && self.changes.iter().all(|change| change.effect == Effect::NoVerdict) {
            self.outcome = Outcome::Unchanged;
        }
    }

    /// What it has lost, if it is newly failing and yet `ok`.
    pub fn loss(&self) -> Option<Loss> {
        let head =
            self.head.as_deref().filter(|head| self.outcome == Outcome::NewlyFailing && head.status == Status::Ok);
        Loss::between(self.base.as_deref(), head)
    }

    /// The result that names the kernel.
    pub fn subject(&self) -> &KernelResult {
        match (&self.base, &self.head) {
            (Some(base), Some(head)) if head.is_whole_file() => base,
            (_, Some(row)) | (Some(row), None) => row,
            (None, None) => unreachable!("a pair has a side"),
        }
    }

    /// The change in the metric with this name.
    pub fn change(&self, metric: &str) -> Option<&Change> {
        self.changes.iter().find(|change| change.metric == metric)
    }

    /// Where its loops' alignment took another number of no-ops, its instructions as they would be had it not.
    pub fn instructions_as_aligned_before(&self) -> Option<Change> {
        let padding = self.change(Metric::AlignmentNops.name()).filter(|_| self.outcome == Outcome::Changed)?;
        let [base, head] = [&self.base, &self.head].map(|row| row.as_ref()?.metrics.get(Metric::Instructions));
        let (base, head) = (base? as f64, head? as f64 - (padding.head - padding.base));
        let (metric, effect) = (Metric::Instructions.name().into(), Effect::of(base, head, Better::Lower));
        (head > 0.0).then_some(Change { metric, base, head, effect, sampled: false, p_value: None })
    }

    /// How much its figures got worse, once it is settled; negative where they got better.
    pub fn harm(&self) -> f64 {
        self.harm
    }

    /// Where the cycles moved, the stall that moved furthest the same way.
    pub fn cause(&self) -> Option<&Change> {
        self.cause_of(self.change(Metric::Cycles.name())?)
    }

    /// What lies behind a change: the stall behind cycles, the kind behind instructions, the resource behind occupancy.
    pub fn cause_of(&self, moved: &Change) -> Option<&Change> {
        use Metric::*;
        let rise = |change: &Change| change.head - change.base;
        let share = |change: &Change| rise(change) * rise(moved);
        let furthest = |is_part: fn(Metric) -> bool| {
            let parts = self.changes.iter().filter(|it| Metric::named(&it.metric).is_some_and(is_part));
            parts.filter(|it| share(it) > 0.0).max_by(|a, b| share(a).total_cmp(&share(b)))
        };
        match Metric::named(&moved.metric)? {
            Cycles => furthest(is_part_of_cycles),
            // Of equals the last is taken, and the table has the narrower kinds later.
            Instructions if self.change(Instructions.name()) != Some(moved) => furthest(is_work),
            Instructions => furthest(|it| is_work(it) || matches!(it, Nops | AlignmentNops)),
            Occupancy => {
                let mut resources = [Vgprs, LdsBytes, Sgprs].into_iter().filter_map(|it| self.change(it.name()));
                resources.find(|it| share(it) < 0.0)
            }
            _ => None,
        }
    }

    /// Whether its source or its own flags differ.
    pub fn source_changed(&self) -> bool {
        self.differs(|row| row.source)
    }

    /// Whether its grid or arguments differ.
    pub fn launch_changed(&self) -> bool {
        self.differs(|row| row.launch)
    }

    /// Whether its machine code differs.
    pub fn code_changed(&self) -> bool {
        self.differs(|row| row.code)
    }

    fn differs<T: PartialEq>(&self, field: impl Fn(&KernelResult) -> Option<T>) -> bool {
        matches!([&self.base, &self.head].map(|row| field(row.as_ref()?)), [Some(old), Some(new)] if old != new)
    }
}

fn changes(base: &KernelResult, head: &KernelResult, info: &RunInfo) -> Vec<Change> {
    let exact = head.metrics.iter().filter_map(|(metric, new)| {
        let (base, head) = (base.metrics.get(metric).filter(|&old| old != new)? as f64, new as f64);
        let effect = Effect::of(base, head, metric.better());
        Some(Change { metric: metric.name().into(), base, head, effect, sampled: false, p_value: None })
    });
    let sampled = head.samples.iter().filter_map(|(name, new)| {
        let old = base.samples.get(name)?;
        let (base, head) = (median(old)?, median(new)?);
        let (effect, p_value) = (Effect::of(base, head, info.better(name)), statistics::p_value(old, new));
        (base != head).then(|| Change { metric: name.clone().into(), base, head, effect, sampled: true, p_value })
    });
    // Gathered on the stack, so that the list is allocated once and no larger than it needs to be.
    let changes: SmallVec<[Change; 16]> = exact.chain(sampled).collect();
    let mut fitted = Vec::with_capacity(changes.len());
    fitted.extend(changes);
    fitted
}

/// Puts failures first, and changed kernels from the most hurt to the most helped.
pub(super) fn sort_worst_first(rows: &mut [Row]) {
    rows.sort_by_cached_key(|row| (row.outcome, (-row.harm() * 1e12) as i64));
}

type Pair<'a> = (Option<&'a Arc<KernelResult>>, Option<&'a Arc<KernelResult>>);

/// Pairs the rows of two runs, each sorted by [`KernelResult::key`]. A row that stands for a whole file pairs with
/// each of that file's kernels in the other run.
pub fn pair<'a>(base: &'a [Arc<KernelResult>], head: &'a [Arc<KernelResult>]) -> Vec<Pair<'a>> {
    let (mut pairs, mut lone) = (Vec::with_capacity(head.len()), Vec::new());
    let (mut old, mut new) = (base.iter().peekable(), head.iter().peekable());
    loop {
        let order = match (old.peek(), new.peek()) {
            (Some(old), Some(new)) if Arc::ptr_eq(old, new) => Ordering::Equal,
            (Some(old), Some(new)) => old.key().cmp(&new.key()),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => break,
        };
        lone.extend(order.is_ne().then_some(pairs.len()));
        pairs.push([old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge())]);
    }

    let lone_row = |pair: [Option<&'a Arc<KernelResult>>; 2]| {
        let (side, row) = (usize::from(pair[0].is_none()), pair[0].or(pair[1])?);
        Some((side, (&*row.suite, &*row.target, row.file.as_deref()?), row))
    };
    let mut files = FxHashMap::default();
    for &index in &lone {
        if let Some((side, file, row)) = lone_row(pairs[index]).filter(|(_, _, row)| row.is_whole_file()) {
            files.insert((side, file), (index, row));
        }
    }
    for &index in &lone {
        if let Some((side, file, _)) = lone_row(pairs[index])
            && let Some(&(stand_in, row)) = files.get(&(1 - side, file))
        {
            (pairs[index][1 - side], pairs[stand_in]) = (Some(row), [None; 2]);
        }
    }
    pairs.into_iter().filter(|pair| pair.iter().any(Option::is_some)).map(|[old, new]| (old, new)).collect()
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Wire<'a> {
            suite: &'a str,
            kernel: &'a str,
            target: &'a str,
            outcome: Outcome,
            base_status: Option<Status>,
            head_status: Option<Status>,
            #[serde(skip_serializing_if = "Option::is_none")]
            message: Option<&'a str>,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            source_changed: bool,
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            launch_changed: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            cause: Option<&'a str>,
            changes: &'a [Change],
        }
        let (suite, target, kernel) = self.subject().key();
        let wire = Wire {
            suite,
            kernel,
            target,
            outcome: self.outcome,
            base_status: self.base.as_ref().map(|row| row.status),
            head_status: self.head.as_ref().map(|row| row.status),
            message: self.message.as_deref(),
            source_changed: self.source_changed(),
            launch_changed: self.launch_changed(),
            cause: self.cause().map(|change| &*change.metric),
            changes: &self.changes,
        };
        wire.serialize(serializer)
    }
}
