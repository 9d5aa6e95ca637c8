//! Toolchains, suites and runs.
