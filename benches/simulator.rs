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

/// The result of the work, and the seconds of its quickest run of three.
fn timed<T>(work: impl Fn() -> T) -> (T, f64) {
    let runs = (0..3).map(|_| (Instant::now(), work())).map(|(start, result)| (result, start.elapsed().as_secs_f64()));
    runs.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

fn executed(simulation: &Simulation) -> f64 {
    assert!(!simulation.profile.is_empty(), "{:?}", simulation.message);
    simulation.profile.iter().map(|spent| spent.executed as f64).sum()
}

/// llvm-mca's instructions a second on the kernel's hottest instructions.
fn mca_rate(it: &Launched, simulation: &Simulation) -> f64 {
    let most = simulation.profile.iter().map(|spent| spent.executed).max().unwrap();
    let body = it.program.entry_code(&it.entry).zip(&simulation.profile).filter(|(_, spent)| spent.executed == most);
    let lines: Vec<&str> = body.map(|(instruction, _)| &*instruction.text).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.join("\n")).unwrap();
    let iterations = MCA_INSTRUCTIONS / lines.len();
    let (output, seconds) = timed(|| {
        let flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "--all-views=false", "--summary-view"];
        Command::new(MCA).args(flags).arg(format!("--iterations={iterations}")).arg(file.path()).output().expect(MCA)
    });
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (iterations * lines.len()) as f64 / seconds
}

fn main() {
    let named = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let suite = PathBuf::from(named.unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/loops").to_owned()));
    for it in launches(&[suite], "gfx1100") {
        let peer = mca_rate(&it, &sim::simulate(&it.program, &it.entry, &it.launch));
        for simd in Simd::available().into_iter().rev() {
            let (simulation, seconds) = timed(|| sim::simulate_with(&it.program, &it.entry, &it.launch, simd));
            let rate = executed(&simulation) / seconds;
            println!(
                "{}, {simd:?}: {:.1} M instructions/s, {:.1} times llvm-mca's {:.2} M",
                it.entry.name,
                rate / 1e6,
                rate / peer,
                peer / 1e6
            );
        }
    }
    for target in DEFAULT_TARGETS {
        let all = launches(&[], target);
        let (count, seconds) =
            timed(|| all.iter().map(|it| executed(&sim::simulate(&it.program, &it.entry, &it.launch))).sum::<f64>());
        println!(
            "built-in suites, {target}: {:.1} M instructions/s over {:.1} M, decoding included",
            count / seconds / 1e6,
            count / 1e6
        );
    }
}
