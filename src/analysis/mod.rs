//! Static metrics: counts, loops, liveness and occupancy. `docs/metrics.md` defines each one.

mod counts;
mod graph;
mod liveness;
mod occupancy;
mod register_set;
mod resources;

pub use liveness::Pressure;
pub use occupancy::Footprint;
pub use resources::Resources;

use crate::metric::{Metric, Metrics};
use crate::program::{Entry, Program};
use graph::Graph;
use liveness::Liveness;

/// The static figures of an entry.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Measurement {
    /// The figures.
    pub metrics: Metrics,
    /// Why some are absent.
    pub notes: Vec<String>,
}

/// Measures an entry together with the functions that it can call.
pub fn measure(program: &Program, entry: &Entry) -> Measurement {
    let mut measurement = Measurement::default();
    let resources = Resources::of(program, entry);
    if let Some(unread) = program.undecoded(entry) {
        measurement.notes.push(format!(
            "instructions are not counted: the disassembler cannot read the code at {}, which is too new for it or \
             not valid on this GPU",
            program.locate(unread.address)
        ));
    } else {
        let graphs = graphs(program, entry);
        measurement.metrics = counts::count(program, entry, &graphs, &resources);
        let pressures = pressure_along(program, entry, &graphs);
        let most = |side: fn(&Pressure) -> u16| pressures.iter().map(side).max().unwrap_or(0).into();
        measurement.metrics.set(Metric::VgprPressure, most(|pressure| pressure.vector));
        measurement.metrics.set(Metric::SgprPressure, most(|pressure| pressure.scalar));
    }
    resources.report(&mut measurement);
    measurement
}

/// The registers live at each instruction of [`Program::entry_code`].
pub fn pressure(program: &Program, entry: &Entry) -> Vec<Pressure> {
    pressure_along(program, entry, &graphs(program, entry))
}

fn graphs<'a>(program: &'a Program, entry: &Entry) -> Vec<Graph<'a>> {
    entry.functions.iter().map(|&function| Graph::new(program.code(function))).collect()
}

fn pressure_along(program: &Program, entry: &Entry, graphs: &[Graph<'_>]) -> Vec<Pressure> {
    let wave_size = program.symbol(entry).wave_size;
    let mut functions: Vec<Liveness<'_>> = (entry.functions.iter().zip(graphs))
        .map(|(&function, graph)| Liveness::new(graph, program.functions[function].symbol.kind, wave_size))
        .collect();
    let called = |function: &usize| entry.functions.iter().any(|&f| program.functions[f].callees.contains(function));
    let signatures: rustc_hash::FxHashMap<_, _> = (entry.functions.iter().zip(&functions))
        .filter(|(function, _)| called(function))
        .map(|(&function, liveness)| (function, liveness.signature()))
        .collect();
    let mut pressures = Vec::new();
    for (&function, liveness) in entry.functions.iter().zip(&mut functions) {
        liveness.set_callees(program.functions[function].callees.iter().map(|callee| &signatures[callee]));
        pressures.extend(liveness.pressures());
    }
    pressures
}
