//! The steps in history: where figures moved, where that was undone, and where they crept.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::compare::{Change, Effect, Family, Outcome, Row, pair};
use crate::metric::Metric;
use crate::record::{KernelResult, RunEntry, RunId, Status};
use crate::store::{History, Lane, Store};

/// A step is a kernel's when its [`Change::harm`] is this large, as that of 1% more cycles is.
const NOTABLE: f64 = 0.00995;
/// Creep is a rise of this many percent in a kernel, or in a suite's geomean, made of steps that are each smaller.
const KERNEL_CREEP: f64 = 5.0;
const SUITE_CREEP: f64 = 1.0;
const CREEPING: [Metric; 2] = [Metric::Instructions, Metric::Cycles];

/// One kernel's part in a step.
#[derive(Debug, Clone, Serialize)]
pub struct KernelStep {
    /// The kernel before and after.
    #[serde(flatten)]
    pub row: Row,
    /// The last run before the step that measured the kernel's suite and target.
    pub previous_run: RunId,
    /// The first later run in which the kernel was back as before.
    pub undone_in: Option<RunId>,
}

/// What moved at one run.
#[derive(Debug, Clone, Serialize)]
pub struct Step<'a> {
    /// The run.
    pub run: &'a RunEntry,
    /// Its position in the line.
    #[serde(skip)]
    pub position: usize,
    /// The sum of its kernels' sizes. A failure or a fix counts 1, and a tenth more cycles 0.1.
    pub size: f64,
    /// Whether commits with no run lie between it and the run before, so that the cause may be one of those.
    pub unmeasured: bool,
    /// The kernels that moved, largest first.
    pub kernels: Vec<KernelStep>,
}

/// A figure that got worse by steps too small to fail a gate.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Creep {
    /// The suite and target.
    #[serde(flatten)]
    pub lane: Lane,
    /// The kernel; none for the suite's geomean.
    pub kernel: Option<String>,
    /// The metric's name.
    pub metric: &'static str,
    /// The run against which it crept.
    pub since: RunId,
    /// The rise that the small steps add up to.
    pub percent: f64,
    /// How many steps those are.
    pub steps: usize,
}

/// What happened along a line of runs.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Changes<'a> {
    /// The steps, largest first.
    pub steps: Vec<Step<'a>>,
    /// The creep, largest first.
    pub creep: Vec<Creep>,
    /// The runs at which our own model changes. No step is sought there.
    pub model_changes: Vec<RunId>,
}

impl Changes<'_> {
    /// Keeps only the kernels whose suite, target and name are wanted. A suite's geomean has the name `*`.
    pub fn retain(&mut self, is_wanted: impl Fn((&str, &str, &str)) -> bool) {
        self.steps.retain_mut(|step| {
            step.kernels.retain(|kernel| is_wanted(kernel.row.subject().key()));
            step.size = step.kernels.iter().map(|kernel| size(&kernel.row)).sum();
            !step.kernels.is_empty()
        });
        self.steps.sort_by(|a, b| b.size.total_cmp(&a.size));
        self.creep.retain(|it| is_wanted((&it.lane.suite, &it.lane.target, it.kernel.as_deref().unwrap_or("*"))));
    }
}

/// Finds the steps and the creep along `line`, which is [`super::main_line`] or an end of it.
pub fn find<'a>(store: &Store, line: &[&'a RunEntry]) -> Result<Changes<'a>> {
    let ids: Vec<_> = line.iter().map(|run| run.id).collect();
    let (mut found, mut creep, mut tests) = (Vec::new(), Vec::new(), 0);
    for lane in store.lanes()? {
        let mut turns = BTreeMap::<usize, Turn>::new();
        store.histories(&lane, &ids, |history| {
            creep.extend(CREEPING.into_iter().filter_map(|metric| kernel_creep(&lane, &history, metric, line)));
            note_turns(&history, &mut turns);
        })?;
        // Where a lane begins, its kernels have nothing to differ from.
        let mut moved = Vec::new();
        for (position, turn) in turns.into_iter().skip(1) {
            let previous = turn.previous.unwrap_or(position - 1);
            if !line[previous].info.has_model_of(&line[position].info) {
                continue;
            }
            for (old, new) in pair(&turn.before, &turn.after) {
                let mut row = Row::between(old, new, &line[position].info);
                tests += row.changes.iter().filter(|change| change.p_value.is_some()).count();
                row.settle(Family::of(1));
                moved.push((position, KernelStep { row, previous_run: ids[previous], undone_in: None }));
            }
        }
        mark_undone(&mut moved, &ids);
        found.extend(moved.into_iter().filter(|(_, step)| is_notable(&step.row)));
        creep.extend(suite_creep(store, &lane, line)?);
    }

    let mut by_run = BTreeMap::<usize, Vec<KernelStep>>::new();
    for (position, mut step) in found {
        step.row.settle(Family::of(tests));
        if is_notable(&step.row) {
            by_run.entry(position).or_default().push(step);
        }
    }
    let step = |(position, mut kernels): (usize, Vec<KernelStep>)| {
        kernels.sort_by_cached_key(|step| (-size(&step.row) * 1e12) as i64);
        let (run, previous) = (line[position], line[..position].iter().rfind(|run| run.id == kernels[0].previous_run));
        let commits = previous.and_then(|previous| previous.info.commit.as_ref().zip(run.info.commit.as_ref()));
        let unmeasured = commits.is_some_and(|(earlier, later)| !super::order::are_neighbours(earlier, later));
        Step { run, position, size: kernels.iter().map(|step| size(&step.row)).sum(), unmeasured, kernels }
    };
    let mut steps: Vec<_> = by_run.into_iter().map(step).collect();
    steps.sort_by(|a, b| b.size.total_cmp(&a.size));
    creep.sort_by(|a, b| b.percent.total_cmp(&a.percent));
    let model_changes = line.windows(2).filter(|pair| !pair[0].info.has_model_of(&pair[1].info));
    Ok(Changes { steps, creep, model_changes: model_changes.map(|pair| pair[1].id).collect() })
}

/// The rows of a lane that differ between a run and the one before, sorted by kernel.
#[derive(Default)]
struct Turn {
    previous: Option<usize>,
    before: Vec<Arc<KernelResult>>,
    after: Vec<Arc<KernelResult>>,
}

fn note_turns(history: &History, turns: &mut BTreeMap<usize, Turn>) {
    for (index, point) in history.points.iter().enumerate() {
        let turn = turns.entry(point.position).or_default();
        turn.after.extend(point.result.clone());
        if let Some(earlier) = history.points[..index].last() {
            turn.previous = Some(earlier.last);
            turn.before.extend(earlier.result.clone());
        }
    }
}

fn is_notable(row: &Row) -> bool {
    match row.outcome {
        Outcome::NewlyFailing | Outcome::Fixed | Outcome::Removed => true,
        _ => row.changes.iter().any(|change| change.harm().abs() >= NOTABLE),
    }
}

fn size(row: &Row) -> f64 {
    match row.outcome {
        Outcome::NewlyFailing | Outcome::Fixed => 1.0,
        Outcome::Removed => NOTABLE,
        _ => row.changes.iter().map(|change| change.harm().abs()).sum(),
    }
}

/// Finds, for each of a lane's steps in order, the later one that took it back.
fn mark_undone(steps: &mut [(usize, KernelStep)], ids: &[RunId]) {
    let mut open = FxHashMap::<Arc<str>, Vec<usize>>::default();
    for index in 0..steps.len() {
        let (earlier, [(position, step), ..]) = steps.split_at_mut(index) else { break };
        let waiting = open.entry(step.row.subject().kernel.clone()).or_default();
        waiting.retain(|&open| {
            let open = &mut earlier[open].1;
            open.undone_in = is_back(&open.row, step.row.head.as_deref()).then_some(ids[*position]);
            open.undone_in.is_none()
        });
        waiting.extend(is_notable(&step.row).then_some(index));
    }
}

/// Whether `later` has the status from before a step, and has taken back nine tenths of its largest change.
fn is_back(step: &Row, later: Option<&KernelResult>) -> bool {
    let (Some(before), Some(later)) = (&step.base, later) else { return false };
    let judged = step.changes.iter().filter(|change| change.effect != Effect::NoVerdict);
    let largest = judged.max_by(|a, b| a.harm().abs().total_cmp(&b.harm().abs()));
    let is_taken_back = |change: &Change| {
        later.figure(&change.metric).is_some_and(|now| (now - change.base) / (change.head - change.base) <= 0.1)
    };
    before.status == later.status && largest.is_none_or(is_taken_back)
}

/// Adds up the ratios that are smaller than `limit` percent, and gives the result if that is not.
fn crept(ratios: impl Iterator<Item = f64>, limit: f64) -> Option<(f64, usize)> {
    let (mut small, mut all, mut steps) = (1.0, 1.0, 0);
    for ratio in ratios.filter(|&ratio| ratio != 1.0) {
        all *= ratio;
        if (ratio - 1.0).abs() * 100.0 < limit {
            (small, steps) = (small * ratio, steps + 1);
        }
    }
    // What a large step has won back is no longer a loss.
    let percent = (f64::min(small, all) - 1.0) * 100.0;
    (percent >= limit).then_some((percent, steps))
}

fn kernel_creep(lane: &Lane, history: &History, metric: Metric, line: &[&RunEntry]) -> Option<Creep> {
    let sound = history.points.iter().filter_map(|point| {
        let row = point.result.as_deref().filter(|row| row.status == Status::Ok)?;
        Some((line[point.position], row, row.metrics.get(metric).filter(|&figure| figure > 0)? as f64))
    });
    let sound: Vec<_> = sound.collect();
    let ratios = sound.windows(2).filter_map(|pair| {
        let ((old_run, old, before), (new_run, new, after)) = (pair[0], pair[1]);
        let is_same = (old.source, old.launch) == (new.source, new.launch) && old_run.info.has_model_of(&new_run.info);
        is_same.then_some(after / before)
    });
    let (percent, steps) = crept(ratios, KERNEL_CREEP)?;
    let kernel = Some(history.kernel.clone());
    Some(Creep { lane: lane.clone(), kernel, metric: metric.name(), since: sound[0].0.id, percent, steps })
}

fn suite_creep(store: &Store, lane: &Lane, line: &[&RunEntry]) -> Result<Vec<Creep>> {
    let names = CREEPING.map(Metric::name);
    let creep = store.trends(lane, &names, line)?.into_iter().zip(names).filter_map(|(trend, metric)| {
        let (percent, steps) = crept(trend.windows(2).map(|pair| pair[1].index / pair[0].index), SUITE_CREEP)?;
        Some(Creep { lane: lane.clone(), kernel: None, metric, since: line[trend[0].position].id, percent, steps })
    });
    Ok(creep.collect())
}
