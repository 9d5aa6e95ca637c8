//! Static metrics, checked against what LLVM's own tools say of the same code.

mod calls;
mod cases;
mod counts;
mod effects;
mod occupancy;
mod pressure;

use std::collections::BTreeMap;

use wavegauge::analysis;
use wavegauge::metric::{Metric, Metrics};
use wavegauge::program::Program;

pub use calls::CALLS;

use crate::llvm::{assemble, decode};

/// The figures of each entry of a program, by name.
fn figures(program: &Program) -> BTreeMap<String, Metrics> {
    let measure = |entry| analysis::measure(program, &entry).metrics;
    program.entries().into_iter().map(|entry| (entry.name.clone(), measure(entry))).collect()
}

/// The figures of functions with these bodies of assembly. `;` ends a line, and `@` is the body's own label prefix.
fn figures_of_bodies<B: AsRef<str>>(target: &str, bodies: &[B]) -> Vec<Metrics> {
    let function = |(number, body): (usize, &B)| {
        let body = body.as_ref().replace(';', "\n").replace('@', &format!(".L{number}_"));
        format!(".p2align 6\n.type f{number},@function\nf{number}:\n{body}\n.size f{number},.-f{number}\n")
    };
    let source: String = bodies.iter().enumerate().map(function).collect();
    let mut found = figures(&decode(&assemble(target, &[], &source)));
    (0..bodies.len()).map(|number| found.remove(&format!("f{number}")).unwrap()).collect()
}

/// Checks bodies of assembly, each with the figures that it must have.
#[track_caller]
fn check(target: &str, table: &[(&str, &[(Metric, u64)])]) {
    let bodies: Vec<_> = table.iter().map(|(body, _)| body).collect();
    for ((body, wanted), found) in table.iter().zip(figures_of_bodies(target, &bodies)) {
        for &(metric, value) in *wanted {
            assert_eq!(found.get(metric), Some(value), "{metric} on {target} of: {body}");
        }
    }
}

/// Files of the built-in suites. The quick form of a test takes the first two.
const SOURCES: [&str; 8] = [
    "micro/collective",
    "micro/precision",
    "micro/integer",
    "micro/linear",
    "micro/image",
    "micro/livermore",
    "shaders/lights",
    "shaders/film",
];

/// A file of the built-in suites, optimised by Clang 22.
fn bitcode(file: &str, target: &str) -> Vec<u8> {
    let flags =
        "-cl-std=CL2.0 -cl-no-stdinc -nogpulib -mllvm -amdgpu-internalize-symbols -Isuites/include -O3 -c -emit-llvm";
    crate::llvm::pipe(&format!("clang-22 --target=amdgcn-amd-amdhsa -mcpu={target} {flags} -o - suites/{file}.cl"), "")
        .0
}
