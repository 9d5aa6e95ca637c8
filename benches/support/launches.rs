//! Compiles suites with the newest installed LLVM, for benchmarks that need real code.

use std::path::PathBuf;
use std::sync::Arc;

use wavegauge::harness::{Harness, Progress, Request};
use wavegauge::isa::Target;
use wavegauge::program::{Entry, Program};
use wavegauge::sim::Launch;
use wavegauge::suite::{self, Plan};
use wavegauge::toolchain::{Config, Disassembler};

pub struct Launched {
    #[allow(dead_code, reason = "only one benchmark parses it again")]
    pub object: Arc<[u8]>,
    pub program: Program,
    pub entry: Entry,
    pub launch: Launch,
}

struct Quiet;

impl Progress for Quiet {
    fn begin(&self, _stage: &'static str, _steps: usize) {}
    fn advance(&self) {}
    fn warn(&self, message: &str) {
        eprintln!("{message}");
    }
}

/// Every kernel of these suites that has a launch; no suites stands for the built-in ones.
pub fn launches(suites: &[PathBuf], target: &str) -> Vec<Launched> {
    let targets = vec![Target::named(target).unwrap()];
    let request = Request { suites: suite::find(suites).unwrap(), targets, ..Request::default() };
    let harness = Harness::new(None, &Quiet).unwrap();
    let run = harness.finish(&[harness.build(&request, &Config::default()).unwrap()], None).unwrap().remove(0);
    let disassembler = Disassembler::find(None).unwrap();
    let launched = run.results.iter().filter_map(|row| {
        let launch = Plan::decode(&run.blobs[&row.launch?]).unwrap().launch();
        let object = run.blobs[&row.object?].clone();
        let program = disassembler.programs(&[&object]).remove(0).unwrap();
        Some(Launched { entry: program.entry(row.symbol.as_deref()?)?, object, program, launch })
    });
    launched.collect()
}
