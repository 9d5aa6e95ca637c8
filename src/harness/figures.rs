//! Measures code objects. What comes of one depends on content alone, so it is cached by content.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Harness, names};
use crate::isa::Instruction;
use crate::program::{Entry, Program};
use crate::record::{Digest, KernelResult, NewRun, Output, Status};
use crate::sim::{self, Argument, LaunchError};
use crate::store::Store;
use crate::suite::Plan;
use crate::toolchain::Disassembler;
use crate::{MODEL_VERSION, analysis};

/// How the message of a row with unresolved calls begins.
pub const UNRESOLVED: &str = "undefined: ";
/// Code for one llvm-objdump: enough to hide its start-up, and little enough to keep the listings small.
const BATCH_BYTES: usize = 512 << 10;

/// Something to measure.
pub struct Task<'a> {
    pub object: &'a Arc<[u8]>,
    pub digest: Digest,
    /// The file that it came from, for messages.
    pub origin: String,
    /// `None` for all its entry points.
    pub entry: Option<&'a str>,
    pub launch: Option<(Digest, &'a Plan)>,
}

/// Rows that still lack their names, or why the task makes no sense.
pub type Figures = std::result::Result<Vec<KernelResult>, Mistake>;

/// A manifest that does not fit the code.
#[derive(Debug, Clone)]
pub enum Mistake {
    /// No function has the name; these are the entry points.
    NoEntry(Vec<String>),
    /// Several functions have the name.
    Overloaded(Vec<String>),
    /// The launch does not fit the kernel.
    Launch(LaunchError),
}

/// What is known of code, from the store and from this process.
pub struct Cache<'a> {
    disassembler: &'a Disassembler,
    store: Option<&'a Store>,
    known: HashMap<Digest, Figures>,
}

impl<'a> Cache<'a> {
    /// An empty cache, in front of `store` if there is one.
    pub fn new(disassembler: &'a Disassembler, store: Option<&'a Store>) -> Self {
        Cache { disassembler, store, known: HashMap::new() }
    }
}

struct Measured {
    figures: Figures,
    outputs: Vec<(Digest, Arc<[u8]>)>,
}

impl Harness<'_> {
    /// The figures of each task. New outputs and cache entries are added to `run`.
    pub(super) fn figures(&self, tasks: &[Task<'_>], cache: &mut Cache<'_>, run: &mut NewRun) -> Result<Vec<Figures>> {
        let Cache { disassembler, store, known } = cache;
        let key = |task: &Task<'_>| {
            let versions = (MODEL_VERSION, env!("CARGO_PKG_VERSION"), disassembler.0.version.to_string());
            Ok(Digest::of(&serde_json::to_vec(&(
                versions,
                task.digest,
                task.entry,
                task.launch.map(|(digest, _)| digest),
            ))?))
        };
        let keys = tasks.iter().map(key).collect::<Result<Vec<_>>>()?;
        let cached = store.map(|store| store.cached(&keys)).transpose()?.unwrap_or_default();
        known.extend(
            cached.into_iter().filter_map(|(key, value)| Some((key, Ok(serde_json::from_slice(&value).ok()?)))),
        );
        let mut missing: BTreeMap<Digest, BTreeMap<Digest, &Task<'_>>> = BTreeMap::new();
        for (task, key) in tasks.iter().zip(&keys).filter(|(_, key)| !known.contains_key(key)) {
            missing.entry(task.digest).or_default().insert(*key, task);
        }
        self.progress.begin("Measuring", missing.values().map(BTreeMap::len).sum());
        let objects: Vec<Vec<_>> = missing.into_values().map(|tasks| tasks.into_iter().collect()).collect();
        let batches = batches(&objects);
        let measured: Result<Vec<_>> = self
            .pool
            .install(|| batches.into_iter().par_bridge().map(|batch| self.batch(batch, disassembler)).collect());
        for (key, Measured { figures, outputs }) in measured?.into_iter().flatten() {
            if let Ok(rows) = &figures {
                run.cache.push((key, serde_json::to_vec(rows)?));
            }
            run.blobs.extend(outputs);
            known.insert(key, figures);
        }
        Ok(keys.iter().map(|key| known[key].clone()).collect())
    }

    fn batch(
        &self,
        batch: &[Vec<(Digest, &Task<'_>)>],
        disassembler: &Disassembler,
    ) -> Result<Vec<(Digest, Measured)>> {
        let objects: Vec<&[u8]> = batch.iter().map(|tasks| &tasks[0].1.object[..]).collect();
        let programs = (disassembler.programs(&objects).into_iter().zip(batch))
            .map(|(program, tasks)| program.with_context(|| format!("cannot read the code of {}", tasks[0].1.origin)))
            .collect::<Result<Vec<_>>>()?;
        let work: Vec<_> = programs
            .iter()
            .zip(batch)
            .flat_map(|(program, tasks)| tasks.iter().map(move |task| (program, task)))
            .collect();
        let measured =
            work.into_par_iter().with_max_len(1).map(|(program, &(key, task))| (key, measure(program, task)));
        Ok(measured.inspect(|_| self.progress.advance()).collect())
    }
}

fn batches<'b, 't>(objects: &'b [Vec<(Digest, &'t Task<'t>)>]) -> Vec<&'b [Vec<(Digest, &'t Task<'t>)>]> {
    let mut bytes = 0;
    let is_full = |tasks: &Vec<(Digest, &Task<'_>)>| {
        bytes += tasks[0].1.object.len();
        (bytes >= BATCH_BYTES).then(|| bytes = 0).is_some()
    };
    let ends = objects.iter().map(is_full).enumerate().filter(|&(at, full)| full || at + 1 == objects.len());
    ends.scan(0, |start, (last, _)| Some(&objects[std::mem::replace(start, last + 1)..=last])).collect()
}

fn measure(program: &Program, task: &Task<'_>) -> Measured {
    let mut outputs = Vec::new();
    let figures = match task.entry {
        None => Ok(program.entries().par_iter().map(|entry| analyse(program, entry)).collect()),
        Some(name) => find(program, name).and_then(|entry| {
            let mut row = analyse(program, &entry);
            if let Some((_, plan)) = task.launch.filter(|_| row.status == Status::Ok) {
                simulate(program, &entry, plan, &mut row, &mut outputs)?;
            }
            Ok(vec![row])
        }),
    };
    Measured { figures, outputs }
}

fn find(program: &Program, name: &str) -> std::result::Result<Entry, Mistake> {
    if let Some(entry) = program.entry(name) {
        return Ok(entry);
    }
    let symbols = program.functions.iter().map(|function| &function.symbol.name);
    let mut meant: Vec<_> =
        symbols.filter(|symbol| names::means(name, symbol)).filter_map(|symbol| program.entry(symbol)).collect();
    let listed =
        |entries: &[Entry]| names::distinct(&entries.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>());
    match meant.len() {
        0 => Err(Mistake::NoEntry(listed(&program.entries()))),
        1 => Ok(meant.remove(0)),
        _ => Err(Mistake::Overloaded(listed(&meant))),
    }
}

fn analyse(program: &Program, entry: &Entry) -> KernelResult {
    let mut row = KernelResult { symbol: Some(entry.name.as_str().into()), ..KernelResult::new("", "", "") };
    let unresolved: Vec<_> = program.unresolved(entry).into_iter().map(names::short).collect();
    if unresolved.is_empty() {
        let measurement = analysis::measure(program, entry);
        (row.metrics, row.notes) = (measurement.metrics, measurement.notes);
        let bytes = |it: &Instruction| {
            program.object.image.bytes.iter().skip(it.address as usize).take(it.size.into()).copied()
        };
        row.code = Some(Digest::of(&program.entry_code(entry).flat_map(bytes).collect::<Vec<_>>()));
    } else {
        // Its figures would be those of a part, with the registers that the calling convention reserves.
        let more = if unresolved.len() > 4 { format!(" and {} more", unresolved.len() - 4) } else { String::new() };
        row.status = Status::CompileError;
        row.message = Some(format!("{UNRESOLVED}{}{more}", unresolved[..unresolved.len().min(4)].join(", ")));
    }
    row
}

fn simulate(
    program: &Program,
    entry: &Entry,
    plan: &Plan,
    row: &mut KernelResult,
    blobs: &mut Vec<(Digest, Arc<[u8]>)>,
) -> std::result::Result<(), Mistake> {
    let launch = plan.launch();
    sim::check_launch(program, entry, &launch).map_err(Mistake::Launch)?;
    plan.check_types(program.symbol(entry).declared.parameters.as_deref().unwrap_or_default())
        .map_err(Mistake::Launch)?;
    let simulation = sim::simulate(program, entry, &launch);
    (row.status, row.message) = (simulation.status, simulation.message);
    row.metrics.extend(simulation.metrics.iter());
    for (argument, bytes) in simulation.outputs {
        let Some(Argument::Buffer(buffer)) = launch.args.get(argument) else { continue };
        let contents = Digest::of(&bytes);
        row.outputs.push(Output {
            argument: argument as u32,
            element: buffer.element,
            tolerance: buffer.tolerance,
            contents,
        });
        blobs.push((contents, bytes.into()));
    }
    Ok(())
}
