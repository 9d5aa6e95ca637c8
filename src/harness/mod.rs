//! A run: every kernel compiled, measured and simulated, in parallel.
