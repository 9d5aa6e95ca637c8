//! The simulator: executes a kernel on real buffers, checks it, and counts cycles.

mod launch;

pub use launch::{Argument, Buffer, Launch, LaunchError, LaunchPart, check_launch};

use crate::metric::Metrics;
use crate::program::{Entry, Program};
use crate::record::Status;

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
}

/// Runs a kernel, given a launch that [`check_launch`] accepts.
pub fn simulate(program: &Program, _entry: &Entry, _launch: &Launch) -> Simulation {
    let message = Some(format!("{} is not simulated", program.object.target.name));
    Simulation { status: Status::Unsupported, message, metrics: Metrics::default(), outputs: Vec::new() }
}
