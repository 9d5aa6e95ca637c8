//! Runs in the order of git history. Only this module reads git.

mod names;
mod order;
mod repo;
pub mod steps;

pub use names::{Baseline, Names};
pub use order::{main_line, side_runs};
pub use repo::Repo;
