//! The simulator's checks and its timing model.

mod calm;
mod checks;
mod commands;
mod costs;
mod dispatch;
mod latencies;
mod probe;
mod triton;
mod waits;
