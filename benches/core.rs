//! Benchmarks of parsing, analysis and simulation.

fn main() {}
