//! Parsing, analysis and simulation of the built-in shaders, in instructions a second.

#[path = "support/launches.rs"]
mod launches;

use std::hint::black_box;
use std::process::Command;

use criterion::{Criterion, Throughput};
use wavegauge::metric::Metric;
use wavegauge::program::{CodeObject, Program};
use wavegauge::toolchain::Disassembler;
use wavegauge::{analysis, sim};

fn core(criterion: &mut Criterion) {
    let shaders = launches::launches(&["shaders".into()], "gfx1100");
    let largest = shaders.iter().max_by_key(|it| it.program.entry_code(&it.entry).count()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &largest.object).unwrap();
    let mut objdump = Command::new(Disassembler::find(None).unwrap().0.path);
    let listing = objdump.args(largest.program.object.disassembler_args()).arg(file.path()).output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();

    let mut group = criterion.benchmark_group("core");
    group.throughput(Throughput::Elements(largest.program.instructions.len() as u64));
    group.bench_function("parse", |bencher| {
        bencher.iter(|| Program::new(CodeObject::parse(&largest.object).unwrap(), &listing).unwrap())
    });
    group.throughput(Throughput::Elements(largest.program.entry_code(&largest.entry).count() as u64));
    group.bench_function("analyse", |bencher| bencher.iter(|| analysis::measure(&largest.program, &largest.entry)));

    let simulate_all = || {
        let simulations = shaders.iter().map(|it| sim::simulate(&it.program, &it.entry, &it.launch));
        simulations.map(|it| it.metrics.get(Metric::ExecutedInstructions).unwrap()).sum()
    };
    group.sample_size(10).throughput(Throughput::Elements(simulate_all()));
    group.bench_function("simulate", |bencher| bencher.iter(|| black_box(simulate_all())));
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    core(&mut criterion);
    criterion.final_summary();
}
