//! The simulator: executes a kernel on real buffers, checks it, and counts cycles.
//! `docs/simulator.md` says what is checked, and `docs/timing.md` how time is modelled.

mod access;
mod alu;
mod control;
mod dispatch;
mod execution;
mod fault;
mod kernel;
mod launch;
mod machine;
mod memory;
mod outstanding;
mod replay;
mod simd;
mod state;
mod timing;
mod trace;
mod wave;

pub use launch::{Argument, Buffer, Launch, LaunchError, LaunchPart, check_launch};
pub use replay::Span;
pub use simd::Simd;
pub use trace::{Cycles, Replay, Trace};

use crate::analysis::Resources;
use crate::data::Mismatch;
use crate::isa::Instruction;
use crate::metric::{Metric, Metrics};
use crate::program::{Entry, Program};
use crate::record::Status;
use control::Action;
use execution::{Execution, Subject};
use kernel::Kernel;
use machine::Site;
use timing::Cause;

/// What came of a launch.
#[derive(Debug, Clone, PartialEq)]
pub struct Simulation {
    /// `ok`, or the check that failed.
    pub status: Status,
    /// What went wrong, with the instruction, wave and lane.
    pub message: Option<String>,
    /// Cycles, stalls and executed instructions, if the kernel ran to its end.
    pub metrics: Metrics,
    /// The final contents of each buffer that changed and has no expected contents, by its place among the arguments.
    pub outputs: Vec<(usize, Vec<u8>)>,
    /// Where the cycles went: one for each of [`Program::entry_code`], if the kernel ran to its end.
    pub profile: Vec<Spent>,
}

/// One instruction's share of a launch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spent {
    /// How often waves executed it.
    pub executed: u64,
    cycles: [u64; Cause::METRICS.len()],
}

impl Spent {
    /// Its cycles under `issue_cycles` and each `stall_` metric. Over all instructions they add up to those metrics.
    pub fn by_cause(&self) -> impl Iterator<Item = (Metric, u64)> {
        Cause::METRICS.into_iter().zip(self.cycles)
    }

    /// Its cycles under all causes.
    pub fn cycles(&self) -> u64 {
        self.cycles.iter().sum()
    }
}

/// Runs a kernel, given a launch that [`check_launch`] accepts.
pub fn simulate(program: &Program, entry: &Entry, launch: &Launch) -> Simulation {
    simulate_with(program, entry, launch, Simd::best())
}

/// Like [`simulate`], on a chosen host instruction set.
pub fn simulate_with(program: &Program, entry: &Entry, launch: &Launch, simd: Simd) -> Simulation {
    let failed = |status, message| Simulation {
        status,
        message: Some(message),
        metrics: Metrics::default(),
        outputs: Vec::new(),
        profile: Vec::new(),
    };
    let symbol = program.symbol(entry);
    let (Some(kernel), Some(descriptor)) = (decode(program, entry, simd), symbol.descriptor) else {
        return failed(Status::Unsupported, format!("{} is not simulated", program.object.target.name));
    };
    let footprint = Resources::of(program, entry).footprint;
    let (declared, image, start) = (&symbol.declared, &program.object.image.bytes[..], symbol.body());
    let subject = Subject { kernel, descriptor, declared, footprint, image, start };
    let describe = |site: Site| {
        let instruction = subject.kernel.code[site.instruction];
        format!("`{}` at {}, in {site}", instruction.text, program.locate(instruction.address))
    };
    let execution = match subject.execute(launch, None) {
        Ok(execution) => execution,
        Err((fault, None)) => return failed(fault.status, fault.what),
        Err((fault, Some(site))) => return failed(fault.status, format!("{}: {}", fault.what, describe(site))),
    };
    let profile = share_out(&execution);
    let mut simulation =
        Simulation { status: Status::Ok, message: None, metrics: total(&profile), outputs: Vec::new(), profile };
    for (place, argument) in launch.args.iter().enumerate() {
        let (Argument::Buffer(buffer), Some(actual)) = (argument, execution.buffer(place)) else { continue };
        let Some(expected) = &buffer.expected else {
            simulation.outputs.extend((actual != &*buffer.bytes).then(|| (place, actual.to_vec())));
            continue;
        };
        let mismatch = Mismatch::between(actual, expected, buffer.element, buffer.tolerance);
        if let (Some(mismatch), Status::Ok) = (mismatch, simulation.status) {
            // A second run, which goes as the first did, finds the store.
            let watched = (place, mismatch.first_index() * buffer.element.size());
            let writer = subject.execute(launch, Some(watched)).ok().and_then(|again| again.writer);
            let origin =
                writer.map_or("was never written".to_owned(), |site| format!("was written by {}", describe(site)));
            simulation.status = Status::WrongResult;
            simulation.message = Some(format!("argument {}: {mismatch}. The first {origin}", place + 1));
        }
    }
    simulation
}

/// The instructions of an entry that would stop a simulation, each with what the simulator lacks for it;
/// `None` if the target is not simulated at all.
pub fn unsupported<'a>(program: &'a Program, entry: &Entry) -> Option<Vec<(&'a Instruction, String)>> {
    let kernel = decode(program, entry, Simd::best())?;
    let lacking = kernel.code.into_iter().zip(kernel.ops).filter_map(|(instruction, op)| match op.action {
        Action::Unsupported(lack) => Some((instruction, lack.0)),
        _ => None,
    });
    Some(lacking.collect())
}

fn decode<'a>(program: &'a Program, entry: &Entry, simd: Simd) -> Option<Kernel<'a>> {
    let symbol = program.symbol(entry);
    Kernel::new(
        program.object.target,
        symbol.descriptor.as_ref(),
        symbol.wave_size,
        program.entry_code(entry).collect(),
        simd,
    )
}

/// Scales the waves' summed cycles so that they add up exactly to the launch's.
fn share_out(execution: &Execution) -> Vec<Spent> {
    let all: u128 = execution.tallies.iter().flat_map(|tally| tally.cycles).map(u128::from).sum();
    let mut profile: Vec<Spent> =
        execution.tallies.iter().map(|tally| Spent { executed: tally.executed, ..Spent::default() }).collect();
    let (mut seen, mut given) = (0, 0);
    // Cause by cause, so that rounding moves each cause's total by less than a cycle.
    for cause in 0..Cause::METRICS.len() {
        for (spent, tally) in profile.iter_mut().zip(&execution.tallies).filter(|(_, tally)| tally.cycles[cause] > 0) {
            seen += u128::from(tally.cycles[cause]);
            let due = ((seen * u128::from(execution.cycles) + all / 2) / all) as u64;
            spent.cycles[cause] = due - std::mem::replace(&mut given, due);
        }
    }
    profile
}

fn total(profile: &[Spent]) -> Metrics {
    let mut metrics = Metrics::default();
    metrics.set(Metric::Cycles, profile.iter().map(Spent::cycles).sum());
    metrics.set(Metric::ExecutedInstructions, profile.iter().map(|spent| spent.executed).sum());
    for (cause, metric) in Cause::METRICS.into_iter().enumerate() {
        metrics.set(metric, profile.iter().map(|spent| spent.cycles[cause]).sum());
    }
    metrics
}
