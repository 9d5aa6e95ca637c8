//! The simulator's rate on one core, beside llvm-mca's on the same loop bodies, and over the built-in suites.
//!
//! `cargo bench --bench simulator [-- SUITE]` takes the loops from SUITE, or else from `benches/loops`.

#[path = "support/launches.rs"]
mod launches;

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use launches::{Launched, launches};
use wavegauge::harness::DEFAULT_TARGETS;
use wavegauge::sim::{self, Simd, Simulation};

const MCA: &str = "llvm-mca-22";
/// Enough that llvm-mca's start-up is under a fiftieth of its time.
const MCA_INSTRUCTIONS: usize = 2_000_000;
const ROUNDS: usize = 5;

/// Something that returns how many instructions it went through.
type Job<'a> = Box<dyn Fn() -> f64 + 'a>;

/// Each job's best rate. The jobs take turns, so that a slow spell of the machine does not fall on one alone.
fn rates(jobs: &[Job<'_>]) -> Vec<f64> {
    let mut best = vec![0.0; jobs.len()];
    for place in (0..ROUNDS).flat_map(|_| 0..jobs.len()) {
        let start = Instant::now();
        best[place] = f64::max(best[place], jobs[place]() / start.elapsed().as_secs_f64());
    }
    best
}

fn executed(simulation: &Simulation) -> f64 {
    assert!(!simulation.profile.is_empty(), "{:?}", simulation.message);
    simulation.profile.iter().map(|spent| spent.executed as f64).sum()
}

/// llvm-mca, on the kernel's hottest instructions.
fn mca(it: &Launched) -> Job<'_> {
    let simulation = sim::simulate(&it.program, &it.entry, &it.launch);
    let most = simulation.profile.iter().map(|spent| spent.executed).max().unwrap();
    let body = it.program.entry_code(&it.entry).zip(&simulation.profile).filter(|(_, spent)| spent.executed == most);
    let lines: Vec<&str> = body.map(|(instruction, _)| &*instruction.text).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.join("\n")).unwrap();
    let iterations = MCA_INSTRUCTIONS / lines.len();
    Box::new(move || {
        let flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "--all-views=false", "--summary-view"];
        let output = Command::new(MCA)
            .args(flags)
            .arg(format!("--iterations={iterations}"))
            .arg(file.path())
            .output()
            .expect(MCA);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        (iterations * lines.len()) as f64
    })
}

fn ours(all: &[Launched], simd: Simd) -> Job<'_> {
    Box::new(move || all.iter().map(|it| executed(&sim::simulate_with(&it.program, &it.entry, &it.launch, simd))).sum())
}

fn main() {
    let named = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let suite = PathBuf::from(named.unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/loops").to_owned()));
    let levels = Simd::available();
    for it in launches(&[suite], "gfx1100") {
        let jobs = levels.iter().map(|&simd| ours(std::slice::from_ref(&it), simd));
        let rates = rates(&Vec::from_iter(jobs.chain([mca(&it)])));
        let peer = rates[levels.len()];
        for (simd, rate) in levels.iter().zip(&rates).rev() {
            println!(
                "{}, {simd:?}: {:.1} M instructions/s, {:.1} times llvm-mca's {:.2} M",
                it.entry.name,
                rate / 1e6,
                rate / peer,
                peer / 1e6
            );
        }
    }
    let suites = DEFAULT_TARGETS.map(|target| launches(&[], target));
    let jobs = suites.each_ref().map(|all| ours(all, Simd::best()));
    let (mut count, mut seconds) = (0.0, 0.0);
    for ((target, job), rate) in DEFAULT_TARGETS.iter().zip(&jobs).zip(rates(&jobs)) {
        let executed = job();
        (count, seconds) = (count + executed, seconds + executed / rate);
        println!("built-in suites, {target}: {:.1} M instructions/s over {:.1} M", rate / 1e6, executed / 1e6);
    }
    println!("built-in suites together: {:.1} M instructions/s, decoding included", count / seconds / 1e6);
}
